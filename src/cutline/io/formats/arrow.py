"""Parquet files, and Arrow's rarer column types as ordinary ones that Polars can work on."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.zones import UTC, is_zone, offset_of, shifted, zone_of
from cutline.io.headers import Request, matches
from cutline.io.table import Table
from cutline.stats.arrays import Ints

# Without these, one column of intervals, or with an offset like +05:30, makes Polars refuse a table.
_SWITCHES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
_PLACE = "\0place"  # no user's column has this name
# Of a scan that drops most rows. It decodes whole row groups first, so it is given some columns at a time.
_CELLS_AT_ONCE, _FEWEST_COLUMNS = 12_000_000, 9
_MOST_DIGITS = 38  # of a decimal in Polars
_INTERVAL_PARTS = ["months", "days", "nanoseconds"]
_PERIOD_UNITS = {"D": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "us": "us", "ns": "ns"}


class _RareTypes:
    """Polars' switches are environment variables, so they are set only while some thread is reading."""

    def __init__(self) -> None:
        self._lock, self._readers, self._added = Lock(), 0, list[str]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._added = [name for name in _SWITCHES if name not in os.environ]
                os.environ.update(dict.fromkeys(self._added, "1"))
                pl.Config.reload_env_vars()
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                for name in self._added:
                    os.environ.pop(name, None)
                pl.Config.reload_env_vars()


admitting_rare_types = _RareTypes()


def is_wide_decimal(dtype: pl.DataType) -> bool:
    return any(isinstance(one, pl.Decimal) and one.precision > _MOST_DIGITS for one in _leaves(dtype))


def is_calendar_interval(dtype: pl.DataType) -> bool:
    return any(
        isinstance(one, pl.Struct) and list(one.to_schema()) == _INTERVAL_PARTS for one in _leaves(dtype)
    )


def from_arrow(name: str, values: Any) -> pl.Series:
    """A pyarrow array. Decimals of 256 bits become text, which loses no digit."""
    kind = str(values.type)
    if kind.startswith("decimal256"):
        text = pl.Series(name, values.cast("string")).str.replace(r"^0E-\d+$", "0")
        return text.str.replace(r"\.0+$|(\.\d*[1-9])0+$", "${1}")
    if "decimal256" in kind:
        return pl.Series(
            name, [None if cell is None else str(cell) for cell in values.to_pylist()], pl.String
        )
    with admitting_rare_types:
        return ordinary(pl.Series(name, values).alias(name))


def ordinary(column: pl.Series) -> pl.Series:
    """Extension types as what they store, periods as pandas shows them, and times with an offset as text."""
    dtype = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        stored = ordinary(column.ext.storage())
        is_period = dtype.ext_name() == "pandas.period"
        return _periods(stored, json.loads(dtype.ext_metadata() or "")["freq"]) if is_period else stored
    if not any(map(_has_unknown_zone, _leaves(dtype))):
        return column
    if not isinstance(dtype, pl.Datetime):
        return column.to_physical()
    offset = offset_of(dtype.time_zone or UTC) or 0
    clock = shifted(column.to_physical().cast(pl.Datetime(dtype.time_unit)).cast(pl.Datetime("us")), offset)
    return clock.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + zone_of(offset))


def _leaves(dtype: Any) -> Iterator[pl.DataType]:
    inner = [getattr(dtype, part) for part in ("inner", "key", "value") if hasattr(dtype, part)]
    for one in inner + [field.dtype for field in getattr(dtype, "fields", ())]:
        yield from _leaves(one)
    yield dtype


def _has_unknown_zone(dtype: pl.DataType) -> bool:
    zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
    return zone not in (None, UTC) and not is_zone(str(zone))


def _periods(numbers: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from 1970."""
    unit, count = frequency.partition("-")[0], pl.lit(numbers)
    if unit in _PERIOD_UNITS:
        starts = numbers.fill_null(np.iinfo(np.int64).min).to_numpy().astype(f"M8[{_PERIOD_UNITS[unit]}]")
        return pl.Series(numbers.name, starts.astype("M8[us]"))
    shown = {
        "Y": count + 1970,
        "Q": pl.format("{}Q{}", count // 4 + 1970, count % 4 + 1),
        "M": pl.format("{}-{}", count // 12 + 1970, (count % 12 + 1).cast(pl.String).str.zfill(2)),
    }
    return pl.select(shown.get(unit, count)).to_series().alias(numbers.name)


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

    def read(self, columns: Sequence[str], start: int, length: int, only: Ints | None = None) -> pl.DataFrame:
        """`only` are some of these rows, counted from `start`. The scan drops the others as it decodes."""
        with self._scanning() as scan:
            usual, scan = [name for name in columns if name not in self._wide], scan.slice(start, length)
            step, rows = max(len(usual), 1), slice(None) if only is None else only
            if only is not None:
                scan = scan.with_row_index(_PLACE).filter(pl.col(_PLACE).is_in(pl.Series(only).implode()))
                step = max(_CELLS_AT_ONCE // length, _FEWEST_COLUMNS)
            found: dict[str, pl.Series] = {}
            for first in range(0, len(usual), step):
                found |= scan.select(pl.selectors.by_name(usual[first : first + step])).collect().to_dict()
            return pl.DataFrame(
                {
                    name: self._read_wide(name, start, length)[rows]
                    if name in self._wide
                    else ordinary(found[name])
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
