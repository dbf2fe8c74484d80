"""Typed and validated access to a table's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells import numbers, times
from cutline.io.cells.categories import count_values, parse_levels
from cutline.io.cells.inference import MOST_VALUES, StatisticKinds, ValueCounts, present
from cutline.io.number_columns import number_statistics, read_text_numbers
from cutline.io.raw_table import RawTable
from cutline.io.time_columns import read_times, time_statistics
from cutline.language.text import normalise
from cutline.stats.arrays import Floats, Ints, Times
from cutline.stats.labels import case_variants
from cutline.stats.rows import Levels

_CATEGORY_ROLES = ("label", "predicted", "by")
_IDENTIFIER_ROLES = ("entity", "id", "query", "item")


class Table(RawTable):
    """Reads columns as numbers, times or levels. A batch reads them as the whole data would."""

    def numbers(self, name: str) -> Floats:
        """Float32 stays float32, and all else becomes float64. Missing is NaN."""
        column = self.column(name)
        if column.dtype.is_nested():
            if (second := numbers.second_elements(column)) is None:
                raise InputError("data.column.nested", place=self.place(name))
            column = second
        if _has_number_type(column):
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
        return self.statistic(ValueCounts, name).counts if self.is_batch else count_values(self.column(name))

    def entities(self) -> Ints | None:
        """The `ids` of the entity column or, failing one, of the identifier with which rows repeat."""
        name = self.roles.get("entity", self.repeats.column if self.repeats else None)
        return None if name is None else self.ids(name)

    def holds(self, name: str) -> Literal["numbers", "times", "text"]:
        """The accessor that suits a column and will not raise: `numbers`, `times`, or `levels` for text.

        A batch answers for its own rows, since only a column that has no role raises this question.
        """
        if self.is_batch:
            return replace(self, schema=None).holds(name)
        column = self.column(name)
        if column.dtype.is_numeric():
            return "numbers"
        if column.dtype in (pl.Date, pl.Datetime):
            return "times"
        if column.dtype != pl.String:
            return "text"
        sample = self.first_values(name)
        if sample.is_empty() or sample.str.contains("^0[0-9]+$").any():  # codes, such as postcodes
            return "text"
        bare = numbers.bare(sample)
        if (numbers.fits(bare, "point") | numbers.fits(bare, "comma")).all():
            return "text" if refuses(self.numbers, name) else "numbers"
        return "times" if times.look_like_times(sample) and not refuses(self.times, name) else "text"

    def _levels(self, name: str, *, labels: bool, known: Sequence[str] = ()) -> Levels:
        counts = self.value_counts(name)
        if not self.is_batch or len(counts) <= MOST_VALUES:
            return parse_levels(self.column(name), counts, labels=labels, known=known)
        own = parse_levels(self.column(name), labels=labels, known=known)
        return Levels(own.codes, tuple(map(normalise, own.names)))  # names on which all batches agree


def refuses(accessor: Callable[[str], object], name: str) -> bool:
    try:
        accessor(name)
    except InputError:
        return True
    return False


def statistics_needed(head: Table, columns: Sequence[str]) -> dict[str, StatisticKinds]:
    """What the types and the first rows of these columns leave open about how their roles read them.

    A role may have a suffix, as `score new` and `by country` do. A column without a role is read as numbers,
    as are the scores that a pattern such as `p_*` stands for.
    """
    needed = {}
    for name in columns:
        roles = [role.partition(" ")[0] for role, column in head.roles.items() if column == name]
        kinds = [kind for role in roles or ["score"] for kind in _role_statistics(head, name, role)]
        if kinds:
            needed[name] = list(dict.fromkeys(kinds))
    return needed


def statistics_expected(head: Table, columns: Sequence[str]) -> dict[str, StatisticKinds]:
    """Those that are needed if the columns go on as they begin. Plain numbers and times then need none."""
    return {
        name: [kind for kind in kinds if kind is ValueCounts] if _is_plain(head.head(name)) else kinds
        for name, kinds in statistics_needed(head, columns).items()
    }


def _is_plain(cells: pl.Series) -> bool:
    if cells.dtype != pl.String or not cells.count():
        return False
    return cells.cast(pl.Float64, strict=False).count() == cells.count() or bool(times.plain_times(cells))


def _role_statistics(head: Table, name: str, role: str) -> StatisticKinds:
    if role in _IDENTIFIER_ROLES:
        return []
    if role in _CATEGORY_ROLES:
        may_be_binned = role == "by" and (
            head.holds(name) == "numbers" or present(head.head(name)).is_empty()
        )
        return [ValueCounts, *(_role_statistics(head, name, "score") if may_be_binned else ())]
    if role == "time":
        return time_statistics(head, name)
    return [] if _has_number_type(head.column(name)) else number_statistics(head, name)


def _has_number_type(column: pl.Series) -> bool:
    """Nested cells are numbers or are refused, so they are never parsed as text either."""
    return column.dtype.is_numeric() or column.dtype.is_nested() or column.dtype in (pl.Boolean, pl.Null)
