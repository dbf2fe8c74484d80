"""Tells cutline's own, unchanged output, which may be replaced, from a file that a person made or changed.

A page ends with its checksum, and a workbook says when it was last saved. CSV and Parquet have no place
for either, so they are marked in the last digits of their modification time, which any later write changes.
"""

import base64
import hashlib
import io
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import polars as pl

from cutline.core.errors import InputError
from cutline.data.formats.listing import local_path
from cutline.data.writing.files import write_atomically
from cutline.data.writing.spreadsheet import SAVED_AT

_MILLISECOND = 1_000_000  # file times are in nanoseconds
_MARK = 271_000  # whole microseconds, which nearly every file system keeps


def with_checksum(page: str, comment: str) -> str:
    """Adds a last line, in which the checksum stands at the `{}` of `comment`."""
    return f"{page.rstrip()}\n\n{comment.format(_checksum(page.encode()))}\n"


def has_checksum(path: Path) -> bool:
    page, _, last = path.read_bytes().rstrip().rpartition(b"\n")
    return _checksum(page).encode() in last


def refuse_to_replace(path: str | os.PathLike[str], is_unchanged: Callable[[Path], bool]) -> None:
    """An empty file, a device or a pipe holds nothing to lose."""
    target = local_path(path)
    with suppress(OSError):  # what cannot be read is not known to be unchanged
        if not (os.path.isfile(target) and target.stat().st_size) or is_unchanged(target):  # noqa: PTH113
            return
    raise InputError("data.write.changed", path=os.fspath(path))


def write_table(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a CSV, Parquet or Excel file, unless that would replace someone's work."""
    refuse_to_replace(path, lambda target: _is_unchanged_table(target, content))
    write_atomically(path, content)
    target = local_path(path)
    with suppress(OSError):  # not every file system lets times be set
        if target.is_file():
            times = target.stat()
            os.utime(target, ns=(times.st_atime_ns, times.st_mtime_ns // _MILLISECOND * _MILLISECOND + _MARK))


def _checksum(page: bytes) -> str:
    """Git may change the line ends."""
    digest = hashlib.sha256(page.replace(b"\r", b"").rstrip()).digest()
    return base64.b32encode(digest[:10]).decode()


def _is_unchanged_table(target: Path, content: bytes) -> bool:
    kind, fraction = target.suffix.lower(), target.stat().st_mtime_ns % _MILLISECOND
    if kind == ".xlsx":
        return _was_never_saved(target)
    if fraction == _MARK or (target.stat().st_size == len(content) and target.read_bytes() == content):
        return True
    # A file system that keeps no such digits leaves only the columns to go by.
    with target.open("rb") as old, suppress(pl.exceptions.PolarsError):
        if fraction == 0 and kind == ".parquet":
            return list(pl.read_parquet_schema(old)) == list(pl.read_parquet_schema(io.BytesIO(content)))
        return fraction == 0 and old.readline() == io.BytesIO(content).readline()
    return False


def _was_never_saved(workbook: Path) -> bool:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(workbook) as parts:
        return f"{SAVED_AT.isoformat()}Z</dcterms:modified>".encode() in parts.read("docProps/core.xml")
    return False
