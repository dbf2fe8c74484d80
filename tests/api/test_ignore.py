"""`--ignore`, and columns that merely count time."""

import numpy as np
import polars as pl
import pytest

import cutline
from tests.api.live_samples import DECISION, live

TIME = pl.col("ts").dt


def leaky(recalls=(0.99,) * 4, seed=1):
    rows = live(list(recalls), seed).with_columns(p=pl.col("y") * 0.6 + pl.col("p") * 0.3)
    return rows.with_columns(chargeback_date=pl.when(pl.col("y") == 1).then("ts"), chargeback_code="y")


def drifted(report):
    return {one.column for period in report.periods for one in period.drift if one.drifted}


def test_an_ignored_column_is_in_no_search_and_the_report_says_so():
    options = DECISION | {"min_recall": 0.8}
    assert cutline.check(leaky(), **options).verdict == "yellow"
    assert cutline.check(leaky(), **options, ignore="Chargeback_Date").verdict == "yellow"
    for asked in ({"ignore": "chargeback_*"}, {"policy": {"ignore": ["chargeback_*", "absent"]}}):
        report = cutline.check(leaky(), **options, **asked)
        assert report.verdict == "green"
        assert "chargeback" not in str(report.explanation)
        assert "Columns ignored" in report.to_markdown()


def test_compare_and_train_ignore_too():
    rows = leaky().with_columns(old=pl.col("amount"), x=pl.col("amount") * (1 + pl.col("y")))
    options = {"label": "y", "score": ["old", "p"], "threshold": 0.5, "min_recall": 0.8}
    assert cutline.compare(rows, **options).verdict == "yellow"
    assert cutline.compare(rows, **options, ignore="chargeback_*").verdict == "green"
    report = cutline.train(rows, label="y", ignore=["chargeback_*", "p"], param={"n_estimators": 5})
    assert {"chargeback_code", "p"}.isdisjoint(report.features)


def test_monitor_remembers_and_adds():
    rows, moved = live([0.87] * 4, 1), live([0.87] * 2).with_columns(pl.col("amount") * 3)
    saved = cutline.check(rows, **DECISION)
    assert drifted(cutline.monitor(saved, moved)) == {"amount"}
    assert drifted(cutline.monitor(saved, moved, ignore="amount")) == set()
    saved = cutline.check(rows, **DECISION, ignore="amount").to_dict()
    assert drifted(cutline.monitor(saved, moved)) == set()
    assert "missing_columns" not in [
        one.code for one in cutline.monitor(saved, moved.drop("amount")).findings
    ]


@pytest.mark.parametrize("option", ["ignore", "reveal"])
def test_a_misspelled_column_is_refused(option):
    rows, wrong = live([0.87] * 2), {option: "amont"}
    for run in (
        lambda: cutline.check(rows, **DECISION, **wrong),
        lambda: cutline.compare(rows, label="y", score=["p", "amount"], **wrong),
        lambda: cutline.train(rows, label="y", **wrong),
        lambda: cutline.monitor(cutline.check(rows, **DECISION), rows, **wrong),
    ):
        with pytest.raises(cutline.InputError, match=r"no column .amont.*amount"):
            run()


COUNTERS = {
    "month": TIME.year() * 100 + TIME.month(),
    "a": TIME.year() * 100 + TIME.month(),
    "b": TIME.week(),
    "c": TIME.epoch("d") - 20_000,
    "d": (TIME.epoch("s") - 1_767_000_000) / 3600,
    "e": TIME.strftime("%G-W%V"),
    "f": TIME.strftime("%B"),
    "g": TIME.weekday() > 5,
    "h": TIME.day(),
    "i": pl.format("export {}", TIME.epoch("d") // 4),
    "txn_month": TIME.month(),
    "月份": TIME.month(),
    "quarter": pl.format("Q{}", TIME.quarter()),
}


def with_counters(weeks_later, seed):
    rows = live([0.87] * 3, seed).with_columns(
        pl.col("ts").cast(pl.Datetime("us")) + pl.duration(weeks=weeks_later)
    )
    return rows.with_columns(**COUNTERS)


def test_what_counts_time_is_not_drift():
    earlier, later = with_counters(0, 1), with_counters(17, 2)
    for every in ("week", "day"):
        assert drifted(cutline.monitor(cutline.check(earlier, **DECISION), later, every=every)) == set()
    shifts = cutline.check(later, validation=earlier, **DECISION).explanation.drift
    assert not [one for one in shifts if one.drifted]


def test_without_times_a_counter_rises_through_both_files():
    earlier, later = (
        with_counters(*one).sort("ts").select("y", "p", "c", "month") for one in ((0, 1), (17, 2))
    )
    assert not any(
        one.drifted
        for one in cutline.check(later, validation=earlier, label="y", score="p").explanation.drift
    )


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("app_version", pl.lit(1), 1 + (TIME.day() > 11)),
        ("is_new", pl.lit(0), pl.lit(1)),
        ("orders_last_month", pl.col("noise"), pl.col("noise") + 5),
        ("tenure_month", pl.col("noise"), pl.col("noise") + 5 * (TIME.day() > 11)),
        ("late", pl.lit(0), pl.col("noise") * (TIME.day() > 23)),
        ("month", TIME.month(), pl.lit(None, pl.Int8)),
    ],
)
def test_real_change_over_time_is_still_drift(name, before, after):
    noise = pl.Series("noise", np.random.default_rng(0).integers(1, 10, 3000))
    earlier, later = (
        live([0.87] * 3, seed).with_columns(noise).with_columns(one.alias(name))
        for seed, one in ((1, before), (2, after))
    )
    assert drifted(cutline.monitor(cutline.check(earlier, **DECISION), later)) == {name}
