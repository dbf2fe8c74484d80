"""Arrow's rarer column types as ordinary ones, so that a column that Polars cannot work on stops nothing."""

import json
import os
from collections.abc import Iterator
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from cutline.io.cells.zones import UTC, is_zone, offset_of, shifted, zone_of

# Without these, one column of intervals, or with an offset like +05:30, makes Polars refuse a table.
_SWITCHES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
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


def second_elements(column: pl.Series) -> pl.Series | None:
    """The positive class's part of pairs of probabilities, as in Spark ML. None for anything else."""
    if isinstance(column.dtype, pl.Struct) and column.struct.fields == ["type", "size", "indices", "values"]:
        if column.struct.field("size").count():  # a sparse vector
            return None
        column = column.struct.field("values")
    if not isinstance(column.dtype, pl.List | pl.Array) or not column.dtype.inner.is_numeric():
        return None
    pairs = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    return pairs.list.get(1) if (pairs.list.len() == 2).all() else None
