"""A file, a glob or a partitioned folder as one table. A file's first bytes tell its format."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import as_text
from cutline.io.formats.arrow import read_parquet
from cutline.io.formats.delimited import read_delimited
from cutline.io.formats.frames import read_json_lines
from cutline.io.formats.listing import is_passed_over, list_files, local_path
from cutline.io.formats.text import plain_line_ends, to_utf8
from cutline.io.headers import Request, matches
from cutline.io.roles import Reading
from cutline.io.table import Table
from cutline.language.catalog import Translator
from cutline.stats.rows import Levels

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")

JSON = re.compile(rb'((```|#|//).*\n)*\s*(\[\s*)?\{\s*"')  # the JSON reader names a comment's line

# The limits on what cannot be streamed.
MOST_BYTES = 2_000_000_000  # of a file that is read at once; parsed, it takes several times as much
MOST_WORKBOOK_BYTES = 250_000_000  # lower, since workbooks are zipped and their cells become Python objects


_MAGIC_BYTES = {"gzip": rb"\x1f\x8b", "bzip2": rb"BZh[1-9](1AY|\x17rE)", "xz": rb"\xfd7zXZ", "zip": ZIP}
_IN_WORKBOOKS = {"[Content_Types].xml", "mimetype"}


def read_paths(given: str, request: Request, reading: Reading) -> Table:
    path = local_path(given)
    if is_one_file(given):
        return read_file(path, path.name, request, reading)
    parts = []
    for file, source in name_files(given).items():
        table = read_file(file, source, request_of(file, request), reading)
        parts.append(replace(table, frame=with_partition(table.frame, partition_of(file, table.columns))))
    return _stack(parts, path.absolute().name, request)


def is_one_file(given: str) -> bool:
    path = local_path(given)
    return os.path.lexists(path) and not path.is_dir()


def name_files(given: str) -> dict[Path, str]:
    """Each file, with the name that messages give it."""
    files = [local_path(given)] if is_one_file(given) else list_files(given)
    root = os.path.commonpath([file.parent for file in files])
    return {file: os.path.relpath(file, root) for file in files}


def partition_of(file: Path, columns: Sequence[str] = ()) -> dict[str, str | None]:
    """The columns that a path such as `month=3/part-0.parquet` stands for, besides the file's `columns`."""
    pairs = (unquote(part).partition("=") for part in file.parent.parts if "=" in part[1:])
    return {
        name: None if value == "__HIVE_DEFAULT_PARTITION__" else value
        for name, _, value in pairs
        if not matches(name, columns)
    }


def with_partition(frame: pl.DataFrame, partition: Mapping[str, str | None]) -> pl.DataFrame:
    return frame.with_columns(**{name: pl.lit(value, pl.String) for name, value in partition.items()})


def request_of(file: Path, request: Request) -> Request:
    """A file need not hold the columns that its path stands for."""
    in_path = tuple(name for name in request.names if matches(name, list(partition_of(file))))
    names = tuple(name for name in request.names if name not in in_path)
    return replace(request, names=names, optional=request.optional + in_path)


def respellings(headers: Iterable[Sequence[str]]) -> Iterator[dict[str, str]]:
    """How to rename each file's columns: they are matched by name, and take the first file's spelling."""
    known: list[str] = []
    for header in headers:
        free = [name for name in known if name not in header]
        renamed = {
            name: free.pop(free.index(same[0]))
            for name in header
            if name not in known and (same := matches(name, free))
        }
        known += [name for name in header if name not in known and name not in renamed]
        yield renamed


def concatenate(frames: Sequence[pl.DataFrame], source: str, needed: Sequence[str] = ()) -> pl.DataFrame:
    """A column whose types cannot be combined becomes text, unless it is needed."""
    with suppress(pl.exceptions.PolarsError):
        return pl.concat(frames, how="diagonal_relaxed")
    tables = [frame.to_dict() for frame in frames]
    for name in dict.fromkeys(chain(*tables)):
        holders = [table for table in tables if name in table]
        try:
            pl.concat([table[name].to_frame() for table in holders], how="vertical_relaxed")
        except pl.exceptions.PolarsError:
            if matches(name, needed):
                raise InputError("data.file.types_differ", source=source, name=name) from None
            for table in holders:
                table[name] = as_text(table[name])
    return pl.concat(map(pl.DataFrame, tables), how="diagonal_relaxed")


def _stack(parts: list[Table], source: str, request: Request) -> Table:
    parts = [part for part in parts if len(part)] or parts[:1]
    renamed = zip(parts, respellings(part.columns for part in parts), strict=True)
    frame = concatenate([part.frame.rename(names) for part, names in renamed], source, request.names)
    codes = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    return Table(
        frame,
        source,
        rows=np.concatenate([part.row_numbers for part in parts]),
        files=Levels(codes, tuple(part.name for part in parts)),
        encoding=next((part.encoding for part in parts if part.encoding), None),
        separator=parts[0].separator,
        complete=all(part.complete for part in parts),
    )


def is_pipe(given: str) -> bool:
    """Standard input, a named pipe or a device: whatever is neither a file nor a folder."""
    with suppress(OSError, ValueError):  # reading will explain
        return given == "-" or stat.S_IFMT(local_path(given).stat().st_mode) not in (
            stat.S_IFREG,
            stat.S_IFDIR,
        )
    return False


@dataclass(frozen=True)
class Pipe:
    """It gives its bytes only once, so they are kept: a command may read them again for other columns."""

    given: str

    @property
    def name(self) -> str:
        return Translator()("data.place.stdin") if self.given == "-" else local_path(self.given).name

    @cached_property
    def content(self) -> bytes:
        if self.given == "-":
            return (
                b"" if sys.stdin is None or sys.stdin.isatty() else _read_whole(sys.stdin.buffer, self.name)
            )
        with reading_file(path := local_path(self.given)), path.open("rb") as file:
            return _read_whole(file, self.name)

    def read(self, request: Request, reading: Reading) -> Table:
        return _read_bytes(self.content, self.name, request, reading)


def read_file(path: Path, source: str, request: Request, reading: Reading) -> Table:
    with reading_file(path), path.open("rb") as file:
        start = file.peek(64)
        if start.startswith(PARQUET):
            return read_parquet(path, source, request)
        is_workbook = start.startswith(WORKBOOKS) and not compression_of(file)
        _check_size(path.stat().st_size, MOST_WORKBOOK_BYTES if is_workbook else MOST_BYTES, source)
        content = path.read_bytes()
    return _read_bytes(content, source, request, reading)


@contextmanager
def reading_file(path: Path) -> Iterator[None]:
    if path.name.startswith("~$"):
        raise InputError("data.file.lock", source=path.name, name=path.name[2:])
    try:
        yield
    except OSError as error:
        raise InputError("data.file.unreadable", source=path, reason=error.strerror) from None


def _read_whole(file: IO[bytes], source: str) -> bytes:
    content = io.BytesIO()
    while block := file.read(1 << 20):
        content.write(block)
        _check_size(content.tell(), MOST_BYTES, source)
    return content.getvalue()


def _check_size(size: int, most: int, source: str) -> None:
    if size > most:
        raise InputError("data.large.too_large", source=source, megabytes=most // 1_000_000)


def _read_bytes(content: bytes, source: str, request: Request, reading: Reading) -> Table:
    with decompressed(packed := io.BytesIO(content), source) as file:
        content = content if file is packed else _read_whole(file, source)
    if content.startswith(PARQUET):
        return read_parquet(content, source, request)
    if content.startswith(WORKBOOKS):
        from cutline.io.formats.excel import read_workbook

        return read_workbook(content, source, request, reading.sheet)
    content, encoding = to_utf8(content, reading.encoding, source, reading.usual_encoding)
    read = read_json_lines if JSON.match(content) else read_delimited
    return replace(read(plain_line_ends(content), source, request), encoding=encoding)


def compression_of(file: IO[bytes]) -> str | None:
    """None for a plain file, and for a workbook, which is a zip archive too."""
    start = file.read(8)
    name = next((name for name, mark in _MAGIC_BYTES.items() if re.match(mark, start)), None)
    if name == "zip":
        try:
            name = name if _IN_WORKBOOKS.isdisjoint(zipfile.ZipFile(file).namelist()) else None
        except zipfile.BadZipFile:
            name = None
    file.seek(0)
    return name


@contextmanager
def decompressed(file: IO[bytes], source: str) -> Iterator[IO[bytes]]:
    name = compression_of(file)
    if name is None:
        yield file
        return
    try:
        if name == "zip":
            yield _only_member(zipfile.ZipFile(file), source)
        else:
            yield cast(IO[bytes], {"gzip": gzip, "bzip2": bz2, "xz": lzma}[name].open(file))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise InputError("data.file.damaged", source=source, format=name) from None


def _only_member(archive: zipfile.ZipFile, source: str) -> IO[bytes]:
    members = [one for one in archive.infolist() if one.file_size and not is_passed_over(one.filename)]
    if len(members) != 1:
        raise InputError("data.file.archive", source=source, count=len(members))
    try:
        return archive.open(members[0])
    except RuntimeError:  # a password, or a method that Python lacks
        raise InputError("data.file.locked", source=source) from None
