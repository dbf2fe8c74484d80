"""Rows as they were read, with typed and validated access to their columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io import headers
from cutline.io.cells import numbers, times
from cutline.io.cells.categories import blanked, count_values, parse_ids, parse_levels, separate_missing
from cutline.io.cells.inference import HEAD_ROWS, MOST_VALUES, InferredSchema, Leading, Values, present
from cutline.io.cells.numbers import second_elements
from cutline.io.number_columns import read_text_numbers
from cutline.io.raw_table import BadRows, RowError
from cutline.io.roles import Reading
from cutline.io.time_columns import read_times
from cutline.language.catalog import Translator
from cutline.language.text import normalise
from cutline.schema.formats import ColumnFormat, Mark
from cutline.schema.result import Joined, Repeats
from cutline.stats.arrays import Bools, Floats, Ints, Times
from cutline.stats.labels import case_variants
from cutline.stats.rows import Levels

if TYPE_CHECKING:
    from cutline.io.opening import LabelIndex

Found = TypeVar("Found")

_FILE_STRIDE = np.int64(1_000_000_000_039)  # odd, so that its low bits tell files apart too


@dataclass(frozen=True, eq=False)
class Table:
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
    whole: InferredSchema = field(default_factory=InferredSchema)  # where this is one batch of many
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
        return bool(self.whole)

    @property
    def row_numbers(self) -> Ints:
        """As a spreadsheet shows them. Where there is no header row, the first row is 1."""
        return np.arange(self.rows, self.rows + len(self)) if isinstance(self.rows, int) else self.rows

    @property
    def places(self) -> Ints:
        """Numbers that rise through the whole data, also where each file's rows are numbered afresh."""
        return self.row_numbers + self.files.codes * _FILE_STRIDE if self.files else self.row_numbers

    @property
    def joined(self) -> Joined | None:
        return self.labels.joined if self.labels else None

    def group_column(self, name: str) -> str:
        """The column of a `by` name. Values that came as an array may be kept under another."""
        return self.roles.get(f"by {name}", name)

    def resolve(self, name: str) -> str:
        return name if name in self.frame else headers.resolve(name, self.columns, self.name)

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

    def numbers(self, name: str) -> Floats:
        """Float32 stays float32, and all else becomes float64. Missing is NaN."""
        column = self.column(name)
        if column.dtype.is_nested():
            if (second := second_elements(column)) is None:
                raise InputError("data.column.nested", place=self.place(name))
            column = second
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return numbers.as_floats(column).to_numpy()
        return read_text_numbers(self, name).to_numpy()

    def times(self, name: str) -> Times:
        """In microseconds, as the clocks of the data's own zone show them. Missing is NaT."""
        return read_times(self, name)[0].to_numpy()

    def levels(self, name: str, known: Sequence[str] = ()) -> Levels:
        """Blanks and words such as `NULL` are missing, unless they are `known`. `NA` may be North America."""
        return self._levels(name, labels=False, known=known)

    def classes(self, name: str) -> Levels:
        """The levels of a column of labels, where `NA`, `.` and `?` are missing too."""
        levels = self._levels(name, labels=True)
        keys = [normalise(level) for level in levels.names]
        if len(set(keys)) < len(keys):  # classes are matched to predictions and policies in any letter case
            twins = next(iter(sorted(map(sorted, case_variants(levels.names).values()))))
            raise InputError("data.label.case", place=self.place(name), names=twins)
        if normalise(self.resolve(name)) in keys:
            titles = [one.str.strip_chars() == one.name for one in self.frame if one.dtype == pl.String]
            count = sum((one.fill_null(False).to_numpy() for one in titles), np.zeros(len(self)))
            self.refuse(name, count > max(self.frame.width / 2, 1), "data.cell.header")
        return levels

    def value_counts(self, name: str) -> pl.DataFrame:
        """Each `value` and its `count` in the whole data. Batches list few more than `MOST_VALUES`."""
        return self.clue(Values.of, name).counts if self.whole else count_values(self.column(name))

    def ids(self, name: str) -> Ints:
        """Equal for equal values, also between tables. Each missing value differs from all others."""
        column = self.column(name)
        if column.dtype == pl.String:
            self.refuse(name, column.str.contains(r"^[0-9][.,][0-9]+E\+[0-9]{2}$"), "data.cell.rounded_id")
        salt = f"{self.name} {self[:5].places} {[one.to_physical().to_list() for one in self.frame.head(5)]}"
        return separate_missing(parse_ids(column), salt).to_numpy()

    def entities(self) -> Ints | None:
        """The `ids` of the entity column or, failing one, of the identifier with which rows repeat."""
        name = self.roles.get("entity", self.repeats.column if self.repeats else None)
        return None if name is None else self.ids(name)

    def holds(self, name: str) -> Literal["numbers", "times", "text"]:
        """The accessor that suits a column and will not raise: `numbers`, `times`, or `levels` for text."""
        column = self.column(name)
        if column.dtype.is_numeric():
            return "numbers"
        if column.dtype in (pl.Date, pl.Datetime):
            return "times"
        if column.dtype != pl.String:
            return "text"
        sample = self.leading(name)
        if sample.is_empty() or sample.str.contains("^0[0-9]+$").any():  # codes, such as postcodes
            return "text"
        bare = numbers.bare(sample)
        if (numbers.fits(bare, "point") | numbers.fits(bare, "comma")).all():
            return "text" if self.clue(_not_numbers, name) else "numbers"
        return "times" if times.look_like_times(sample) and not self.clue(_not_times, name) else "text"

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
        raise RowError(BadRows(self[first : first + 1], len(found), self.resolve(name), key, values))

    def clue(self, clue: Callable[["Table", str], Found], name: str) -> Found:
        """What the whole column shows."""
        return self.whole.answer(clue, self.resolve(name)) if self.whole else clue(self, name)

    @property
    def _head(self) -> pl.DataFrame:
        return self.whole.head if self.whole else self.frame.head(HEAD_ROWS)

    def head(self, name: str) -> pl.Series:
        """The first cells of the whole data."""
        return self._cells(self._head, name)

    def format_of(self, name: str) -> ColumnFormat:
        """How the earlier data wrote this column."""
        return self.reading.formats[self.resolve(name)]

    def _cells(self, frame: pl.DataFrame, name: str) -> pl.Series:
        """Without the name: Polars takes one such as `*` for a pattern."""
        column = frame[self.resolve(name)].alias("")
        missing = (*self.reading.missing, *self.format_of(name).missing)
        return blanked(column, missing) if missing else column

    def leading(self, name: str) -> pl.Series:
        """The first cells that hold a value, tidied."""
        first = present(self.head(name))
        return first if len(first) else self.clue(Leading.of, name).cells

    def _levels(self, name: str, *, labels: bool, known: Sequence[str] = ()) -> Levels:
        counts = self.value_counts(name)
        if not self.whole or len(counts) <= MOST_VALUES:
            return parse_levels(self.column(name), counts, labels=labels, known=known)
        own = parse_levels(self.column(name), labels=labels, known=known)
        return Levels(own.codes, tuple(map(normalise, own.names)))  # names on which all batches agree

    @cached_property
    def marks(self) -> set[Mark]:
        """The decimal marks that the first rows of all columns show."""
        cells = numbers.bare(pl.concat([pl.Series(dtype=pl.String), *self._head.select(pl.col(pl.String))]))
        return {mark for mark, count in numbers.votes(cells).items() if count}


def _not_numbers(table: Table, name: str) -> bool:
    return refuses(table.numbers, name)


def _not_times(table: Table, name: str) -> bool:
    return refuses(table.times, name)


def refuses(accessor: Callable[[str], object], name: str) -> bool:
    try:
        accessor(name)
    except InputError:
        return True
    return False
