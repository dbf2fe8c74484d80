"""Figures over all classes, each with what the sample says of its true value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.core import special
from cutline.core.arrays import Floats, Values, ratio
from cutline.core.class_cases import ClassMatrix
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate
from cutline.core.means import SkewedSpread
from cutline.core.metrics import METRICS
from cutline.core.paired import slopes
from cutline.core.points import Points
from cutline.core.spreads import ShareSpread, Spread
from cutline.core.total import Total


@dataclass(frozen=True)
class Measured:
    value: float
    spread: Spread


def weighted_mean(values: Values, weights: Values) -> float:
    """Over the classes where the value is defined."""
    return float(ratio(np.nansum(weights * values), np.sum(weights * ~np.isnan(values))))


def mcc(counts: Counts) -> float:
    """Gorodkin's form for several classes. For two it is the binary one."""
    return float(ratio(np.sum(counts.tp * counts.tn - counts.fp * counts.fn), math.prod(_unevenness(counts))))


def _unevenness(counts: Counts) -> tuple[float, float]:
    """How much the predictions, and the labels, vary between classes."""
    predicted, actual = counts.flagged @ (counts.fn + counts.tn), counts.positives @ counts.negatives
    return math.sqrt(predicted) * (np.count_nonzero(counts.flagged) > 1), math.sqrt(actual)


def accuracy(matrix: ClassMatrix) -> Measured:
    """Also micro F1, since each error is one class's miss and another's false alarm."""
    sums, squares, largest = matrix.counts, matrix.squared_counts, matrix.largest.max()
    right, wrong = (Total(getattr(sums, c).sum(), getattr(squares, c).sum(), largest) for c in ("tp", "fn"))
    return Measured(float(right.sum / (right.sum + wrong.sum)), ShareSpread(right, wrong))


def measured_mcc(matrix: ClassMatrix, alpha: float) -> Measured:
    """MCC is accuracy rescaled by the classes' shares, so it takes accuracy's limits and what those add."""
    counts, value, right = matrix.counts, mcc(matrix.counts), accuracy(matrix)
    if math.isnan(value):
        return Measured(value, right.spread)
    (predicted, actual), total = _unevenness(counts), matrix.sums.sum()
    agreement = total * np.eye(len(counts.tp)) + counts.tp.sum() - counts.flagged[:, None] - counts.positives
    stretch = (total - counts.flagged) / predicted**2 + (counts.negatives / actual**2)[:, None]
    variance = matrix.total(agreement / (predicted * actual) - value * stretch).squares
    factor = total**2 / (predicted * actual)
    of_accuracy = matrix.total(factor * (np.eye(len(counts.tp)) - right.value) / total).squares
    part = Estimate.within(right.value, right.spread, 1 - alpha)
    return _combined(value, [part], np.array([factor]), variance - of_accuracy, alpha)


def mean_of_counts(
    name: str, matrix: ClassMatrix, parts: Sequence[Estimate], weights: Floats | None, alpha: float
) -> Measured:
    """The mean of a metric of each class's counts. Without `weights`, a class counts as its rows do."""
    counts, values = matrix.counts, np.array([part.value for part in parts])
    given = counts.positives if weights is None else weights
    value, shares = weighted_mean(values, given), _shares(values, given)
    own = slopes(METRICS[name], Points.of(counts)).map(lambda slope: shares * np.nan_to_num(slope))
    apart = sum(slope**2 @ squares for slope, squares in zip(own, matrix.squared_counts, strict=True))
    # An error moves two classes at once, and one more row also moves the shares of a mean by rows.
    cells = own.fn[:, None] + own.fp
    np.fill_diagonal(cells, own.tp)
    if weights is None:
        cells += np.nan_to_num(values - value)[:, None] / given.sum()
    return _combined(value, parts, shares, matrix.total(cells).squares - apart, alpha)


def mean_of_rankings(parts: Sequence[Estimate], alpha: float) -> Measured:
    """Each row is one class's positive and the others' negative, which can double the variance."""
    values, equal = np.array([part.value for part in parts]), np.ones(len(parts))
    return _combined(weighted_mean(values, equal), parts, math.sqrt(2) * _shares(values, equal), 0, alpha)


def _shares(values: Floats, weights: Floats) -> Values:
    counted = weights * ~np.isnan(values)
    return np.nan_to_num(ratio(counted, counted.sum()))


def _combined(
    value: float, parts: Sequence[Estimate], factors: Floats, variance: float, alpha: float
) -> Measured:
    """Adds the squared distances to the parts' own limits, which keeps their caution about small classes."""
    middle, low, high = np.array([(part.value, part.low, part.high) for part in parts]).T
    distances = np.nan_to_num([middle - np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1) - middle])
    below, above = np.sqrt(distances**2 @ factors**2 / special.ndtri(alpha / 2) ** 2 + max(variance, 0))
    return Measured(value, SkewedSpread(value, below, above))


def money(matrix: ClassMatrix, costs: Floats) -> Points:
    """The costs as those of a binary decision whose baseline is the cheapest constant prediction."""
    baseline = costs[:, [np.argmin(matrix.counts.positives @ costs)]]
    kept = np.minimum(costs, baseline)
    saved, added, shared = (matrix.total(amounts) for amounts in (baseline - kept, costs - kept, kept))
    # A binary decision has a second baseline, which is put out of reach here.
    second = Total.of_equal_terms(1e9 * (saved + added + shared).sum, saved.largest)
    return Points(matrix.cells(0), money=Counts(saved, added, shared, second))
