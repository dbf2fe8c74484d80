"""Parquet, of which any columns and rows can be read without the others."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.column_types import (
    admitting_rare_types,
    from_arrow,
    is_calendar_interval,
    is_wide_decimal,
    ordinary,
)
from cutline.io.headers import Request, matches
from cutline.io.table import Table


class Parquet:
    def __init__(self, file: Path | bytes, source: str) -> None:
        self._file, self._source = file, source
        with self._scanning() as scan:
            self.schema = scan.collect_schema()
            self.rows: int = scan.select(pl.len()).collect().item()
        self._wide = [name for name, dtype in self.schema.items() if is_wide_decimal(dtype)]

    def columns(self, request: Request) -> list[str]:
        """Those that can be read: no calendar intervals, and decimals of over 38 digits only with pyarrow."""
        unreadable = [name for name, dtype in self.schema.items() if is_calendar_interval(dtype)]
        unreadable += self._wide if self._wide and not find_spec("pyarrow") else []
        for name in request.names:
            if set(matches(name, self.schema.names())) & set(unreadable):
                raise InputError("data.file.column_type", source=self._source, name=name)
        return [name for name in self.schema if name not in unreadable]

    def read(self, columns: Sequence[str], start: int, length: int) -> pl.DataFrame:
        with self._scanning() as scan:
            usual = pl.selectors.by_name([name for name in columns if name not in self._wide])
            frame = scan.select(usual).slice(start, length).collect()
            return pl.DataFrame(
                {
                    name: self._read_wide(name, start, length)
                    if name in self._wide
                    else ordinary(frame[name])
                    for name in columns
                }
            )

    def _read_wide(self, name: str, start: int, length: int) -> pl.Series:
        from pyarrow.parquet import ParquetFile

        with ParquetFile(io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file) as file:
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            edges = np.cumsum([0, *sizes])
            groups = np.flatnonzero((edges[1:] > start) & (edges[:-1] < start + length)).tolist()
            values = (file.read_row_groups(groups, [name]) if groups else file.schema_arrow.empty_table())[
                name
            ]
        return from_arrow(name, values.slice(start - int(edges[groups[0]]) if groups else 0, length))

    @contextmanager
    def _scanning(self) -> Iterator[pl.LazyFrame]:
        try:
            with admitting_rare_types:
                yield pl.scan_parquet(self._file, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError("data.file.damaged", source=self._source, format="Parquet") from None


def read_parquet(file: Path | bytes, source: str, request: Request) -> Table:
    parquet = Parquet(file, source)
    header = parquet.columns(request)
    chosen = request.pick(header, source)
    return Table(parquet.read(chosen, 0, parquet.rows), source, complete=chosen == header)
