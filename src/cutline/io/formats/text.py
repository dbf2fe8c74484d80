"""From a file's bytes to UTF-8 text with plain line ends, for tables, policies and saved reports."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from cutline.errors import InputError
from cutline.io.formats.listing import local_path

START_BYTES = 1 << 20  # enough to show the encoding and the layout

_HEAD_BYTES = 1 << 16  # enough lines to show the line ends, or a two-byte encoding
_FEW_BYTES = 200  # of non-ASCII text; a guess from fewer yields to the earlier data's encoding
_TRUSTED = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252")
# chardet often takes Western text for one of these, so they are suggested and never applied.
_OTHERS = ("big5", "cp932", "cp949", "cp874", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256")
# Such a guess counts only where its confidence leads that of Windows-1252 by this factor and this margin.
_LEAD_FACTOR, _LEAD_MARGIN = 1.5, 0.003

# Where set, it gathers the sources that were found not to be UTF-8, each with its encoding.
detected: ContextVar[dict[str, str] | None] = ContextVar("detected", default=None)

LARGEST_MB = 100  # far beyond any policy or report, so a larger file is data given by mistake


def to_utf8(
    content: bytes, encoding: str | None, source: str, usual: str | None = None
) -> tuple[bytes, str | None]:
    """The text in UTF-8 without a byte order mark, and its encoding where that was another."""
    encoding = encoding or detect_encoding(content, source, usual)
    if encoding is not None:
        with decoding(encoding, source):
            content = content.decode(encoding).encode()
    return content.removeprefix(codecs.BOM_UTF8), unless_utf8(encoding)


def detect_encoding(content: bytes, source: str, usual: str | None = None) -> str | None:
    """None for UTF-8. `usual` is that of the earlier data, for text that is too short to tell."""
    if _is_utf8(content):
        return None
    sample = _telling_bytes(content)
    is_short = len(sample) < _FEW_BYTES and b"\0" not in sample
    encoding = usual if usual and is_short and not usual.startswith("utf") else _guess(sample, source)
    if unless_utf8(encoding) and (found := detected.get()) is not None:
        found[source] = encoding
    return encoding


def _guess(sample: bytes, source: str) -> str:
    import chardet

    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_TRUSTED + _OTHERS)
    odds = {codecs.lookup(name).name: one["confidence"] for one in guesses if (name := one["encoding"])}
    if not odds:
        raise InputError("data.file.not_table", source=source)
    best = next(iter(odds))
    if best in _TRUSTED:
        return best
    is_alike = sample.decode(best, "replace") == sample.decode("cp1252", "replace")
    western = odds.get("cp1252")
    if is_alike or (western is not None and odds[best] < max(_LEAD_FACTOR * western, western + _LEAD_MARGIN)):
        return "cp1252"
    raise InputError("data.file.which_encoding", source=source, encoding=best)


def _telling_bytes(content: bytes) -> bytes:
    """The distinct cells that are not ASCII, since chardet looks at little more than a file's start."""
    if _has_wide_characters(content):
        return content[:_HEAD_BYTES]
    cells: dict[bytes, None] = {}
    start = portions = 0
    while start < len(content) and portions < 4 and len(cells) < 2000:
        end = content.find(b"\n", start + START_BYTES) + 1 or len(content)
        if not (portion := content[start:end]).isascii():
            cells |= dict.fromkeys(
                cell for cell in re.split(rb'[\x01\t\n\r",;]', portion) if not cell.isascii()
            )
            portions += 1
        start = end
    return b"\n".join(cells)


def _has_wide_characters(content: bytes) -> bool:
    return b"\0" in content[:1000]


class Utf8Reader:
    """As `to_utf8`, a portion at a time. The encoding is told where the text first leaves ASCII."""

    def __init__(self, file: IO[bytes], encoding: str | None, source: str) -> None:
        """`file` must be at its start and able to return there."""
        start = file.read(START_BYTES)
        file.seek(0)
        self._file, self._source, self._ready = file, source, bytearray()
        self._name = encoding or (detect_encoding(start, source) if _has_wide_characters(start) else None)
        self._decoder: codecs.IncrementalDecoder | None = None
        self._is_plain = not ends_lines_with_returns(start)  # so that ASCII can pass as it is
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=not self._is_plain)

    @property
    def encoding(self) -> str | None:
        """Where the text so far was not UTF-8."""
        return unless_utf8(self._name)

    @property
    def is_verbatim(self) -> bool:
        """Whether the text so far is the file's own bytes."""
        return self._is_plain and codecs.lookup(self._name or "utf-8").name == "utf-8"

    def read(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        while len(self._ready) < size:
            raw = self._file.read(size - len(self._ready))
            if self._name is None and not raw.isascii():
                raw += self._file.read(START_BYTES) + self._file.readline(START_BYTES)
                whole_lines = raw.rpartition(b"\r")[0] if ends_lines_with_returns(raw) else raw
                self._name = detect_encoding(whole_lines, self._source) or "utf-8"
            if self._name is None and self._is_plain:
                if len(raw) == size and not self._ready:  # the usual case needs no copy
                    return raw
                self._ready += raw
            else:
                self._ready += self._line_ends.decode(self._decoded(raw), final=not raw).encode()
            if not raw:
                break
        portion = bytes(memoryview(self._ready)[:size])
        del self._ready[:size]
        return portion

    def _decoded(self, raw: bytes) -> str:
        if self._name is None:
            return raw.decode()
        with decoding(self._name, self._source):
            self._decoder = self._decoder or codecs.getincrementaldecoder(self._name)()
            return self._decoder.decode(raw, final=not raw)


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
        return not _has_wide_characters(content) and (content.isascii() or bool(content.decode()))
    except UnicodeDecodeError:
        return False


def ends_lines_with_returns(content: bytes) -> bool:
    return content.count(b"\r", 0, _HEAD_BYTES) > 2 * content.count(b"\n", 0, _HEAD_BYTES)


def plain_line_ends(content: bytes) -> bytes:
    """Every line ended by a line feed, with no blank lines at the end."""
    if ends_lines_with_returns(content):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.rstrip(b"\r\n\x1a") if content.endswith((b"\n\n", b"\n\r\n", b"\x1a")) else content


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
