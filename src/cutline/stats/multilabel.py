"""Rows that can have several labels at once, and the micro and macro means over those labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Bools, Floats, Values, ratio
from cutline.stats.counts import Counts, Total
from cutline.stats.distributions import ConfidenceDistribution, Estimate, SplitNormal, TAdjusted
from cutline.stats.influence import cell_gradient
from cutline.stats.metrics import Metric
from cutline.stats.multiclass import mean_shares, mover_errors, weighted_mean
from cutline.stats.points import Points
from cutline.stats.rows import Cases, Rows

# How far a threshold that was picked on the same rows may flatter its label, in standard errors.
# The largest mean bias in `benchmarks/simulation/multilabel.py` stays under it.
OPTIMISM = 0.75


@dataclass(frozen=True)
class LabelCases(Rows):
    """A column of truths and one of scores for each label."""

    positive: tuple[Bools, ...]
    scores: tuple[Floats, ...]

    def __len__(self) -> int:
        return len(self.positive[0])

    def one_label(self, place: int) -> Cases:
        return Cases(self.positive[place], self.scores[place], **self.shared)

    def flagged(self, thresholds: Sequence[float]) -> list[Bools]:
        return [score >= float(one) for score, one in zip(self.scores, thresholds, strict=True)]

    def any_label(self, thresholds: Sequence[float]) -> Cases:
        """The review queue as a binary problem: a row with any flag has the score 1."""
        flagged = reduce(np.logical_or, self.flagged(thresholds))
        return Cases(reduce(np.logical_or, self.positive), flagged.astype(np.float32), **self.shared)

    def cell_rows(self, thresholds: Sequence[float]) -> list[Any]:
        """The positions of each label's hits, then of each one's false alarms, then of each one's misses."""
        found = []
        for positive, flagged in zip(self.positive, self.flagged(thresholds), strict=True):
            rows = np.flatnonzero(positive | flagged)
            is_positive, is_flagged = positive[rows], flagged[rows]
            found.append([rows[one] for one in (is_positive & is_flagged, ~is_positive, ~is_flagged)])
        return [rows for cell in zip(*found, strict=True) for rows in cell]

    def cross_products(self, thresholds: Sequence[float]) -> Any:
        """For each two of `cell_rows`, the squared weights of the rows in both, as a sparse matrix."""
        from scipy import sparse

        cells = self.cell_rows(thresholds)
        rows, starts = np.concatenate(cells), np.cumsum([0, *map(len, cells)])
        terms = np.ones(len(rows)) if self.weight is None else np.sqrt(self.weight * self.unit)[rows]
        members = sparse.csr_array((terms, rows, starts), shape=(len(cells), len(self)))
        return members @ members.T

    def influence(self, thresholds: Sequence[float], slopes: Floats) -> Floats:
        """Each row's sum of the `slopes` of the cells that it is in."""
        influence = np.zeros(len(self))
        for rows, slope in zip(self.cell_rows(thresholds), slopes.ravel(), strict=True):
            influence[rows] += slope
        return influence


@dataclass(frozen=True)
class LabelCounts(Mergeable):
    cells: Counts  # of `Total`s, with the labels along one axis
    cross_products: Any

    @staticmethod
    def of(labels: Sequence[Counts], cross_products: Any) -> "LabelCounts":
        cells = (
            np.array([(one.sum, one.squares, one.largest) for one in cell]).T
            for cell in zip(*labels, strict=True)
        )
        return LabelCounts(Counts(*(Total(*cell) for cell in cells)), cross_products)


@dataclass(frozen=True)
class LabelMean:
    """Of recall, precision or F1: over the labels by their `weights` or, without any, over all decisions.

    The labels of one row can err together. The delta method and `cross_products` give that design effect.
    """

    metric: Metric
    counts: LabelCounts
    weights: Floats | None
    alpha: float

    @cached_property
    def value(self) -> float:
        values = self.metric.value(self._at)
        return float(values) if self.weights is None else weighted_mean(values, self.weights)

    @cached_property
    def slopes(self) -> Floats:
        """What one more hit, false alarm or miss does to the mean, with the labels across."""
        shares = np.ones(len(self.counts.cells.tp.sum))
        if self.weights is not None:
            shares = mean_shares(self.metric.value(self._at), self.weights)
        *slopes, _ = cell_gradient(self.metric, self._at)
        return np.array([shares * slope for slope in slopes])

    @property
    def effective_rows(self) -> float:
        """Of the rows that are positive, where one with several labels counts as a heavier one."""
        positives = self.counts.cells.positives.sum.sum()
        return float(np.nan_to_num(ratio(positives**2, self._variances(self._each(1, 0, 1))[0])))

    def optimism(self, picked: Bools) -> float:
        return optimism(self.counts.cells, self.slopes, picked)

    def distribution(self) -> ConfidenceDistribution:
        factor, freedom = self._correlation
        return self.on_fewer_rows(1.0) if factor == 1 else TAdjusted(self.on_fewer_rows(1.0), freedom)

    def on_fewer_rows(self, factor: Values) -> ConfidenceDistribution:
        """A micro mean has exact limits on its effective size. A macro mean combines the labels' by MOVER."""
        own, (effect, _) = self.metric.independent(self._at), self._correlation
        if self.weights is None:
            return own.inflated(factor * effect)
        values = self.metric.value(self._at)
        parts = [
            Estimate(*one) for one in zip(values, *own.inflated(factor).limits(self.alpha / 2), strict=True)
        ]
        errors = mover_errors(parts, effect**0.5 * mean_shares(values, self.weights), 0, self.alpha)
        return _MacroDistribution(self.value, *errors, self, factor)

    @cached_property
    def _correlation(self) -> tuple[float, float]:
        """The design effect of a row's labels, and its degrees of freedom by a rule of our own.

        As for entities in `stats/design.py`, they are half the effective rows that pull the rarer way.
        """
        together, apart = self._variances(self.slopes)
        if apart < 1e-20:  # no error shows whether a row's labels err together, so they are taken to
            together, apart = self._variances(self._each(1, 1, 1))
        if not together > apart:
            return 1.0, np.inf
        *sums, _ = (one.sum for one in self.counts.cells)
        pulls = np.maximum(self.slopes, 0), np.maximum(-self.slopes, 0)
        rows = np.fmin(*(ratio(np.sum(one * sums) ** 2, self._variances(one)[0]) for one in pulls))
        return together / apart, float(np.fmax(rows / 2, 2) * (together / (together - apart)) ** 2)

    @cached_property
    def _at(self) -> Points:
        cells = self.counts.cells
        if self.weights is None:
            cells = cells.map(lambda one: Total(one.sum.sum(), one.squares.sum(), np.max(one.largest)))
        return Points(cells)

    def _each(self, *slopes: float) -> Floats:
        return np.repeat(slopes, len(self.counts.cells.tp.sum)).astype(np.float64)

    def _variances(self, slopes: Floats) -> tuple[float, float]:
        """Of a sum with these slopes: as the rows are, and were the labels independent."""
        flat, products = slopes.ravel(), self.counts.cross_products
        return float(flat @ (products @ flat)), float(flat**2 @ products.diagonal())


@dataclass(frozen=True)
class _MacroDistribution(SplitNormal):
    """The caution about rare labels depends on their size, so fewer rows need it worked out again."""

    mean: LabelMean
    factor: Values

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return self.mean.on_fewer_rows(self.factor * factor)


def optimism(cells: Counts, slopes: Values, picked: Bools) -> float:
    """Our own allowance for the selection bias of a sum over the labels whose thresholds were `picked`.

    Each pick flatters its label by a part of a standard error. Noise cancels between labels and bias does
    not, so these add up in full. Each cell is given one more row, since a pick can leave it empty.
    """
    variances = sum(
        slope**2 * (one.squares + one.largest**2) for slope, one in zip(slopes, cells, strict=False)
    )
    return float(OPTIMISM * np.sqrt(variances)[picked].sum())


@dataclass(frozen=True)
class Widened:
    """A distribution whose lower limit is moved down by `below`, and its upper one up by `above`."""

    distribution: ConfidenceDistribution
    below: Values = 0.0
    above: Values = 0.0

    def p_at_most(self, line: Values) -> Values:
        return self.distribution.p_at_most(line + self.below)

    def p_at_least(self, line: Values) -> Values:
        return np.nan_to_num(self.distribution.p_at_least(line - self.above), nan=1.0)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        low, high = self.distribution.limits(tail)
        return low - self.below, high + self.above

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Widened(self.distribution.inflated(factor), self.below * factor**0.5, self.above * factor**0.5)


def mean_of_limits(parts: Sequence[Estimate], alpha: float) -> SplitNormal:
    """The mean of the labels' own limits, as if they were perfectly correlated.

    The standard error of a sum is at most the sum of the standard errors, so this holds for any correlation.
    """
    values, equal = np.array([part.value for part in parts]), np.ones(len(parts))
    shares = mean_shares(values, equal)
    mean = Estimate(*np.nan_to_num([(part.value, part.low, part.high) for part in parts]).T @ shares)
    return SplitNormal(weighted_mean(values, equal), *mover_errors([mean], np.ones(1), 0, alpha))
