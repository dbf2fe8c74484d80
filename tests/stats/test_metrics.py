"""Invariants that every metric keeps, and intervals against outside answers."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import special, stats
from sklearn import metrics as sklearn

import cutline
from cutline.schema.records import to_plain
from cutline.stats.additive import NamedSummaries
from cutline.stats.cumulative import CumulativeCounter
from cutline.stats.curve import Confusion
from cutline.stats.groups import sum_by_value
from cutline.stats.metrics import METRICS
from cutline.stats.rows import Cases, Levels
from tests.samples import binormal_rows, rows_with_counts, scored_rows


def every_metric(y, s, amount, time, **options):
    table = {"y": y, "s": special.expit(s), "amount": amount, "time": time}
    policy = {
        "tiers": {"column": "amount", "edges": [1]},
        "cost": {"false_positive": 1, "false_negative": "amount"},
    }
    found = cutline.check(
        table, label="y", score="s", time="time", threshold=0.5, policy=policy, **options
    ).metrics
    assert METRICS.keys() - {"psi"} <= found.keys()
    return found


def columns(y, s):
    rng = np.random.default_rng(len(y))
    return [y, s, rng.lognormal(size=len(y)), np.datetime64("2026-01-01") + rng.integers(60, size=len(y))]


def figures(found, *fields):
    return [getattr(estimate, field) for estimate in found.values() for field in fields]


@settings(max_examples=20)
@given(scored_rows())
def test_row_order_changes_nothing(rows):
    y, s, w = rows
    order = np.random.default_rng(0).permutation(len(y))
    first = every_metric(*columns(y, s), weight=w)
    second = every_metric(
        *(column[order] for column in columns(y, s)), weight=None if w is None else w[order]
    )
    assert figures(second, "value") == pytest.approx(figures(first, "value"), nan_ok=True)


@settings(max_examples=20)
@given(scored_rows(weighted=False))
def test_counted_weights_are_repeated_rows(rows):
    y, s, _ = rows
    w = np.random.default_rng(0).integers(1, 4, len(y))
    weighted = every_metric(*columns(y, s), weight=w, weights_are_counts=True)
    repeated = every_metric(*(np.repeat(column, w) for column in columns(y, s)))
    fields = ("value", "low", "high")
    assert figures(weighted, *fields) == pytest.approx(figures(repeated, *fields), rel=1e-4, nan_ok=True)


@settings(max_examples=20)
@given(scored_rows())
def test_values_lie_in_their_intervals_and_ranges_or_say_why_not(rows):
    y, s, w = rows
    found = every_metric(*columns(y, s), weight=w)
    for name in METRICS.keys() & found.keys():
        metric, one = METRICS[name], found[name]
        assert np.isnan(one.value) == (one.reason is not None)
        ordered = [metric.range[0], one.low, one.value, one.high, metric.range[1]]
        assert not any(low > high + 1e-12 for low, high in pairwise(ordered)), name


@settings(max_examples=30)
@given(scored_rows())
def test_check_matches_scikit_learn(rows):
    y, s, w = rows
    found = cutline.check(label=y, score=s, weight=w, threshold=0.5, beta=0.5).metrics
    expected = {
        "roc_auc": sklearn.roc_auc_score(y, s, sample_weight=w),
        "average_precision": sklearn.average_precision_score(y, s, sample_weight=w),
        "fbeta": sklearn.fbeta_score(y, s >= 0.5, beta=0.5, sample_weight=w),
        "specificity": sklearn.recall_score(~y, s < 0.5, sample_weight=w),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected, abs=1e-12)


def test_cumulative_counts_of_batches_add_up():
    rng = np.random.default_rng(0)
    y, s, w, cost = rng.random(400) < 0.3, rng.random(400).round(2), rng.random(400), rng.random(400)
    entity, groups = np.arange(400) // 4, {"g": Levels(np.arange(400) // 150 - 1, ("a", "b"))}
    cases = Cases(y, s, weight=w, entity=entity, fp_cost=2.0, fn_cost=cost, tier=cost, groups=groups)
    counter = CumulativeCounter(CumulativeCounter.cut_points(s[y]), (0.5,))

    def count(rows):
        return NamedSummaries({"whole": counter(rows), **sum_by_value(rows, ["g"], counter)})

    def numbers(value):
        if not isinstance(value, dict | list | frozenset):
            return [value]
        items = value.values() if isinstance(value, dict) else value
        return [
            n for item in (sorted(items) if isinstance(items, frozenset) else items) for n in numbers(item)
        ]

    parts = count(cases[:100]) + count(cases[100:100]) + count(cases[100:])
    assert numbers(to_plain(parts)) == pytest.approx(numbers(to_plain(count(cases))))


@pytest.mark.parametrize(
    ("hits", "rest", "low"), [(8, 0, 0.6306), (27, 0, 0.8723), (33, 52, 0.2844), (0, 9, 0)]
)
def test_rates_have_clopper_pearson_intervals(hits, rest, low):
    recall = cutline.check(**rows_with_counts(hits, rest, 5, 50), threshold=0.5).metrics["recall"]
    assert (recall.low, recall.high) == pytest.approx(stats.binomtest(hits, hits + rest).proportion_ci())
    assert recall.low == pytest.approx(low, abs=1e-4)


def test_f1_interval_is_the_mapped_jaccard_interval():
    f1 = cutline.check(**rows_with_counts(33, 52, 10), threshold=0.5).metrics["f1"]
    assert [f1.low, f1.high] == pytest.approx(
        [2 * j / (1 + j) for j in stats.binomtest(33, 95).proportion_ci()]
    )


def test_sampled_negatives_add_no_evidence():
    rows = rows_with_counts(90, 10, 6, 500)
    precision = cutline.check(**rows, weight=np.where(rows["label"], 1, 10), threshold=0.5).metrics[
        "precision"
    ]
    assert precision.value == pytest.approx(0.6)
    limits = [q / (q + 10 * (1 - q)) for q in stats.binomtest(90, 96).proportion_ci()]
    assert [precision.low, precision.high] == pytest.approx(limits)


def test_cost_interval_allows_for_the_largest_positive():
    rows, amounts = rows_with_counts(1, 2, 1, 1), [900, 30, 50, 7, 7]
    cost = cutline.check(**rows, fp_cost=5, fn_cost=amounts, threshold=0.5).metrics["cost"]
    total, squares = 85, 30**2 + 50**2 + 5**2
    moments = ((0.025, total, squares), (0.975, total + 900, squares + 900**2))
    assert cost.value == total
    assert [cost.low, cost.high] == pytest.approx(
        [stats.gamma.ppf(q, m**2 / v, scale=v / m) for q, m, v in moments]
    )


def test_average_precision_has_a_wilson_interval():
    ap = cutline.check(label=[1] * 20 + [0] * 60, score=[1] * 80).metrics["average_precision"]
    corrected, plain = (stats.binomtest(5, 20).proportion_ci(method=name) for name in ("wilsoncc", "wilson"))
    assert (ap.low, ap.high) == pytest.approx((corrected.low, plain.high))


def test_a_perfect_ranking_is_not_certain():
    auc = cutline.check(**binormal_rows(10, 100, separation=50)).metrics["roc_auc"]
    assert auc.low < 0.9
    assert auc.value == auc.high == 1


def test_copies_of_an_entity_add_no_evidence():
    rows = binormal_rows(100, 3000)
    copied = {name: np.repeat(column, 5) for name, column in rows.items()}
    options = {"threshold": 2, "min_recall": 0.7}
    once = cutline.check(**rows, **options)
    repeated = cutline.check(**copied, entity=np.arange(len(copied["label"])) // 5, **options)
    for name in ("recall", "precision", "f1", "roc_auc"):
        assert repeated.metrics[name].low == pytest.approx(once.metrics[name].low, abs=0.003)
    assert [one.low for one in repeated.requirements] == pytest.approx([one.low for one in once.requirements])


def test_published_values_of_the_four_counts():
    assert Confusion(60_000, 30_000, 20_000, 900_000).mcc == pytest.approx(0.680361, abs=1e-6)
    alarms = Confusion(124, 892, 38, 14_206)
    assert (alarms.precision, alarms.recall) == pytest.approx((0.122, 0.765), abs=5e-4)
    assert Confusion(3, 1, 2, 9).f1 == pytest.approx(0.667, abs=5e-4)
    assert Confusion(19, 1, 361, 9).f1 == pytest.approx(0.095, abs=5e-4)
