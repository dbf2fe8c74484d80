"""Schema inference: the statistics of a whole column that decide how its cells are read.

Those of separate batches add up. An engine gathers them in a pass of their own, so that no decimal mark,
date order or name of a level is decided batch by batch.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol, Self, TypeAlias, TypeVar

import polars as pl

from cutline.io.cells import numbers, times
from cutline.io.cells.categories import as_text, count_values
from cutline.schema.formats import Mark
from cutline.stats.additive import Mergeable, MergedBy

HEAD_ROWS = 200  # enough to show how most columns are written, and cheap to send with every Spark task
MOST_VALUES = 100_000  # every batch carries the value counts, so those of an identifier are cut short


class ColumnStatistic(Protocol):
    @classmethod
    def of(cls, column: pl.Series) -> Self: ...

    def __add__(self, other: Self, /) -> Self: ...


AnyStatistic = TypeVar("AnyStatistic", bound=ColumnStatistic)
StatisticKinds: TypeAlias = list[type[ColumnStatistic]]


class NotInferredError(LookupError):
    """A batch asked for a statistic that its engine has not gathered."""


@dataclass(frozen=True)
class InferredSchema:
    """What a batch knows of all the rows: the first ones, and statistics of the columns that have a role."""

    head: pl.DataFrame
    statistics: Mapping[tuple[str, type[ColumnStatistic]], Any] = field(default_factory=dict)
    first_values: dict[str, pl.Series] = field(default_factory=dict)  # by column, once a batch has asked

    def statistic(self, kind: type[AnyStatistic], column: str) -> AnyStatistic:
        if (column, kind) not in self.statistics:
            raise NotInferredError(f"{kind.__name__} of {column!r}")
        found: AnyStatistic = self.statistics[column, kind]
        return found


def present(column: pl.Series) -> pl.Series:
    """The cells that hold a value, tidied."""
    if column.dtype.is_numeric():
        return column.drop_nulls().drop_nans()
    return numbers.tidy(as_text(column)).drop_nulls()


def _add_counts(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    if len(first) > MOST_VALUES:
        return first
    return pl.concat([first, second]).group_by("value").sum().head(MOST_VALUES + 1)


@dataclass(frozen=True)
class ValueCounts(Mergeable):
    """Each value with its number of rows, until there are more than `MOST_VALUES`."""

    counts: Annotated[pl.DataFrame, MergedBy(_add_counts)]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        return cls(count_values(column).head(MOST_VALUES + 1))


@dataclass(frozen=True)
class FirstValues(Mergeable):
    """The first cells that hold a value."""

    cells: Annotated[pl.Series, MergedBy(lambda first, second: pl.concat([first, second]).head(HEAD_ROWS))]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        return cls(present(column.drop_nulls()).head(HEAD_ROWS))


@dataclass(frozen=True)
class DecimalMarks(Mergeable):
    votes: dict[Mark, int]  # the cells that can be read with this mark alone
    commas: int  # cells such as 1,234

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        text = as_text(column)
        text = numbers.bare(text.filter(text.cast(pl.Int64, strict=False).is_null()))
        commas = numbers.fits(text.filter(text.str.contains(",")), "point")
        return cls(numbers.votes(text), int(commas.sum()))


@dataclass(frozen=True)
class Currencies(Mergeable):
    """In the order in which they first appear."""

    signs: Annotated[
        pl.Series, MergedBy(lambda first, second: pl.concat([first, second]).unique(maintain_order=True))
    ]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        text = as_text(column)
        text = text.filter(text.cast(pl.Float64, strict=False).is_null())
        return cls(numbers.currencies(text).drop_nulls().unique(maintain_order=True))


@dataclass(frozen=True)
class NumberRange(Mergeable):
    low: Annotated[float, MergedBy(min)]
    high: Annotated[float, MergedBy(max)]
    count: int
    fractions: int

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        values = times.as_numbers(present(column)).drop_nulls().to_numpy()
        low, high = values.min(initial=math.inf), values.max(initial=-math.inf)
        return cls(low, high, len(values), int((values % 1 != 0).sum()))


@dataclass(frozen=True)
class DistinctDates(Mergeable):
    """Those that are written in digits."""

    parts: Annotated[pl.DataFrame, MergedBy(lambda first, second: pl.concat([first, second]).unique())]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        text = numbers.tidy(times.cut_iso_times(as_text(column)))
        return cls(times.distinct_dates(times.split_times(text)))


@dataclass(frozen=True)
class FirstOffset(Mergeable):
    """The first UTC offset that any time names."""

    minutes: Annotated[int | None, MergedBy(lambda first, _: first)]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        text = as_text(column)
        parts = times.split_times(present(text.filter(times.may_name_zone(text))))
        return cls(next(iter(times.parse_times(parts, "dmy")[1].drop_nulls()), None))
