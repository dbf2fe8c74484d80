"""Rows of text as a file that a spreadsheet opens safely: no cell ever becomes a formula."""

import csv
import io
import re
from collections.abc import Sequence
from datetime import datetime

# Spreadsheets keep 15 digits and drop leading zeros, so longer whole numbers and codes stay text.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?|-?[0-9](\.[0-9]+)?[eE]-[0-9]{1,2}")
_SIGNED = re.compile(r"[-+][0-9][0-9.,]*([eE][-+]?[0-9]+)?")
# Where semicolons or tabs separate cells, a new one can start in the middle of ours.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-+=@＝＋－＠])""")
_WIDTHS = (10, 40)


def to_csv(rows: Sequence[Sequence[str]]) -> bytes:
    """UTF-8 with the byte order mark that Excel needs. An apostrophe disarms what looks like a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [cell if _SIGNED.fullmatch(cell) else _FORMULA_START.sub(r"\1'", cell) for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def to_workbook(rows: Sequence[Sequence[str]], answers: int, choices: Sequence[str], prompt: str) -> bytes:
    """The column at `answers` is shaded, and offers `choices` with a `prompt`."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same rows give the same file
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        shaded = book.add_format({"bg_color": "#FFF8DC", "border": 4, "num_format": "@"})
        for column, (title, *cells) in enumerate(zip(*rows, strict=True)):
            sheet.write_string(0, column, _inert(title), bold)
            is_numeric = all(_NUMBER.fullmatch(cell) for cell in cells if cell)
            for row, cell in enumerate(cells, 1):
                if column == answers:
                    sheet.write_blank(row, column, None, shaded)
                elif cell:
                    write = sheet.write_number if is_numeric else sheet.write_string
                    write(row, column, float(cell) if is_numeric else _inert(cell))
            longest = max(len(text.encode("gb18030")) for text in (title, *cells))  # Chinese is twice as wide
            sheet.set_column(column, column, min(max(longest + 4, _WIDTHS[0]), _WIDTHS[1]))
        listable = all(re.fullmatch(r"[\w ?.-]{1,60}", choice) for choice in choices)
        offer = {"validate": "list", "source": list(choices)} if listable else {"validate": "any"}
        sheet.data_validation(1, answers, len(rows) - 1, answers, offer | {"input_message": prompt})
        sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
        sheet.freeze_panes(1, answers + 1)
    return content.getvalue()


def _inert(text: str) -> str:
    """XlsxWriter 3.2 takes text that starts with `<r>` for its own markup."""
    return f" {text}" if text.startswith("<r>") else text
