"""Which columns become features, and that `predict` reads them as `train` did. All rows are synthetic."""

import warnings

import numpy as np
import polars as pl
import pytest

import cutline
from cutline import InputError
from cutline.io.table import Table
from cutline.schema.run import Feature
from cutline.training.features import learn_features, level_codes, read_feature
from tests.training.tables import train

ROWS = 900
RNG = np.random.default_rng(0)
KIND = RNG.choice(["web", "app", ""], ROWS)
AMOUNT = RNG.integers(500, 9000, ROWS)
IS_NEW = RNG.random(ROWS) < 0.5
LEVEL = RNG.normal(size=ROWS).round(2)
GAP = RNG.random(ROWS) < 0.1
TABLE = pl.DataFrame(
    {
        "kind": pl.Series(KIND).replace("", None),
        "amount": [f"{amount:,}".replace(",", ".") for amount in AMOUNT],
        "level": [
            "unknown" if gap else str(one).replace(".", ",") for one, gap in zip(LEVEL, GAP, strict=True)
        ],
        "age": np.where(GAP[::-1], -999, RNG.integers(18, 80, ROWS)),
        "is_new": IS_NEW,
        "grade": RNG.choice(["a", "A"], ROWS),
        "y": (RNG.random(ROWS) < 0.02 + 0.5 * (KIND == "") + AMOUNT / 30_000 + IS_NEW / 10).astype(int),
    }
)


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    home = tmp_path_factory.mktemp("columns")
    TABLE.write_csv(home / "table.csv", separator=";")
    report = train(home / "table.csv", missing="-999", out=home / "run")
    return home / "run", report, cutline.predict(home / "run", home / "table.csv")


def scores(run, rows, **options):
    with warnings.catch_warnings(action="error", category=UserWarning):
        return cutline.predict(run, rows, **options)["score"].to_list()


@pytest.mark.parametrize("blank", ["\\N", "NULL", "NA", "None", "nan", "?", "#N/A"])
def test_any_spelling_of_a_blank_gives_the_same_scores(german, blank):
    run, _, scored = german
    assert scores(run, TABLE.with_columns(pl.col("kind").fill_null(blank))) == scored["score"].to_list()


def test_a_blank_is_the_word_that_training_had_for_it(tmp_path):
    table = TABLE.select(pl.col("kind").fill_null("NA"), "age", "y")
    train(table, out=tmp_path)
    assert scores(tmp_path, TABLE) == scores(tmp_path, table)


def test_one_row_is_read_as_the_whole_table_was(german, tmp_path):
    run, _, scored = german
    row = int(np.argmax(GAP & (AMOUNT > 1000)))
    assert scored["amount"].to_list() == AMOUNT.tolist()
    for separator in ";,":
        TABLE[row].write_csv(tmp_path / "one.csv", separator=separator)
        assert scores(run, tmp_path / "one.csv") == [scored["score"][row]]
    assert scores(run, TABLE[row].to_dicts()) == [scored["score"][row]]


def test_typed_and_respelled_rows_score_the_same(german, tmp_path):
    run, _, scored = german
    typed = TABLE.with_columns(
        pl.col("age").replace(-999, None), amount=AMOUNT, level=pl.Series(np.where(GAP, np.nan, LEVEL))
    )
    for is_new in (IS_NEW.astype(int), np.where(IS_NEW, "t", "f"), np.where(IS_NEW, "Yes", "No")):
        typed.with_columns(is_new=pl.Series(is_new)).write_csv(tmp_path / "new.csv")
        assert scores(run, tmp_path / "new.csv") == scored["score"].to_list()


def test_words_among_numbers_are_missing_and_said_but_a_new_one_is_asked_about(german):
    run, report, _ = german
    assert report.features["level"] == "number"
    assert [one.evidence["columns"] for one in report.findings if one.code == "stray_text"] == [["level"]]
    rows = TABLE.with_columns(pl.col("level").replace("unknown", "offen"))
    with pytest.raises(InputError, match=r"offen.*missing="):
        cutline.predict(run, rows)
    assert scores(run, rows, missing="offen") == scores(run, TABLE)


def test_a_jump_in_unseen_values_is_said_though_blanks_fall_as_much(german):
    with pytest.warns(UserWarning, match='"kind" has a value .* such as "keine"'):
        cutline.predict(german[0], TABLE.with_columns(pl.col("kind").fill_null("keine")))
    with pytest.warns(UserWarning, match='"kind" has a value .* such as "fax", in 5'):
        cutline.predict(german[0], TABLE.with_columns(TABLE["kind"].clone().scatter(range(45), "fax")))


def with_gaps(word):
    return [word if gap else str(one) for one, gap in zip(RNG.normal(size=ROWS), GAP, strict=True)]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        *(("x", with_gaps(word), "number") for word in ("#NULL!", "#DIV/0!", ".a", "n.a.")),
        ("risk_index", RNG.integers(0, 300, ROWS), "number"),
        ("body_mass_index", RNG.integers(150, 450, ROWS), "number"),
        ("revenue", RNG.lognormal(23, 1, ROWS).round(), "number"),
        ("income", RNG.integers(10**7, 10**8, ROWS), "number"),
        ("band", RNG.choice(["5000-9999", "10000-19999", "20000-49999"], ROWS), "category"),
        ("age", np.sort(RNG.integers(18, 99, ROWS)), "number"),
        ("city", [f"town {one}" for one in RNG.integers(0, 80, ROWS)], "category"),
        ("sizes", RNG.choice(["1,234", "2,345"], ROWS), "category"),
        ("rooms", RNG.choice(["1", "2", "3", "4+"], ROWS), "category"),
        *((name, np.arange(ROWS) % 300, "identifier") for name in ("column_1", "index", "X")),
        ("Unnamed: 0", RNG.integers(0, 30, ROWS), "identifier"),
        ("customer", RNG.integers(0, 300, ROWS), "identifier"),
        ("v17", RNG.choice(RNG.integers(10**9, 10**10, 100), ROWS), "identifier"),
        ("owner", [f"u{one}@example.org" for one in RNG.integers(0, 30, ROWS)], "identifier"),
        ("x", [f"2026-03-{one:02}" for one in RNG.integers(1, 29, ROWS)], "date"),
        ("created_at", RNG.integers(1_700_000_000, 1_770_000_000, ROWS), "date"),
    ],
)
def test_what_a_column_is_to_the_model(name, values, kind):
    table = Table(pl.DataFrame({name: values}))
    features, left_out, _ = learn_features(table, np.flatnonzero(~GAP[::-1]), [name], [])
    assert {one.column: one.kind for one in features} | left_out == {name: kind}


def test_a_run_that_has_null_as_a_level_keeps_it_apart_from_blanks():
    feature = Feature("kind", "category", levels=["web", "null"], marks_missing=True)
    table = Table(pl.DataFrame({"kind": ["NULL", None, "\\N", "web"]}))
    assert level_codes(feature, read_feature(feature, table)).tolist() == [1, -1, -1, 0]


def test_codes_that_differ_in_letter_case_are_different_levels():
    (feature,), _, table = learn_features(Table(TABLE), np.arange(ROWS), ["grade"], [])
    assert (
        np.array(feature.levels)[level_codes(feature, read_feature(feature, table))].tolist()
        == TABLE["grade"].to_list()
    )


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "网银"), ("cp1251", "веб")])
def test_one_row_is_in_the_training_tables_encoding(tmp_path, encoding, word):
    table = TABLE.select(pl.col("kind").fill_null(word), "age", "y")
    row = table.filter(kind=word).head(1)
    for name, rows in {"all.csv": table, "one.csv": row}.items():
        (tmp_path / name).write_bytes(rows.write_csv().encode(encoding))
    train(tmp_path / "all.csv", encoding=encoding, out=tmp_path / "run")
    with pytest.warns(UserWarning, match=f"read as {encoding}"):
        scored = cutline.predict(tmp_path / "run", tmp_path / "one.csv")
    assert (scored["kind"][0], [scored["score"][0]]) == (word, scores(tmp_path / "run", row))
