"""Rows that repeat with their identifier add no evidence."""

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.io import repeats
from cutline.io.streaming.batches import Batches
from tests.api.live_samples import decided, live
from tests.io.large_samples import assert_same, streaming, write
from tests.io.spark_samples import partitioned

DECISION = {"label": "y", "score": "p", "threshold": 0.5, "min_recall": 0.8}


def cases(rows=100, positives=20, seed=0):
    """Nine positives in ten are caught."""
    rng, y = np.random.default_rng(seed), np.arange(rows) < positives
    flagged = y != (np.arange(rows) % 10 == 3)
    columns = {"id": np.arange(rows), "y": y, "p": (flagged + rng.random(rows)) / 2, "guess": flagged}
    return pl.DataFrame(columns | {"old": rng.random(rows) * 0.7 + y * 0.3}).sample(
        fraction=1, shuffle=True, seed=seed
    )


def joined(rows, times=20):
    """With a column that differs between the copies, and in no order."""
    copies = rows[np.random.default_rng(0).permutation(np.arange(len(rows)).repeat(times))]
    return copies.with_columns(item_price=np.random.default_rng(1).random(len(copies)).round(3))


def told(report):
    return [
        (one.evidence["column"], one.evidence["rows"], one.evidence["distinct"])
        for one in report.findings
        if one.code == "repeated_rows"
    ]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("id", pl.col("id")),
        ("txn", pl.format("T{}", "id")),
        ("v1", pl.col("id") * 7),
        ("订单号", pl.col("id") * 1.0),
    ],
)
def test_the_verdict_is_that_of_the_distinct_rows(name, ids):
    rows = cases().with_columns(id=ids).rename({"id": name})
    once, repeated = (cutline.check(one, **DECISION) for one in (rows, joined(rows)))
    assert (once.verdict, repeated.verdict, told(once), told(repeated)) == (
        "yellow",
        "yellow",
        [],
        [(name, 2000, 100)],
    )
    assert repeated.requirements[0].low == pytest.approx(once.requirements[0].low, abs=0.02)
    assert cutline.check(joined(rows).drop(name), **DECISION).verdict == "green"
    assert "100" in repeated.to_markdown("zh")


def test_coarse_scores_need_no_telling_name():
    rows = joined(cases().with_columns(pl.col("p").round(1)).rename({"id": "transaction"}))
    assert told(cutline.check(rows, **DECISION)) == [("transaction", 2000, 100)]


def test_a_join_may_repeat_only_some_rows():
    rows = cases(300, 60)
    repeated = joined(rows, np.where(rows["id"].is_in([0, 1, 200]), 100, 1))
    report = cutline.check(repeated, **DECISION)
    assert told(report) == [("id", 597, 300)]
    assert report.requirements == cutline.check(repeated, **DECISION, entity="id").requirements


def test_the_rows_own_identifier_is_preferred_to_their_customers():
    rows = joined(cases(400, 80).with_columns(customer_id=pl.col("id") % 130), 3)
    assert told(cutline.check(rows, **DECISION)) == [("id", 1200, 400)]
    assert told(cutline.check(rows.drop("id"), **DECISION)) == [("customer_id", 1200, 400)]


def test_every_command_finds_them(tmp_path):
    rows, path = joined(cases()), write(joined(cases()), tmp_path)
    runs = [
        lambda data: cutline.check(data, label="y", predicted="guess", min_recall=0.8),
        lambda data: cutline.compare(data, **DECISION | {"score": ["old", "p"]}),
        lambda data: cutline.multiclass(data, label="y", predicted="guess", require="accuracy=0.87"),
    ]
    for run in runs:
        report = run(path)
        assert (
            report.verdict,
            run(rows.drop("id", "old") if run is not runs[1] else rows.drop("id")).verdict,
        ) == ("yellow", "green")
        assert told(report) == [("id", 2000, 100)]
        with streaming(cells=2500, block=20_000):
            assert_same(run(path), report)
    report = cutline.check(cases(seed=1), validation=rows, **DECISION)
    assert [one.case for one in report.findings if one.code == "repeated_rows"] == ["validation"]


def test_monitor_raises_no_alarm_on_copies(tmp_path):
    saved, rows = decided(min_recall=0.8), live([0.73], seed=3).with_row_index("id")
    rows = rows.with_columns(pl.col("ts").min())  # or the days themselves would show the copies
    assert cutline.monitor(saved, rows).verdict == "green"
    assert cutline.monitor(saved, joined(rows).drop("id")).verdict == "red"
    report = cutline.monitor(saved, path := write(joined(rows), tmp_path))
    assert (report.verdict, told(report)) == ("green", [("id", 20_000, 1000)])
    with streaming(cells=40_000, block=500_000):
        assert_same(cutline.monitor(saved, path), report)
    assert told(cutline.monitor(saved, joined(rows).drop("y"))) == [("id", 20_000, 1000)]


def test_train_keeps_copies_in_one_part(tmp_path):
    rows = joined(cases(600, 150).drop("guess"), 5)
    report = cutline.train(rows, label="y", out=tmp_path / "run", param={"n_estimators": 5})
    validation, test = (
        set(pl.read_csv(tmp_path / f"run/{name}.csv")["id"]) for name in ("validation", "test")
    )
    assert (told(report), validation & test) == ([("id", 3000, 600)], set())


def test_importance_is_no_surer_for_copies():
    rows = joined(cases(300, 60), 5)

    def model(frame):
        return frame["p"].to_numpy()

    found, told_of, unaware = (
        cutline.importance(model, data, "y", features=["p"], **options).features["p"].low
        for data, options in ((rows, {}), (rows, {"entity": "id"}), (rows.drop("id"), {}))
    )
    assert found == told_of < unaware
    assert cutline.check(rows, label="y", model=model, features=["p"]).importance.features["p"].low == found


def honest():
    rng, size = np.random.default_rng(0), 6000
    merchant = rng.integers(300, size=size)
    risk = rng.beta(1, 6, 300)[merchant]
    y = rng.random(size) < risk
    ids = {
        "id": np.arange(size),
        "index": np.arange(size) % 3000,
        "customer_id": rng.integers(900, size=size),
    }
    others = {
        "merchant_id": merchant,
        "shop": [f"shop {one}" for one in merchant],
        "age": rng.integers(18, 90, size),
    }
    return pl.DataFrame({"y": y, "risk": risk, "coarse": rng.normal(y).round(), "run_id": 1, **ids, **others})


@pytest.mark.parametrize("columns", [{"score": "coarse"}, {"score": "risk"}, {"predicted": "y2"}])
def test_honest_ties_are_no_repeats(columns):
    assert not told(cutline.check(honest().with_columns(y2="y"), label="y", **columns))


def test_counts_and_entities_are_taken_at_their_word():
    rows = joined(cases()).with_columns(n=1).with_row_index("row")
    for options in ({"weight": "n", "weights_are_counts": True}, {"entity": "row"}):
        report = cutline.check(rows, **DECISION, **options)
        assert (report.verdict, told(report)) == ("green", [])


def test_clean_data_pays_no_further_pass(tmp_path, monkeypatch):
    passes, fold = [], Batches._aggregate
    monkeypatch.setattr(Batches, "_aggregate", lambda *given: passes.append(1) or fold(*given))
    path, counts = write(cases(3000, 300), tmp_path), []
    for options in ({}, {"weights_are_counts": True}):
        with streaming():
            cutline.check(path, **DECISION, **options)
        counts.append(len(passes) - sum(counts))
    assert counts[0] == counts[1] > 0


def test_a_bounded_sketch_finds_them_too(tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "MOST_KEYS", 30)
    path = write(joined(cases(2000, 600), 2), tmp_path)
    with streaming(block=50_000):
        assert told(cutline.check(path, **DECISION)) == [("id", 4000, 2000)]
    assert told(cutline.check(path, **DECISION)) == [("id", 4000, 2000)]


@pytest.mark.xdist_group("spark")
def test_spark_finds_them(spark):
    rows = joined(cases())
    report = cutline.check(partitioned(spark, rows, 0, 700), **DECISION)
    assert_same(report, cutline.check(rows, **DECISION))
    assert told(report) == [("id", 2000, 100)]
