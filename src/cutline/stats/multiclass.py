"""The confusion matrix of several classes, and the metrics over all of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import BLOCK_ROWS, Floats, Ints, Values, ratio
from cutline.stats.counts import Counts, Total, unseen_weights
from cutline.stats.distributions import ClopperPearson, ConfidenceDistribution, Estimate, SplitNormal
from cutline.stats.influence import cell_gradient
from cutline.stats.metrics import METRICS, estimate
from cutline.stats.money import Money
from cutline.stats.points import Points
from cutline.stats.rows import ClassCases, class_key


@dataclass(frozen=True)
class ClassMatrix:
    """Actual classes down and predicted ones across. Matrices add up by class name."""

    names: tuple[str, ...]
    rows: Ints  # of each actual class, unweighted
    sums: Floats
    squares: Floats
    heaviest: Floats  # row of each cell
    lightest: Floats  # row of each actual class

    @classmethod
    def of(cls, cases: ClassCases) -> Self:
        size, unit = len(cases.names), cases.unit
        rows = _cells(cases, None)
        sums = rows if cases.weight is None else _cells(cases, cases.weight)
        squares, heaviest, lightest = sums, np.sign(rows), np.where(rows.any(axis=1), 1, np.inf)
        if np.ndim(unit):
            squares, heaviest, lightest = _cells(cases, unit**2), 0 * heaviest, np.full(size, np.inf)
            np.maximum.at(heaviest, (cases.actual, cases.predicted), unit)
            np.minimum.at(lightest, cases.actual, unit)
        return cls(cases.names, rows.sum(axis=1).astype(np.int64), sums, squares, heaviest, lightest)

    def __add__(self, other: Self) -> Self:
        names = self.names
        if other.names != names:
            names = tuple(
                {class_key(name): name for name in (*self.names, *other.names, *self.names)}.values()
            )
        one, two = self._laid_out(names), other._laid_out(names)
        sums = one.rows + two.rows, one.sums + two.sums, one.squares + two.squares
        return type(self)(
            names, *sums, np.maximum(one.heaviest, two.heaviest), np.minimum(one.lightest, two.lightest)
        )

    def emptied(self) -> Self:
        """Of no rows, with the same classes."""
        nothing = np.zeros_like(self.sums)
        return type(self)(
            self.names, 0 * self.rows, nothing, nothing, nothing, np.full(len(self.names), np.inf)
        )

    def inflated(self, factor: float) -> Self:
        """The same sums from `factor` times fewer rows."""
        return replace(
            self,
            squares=factor * self.squares,
            heaviest=factor * self.heaviest,
            lightest=factor * self.lightest,
        )

    def _laid_out(self, names: tuple[str, ...]) -> Self:
        """In the order of `names`, with zeros for the classes that this matrix lacks."""
        if names == self.names:
            return self
        places = {class_key(name): place for place, name in enumerate(self.names)}
        order = [places.get(class_key(name), -1) for name in names]
        sums, squares, heaviest = (
            np.pad(one, (0, 1))[np.ix_(order, order)] for one in (self.sums, self.squares, self.heaviest)
        )
        rows, lightest = np.append(self.rows, 0)[order], np.append(self.lightest, np.inf)[order]
        return type(self)(names, rows, sums, squares, heaviest, lightest)

    @cached_property
    def counts(self) -> Counts:
        """Each class against the rest, along one axis."""
        return _against_rest(self.sums)

    @cached_property
    def squared_counts(self) -> Counts:
        return _against_rest(self.squares)

    @cached_property
    def unseen(self) -> Floats:
        """What one more row in each cell could weigh."""
        is_separated = not (self.sums - np.diag(self.sums.diagonal())).any()
        unseen: Floats = unseen_weights(self.heaviest, self.lightest, is_separated)
        return unseen

    def cells(self, place: int) -> Counts:
        """One class against the rest, as `Total`s."""
        own, others, unseen = self.unseen[place], np.arange(len(self.names)) != place, self.unseen
        largest = (
            own[place],
            unseen[others, place].max(initial=0),
            own[others].max(initial=0),
            self._most[others].max(initial=0),
        )
        parts = zip(self.counts, self.squared_counts, largest, strict=True)
        return Counts(*(Total(sums[place], squares[place], largest) for sums, squares, largest in parts))

    @cached_property
    def _most(self) -> Floats:
        most: Floats = self.unseen.max(axis=1)
        return most

    def total(self, amounts: Values) -> Total:
        """The sum over all rows of an amount that each cell has."""
        largest = np.max(amounts * self.unseen)
        return Total((amounts * self.sums).sum(), (amounts**2 * self.squares).sum(), largest)


def _cells(cases: ClassCases, terms: Floats | None) -> Floats:
    size = len(cases.names)
    cells, step = np.zeros(size**2), max(BLOCK_ROWS, 8 * size**2)
    for start in range(0, len(cases.actual), step):
        rows = slice(start, start + step)
        pairs = cases.actual[rows] * np.intp(size) + cases.predicted[rows]
        cells += np.bincount(pairs, None if terms is None else terms[rows], size**2)
    return cells.reshape(size, size)


def _against_rest(matrix: Floats) -> Counts:
    hits = matrix.diagonal()
    errors = matrix - np.diag(hits)
    fp, fn = errors.sum(axis=0), errors.sum(axis=1)
    return Counts(hits, fp, fn, np.maximum(matrix.sum() - hits - fp - fn, 0))


@dataclass(frozen=True)
class MatrixStatistic:
    """A function of the confusion matrix."""

    value: float
    distribution: Callable[[], ConfidenceDistribution]  # for independent rows; slow, and not always needed
    influence: Floats  # of one unit of weight, by its actual and its predicted class


@dataclass(frozen=True)
class _Combined(SplitNormal):
    """The caution about small classes depends on their size, so fewer rows need it worked out again."""

    again: Callable[[float], MatrixStatistic]

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return self.again(factor).distribution()


def weighted_mean(values: Values, weights: Values) -> float:
    """Over the classes where the value is defined."""
    return float(ratio(np.nansum(weights * values), np.sum(weights * ~np.isnan(values))))


def mcc(counts: Counts) -> float:
    """The K-category correlation coefficient of Gorodkin (2004). For two classes it is Matthews'."""
    return float(
        ratio(np.sum(counts.tp * counts.tn - counts.fp * counts.fn), math.prod(_marginal_deviations(counts)))
    )


def _marginal_deviations(counts: Counts) -> tuple[float, float]:
    """How much the predictions, and the labels, vary between classes."""
    predicted, actual = counts.flagged @ (counts.fn + counts.tn), counts.positives @ counts.negatives
    return math.sqrt(predicted) * (np.count_nonzero(counts.flagged) > 1), math.sqrt(actual)


def accuracy(matrix: ClassMatrix) -> MatrixStatistic:
    """Also micro F1, since each error is one class's miss and another's false alarm."""
    is_right = np.eye(len(matrix.names))
    right, wrong = matrix.total(is_right), matrix.total(1 - is_right)
    value = float(ratio(right.sum, right.sum + wrong.sum))
    return MatrixStatistic(
        value, lambda: ClopperPearson(right, wrong), ratio(is_right - value, matrix.sums.sum())
    )


def matthews(matrix: ClassMatrix, alpha: float) -> MatrixStatistic:
    """MCC is accuracy rescaled by the classes' shares, so it takes accuracy's limits and what those add.

    The interval is our own: MOVER for accuracy's part, and the delta method for the rest.
    """
    counts, value, right = matrix.counts, mcc(matrix.counts), accuracy(matrix)
    if math.isnan(value):
        return MatrixStatistic(value, right.distribution, np.zeros_like(matrix.sums))
    (predicted, actual), total = _marginal_deviations(counts), matrix.sums.sum()
    agreement = total * np.eye(len(counts.tp)) + counts.tp.sum() - counts.flagged[:, None] - counts.positives
    stretch = (total - counts.flagged) / predicted**2 + (counts.negatives / actual**2)[:, None]
    influence = agreement / (predicted * actual) - value * stretch

    def distribution() -> ConfidenceDistribution:
        factor = total**2 / (predicted * actual)
        beyond = matrix.total(influence).squares - matrix.total(factor * right.influence).squares
        part = Estimate.within(right.value, right.distribution(), 1 - alpha)
        errors = mover_errors([part], np.array([factor]), beyond, alpha)
        return _Combined(value, *errors, lambda by: matthews(matrix.inflated(by), alpha))

    return MatrixStatistic(value, distribution, influence)


def mean_of_counts(name: str, matrix: ClassMatrix, weights: Floats | None, alpha: float) -> MatrixStatistic:
    """The mean of a metric of each class's counts. Without `weights`, a class counts as its rows do."""
    metric, counts = METRICS[name], matrix.counts
    values, given = metric.value(Points.of(counts)), counts.positives if weights is None else weights
    value, shares = weighted_mean(values, given), mean_shares(values, given)
    own = cell_gradient(metric, Points.of(counts)).map(lambda slope: shares * np.nan_to_num(slope))
    # An error moves two classes at once, and one more row also moves the shares of a mean by rows.
    cells = own.fn[:, None] + own.fp
    np.fill_diagonal(cells, own.tp)
    if weights is None:
        cells += np.nan_to_num(ratio(values - value, given.sum()))[:, None]

    def distribution() -> ConfidenceDistribution:
        parts = [estimate(metric, Points(matrix.cells(place)), 1 - alpha) for place in range(len(values))]
        apart = sum(slope**2 @ squares for slope, squares in zip(own, matrix.squared_counts, strict=True))
        errors = mover_errors(parts, shares, matrix.total(cells).squares - apart, alpha)
        return _Combined(value, *errors, lambda by: mean_of_counts(name, matrix.inflated(by), weights, alpha))

    return MatrixStatistic(value, distribution, cells)


def mean_of_rankings(parts: Sequence[Estimate], alpha: float) -> SplitNormal:
    """Our own bound: each row is one class's positive and the others' negative, which can double the
    variance.
    """
    values, equal = np.array([part.value for part in parts]), np.ones(len(parts))
    errors = mover_errors(parts, math.sqrt(2) * mean_shares(values, equal), 0, alpha)
    return SplitNormal(weighted_mean(values, equal), *errors)


def mean_shares(values: Floats, weights: Floats) -> Values:
    counted = weights * ~np.isnan(values)
    return np.nan_to_num(ratio(counted, counted.sum()))


def mover_errors(
    parts: Sequence[Estimate], factors: Floats, variance: float, alpha: float
) -> tuple[float, float]:
    """MOVER (Zou and Donner 2008, Statistics in Medicine): adds the squared distances to the parts' limits.

    That keeps their caution about small classes. `variance` is what the delta method adds to them.
    """
    middle, low, high = np.array([(part.value, part.low, part.high) for part in parts]).T
    distances = np.nan_to_num([middle - np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1) - middle])
    below, above = np.sqrt(distances**2 @ factors**2 / special.ndtri(alpha / 2) ** 2 + max(variance, 0))
    return below, above


def money(matrix: ClassMatrix, costs: Floats) -> dict[str, MatrixStatistic]:
    """The costs as those of a binary decision whose baseline is the cheapest constant prediction."""
    baseline = costs[:, [np.argmin(matrix.counts.positives @ costs)]]
    kept = np.minimum(costs, baseline)
    saved, added, shared = (matrix.total(amounts) for amounts in (baseline - kept, costs - kept, kept))
    # A binary decision has a second baseline, which is put out of reach here.
    second = Total.of_equal_terms(1e9 * (saved + added + shared).sum, saved.largest)
    at = Points(matrix.cells(0), money=Money(Counts(saved, added, shared, second)))
    cost, savings = (float(METRICS[name].value(at)) for name in ("cost", "savings"))
    # On a baseline that costs nothing, savings are undefined.
    savings = savings if math.isfinite(savings) else math.nan
    influences = {
        "cost": costs - ratio(cost, matrix.sums.sum()),
        "savings": ratio((1 - savings) * baseline - costs, (saved + shared).sum),
    }
    return {
        name: MatrixStatistic(value, partial(METRICS[name].distribution, at), np.nan_to_num(influences[name]))
        for name, value in (("cost", cost), ("savings", savings))
    }
