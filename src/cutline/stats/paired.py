"""Paired tests of two models on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from cutline.stats import special
from cutline.stats.additive import Mergeable, MergedBy
from cutline.stats.arrays import Floats, Values
from cutline.stats.days import Calendar
from cutline.stats.distributions import ConfidenceDistribution
from cutline.stats.moments import Moments
from cutline.stats.rows import Rows

_Z_GRID = np.linspace(0, 6, 61)  # standard errors at which `Unpaired` finds its limits


@dataclass(frozen=True)
class Contrast(Mergeable):
    """Of how much more each row moves the challenger's metric than the incumbent's."""

    sum: float
    moments: Moments
    largest: Annotated[float, MergedBy(max)]  # what one row does to either model's metric

    @staticmethod
    def of(rows: Rows, incumbent: Floats, challenger: Floats, calendar: Calendar | None) -> "Contrast":
        """From the influence of one unit of each row's weight on each model's metric."""
        change = challenger - incumbent
        terms = change if rows.weight is None else rows.weight * change
        moves = [rows.unit * side if np.ndim(rows.unit) else side for side in (incumbent, challenger)]
        largest = max(max(side.max(), -side.min()) for side in moves)
        return Contrast(float(terms.sum()), rows.moments(change, calendar), float(largest))


@dataclass(frozen=True)
class PairedTest:
    """Challenger minus incumbent. `customary` is what to report, where the field has a test of its own."""

    value: float
    distribution: ConfidenceDistribution
    customary: ConfidenceDistribution | None = None

    def p_value(self, distribution: ConfidenceDistribution) -> float:
        if not math.isfinite(self.value):
            return math.nan
        return min(2 * float(distribution.p_at_most(0) if self.value > 0 else distribution.p_at_least(0)), 1)


def holm(p_value: float, family: Sequence[float]) -> float:
    """The step-down adjustment of one p-value of `family`, after Holm (1979, Scand. J. Statist.)."""
    steps = [(len(family) - place) * p for place, p in enumerate(np.sort(family)) if p <= p_value]
    return float(min(max(steps), 1)) if steps else math.nan


@dataclass(frozen=True)
class Negated:
    distribution: ConfidenceDistribution

    def p_at_most(self, line: Values) -> Values:
        return self.distribution.p_at_least(-line)

    def p_at_least(self, line: Values) -> Values:
        return self.distribution.p_at_most(-line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.distribution.limits(tail)
        return -high, -low

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Negated(self.distribution.inflated(factor))


@dataclass(frozen=True)
class Confirmed:
    """Of a difference at thresholds that data picked: our own use of an intersection-union test.

    A luckier pick makes a real difference between two equal models. So a difference is only known to be above
    zero where it is also above zero in `rising`, and below zero where it is so in `falling`.
    """

    own: ConfidenceDistribution
    rising: ConfidenceDistribution
    falling: ConfidenceDistribution

    def p_at_most(self, line: Values) -> Values:
        return max(self.own.p_at_most(line), self.rising.p_at_most(0) if line >= 0 else 0)

    def p_at_least(self, line: Values) -> Values:
        return max(self.own.p_at_least(line), self.falling.p_at_least(0) if line <= 0 else 0)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.own.limits(tail)
        rises, falls = self.rising.p_at_most(0) <= tail, self.falling.p_at_least(0) <= tail
        return low if rises else np.minimum(low, 0), high if falls else np.maximum(high, 0)

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Confirmed(*(one.inflated(factor) for one in (self.own, self.rising, self.falling)))


@dataclass(frozen=True)
class Unpaired:
    """Of `first` minus `second`, from each one's limits alone, so that it holds however the two correlate."""

    first: ConfidenceDistribution
    second: ConfidenceDistribution

    def p_at_most(self, line: Values) -> Values:
        return special.ndtr(-np.interp(-line, -self._curve[0], _Z_GRID))

    def p_at_least(self, line: Values) -> Values:
        return special.ndtr(-np.interp(line, self._curve[1], _Z_GRID))

    def limits(self, tail: float) -> tuple[Values, Values]:
        (low, high), (other_low, other_high) = self.first.limits(tail), self.second.limits(tail)
        return low - other_high, high - other_low

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Unpaired(self.first.inflated(factor), self.second.inflated(factor))

    @cached_property
    def _curve(self) -> Floats:
        return np.array([self.limits(tail) for tail in special.ndtr(-_Z_GRID)], np.float64).T
