"""Data frames, arrays and records, from memory or JSON Lines. pandas and Arrow are never imported here."""

import io
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.zones import is_zone
from cutline.io.formats.arrow import admitting_rare_types, from_arrow, ordinary
from cutline.io.headers import Request, describe, matches, unique_names
from cutline.io.libraries import library_of
from cutline.io.roles import Column, Data
from cutline.io.table import Table
from cutline.stats.labels import two_values


@dataclass(frozen=True)
class NamedFrame:
    """Rows that were fetched, and what reports call their source."""

    frame: pl.DataFrame
    name: str


def _is_pandas(value: object) -> bool:
    return "pandas" in library_of(value)


def read_frame(data: Data, request: Request, source: str = "") -> Table:
    """A data frame, a dict of columns, a NumPy array or a list of rows, as a table."""
    if isinstance(data, NamedFrame):
        data, source = data.frame, data.name
    header, columns = _columns(data)
    if not header:
        raise InputError("data.file.no_rows", source=describe(source))
    names = unique_names(header, request, source)
    chosen = set(request.pick(names, source))
    picked = {
        name: column
        for name, column in zip(names, columns, strict=True)
        if name in chosen or isinstance(column, pl.Series)  # these cost nothing to keep
    }
    check_indexes(picked)
    series = []
    for name, column in picked.items():
        try:
            series.append(to_series(name, column))
        except InputError:  # such as a matrix of embeddings
            if matches(name, request.names) or len(picked) == 1:
                raise
    check_lengths({column.name: len(column) for column in series})
    return Table(pl.DataFrame(series), source, complete=len(picked) == len(names))


def _columns(data: Data) -> tuple[list[Any], list[Column]]:
    if isinstance(data, Mapping):
        return list(data), list(data.values())
    if _is_pandas(data) and hasattr(data, "columns"):
        levels = [name for name in data.index.names if name is not None and name not in data.columns]
        columns = [column for _, column in data.items()] + [data.index.get_level_values(n) for n in levels]
        return [*data.columns, *levels], columns
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names), [data[name] for name in data.dtype.names]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return list(range(data.shape[1])), list(np.asarray(data).T)
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        header = list(dict.fromkeys(name for row in data for name in row))
        return header, [[row.get(name) for row in data] for name in header]
    if isinstance(data, Sequence) and all(map(_is_row, data)):
        if len({len(row) for row in data}) > 1:
            raise InputError("data.memory.ragged")
        return list(_field_names(data[0])), list(zip(*data, strict=True))
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        return frame.columns, frame.get_columns()
    if "pyarrow" in library_of(data) and hasattr(data, "column_names"):
        return data.column_names, data.columns
    if hasattr(data, "__arrow_c_stream__") and (hasattr(data, "schema") or hasattr(data, "columns")):
        with admitting_rare_types:
            return _columns(pl.DataFrame(data))
    raise InputError("data.memory.unknown", kind=type(data).__name__)


def _is_row(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _field_names(row: Any) -> Iterable[Any]:
    """Named tuples and the rows of SQLAlchemy, Spark and sqlite3 know their columns."""
    names: Iterable[Any] | None = getattr(row, "_fields", None) or getattr(row, "__fields__", None)
    return names or (row.keys() if hasattr(row, "keys") else range(len(row)))


def to_series(name: str, values: Column) -> pl.Series:
    """One column, sharing the caller's memory where its type allows."""
    if isinstance(values, pl.Series):
        return ordinary(values).alias(name)
    if _is_pandas(values) and values.ndim == 1:
        return _from_pandas(name, values)
    if type(values).__module__.startswith("pyarrow") and not hasattr(values, "schema"):
        return from_arrow(name, values)
    if isinstance(values, np.ma.MaskedArray):
        return to_series(name, values.data).scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
    if hasattr(values, "__array__"):
        return _from_numpy(name, np.asarray(values))
    if isinstance(values, str | bytes | set | Mapping) or not isinstance(values, Collection):
        raise InputError("data.memory.not_column", name=name, kind=type(values).__name__)
    cells = list(values)
    if cells and all(_is_row(cell) and len(cell) == 1 for cell in cells):  # the rows of a query of one column
        cells = [cell[0] for cell in cells]
    return _from_objects(name, cells)


def _from_numpy(name: str, array: Any) -> pl.Series:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError("data.memory.shape", name=name, shape=array.shape)
    match array.dtype.kind:
        case "b" | "i" | "u":
            return pl.Series(name, array.astype(array.dtype.newbyteorder("="), copy=False))
        case "f":
            return pl.Series(
                name, array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
            )
        case "M" if np.datetime_data(array.dtype)[0] == "M":  # months, which are kept as pandas's periods are
            return pl.Series(name, array.astype("M8[us]")).dt.to_string("%Y-%m")
        case "M" | "m":
            return pl.Series(name, array.astype(f"{array.dtype.kind}8[us]", copy=False))
        case "S":
            array = np.strings.decode(array, "utf-8", "replace")
    if (two := two_values(array)) and all(isinstance(value, str) for value in two[0]):
        return _as_strings(name, two[0]).gather(two[1])
    if array.dtype.kind == "O" and len(array) and isinstance(array[0], str):
        with suppress(TypeError, ValueError):  # all text is common, and much quicker without a list
            if (series := pl.Series(name, array)).dtype == pl.String:
                return series
    return _from_objects(name, array.tolist())


def _from_pandas(name: str, column: Any) -> pl.Series:
    """A Series, an Index, or the array behind one."""
    array = getattr(column, "array", column)
    if getattr(column.dtype, "tz", None):
        if is_zone(zone := str(column.dtype.tz)):
            return _from_numpy(name, column.to_numpy("datetime64[us]")).dt.convert_time_zone(zone)
        return _from_numpy(name, column.astype(str).to_numpy(object, na_value=None))  # text keeps any offset
    if hasattr(array, "__arrow_array__") and getattr(column.dtype, "storage", "") == "pyarrow":
        return from_arrow(name, array.__arrow_array__())
    if column.dtype.name == "category":
        codes = pl.Series(array.codes)
        return _from_pandas(name, array.categories).gather(codes.set(codes < 0, None))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(name, column.to_numpy())
    if column.dtype.kind in "biuf" and hasattr(column.dtype, "numpy_dtype"):
        filled = column.to_numpy(column.dtype.numpy_dtype, na_value=0)
        return to_series(name, np.ma.array(filled, mask=np.asarray(column.isna())))
    return _from_numpy(name, column.to_numpy(object, na_value=None))


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    """Values of one type keep it, and mixed types become text, so that none is lost or rounded."""
    kinds = set(map(type, cells)) - {type(None)}
    if (
        kinds
        and all(issubclass(kind, datetime) for kind in kinds)
        and any(cell and cell.tzinfo for cell in cells)
    ):
        return pl.Series(
            name, [cell and cell.isoformat() for cell in cells], pl.String
        )  # Polars keeps only UTC
    if kinds and kinds <= {int, float} and float in kinds:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if len(kinds) == 1 and issubclass(next(iter(kinds)), np.generic) and None not in cells:
        return _from_numpy(name, np.array(cells))
    if len(kinds) <= 1:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(name, cells)).dtype != pl.Object:
                return series
    return _as_strings(name, cells).replace("nan", None)


def _as_strings(name: str, cells: Iterable[object]) -> pl.Series:
    """Half of a surrogate pair, as a cut emoji leaves, has no UTF-8 form and becomes `?`."""
    text = [None if cell is None else str(cell).encode(errors="replace").decode() for cell in cells]
    return pl.Series(name, text, pl.String)


def check_indexes(columns: Mapping[str, Any]) -> None:
    """pandas would pair rows by index and we pair them by position, so both must come to the same."""
    indexed = [
        (name, value.index) for name, value in columns.items() if _is_pandas(value) and hasattr(value, "iloc")
    ]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise InputError("data.memory.indexes", one=indexed[0][0], other=name)


def check_lengths(lengths: Mapping[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise InputError(
            "data.memory.lengths", short=short, few=lengths[short], long=long, many=lengths[long]
        )


def read_json_lines(content: bytes, source: str, request: Request) -> Table:
    """A table from UTF-8 text. Rows are numbered by their lines."""
    content = content.rstrip()
    if content.endswith(b"]"):
        with suppress(json.JSONDecodeError, RecursionError):  # one array of objects does as well
            return read_frame(json.loads(content), request, source)
    try:
        frame = pl.read_ndjson(content, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return _line_by_line(content, source, request)
    if frame.height != content.count(b"\n") + 1:
        return _line_by_line(content, source, request)
    return read_frame(frame, request, source)


def _line_by_line(content: bytes, source: str, request: Request) -> Table:
    """Copes with NaN and blank lines, or names the line that is broken."""
    records = {}
    for row, line in enumerate(io.BytesIO(content), 1):
        if line.strip():
            try:
                records[row] = json.loads(line)
            except (ValueError, RecursionError):
                records[row] = None
            if not isinstance(records[row], dict):
                raise InputError("data.file.json", source=source, row=row)
    return replace(read_frame(list(records.values()), request, source), rows=np.array(list(records)))
