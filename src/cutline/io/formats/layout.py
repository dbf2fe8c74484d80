"""How a text file holds its table: the separator, the header and the quoting."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from statistics import median_high
from typing import TYPE_CHECKING

import numpy as np

from cutline.errors import InputError
from cutline.io.formats.sheets import (
    HEADER_SEARCH_ROWS,
    SheetRows,
    find_header,
    numbered,
    refuse_data_as_header,
)
from cutline.io.headers import Request
from cutline.stats.arrays import Ints

if TYPE_CHECKING:
    from _csv import Reader

# TREC's files have no header: the columns of a run and of its qrels, and how their rows look.
_TREC = {
    ("query", "iteration", "doc", "rank", "score", "tag"): re.compile(r"\S+ [Qq]?0 \S+ \d+ \S+ \S+"),
    ("query", "iteration", "doc", "relevance"): re.compile(r"\S+ [Qq]?[\d.]+ \S+ -?\d+"),
}
_SEPARATORS = "\x01\t;|,"  # rarest inside cells first; Hive writes the first
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', re.IGNORECASE)
_COMMENT = b"# "
_CLOCK = re.compile(r"\d\d?:\d\d")

_DOUBLED = rb'(?:[^"]++|"")*+'
_ESCAPED = rb'(?:[^"\\]++|\\.?)*+'


@dataclass(frozen=True)
class Layout:
    separator: str
    aligned: bool  # whether any run of spaces and tabs is one separator
    header: list[str]
    lines_above: int  # lines of text above the header
    first_row: int  # a spreadsheet's number for the first row of data
    lacking: str = ""  # what the text lacks at the start of its header: one name, or all
    comment: bytes = b""  # the mark before the header

    def from_header(self, content: bytes) -> bytes:
        """The text from its header on, with the header made complete."""
        return self.lacking.encode() + content.split(b"\n", self.lines_above)[-1].removeprefix(self.comment)


@dataclass(frozen=True)
class _Candidate:
    layout: Layout
    rows: SheetRows  # from the header on
    has_header: bool

    def rank(self, request: Request) -> tuple[int, bool, int, int]:
        """Spaces stand inside cells too, so they separate only where they do better than any other mark."""
        header, is_space = self.layout.header, self.layout.separator == " "
        found, alike = request.found_in(header), sum(len(row) == len(header) > 1 for row in self.rows)
        if is_space and found < max(len(request.names), 1):
            found = 0 if alike > 1 else -1
        return found, alike > 1 and not is_space, alike, len(header) * self.has_header


def sniff(content: bytes, request: Request, source: str) -> Layout:
    """The layout of UTF-8 text, from its first lines: the one that shows most of the wanted columns."""
    declared = _DECLARED.match(content)
    start = b"".join(islice(io.BytesIO(content), 2 * HEADER_SEARCH_ROWS))
    if declared:
        start, dialects = b"\n" + start[declared.end() :], [(declared[1].decode(), False)]
    else:
        dialects = [(mark, False) for mark in _SEPARATORS if mark.encode() in start] or [(",", False)]
        dialects += [(" ", True), (" ", False)] * (b" " in start)
    candidates = [
        one for dialect in dialects if (one := _candidate(start, *dialect, request, bool(declared)))
    ]
    if not candidates:
        raise InputError("data.file.no_rows", source=source)
    best = max(candidates, key=lambda one: one.rank(request))
    if best.has_header:
        refuse_data_as_header(best.rows, request, source)
    return best.layout


def split_cells(lines: Iterable[bytes], separator: str, aligned: bool, strict: bool = False) -> "Reader":
    text = (line.decode(errors="replace") for line in lines)  # only a line that was cut can fail
    if aligned:
        text = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in text)
    return csv.reader(text, delimiter=separator, skipinitialspace=aligned or separator != " ", strict=strict)


def _candidate(
    start: bytes, separator: str, aligned: bool, request: Request, declared: bool
) -> _Candidate | None:
    lines = list(io.BytesIO(with_doubled_quotes(start, separator)))
    reader, rows, starts = split_cells(lines, separator, aligned), [], [0]
    try:
        for row in islice(reader, HEADER_SEARCH_ROWS):
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error:
        pass  # the reader of the whole file will name the row
    names = _trec_names(rows, request) if separator in " \t" else None
    place = 0 if names else find_header(rows, request)
    if place is None:
        return None
    header, lacking, row_number = rows[place], "", place + 1 - declared  # a spreadsheet hides the `sep=` line
    if names or request.no_header:
        header = names or numbered(median_high(len(row) for row in rows if row))
        layout = Layout(separator, aligned, header, starts[place], row_number, separator.join(header) + "\n")
        return _Candidate(layout, [header, *rows[place:]], has_header=False)
    if lines[starts[place]].startswith(_COMMENT) and (plain := _uncommented(rows[place:], request)):
        layout = Layout(separator, aligned, plain, starts[place], row_number + 1, comment=_COMMENT)
        return _Candidate(layout, [plain, *rows[place + 1 :]], has_header=True)
    if _has_row_names(rows[place:], separator, lines[starts[place + 1] :]):
        header, lacking = ["", *header], f'""{separator}'
    layout = Layout(separator, aligned, header, starts[place], row_number + 1, lacking)
    return _Candidate(layout, [header, *rows[place + 1 :]], has_header=True)


def _trec_names(rows: SheetRows, request: Request) -> list[str] | None:
    """Only for a command that asks for these columns."""
    lines = [" ".join(cell.strip() for cell in row) for row in rows if row]
    for names, pattern in _TREC.items():
        if lines and request.found_in(names) >= 2 and all(map(pattern.fullmatch, lines)):
            return list(names)
    return None


def _uncommented(rows: SheetRows, request: Request) -> list[str] | None:
    """The header without the mark that NumPy's `savetxt` puts before it, unless that is a column's name."""
    first, *rest = rows[0]
    if first == "#":
        return rest if all(len(row) == len(rest) for row in rows[1:2]) else None
    return [first[2:], *rest] if request.found_in([first[2:]]) else None


def _has_row_names(rows: SheetRows, separator: str, lines_below: list[bytes]) -> bool:
    """R's `write.table` begins each row with a unique name, and gives that column none.

    A decimal comma or a time of day without quotes also makes every row one cell too long.
    """
    header, *below = (row for row in rows if row)
    if not below or any(len(row) != len(header) + 1 for row in below):
        return False
    if len({row[0] for row in below}) < len(below) or not any(row[-1].strip() for row in below):
        return False
    is_split = separator == "," or any(
        _CLOCK.match(cell) for row in below for cell in row if separator == " "
    )
    return not is_split or lines_below[0].startswith(b'"')


def stray_quotes(content: bytes, separator: str) -> bool:
    """Whether a quote opens inside a cell, as in `5" disk`. Polars may join the rows between two such."""
    if b'"' not in content:
        return False
    text = np.frombuffer(content, np.uint8)
    opening = np.flatnonzero(text == ord('"'))[::2]
    return bool(text[opening[opening > 0] - 1].tobytes().translate(None, f'{separator}"\n'.encode()))


def escapes_quotes(content: bytes, separator: str) -> bool:
    """Whether quotes are written `\\"`, as by Spark and R, and would break a cell if read otherwise."""
    if b"\\" not in content or b'\\"' not in content:  # one byte is found far faster
        return False
    ending = re.compile(rf" *(?:[{re.escape(separator)}\r\n]|\Z)".encode())

    def faults(inside: bytes) -> int:
        """Cells that do not end at their closing quote, and quotes outside any cell."""
        count = content.count(b'"')
        for cell in _quoted_cells(separator, inside).finditer(content):
            count += (not cell[3] or not ending.match(content, cell.end())) - cell[0].count(b'"')
        return count

    return bool(standard := faults(_DOUBLED)) and faults(_ESCAPED) < standard


def with_doubled_quotes(content: bytes, separator: str) -> bytes:
    def doubled(cell: re.Match[bytes]) -> bytes:
        return cell[1] + re.sub(rb'\\(["\\])', rb"\1", cell[2]).replace(b'"', b'""') + cell[3]

    is_escaped = escapes_quotes(content, separator)
    return _quoted_cells(separator, _ESCAPED).sub(doubled, content) if is_escaped else content


def row_ends(content: bytes, separator: str) -> Ints:
    """The place after each line feed that is not inside a quoted cell."""
    text = np.frombuffer(content, np.uint8)
    feeds = np.flatnonzero(text == ord("\n"))
    if b'"' not in content:
        return feeds + 1
    if (is_escaped := escapes_quotes(content, separator)) or stray_quotes(content, separator):
        cells = _quoted_cells(separator, _ESCAPED if is_escaped else _DOUBLED).finditer(content)
        quotes = np.array([at for cell in cells for at in cell.span()], np.int64)
    else:
        quotes = np.flatnonzero(text == ord('"'))
    ends: Ints = feeds[quotes.searchsorted(feeds, side="right") % 2 == 0] + 1
    return ends


def _quoted_cells(separator: str, inside: bytes) -> re.Pattern[bytes]:
    """Its groups are the opening quote, the inside, and the closing quote unless the text ends first."""
    opening = rf'(?<![^{re.escape(separator)}\n])( *")'.encode()
    return re.compile(opening + b"(" + inside + rb')("|\Z)', re.DOTALL)
