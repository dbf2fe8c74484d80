"""Means of a figure that each row or query has, and the uncertainty of means and their differences."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from cutline.stats import special
from cutline.stats.additive import Mergeable, MergedBy
from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.counts import Total
from cutline.stats.distributions import ConfidenceDistribution, GammaTotal, SplitLimits, StudentT

LEAST = float(np.finfo(np.float64).eps)  # so that one impossible outcome costs 36, not infinity


@dataclass(frozen=True)
class Mean(Mergeable):
    weight: float
    sum: float
    moments: Floats  # of order 0, 1 and 2, each row counting its weight times its unit
    largest: Annotated[float, MergedBy(max)]

    @staticmethod
    def of(values: Floats, weight: Floats | None = None, unit: Values = 1.0) -> "Mean":
        """`unit` is the weight of each independent row."""
        weights = np.ones(len(values)) if weight is None else weight
        heavy = weights * unit
        moments = np.array([heavy.sum(), (heavy * values).sum(), (heavy * values**2).sum()])
        largest = np.max(unit * values, initial=0)
        return Mean(float(weights.sum()), float((weights * values).sum()), moments, float(largest))

    @property
    def value(self) -> float:
        return float(ratio(self.sum, self.weight))

    @property
    def scatter(self) -> float:
        """The sum of squares around the mean."""
        return float(np.maximum(self.moments @ [self.value**2, -2 * self.value, 1], 0))

    @property
    def effective(self) -> tuple[float, float, float]:
        """The count, sum and scatter of unweighted values at the effective size (Kish 1965)."""
        unit = float(self.moments[0] / self.weight) if self.weight else 1.0
        return self.weight / unit, self.sum / unit, self.scatter / unit**2

    def of_shares(self) -> ConfidenceDistribution:
        """For values from 0 to 1."""
        return BoundedMean(*self.effective)

    def of_losses(self) -> ConfidenceDistribution:
        """For log losses: gamma limits, with our own guess at the largest term.

        An outcome too rare to show in n rows loses about log n when it does.
        """
        unit = self.moments[0] / self.weight
        largest = max(self.largest, unit * np.log1p(self.weight / unit))
        return GammaTotal((1 / self.weight) * Total(self.sum, self.scatter, largest))


@dataclass(frozen=True)
class BoundedMean:
    """Of a mean of values from 0 to 1: a beta law, with one more value at the far end for each limit.

    This is our own interval, by matching moments. Where all values are 0 or 1 it is Clopper-Pearson, and it
    is narrower the less they vary.
    """

    count: float
    sum: float
    scatter: float

    def p_at_most(self, line: Values) -> Values:
        return self._p_at_most(self.sum, line)

    def p_at_least(self, line: Values) -> Values:
        return self._p_at_most(self.count - self.sum, 1 - line)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        return self._lowest(self.sum, tail), 1 - self._lowest(self.count - self.sum, tail)

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return BoundedMean(self.count / factor, self.sum / factor, self.scatter / factor)

    def _p_at_most(self, total: float, line: Values) -> Values:
        return special.betainc(*self._shapes(total), np.clip(line, 0, 1)) if total > 0 else 1.0

    def _lowest(self, total: float, tail: float) -> Values:
        return special.betaincinv(*self._shapes(total), tail) if total > 0 else 0.0

    def _shapes(self, total: float) -> tuple[float, float]:
        mean = total / (self.count + 1)
        variance = (self.scatter + mean * total / self.count) / (self.count + 1) / (self.count + 2)
        size = max(mean * (1 - mean) / variance - 1, 1e-3)  # a few very heavy rows can pass the bound
        return mean * size, (1 - mean) * size


def log_losses(given: Floats) -> Floats:
    """Each row's log loss, from the probability `given` to its true class."""
    losses: Floats = np.maximum(given, LEAST, dtype=np.float64)
    return np.negative(np.log(losses, out=losses), out=losses)


def bounded_difference(plain: StudentT, lowest: float, highest: float) -> ConfidenceDistribution:
    """The paired t-test, with our own guard of one more pair at `lowest` or `highest`."""
    count, scatter = plain.units, plain.error**2 * plain.units * (plain.units - 1)

    def with_one_more(value: float) -> StudentT:
        gap, size = value - plain.value, count + 1
        error = np.sqrt(ratio(scatter + gap**2 * count / size, size * count))
        return StudentT(plain.value + gap / size, error, count)

    return SplitLimits(with_one_more(lowest), with_one_more(highest))
