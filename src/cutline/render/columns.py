"""Wraps and aligns text in a terminal's columns.

Rich breaks lines only at spaces, which Chinese lacks, and shortens numbers to fit a table; hence this.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from cutline.render.blocks import TableBlock
from cutline.render.plain import harmless, numeric_columns, text_of, text_width

GAP = "  "
NARROWEST = 16  # a column of words is not squeezed below this

_WIDE = "\u2e80-\u9fff\uff00-\uffef"
# A word or one Chinese character, with the punctuation that must stay on its line.
_PIECE = re.compile(rf" *[（“「]*(?:[{_WIDE}]|[^ “{_WIDE}]+|“)[，。、；：！？）”」]*")


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in _pieces(harmless(text), width):
        if lines[-1] and text_width(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def _pieces(text: str, width: int) -> Iterator[str]:
    for piece in _PIECE.findall(text):
        if text_width(piece.lstrip()) > width:
            yield from piece
        else:
            yield piece


def pad(text: str, width: int, *, right: bool = False) -> str:
    space = " " * (width - text_width(text))
    return space + text if right else text + space


def fit(table: TableBlock, width: int) -> Iterator[list[tuple[int, int]]]:
    """Each column's index and width. A table too wide comes in parts that repeat its first column."""
    natural, least = _extents(table, width)
    parts = [[0]]
    for index in range(1, len(natural)):
        if len(parts[-1]) > 1 and _span([least[i] for i in (*parts[-1], index)]) > width:
            parts.append([0])
        parts[-1].append(index)
    for part in parts:
        sizes = {index: least[index] for index in part}
        for _ in range(width - _span(list(sizes.values()))):
            short = [index for index in part if sizes[index] < natural[index]]
            if not short:
                break
            sizes[min(short, key=lambda index: natural[index] - sizes[index])] += 1
        yield list(sizes.items())


def _extents(table: TableBlock, width: int) -> tuple[list[int], list[int]]:
    """The width that each column would like, and the least that keeps its numbers whole."""
    natural, least = [], []
    for index, numeric in enumerate(numeric_columns(table)):
        title = harmless(table.header[index])
        texts = [harmless(text_of(row[index])) for row in table.rows]
        body = max(map(text_width, texts), default=0)
        word = max(map(text_width, _PIECE.findall(title)), default=1)
        natural.append(max(body, text_width(title), 1))
        floor = max(body if numeric else min(body, NARROWEST), min(word, NARROWEST))
        least.append(min(natural[-1], floor, (width - len(GAP)) // 2))
    return natural, least


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def aligned(texts: Sequence[str], widths: Sequence[int], right: Sequence[bool]) -> Iterator[list[str]]:
    """One row of a table, as lines of padded cells."""
    for line in zip_longest(*map(wrap, texts, widths), fillvalue=""):
        yield [pad(text, size, right=side) for text, size, side in zip(line, widths, right, strict=True)]
