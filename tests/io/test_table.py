from datetime import date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.errors import InputError
from cutline.io.opening import open_table
from cutline.io.roles import Reading


def table(values, **reading):
    return open_table({"x": values}, ["x"], Reading(**reading))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("12.3%", 0.123),
        ("12,3 %", 0.123),
        ("1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1,234,567", 1234567),
        ("0,123", 0.123),
        ("1.234", 1.234),
        ("-$5", -5),
        ("$-5", -5),
        ("($1,200.00)", -1200),
        ("−0.5", -0.5),
        ("￥１２", 12),
        ("1.5万元", 15000),
        (" 1e-9 ", 1e-9),
        ("1,5E-03", 0.0015),
        ("True", 1),
        ("FALSE", 0),
    ],
)
def test_numbers(text, number):
    np.testing.assert_array_equal(
        table([text, "NA", " ", "#DIV/0!", ".a", None]).numbers("x"), [number] + [np.nan] * 5
    )


@pytest.mark.parametrize("text", ["about 5", "1,23,4", "1.2.3", "5 6", "$", "12-5", "0x10", "5%%", "#5"])
def test_text_is_no_number(text):
    with pytest.raises(InputError, match=r"row 2 .* is not a number \(and 1 more row\)"):
        table(["0.5", text, text]).numbers("x")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_survive_either_decimal_mark(values):
    assert table([repr(value) for value in values]).numbers("x").tolist() == values
    commas = [repr(value).replace(".", ",") for value in values]
    assert table(commas, decimal="comma").numbers("x").tolist() == values


def test_an_unclear_mark_is_asked_for_and_a_mixed_one_refused():
    with pytest.raises(InputError, match="decimal="):
        table(["1,234", "5"]).numbers("x")
    assert table(["1,234"], decimal="comma").numbers("x") == [1.234]
    assert table(["1,234"], decimal="point").numbers("x") == [1234]
    assert table(["1.234"] * 300 + ["0,5"]).numbers("x")[0] == 1234
    with pytest.raises(InputError, match=r"row 301.*decimal="):
        table(["0.5"] * 300 + ["0,5"]).numbers("x")


@pytest.mark.parametrize(
    "value",
    [
        *["2026-03-25", "2026/3/25", "2026.03.25", "2026年3月25日", "2026年03月25日 星期三", "20260325"],
        *[
            "25/03/2026",
            "25.3.2026",
            "3/25/2026",
            "3/25/26",
            "25-Mar-26",
            "March 25th, 2026",
            "46106",
            "25MAR2026",
        ],
        *[date(2026, 3, 25), 20260325, 46106, np.datetime64("2026-03-25")],
    ],
)
def test_dates(value):
    assert table([value, None]).times("x").tolist() == [datetime(2026, 3, 25), None]


@pytest.mark.parametrize(
    "value",
    [
        *["2026-03-25 14:30", "2026-03-25T14:30:00Z", "2026-03-25T14:30:00+08:00", "20260325T143000Z"],
        *["2026-03-25 14:30:00.000 -0530", "3/25/2026 2:30 PM", "Wed, 25 Mar 2026 14:30:00 GMT"],
        *["2026年3月25日 14时30分", "2026/3/25 下午2:30:00", "1774449000", 20260325143000, 46106 + 14.5 / 24],
        *["25MAR2026:14:30:00", "25mar26 14:30", "25/Mar/2026:14:30:00 +0800", "2026-03-25 14:30 Asia/Tokyo"],
        "2026-03-25T14:30+01:00[Europe/Paris]",
        *[1774449000, 1774449000_000, 1774449000_000_000, 1774449000_000_000_000],
        datetime(2026, 3, 25, 14, 30, tzinfo=timezone(timedelta(hours=8))),
    ],
)
def test_times(value):
    assert table([value, None]).times("x").tolist() == [datetime(2026, 3, 25, 14, 30), None]


@given(st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), min_size=1, max_size=5))
def test_times_agree_with_strftime(moments):
    for spelling, order in (("%d/%m/%y %H:%M:%S.%f", "dmy"), ("%m-%d-%Y %I:%M:%S.%f %p", "mdy")):
        text = [moment.strftime(spelling) for moment in moments]
        assert table(text, date_order=order).times("x").tolist() == moments


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 2.*date_order="),
        (["26/03/01", "26/03/02"], "all four digits"),
        (["25/03/2026", "26/03/2026", "03/25/2026"], "row 3.*not a date"),
        (["2026-02-28", "2026-02-30"], "row 2.*not a date"),
        (["2026-02-28", "soon"], "row 2.*not a date"),
        (["2026-03-01T00:00:00+25:00"], "not a date"),
        (["14:30"], "not a date"),
        ([0, 3600, 40_000, 50_000, 170_000], "row 1.*not a date"),
    ],
)
def test_bad_times(values, message):
    with pytest.raises(InputError, match=message):
        table(values).times("x")


def test_levels_fold_spellings_and_keep_one_order():
    values = ["web ", "Web", "Web", "10", "9.0", "9", None, " ", "NA", "010"]
    levels = table(values).levels("x")
    assert levels.names == ("9", "010", "10", "NA", "Web") == table(values[::-1]).levels("x").names
    assert levels.codes.tolist() == [4, 4, 4, 2, 0, 0, -1, -1, 3, 1]
    assert table([2.0, np.nan, 1.5]).levels("x").codes.tolist() == [1, -1, 0]


def test_ids_match_across_tables_and_types():
    text = table(["10", "010", " 10", "10.0", "a", "A", None, "NULL"]).ids("x")
    assert text[0] == text[2] == text[3] == table([10]).ids("x")[0] == table([10.0, np.nan]).ids("x")[0]
    assert text[4] == table(pl.Series(["b", "a"], dtype=pl.Categorical)).ids("x")[1]
    assert len(set(text)) == 6
    assert not set(text) & set(table(["z", None, None]).ids("x"))


def test_ids_rounded_by_a_spreadsheet_are_refused():
    with pytest.raises(InputError, match="rounded"):
        table(["6.22202E+17"]).ids("x")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, None], "numbers"),
        (["1.5", " ", "$2"], "numbers"),
        (["2026-03-01", None], "times"),
        ([date(2026, 3, 1)], "times"),
        (["1"] * 300 + ["x"], "text"),
        (["01234", "99999"], "text"),
        (["01/02/2024"], "text"),
        ([None, None], "text"),
        ([True, False], "text"),
        ([[1], [2, 3]], "text"),
        ([{"a": 1}, object(), b"\xff", 2**80], "text"),
        ([timedelta(1)], "text"),
    ],
)
def test_what_a_column_holds_can_be_read(values, kind):
    column = table(values)
    assert column.holds("x") == kind
    read = column.levels("x").codes if kind == "text" else getattr(column, kind)("x")
    assert len(read) == len(values)


def test_names_and_row_selection():
    rows = open_table({" Score ": ["1", "2", "x"], "label": [0, 1, 0]}, ["SCORE"], Reading())
    assert rows.resolve("score") == "Score"
    with pytest.raises(InputError, match='Did you mean "label"'):
        rows.resolve("lable")
    for picked in (slice(1, None), np.array([1, 2]), np.array([False, True, True])):
        assert rows[picked].row_numbers.tolist() == [2, 3]
        with pytest.raises(InputError, match="row 3"):
            rows[picked].numbers("score")
