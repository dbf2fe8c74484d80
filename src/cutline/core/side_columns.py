"""The columns beside the label and the score, free of any engine."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.cases import Levels

FEWEST_ROWS = 10  # a report names no value that fewer rows, or entities, share
MOST_NAMED = 20  # a column with more values is private, unless the user names it
LONG_CODE = 100_000  # a whole number of six digits or more may be an account's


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


def level_sizes(column: Levels, weight: Floats | None = None) -> Floats:
    return np.bincount(column.codes + 1, weight, len(column.names) + 1)[1:].astype(np.float64)


def count_distinct(values: Floats | Ints) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
