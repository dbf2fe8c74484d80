"""Runs of rows from large files, which can be read again and again, a few columns at a time."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, cast

import polars as pl

from cutline.core.errors import InputError
from cutline.data.formats.recognition import (
    GZIP,
    JSON,
    PARQUET,
    WORKBOOKS,
    read_file,
    reading_file,
    reading_parquet,
)
from cutline.data.formats.text import detect_encoding, unless_utf8
from cutline.data.headers import Request
from cutline.data.large.blocks import START_BYTES, blocks_of
from cutline.data.large.sizes import signature
from cutline.data.large.spill import Spill
from cutline.data.roles import Reading
from cutline.data.table import Table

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
    start, size = signature(file), file.stat().st_size
    if start == PARQUET:
        yield partial(_parquet, file, source, request)
        return
    with reading_file(file, source), file.open("rb") as raw:
        opened = cast(IO[bytes], gzip.open(raw)) if start.startswith(GZIP) else raw  # noqa: SIM115
        start = opened.read(START_BYTES)
        opened.seek(0)
        if start.startswith((PARQUET, *WORKBOOKS)) or JSON.match(start.removeprefix(b"\xef\xbb\xbf")):
            yield partial(_put_aside, file, partial(read_file, file, source, request, reading), spill(), size)
            return
        encoding = reading.encoding or detect_encoding(start.rpartition(b"\n")[0] or start, source) or "utf-8"
        done = 0
        for block in blocks_of(opened, encoding, source, request):
            parse = partial(block.parse, source, request)
            yield partial(_put_aside, file, parse, spill(), raw.tell() - done, unless_utf8(encoding))
            done = raw.tell()


def _parquet(file: Path, source: str, request: Request) -> Piece:
    version = _version(file)

    def read(columns: Sequence[str], start: int, length: int) -> pl.DataFrame:
        try:
            with reading_parquet(file, source) as scan:
                return scan.select(pl.selectors.by_name(columns)).slice(start, length).collect()
        finally:
            if _version(file) != version:
                raise InputError("data.file.changed", source=source)

    with reading_parquet(file, source) as scan:
        like = Table(pl.DataFrame(schema=scan.collect_schema()), source)
        request.pick(like.columns, source)
        return Piece(file, like, scan.select(pl.len()).collect().item(), read, version[0])


def _version(file: Path) -> tuple[int, int]:
    with reading_file(file, file.name):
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
