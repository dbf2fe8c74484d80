"""Validated rows of a problem with several classes, and their confusion matrix."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from cutline.core.arrays import Floats, Ints, Values
from cutline.core.cases import Cases, Levels
from cutline.core.counts import Counts
from cutline.core.labels import AS_DIGIT, fold
from cutline.core.total import Total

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

    def against_rest(self, place: int) -> Cases:
        return Cases(
            self.actual == place,
            self.scores[place],
            self.weight,
            self.entity,
            weights_are_counts=self.weights_are_counts,
        )

    @cached_property
    def unit(self) -> Values:
        """The weight of the witness that each row belongs to, as if an entity's rows all erred together."""
        if self.entity is not None:
            member = np.unique(self.entity, return_inverse=True)[1]
            return np.bincount(member, self.weight).astype(np.float64)[member]
        return 1.0 if self.weight is None or self.weights_are_counts else self.weight


@dataclass(frozen=True)
class ClassMatrix:
    """Actual classes down and predicted ones across. Matrices add up by class name."""

    names: tuple[str, ...]
    rows: Ints  # of each actual class, unweighted
    sums: Floats
    squares: Floats
    largest: Floats  # the heaviest witness of each actual class

    @classmethod
    def of(cls, cases: ClassCases) -> Self:
        size, unit = len(cases.names), cases.unit
        rows = _cells(cases, None)
        sums = rows if cases.weight is None else _cells(cases, cases.weight)
        squares, largest = sums, np.ones(size)
        if np.ndim(unit):
            squares, largest = (
                _cells(cases, unit if cases.weight is None else unit * cases.weight),
                0 * largest,
            )
            np.maximum.at(largest, cases.actual, unit)
        return cls(cases.names, rows.sum(axis=1).astype(np.int64), sums, squares, largest)

    def __add__(self, other: Self) -> Self:
        names: dict[str, str] = {}
        for name in (*self.names, *other.names):
            names.setdefault(class_key(name), name)
        one, two = self._laid_out(list(names)), other._laid_out(list(names))
        sums = (first + second for first, second in zip(one[:3], two[:3], strict=True))
        return type(self)(tuple(names.values()), *sums, np.maximum(one[3], two[3]))  # type: ignore[call-arg]

    def _laid_out(self, keys: list[str]) -> list[Values]:
        """The arrays in the order of `keys`, with zeros for the classes that this matrix lacks."""
        places = {class_key(name): place for place, name in enumerate(self.names)}
        order = [places.get(key, -1) for key in keys]
        arrays = (self.rows, self.sums, self.squares, self.largest)
        return [np.pad(array, (0, 1))[np.ix_(*[order] * array.ndim)] for array in arrays]

    @cached_property
    def counts(self) -> Counts:
        """Each class against the rest, along one axis."""
        return _against_rest(self.sums)

    @cached_property
    def squared_counts(self) -> Counts:
        return _against_rest(self.squares)

    def cells(self, place: int) -> Counts:
        """One class against the rest, as `Total`s."""
        other = self.largest.max()
        own = self.largest[place] or other
        parts = zip(self.counts, self.squared_counts, (own, other, own, other), strict=True)
        return Counts(*(Total(sums[place], squares[place], largest) for sums, squares, largest in parts))

    def total(self, amounts: Values) -> Total:
        """The sum over all rows of an amount that each cell has."""
        largest = np.max(amounts * self.largest[:, None])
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
