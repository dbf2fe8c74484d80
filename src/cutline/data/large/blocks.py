"""A large text file as blocks of whole rows, each of which can be parsed like a small file."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from cutline.core.arrays import Ints
from cutline.data.formats.delimited import read_rows, stray_quotes
from cutline.data.formats.layout import Layout, sniff
from cutline.data.formats.rows import data_rows
from cutline.data.formats.text import decoding, ends_lines_with_returns, plain_line_ends
from cutline.data.headers import Request
from cutline.data.large import sizes
from cutline.data.table import Table

START_BYTES = 1 << 20  # enough to show the encoding and the layout


@dataclass(frozen=True)
class Block:
    content: bytes  # UTF-8, from the header on
    layout: Layout
    is_last: bool

    def parse(self, source: str, request: Request) -> Table:
        table, blank = read_rows(self.content, self.layout, source, request)
        if self.is_last:
            return data_rows(table, blank)
        return table[~blank] if blank.any() else table


def blocks_of(file: IO[bytes], encoding: str, source: str, request: Request) -> Iterator[Block]:
    """`file` must be at its start and able to return there."""
    with decoding(encoding, source):
        newline = None if ends_lines_with_returns(file.read(START_BYTES)) else ""
        file.seek(0)
        text = io.TextIOWrapper(file, encoding, newline=newline)
        start = text.read(START_BYTES).removeprefix("\ufeff").encode()
        layout = sniff(start, request, source)
        rest = io.BytesIO(start.split(b"\n", layout.lines_above)[-1])
        layout = replace(layout, lines_above=0)
        header = rest.read(next(iter(_row_ends(rest.getvalue(), layout)), None))

        pending, ahead = b"", _read(rest, text)
        while True:
            pending, ahead = pending + ahead, _read(rest, text)
            if len(ahead) < sizes.BLOCK_BYTES:  # the last block is never short, so that a row of totals shows
                yield Block(plain_line_ends(header + pending + ahead), layout, is_last=True)
                return
            ends = _row_ends(pending, layout)
            end = ends[-1] if len(ends) else len(pending)  # a quote is never closed: the parser says where
            yield Block(header + pending[:end], layout, is_last=False)
            pending, layout = pending[end:], replace(layout, first_row=layout.first_row + len(ends))


def _read(start: io.BytesIO, text: io.TextIOWrapper) -> bytes:
    """What is left of the start, then more text. Only the file's last portion is short."""
    first = start.read(sizes.BLOCK_BYTES)
    return first + text.read(sizes.BLOCK_BYTES - len(first)).encode()


def _row_ends(content: bytes, layout: Layout) -> Ints:
    """The place after each line feed that is not inside a quoted cell."""
    text = np.frombuffer(content, np.uint8)
    feeds = np.flatnonzero(text == ord("\n"))
    if stray_quotes(content, layout):
        quoted = rf'(?<![^{re.escape(layout.separator)}\n]) *"(?:[^"]++|"")*+(?:"|\Z)'.encode()
        quotes = np.array([at for cell in re.finditer(quoted, content) for at in cell.span()], np.int64)
    else:
        quotes = np.flatnonzero(text == ord('"'))
    ends: Ints = feeds[quotes.searchsorted(feeds, side="right") % 2 == 0] + 1
    return ends
