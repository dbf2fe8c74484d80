"""Samples that a test might meet, and the size from which it has a given power."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Floats, Values
from cutline.stats.counts import Counts, Total
from cutline.stats.days import Calendar
from cutline.stats.design import DesignEffect
from cutline.stats.moments import Moments

DRAWS = 512  # evenly spread, so a chance is off by about a point, and by 0.1 where it rests on recall alone
MOST_SIZE = 10_000_000  # nobody labels more, so beyond it no size is said to do
PRECISION = 0.005  # of a size, which moves its chance by a fifth of a point
# Power must stay up to twice a size, and this much further, which outlasts the first and longest teeth.
TOOTH_REACH = 25
DAY_STEP, MOST_DAYS = 1.25, 200  # an estimate's noise changes little within such a step, or past so many
TABLE = 48  # counts at which a law is worked out; a wider one is smooth enough to interpolate


@cache
def _shares() -> Floats:
    """Points that fill the unit cube in four dimensions: a Kronecker sequence, for quasi-Monte Carlo."""
    steps = np.array([1 / DRAWS, (math.sqrt(5) - 1) / 2, math.sqrt(2), math.sqrt(3)])
    return np.outer(steps, np.arange(DRAWS) + 0.5) % 1


def _quantiles(
    shares: Floats, cdf: Callable[[Floats], Floats], mean: float, error: float, most: float = math.inf
) -> Floats:
    low, high = max(math.floor(mean - 4 * error) - 2, 0), min(math.ceil(mean + 5 * error) + 3, most)
    counts = np.unique(np.linspace(low, high, TABLE).round())
    found: Floats = np.ceil(np.interp(shares, cdf(counts), counts))
    return found


def drawn_cells(expected: Counts, growth: float) -> tuple[Counts, Floats]:
    """`DRAWS` confusion matrices of `Total`s, for `growth` times the positives that `expected` has.

    Rows are taken until there are so many positives, so the caught ones are binomial and the false alarms
    negative binomial. With the matrices comes each sample's length, as a multiple of `expected`'s. A weighted
    cell counts as fewer rows of equal weight. Every call uses the same points, so that draws of the same
    rows for two metrics go together.
    """
    units = [one.squares / one.sum if one.sum > 0 else one.largest for one in expected]
    tp, fp, fn, tn = (
        one.sum / unit if one.sum > 0 else 0.0 for one, unit in zip(expected, units, strict=True)
    )
    of_tp, of_fp, *rest = _shares()
    positives = round(growth * (tp + fn))
    caught: Floats = np.zeros(DRAWS)
    shape = float(MOST_SIZE)  # with no positives to wait for, the length is fixed
    if positives:
        recall, growth, shape = tp / (tp + fn), positives / (tp + fn), positives
        mean, error = positives * recall, math.sqrt(positives * recall * (1 - recall))
        caught = _quantiles(of_tp, lambda k: special.bdtr(k, positives, recall), mean, error, positives)
    alarms = growth * fp
    raised = _quantiles(
        of_fp,
        lambda k: special.betainc(shape, k + 1, shape / (shape + alarms)),
        alarms,
        math.sqrt(alarms * (1 + alarms / shape)),
    )
    of_length, of_tn = special.ndtri(rest)
    length = growth * np.maximum(shape + raised + of_length * np.sqrt(shape + raised), 0.5) / (shape + alarms)
    passed = np.maximum(length * tn + of_tn * np.sqrt(length * tn), 0)

    def total(count: Values, unit: float, like: Total) -> Total:
        return Total(count * unit, count * unit**2, like.largest, np.minimum(count, 1) * unit)

    return Counts(*map(total, (caught, raised, positives - caught, passed), units, expected)), length


def estimated_effects(factor: float, days: float) -> DesignEffect:
    """What `DRAWS` samples of so many independent days would make of a true design effect.

    The estimate is noisy and errs on the safe side, which costs power beyond the effect itself.
    """
    return _estimated_effects(factor, round(DAY_STEP ** round(math.log(min(days, MOST_DAYS), DAY_STEP))))


@lru_cache(maxsize=64)
def _estimated_effects(factor: float, days: int) -> DesignEffect:
    influence = math.sqrt(factor) * np.random.default_rng(0).normal(size=(days, DRAWS)).T
    calendar = Calendar(np.arange(days), np.ones(days), np.ones(days))
    found = DesignEffect.of(Moments(np.full(DRAWS, float(days)), influence), calendar)
    return DesignEffect(found.factor, np.minimum(found.freedom, MOST_SIZE))


def smallest_size(chance: Callable[[int], float], power: float, start: int = 100) -> int | None:
    """The size from which `chance` stays at or over `power`.

    An exact test's power is a saw-tooth (Chernick and Liu 2002, The American Statistician): it falls as the
    size grows, until one more error is allowed. So the first size that reaches it may be followed by some
    that do not. How far ahead to look is our own rule.
    """
    low, high = 0, start
    while chance(high) < power:
        if high >= MOST_SIZE:
            return None
        low, high = high, min(4 * high, MOST_SIZE)
    while high - low > max(PRECISION * high, 1):
        middle = (low + high) // 2
        low, high = (low, middle) if chance(middle) >= power else (middle, high)
    size = high
    while size <= 2 * high + TOOTH_REACH and high <= MOST_SIZE:
        # A tooth falls slowly, so the further a chance is over `power`, the more sizes may be skipped.
        excess = chance(size) - power
        size += max(int(size * max(excess / 2, PRECISION)), 1)
        high = size if excess < 0 else high
    return high if high <= MOST_SIZE else None
