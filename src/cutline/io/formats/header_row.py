"""Which of a sheet's first rows is its header, if any is."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import TypeAlias

from cutline.errors import InputError
from cutline.io.headers import Request, shorten
from cutline.language.text import MISSING, normalise

HEAD_ROWS = 100  # the header is looked for in this many rows

Rows: TypeAlias = Sequence[Sequence[str]]

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?")
_INTEGER = re.compile(r"-?\d+")


def find_header(rows: Rows, request: Request) -> int | None:
    """The first row that holds the wanted columns and is not sparse, as a title is. None if all are blank.

    With `no_header`, it is the first row of data.
    """
    filled = {place: sum(1 for cell in row if cell.strip()) for place, row in enumerate(rows)}
    filled = {place: count for place, count in filled.items() if count}
    if not filled or request.no_header:
        return next(iter(filled), None)
    usual = median_high(filled.values())
    words = Request(tuple(name for name in request.names if not _is_number(name)))
    best, best_rank, is_first = 0, (-1, False), True
    for place, count in filled.items():
        # Further down, names such as 0 and 1 are found in rows of data.
        found = request.found_in(rows[place]) if is_first or words.found_in(rows[place]) else 0
        rank = (found, 2 * count > usual)
        if rank > best_rank:
            best, best_rank = place, rank
        if rank == (len(request.names), True):
            break
        is_first = is_first and not rank[1]
    return best


def numbered(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [str(place) for place in range(1, width + 1)]


def refuse_data_as_header(rows: Rows, request: Request, source: str) -> None:
    """`rows` begin with the supposed header. Numbers may name columns, as pandas' 0, 1, 2 do."""
    header, wanted = [normalise(cell) for cell in rows[0]], {normalise(name) for name in request.names}
    if not wanted or not all(map(_is_number, wanted.intersection(header))):
        return
    below = [row for row in rows[1:] if len(row) == len(header)]
    columns = [{normalise(cell) for cell in column} - MISSING for column in zip(*below, strict=True)]
    numeric = [at for at, cells in enumerate(columns) if cells and all(map(_is_number, cells))]
    if not numeric or not all(_is_number(header[at]) or (at and header[at] in MISSING) for at in numeric):
        return
    if wanted.issubset(header) and not all(_could_hold(columns[header.index(one)], one) for one in wanted):
        return
    cells = [shorten(cell.strip()) for cell in rows[0][:4]]
    raise InputError("data.file.no_header", source=source, cells=cells)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(normalise(cell)))


def _could_hold(column: set[str], value: str) -> bool:
    """A rare class need not show in the first rows."""
    return value in column or (value in ("-1", "0", "1") and all(map(_INTEGER.fullmatch, column)))
