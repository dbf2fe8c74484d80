import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import cutline
from cutline.stats.arrays import order_by_key, sort_with_order
from cutline.stats.cuts import shortest_decimal
from tests.samples import scored_rows


@given(scored_rows())
def test_ranking_metrics_match_scikit_learn(rows):
    y, s, w = rows
    curve = cutline.curve(y, s, w)
    assert curve.roc_auc == pytest.approx(metrics.roc_auc_score(y, s, sample_weight=w), abs=1e-12)
    expected = metrics.average_precision_score(y, s, sample_weight=w)
    assert curve.average_precision == pytest.approx(expected, abs=1e-12)


@given(scored_rows(weighted=False))
def test_ks_matches_scipy(rows):
    y, s, _ = rows
    with np.errstate(all="ignore"):
        expected = stats.ks_2samp(s[y], s[~y], method="asymp").statistic
    assert cutline.curve(y, s).ks == pytest.approx(expected, abs=1e-12)


@given(scored_rows(), st.data())
def test_any_threshold_matches_scikit_learn(rows, data):
    y, s, w = rows
    threshold = data.draw(st.sampled_from([*s, s.min() - 1, s.mean()]))
    at, flagged = cutline.curve(y, s, w).at(threshold), s >= threshold
    weighted = {"sample_weight": w}
    assert [at.tn, at.fp, at.fn, at.tp] == pytest.approx(
        metrics.confusion_matrix(y, flagged, **weighted).ravel()
    )
    for name in ("precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(y, flagged, zero_division=np.nan, **weighted)
        assert getattr(at, name) == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert at.accuracy == pytest.approx(metrics.accuracy_score(y, flagged, **weighted), abs=1e-12)
    if 0 < flagged.sum() < len(y):
        assert at.mcc == pytest.approx(metrics.matthews_corrcoef(y, flagged, **weighted), abs=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_weighted_input_matches_scikit_learn(dtype):
    rng = np.random.default_rng(0)
    y, w = rng.random(60_000) < 0.4, rng.random(60_000)
    s = np.concatenate(
        [1 + 1e-13 * rng.random(20_000), rng.normal(size=20_000).round(1), rng.normal(size=20_000)]
    )
    s = s.astype(dtype)
    curve = cutline.curve(y, s, w)
    assert curve.roc_auc == pytest.approx(metrics.roc_auc_score(y, s, sample_weight=w), abs=1e-12)
    assert curve.average_precision == pytest.approx(
        metrics.average_precision_score(y, s, sample_weight=w), abs=1e-12
    )


@pytest.mark.parametrize(
    ("y", "s", "w", "auc", "ap"),
    [
        pytest.param([1, 0, 0, 0, 0], [0.3] * 5, None, 0.5, 0.2, id="constant score"),
        pytest.param([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6], None, 0.25, 0.5, id="no trapezoid"),
        pytest.param([1, 1, 0, 0, 1], [0.9, 0.6, 0.6, 0.2, 0.2], None, 0.6667, 0.7556, id="ties"),
        pytest.param([0, 1, 0, 1], [1e-9, 3e-9, 2e-9, 4e-9], None, 1, 1, id="tiny scores"),
        pytest.param([1, 1, 0, 0, 0], [0.1, 0.5, 0.4, 0.7, 0.9], None, 0.1667, 0.3667, id="inverted"),
        pytest.param([0, 1, 0, 1], [0.9, 0.8, 0.5, 0.3], [0, 1, 1, 2], 0.3333, 0.8333, id="zero weight"),
    ],
)
def test_known_answers(y, s, w, auc, ap):
    curve, report = cutline.curve(y, s, w), cutline.check(label=y, score=s, weight=w)
    assert (curve.roc_auc, curve.average_precision) == pytest.approx((auc, ap), abs=1e-4)
    assert report.metrics["roc_auc"].value == pytest.approx(auc, abs=1e-4)
    assert report.metrics["average_precision"].value == pytest.approx(ap, abs=1e-4)


def test_the_positive_class_is_named_not_guessed():
    y, s = ["fraud", "ok", "ok", "fraud", "ok"], [0.9, 0.2, 0.6, 0.5, 0.1]
    assert cutline.curve(y, s, positive="fraud").roc_auc == pytest.approx(5 / 6)
    with pytest.raises(cutline.InputError, match="fraud"):
        cutline.curve(y, s)


def test_a_score_equal_to_the_threshold_is_flagged():
    assert cutline.curve([0, 1, 1, 1], [0.2, 0.5, 0.5, 0.9]).at(0.5).recall == 1


def test_counts_stay_exact_past_single_precision():
    y = np.ones(2**24 + 2, dtype=bool)
    y[0] = False
    assert cutline.curve(y, np.ones(len(y), dtype=np.float32)).at(1).tp == 2**24 + 1


def test_thresholds_may_come_in_any_order():
    curve = cutline.curve([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    assert curve.at([0.7, 1, 0.6]).tp.tolist() == [1, 0, 2]


def test_a_tie_across_the_top_is_shared_out():
    assert cutline.curve([1, 1, 0, 0], [0.9, 0.5, 0.5, 0.5]).top(2).precision == pytest.approx(
        (1 + 1 / 3) / 2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1, 1, 0], [0.2, np.nan, 0.7, 0.4]), "position 1"),
        (([0, 0, 0], [1, 2, 3]), "one|only"),
        (([0, 1], [[0.2, 0.8], [0.4, 0.6]]), "predict_proba"),
        (([0, 1], ["a", "b"]), "numbers"),
        (([0, 1], [1, 2], [1, -1]), "negative"),
        (([0, 1], [1, 2], [1, 0]), "one class"),
        ((pd.Series([0, 1]), pd.Series([1, 2], index=[1, 0])), "indexes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(cutline.InputError, match=message):
        cutline.curve(*arguments)


def test_series_are_read_and_left_unchanged():
    s = np.array([0.9, 0.1, 0.8, 0.3])
    assert cutline.curve(pl.Series([1, 0, 1, 0]), pd.Series(s, copy=False)).roc_auc == 1
    assert s.tolist() == [0.9, 0.1, 0.8, 0.3]


def test_curve_needs_only_numpy():
    code = "import cutline, sys; cutline.curve([0, 1], [1, 2]).at(2).f1;"
    code += "print({'polars', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_packed_sort_orders_values_that_differ_in_their_last_bits():
    rng = np.random.default_rng(0)
    values = np.concatenate([sign * (1 + rng.integers(999, size=20_000) * 2e-16) for sign in (1, 0, -1)])
    ranked, order = sort_with_order(values)
    assert np.array_equal(ranked, np.sort(values))
    assert np.array_equal(values[order], ranked)
    assert len(set(order)) == len(values)


def test_keys_whose_hashes_clash_are_still_grouped():
    inverse = pow(0x9E3779B97F4A7C15, -1, 2**64)
    keys = np.array([(i % 3) * inverse % 2**64 for i in range(12)], dtype=np.uint64)
    order = order_by_key(keys).reshape(3, 4)
    assert sorted(order.tolist()) == [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=2, unique=True),
    st.sampled_from([np.float32, np.float64]),
)
def test_the_shortest_decimal_flags_the_same_rows(pair, dtype):
    scores = np.sort(np.array(pair, dtype=dtype))
    if scores[0] < scores[1]:
        printed = shortest_decimal(*map(float, scores))
        assert (scores >= printed).tolist() == (scores.astype(float) >= printed).tolist() == [False, True]


@pytest.mark.parametrize(
    ("below", "cut", "expected"),
    [
        (0.1871, 0.1934, 0.19),
        (0.1, 0.7, 0.7),
        (-0.3, -0.1234, -0.2),
        (640, 651, 650),
        (-np.inf, 0.37, 0.3),
        (0, 3e-9, 3e-9),
    ],
)
def test_shortest_decimals(below, cut, expected):
    assert shortest_decimal(below, cut) == expected


def test_extra_memory_is_under_twice_the_input():
    rng = np.random.default_rng(0)
    y, s = rng.random(1_000_000) < 0.01, rng.random(1_000_000)
    tracemalloc.start()
    curve = cutline.curve(y, s)
    assert curve.roc_auc + curve.average_precision > 0
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * (y.nbytes + s.nbytes)
