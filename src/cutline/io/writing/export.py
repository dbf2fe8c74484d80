"""A data frame as a CSV, Parquet or Excel file in which no cell becomes a formula."""

import io
import os
from collections.abc import Callable
from pathlib import Path

import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import as_text
from cutline.io.writing.replacing import parquet_with_checksum
from cutline.io.writing.spreadsheet import plain_workbook
from cutline.language.text import disarmed

MOST_SHEET_ROWS = 1_048_575
_MAY_BE_FORMULA = r"""(?:^|[;\t\r\n])[\s"]*[^\w\s]"""  # a quick first sieve


def writer_for(path: str | os.PathLike[str]) -> Callable[[pl.DataFrame], bytes]:
    writers = {".csv": csv_bytes, ".parquet": parquet_with_checksum, ".xlsx": _workbook_bytes}
    if (writer := writers.get(Path(path).suffix.lower())) is None:
        raise InputError("predict.error.format", path=os.fspath(path))
    return writer


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """UTF-8, with the byte order mark that Excel needs where there is more than ASCII."""
    content = io.BytesIO()
    columns = {disarmed(column.name): _safe(column) for column in frame}
    pl.DataFrame(columns).write_csv(content)
    text = content.getvalue()
    return text if text.isascii() else "\ufeff".encode() + text


def _safe(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date):
        return column
    text = _text(column)
    risky = text.filter(text.str.contains(_MAY_BE_FORMULA)).unique().to_list()
    return text.replace(risky, [*map(disarmed, risky)]) if risky else text


def _text(column: pl.Series) -> pl.Series:
    column = column.alias("")
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + "%:z" * bool(column.dtype.time_zone))
    return as_text(column)


def _workbook_bytes(frame: pl.DataFrame) -> bytes:
    if len(frame) > MOST_SHEET_ROWS:
        raise InputError("predict.error.long_sheet", rows=len(frame), most=MOST_SHEET_ROWS)
    return plain_workbook((column.name, _text(column).to_list()) for column in frame)
