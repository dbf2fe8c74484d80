"""One file, read by what it holds and not by what it is called."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from cutline.errors import InputError
from cutline.io.formats.compression import ZIP, compression_of, decompressed
from cutline.io.formats.delimited import read_delimited
from cutline.io.formats.json_lines import read_json_lines
from cutline.io.formats.parquet import read_parquet
from cutline.io.formats.text import plain_line_ends, to_utf8
from cutline.io.headers import Request
from cutline.io.roles import Reading
from cutline.io.table import Table
from cutline.language.catalog import Translator

PARQUET = b"PAR1"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
JSON = re.compile(rb'((```|#|//).*\n)*\s*(\[\s*)?\{\s*"')  # the JSON reader names a comment's line

# The limits on what cannot be streamed.
MOST_BYTES = 2_000_000_000
MOST_WORKBOOK_BYTES = 250_000_000


def read_stdin(request: Request, reading: Reading) -> Table:
    source = Translator()("data.place.stdin")
    content = b"" if sys.stdin is None or sys.stdin.isatty() else _read_whole(sys.stdin.buffer, source)
    return _read_bytes(content, source, replace(request, all_columns=True), reading)


def read_file(path: Path, source: str, request: Request, reading: Reading) -> Table:
    with reading_file(path), path.open("rb") as file:
        start = file.peek(64)
        if not path.is_file():  # a pipe, which can be read only once
            return _read_bytes(_read_whole(file, source), source, replace(request, all_columns=True), reading)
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
