"""Bins of a numeric group column. All data is synthetic."""

from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import cutline
from cutline import InputError
from cutline.stats import bins
from cutline.stats.bins import ValueHistogram
from tests.api.test_by import lists
from tests.evaluate.test_parity import COLUMNS, loans, parity
from tests.io.large_samples import streaming, write

FIXED = {**COLUMNS, "threshold": 1}


def incomes(rows=2000, seed=0, scale=40_000):
    rng = np.random.default_rng(seed + 100)
    income = np.where(rng.random(rows) < 0.3, np.nan, (scale * rng.lognormal(0, 0.5, rows)).round(2))
    return loans(rows, seed=seed).with_columns(
        income=pl.Series(income, nan_to_null=True), code=np.arange(rows) % 4
    )


def edges_of(groups):
    return [one.scope["high"] for one in groups if "high" in one.scope]


@pytest.mark.parametrize(
    ("values", "edges"),
    [
        (np.linspace(0, 1, 5000), (0.2, 0.4, 0.6, 0.8)),
        (np.linspace(-50, 200, 5000), (0, 50, 100, 150)),
        (np.linspace(40.7, 40.8, 50_000), (40.72, 40.74, 40.76, 40.78)),
        (np.append(np.zeros(50_000), np.linspace(1, 1000, 500)), (1,)),
        (np.append(np.linspace(1, 100, 5000), [1e12, np.inf, np.nan]), (20, 40, 60, 80)),
        (np.array([np.nan]), ()),
    ],
)
def test_edges_are_round(values, edges):
    assert ValueHistogram.of(values).edges() == edges


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(-8, 12), st.sampled_from([-1, 0, 1e3]), st.integers(1, 7))
def test_edges_are_near_quintiles_for_any_order_and_batches(seed, power, shift, batches):
    rng = np.random.default_rng(seed)
    values = (rng.lognormal(size=3000) + shift) * 10.0**power
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bins, "MOST_BUCKETS", 1000)
        edges = ValueHistogram.of(values).edges()
        parts = map(ValueHistogram.of, np.array_split(rng.permutation(values), batches))
        assert reduce(add, parts).edges() == edges
    assert [np.mean(values < edge) for edge in edges] == pytest.approx([0.2, 0.4, 0.6, 0.8], abs=0.06)


def test_bins_hold_their_rows_and_codes_keep_their_values():
    data = incomes()
    report = cutline.check(data, **FIXED, by=["income", "code"])
    groups = report.groups["income"]
    assert [one.scope["kind"] for one in groups] == ["first_bin", "bin", "bin", "bin", "last_bin", "missing"]
    assert edges_of(groups) == [25_000, 35_000, 45_000, 60_000]
    counts, _ = np.histogram(data["income"].drop_nulls(), [0, *edges_of(groups), np.inf])
    assert [one.rows for one in groups] == [*counts, data["income"].null_count()]
    assert [one.scope["value"] for one in report.groups["code"]] == ["0", "1", "2", "3"]
    assert "25000 ≤ income < 35000" in str(report)


@pytest.mark.parametrize(
    "given",
    [
        {"bins": "code=1,3"},
        {"bins": {"CODE": np.array([1, 3])}, "by": "code"},
        {"policy": {"bins": {"code": [1, 3]}}},
    ],
)
def test_own_edges(given):
    groups = cutline.check(incomes(400), **FIXED, **given).groups["code"]
    assert [(one.scope["value"], one.rows) for one in groups] == [("< 1", 100), ("[1, 3)", 200), ("≥ 3", 100)]


def test_a_bin_of_a_few_people_is_not_named():
    data = incomes()
    groups = cutline.check(data, **FIXED, bins={"income": [40_000, data["income"].max()]}).groups["income"]
    assert [one.scope["kind"] for one in groups] == ["first_bin", "bin", "missing", "rare"]


@pytest.mark.parametrize("as_text", [False, True])
def test_streamed_and_reordered(tmp_path, as_text):
    data = incomes().sort("income")  # so that the first rows are all blank
    if as_text:
        data = data.with_columns(("$" + pl.col("income").cast(pl.String)).alias("income"))
    path, options = write(data, tmp_path), {**FIXED, "by": ["income", "code"]}
    whole = cutline.check(path, **options)
    assert edges_of(whole.groups["income"]) == edges_of(cutline.check(incomes(), **options).groups["income"])
    with streaming(9000):
        streamed = cutline.check(path, **options)
    assert_frame_equal(streamed.frames["groups"], whole.frames["groups"])


def test_validation_and_live_data_get_the_saved_bins(tmp_path):
    policy = {"parity": {"income": {"approval_rate": 0.5}}, "require_each": {"income": {"recall": 0.4}}}
    few = incomes(400, 1, 60_000)  # by itself, it would have a group for each value
    report = cutline.check(incomes(), **COLUMNS, time="t", validation=few, policy=policy)
    assert report.validation.formats.edges == {"income": (25_000, 35_000, 45_000, 60_000)}
    report.save(tmp_path / "report.json")
    live = cutline.monitor(tmp_path / "report.json", incomes(2000, 2, 60_000), by="income")
    edges = edges_of(report.groups["income"])
    assert edges_of(live.groups["income"]) == sorted(edges_of(parity(live.standings).groups)) == edges
    assert edges_of(cutline.monitor(report, few, bins="code=2").groups["code"]) == [2]
    with pytest.raises(InputError, match="cannot change them"):
        cutline.monitor(report, few, bins="income=5")


def test_training_saves_the_edges_of_the_whole_table():
    data = incomes(1000).select("y", "p", "income")  # its test part alone has too few values to be binned
    report = cutline.train(data, label="y", by="income")
    assert tuple(edges_of(report.groups["income"])) == report.data.formats.edges["income"] != ()


def test_every_task():
    data = incomes().with_columns(said=pl.col("p") > 1, new=2 * pl.col("p"))
    reports = [
        cutline.multiclass(data, label="y", predicted="said", by="income"),
        cutline.compare(data, label="y", score=["p", "new"], by="income"),
    ]
    assert [edges_of(one.groups["income"]) for one in reports] == [[25_000, 35_000, 45_000, 60_000]] * 2
    ranked = cutline.rank(
        lists().with_columns(age=pl.col("id") / 6), query="id", relevance="grade", score="new", by="age"
    )
    assert [one.rows for one in ranked.groups["age"]] == [120 * 8] * 5


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("income", "a column and its edges"),
        ("income=low,high", "a column and its edges"),
        ("income=10,000,20,000", "no thousands separators"),
        ("income=5,3", "rising order"),
        ({"income": []}, "rising order"),
        ({"income": [1, np.inf]}, "finite"),
        ("g=1,2", "not a number"),
        ("incom=1", "income"),
    ],
)
def test_bad_edges(given, told):
    with pytest.raises(InputError, match=told):
        cutline.check(incomes(200), **FIXED, bins=given)
