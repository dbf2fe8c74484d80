"""Runs of rows from large files, which can be read again and again, a few columns at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from cutline.errors import InputError
from cutline.io.formats.compression import decompressed
from cutline.io.formats.parquet import Parquet
from cutline.io.formats.recognition import JSON, PARQUET, WORKBOOKS, read_file, reading_file
from cutline.io.formats.text import START_BYTES, Utf8Reader
from cutline.io.headers import Request
from cutline.io.roles import Reading
from cutline.io.streaming.blocks import blocks_of
from cutline.io.streaming.sizes import is_parquet
from cutline.io.streaming.spill import Spill
from cutline.io.table import Table

ROW = "\0row"  # each row's number in its file; no user's column has this name


@dataclass(frozen=True)
class Piece:
    file: Path
    like: Table  # without rows: the columns, the file's name and spelling, and the first row's number
    size: int
    read: Callable[[Sequence[str], int, int], pl.DataFrame]  # columns, start and length; may add `ROW`
    progress: int  # the bytes of the file that it stands for


def pieces_of(
    file: Path, source: str, request: Request, reading: Reading, spill: Callable[[], Spill]
) -> Iterator[Callable[[], Piece]]:
    """The work of making each piece. Parquet is read in place. Text is parsed once, and put aside."""
    if is_parquet(file):
        yield partial(_parquet, file, source, request)
        return
    with reading_file(file), file.open("rb") as raw, decompressed(raw, source) as opened:
        start = opened.read(START_BYTES)
        opened.seek(0)
        if start.startswith((PARQUET, *WORKBOOKS)) or JSON.match(start.removeprefix(b"\xef\xbb\xbf")):
            read = partial(read_file, file, source, request, reading)
            yield partial(_put_aside, file, read, spill(), file.stat().st_size)
            return
        text, done = Utf8Reader(opened, reading.encoding, source), 0
        for block in blocks_of(text, source, request):
            parse = partial(block.parse, source, request)
            yield partial(_put_aside, file, parse, spill(), raw.tell() - done, text.encoding)
            done = raw.tell()


def _parquet(file: Path, source: str, request: Request) -> Piece:
    version, parquet = _version(file), Parquet(file, source)

    def read(columns: Sequence[str], start: int, length: int) -> pl.DataFrame:
        try:
            return parquet.read(columns, start, length)
        finally:
            if _version(file) != version:
                raise InputError("data.file.changed", source=source)

    like = Table(parquet.read(parquet.columns(request), 0, 0), source)
    request.pick(like.columns, source)
    return Piece(file, like, parquet.rows, read, version[0])


def _version(file: Path) -> tuple[int, int]:
    with reading_file(file):
        found = file.stat()
    return found.st_size, found.st_mtime_ns


def _put_aside(
    file: Path, parse: Callable[[], Table], spill: Spill, progress: int, encoding: str | None = None
) -> Piece:
    table = parse()
    numbers = {} if isinstance(table.rows, int) else {ROW: table.rows}
    take = spill.keep(pl.DataFrame(table.frame.to_dict() | numbers))
    extra = list(numbers)
    first = table.rows if isinstance(table.rows, int) else 1
    like = replace(table, frame=table.frame.clear(), rows=first, encoding=table.encoding or encoding)
    return Piece(
        file, like, len(table), lambda columns, *rows: take([*columns, *extra]).slice(*rows), progress
    )
