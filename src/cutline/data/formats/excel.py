"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import logging

import fastexcel
import polars as pl

from cutline.core.errors import InputError, did_you_mean
from cutline.data.formats.layout import HEAD_ROWS, find_header
from cutline.data.formats.rows import blank_rows, data_rows
from cutline.data.headers import Request, matches, unique_names
from cutline.data.table import Table
from cutline.language.catalog import Voice

_EXACT = 1e15  # a spreadsheet keeps 15 digits

logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of every empty column


def read_workbook(content: bytes, source: str, request: Request, sheet: str | None) -> Table:
    try:
        book = fastexcel.read_excel(content)
        sheet, above, header = _find_sheet(book, source, request, sheet)
        if len(book.sheet_names) > 1:
            source = Voice()("data.place.sheet", source=source, sheet=sheet)
        names = unique_names(header, request, source)
        frame = pl.DataFrame([_whole(column) for column in _cells(book, sheet, above + 1)])
    except fastexcel.FastExcelError:
        raise InputError("data.file.workbook", source=source) from None
    frame.columns = names
    return data_rows(Table(frame, source, rows=above + 2), blank_rows(frame))


def _find_sheet(
    book: fastexcel.ExcelReader, source: str, request: Request, asked: str | None
) -> tuple[str, int, tuple[str | None, ...]]:
    """The sheet that holds the wanted columns, the number of rows above its header, and the header."""
    sheets = book.sheet_names if asked is None else matches(asked, book.sheet_names)
    if asked is not None and not sheets:
        hint = did_you_mean(asked, book.sheet_names)
        raise InputError("data.file.no_sheet", source=source, name=asked, hint=hint, sheets=book.sheet_names)
    found = []
    for sheet in sheets:
        head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        rows = head.to_polars().rows() if head.width else []
        if (place := find_header(rows, request)) is not None:
            found.append((sheet, place, rows[place]))
    if not found:
        raise InputError("data.file.no_rows", source=source)
    fitting = [sheet for sheet, _, header in found if request.found_in(header) == len(request.names)]
    if len(fitting) > 1:
        raise InputError("data.file.which_sheet", source=source, sheets=fitting)
    return max(found, key=lambda entry: request.found_in(entry[2]))


def _cells(book: fastexcel.ExcelReader, sheet: str, above: int) -> pl.DataFrame:
    frame = book.load_sheet(sheet, header_row=None, skip_rows=above, schema_sample_rows=None).to_polars()
    rounded = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
    mixed = [column for column in rounded if column.count()]
    if not mixed:
        return frame
    # In a column that also holds text, numbers arrive as text cut to nine decimals.
    exact = book.load_sheet(sheet, header_row=None, skip_rows=above, dtypes="float").to_polars()
    return frame.with_columns(
        exact[cut.name].cast(pl.String).zip_with((exact[cut.name] != cut).fill_null(False), frame[cut.name])
        for cut in mixed
    )


def _whole(column: pl.Series) -> pl.Series:
    """A workbook stores 100001 as it stores 100001.0."""
    is_whole = column.dtype.is_float() and ((column == column.round()) & (column.abs() < _EXACT)).all()
    return column.cast(pl.Int64) if is_whole else column
