"""Cells as they were read, with the file and row that each came from, and the errors that name that row."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io import headers
from cutline.io.cells import numbers
from cutline.io.cells.categories import blanked, parse_ids, separate_missing
from cutline.io.cells.inference import HEAD_ROWS, AnyStatistic, FirstValues, InferredSchema, present
from cutline.io.roles import Reading
from cutline.language.catalog import Translator
from cutline.schema.formats import ColumnFormat, Mark
from cutline.schema.result import Joined, Repeats, SheetState
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.rows import Levels

AnyTable = TypeVar("AnyTable", bound="RawTable")

_SAME_CHECK = {"data.cell.other_mark": "data.cell.not_number"}  # one check, worded after its first row
FILE_STRIDE = np.int64(1_000_000_000_039)  # odd, so that its low bits tell files apart too


@dataclass(frozen=True, eq=False)
class RawTable:
    """Accessors take a column's name in any letter case. Their arrays may be read-only."""

    frame: pl.DataFrame
    name: str = ""  # empty for data in memory
    reading: Reading = field(default_factory=Reading)
    rows: int | Ints = 1  # each row's number in its source, or the first of an unbroken run
    files: Levels | None = None  # each row's file, where there are several
    encoding: str | None = None  # where it is not UTF-8
    separator: str | None = None
    complete: bool = True  # whether every column of the source was read
    roles: dict[str, str] = field(default_factory=dict)  # role: column, for the columns asked for
    unnamed: dict[str, str] = field(default_factory=dict)  # column: role, for bare arrays
    schema: InferredSchema | None = None  # where this is one batch of many
    labels: "LabelIndex | None" = None  # where they were joined from a second table
    repeats: Repeats | None = None

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        """Parse columns before taking a few rows: those alone may not show the date order or decimal mark."""
        if isinstance(rows, slice):
            frame = self.frame[rows]
        else:
            frame = self.frame.filter(pl.Series(rows)) if rows.dtype == np.bool_ else self.frame[rows]
        files = None if self.files is None else self.files[rows]
        if isinstance(self.rows, int) and isinstance(rows, slice) and rows.step is None:
            return replace(self, frame=frame, rows=self.rows + rows.indices(len(self))[0], files=files)
        return replace(self, frame=frame, rows=self.row_numbers[rows], files=files)

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    @property
    def is_batch(self) -> bool:
        """Whether these rows are one batch of many."""
        return self.schema is not None

    @property
    def row_numbers(self) -> Ints:
        """As a spreadsheet shows them. Where there is no header row, the first row is 1."""
        return np.arange(self.rows, self.rows + len(self)) if isinstance(self.rows, int) else self.rows

    @property
    def places(self) -> Ints:
        """Numbers that rise through the whole data, also where each file's rows are numbered afresh."""
        return self.row_numbers + self.files.codes * FILE_STRIDE if self.files else self.row_numbers

    @property
    def joined(self) -> Joined | None:
        return self.labels.joined if self.labels else None

    def group_column(self, name: str) -> str:
        """The column of a `by` name. Values that came as an array may be kept under another."""
        return self.roles.get(f"by {name}", name)

    def resolve(self, name: str) -> str:
        return name if name in self._names else headers.resolve(name, self.columns, self.name)

    @cached_property
    def _names(self) -> frozenset[str]:
        """Polars lists all the names anew each time that it is asked for one."""
        return frozenset(self.frame.columns)

    def column(self, name: str) -> pl.Series:
        """The cells as they were read, null where `--missing` says so."""
        return self._cells(self.frame, name)

    def missing(self, name: str) -> Bools:
        """Blank cells, NaN, and words such as `NA`."""
        column = self.column(name)
        if column.dtype.is_float():
            return column.is_nan().fill_null(True).to_numpy()
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = parse_ids(column)
        return column.is_null().to_numpy()

    def ids(self, name: str) -> Ints:
        """Equal for equal values, also between tables. Each missing value differs from all others."""
        column = self.column(name)
        if column.dtype == pl.String:
            self.refuse(name, column.str.contains(r"^[0-9][.,][0-9]+E\+[0-9]{2}$"), "data.cell.rounded_id")
        if not (ids := parse_ids(column)).has_nulls():
            return ids.to_numpy()
        salt = f"{self.name} {self[:5].places} {[one.to_physical().to_list() for one in self.frame.head(5)]}"
        return separate_missing(ids, salt).to_numpy()

    def place(self, name: str, source: str | None = None) -> str:
        """Words for where a column is, to begin an error with."""
        column, source = self.resolve(name), source or self.name
        if self.labels and column == self.labels.column:
            return self.labels.table.place(self.labels.table.columns[0])
        if column in self.unnamed:
            return Translator()("data.place.given", role=self.unnamed[column])
        return Translator()(
            "data.place.file" if source else "data.place.column", source=source, column=column
        )

    def refuse(self, name: str, bad: Bools | pl.Series, key: str, /, **values: Any) -> None:
        """Raises the sentence `key` for the first bad row, if there is one.

        The sentence can use `{where}` (file, column and row), `{value}` and `{more}` (how many more).
        """
        if not bad.any():
            return
        found = np.flatnonzero(bad.fill_null(False).to_numpy() if isinstance(bad, pl.Series) else bad)
        first = int(found[0])
        row = replace(self[first : first + 1], schema=None)  # it may travel back from an executor
        raise RowError(BadRows(row, len(found), self.resolve(name), key, values))

    def statistic(self, kind: type[AnyStatistic], name: str) -> AnyStatistic:
        """Of the whole column. A batch has only those that the column's roles need."""
        return self.schema.statistic(kind, self.resolve(name)) if self.schema else kind.of(self.column(name))

    @cached_property
    def _head(self) -> pl.DataFrame:
        return self.schema.head if self.schema else self.frame.head(HEAD_ROWS)

    def head(self, name: str) -> pl.Series:
        """The first cells of the whole data."""
        return self._cells(self._head, name)

    def format_of(self, name: str) -> ColumnFormat:
        """How the earlier data wrote this column."""
        return self.reading.formats[self.resolve(name)]

    def _cells(self, frame: pl.DataFrame, name: str) -> pl.Series:
        """Without the name: Polars takes one such as `*` for a pattern."""
        column = frame.get_column(self.resolve(name)).alias("")
        missing = (*self.reading.missing, *self.format_of(name).missing)
        return blanked(column, missing) if missing else column

    def first_values(self, name: str) -> pl.Series:
        """The first cells that hold a value, tidied."""
        known = self.schema.first_values if self.schema else {}
        if name not in known:
            known[name] = present(self.head(name))
        first = known[name]
        return first if len(first) else self.statistic(FirstValues, name).cells

    @cached_property
    def decimal_marks(self) -> set[Mark]:
        """The decimal marks that the first rows of all columns show."""
        cells = numbers.bare(pl.concat([pl.Series(dtype=pl.String), *self._head.select(pl.col(pl.String))]))
        return {mark for mark, count in numbers.votes(cells).items() if count}


@dataclass(frozen=True, eq=False)
class LabelIndex:
    """One label for each ID, in order of ID. It travels to Spark's executors."""

    ids: Ints
    table: RawTable  # the labels as they were read, row for row, and then any weights as numbers
    repeated: int
    role: str
    id_column: str  # in the data
    column: str  # the name that the labels take in the data
    joined: Joined | None = None  # once the matches are counted
    weight_column: str | None = None  # the name that a sample's weights take in the data
    state: SheetState | None = None  # of such a sample

    @property
    def columns(self) -> list[str]:
        """Those that it adds."""
        return [self.column, *filter(None, [self.weight_column])]

    @property
    def weights(self) -> Floats:
        """Of a sample, row for row."""
        return self.table.frame.to_series(1).to_numpy()

    def places(self, table: RawTable) -> Ints:
        """Where each row's label is in this index, or -1."""
        ids = table.ids(self.id_column)
        if not len(self.ids):
            return np.full(len(ids), -1)
        order, places = np.argsort(ids), np.empty(len(ids), np.intp)  # sorted queries stay in the cache
        places[order] = np.minimum(self.ids.searchsorted(ids[order]), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, places, -1)

    def count_matches(self, table: RawTable) -> Ints:
        """How many rows each label goes to."""
        return np.bincount(self.places(table) + 1, minlength=len(self.ids) + 1)[1:].astype(np.int32)

    def join(self, table: AnyTable) -> AnyTable:
        """Adds the labels, with null for a row that has none, and any weights, with 0 for one not sampled."""
        places = pl.Series(self.places(table))
        labels, *weights = (one.gather(places.set(places < 0, None)) for one in self.table.frame)
        frame, roles = table.frame.with_columns(labels.alias(self.column)), {self.role: self.column}
        if self.weight_column:
            frame = frame.with_columns(weights[0].fill_null(0).alias(self.weight_column))
            roles["weight"] = self.weight_column
        return replace(table, frame=frame, roles=table.roles | roles, labels=self)


@dataclass(frozen=True)
class BadRows:
    """The rows that fail one check. They add up over batches to the error that all the data would give."""

    first: RawTable  # of one row
    count: int
    column: str
    key: str
    values: dict[str, Any]

    def __add__(self, other: Self) -> Self:
        return replace(min(self, other, key=lambda rows: rows.position), count=self.count + other.count)

    @property
    def check(self) -> tuple[str, str]:
        return self.column, _SAME_CHECK.get(self.key, self.key)

    @property
    def position(self) -> int:
        return int(self.first.places[0])


class RowError(InputError):
    def __init__(self, rows: BadRows) -> None:
        self.rows, rows = rows, _at_its_source(rows)
        table, row, say = rows.first, int(rows.first.row_numbers[0]), Translator()
        place = table.place(rows.column, table.files.names[table.files.codes[0]] if table.files else None)
        where = say(
            "data.place.row" if table.name else "data.place.position", place=place, row=row, at=row - 1
        )
        more = say("data.place.more", count=rows.count - 1) if rows.count > 1 else ""
        value = headers.shorten(table.column(rows.column)[0])
        super().__init__(rows.key, where=where, value=value, more=more, **rows.values)


def _at_its_source(rows: BadRows) -> BadRows:
    """A bad label that was joined is at fault in the table of labels. One that is absent is its ID's."""
    index = rows.first.labels
    if index is None or rows.column != index.column:
        return rows
    if (place := int(index.places(rows.first)[0])) < 0:
        values = {"labels": headers.describe(index.table.name)}
        return replace(rows, column=index.id_column, key="data.join.no_label", values=values)
    first = index.table[place : place + 1]
    return replace(rows, first=first, column=first.columns[0])
