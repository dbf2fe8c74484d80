"""Reads any column as numbers, categories or opaque values. No content is an error here."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.errors import InputError
from cutline.core.side_columns import Opaque, SideColumn, count_distinct
from cutline.data.cells.categories import as_text, parse_ids
from cutline.data.table import Table

MOST_LEVELS = 10_000
FEW_VALUES = 50  # a column with no more than these is no identifier, whatever its name
LONGEST_LEVEL = 60  # characters, on average; longer is free text
_HEAD = 200
LARGEST = 1e30  # infinities keep their place in the order, and no sum overflows
ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|no|index)$|^id[\W_]|^unnamed)|[a-z]I[dD]$|号$|ID$")
_BEGINS_AS_NUMBER = re.compile(r"\W*(?:[A-Za-z]{2,9}\W+|[A-Z]{3})?\d")  # or as a date, or money


def side_columns(table: Table, names: Iterable[str]) -> dict[str, SideColumn]:
    return {name: _read(table, name) for name in names}


def _read(table: Table, name: str) -> SideColumn:
    column = table.column(name)
    if column.dtype.is_nested():
        return Opaque(column.hash(0).to_numpy().view(np.int64), column.is_null().to_numpy())
    holds = _holds(table, name)
    if holds == "numbers":
        with suppress(InputError):  # a word further down makes it text
            values = np.clip(table.numbers(name), -LARGEST, LARGEST)
            return _opaque(column) if _numbers_identify(name, values) else values
    text = column if column.dtype in (pl.String, pl.Categorical, pl.Enum) else as_text(column)
    return _opaque(text) if holds == "times" or _text_identifies(name, text) else table.levels(name)


def _holds(table: Table, name: str) -> str:
    """What the first cells suggest. Plain words and plain numbers are told without the full grammar."""
    column = table.column(name)
    if column.dtype != pl.String:
        return table.holds(name)
    head = column.drop_nulls().head(_HEAD)
    cells = set(head.to_list())
    if not any(map(_BEGINS_AS_NUMBER.match, cells)):
        return "text"
    if not head.cast(pl.Float64, strict=False).has_nulls():
        return "text" if any(re.fullmatch("0[0-9]+", cell) for cell in cells) else "numbers"
    return Table(head.to_frame("cells"), reading=table.reading).holds("cells")


def _numbers_identify(name: str, values: Floats) -> bool:
    """Whole numbers that are named as an identifier, are very long, count up, or avoid repeating."""
    present = values[~np.isnan(values)]
    if len(present) <= FEW_VALUES or (present != np.rint(present)).any():
        return False
    distinct = count_distinct(present)
    if distinct > FEW_VALUES and (ID_NAME.search(name) or present.min() >= 1e9):
        return True
    chance_repeats = len(present) ** 2 / (2 * float(np.ptp(present)) + 1)
    return distinct == len(present) and bool(chance_repeats > 10 or (np.diff(present) > 0).all())


def _text_identifies(name: str, text: pl.Series) -> bool:
    present = text.drop_nulls()
    distinct = present.n_unique()
    if distinct <= FEW_VALUES and distinct < max(len(present), 2):
        return False
    length = present.head(_HEAD).cast(pl.String).str.len_chars().to_numpy().mean()
    many = distinct > min(MOST_LEVELS, len(present) / 2)
    return bool(many or length > LONGEST_LEVEL or ID_NAME.search(name))


def _opaque(column: pl.Series) -> Opaque:
    ids = parse_ids(column)
    return Opaque(ids.fill_null(0).to_numpy(), ids.is_null().to_numpy())
