"""Where the table sits in a file: its encoding, separator and header row."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from cutline.core.errors import InputError
from cutline.data.headers import Request

HEAD_ROWS = 100  # the header is looked for in this many rows

_HEAD_BYTES = 1 << 16
_SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252")
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above: int  # lines of text above the header
    first_row: int  # a spreadsheet's number for the row below the header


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


def sniff(content: bytes, request: Request, source: str) -> Layout:
    """The layout of UTF-8 text, from its first lines: the one that shows most of the wanted columns."""
    declared = _DECLARED.match(content)
    lines = [line.decode() for line in islice(io.BytesIO(content), 2 * HEAD_ROWS)]
    if declared:
        lines[0] = "\n"
    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    ranked = []
    for separator in [declared[1].decode()] if declared else present or [","]:
        rows, starts = _split(lines, separator)
        place = find_header(rows, request)
        if place is not None:
            header = rows[place]
            alike = sum(len(row) == len(header) > 1 for row in rows)
            first_row = place + (1 if declared else 2)  # a spreadsheet hides the `sep=` line
            layout = Layout(separator, header, starts[place], first_row)
            ranked.append(((request.found_in(header), alike, len(header)), layout))
    if not ranked:
        raise InputError("data.file.no_rows", source=source)
    return max(ranked, key=lambda entry: entry[0])[1]


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows' cells, and the line on which each row starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error:
        pass  # the reader of the whole file will name the row
    return rows, starts


def find_header(rows: Sequence[Sequence[str | None]], request: Request) -> int | None:
    """The first row that holds the wanted columns and is not sparse, as a title is. None if all are blank."""
    filled = {place: sum(1 for cell in row if cell and not cell.isspace()) for place, row in enumerate(rows)}
    filled = {place: count for place, count in filled.items() if count}
    if not filled:
        return None
    usual = median_high(filled.values())
    best, best_rank = 0, (-1, False)
    for place, count in filled.items():
        rank = (request.found_in(rows[place]), 2 * count > usual)
        if rank > best_rank:
            best, best_rank = place, rank
        if rank == (len(request.names), True):
            break
    return best
