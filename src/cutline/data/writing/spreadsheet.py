"""Rows of text as a file that a spreadsheet opens safely: no cell ever becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from cutline.core.formula_guard import disarmed

# Spreadsheets keep 15 digits and drop leading zeros, so longer whole numbers and codes stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?|-?[0-9](\.[0-9]+)?[eE]-[0-9]{1,2}")
_WIDTHS = (10, 40)


def to_csv(rows: Sequence[Sequence[str]]) -> bytes:
    """UTF-8 with the byte order mark that Excel needs. An apostrophe disarms what looks like a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([disarmed(cell, lone_sign=True) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def plain_workbook(columns: Iterable[tuple[str, Sequence[str | None]]]) -> bytes:
    """Each column is a title and its cells."""
    content = io.BytesIO()
    with _workbook(content) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for column, (title, cells) in enumerate(columns):
            sheet.write_string(0, column, _inert(title), bold)
            _write_cells(sheet, column, cells)
        sheet.freeze_panes(1, 0)
    return content.getvalue()


def to_workbook(rows: Sequence[Sequence[str]], answers: int, choices: Sequence[str], prompt: str) -> bytes:
    """The column at `answers` is shaded, and offers `choices` with a `prompt`."""
    content = io.BytesIO()
    with _workbook(content) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        shaded = book.add_format({"bg_color": "#FFF8DC", "border": 4, "num_format": "@"})
        for column, (title, *cells) in enumerate(zip(*rows, strict=True)):
            sheet.write_string(0, column, _inert(title), bold)
            if column == answers:
                sheet.write_column(1, column, [None] * len(cells), shaded)
            else:
                _write_cells(sheet, column, cells)
            longest = max(len(text.encode("gb18030")) for text in (title, *cells))  # Chinese is twice as wide
            sheet.set_column(column, column, min(max(longest + 4, _WIDTHS[0]), _WIDTHS[1]))
        listable = all(re.fullmatch(r"[\w ?.-]{1,60}", choice) for choice in choices)
        offer = {"validate": "list", "source": list(choices)} if listable else {"validate": "any"}
        sheet.data_validation(1, answers, len(rows) - 1, answers, offer | {"input_message": prompt})
        sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
        sheet.freeze_panes(1, answers + 1)
    return content.getvalue()


@contextmanager
def _workbook(content: io.BytesIO) -> Iterator[Any]:
    import xlsxwriter

    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same rows give the same file
        yield book


def _write_cells(sheet: Any, column: int, cells: Sequence[str | None]) -> None:
    is_numeric = all(_NUMBER.fullmatch(cell) for cell in set(cells) if cell)
    write = sheet.write_number if is_numeric else sheet.write_string
    for row, cell in enumerate(cells, 1):
        if cell:
            write(row, column, float(cell) if is_numeric else _inert(cell))


def _inert(text: str) -> str:
    """XlsxWriter 3.2 takes text that starts with `<r>` for its own markup."""
    return f" {text}" if text.startswith("<r>") else text
