"""From whatever the user passed to a table, with any labels from a second table joined to it."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.files import Pipe, read_paths
from cutline.io.formats.frames import check_indexes, check_lengths, read_frame, to_series
from cutline.io.headers import Request, describe, matches
from cutline.io.label_file import LabelFile
from cutline.io.roles import Column, Data, LabelSource, Reading, check_roles
from cutline.io.sample_sheet import LABEL, WEIGHT, is_sheet
from cutline.io.table import Table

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
    elif isinstance(data, Pipe):
        table = data.read(request, reading)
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
    """Reads the data with its IDs in place of its labels, and joins those of `reading.labels`.

    Weights come with the labels where those are a sample, or where only they have the column of weights.
    """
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
    weight = str(roles["weight"]) if is_name(roles.get("weight")) else WEIGHT
    scores = [str(one) for name, one in roles.items() if name.startswith("score") and is_name(one)]
    own = replace(reading, spark=None, sheet=None)
    labels = _open_labels(source, str(roles[role]), own, (weight, WEIGHT, *scores))
    roles = {**roles, role: None, "id": source.id if source.ids is None else source.ids}
    found = matches(weight, labels.columns)
    if not (found and is_name(roles.get("weight"))):
        return join(read(roles, reading), labels, role)
    if not (found == matches(WEIGHT, labels.columns) and is_sheet(labels, scores)):
        try:
            return join(read(roles, reading), labels, role)
        except InputError as error:
            if error.key != "data.column.unknown" or error.values["name"] != weight:
                raise
    labels = replace(labels, roles=labels.roles | {"weight": found[0]})
    return join(read({**roles, "weight": None}, reading), labels, role)


def _open_labels(source: LabelSource, label: str, reading: Reading, optional: Iterable[str]) -> Table:
    """Without the column `label` it must be a sheet of `sample` or hold only IDs: a name may be mistyped."""
    read = partial(open_table, source.data, reading=reading, all_columns=False, optional=optional)
    try:
        return read({"id": source.id, "label": label})
    except InputError as error:
        columns = error.values["columns"] if error.key == "data.column.unknown" else []
        if columns[2:4] == [WEIGHT, LABEL]:
            return read({"id": source.id, "label": LABEL})
        if not (source.listed_as and columns and error.values["name"] == label):
            raise
        if len(columns) > 1:
            raise InputError("data.unreported.not_a_list", problem=str(error), id=source.id) from None
    table = read({"id": source.id})
    listed = pl.repeat(source.listed_as, len(table), eager=True).alias(label)
    return replace(table, frame=table.frame.with_columns(listed), roles=table.roles | {"label": label})


def _join(table: Table, labels: Table, role: str) -> Table:
    file = LabelFile(labels, role, table, len(table))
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
