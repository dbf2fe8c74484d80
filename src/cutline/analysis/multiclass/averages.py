"""Figures over all classes, each with what the sample says of its true value."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cutline.core import special
from cutline.core.arrays import Floats, Values, ratio
from cutline.core.class_cases import ClassMatrix
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate, estimate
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
    influence: Floats | None = None  # of a row, by its actual and its predicted class


@dataclass(frozen=True)
class _Combined(SkewedSpread):
    """The caution about small classes depends on their size, so fewer rows need it worked out again."""

    again: Callable[[float], Measured]

    def inflated(self, factor: Values) -> Spread:
        return self.again(factor).spread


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
    is_right = np.eye(len(matrix.names))
    right, wrong = matrix.total(is_right), matrix.total(1 - is_right)
    value = float(right.sum / (right.sum + wrong.sum))
    return Measured(value, ShareSpread(right, wrong), is_right - value)


def measured_mcc(matrix: ClassMatrix, alpha: float) -> Measured:
    """MCC is accuracy rescaled by the classes' shares, so it takes accuracy's limits and what those add."""
    counts, value, right = matrix.counts, mcc(matrix.counts), accuracy(matrix)
    if math.isnan(value):
        return Measured(value, right.spread)
    (predicted, actual), total = _unevenness(counts), matrix.sums.sum()
    agreement = total * np.eye(len(counts.tp)) + counts.tp.sum() - counts.flagged[:, None] - counts.positives
    stretch = (total - counts.flagged) / predicted**2 + (counts.negatives / actual**2)[:, None]
    influence = agreement / (predicted * actual) - value * stretch
    variance = matrix.total(influence).squares
    factor = total**2 / (predicted * actual)
    of_accuracy = matrix.total(factor * (np.eye(len(counts.tp)) - right.value) / total).squares
    part = Estimate.within(right.value, right.spread, 1 - alpha)
    errors = _errors([part], np.array([factor]), variance - of_accuracy, alpha)
    return Measured(
        value, _Combined(value, *errors, lambda by: measured_mcc(matrix.inflated(by), alpha)), influence
    )


def mean_of_counts(name: str, matrix: ClassMatrix, weights: Floats | None, alpha: float) -> Measured:
    """The mean of a metric of each class's counts. Without `weights`, a class counts as its rows do."""
    parts = [
        estimate(METRICS[name], Points(matrix.cells(place)), 1 - alpha) for place in range(len(matrix.names))
    ]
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
    errors = _errors(parts, shares, matrix.total(cells).squares - apart, alpha)
    spread = _Combined(value, *errors, lambda by: mean_of_counts(name, matrix.inflated(by), weights, alpha))
    return Measured(value, spread, cells)


def mean_of_rankings(parts: Sequence[Estimate], alpha: float) -> Measured:
    """Each row is one class's positive and the others' negative, which can double the variance."""
    values, equal = np.array([part.value for part in parts]), np.ones(len(parts))
    value = weighted_mean(values, equal)
    return Measured(
        value, SkewedSpread(value, *_errors(parts, math.sqrt(2) * _shares(values, equal), 0, alpha))
    )


def _shares(values: Floats, weights: Floats) -> Values:
    counted = weights * ~np.isnan(values)
    return np.nan_to_num(ratio(counted, counted.sum()))


def _errors(parts: Sequence[Estimate], factors: Floats, variance: float, alpha: float) -> tuple[float, float]:
    """Adds the squared distances to the parts' own limits, which keeps their caution about small classes."""
    middle, low, high = np.array([(part.value, part.low, part.high) for part in parts]).T
    distances = np.nan_to_num([middle - np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1) - middle])
    below, above = np.sqrt(distances**2 @ factors**2 / special.ndtri(alpha / 2) ** 2 + max(variance, 0))
    return below, above


def money(matrix: ClassMatrix, costs: Floats) -> dict[str, Measured]:
    """The costs as those of a binary decision whose baseline is the cheapest constant prediction."""
    baseline = costs[:, [np.argmin(matrix.counts.positives @ costs)]]
    kept = np.minimum(costs, baseline)
    saved, added, shared = (matrix.total(amounts) for amounts in (baseline - kept, costs - kept, kept))
    # A binary decision has a second baseline, which is put out of reach here.
    second = Total.of_equal_terms(1e9 * (saved + added + shared).sum, saved.largest)
    at = Points(matrix.cells(0), money=Counts(saved, added, shared, second))
    cost, savings = (float(METRICS[name].value(at)) for name in ("cost", "savings"))
    # On a baseline that costs nothing, savings are undefined.
    savings = savings if math.isfinite(savings) else math.nan
    return {
        "cost": Measured(cost, METRICS["cost"].spread(at), costs - cost / matrix.sums.sum()),
        "savings": Measured(
            savings, METRICS["savings"].spread(at), costs - np.nan_to_num(1 - savings) * baseline
        ),
    }
