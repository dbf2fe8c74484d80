"""Small text files that are not tables: policies and saved reports."""

import os
from pathlib import Path

from cutline.errors import InputError
from cutline.io.formats.listing import local_path
from cutline.io.formats.text import to_utf8

LARGEST_MB = 100


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with local_path(path).open("rb") as file:
            content = file.read(LARGEST_MB * 2**20 + 1)
    except OSError as error:
        raise InputError("command.unreadable", path=path, reason=error.strerror) from None
    if len(content) > LARGEST_MB * 2**20:
        raise InputError("command.too_large", path=path, most=LARGEST_MB)
    try:
        return to_utf8(content, None, Path(path).name)[0].decode()
    except InputError:  # --encoding, which those errors suggest, is for tables
        raise InputError("command.not_utf8", path=path) from None
