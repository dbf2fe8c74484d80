"""Schema inference."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import polars as pl

from cutline.io.cells import numbers, times
from cutline.io.cells.categories import as_text, count_values
from cutline.schema.formats import Mark
from cutline.stats.additive import Mergeable, MergedBy

if TYPE_CHECKING:
    from cutline.io.table import Table

Found = TypeVar("Found")
Question: TypeAlias = tuple[Callable[..., Any], str]  # a clue, and the column to gather it from

HEAD_ROWS = 200

MOST_VALUES = 100_000


class UnknownError(Exception):
    """Its one argument is the question."""


@dataclass
class InferredSchema:
    """True only while its batch is being summarised. Rows that are kept for later stand by themselves."""

    head: pl.DataFrame = field(default_factory=pl.DataFrame)
    answers: dict[Question, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.head.width > 0

    def answer(self, clue: Callable[..., Found], column: str) -> Found:
        if (clue, column) not in self.answers:
            raise UnknownError((clue, column))
        found: Found = self.answers[clue, column]
        return found

    def close(self) -> None:
        self.head, self.answers = pl.DataFrame(), {}


def _add_counts(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    if len(first) > MOST_VALUES:
        return first
    return pl.concat([first, second]).group_by("value").sum().head(MOST_VALUES + 1)


@dataclass(frozen=True)
class Values(Mergeable):
    """Each value with its number of rows, until there are more than `MOST_VALUES`."""

    counts: Annotated[pl.DataFrame, MergedBy(_add_counts)]

    @staticmethod
    def of(table: "Table", name: str) -> "Values":
        return Values(count_values(table.column(name)).head(MOST_VALUES + 1))


@dataclass(frozen=True)
class Leading(Mergeable):
    """The first cells that hold a value."""

    cells: Annotated[pl.Series, MergedBy(lambda first, second: pl.concat([first, second]).head(HEAD_ROWS))]

    @staticmethod
    def of(table: "Table", name: str) -> "Leading":
        return Leading(present(table.column(name)).head(HEAD_ROWS))


def present(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column.drop_nulls().drop_nans()
    return numbers.tidy(as_text(column)).drop_nulls()


@dataclass(frozen=True)
class Marks(Mergeable):
    votes: dict[Mark, int]
    commas: int  # cells such as 1,234

    @staticmethod
    def of(table: "Table", name: str) -> "Marks":
        text = numbers.bare(as_text(table.column(name)))
        commas = numbers.fits(text.filter(text.str.contains(",")), "point")
        return Marks(numbers.votes(text), int(commas.sum()))


@dataclass(frozen=True)
class Currencies(Mergeable):
    """In the order in which they first appear."""

    signs: Annotated[
        pl.Series, MergedBy(lambda first, second: pl.concat([first, second]).unique(maintain_order=True))
    ]

    @staticmethod
    def of(table: "Table", name: str) -> "Currencies":
        return Currencies(
            numbers.currencies(as_text(table.column(name))).drop_nulls().unique(maintain_order=True)
        )


@dataclass(frozen=True)
class Span(Mergeable):
    low: Annotated[float, MergedBy(min)]
    high: Annotated[float, MergedBy(max)]
    count: int
    fractions: int

    @staticmethod
    def of(table: "Table", name: str) -> "Span":
        cells = present(table.column(name))
        values = (
            (cells.cast(pl.Float64) if cells.dtype.is_numeric() else times.as_numbers(cells))
            .drop_nulls()
            .to_numpy()
        )
        return Span(
            values.min(initial=math.inf),
            values.max(initial=-math.inf),
            len(values),
            int((values % 1 != 0).sum()),
        )


@dataclass(frozen=True)
class Dates(Mergeable):
    """The distinct dates that are written in digits."""

    parts: Annotated[pl.DataFrame, MergedBy(lambda first, second: pl.concat([first, second]).unique())]

    @staticmethod
    def of(table: "Table", name: str) -> "Dates":
        return Dates(times.distinct_dates(times.split_times(numbers.tidy(as_text(table.column(name))))))
