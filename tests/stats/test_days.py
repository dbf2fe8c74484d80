import numpy as np
import pytest
from scipy import stats

import cutline
from cutline.stats.counts import Total
from cutline.stats.days import Calendar
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import ClopperPearson
from cutline.stats.moments import Moments


def korn_graubard(caught, positives):
    """With the days as independent clusters."""
    caught, positives, days = np.array(caught), np.array(positives), len(caught)
    size, share = positives.sum(), caught.sum() / positives.sum()
    variance = np.square(caught - share * positives).sum() / size**2 * days / (days - 1)
    worth = (
        share * (1 - share) / variance * (stats.t.ppf(0.025, size - 1) / stats.t.ppf(0.025, days - 1)) ** 2
    )
    hits = share * worth
    return stats.beta.ppf([0.025, 0.975], [hits, hits + 1], [worth - hits + 1, worth - hits])


@pytest.mark.parametrize(
    ("caught", "positives"),
    [
        ([8, 11, 11, 10, 9, 3, 8], [9, 13, 16, 12, 20, 13, 13]),  # read as three stretches: 7% to 99%
        ([6, 6, 7, 8, 10, 11, 12], [14, 13, 14, 13, 14, 14, 14]),
    ],
)
def test_a_week_that_seems_to_drift_keeps_a_useful_interval(caught, positives):
    """Recall is 60 of 96. The interval holds that of independent days, and is under twice as wide."""
    sizes = np.column_stack((caught, np.subtract(positives, caught), np.full(7, 100))).ravel()
    label, score = (np.repeat(np.tile(one, 7), sizes) for one in ([1, 1, 0], [0.9, 0.1, 0.1]))
    time = np.datetime64("2026-01-05") + np.repeat(np.arange(7).repeat(3), sizes)
    recall = cutline.check(label, score, time=time, threshold=0.5).metrics["recall"]
    low, high = korn_graubard(caught, positives)
    assert recall.value == 60 / 96
    assert recall.low <= low < high <= recall.high
    assert recall.high - recall.low < 2 * (high - low)
    assert 0.25 < recall.low < recall.high < 0.9


@pytest.mark.parametrize("days", [5, 7, 14, 28])
def test_independent_rows_seldom_get_a_wide_interval(days):
    """The exact one is 20 points wide."""
    rng = np.random.default_rng(0)
    positives = rng.multinomial(96, np.full(days, 1 / days), 4000)
    caught = rng.binomial(positives, 0.625)
    share = caught.sum(axis=1) / 96
    moments = Moments(share * (1 - share) / 96, (caught - positives * share[:, None]) / 96)
    effect = DesignEffect.of(moments, Calendar(np.arange(days), np.ones(days), np.full(days, 500.0)))
    exact = ClopperPearson(Total.of_equal_terms(96 * share), Total.of_equal_terms(96 * (1 - share)))
    low, high = effect.widen(exact).limits(0.025)
    assert np.mean(high - low > 0.65) < 0.005
    assert np.mean((low <= 0.625) & (high >= 0.625)) >= 0.95
