"""Runs of rows from large files, which can be read again and again, a few columns at a time."""

import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.arrow import Parquet
from cutline.io.formats.delimited import read_rows
from cutline.io.formats.files import JSON, PARQUET, WORKBOOKS, decompressed, read_file, reading_file
from cutline.io.formats.layout import Layout, escapes_quotes, row_ends, sniff
from cutline.io.formats.sheets import data_rows
from cutline.io.formats.text import START_BYTES, Utf8Reader, plain_line_ends
from cutline.io.headers import Request, unique_names
from cutline.io.roles import Reading
from cutline.io.streaming.batches import is_parquet
from cutline.io.streaming.spill import Spill
from cutline.io.table import Table
from cutline.stats.arrays import Ints

ROW = "\0row"  # each row's number in its file; no user's column has this name

BLOCK_BYTES = 8_000_000  # of text, parsed at a time; each thread holds one block and its columns


@dataclass(frozen=True)
class Piece:
    file: Path
    like: Table  # without rows: the columns, the file's name and spelling, and the first row's number
    size: int
    read: Callable[[Sequence[str], int, int], pl.DataFrame]  # columns, start and length; may add `ROW`
    progress: int  # the bytes of the file that it stands for
    take: Callable[[Sequence[str], Ints], pl.DataFrame] | None = None  # some rows, faster than reading all


def pieces_of(
    file: Path, source: str, request: Request, reading: Reading, spill: Callable[[], Spill]
) -> Iterator[Callable[[], Piece]]:
    """The work of making each piece. Parquet is read in place. The role columns of text are spilled."""
    if is_parquet(file):
        yield partial(_parquet, file, source, request)
        return
    with reading_file(file), file.open("rb") as raw, decompressed(raw, source) as opened:
        start = opened.read(START_BYTES)
        opened.seek(0)
        if start.startswith((PARQUET, *WORKBOOKS)) or JSON.match(start.removeprefix(b"\xef\xbb\xbf")):
            yield partial(_of_file, file, source, request, reading, spill())
            return
        text, done = Utf8Reader(opened, reading.encoding, source), 0
        for block in blocks_of(text, source, request):
            own = block if opened is raw and text.is_verbatim else replace(block, offset=None)
            yield partial(_of_block, file, own, source, request, spill(), raw.tell() - done, text.encoding)
            done = raw.tell()


def _parquet(file: Path, source: str, request: Request) -> Piece:
    version, parquet = _version(file), Parquet(file, source)

    def read(columns: Sequence[str], start: int, length: int, only: Ints | None = None) -> pl.DataFrame:
        try:
            return parquet.read(columns, start, length, only)
        finally:
            if _version(file) != version:
                raise InputError("data.file.changed", source=source)

    def take(columns: Sequence[str], rows: Ints) -> pl.DataFrame:
        return read(columns, int(rows[0]), int(rows[-1] - rows[0]) + 1, rows - rows[0])

    like = Table(parquet.read(parquet.columns(request), 0, 0), source)
    request.pick(like.columns, source)
    return Piece(file, like, parquet.rows, read, version[0], take)


def _version(file: Path) -> tuple[int, int]:
    with reading_file(file):
        found = file.stat()
    return found.st_size, found.st_mtime_ns


def _of_file(file: Path, source: str, request: Request, reading: Reading, spill: Spill) -> Piece:
    return _spilled(file, read_file(file, source, request, reading), spill, file.stat().st_size)


def _of_block(
    file: Path,
    block: "TextBlock",
    source: str,
    request: Request,
    spill: Spill,
    progress: int,
    encoding: str | None,
) -> Piece:
    """Columns without a role are wanted of only a few rows, so they stay lines of text."""
    layout, header = block.layout, block.header
    if block.ends is None or escapes_quotes(block.content, layout.separator):
        return _spilled(file, block.parse(source, request), spill, progress, encoding)
    table = block.parse(source, replace(request, all_columns=False))
    if not table.complete and len(table) != len(block.ends) - 1:
        table = block.parse(source, request)
    piece = _spilled(file, table, spill, progress, encoding)
    if table.complete:
        return piece
    load_text, load_ends = _kept_text(file, block, source, spill), spill.keep_arrays(block.ends)

    def parsed(columns: Sequence[str], starts: Ints, stops: Ints) -> pl.DataFrame:
        text, ends = load_text().data, load_ends()
        lines = map(text.__getitem__, map(slice, ends[starts].tolist(), ends[stops].tolist()))
        frame = read_rows(b"".join((header, *lines)), layout, source, request)[0].frame
        return pl.DataFrame([frame[name] for name in columns])

    def read(columns: Sequence[str], start: int, length: int) -> pl.DataFrame:
        if set(columns) <= set(piece.like.columns):
            return piece.read(columns, start, length)
        return parsed(columns, np.array([start]), np.array([start + length]))

    def take(columns: Sequence[str], rows: Ints) -> pl.DataFrame:
        return parsed(columns, rows, rows + 1)

    every = pl.DataFrame(schema=dict.fromkeys(unique_names(layout.header, request, source), pl.String))
    return replace(piece, like=replace(piece.like, frame=every, complete=True), read=read, take=take)


def _kept_text(file: Path, block: "TextBlock", source: str, spill: Spill) -> Callable[[], Ints]:
    """Returns the function that gives the bytes of its rows, from the file itself if it has them so."""
    text = np.frombuffer(block.content, np.uint8, offset=len(block.header))
    if (offset := block.offset) is None:
        return spill.keep_arrays(text)
    size, checksum = len(text), zlib.crc32(text.data)

    def load() -> Ints:
        with reading_file(file):
            again = np.fromfile(file, np.uint8, size, offset=offset)
        if zlib.crc32(again.data) != checksum:
            raise InputError("data.file.changed", source=source)
        return again

    return load


def _spilled(file: Path, table: Table, spill: Spill, progress: int, encoding: str | None = None) -> Piece:
    numbers = {} if isinstance(table.rows, int) else {ROW: table.rows}
    take = spill.keep(pl.DataFrame(table.frame.to_dict() | numbers))
    extra = list(numbers)
    first = table.rows if isinstance(table.rows, int) else 1
    like = replace(table, frame=table.frame.clear(), rows=first, encoding=table.encoding or encoding)
    return Piece(
        file, like, len(table), lambda columns, *rows: take([*columns, *extra]).slice(*rows), progress
    )


@dataclass(frozen=True)
class TextBlock:
    content: bytes  # UTF-8, from the header on
    layout: Layout
    header: bytes
    offset: int | None  # of its first row in the file, unless that has other bytes for it
    ends: Ints | None  # 0 and the end of each row, counted from the first, unless this is the last block

    def parse(self, source: str, request: Request) -> Table:
        table, blank = read_rows(self.content, self.layout, source, request)
        if self.ends is None:
            return data_rows(table, blank)
        return table[~blank] if blank.any() else table


def blocks_of(text: Utf8Reader, source: str, request: Request) -> Iterator[TextBlock]:
    marked = text.read(START_BYTES)
    start = marked.removeprefix("\ufeff".encode())
    layout = sniff(start, request, source)
    rest = io.BytesIO(layout.from_header(start))
    header = rest.read(next(iter(row_ends(rest.getvalue(), layout.separator)), None))
    offset = len(marked) - len(rest.getvalue()) + len(header)

    pending, ahead = b"", _read(rest, text)
    while True:
        content, ahead = b"".join((header, pending, ahead)), _read(rest, text)
        if len(ahead) < BLOCK_BYTES:  # the last block is never short, so that a row of totals shows
            yield TextBlock(plain_line_ends(content + ahead), layout, header, offset, None)
            return
        ends = row_ends(content, layout.separator) - len(header)
        ends = np.append(0, ends[ends > 0])
        end = ends[-1] or len(content) - len(header)  # a quote is never closed: the parser says where
        yield TextBlock(content[: len(header) + end], layout, header, offset, ends)
        pending, offset = content[len(header) + end :], offset + int(end)
        layout = replace(layout, first_row=layout.first_row + len(ends) - 1)


def _read(start: io.BytesIO, text: Utf8Reader) -> bytes:
    """What is left of the start, then more text. Only the file's last portion is short."""
    first = start.read(BLOCK_BYTES)
    return first + text.read(BLOCK_BYTES - len(first))
