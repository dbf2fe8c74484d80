"""Rows of a sheet that are not data."""

import re

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.table import Table
from cutline.language.text import normalise
from cutline.stats.arrays import Bools

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|[合总總小共] ?[计計]|汇总|平均值?) ?:?"
)


def blank_rows(frame: pl.DataFrame) -> Bools:
    blank = np.ones(frame.height, np.bool_)
    for column in sorted(frame.get_columns(), key=pl.Series.null_count):
        if column.dtype == pl.String:
            # Only text that sorts before "!" can be all spaces, and comparing is cheaper than stripping.
            blank &= (column < "!").fill_null(True).to_numpy()
            rest = np.flatnonzero(blank)
            blank[rest] = (column[rest].alias("").str.strip_chars() == "").fill_null(True).to_numpy()
        else:
            blank &= column.is_null().to_numpy()
        if not blank.any():
            break
    return blank


def data_rows(table: Table, blank: Bools) -> Table:
    """Leaves out the blank rows, and refuses a last row of totals, which would count as one more case."""
    if blank.any():
        table = table[~blank]
    if len(table) > 1:
        name, cell = next(
            ((n, cell) for n, cell in table.frame.row(-1, named=True).items() if cell), ("", "")
        )
        if _TOTAL.fullmatch(normalise(cell)) and (table.column(name) == cell).sum() == 1:
            raise InputError(
                "data.file.totals", source=table.name, row=int(table.row_numbers[-1]), value=cell
            )
    return table
