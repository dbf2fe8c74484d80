"""The ratio of the lowest group's rate to the highest's, with its uncertainty.

A pair's limits are those of MOVER-R (Donner and Zou 2012, Statistical Methods in Medical Research), which
builds them from each rate's own limits. Those already allow for weights, entities and days.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.distributions import ConfidenceDistribution, TabulatedLimits
from cutline.stats.moments import Moments

# Each costs a quantile for every group and threshold, so they are few. The usual confidences are among them.
_Z_STEPS = -special.ndtri(np.array([0.4996, 0.05, 0.025, 0.005, 2e-4, 3e-7, 1e-15]))


def parity_ratio(rates: Values) -> Values:
    """Over the first axis, among the rates that are defined.

    >>> float(parity_ratio([0.5, 0.4, float("nan")]))
    0.8
    """
    return ratio(np.fmin.reduce(rates), np.fmax.reduce(rates))


@dataclass(frozen=True)
class WorstPair(TabulatedLimits):
    """Of `parity_ratio`, which is the least ratio of any ordered pair of groups.

    It is above a line only if every pair is: an intersection-union test, which needs no correction. It is
    below if any pair is, so there the pairs share the error rate by Bonferroni's rule. A group whose rate is
    undefined could have any, so it prevents the first claim and has no part in the second.
    """

    z_scores = np.concatenate((-_Z_STEPS[::-1], _Z_STEPS))

    rates: Floats  # groups along the first axis
    distributions: Sequence[ConfidenceDistribution]
    moments: Sequence[Moments] = ()  # of each rate, where the groups share their days

    def p_at_least(self, line: Values) -> Values:
        return np.minimum(self._pairs * super().p_at_least(line), 1)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        return super().limits(tail)[0], super().limits(tail / self._pairs)[1]

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return replace(self, distributions=[one.inflated(factor) for one in self.distributions])

    @property
    def _pairs(self) -> Values:
        groups = np.maximum(np.isfinite(self.rates).sum(axis=0), 2)
        return groups * (groups - 1)

    @cached_property
    def _curve(self) -> Floats:
        rates, tails = self.rates, special.ndtr(-_Z_STEPS)
        limits = np.array([[one.limits(tail) for one in self.distributions] for tail in tails])
        below = rates - np.clip(np.nan_to_num(limits[:, :, 0], nan=0), 0, rates)
        above = np.clip(np.nan_to_num(limits[:, :, 1], nan=1), rates, 1) - rates
        least, most = np.ones_like(below[:, 0]), np.zeros_like(below[:, 0])
        for group, rate in enumerate(rates):
            lower = _lower_limit(rate, below[:, group, None], rates, above, self._correlations(group))
            others = np.delete(lower, group, axis=1)
            least = np.minimum(least, np.nan_to_num(others).min(axis=1, initial=1))
            most = np.fmax(most, np.fmax.reduce(others, axis=1, initial=0))
        # The upper limit of a ratio is one over the lower limit of its inverse.
        lows, highs = np.minimum.accumulate(least), 1 / np.maximum(np.minimum.accumulate(most), 1e-9)
        return np.concatenate((lows[::-1], highs))

    def _correlations(self, group: int) -> Values:
        """With each group, as far as one's good days are the other's bad days. This rule is our own.

        Days that move both alike would narrow the limits, but few days tell that too roughly to rely on.
        """
        if not self.moments:
            return 0.0
        directions, excess = self._days
        found = np.clip((directions * directions[group]).sum(axis=-1), -np.sqrt(excess * excess[group]), 0)
        return (
            found[:, None] if found.ndim < self.rates.ndim else found
        )  # one design may serve all thresholds

    @cached_property
    def _days(self) -> tuple[Floats, Floats]:
        """Each group's daily influence at unit length, and the share of its variance that the days add."""
        days, rows = np.array([one.days for one in self.moments]), [one.rows for one in self.moments]
        squares = np.square(days).sum(axis=-1)
        return np.nan_to_num(ratio(days, np.sqrt(squares)[..., None])), np.fmax(1 - ratio(rows, squares), 0)


def _lower_limit(top: Values, below: Values, bottom: Values, above: Values, correlation: Values) -> Values:
    """Of `top / bottom`: the factor r at which MOVER's lower limit of `top - r * bottom` is zero."""
    constant, half = top**2 - below**2, top * bottom - correlation * below * above
    root = np.sqrt(np.maximum(half**2 - (bottom**2 - above**2) * constant, 0))
    return constant / np.maximum(half + root, np.finfo(float).tiny ** 0.5)
