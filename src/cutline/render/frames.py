"""A page's tables as data frames."""

from collections.abc import Sequence

import polars as pl

from cutline.render.blocks import Cell, Gauges, Matrix, Page, TableBlock
from cutline.render.plain import as_table, text_of, walk


def to_frames(page: Page) -> dict[str, pl.DataFrame]:
    tables = (
        as_table(block) for block in walk(page.blocks) if isinstance(block, TableBlock | Gauges | Matrix)
    )
    return {table.name: _frame(table) for table in tables}


def _frame(table: TableBlock) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for index, name in enumerate(table.header):
        while name in columns:
            name += "_"
        columns[name] = _column([row[index] for row in table.rows])
    return pl.DataFrame(columns)


def _column(cells: Sequence[str | Cell]) -> pl.Series:
    """Numbers if any cell has one, with null for those that have none; else the texts."""
    values = [cell.value if isinstance(cell, Cell) else None for cell in cells]
    if any(value is not None for value in values):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([text_of(cell) for cell in cells], dtype=pl.String)
