"""From whatever the user passed to a table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from cutline.core.errors import InputError
from cutline.data.formats.frames import check_indexes, check_lengths, read_frame, to_series
from cutline.data.formats.paths import read_paths
from cutline.data.headers import Request, describe
from cutline.data.roles import Column, Data, Reading
from cutline.data.table import Table


def is_name(column: Column) -> bool:
    """Whether a role names a column, as against giving its values. Frames may number their columns."""
    return isinstance(column, str | int | np.integer)


def is_for_spark(data: Data, reading: Reading) -> bool:
    if isinstance(data, str | os.PathLike):
        return reading.spark is not None
    return type(data).__module__.startswith("pyspark.sql") and hasattr(data, "mapInArrow")


def open_table(
    data: Data,
    wanted: Mapping[str, Column] | Iterable[str],
    reading: Reading,
    *,
    all_columns: bool = True,
    optional: Iterable[str] = (),
) -> Table:
    """Reads `data`, which must hold the `wanted` columns and may hold the `optional` ones.

    `wanted` is a list of names, or maps each role to a name, to values or to None.
    `Table.roles` then gives each role's column.
    """
    if is_for_spark(data, reading):
        raise InputError("data.spark.unsupported")
    roles = dict(wanted) if isinstance(wanted, Mapping) else {name: name for name in wanted}
    names = {role: str(column) for role, column in roles.items() if is_name(column)}
    arrays = {role: column for role, column in roles.items() if column is not None and role not in names}
    titles = {
        role: name for role, array in arrays.items() if isinstance(name := getattr(array, "name", 0), str)
    }
    request = Request(tuple(names.values()), (*optional, *titles.values()), all_columns)
    if data is None:
        if names:
            role, name = next(iter(names.items()))
            raise InputError("data.memory.no_data", role=role, name=name)
        table = Table(pl.DataFrame())
    elif isinstance(data, str | os.PathLike):
        table = read_paths(os.fspath(data), request, reading)
    else:
        table = read_frame(data, request)
    table = replace(table, reading=reading, roles={role: table.resolve(name) for role, name in names.items()})
    check_indexes({"data": data, **arrays})
    table = _attach(table, {role: to_series(role, array) for role, array in arrays.items()}, titles)
    if not len(table):
        raise InputError("data.file.no_rows", source=describe(table.name))
    return table


def _attach(table: Table, arrays: Mapping[str, pl.Series], titles: Mapping[str, str]) -> Table:
    """Adds given values as columns, under their own name where they have one and it is free."""
    lengths = {role: len(values) for role, values in arrays.items()}
    check_lengths({"data": len(table), **lengths} if table.columns else lengths)
    columns, roles, unnamed = table.frame.to_dict(), dict(table.roles), {}
    for role, values in arrays.items():
        name = titles.get(role)
        if not name or (name in columns and not columns[name].equals(values)):
            name = f"<{role}>"
            unnamed[name] = role
        columns[name], roles[role] = values, name
    return replace(table, frame=pl.DataFrame(columns), roles=roles, unnamed=unnamed)
