"""Options that several commands share, so that the same thing has the same name everywhere."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

import numpy as np

from cutline.core.errors import InputError
from cutline.core.labels import fold
from cutline.data.cells.formats import TimeUnit
from cutline.data.cells.zones import checked_zone
from cutline.data.roles import Column, Data, LabelSource, Reading
from cutline.language.catalog import LANGUAGES

PathLike: TypeAlias = str | os.PathLike[str]
Value = TypeVar("Value")


class OutputOptions(TypedDict, total=False):
    output: Sequence[PathLike] | PathLike | None
    lang: str | None


class ReadingOptions(OutputOptions, total=False):
    encoding: str | None
    sheet: str | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy"] | None
    time_zone: str | None
    time_unit: TimeUnit | None
    missing: Sequence[str] | str | None
    drop_missing: bool
    no_header: bool
    labels: Data
    id: str | None
    spark: str | None


class PolicyOptions(TypedDict, total=False):
    policy: PathLike | Mapping[str, Any] | None
    require: Sequence[str] | Mapping[str, Any] | None
    confidence: float | None
    evidence: Literal["confidence", "observed"] | None
    approved_by: str | None


class GateOptions(PolicyOptions, ReadingOptions, total=False):
    """For every command that gives a verdict."""


class ThresholdOptions(TypedDict, total=False):
    min_recall: float | None
    min_precision: float | None
    max_alerts_per_day: float | None
    max_flagged_share: float | None
    fp_cost: Column
    fn_cost: Column
    optimize: str | None
    beta: float | None


class RoleOptions(TypedDict, total=False):
    positive: object
    weight: Column
    weights_are_counts: bool
    time: Column
    entity: Column


class SideColumnOptions(TypedDict, total=False):
    """For every command that searches the other columns."""

    ignore: Sequence[str] | str | None
    reveal: Sequence[str] | str | None


class BinaryOptions(GateOptions, ThresholdOptions, RoleOptions, total=False):
    """For every command that picks a threshold."""


class DiagnosingOptions(BinaryOptions, SideColumnOptions, total=False):
    """For `check`, `compare` and `train`."""


def patterns_of(options: Mapping[str, Any], *names: str) -> tuple[str, ...]:
    """The columns or patterns that these options give, by default `ignore` and `reveal`."""
    given = (options.get(name) for name in names or SideColumnOptions.__annotations__)
    return tuple(str(one) for value in given if value is not None for one in np.ravel(listed(value)))


def reading_of(options: Mapping[str, Any]) -> Reading:
    given = {item.name: options[item.name] for item in fields(Reading) if item.name in options}
    labels, key = options.get("labels"), options.get("id")
    if (labels is None) != (key is None) or not isinstance(key, str | int | None):
        raise InputError("data.join.labels_and_id")
    given["labels"] = None if key is None else LabelSource(labels, str(key))
    given["missing"] = tuple(map(str, listed(options.get("missing"))))
    given["time_zone"] = None if given.get("time_zone") is None else checked_zone(given["time_zone"])
    return Reading(**given)


def groups_of(by: Any) -> tuple[tuple[str, ...], dict[str, Column]]:
    """The names of the `by` columns, and the values of those that came as arrays."""
    if type(by).__name__ == "Index":  # as `frame.columns` is
        by = list(by)
    columns = listed(by)
    if (
        len(columns) > 2
        and all(map(np.isscalar, filter(None, columns)))
        and 2 * len(set(columns)) <= len(columns)
    ):
        columns = [columns]  # names hardly repeat, and the values of groups do
    names, values = [], {}
    for column in columns:
        if isinstance(column, str | int | np.integer):
            names.append(str(column))
            continue
        title = getattr(column, "name", None)
        name = title if isinstance(title, str) and title else "group"
        name = f"{name}_{len(names) + 1}" if name in names else name
        names.append(name)
        values[name] = column
    return tuple(dict.fromkeys(names)), values


def checked_language(lang: Any) -> str | None:
    if lang is not None and str(lang)[:2].lower() not in LANGUAGES:
        raise InputError("command.language", lang=lang, known=LANGUAGES)
    return None if lang is None else str(lang)[:2].lower()


def by_name(pairs: Iterable[tuple[str, Value]], source: str) -> dict[str, Value]:
    """Refuses a name that comes twice, in any letter case: one of its values would be lost."""
    table: dict[str, Value] = {}
    for name, value in pairs:
        if fold(name) in map(fold, table):
            raise InputError("record.twice", source=source, key=name.strip())
        table[name] = value
    return table


def listed(value: Any) -> list[Any]:
    """A repeatable option, which Python callers may also give as one value."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
