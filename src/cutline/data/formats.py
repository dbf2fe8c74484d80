"""One file, read by what it holds and not by what it is called."""

import gzip
import re
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from cutline.core.errors import InputError
from cutline.data.delimited import read_delimited
from cutline.data.headers import Request
from cutline.data.json_lines import read_json_lines
from cutline.data.layout import plain_line_ends, to_utf8
from cutline.data.roles import Reading
from cutline.data.table import Table
from cutline.language.catalog import Voice

_PARQUET = b"PAR1"
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')


def read_stdin(request: Request, reading: Reading) -> Table:
    source = Voice()("data.place.stdin")
    content = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    return _read_bytes(content, source, replace(request, all_columns=True), reading)


def read_file(path: Path, source: str, request: Request, reading: Reading) -> Table:
    try:
        if not path.is_file():  # a pipe, which can be read only once
            request = replace(request, all_columns=True)
        elif _begins(path, _PARQUET):
            return _read_parquet(path, source, request)
        content = path.read_bytes()
    except OSError as error:
        raise InputError("data.file.unreadable", source=path, reason=error.strerror) from None
    return _read_bytes(content, source, request, reading)


def _begins(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _read_bytes(content: bytes, source: str, request: Request, reading: Reading) -> Table:
    if content.startswith(_GZIP):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error):
            raise InputError("data.file.damaged", source=source, format="gzip") from None
    if content.startswith(_PARQUET):
        return _read_parquet(content, source, request)
    if content.startswith(_WORKBOOKS):
        from cutline.data.excel import read_workbook

        return read_workbook(content, source, request, reading.sheet)
    content, encoding = to_utf8(content, reading.encoding, source)
    read = read_json_lines if _JSON.match(content) else read_delimited
    return replace(read(plain_line_ends(content), source, request), encoding=encoding)


def _read_parquet(file: Path | bytes, source: str, request: Request) -> Table:
    try:
        scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        header = scan.collect_schema().names()
        chosen = request.pick(header, source)
        return Table(scan.select(pl.selectors.by_name(chosen)).collect(), source, complete=chosen == header)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("data.file.damaged", source=source, format="Parquet") from None
