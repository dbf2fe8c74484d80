import numpy as np
import pytest
from scipy import stats

import cutline
from cutline.stats.scan_level import scan_level
from tests.samples import binormal_rows


def brute_force(rows, recall=0.8, precision=0.6):
    """Each candidate, highest first, with its counts and binomial p-values."""
    y, s = rows["label"], rows["score"]
    cuts = np.unique(s[y])[::-1]
    tp, fp = (side.sum() - np.sort(s[side]).searchsorted(cuts) for side in (y, ~y))
    return tp, fp, stats.binom.sf(tp - 1, y.sum(), recall), stats.binom.sf(tp - 1, tp + fp, precision)


@pytest.mark.parametrize("positives", [14, 85, 9_000])
def test_recall_alone_takes_the_highest_certified_threshold(positives):
    rows = binormal_rows(positives)
    tp, _, p_recall, _ = brute_force(rows)
    report = cutline.check(**rows, min_recall=0.8)
    assert (report.verdict, report.counts.tp) == ("green", tp[np.argmax(p_recall <= 0.05)])


def test_thirteen_positives_cannot_prove_a_recall_of_80_percent():
    report = cutline.check(**binormal_rows(13), min_recall=0.8)
    assert (report.verdict, report.selection.basis) == ("yellow", "likeliest")


def test_both_floors_take_the_surest_threshold():
    rows = binormal_rows(separation=4)
    tp, _, p_recall, p_precision = brute_force(rows)
    report = cutline.check(**rows, min_recall=0.8, min_precision=0.6)
    assert (report.verdict, report.counts.tp) == ("green", tp[np.argmin(np.maximum(p_recall, p_precision))])


def test_precision_must_hold_where_recall_first_does():
    """Precision is certain further down, but finding that place by search is not paid for."""
    y = np.repeat([0, 1, 0], [25, 200, 2000])
    report = cutline.check(label=y, score=-np.arange(len(y)), min_recall=0.1, min_precision=0.6)
    assert report.verdict == "yellow"


def test_precision_alone_takes_the_lowest_threshold_at_the_scan_level():
    rows = binormal_rows()
    tp, _, _, p_precision = brute_force(rows)
    expected = tp[p_precision <= scan_level(0.6, 300, 0.05)].max()
    assert cutline.check(**rows, min_precision=0.6).counts.tp == expected


@pytest.mark.parametrize(("floor", "positives"), [(0.6, 30), (0.6, 85), (0.6, 600), (0.1, 85), (0.9, 85)])
def test_the_scan_level_holds_its_error_rate(floor, positives):
    steps, level = np.arange(1, int(positives / floor) + 1), scan_level(floor, positives, 0.05)
    hits = np.cumsum(np.random.default_rng(0).random((10_000, len(steps))) < floor, axis=1)
    assert 0.035 < np.mean((hits > stats.binom.isf(level, steps, floor)).any(axis=1)) < 0.056


@pytest.mark.parametrize("positives", [300, 9_000])
def test_costs_take_the_cheapest_certified_threshold(positives):
    rows = binormal_rows(positives)
    tp, fp, p_recall, _ = brute_force(rows)
    cheapest = np.min((fp + 40 * (positives - tp))[p_recall <= 0.05])
    assert cutline.check(**rows, min_recall=0.8, fp_cost=1, fn_cost=40).metrics["cost"].value == cheapest


def test_the_plain_optimum_of_column_costs_matches_brute_force():
    rows, rng = binormal_rows(80, 2000), np.random.default_rng(1)
    y, s = rows.values()
    fp_cost, fn_cost = rng.random(len(y)), rng.lognormal(2, 1, len(y))
    cheapest = min(fp_cost[~y & (s >= cut)].sum() + fn_cost[y & (s < cut)].sum() for cut in s)
    selection = cutline.check(**rows, fp_cost=fp_cost, fn_cost=fn_cost).selection
    assert selection.plain_optimum.metrics["cost"] == pytest.approx(cheapest)
    assert selection.corrected > cheapest


def test_capacity_is_filled_but_not_exceeded():
    rows = binormal_rows(separation=1.5)
    time = np.datetime64("2026-01-01") + np.arange(len(rows["label"])) % 10
    report = cutline.check(**rows, time=time, max_alerts_per_day=100)
    assert (report.verdict, report.days) == ("green", 10)
    assert 90 < report.metrics["alerts_per_day"].value < 95.5


def test_optimize_chooses_among_the_qualifying():
    rows = binormal_rows()
    tp, fp, p_recall, _ = brute_force(rows, recall=0.3)
    report = cutline.check(**rows, min_recall=0.3, optimize="f1")
    assert report.metrics["f1"].value == pytest.approx(np.max((2 * tp / (tp + fp + 300))[p_recall <= 0.05]))


@pytest.mark.parametrize(
    "require",
    [
        {"mcc": 0.5},
        {"f1": 0.5},
        {"lift": 20},
        {"specificity": 0.99},
        {"accuracy": 0.985},
        {"recall@5%": 0.8},
        {"ks": 0.6},
    ],
)
def test_any_metric_can_be_required(require):
    report = cutline.check(**binormal_rows(), require=require)
    ((name, line),) = require.items()
    assert report.verdict == "green"
    assert report.metrics[name].value > line


def test_an_unreachable_floor_names_the_best_there_is():
    report = cutline.check(label=[0, 1, 0, 1], score=[0.9, 0.8, 0.7, 0.6], min_precision=0.9)
    assert report.verdict == "red"
    assert [(one.metric, one.value) for one in report.nearest] == [("precision", 0.5)]


def test_the_main_file_has_no_say_in_a_pick_on_validation():
    validation, scores = ([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8]), [0.35, 0.4, 0.45, 0.2]
    reports = [
        cutline.check(label=y, score=scores, validation=validation) for y in ([1, 1, 0, 0], [0, 1, 0, 1])
    ]
    assert reports[0].threshold == reports[1].threshold > 0.45
    assert reports[0].counts.tp == 0


def test_a_pick_on_validation_leaves_the_headroom_that_it_claims():
    earlier = binormal_rows(seed=1)
    report = cutline.check(**binormal_rows(), validation=earlier, min_recall=0.8)
    tp = np.sum(earlier["score"][earlier["label"]] >= report.threshold)
    chance = stats.betabinom.sf(stats.binom.isf(0.05, 300, 0.8), 300, tp + 0.5, 300 - tp + 0.5)
    assert report.selection.chance_of_passing == pytest.approx(chance, abs=0.025)
    assert 0.89 < chance < 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_printed_threshold_flags_the_same_rows(dtype):
    scores = np.array([0.1, 0.7, 0.9], dtype=np.float32).astype(dtype)
    threshold = cutline.check(label=[0, 1, 1], score=scores).threshold
    assert len(str(threshold)) == 3
    assert (
        (scores.astype(float) >= threshold).tolist() == (scores >= threshold).tolist() == [False, True, True]
    )


def test_every_stop_of_the_sweep_is_exact():
    rows = binormal_rows(1000)
    y, s = rows["label"], (1 / (1 + np.exp(4 - rows["score"]))).astype(np.float32)
    report = cutline.check(label=y, score=s)
    sweep = report.sweep
    assert sweep.tp == [np.sum(s[y] >= threshold) for threshold in sweep.thresholds]
    assert sweep.fp == [np.sum(s[~y] >= threshold) for threshold in sweep.thresholds]
    assert (sum(report.histogram.positives), sum(report.histogram.negatives)) == (1000, 20_000)
    for point in report.alternatives.values():
        assert point.counts.fp == np.sum(s[~y] >= point.threshold)


@pytest.mark.parametrize("seed", range(5))
def test_rescaling_the_scores_picks_the_same_rows(seed):
    y, s = binormal_rows(85, 8000, seed=seed).values()
    first, second = (cutline.check(label=y, score=scores) for scores in (s, np.exp(s)))
    assert (first.counts, first.selection.corrected) == (second.counts, second.selection.corrected)


@pytest.mark.parametrize("seed", range(4))
def test_a_window_of_one_threshold_is_found_among_thousands(seed):
    rows = binormal_rows(9000, separation=1.5, seed=seed)
    tp, fp, _, _ = brute_force(rows)
    lines = {"recall": tp[4321] / 9000, "flagged_share": (tp + fp)[4321] / 29_000}
    assert cutline.check(**rows, require=lines, evidence="observed").verdict == "green"


def test_a_policy_far_out_of_reach_falls_back_on_the_cheapest():
    rows = binormal_rows(separation=1.5)
    tp, fp, _, _ = brute_force(rows)
    report = cutline.check(**rows, min_recall=0.9, min_precision=0.9, fp_cost=1, fn_cost=20)
    assert (report.verdict, report.metrics["cost"].value) == ("red", np.min(fp + 20 * (300 - tp)))
