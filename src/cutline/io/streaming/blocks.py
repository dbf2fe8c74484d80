"""A large text file as blocks of whole rows, each of which can be parsed like a small file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cutline.io.formats.delimited import read_rows
from cutline.io.formats.layout import Layout, sniff
from cutline.io.formats.quoting import row_ends
from cutline.io.formats.rows import data_rows
from cutline.io.formats.text import START_BYTES, Utf8Reader, plain_line_ends
from cutline.io.headers import Request
from cutline.io.streaming import sizes
from cutline.io.table import Table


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


def blocks_of(text: Utf8Reader, source: str, request: Request) -> Iterator[Block]:
    start = text.read(START_BYTES).removeprefix("\ufeff".encode())
    layout = sniff(start, request, source)
    rest = io.BytesIO(layout.from_header(start))
    header = rest.read(next(iter(row_ends(rest.getvalue(), layout.separator)), None))

    pending, ahead = b"", _read(rest, text)
    while True:
        pending, ahead = pending + ahead, _read(rest, text)
        if len(ahead) < sizes.BLOCK_BYTES:  # the last block is never short, so that a row of totals shows
            yield Block(plain_line_ends(header + pending + ahead), layout, is_last=True)
            return
        ends = row_ends(pending, layout.separator)
        end = ends[-1] if len(ends) else len(pending)  # a quote is never closed: the parser says where
        yield Block(header + pending[:end], layout, is_last=False)
        pending, layout = pending[end:], replace(layout, first_row=layout.first_row + len(ends))


def _read(start: io.BytesIO, text: Utf8Reader) -> bytes:
    """What is left of the start, then more text. Only the file's last portion is short."""
    first = start.read(sizes.BLOCK_BYTES)
    return first + text.read(sizes.BLOCK_BYTES - len(first))
