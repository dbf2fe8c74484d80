"""Validated rows as plain arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cutline.language.text import normalise
from cutline.stats.arrays import Bools, Floats, Ints, Times, Values
from cutline.stats.clusters import Clusters
from cutline.stats.labels import AS_DIGIT


@dataclass(frozen=True)
class Levels:
    """A column of categories: `names[codes[i]]` is row i's value, and the code -1 means missing."""

    codes: Ints
    names: tuple[str, ...]
    merges_case: bool = False  # whether some level is written in several letter cases

    def __getitem__(self, rows: Bools | Ints | slice) -> "Levels":
        return Levels(self.codes[rows], self.names, self.merges_case)

    def members(self) -> Iterator[tuple[str | None, Ints]]:
        """Each value that occurs, `None` for missing, with the positions of its rows."""
        narrow = self.codes.astype(np.min_scalar_type(-len(self.names) - 1))  # radix sort needs 16 bits
        sizes = np.bincount(self.codes + 1, minlength=len(self.names) + 1)
        parts = np.split(np.argsort(narrow, kind="stable"), np.cumsum(sizes)[:-1])
        return ((name, rows) for name, rows in zip((None, *self.names), parts, strict=True) if len(rows))


def merging_case(columns: Mapping[str, Levels]) -> list[str]:
    return [name for name, levels in columns.items() if levels.merges_case]


@dataclass(frozen=True)
class Cases:
    """One entry per row. Scores are finite, weights above zero, and costs finite and not negative."""

    positive: Bools
    score: Floats
    weight: Floats | None = None
    entity: Ints | None = None  # equal numbers for the rows of one customer, card or patient
    time: Times | None = None
    fp_cost: Floats | float | None = None
    fn_cost: Floats | float | None = None
    tier: Floats | None = None  # the values of the policy's tier column
    groups: dict[str, Levels] = field(default_factory=dict)
    weights_are_counts: bool = False  # of identical rows; otherwise they are sampling weights
    # Sorting by entity is slow, so copies with other scores or labels share it.
    _clusters: list[Any] = field(default_factory=list, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.positive)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        columns = {item.name: getattr(self, item.name) for item in fields(self)}
        columns |= {name: column[rows] for name, column in columns.items() if isinstance(column, np.ndarray)}
        columns["groups"] = {name: levels[rows] for name, levels in self.groups.items()}
        columns["_clusters"] = []
        return type(self)(**columns)

    @property
    def clusters(self) -> Clusters:
        kept = self._clusters[:]  # a copy, since batches may run in several threads
        if not (kept and kept[0] is self.entity and kept[1] is self.time):
            self._clusters[:] = kept = [self.entity, self.time, Clusters.of(self.entity, self.time)]
        clusters: Clusters = kept[2]
        return clusters

    def tiers(self, edges: tuple[float, ...]) -> Ints:
        """Each row's tier. A value equal to an edge belongs to the tier above."""
        assert self.tier is not None
        return np.searchsorted(edges, self.tier, side="right")

    def flagged(self, threshold: float) -> Bools:
        """Compared at the scores' own precision, as `score >= threshold` is in NumPy and Polars."""
        return self.score >= float(threshold)


def levels_of(column: str, cases: Cases) -> Levels:
    return (
        cases.groups.get(column)
        or {normalise(name): one for name, one in cases.groups.items()}[normalise(column)]
    )


def class_key(name: object) -> str:
    """One key for all spellings of a class."""
    key = normalise(name)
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
