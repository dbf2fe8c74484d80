"""A streamed file gives the report, or the error, that it gives in memory."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cutline
from cutline.io.binary import load
from cutline.io.cells import inference
from cutline.io.formats import arrow
from cutline.io.opening import open_table
from cutline.io.roles import Reading, Roles
from cutline.io.streaming import pieces
from cutline.io.tables import open_tables
from cutline.progress import tracker
from tests.io.large_samples import (
    EVERYTHING,
    ROLES,
    assert_same,
    error_of,
    streaming,
    synthetic,
    with_cells,
    write,
)


def batches(path, summarise, wanted, **reading):
    return open_tables(path, wanted, Reading(**reading)).aggregate(lambda table: [summarise(table)])


def same_report(path, **options):
    expected = cutline.check(path, **options)
    with streaming():
        assert len(batches(path, len, ROLES, encoding=options.get("encoding"))) > 1
        assert_same(cutline.check(path, **options), expected)
    return expected


def same_error(path, **options):
    expected = error_of(path, **options)
    with streaming(cells=6000):
        assert error_of(path, **options) == expected
    return expected


@pytest.fixture(scope="module")
def rows():
    return synthetic(4000)


@pytest.fixture(scope="module")
def text(rows):
    return rows.cast(pl.String)


@pytest.mark.parametrize("kind", ["parquet", "csv", "csv.gz", "jsonl"])
def test_every_role_with_missing_values(rows, tmp_path, kind):
    gaps = with_cells(rows, y={5: None}, p={2000: None, 3999: None}, w={7: 0.0}, g={9: None})
    assert same_report(write(gaps, tmp_path, kind), **EVERYTHING).to_dict()["data"]["dropped"] == 3


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_entities(rows, tmp_path, kind):
    path = write(with_cells(rows, card={1: None, 3000: None, 3500: " c1 "}), tmp_path, kind)
    same_report(path, **EVERYTHING, entity="card")
    with streaming():
        seen = batches(path, lambda table: set(table.ids("card")), {"entity": "card"})
    assert len(seen) > 1
    assert sum(map(len, seen)) == len(set().union(*seen)) == rows["card"].n_unique() + 2


@pytest.mark.parametrize("roles", [{}, {"entity": "g"}])
def test_grouping_by_a_column_leaves_the_roles_alone(rows, tmp_path, roles):
    with streaming():
        tables = open_tables(write(rows, tmp_path, "parquet"), {"score": "p", **roles}, Reading())
        seen = tables.grouped_by("card").aggregate(lambda table: [table])
    assert len(seen) > 1
    assert sum(table.column("card").n_unique() for table in seen) == rows["card"].n_unique()
    assert all(table.roles == {"score": "p", **roles} for table in seen)
    assert all((table.entities() is None) == (not roles) for table in seen)


def test_validation_and_the_expected_loss_rule(rows, tmp_path):
    synthetic(4000, seed=1).write_parquet(tmp_path / "earlier.parquet")
    options = {"validation": tmp_path / "earlier.parquet", "fp_cost": 5, "fn_cost": "amount"}
    same_report(write(rows, tmp_path, "parquet"), **ROLES, **options, rule="expected-loss")


@pytest.mark.parametrize("pattern", ["", "/*/*.parquet"])
def test_partitioned_folders_and_globs(rows, tmp_path, pattern):
    rows.write_parquet(tmp_path / "parts", partition_by="g")
    (odd,) = (tmp_path / "parts").glob("g=web/*")
    part = pl.read_parquet(odd, hive_partitioning=False).drop("g", "card", strict=False)
    part.cast({"y": pl.Int8}).rename({"p": "P"}).write_parquet(odd)
    part.clear().write_parquet(odd.with_name("empty.parquet"))
    same_report(f"{tmp_path}/parts{pattern}", **EVERYTHING)


def test_batches_with_one_class_or_no_row_left(rows, tmp_path):
    ordered = rows.sort("y").with_columns(p=pl.when(pl.int_range(pl.len()) >= 1500).then("p"))
    same_report(write(ordered, tmp_path, "parquet"), **EVERYTHING)


def test_spellings_that_only_a_late_batch_explains(rows, text, tmp_path):
    late = pl.int_range(pl.len()) > 3800
    messy = text.with_columns(
        y=pl.when(late)
        .then(pl.col("y").replace({"1": "FRAUD"}))
        .otherwise(pl.col("y").replace({"1": "Fraud"})),
        amount=pl.when(late).then(pl.lit("7,5")).otherwise(pl.lit("1,250")),
        t=rows["t"].dt.strftime("%m/%d/%Y"),
        g=pl.when(late).then(pl.col("g").str.to_uppercase()).otherwise("g"),
    )
    report = same_report(write(messy, tmp_path), **EVERYTHING, positive="fraud").to_dict()
    assert (report["days"], report["data"]["positive"], len(report["groups"]["g"])) == (30, "Fraud", 3)


@pytest.mark.parametrize(("encoding", "end"), [("utf-16", "\r\n"), ("gb18030", "\r"), ("utf-8-sig", "\n")])
def test_encodings_titles_and_line_ends(rows, tmp_path, encoding, end):
    chinese = rows.with_columns(pl.col("g").replace({"web": "网上银行渠道", "shop": "线下门店"}))
    content = f"风险评分导出{end}{end}{chinese.write_csv(separator=';', line_terminator=end)}{end}{end}"
    (tmp_path / "rows.csv").write_bytes(content.encode(encoding))
    same_report(tmp_path / "rows.csv", **ROLES, by="g")


FAULTS = {
    "missing": {"p": {700: None, 2500: None, 3999: "NA"}},
    "a later check fails in an earlier batch": {"p": {3: None, 3001: "inf", 3900: "high", 3000: "0,5"}},
    "third label": {"y": {3500: "2", 1200: "2"}},
    "many labels": {"y": {10: "2", 3000: "3"}},
    "no label": {"y": {3100: None}},
    "negative weight": {"w": {3333: "-1"}},
    "not a time": {"t": {2222: "soon"}},
    "totals": {"y": {3999: "Total"}},
    "rounded entity": {"card": {2900: "1.23457E+15"}},
}


@pytest.mark.parametrize("entity", [None, "card"])
@pytest.mark.parametrize("fault", FAULTS)
def test_bad_cells(text, tmp_path, fault, entity):
    entity = "card" if "card" in FAULTS[fault] else entity
    same_error(
        write(with_cells(text, **FAULTS[fault]), tmp_path), **ROLES, weight="w", time="t", entity=entity
    )


def test_an_error_names_its_file_and_row(rows, tmp_path):
    for part, frame in enumerate(with_cells(rows, p={2500: None, 3500: None}).iter_slices(1000)):
        frame.write_parquet(tmp_path / f"{part}.parquet")
    message = same_error(tmp_path, **ROLES, entity="card")
    assert all(words in message for words in ("2.parquet", "row 501", "1 more row"))


@pytest.mark.parametrize("line", ["1,0.5", "1,0.5,a,b", '1,0.5,"open', "1,,a"])
def test_bad_lines_below_blank_and_quoted_ones(rows, tmp_path, line):
    lines = rows.select("y", "p", "g").write_csv().splitlines()
    lines[100], lines[900], lines[1500], lines[3000] = "", '0,0.1,"two\nlines"', '0,0.1,5" disk', line
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    assert "row 3001" in same_error(tmp_path / "rows.csv", **ROLES)


def test_faults_of_the_whole_file(rows, text, tmp_path):
    same_error(write(rows.with_columns(y=0), tmp_path), **ROLES)
    same_error(write(rows.clear(), tmp_path, "parquet"), **ROLES)
    same_error(write(rows.clear(), tmp_path), **ROLES)
    same_error(write(rows, tmp_path), label="y", score="pp")
    same_error(write(rows, tmp_path), **ROLES, by="card")
    same_error(write(rows, tmp_path), **ROLES, encoding="runes")
    same_error(write(rows.with_columns(p=pl.when(y=0).then("p")), tmp_path), **ROLES, drop_missing=True)
    same_error(write(rows.with_columns(p=None), tmp_path), **ROLES, drop_missing=True)
    same_error(write(text.with_columns(t=pl.lit("01/02/2026")), tmp_path), **ROLES, time="t")
    same_error(write(text.with_columns(w=pl.lit("1,250")).select("y", "w"), tmp_path), label="y", score="w")
    epochs = rows.with_columns(
        t=pl.col("t").dt.epoch("s") * pl.when(pl.int_range(4000) < 3000).then(1).otherwise(1000)
    )
    same_error(write(epochs, tmp_path, "parquet"), **ROLES, time="t")
    for kind in ("csv.gz", "parquet"):
        path = write(rows, tmp_path, kind)
        path.write_bytes(path.read_bytes()[:-3000])
        assert "damaged" in same_error(path, **ROLES)


CELLS = st.sampled_from(["a", "", '"b,c"', '"d\ne"', '"f""\n"', '5" g', '"h\r\n,"', "字"])


@given(st.lists(st.none() | st.tuples(CELLS, CELLS), min_size=8, max_size=40), st.integers(30, 80))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_blocks_never_cut_a_row(tmp_path, lines, block):
    body = ["" if cells is None else f"{cells[0]},{row},{cells[1]}" for row, cells in enumerate(lines)]
    path = tmp_path / "rows.csv"
    path.write_bytes("\n".join(["a,n,b", "x,-1,y", *body]).encode())

    def cells(table):
        return list(zip(table.row_numbers.tolist(), table.frame.fill_null("").rows(), strict=True))

    with streaming(cells=100, block=block):
        found = batches(path, cells, {name: name for name in "anb"})
    assert [row for batch in found for row in batch] == cells(open_table(path, ["n"], Reading()))


def test_text_past_the_start_of_a_file(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "START_BYTES", 12_345)
    same_report(write(rows, tmp_path), **ROLES)


def passes(path, roles, *summaries):
    """How many passes it takes to aggregate each of `summaries`, grouped by card."""
    shown = []
    token = tracker.set(lambda steps, key, total: shown.append(key) or steps)
    with streaming():
        tables = open_tables(path, roles, Reading())
        for summarise in summaries:
            tables.grouped_by("card").aggregate(summarise)
    tracker.reset(token)
    return shown.count("data.large.counting")


def test_schema_inference_takes_one_pass_at_most(rows, text, tmp_path):
    def read_numbers(table):
        return table.numbers("p").sum() + table.numbers("w").sum() + len(table.times("t"))

    def read_levels(table):
        return len(table.classes("y").names) + len(table.levels("g").names)

    roles = {"score new": "p", "weight": "w", "time": "t"}
    assert passes(write(rows, tmp_path, "parquet"), roles, read_numbers, read_numbers) == 2
    assert passes(write(rows, tmp_path), roles, read_numbers, read_numbers) == 2
    late = with_cells(text, w={3900: "$2"})
    assert passes(write(late, tmp_path), roles, read_numbers, read_numbers) == 4  # the first starts again
    messy = text.with_columns(t=rows["t"].dt.strftime("%d/%m/%Y"), w=pl.format("${}", "w"))
    roles |= {"predicted old": "y", "by channel": "g"}
    assert passes(write(messy, tmp_path), roles, read_numbers, read_levels) == 3


LATE = {
    "decimal comma": ("weight", "3", ["1,250", "7,5"]),
    "comma that may part thousands": ("weight", "3", ["1,250"]),
    "one currency": ("weight", "3.5", ["$4", "US$5"]),
    "two currencies": ("weight", "3.5", ["$4", "€5"]),
    "first numbers": ("weight", None, ["€1.250,50", "1.250"]),
    "date order": ("time", "2026-03-01 10:00:00", ["04/03/2026", "25/03/2026"]),
    "half-converted dates": ("time", "2026-01-03", ["2026-02-03", "25/03/2026"]),
    "offsets": ("time", "2026-03-01 10:00:00", ["2026-03-02 10:00+08:00", "2026-03-02 10:00-05:00"]),
    "first times": ("time", None, ["4 March 2026 10:00 +0100", "03/25/2026"]),
    "first epochs": ("time", None, ["1772323200", "1772323260"]),
    "days of Excel": ("time", "46082", ["46083.5"]),
    "a counter": ("time", "46082", ["46083"]),
}


@pytest.mark.parametrize("case", LATE)
def test_what_only_late_batches_show(tmp_path, case):
    role, usual, late = LATE[case]
    cells = [usual] * 1000 + [cell for odd in late for cell in (odd, *[usual] * 1000)]
    path = write(pl.DataFrame({"x": cells}, {"x": pl.String}), tmp_path, "parquet")

    def read(table):
        values = table.times("x") if role == "time" else table.numbers("x")
        return values.astype(str).tolist()

    def outcome():
        try:
            return open_tables(path, {role: "x"}, Reading()).aggregate(read)
        except cutline.InputError as error:
            return str(error)

    expected = outcome()
    with streaming(cells=4000):
        assert outcome() == expected


def test_columns_with_too_many_values(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "MOST_VALUES", 50)
    monkeypatch.setattr("cutline.io.table.MOST_VALUES", 50)
    monkeypatch.setattr("cutline.io.labels.MOST_VALUES", 50)
    path = write(with_cells(rows, card={0: "C1"}), tmp_path, "parquet")
    with streaming():
        names = batches(path, lambda table: table.levels("card").names, {"by card": "card"})
        assert "more than 50 different labels" in error_of(path, label="p", score="y")
    assert set().union(*names) == set(rows["card"][1:])


def test_a_file_that_changes_between_passes(rows, tmp_path):
    path = write(rows, tmp_path, "parquet")
    with streaming():
        source = load(path, Roles(**ROLES), Reading())
        assert source.aggregate(lambda batch: len(batch.cases)) == 4000
        write(rows.head(3000), tmp_path, "parquet")
        assert source.aggregate(lambda batch: len(batch.cases)) == 4000  # as they were validated
        with pytest.raises(cutline.InputError, match="changed"):
            source.aggregate(lambda batch: len(batch.cases), "all")


@pytest.fixture(scope="module")
def wide(rows):
    """With so many further columns that they stay lines of text, and a weak segment in one of them."""
    weak = (pl.col("y") == 1) & (pl.col("p") < 0.2)
    further = {f"x{place}": pl.int_range(pl.len()) % (place + 2) for place in range(8)}
    return rows.with_columns(**further, town=pl.when(weak).then(pl.lit("北京")).otherwise(pl.lit('a, "b"')))


@pytest.mark.parametrize(
    ("encoding", "end", "title"),
    [
        ("utf-8", "\r\n", "风险评分导出\n\n"),
        ("utf-8", "\r", ""),
        ("utf-8-sig", "\n", ""),
        ("utf-16", "\r\n", ""),
        ("gb18030", "\n", ""),
    ],
)
def test_lines_are_found_again(wide, tmp_path, monkeypatch, encoding, end, title):
    monkeypatch.setattr(pieces, "START_BYTES", 12_345)
    (tmp_path / "rows.csv").write_bytes((title + wide.write_csv()).replace("\n", end).encode(encoding))
    assert "北京" in str(same_report(tmp_path / "rows.csv", **ROLES, encoding=encoding, threshold=0.2))


@pytest.mark.parametrize("header", ["none", "comment", "row names", "declared"])
def test_lines_are_found_under_any_header(wide, tmp_path, header):
    first, rest = wide.write_csv().split("\n", 1)
    named = "".join(f'"{row}",{line}\n' for row, line in enumerate(rest.splitlines()))
    path, starts = tmp_path / "rows.csv", {"comment": f"# {first}\n", "declared": f"sep=,\n{first}\n"}
    path.write_text(f"{first}\n{named}" if header == "row names" else starts.get(header, "") + rest, "utf-8")
    roles = {"label": "1", "score": "2", "no_header": True} if header == "none" else ROLES
    expected = cutline.check(path, **roles, threshold=0.2)
    with streaming():
        assert_same(cutline.check(path, **roles, threshold=0.2), expected)


def test_some_rows_of_parquet_come_a_few_columns_at_a_time(wide, tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "_CELLS_AT_ONCE", 1)
    only, names = np.array([0, 3, 699, 700, 2499]), wide.columns[::-1]
    found = arrow.Parquet(write(wide, tmp_path, "parquet"), "rows").read(names, 500, 2500, only)
    assert found.equals(wide[500 + only, names])


def test_text_may_grow_between_passes_but_not_change(wide, tmp_path):
    path = write(wide, tmp_path)

    def towns(batch):
        return batch.table.column("town").to_list()

    with streaming():
        source = load(path, Roles(**ROLES), Reading())
        path.write_bytes(path.read_bytes() + wide.write_csv(include_header=False).encode())
        assert source.aggregate(towns, "all") == wide["town"].to_list()
        path.write_bytes(path.read_bytes().replace("北京".encode(), "上海".encode()))
        with pytest.raises(cutline.InputError, match="changed"):
            source.aggregate(towns, "all")


def test_only_large_files_stream_and_they_show_progress(rows, tmp_path):
    path, shown = write(rows, tmp_path, "csv.gz"), []
    assert load(path, Roles(**ROLES), Reading()).in_memory() is not None
    token = tracker.set(lambda steps, key, total: shown.append(key) or steps)
    with streaming():
        assert load(path, Roles(**ROLES), Reading()).origin.positive == "1"
    tracker.reset(token)
    assert set(shown) == {"data.large.reading", "data.large.counting"}
