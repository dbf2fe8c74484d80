"""Tables that have been through a spreadsheet, and what `predict` warns of."""

import warnings

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.schema.run import Feature
from cutline.stats.rows import Levels
from cutline.training.features import encode
from tests.training.tables import train


@pytest.fixture(scope="module")
def branches(tmp_path_factory):
    """Synthetic."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("branches") / "run"
    branch = rng.choice(["001", "002", "003"], 600)
    table = pl.DataFrame(
        {
            "id": 100_001 + np.arange(600),
            "branch": branch,
            "x": rng.normal(size=600),
            "sparse": pl.Series(np.where(rng.random(600) < 0.8, np.nan, 1.5), nan_to_null=True),
            "y": (rng.random(600) < np.where(branch == "001", 0.8, 0.03)).astype(int),
        }
    )
    train(table, out=folder)
    return folder, table


def test_codes_that_lost_their_zeros_score_the_same(branches):
    run, table = branches
    with warnings.catch_warnings(action="error", category=UserWarning):
        saved = cutline.predict(run, table.with_columns(pl.col("branch").cast(int)))
    assert saved["flagged"].sum() > 100
    assert saved["score"].equals(cutline.predict(run, table)["score"])


def test_a_number_that_fits_two_codes_is_neither():
    feature = Feature("code", "category", levels=["01", "001", "02", "2", "000"])
    encoded = encode([feature], [Levels(np.arange(3), ("1", "2", "0"))])
    assert encoded.tolist() == [[0, 0, 0, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(("column", "value"), [("branch", "north"), ("branch", None), ("x", None)])
def test_predict_warns_of_a_column_that_it_cannot_use(branches, column, value, lang):
    run, table = branches
    changed = table.with_columns(pl.lit(value, pl.String).alias(column))
    with pytest.warns(UserWarning, match=f'["“]{column}["”].*100') as told:
        cutline.predict(run, changed, lang=lang)
    assert len(told) == 1
    with warnings.catch_warnings(action="error", category=UserWarning):
        cutline.predict(run, changed.head(5))


def test_predict_warns_of_a_red_run(branches, tmp_path):
    _, table = branches
    assert train(table, out=tmp_path / "run", require={"roc_auc": 0.999}).verdict == "red"
    for lang, words in {"en": "was red", "zh": "红灯"}.items():
        with pytest.warns(UserWarning, match=words):
            cutline.predict(tmp_path / "run", table, lang=lang)


def test_whole_numbers_of_a_workbook_stay_whole(branches, tmp_path):
    branches[1].write_excel(book := tmp_path / "rows.xlsx")
    train(book, out=tmp_path / "run")
    cutline.predict(tmp_path / "run", book, output=tmp_path / "scored.csv")
    for path in (tmp_path / "scored.csv", tmp_path / "run/test.csv"):
        written = pl.read_csv(path)
        assert written["id", "y", "x"].dtypes == [pl.Int64, pl.Int64, pl.Float64]


def test_excel_serial_dates_are_dates(branches):
    days = 46_000 + np.arange(600)
    report = train(branches[1].with_columns(day=days // 5 * 5, createdAt=days, salary=days // 5 * 5))
    assert (report.left_out["day"], report.left_out["createdAt"]) == ("date", "date")
    assert "salary" in report.features
    assert "random_split" in [finding.code for finding in report.findings]
