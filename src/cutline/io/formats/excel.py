"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from xml.etree import ElementTree

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
)

from cutline.errors import InputError, did_you_mean
from cutline.io.formats.sheets import (
    HEADER_SEARCH_ROWS,
    blank_rows,
    data_rows,
    find_header,
    numbered,
    refuse_data_as_header,
)
from cutline.io.headers import Request, matches, unique_names
from cutline.io.table import Table
from cutline.language.catalog import Translator

_EXACT = 1e15  # a spreadsheet keeps 15 digits

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class _MergedArea(NamedTuple):
    """Counted from 0, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class _Sheet:
    cells: CalamineSheet
    merged: list[_MergedArea]
    head: list[list[str]]  # the header and some rows below it
    above: int  # rows above the data


def read_workbook(content: bytes, source: str, request: Request, sheet: str | None) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        found = _find_sheet(book, content, source, request, sheet)
    except CalamineError:
        raise InputError("data.file.workbook", source=source) from None
    if len(book.sheet_names) > 1:
        source = Translator()("data.place.sheet", source=source, sheet=found.cells.name)
    if not request.no_header:
        refuse_data_as_header(found.head, request, source)
    names = unique_names(found.head[0], request, source)
    rows = found.cells.to_python(skip_empty_area=False)
    blank = blank_rows(frame := _frame(rows[found.above :], names))
    if merged := [area for area in found.merged if area.top >= found.above]:
        _fill_merged(
            rows, merged
        )  # a row with nothing of its own stays blank, or a tall row would count twice
        frame = _frame(rows[found.above :], names)
    return data_rows(Table(frame, source, rows=found.above + 1), blank)


def _find_sheet(
    book: CalamineWorkbook, content: bytes, source: str, request: Request, asked: str | None
) -> _Sheet:
    """The one that holds the wanted columns."""
    every = [one.name for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    names = every if asked is None else matches(asked, every)
    if asked is not None and not names:
        hint = did_you_mean(asked, every)
        raise InputError("data.file.no_sheet", source=source, name=asked, hint=hint, sheets=every)
    sheets = [sheet for name in names if (sheet := _sheet(book, name, content, request))]
    if not sheets:
        raise InputError("data.file.no_rows", source=source)
    fitting = [one.cells.name for one in sheets if request.found_in(one.head[0]) == len(request.names)]
    if len(fitting) > 1:
        raise InputError("data.file.which_sheet", source=source, sheets=fitting)
    return max(sheets, key=lambda one: request.found_in(one.head[0]))


def _sheet(book: CalamineWorkbook, name: str, content: bytes, request: Request) -> _Sheet | None:
    try:
        cells = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = [_MergedArea(*start, *end) for start, end in cells.merged_cell_ranges]
    except MergedCellsNotSupported:
        cells, merged = (
            book.get_sheet_by_name(name, load_merged_cells=False),
            _open_document_areas(content, name),
        )
    if not cells.width:
        return None
    rows = [list(map(_text, row)) for row in cells.to_python(skip_empty_area=False, nrows=HEADER_SEARCH_ROWS)]
    tall = [area for area in merged if area.left == area.right]  # a wide one may be a title
    _fill_merged(rows, tall)
    if (place := find_header(rows, request)) is None:
        return None
    if request.no_header:
        return _Sheet(cells, merged, [numbered(len(rows[place]))], place)
    # A header of two rows ends where its merged cells do.
    found = request.found_in(rows[place])
    ends = (area.bottom for area in tall if area.top <= place < area.bottom < len(rows))
    place = max((end for end in ends if found and request.found_in(rows[end]) == found), default=place)
    return _Sheet(cells, merged, rows[place:], place + 1)


def _frame(rows: list[list[Any]], names: list[str]) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame({name: _column(cells) for name, cells in zip(names, columns, strict=True)})


def _column(cells: Sequence[Any]) -> pl.Series:
    """Empty cells and errors such as #DIV/0! arrive as empty text."""
    kinds = set(map(type, cells))
    if str in kinds and "" in cells:
        cells = [None if cell == "" else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({str}, {bool}, {timedelta}):
        return pl.Series(cells)
    if kinds and kinds <= {int, float, bool}:
        column = pl.Series(list(cells), dtype=pl.Float64, strict=False)
        is_whole = ((column == column.round()) & (column.abs() < _EXACT)).all()
        return column.cast(pl.Int64) if is_whole else column  # a workbook stores 100001 as it stores 100001.0
    if kinds and kinds <= {date, datetime}:
        return pl.Series(list(map(_with_time, cells)), dtype=pl.Datetime("ms"))
    return pl.Series([None if cell is None else _text(cell) for cell in cells], dtype=pl.String)


def _with_time(cell: Any) -> Any:
    return datetime.combine(cell, time()) if type(cell) is date else cell


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT:
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(_with_time(cell))


def _fill_merged(rows: list[list[Any]], areas: list[_MergedArea]) -> None:
    for top, left, bottom, right in areas:
        for row in rows[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = rows[top][left]


def _open_document_areas(content: bytes, sheet: str) -> list[_MergedArea]:
    """The merged areas of an .ods file, which calamine does not give."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        xml = archive.read("content.xml")
    areas: list[_MergedArea] = []
    if b"-spanned=" not in xml:
        return areas

    def count(element: ElementTree.Element, what: str) -> int:
        return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)  # pandas writes 0 for 1

    tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
    top = 0
    for row in next(one for one in tables if one.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                areas.append(_MergedArea(top, left, top + height - 1, left + width - 1))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return areas
