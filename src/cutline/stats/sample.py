"""The bounded sample of rows, with all its columns, that segments and drift are searched in."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cutline.stats.arrays import (
    Bools,
    Floats,
    Ints,
    Values,
    hash_rows,
    order_by_key,
    ratio,
    run_starts,
    sort_with_order,
)
from cutline.stats.rows import Cases, Levels, taken

FEWEST_ROWS = 10  # a report names no value that fewer rows, or entities, share
MOST_NAMED = 20  # a column with more values is private, unless the user names it
FEW_NUMBERS = 12  # a column with no more values than these may hold codes
LONG_CODE = 100_000  # a whole number of six digits or more may be an account's
_FIRST_ROWS = 5_000  # a common value has enough entities among these, which spares a look at all


@dataclass(frozen=True)
class Opaque:
    """Identifiers, dates or free text: rows can be told apart, but no value is ever shown."""

    ids: Ints
    missing: Bools

    def __getitem__(self, rows: Bools | Ints | slice) -> "Opaque":
        return Opaque(self.ids[rows], self.missing[rows])


SideColumn: TypeAlias = Floats | Levels | Opaque  # a missing number is NaN


@dataclass(frozen=True)
class KnownColumn:
    """What a column held in other rows, so that these are read the same way."""

    is_number: bool
    levels: tuple[str, ...] = ()  # those whose names are known
    has_missing: bool = False

    @staticmethod
    def of(column: Floats | Levels) -> "KnownColumn":
        names = column.names if isinstance(column, Levels) else ()
        return KnownColumn(not isinstance(column, Levels), names, bool(missing_in(column).any()))


def missing_in(column: SideColumn) -> Bools:
    if isinstance(column, Opaque):
        return column.missing
    return column.codes < 0 if isinstance(column, Levels) else np.isnan(column)


def rows_of(column: SideColumn, rows: Bools | Ints | slice) -> SideColumn:
    return taken(column, rows) if isinstance(column, np.ndarray) else column[rows]


def level_sizes(column: Levels, weight: Floats | None = None) -> Floats:
    return np.bincount(column.codes + 1, weight, len(column.names) + 1)[1:].astype(np.float64)


def count_distinct(values: Floats | Ints) -> int:
    return int(np.count_nonzero(run_starts(np.sort(values))))


def single_precision(values: Floats) -> Floats:
    """Which is the same after a trip through text. Zero has one sign, and NaN becomes infinite."""
    with np.errstate(over="ignore"):
        single: Floats = np.fmin(values.astype(np.float32) + np.float32(0), np.float32(np.inf))
    return single


@dataclass(frozen=True)
class Sample:
    cases: Cases
    flagged: Bools
    columns: dict[str, SideColumn]
    stands_for: Floats | None = None  # how many rows of the data each row represents, unless all are here
    roles: dict[str, str] = field(default_factory=dict)  # role: column
    private: frozenset[str] = frozenset()  # columns whose values no report may name
    counters: frozenset[str] = frozenset()  # columns that merely count time
    places: Values = None  # each row's rank in the file, where they are in another order

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Sample":
        return replace(
            self,
            cases=self.cases[rows],
            flagged=self.flagged[rows],
            columns={name: rows_of(column, rows) for name, column in self.columns.items()},
            stands_for=None if self.stands_for is None else self.stands_for[rows],
            places=None if self.places is None else self.places[rows],
        )

    def canonical_order(self, entity: Ints | None) -> Ints:
        """By score, and then by a hash of all that a diagnosis can see.

        Seeded draws then pick the same rows however the file was sorted. `entity` is 0 where missing.
        """
        scores, order = sort_with_order(single_precision(self.cases.score))
        repeats = np.concatenate(([False], scores[1:] == scores[:-1], [False]))
        if len(tied := np.flatnonzero(repeats[1:] | repeats[:-1])):
            keys = hash_rows(self._contents(order[tied], entity)) >> np.uint64(len(tied).bit_length())
            keys |= np.cumsum(~repeats[tied]).astype(np.uint64) << np.uint64(64 - len(tied).bit_length())
            order[tied] = order[tied][np.argsort(keys)]
        return order

    @cached_property
    def file_order(self) -> Ints:
        """The rows as the file had them."""
        return np.arange(len(self)) if self.places is None else sort_with_order(self.places)[1]

    def _contents(self, rows: Ints, entity: Ints | None) -> list[Values]:
        cases = self.cases
        contents: list[Values] = [cases.positive[rows], self.flagged[rows]]
        for one in (cases.weight, *cases.cost_terms, *self.columns.values()):
            if isinstance(one, np.ndarray):
                contents.append(single_precision(one[rows]))
            elif isinstance(one, Levels | Opaque):
                contents.append((one.codes if isinstance(one, Levels) else one.missing)[rows])
        return contents + [one[rows] for one in (cases.time, entity) if one is not None]

    @cached_property
    def weight(self) -> Floats | None:
        """What each row counts for in a total over all the data."""
        if self.cases.weight is None or self.stands_for is None:
            return self.stands_for if self.cases.weight is None else self.cases.weight
        return self.cases.weight * self.stands_for

    def total(self, rows: Bools) -> float:
        count = np.count_nonzero(rows)
        return float(np.einsum("i,i", self.weight, rows) if count and self.weight is not None else count)

    def share(self, rows: Bools) -> float:
        return float(ratio(self.total(rows), self._whole))

    @cached_property
    def _whole(self) -> float:
        return len(self) if self.weight is None else float(self.weight.sum())

    def is_shared(self, rows: Bools) -> bool:
        """Whether these are enough rows, or entities, for a value that they have to be no one's own."""
        if (entity := self.cases.entity) is None:
            return bool(np.count_nonzero(rows) >= FEWEST_ROWS)
        parts = (slice(_FIRST_ROWS), slice(None))
        return any(count_distinct(entity[part][rows[part]]) >= FEWEST_ROWS for part in parts)

    @cached_property
    def effective_rows(self) -> float:
        """The effective size (Kish 1965, Survey Sampling), were the rows of each entity all alike."""
        weight: Values = np.ones(len(self)) if self.weight is None else self.weight
        if self.cases.entity is not None:
            order = order_by_key(self.cases.entity)
            starts = np.flatnonzero(run_starts(self.cases.entity.take(order)))
            weight = unit = np.add.reduceat(weight.take(order), starts, dtype=np.float64)
        elif self.cases.weights_are_counts and self.cases.weight is not None:
            unit = weight / self.cases.weight
        else:
            unit = weight
        return float(ratio(weight.sum() ** 2, np.einsum("i,i", weight, unit)))
