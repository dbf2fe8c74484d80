"""Reads any column as numbers, categories or opaque values. No content is an error here."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import polars as pl

from cutline.core.errors import InputError
from cutline.core.side_columns import Opaque, SideColumn
from cutline.data.cells.categories import as_text, parse_ids
from cutline.data.identifiers import numbers_identify, text_identifies
from cutline.data.table import Table

_HEAD = 200
LARGEST = 1e30  # infinities keep their place in the order, and no sum overflows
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
            return _opaque(column) if numbers_identify(name, values) else values
    text = column if column.dtype in (pl.String, pl.Categorical, pl.Enum) else as_text(column)
    return _opaque(text) if holds == "times" or text_identifies(name, text) else table.levels(name)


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


def _opaque(column: pl.Series) -> Opaque:
    ids = parse_ids(column)
    return Opaque(ids.fill_null(0).to_numpy(), ids.is_null().to_numpy())
