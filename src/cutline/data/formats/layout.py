"""Where the table sits in a file: its separator and header row."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from cutline.core.errors import InputError
from cutline.data.headers import Request

HEAD_ROWS = 100  # the header is looked for in this many rows

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above: int  # lines of text above the header
    first_row: int  # a spreadsheet's number for the row below the header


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
