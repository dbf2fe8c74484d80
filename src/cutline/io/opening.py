"""From whatever the user passed to a table, with any labels from a second table joined to it."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.files import read_paths
from cutline.io.formats.frames import check_indexes, check_lengths, read_frame, to_series
from cutline.io.headers import Request, describe, matches, shorten
from cutline.io.raw_table import LabelIndex
from cutline.io.roles import Column, Data, Reading, check_roles
from cutline.io.table import Table
from cutline.schema.result import Joined
from cutline.stats.arrays import Ints

Opened = TypeVar("Opened")

LABEL_ROLES = ("label", "relevance")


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
    if reading.labels:
        read = partial(open_table, data, all_columns=all_columns, optional=tuple(optional))
        return with_labels(read, _join, roles, reading)
    names = {role: str(column) for role, column in roles.items() if is_name(column)}
    arrays = {role: column for role, column in roles.items() if column is not None and role not in names}
    if "label" in arrays and any(
        role.startswith("score") and one is arrays["label"] for role, one in arrays.items()
    ):
        raise InputError("data.column.two_roles", name="label", one="label", other="score")
    titles = {
        role: name for role, array in arrays.items() if isinstance(name := getattr(array, "name", 0), str)
    }
    request = Request(tuple(names.values()), (*optional, *titles.values()), all_columns, reading.no_header)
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
    if isinstance(wanted, Mapping):
        check_roles(table.roles)
    if not len(table):
        raise InputError("data.file.no_rows", source=describe(table.name))
    return table


def with_labels(
    read: Callable[[Mapping[str, Column], Reading], Opened],
    join: Callable[[Opened, Table, str], Opened],
    roles: Mapping[str, Column],
    reading: Reading,
) -> Opened:
    """Reads the data with its IDs in place of its labels, and joins those of `reading.labels`."""
    source, reading = reading.labels, replace(reading, labels=None)
    role = next((role for role in LABEL_ROLES if roles.get(role) is not None), None)
    if source is None or role is None:
        return read(roles, reading)
    if source.only_if_absent:
        try:
            return read(roles, reading)
        except InputError as error:
            if error.key != "data.column.unknown" or error.values["name"] != str(roles[role]):
                raise
    if not is_name(roles[role]):
        raise InputError("data.join.not_a_name", role=role)
    wanted = {"id": source.id, "label": roles[role]}
    labels = open_table(source.data, wanted, replace(reading, spark=None, sheet=None), all_columns=False)
    ids = source.id if source.ids is None else source.ids
    return join(read({**roles, role: None, "id": ids}, reading), labels, role)


def _join(table: Table, labels: Table, role: str) -> Table:
    file = LabelFile(labels, role, table)
    return file.checked(file.index.count_matches(table)).join(table)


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


class LabelFile:
    """`table` has the roles `id` and `label`. `data` has the role `id`, and is to get `role`."""

    def __init__(self, table: Table, role: str, data: Table) -> None:
        self._table, self._id, self._data = table, table.roles["id"], describe(data.name)
        label = table.roles["label"]
        codes = table.classes(label).codes
        table.refuse(self._id, table.missing(self._id) & (codes >= 0), "data.join.no_id")
        rows = np.flatnonzero(codes >= 0)
        ids, first, place = np.unique(table.ids(self._id)[rows], return_index=True, return_inverse=True)
        self._rows = rows[first]
        self._refuse(rows[codes[rows] != codes[self._rows][place]], "data.join.two_labels")
        # They replace a column of the same name, unless it has another role.
        column = next(iter(matches(label, data.columns)), label)
        column = f"{column} ({role})" if column in data.roles.values() else column
        labels = replace(table, frame=table.column(label).to_frame(label))[self._rows]
        self.index = LabelIndex(ids, labels, len(rows) - len(ids), role, data.roles["id"], column)

    def checked(self, found: Ints) -> LabelIndex:
        """`found` is the index's `count_matches` over the whole data."""
        self._refuse(self._rows[found > 1], "data.join.shared_id", data=self._data)
        if len(found) and not found.any():
            value = shorten(self._table.column(self._id)[int(self._rows.min())])
            place = self._table.place(self._id)
            raise InputError("data.join.no_match", place=place, data=self._data, value=value)
        unknown = int(np.count_nonzero(found == 0))
        return replace(self.index, joined=Joined(self._table.name, len(found), self.index.repeated, unknown))

    def _refuse(self, rows: Ints, key: str, **values: str) -> None:
        bad = np.zeros(len(self._table), np.bool_)
        bad[rows] = True
        self._table.refuse(self._id, bad, key, **values)
