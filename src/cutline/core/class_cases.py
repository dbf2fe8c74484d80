"""Validated rows of a problem with several classes, and their confusion matrix."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cutline.core.arrays import Floats, Ints, Values
from cutline.core.cases import Cases, Levels
from cutline.core.counts import Counts
from cutline.core.labels import AS_DIGIT, fold
from cutline.core.total import Total
from cutline.core.unseen import unseen_weights

_BLOCK = 1 << 16  # rows that are counted while they are in the cache


def class_key(name: object) -> str:
    """One key for all spellings of a class."""
    key = fold(name)
    return AS_DIGIT.get(key, key)


@dataclass(frozen=True)
class ClassCases:
    """`actual` and `predicted` are places in `names`. `scores` has a column for each name, or none."""

    names: tuple[str, ...]
    actual: Ints
    predicted: Ints
    scores: tuple[Floats, ...] = ()
    weight: Floats | None = None
    entity: Ints | None = None
    weights_are_counts: bool = False
    groups: dict[str, Levels] = field(default_factory=dict)

    def predictions_of(self, rows: Ints) -> "ClassCases":
        """Some of the rows, without scores or groups."""
        weight = None if self.weight is None else self.weight[rows]
        entity = None if self.entity is None else self.entity[rows]
        return ClassCases(
            self.names, self.actual[rows], self.predicted[rows], (), weight, entity, self.weights_are_counts
        )

    def against_rest(self, place: int, score: Floats | None = None) -> Cases:
        """One class as a binary problem, with its own scores unless `score` is given."""
        return replace(
            self.design, positive=self.actual == place, score=self.scores[place] if score is None else score
        )

    @cached_property
    def design(self) -> Cases:
        """The weights, entities and groups, which all classes share."""
        nothing = np.broadcast_to(np.float32(0), self.actual.shape)
        return Cases(
            nothing > 0,
            nothing,
            self.weight,
            self.entity,
            groups=self.groups,
            weights_are_counts=self.weights_are_counts,
        )

    @property
    def given_to_actual(self) -> Floats:
        """Each row's score for its own class."""
        own = np.zeros(len(self.actual))
        for place, column in enumerate(self.scores):
            np.copyto(own, column, where=self.actual == place)
        return own

    @property
    def unit(self) -> Values:
        """What each independent row weighs."""
        return 1.0 if self.weight is None or self.weights_are_counts else self.weight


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
        names: dict[str, str] = {}
        for name in (*self.names, *other.names):
            names.setdefault(class_key(name), name)
        one, two = self._laid_out(list(names)), other._laid_out(list(names))
        sums = (first + second for first, second in zip(one[:3], two[:3], strict=True))
        return type(self)(
            tuple(names.values()), *sums, np.maximum(one[3], two[3]), np.minimum(one[4], two[4])
        )  # type: ignore[call-arg]

    def inflated(self, factor: float) -> Self:
        """The same sums from `factor` times fewer rows."""
        return replace(
            self,
            squares=factor * self.squares,
            heaviest=factor * self.heaviest,
            lightest=factor * self.lightest,
        )

    def _laid_out(self, keys: list[str]) -> list[Values]:
        """The arrays in the order of `keys`, with zeros for the classes that this matrix lacks."""
        places = {class_key(name): place for place, name in enumerate(self.names)}
        order = [places.get(key, -1) for key in keys]
        arrays = (self.rows, self.sums, self.squares, self.heaviest)
        laid_out = [np.pad(array, (0, 1))[np.ix_(*[order] * array.ndim)] for array in arrays]
        return [*laid_out, np.append(self.lightest, np.inf)[order]]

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
    cells, step = np.zeros(size**2), max(_BLOCK, 8 * size**2)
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
