"""CSV and its relatives. Every cell is read as text, so that nothing is guessed about its type."""

import csv
import io
from itertools import count

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.layout import Layout, sniff, split_cells, stray_quotes, with_doubled_quotes
from cutline.io.formats.sheets import blank_rows, data_rows
from cutline.io.headers import Request, unique_names
from cutline.io.table import Table
from cutline.stats.arrays import Bools, Ints

_FEW_SPARED = 8  # skipping fewer columns than this saves less than the check of row lengths costs


def read_delimited(content: bytes, source: str, request: Request) -> Table:
    """A table from UTF-8 text."""
    layout = sniff(content, request, source)
    return data_rows(*read_rows(layout.from_header(content), layout, source, request))


def read_rows(content: bytes, layout: Layout, source: str, request: Request) -> tuple[Table, Bools]:
    """Every row of text that begins with its header, and which of them are blank."""
    content = with_doubled_quotes(content, layout.separator)
    names = unique_names(layout.header, request, source)
    chosen = {names[0], *request.pick(names, source)}  # a row of totals says so in its first column
    if len(names) - len(chosen) < _FEW_SPARED or layout.separator == ";":  # others may show the decimal mark
        chosen = set(names)
    read = None if stray_quotes(content, layout.separator) else _read_regular(content, layout, names, chosen)
    if read is None:
        read = _read_regular(_rewrite(content, layout, source), layout, names, set(names))
    if read is None:
        raise InputError("data.file.not_table", source=source)
    frame, blank = read
    whole = frame.width == len(names)
    return Table(frame, source, rows=layout.first_row, separator=layout.separator, complete=whole), blank


def _read_regular(
    content: bytes, layout: Layout, names: list[str], chosen: set[str]
) -> tuple[pl.DataFrame, Bools] | None:
    """The chosen columns and the blank rows, provided that every other row has the header's length."""
    whole, read = len(chosen) == len(names), chosen | {names[-1]}
    try:
        frame = pl.read_csv(
            content,
            separator=layout.separator,
            new_columns=names,
            columns=None if whole else [place for place, name in enumerate(names) if name in read],
            infer_schema=False,
        )
    except pl.exceptions.PolarsError:
        return None
    blank = blank_rows(frame)
    if not whole and blank.any():
        return _read_regular(content, layout, names, set(names))
    if frame.width != len(read):
        return None
    # Polars pads a short row with nulls, and overlooks a long one when it skips columns.
    none_is_short = not (frame[names[-1]].is_null().to_numpy() & ~blank).any()
    frame = frame if read == chosen else frame[:, :-1]
    if none_is_short and (whole or _separators(content, layout) == (frame.height + 1) * (len(names) - 1)):
        return frame, blank
    lengths = _row_lengths(content, layout)[1:]
    regular = len(lengths) == frame.height and ((lengths == len(names)) | blank).all()
    return (frame, blank) if regular else None


def _separators(content: bytes, layout: Layout) -> int:
    """Also those in quotes. NumPy counts ten times faster than `bytes` does."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(layout.separator)))


def _row_lengths(content: bytes, layout: Layout) -> Ints:
    """The number of cells in each row from the header on."""
    others = bytes(set(range(256)) - set(f'{layout.separator}"\n'.encode()))
    skeleton = content.translate(None, others) + (b"" if content.endswith(b"\n") else b"\n")
    marks = np.frombuffer(skeleton, np.uint8)
    if b'"' in skeleton:
        quotes = marks == ord('"')
        marks = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)


def _rewrite(content: bytes, layout: Layout, source: str) -> bytes:
    """Mends what Polars refuses (stray quotes, padding, spare separators), or names the row past mending."""
    reader = split_cells(io.BytesIO(content), layout.separator, layout.aligned, strict=True)
    mended = io.StringIO()
    writer = csv.writer(mended, delimiter=layout.separator)
    width = len(layout.header)
    named = max(place for place, name in enumerate(layout.header, 1) if name.strip())
    spare = None  # empty cells past the header's end, which must be the same in every row
    for row in count(layout.first_row - 1):
        try:
            cells = next(reader, None)
        except csv.Error:
            raise InputError("data.file.quotes", source=source, row=row) from None
        if cells is None:
            break
        if row >= layout.first_row and "".join(cells).strip():
            spare = max(len(cells) - width, 0) if spare is None else spare
            if len(cells) < named:
                raise InputError("data.file.short_row", source=source, row=row, cells=len(cells), width=named)
            if max(len(cells) - width, 0) != spare or "".join(cells[width:]).strip():
                values = {"cells": len(cells), "width": width, "separator": layout.separator}
                raise InputError("data.file.long_row", source=source, row=row, **values)
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return mended.getvalue().encode()
