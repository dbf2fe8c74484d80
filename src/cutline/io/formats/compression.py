"""Compressed files, told by their first bytes."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from cutline.errors import InputError
from cutline.io.formats.listing import is_passed_over

ZIP = b"PK\x03\x04"

_STARTS = {"gzip": rb"\x1f\x8b", "bzip2": rb"BZh[1-9](1AY|\x17rE)", "xz": rb"\xfd7zXZ", "zip": ZIP}
_IN_WORKBOOKS = {"[Content_Types].xml", "mimetype"}


def compression_of(file: IO[bytes]) -> str | None:
    """None for a plain file, and for a workbook, which is a zip archive too."""
    start = file.read(8)
    name = next((name for name, mark in _STARTS.items() if re.match(mark, start)), None)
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
