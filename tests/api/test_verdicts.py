"""Data on which a plain reading gives the wrong verdict."""

import numpy as np
import polars as pl
import pytest
from scipy import special

import cutline
from benchmarks.simulation._populations import with_precision
from cutline.api.report import open_result
from cutline.language.catalog import Translator
from cutline.render.pages.check.slider import slider
from tests.api.live_samples import DECISION, decided, live

MONDAY = np.datetime64("2026-01-05")


def codes(report):
    return {finding.code: finding for finding in report.findings}


def calibrated(rows=100_000, seed=0):
    rng = np.random.default_rng(seed)
    p = special.expit(rng.normal(-5.5, 1.5, rows))
    return rng.random(rows) < p, p, rng


def week_by_week(days, first=0):
    """Weekdays have five times the alerts of weekend days, for a mean of 97 a day."""
    day = np.arange(first, first + days)
    day = np.repeat(day, np.where(day % 7 < 5, 126, 25) * 4)
    flagged = np.arange(len(day)) % 4 == 0
    y = np.arange(len(day)) % 8 == 0
    return {"y": y, "p": np.where(flagged, 0.9, 0.1), "ts": MONDAY + day.astype("timedelta64[D]")}


def test_sampled_negatives_block_green_only_where_a_requirement_would_be_missed():
    y, p, rng = calibrated()
    kept = y | (rng.random(len(y)) < 0.05)
    rows = {"label": y[kept], "score": p[kept]}
    blocked = cutline.check(**rows, min_precision=0.5)
    assert (blocked.verdict, codes(blocked)["resampled_rate"].severity) == ("yellow", "blocker")
    truth = y[p >= blocked.threshold].mean()
    assert codes(blocked)["resampled_rate"].evidence["implied"] == pytest.approx(truth, rel=0.25)
    assert cutline.check(**rows, min_recall=0.5).verdict == "green"
    rivals = {"old": rng.permutation(p[kept]) + p[kept], "new": p[kept]}
    assert cutline.compare(label=y[kept], score=rivals, min_precision=0.5).verdict == "yellow"


def test_an_incumbent_that_runs_backwards_is_refused():
    y, p, rng = calibrated(20_000)
    with pytest.raises(cutline.InputError, match=r'"points" runs backwards'):
        cutline.compare(label=y, score={"points": 700 - 100 * p, "new": p + rng.random(len(p))})
    assert "inverted_score" in codes(cutline.compare(label=y, score={"old": p, "points": -p}))
    lists = {"query": np.arange(len(y)) // 200, "grade": y.astype(int), "distance": -p, "new": p}
    with pytest.raises(cutline.InputError, match=r'"distance" runs backwards'):
        cutline.rank(lists, query="query", relevance="grade", score=["distance", "new"])


def test_decisions_given_as_scores_are_noticed():
    y, p, _ = calibrated(20_000)
    report = cutline.check(label=y, score=(p > 0.03).astype(int))
    assert "predicted=" in report.to_text()
    assert "hard_predictions" in codes(report)
    assert "hard_predictions" in codes(cutline.compare(label=y, score=[(p > 0.03) * 1, p]))
    for fine in ({"predicted": p > 0.03}, {"score": p / p.max() * (p > 0.001)}):
        assert "hard_predictions" not in codes(cutline.check(label=y, **fine))


def test_known_misses_count_where_labels_are_missing():
    rows = live([0.13] * 4)
    rows = rows.with_columns(y=pl.when(pl.col("y") | (pl.col("p") >= 0.5)).then("y"))
    found = cutline.monitor(decided(min_recall=0.8), rows)
    most = rows.filter("y").select((pl.col("p") >= 0.5).mean()).item()
    assert (found.verdict, found.standings[0].at_best) == ("red", True)
    assert codes(found)["known_misses"].evidence["recall"] == pytest.approx(most)
    assert all(one.estimates["recall"].value < 0.3 for one in found.periods)
    assert "at most" in found.to_text()


def test_periods_without_labelled_misses_do_not_end_such_an_alarm():
    rows = live([0.13] * 3 + [0.9] * 3)
    is_early = pl.col("ts") < (MONDAY + np.timedelta64(21, "D")).item()
    rows = rows.with_columns(y=pl.when((pl.col("y") & is_early) | (pl.col("p") >= 0.5)).then("y"))
    assert cutline.monitor(decided(min_recall=0.8), rows).verdict == "red"


def test_misses_among_unsettled_labels_warn():
    saved = decided(min_recall=0.8, policy={"labels": {"delay_days": 30}, "silence": ["drift"]})
    found = cutline.monitor(saved, live([0.2] * 2))
    assert (found.verdict, codes(found)["estimated_harm"].case) == ("yellow", "misses")
    assert cutline.monitor(saved, live([0.87] * 2)).verdict is None


@pytest.mark.parametrize("every", ["day", "week", "month"])
def test_a_daily_limit_means_the_mean_over_whole_weeks(every):
    rows = week_by_week(56)
    report = cutline.check(rows, **DECISION, max_alerts_per_day=100)
    watched = cutline.monitor(report, rows, every=every)
    assert report.verdict == "green"
    assert "red" not in [one.verdict for one in watched.periods]
    for found in (report, watched):
        assert (found.daily.busiest_alerts, found.daily.days_over, found.daily.days) == (126, 40, 56)
        assert codes(found)["busy_days"].severity == "warning"
        assert "40 of 56 days are over the limit" in " ".join(found.to_text().split())
    strict = cutline.check(rows, **DECISION, max_alerts_per_day=80)
    assert cutline.monitor(strict, rows, every=every).verdict == "red"


@pytest.mark.parametrize(("days", "first"), [(12, 0), (16, 5), (33, 0)])
def test_partial_weeks_do_not_move_that_mean(days, first):
    found = cutline.check(week_by_week(days, first), **DECISION).metrics["alerts_per_day"]
    assert found.value == pytest.approx((5 * 126 + 2 * 25) / 7)


def test_too_few_days_speak_for_themselves_alone():
    assert "few_days" in codes(cutline.check(week_by_week(3), **DECISION))
    assert "few_days" not in codes(cutline.check(week_by_week(5), **DECISION))


def test_monitor_counts_the_days_of_monthly_stamps():
    rows = pl.DataFrame(week_by_week(3)).with_columns(ts=pl.format("2026-0{}", pl.col("ts").dt.day() - 4))
    found = cutline.monitor(cutline.check(rows, **DECISION, max_alerts_per_day=5), rows, every="month")
    assert ([one.days for one in found.periods], found.verdict) == ([31, 28, 31], "green")


@pytest.mark.parametrize(
    ("stamp", "days"),
    [
        *((one, 31) for one in ("2026-03", "202603", 202603, 202603.0, "Mar 2026", "03/2026", "2026年3月")),
        (np.datetime64("2026-02"), 28),
        *(
            (one, 1)
            for one in ("2026-03-01", 20260301, "1 Mar 2026", np.datetime64("2026-03-01"), 1772323200)
        ),
    ],
)
def test_a_month_alone_is_a_month_and_its_first_day_is_a_day(stamp, days):
    place = np.arange(400)
    rows = {"y": place % 8 == 0, "p": np.where(place % 4, 0.1, 0.9), "ts": np.full(400, stamp)}
    report = cutline.check(rows, **DECISION, max_alerts_per_day=5)
    assert (report.days, report.metrics["alerts_per_day"].value) == (days, pytest.approx(100 / days))
    april = cutline.monitor(report, rows | {"ts": ["2026-04"] * 400}, every="month")
    assert (april.periods[0].days, april.verdict) == (30, "green")
    assert april.periods[0].metrics["alerts_per_day"].value == pytest.approx(100 / 30)


@pytest.mark.parametrize("later", [["2026-03-15"] * 2, ["2026-03-10", "2026-03-20"]])
def test_months_above_days_are_read_as_below_them(later):
    place, stamps = np.arange(1000), ["2026-03"] * 200 + later * 400
    rows = {"y": place % 8 == 0, "p": np.where(place % 4, 0.1, 0.9)}
    above, below = (cutline.check(rows | {"ts": one}, **DECISION) for one in (stamps, stamps[::-1]))
    assert above.days == below.days < 31


def test_a_report_without_days_still_monitors():
    saved = decided(min_recall=0.8).to_dict() | {"between_days": None}
    assert [
        cutline.monitor(saved, live(recalls)).verdict for recalls in ([0.87] * 4, [0.87, 0.87, 0.5, 0.5])
    ] == ["green", "red"]


@pytest.mark.parametrize("floor", [0.3, 0.45])
def test_an_unproven_precision_floor_gets_a_useful_threshold(floor):
    """Only the few highest scores reach the floor on the validation data."""
    rng = np.random.default_rng(0)

    def rows(lucky):
        y = np.arange(4000) < 233
        s = 1.0 * y + rng.normal(size=len(y))
        s[:lucky] += 10
        return {"label": y, "score": s}

    report = cutline.check(**rows(1), validation=rows(5), min_precision=floor)
    assert (report.verdict, report.selection.basis) == ("yellow", "likeliest")
    assert report.counts.tp >= 5


def test_a_group_without_positives_is_too_little_evidence():
    y, p, rng = calibrated(30_000)
    rows = {"y": y, "p": p, "channel": np.where(~y & (rng.random(len(y)) < 0.01), "new", "old")}
    report = cutline.check(rows, label="y", score="p", policy={"require_each": {"channel": {"recall": 0.5}}})
    assert report.verdict == "yellow"
    assert [(one.status, one.scope[0]["value"]) for one in report.requirements if one.scope] == [
        ("too_little_evidence", "new"),
        ("met", "old"),
    ]
    assert "no positives" in " ".join(report.to_text().split())


def test_validation_data_gives_way_to_a_threshold_that_is_shown():
    rng, population = np.random.default_rng(0), with_precision(0.85, 0.8)
    rows, earlier = (population.sample(rng, 300) for _ in range(2))
    earlier["score"] = earlier["score"] + earlier["label"]  # as if the model had been fitted on it
    report = cutline.check(**rows, validation=earlier, min_recall=0.8)
    assert report.threshold == cutline.check(**rows, min_recall=0.8).threshold < report.selection.set_aside
    assert (report.verdict, report.selection.origin) == ("green", "same_data")
    assert "was not shown to meet the policy here" in " ".join(report.to_text().split())


@pytest.mark.parametrize(
    ("stamps", "days"),
    [
        (MONDAY + 14 * np.arange(6), 84),
        ([f"2026-0{month}-15" for month in range(1, 7)], 181),
        (["2026-03-31", "2026-06-30", "2026-09-30"], 273),
        (["2026-01-31", "2026-02-28"], 59),
    ],
)
def test_evenly_spaced_stamps_stand_for_their_periods(stamps, days):
    place = np.arange(400 * len(stamps))
    rows = {
        "y": place % 8 == 0,
        "p": np.where(place % 4, 0.1, 0.9),
        "ts": np.repeat(np.array(stamps, "datetime64[D]"), 400),
    }
    mean = 100 * len(stamps) / days
    report = cutline.check(rows, **DECISION, max_alerts_per_day=1.3 * mean)
    assert (report.days, report.verdict) == (days, "green")
    assert report.metrics["alerts_per_day"].value == pytest.approx(mean)
    watched = cutline.monitor(report, rows)
    assert (sum(one.days for one in watched.periods if one.rows), watched.verdict) == (days, "green")


def test_counts_give_monitor_the_same_days_as_the_rows_that_they_stand_for():
    rows = pl.DataFrame(week_by_week(21))
    counted = rows.group_by("y", "p", "ts").len("n")
    report = cutline.check(counted, **DECISION, weight="n", weights_are_counts=True)
    assert report.between_days.rows_per_day == pytest.approx(len(rows) / 21)


def test_the_slider_shows_the_same_daily_mean_as_the_report():
    rows = week_by_week(12)
    rows["p"] = rows["p"] + np.arange(len(rows["p"])) % 3 / 100
    result = open_result(cutline.check(rows, **DECISION))
    shown = slider(result, result.sweep, 0, Translator("en"))
    assert shown.readouts["alerts_per_day"][1][result.sweep.thresholds.index(0.5)] == "97.1"


def test_the_method_claims_no_variation_between_too_few_days():
    pages = (cutline.check(week_by_week(days), **DECISION).to_markdown() for days in (3, 5))
    assert ["as far as the days differ" in page for page in pages] == [False, True]


def test_compare_says_whose_threshold_was_not_picked_on_validation_data():
    rng, population = np.random.default_rng(0), with_precision(0.85, 0.8)
    rows, earlier = (population.sample(rng, 300) for _ in range(2))
    rows |= {"new": rows["score"]}
    earlier |= {"new": earlier["score"] - earlier["label"], "score": earlier["score"] + earlier["label"]}
    report = cutline.compare(rows, label="label", score=["score", "new"], validation=earlier, min_recall=0.8)
    assert [one.selection.origin for one in report.models.values()] == ["same_data", "validation"]
    assert 'picked on this data for "score" and otherwise' in " ".join(report.to_text().split())


def test_compare_allows_for_a_heavy_unseen_miss_at_a_fixed_cost():
    """Low scores were labelled 1 in 100, and one miss among them would cost more than all that is saved."""
    y, old, new, weight = np.repeat(
        [[1, 0.9, 0.9, 1], [0, 0.9, 0.1, 1], [0, 0.9, 0.9, 1], [0, 0.05, 0.05, 100]], [200, 600, 50, 300], 0
    ).T
    rows = {"y": y, "old": old, "new": new, "w": weight, "price": np.full(len(y), 50)}
    options = {"label": "y", "score": ["old", "new"], "weight": "w", "threshold": 0.5, "fp_cost": 1}
    reports = (cutline.compare(rows, **options, fn_cost=cost) for cost in (50, "price"))
    fixed, column = (next(one for one in report.differences if one.metric == "cost") for report in reports)
    assert (fixed.low, fixed.high) == pytest.approx((column.low, column.high))
    assert fixed.high > 0


@pytest.mark.parametrize("every", ["day", "week"])
def test_a_group_is_held_to_its_daily_limit_whenever_it_has_rows(every):
    """The weeks in which it has none neither hide its alerts nor keep its alarm on."""
    rows = pl.DataFrame(week_by_week(84)).with_columns(channel=pl.lit("old"))
    report = cutline.check(rows, **DECISION, policy={"require_each": {"channel": {"alerts_per_day": 120}}})
    burst = pl.concat([pl.DataFrame(week_by_week(14, 42))] * 3).with_columns(channel=pl.lit("new"))
    watched = cutline.monitor(report, pl.concat([rows, burst]), every=every)
    red = [one.start for one in watched.periods if one.verdict == "red"]
    assert "2026-02-16" <= red[0] <= "2026-02-23" <= red[-1] < "2026-03-16"
    assert watched.verdict == "green"


@pytest.mark.parametrize(("unit", "step", "periods"), [("M", 1, 1), ("D", 7, 2)])
def test_the_first_live_stamps_stand_for_periods_as_the_reports_did(unit, step, periods):
    def stamped(first, count):
        place = np.arange(1200 * count)
        dates = np.datetime64("2026-01", unit) + step * (first + place // 1200)
        return {"y": place % 8 == 0, "p": np.where(place % 4, 0.1, 0.9), "ts": dates.astype("datetime64[D]")}

    mean = 10 if unit == "M" else 300 / 7
    report = cutline.check(stamped(0, 6), **DECISION, max_alerts_per_day=1.2 * mean)
    watched = cutline.monitor(report, stamped(8, periods))
    assert (watched.verdict, watched.standings[0].recent.value) == ("green", pytest.approx(mean, rel=0.04))


def test_one_lucky_day_does_not_end_an_alarm():
    rows = live([0.87, 0.3, 0.3, 0.3])
    is_last = pl.col("ts") == pl.col("ts").max()
    lucky = rows.with_columns(p=pl.when(is_last & pl.col("y")).then(0.9).otherwise("p"))
    assert cutline.monitor(decided(min_recall=0.8), lucky, every="day").verdict == "red"
