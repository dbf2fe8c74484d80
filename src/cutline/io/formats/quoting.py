"""Quotes in delimited text: doubled inside a cell as the standard has it, or after a backslash."""

import re

import numpy as np

from cutline.stats.arrays import Ints

_DOUBLED = rb'(?:[^"]++|"")*+'
_ESCAPED = rb'(?:[^"\\]++|\\.?)*+'


def stray_quotes(content: bytes, separator: str) -> bool:
    """Whether a quote opens inside a cell, as in `5" disk`. Polars may join the rows between two such."""
    if b'"' not in content:
        return False
    text = np.frombuffer(content, np.uint8)
    opening = np.flatnonzero(text == ord('"'))[::2]
    return bool(text[opening[opening > 0] - 1].tobytes().translate(None, f'{separator}"\n'.encode()))


def escapes_quotes(content: bytes, separator: str) -> bool:
    """Whether quotes are written `\\"`, as by Spark and R, and would break a cell if read otherwise."""
    if b'\\"' not in content:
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
