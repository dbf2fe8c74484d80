"""Validated rows as plain arrays, with the roles that all tasks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np

from cutline.language.text import normalise
from cutline.stats.additive import Mergeable, MergedBy
from cutline.stats.arrays import (
    BLOCK_ROWS,
    Bools,
    Floats,
    Ints,
    Times,
    Values,
    is_rising,
    order_by_code,
    spread,
)
from cutline.stats.clusters import Clusters
from cutline.stats.costs import CostMatrix, CostTerms
from cutline.stats.days import Calendar, DailyRows
from cutline.stats.labels import AS_DIGIT
from cutline.stats.moments import Moments


@dataclass(frozen=True)
class Levels:
    """A column of categories: `names[codes[i]]` is row i's value, and the code -1 means missing."""

    codes: Ints
    names: tuple[str, ...]
    merges_case: bool = False  # whether some level is written in several letter cases
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the levels that are bins

    def __getitem__(self, rows: Bools | Ints | slice) -> "Levels":
        return Levels(self.codes[rows], self.names, self.merges_case, self.bounds)

    @staticmethod
    def concatenated(parts: Sequence["Levels"]) -> "Levels":
        """Batches share their names, unless these are very many."""
        if all(one.names == parts[0].names for one in parts):
            return replace(parts[0], codes=np.concatenate([one.codes for one in parts]))
        names = {name: code for code, name in enumerate(dict.fromkeys(chain(*(one.names for one in parts))))}
        codes = [np.array([*map(names.get, one.names), -1], one.codes.dtype).take(one.codes) for one in parts]
        return replace(parts[0], codes=np.concatenate(codes), names=tuple(names))

    def members(self) -> Iterator[tuple[str | None, Ints]]:
        """Each value that occurs, `None` for missing, with the positions of its rows."""
        order, starts = order_by_code(self.codes + 1, len(self.names) + 1)
        parts = np.split(order, starts[1:-1])
        return ((name, rows) for name, rows in zip((None, *self.names), parts, strict=True) if len(rows))


def merging_case(columns: Mapping[str, Levels]) -> list[str]:
    return [name for name, levels in columns.items() if levels.merges_case]


@dataclass(frozen=True, kw_only=True)
class Rows(ABC):
    """The roles that every task shares, with one entry for each row. Weights are above zero."""

    is_divisible: ClassVar[bool] = True  # whether a part of them has all that the whole has

    weight: Floats | None = None
    weights_are_counts: bool = False  # of identical rows; otherwise they are sampling weights
    entity: Ints | None = None  # equal numbers for the rows of one customer, card or patient
    time: Times | None = None
    times_are_months: bool = False  # each is then the first day of one
    groups: dict[str, Levels] = field(default_factory=dict)
    are_independent: bool = False  # whether they are taken to be, whatever their days
    labelled: Bools | None = None  # in live data, where labels may not have arrived
    label_weight: Floats | None = None  # where live labels are a sample: what a row stands for, or 0
    place: Ints | None = None  # where rows are streamed: which of the source's each one is
    # Sorting by entity is slow, so copies with other scores or labels share it.
    _clusters: list[Any] = field(default_factory=list, repr=False, compare=False)

    @abstractmethod
    def __len__(self) -> int: ...

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return taken(self, rows)

    def blocks(self) -> list[Self]:
        """Parts that fit the cache and split no entity. Rows that are not entity by entity stay whole."""
        count = len(self) // (3 * BLOCK_ROWS)  # smaller ones keep threads waiting for the interpreter
        if count < 2 or not self.is_divisible:
            return [self]
        starts = np.arange(count) * len(self) // count
        if self.entity is not None:
            if not is_rising(hashes := spread(self.entity)):
                return [self]
            starts = np.unique(hashes.searchsorted(hashes[starts]))
        return [self[start:stop] for start, stop in pairwise([*starts.tolist(), len(self)])]

    @property
    def shared(self) -> dict[str, Any]:
        """These roles as keywords, for the same rows under another task."""
        return {item.name: getattr(self, item.name) for item in fields(Rows)}

    def as_sampled(self) -> Self:
        """The rows that were drawn to be labelled, with their weights. Without a sample, those are all."""
        if self.label_weight is None:
            return self
        weight = self.label_weight if self.weight is None else self.label_weight * self.weight
        return replace(self, weight=weight, weights_are_counts=False, label_weight=None)[
            self.label_weight > 0
        ]

    @property
    def counts(self) -> Floats | None:
        """The weights, where they are counts of identical rows."""
        return self.weight if self.weights_are_counts else None

    @property
    def unit(self) -> Values:
        """What each independent row weighs."""
        return 1.0 if self.weight is None or self.weights_are_counts else self.weight

    @property
    def clusters(self) -> Clusters:
        kept = self._clusters[:]  # a copy, since batches may run in several threads
        if not (kept and kept[0] is self.entity and kept[1] is self.time):
            self._clusters[:] = kept = [self.entity, self.time, Clusters.of(self.entity, self.time)]
        clusters: Clusters = kept[2]
        return clusters

    def without_entities(self) -> Self:
        return replace(self, entity=None, _clusters=[])

    def as_independent(self) -> Self:
        return replace(self, entity=None, are_independent=True)

    def levels(self, column: str) -> Levels:
        """Of a group column, which a policy may name in another letter case."""
        by_key = {normalise(name): one for name, one in self.groups.items()}
        return self.groups.get(column) or by_key[normalise(column)]

    def moments(self, influence: Floats, calendar: Calendar | None) -> Moments:
        """`influence` is that of one unit of each row's weight."""
        return self.clusters.moments(influence, self.weight, self.weights_are_counts, calendar)


AnyRows = TypeVar("AnyRows", bound=Rows)


Holder = TypeVar("Holder")


def with_arrays(holder: Holder, change: Callable[[Any], Any], kind: type = np.ndarray) -> Holder:
    """Rows, or a collection of them, with each array changed. One that several share is changed once."""
    result: Holder = _changed(holder, change, kind, {})
    return result


def taken(holder: Holder, rows: Bools | Ints | slice) -> Holder:
    """Some rows of each array. `take` is faster than indexing."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind != "b":
        return with_arrays(holder, lambda column: column.take(rows, axis=0))
    return with_arrays(holder, lambda column: column[rows])


def concatenated(parts: Sequence[Holder]) -> Holder:
    """The reverse of taking parts: of rows, or of collections of them that are alike."""
    result: Holder = _concatenated(parts, {})
    return result


def _concatenated(parts: Sequence[Any], done: dict[int, Any]) -> Any:
    first = parts[0]
    if isinstance(first, Levels):
        return Levels.concatenated(parts)
    if isinstance(first, Rows):
        names = [item.name for item in fields(first)]
        return type(first)(
            **{name: _concatenated([getattr(one, name) for one in parts], done) for name in names}
        )
    if isinstance(first, dict):
        return {key: _concatenated([one[key] for one in parts], done) for key in first}
    if isinstance(first, tuple) and first and not isinstance(first[0], str):
        return tuple(_concatenated(own, done) for own in zip(*parts, strict=True))
    if id(first) not in done and any(isinstance(one, np.ndarray) for one in parts):
        done[id(first)] = np.concatenate(parts)
    return done.get(id(first), first)


def _changed(value: Any, change: Callable[[Any], Any], kind: type, done: dict[int, Any]) -> Any:
    if isinstance(value, Rows | Levels):
        parts = {item.name: getattr(value, item.name) for item in fields(value)}
        return type(value)(**_changed(parts, change, kind, done))
    if isinstance(value, dict):
        return {key: _changed(one, change, kind, done) for key, one in value.items()}
    if isinstance(value, tuple) and value and not isinstance(value[0], str):  # names may be many
        return tuple(_changed(one, change, kind, done) for one in value)
    if not isinstance(value, (kind, list)):
        return value
    if id(value) not in done:
        done[id(value)] = [] if isinstance(value, list) else change(value)  # a list is a cache
    return done[id(value)]


@dataclass(frozen=True)
class RowSummary(Mergeable):
    """How many rows there are, and which days they cover."""

    rows: int
    first: Annotated[np.datetime64 | None, MergedBy(min)]
    last: Annotated[np.datetime64 | None, MergedBy(max)]
    daily: DailyRows | None
    has_entities: Annotated[bool, MergedBy(max)]
    is_clustered: Annotated[bool, MergedBy(max)]  # by entity or by day
    weights_are_counts: Annotated[bool, MergedBy(max)] = field(default=False, kw_only=True)
    times_are_months: Annotated[bool, MergedBy(min)] = field(default=False, kw_only=True)
    counted_rows: float = field(kw_only=True)  # `rows`, but a weight that is a count stands for that many

    @classmethod
    def covering(cls, rows: Rows, **own: Any) -> Self:
        """`own` are a subclass's fields."""
        times, has_entities = rows.time if len(rows) else None, rows.entity is not None
        counts = rows.counts
        own |= {"weights_are_counts": counts is not None, "times_are_months": rows.times_are_months}
        own |= {"counted_rows": len(rows) if counts is None else float(counts.sum(dtype=np.float64))}
        if times is None:
            return cls(len(rows), None, None, None, has_entities, has_entities, **own)
        daily = DailyRows.of(times, counts)
        first, last = (end(times.view(np.int64)).view(times.dtype) for end in (np.min, np.max))  # faster
        return cls(len(rows), first, last, daily, has_entities, not rows.are_independent, **own)

    @cached_property
    def calendar(self) -> Calendar | None:
        if self.first is None or self.last is None or self.daily is None:
            return None
        return Calendar.of(self.daily, self.first, self.last, are_months=self.times_are_months)

    @property
    def days(self) -> int | None:
        return self.calendar.days if self.calendar else None

    @property
    def mean_days(self) -> float | None:
        return self.calendar.mean_days if self.calendar else None


@dataclass(frozen=True)
class Cases(Rows):
    """Of two classes. Scores are finite, and costs finite and not negative."""

    positive: Bools
    score: Floats  # what a threshold applies to
    fp_cost: Floats | float | None = None
    fn_cost: Floats | float | None = None
    tier: Floats | None = None  # the values of the policy's tier column
    model_score: Floats | None = None  # where a rule has put something else in `score`
    is_negated: bool = field(default=False, kw_only=True)  # whether `score` was, since lower is positive
    per_alert: Floats | float | None = None
    recovered: Floats | float | None = None
    model_is_negated: bool = field(default=False, kw_only=True)  # the same of `model_score`

    def __len__(self) -> int:
        return len(self.positive)

    @property
    def cost_terms(self) -> CostTerms:
        return CostTerms(self.fp_cost, self.fn_cost, self.per_alert, self.recovered)

    @property
    def costs(self) -> CostMatrix | None:
        return None if self.fp_cost is None or self.fn_cost is None else CostMatrix.of(*self.cost_terms)

    def tiers(self, edges: tuple[float, ...]) -> Ints:
        """Each row's tier. A value equal to an edge belongs to the tier above."""
        assert self.tier is not None
        return np.searchsorted(edges, self.tier, side="right")

    @property
    def probability(self) -> Floats:
        """Of a positive, if the scores are probabilities. Where lower is positive they are a negative's."""
        if self.model_score is not None:
            return 1 + self.model_score if self.model_is_negated else self.model_score
        return 1 + self.score if self.is_negated else self.score

    def with_model_scores(self) -> "Cases":
        """As they were before a rule put something else in `score`."""
        if self.model_score is None:
            return self
        own = replace(self, score=self.model_score, is_negated=self.model_is_negated)
        return replace(own, model_score=None, model_is_negated=False)

    def flagged(self, threshold: float) -> Bools:
        """Compared at the scores' own precision, as `score >= threshold` is in NumPy and Polars."""
        return self.score >= float(threshold)


def class_key(name: object) -> str:
    """One key for all spellings of a class."""
    key = normalise(name)
    return AS_DIGIT.get(key, key)


@dataclass(frozen=True)
class ClassCases(Rows):
    """`actual` and `predicted` are places in `names`. `scores` has a column for each name, or none."""

    names: tuple[str, ...]
    actual: Ints
    predicted: Ints
    scores: tuple[Floats, ...] = ()

    def __len__(self) -> int:
        return len(self.actual)

    @cached_property
    def places(self) -> dict[str, int]:
        """Of each class, by its key."""
        return {class_key(name): place for place, name in enumerate(self.names)}

    def against_rest(self, key: str, *, scored: bool = True) -> Cases:
        """One class as a binary problem: with its scores, or with its predictions as 1 and 0."""
        place = self.places.get(key, -1)
        score = self.scores[place] if scored else (self.predicted == place).astype(np.float32)
        return Cases(self.actual == place, score, **self.shared)

    @property
    def given_to_actual(self) -> Floats:
        """Each row's score for its own class."""
        own = np.zeros(len(self.actual))
        for place, column in enumerate(self.scores):
            np.copyto(own, column, where=self.actual == place)
        return own
