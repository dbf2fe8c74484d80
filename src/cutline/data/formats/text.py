"""From a file's bytes to UTF-8 text with plain line ends."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from cutline.core.errors import InputError

_HEAD_BYTES = 1 << 16
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252")


def to_utf8(content: bytes, encoding: str | None, source: str) -> tuple[bytes, str | None]:
    """The text in UTF-8 without a byte order mark, and its encoding where that was another."""
    encoding = encoding or detect_encoding(content, source)
    if encoding is not None:
        with decoding(encoding, source):
            content = content.decode(encoding).encode()
    return content.removeprefix(codecs.BOM_UTF8), unless_utf8(encoding)


def detect_encoding(content: bytes, source: str) -> str | None:
    """None for UTF-8."""
    if _is_utf8(content):
        return None
    import chardet

    encoding = chardet.detect(content, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("data.file.not_table", source=source)
    return encoding


@contextmanager
def decoding(encoding: str, source: str) -> Iterator[None]:
    try:
        yield
    except LookupError:
        raise InputError("data.file.unknown_encoding", encoding=encoding) from None
    except UnicodeError:
        raise InputError("data.file.encoding", source=source, encoding=encoding) from None


def unless_utf8(encoding: str | None) -> str | None:
    name = codecs.lookup(encoding or "utf-8").name
    return None if name in ("utf-8", "utf-8-sig") else name


def _is_utf8(content: bytes) -> bool:
    try:
        return b"\0" not in content[:1000] and (content.isascii() or bool(content.decode()))
    except UnicodeDecodeError:
        return False


def ends_lines_with_returns(content: bytes) -> bool:
    return content.count(b"\r", 0, _HEAD_BYTES) > 2 * content.count(b"\n", 0, _HEAD_BYTES)


def plain_line_ends(content: bytes) -> bytes:
    """Every line ended by a line feed, with no blank lines at the end."""
    if ends_lines_with_returns(content):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.rstrip(b"\r\n\x1a") if content.endswith((b"\n\n", b"\n\r\n", b"\x1a")) else content
