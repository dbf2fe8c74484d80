"""Reads any column as numbers, categories or opaque values. No content is an error here."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import UNSEEN, as_text, match_levels, parse_ids
from cutline.io.identifiers import MOST_LEVELS, numbers_identify, text_identifies
from cutline.io.table import Table
from cutline.language.text import normalise
from cutline.stats.rows import Levels
from cutline.stats.sample import KnownColumn, Opaque, SideColumn

_HEAD = 200
LARGEST = 1e30  # infinities keep their place in the order, and no sum overflows
_BEGINS_AS_NUMBER = re.compile(r"\W*(?:[A-Za-z]{2,9}\W+|[A-Z]{3})?\d")  # or as a date, or money


def side_columns(
    table: Table, names: Iterable[str], known: Mapping[str, KnownColumn] = {}
) -> dict[str, SideColumn]:
    """`known` is by folded name."""
    return {name: _read_as(table, name, known.get(normalise(name))) for name in names}


def _read_as(table: Table, name: str, known: KnownColumn | None) -> SideColumn:
    column = table.column(name)
    if known is None or column.dtype.is_nested():
        return _read(table, name)
    if known.is_number:
        with suppress(InputError):  # drift reports words where there were numbers
            return np.clip(table.numbers(name), -LARGEST, LARGEST)
    elif column.n_unique() <= MOST_LEVELS:
        return _respelled(table.levels(name, known.levels), known)
    return _read(table, name)


def _respelled(levels: Levels, known: KnownColumn) -> Levels:
    """Each level under its known name, and missing values as the other rows wrote them."""
    if not known.levels and (not known.has_missing or (levels.codes < 0).any()):
        return levels  # `NA` may have been a level of its own
    places = match_levels(levels.names, known.levels, known.has_missing)
    names = [
        own if place == UNSEEN else None if place < 0 else known.levels[place]
        for own, place in zip((*levels.names, None), places, strict=True)
    ]
    if not (levels.codes < 0).any():
        names[-1] = None
    codes = {name: code for code, name in enumerate(dict.fromkeys(filter(None, names)))}
    return Levels(
        np.array([codes.get(name or "", -1) for name in names], np.int32)[levels.codes], tuple(codes)
    )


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
