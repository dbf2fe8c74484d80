"""From the user's data to a source of rows with several classes, wherever the rows are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cutline.core.additive import Several
from cutline.core.class_cases import ClassCases, class_key
from cutline.core.errors import InputError
from cutline.data.cells.formats import Formats
from cutline.data.headers import describe, fitting
from cutline.data.multiclass.validation import ClassBatch, ClassRules, some
from cutline.data.number_columns import number_format
from cutline.data.repeats import with_repeats_found
from cutline.data.roles import Column, Data, Reading, Roles, group_roles
from cutline.data.source import Batch, Origin, Source, Summary
from cutline.data.table import Table
from cutline.data.tables import OneTable, Tables, open_tables

_ROLES = ("label", "predicted", "weight", "entity")


class ClassSource:
    """A table in memory is validated once, and batches as they pass."""

    def __init__(self, tables: Tables, rules: ClassRules) -> None:
        self._tables, self._rules, self._dropped = tables, rules, 0
        self._merged_case: tuple[str, ...] = ()
        self._only = rules.validate(tables.head) if isinstance(tables, OneTable) else None

    @property
    def origin(self) -> Origin:
        """Complete once the rows have been folded."""
        head, columns = self._tables.head, self._rules.columns
        named = {role: name for role, name in columns.items() if role in _ROLES and name not in head.unnamed}
        numeric = (name for role, name in columns.items() if role.partition(" ")[0] in ("score", "weight"))
        formats = {name: number_format(head, name) for name in numeric}
        return Origin(
            head.name,
            named,
            encoding=head.encoding,
            dropped=self._dropped,
            labels=head.joined,
            repeats=head.repeats,
            merged_case=self._merged_case,
            formats=Formats.of(formats, head.reading.missing),
        )

    @property
    def has_predictions(self) -> bool:
        return "predicted" in self._rules.columns

    @property
    def by(self) -> Sequence[str]:
        return self._rules.by

    @property
    def label_place(self) -> str:
        return self._tables.head.place(self._rules.columns["label"])

    def fold(self, summarise: Callable[[ClassCases], Summary]) -> Summary:
        """The sum of every batch's summary, in one pass. No entity is split between batches."""
        return self.fold_batches(lambda batch: summarise(batch.cases))

    def fold_batches(self, summarise: Callable[[ClassBatch], Summary]) -> Summary:
        if self._only:
            found = _summarise(summarise, self._only)
        else:
            found = self._tables.fold(partial(_validate_and_summarise, self._rules, summarise))
        if found.parts["summary"] is None:
            raise InputError("data.file.none_left", source=describe(self._tables.head.name))
        self._dropped, self._merged_case = found.parts["dropped"], tuple(found.parts["merged"])
        summary: Summary = found.parts["summary"]
        return summary

    def against_rest(self, name: str, fp_cost: float | None, fn_cost: float | None) -> Source:
        """The binary problem of telling one class from the others by its score."""
        if not self.fold(partial(_rows_of, class_key(name))):
            raise InputError("multiclass.error.no_rows_of", place=self.label_place, name=name)
        return _AgainstRest(self, name, (fp_cost, fn_cost))


@dataclass(frozen=True)
class _AgainstRest:
    source: ClassSource
    name: str
    costs: tuple[float | None, float | None]

    @property
    def origin(self) -> Origin:
        return replace(self.source.origin, positive=self.name)

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        key, (fp_cost, fn_cost) = class_key(self.name), self.costs

        def as_binary(batch: ClassBatch) -> Summary:
            cases = batch.cases.against_rest(list(map(class_key, batch.cases.names)).index(key))
            return summarise(Batch(replace(cases, fp_cost=fp_cost, fn_cost=fn_cost), batch.table))

        return self.source.fold_batches(as_binary)


def _summarise(summarise: Callable[[ClassBatch], Any], batch: ClassBatch) -> Several:
    summary = summarise(batch) if len(batch.table) else None
    return Several({"summary": summary, "dropped": batch.dropped, "merged": dict.fromkeys(batch.merged_case)})


def _validate_and_summarise(
    rules: ClassRules, summarise: Callable[[ClassBatch], Any], table: Table
) -> Several:
    return _summarise(summarise, rules.validate(table))


def _rows_of(key: str, cases: ClassCases) -> int:
    places = [place for place, name in enumerate(cases.names) if class_key(name) == key]
    return int(np.count_nonzero(np.isin(cases.actual, places)))


def load_classes(
    data: Data, roles: Roles, scores: Mapping[str, Column], declared: Sequence[str], reading: Reading
) -> ClassSource:
    """`scores` are named by their classes, give or take a shared prefix, or are one pattern such as `p_*`."""
    if roles.label is None:
        raise InputError("data.column.no_label")
    if roles.predicted is None and not scores:
        raise InputError("multiclass.error.no_model")
    wanted = {role: getattr(roles, role) for role in _ROLES} | group_roles(roles.by, roles.by_values)
    if len(scores) == 1 and "*" in (pattern := next(iter(scores))):
        tables = open_tables(data, wanted, reading, optional=[pattern])
        columns = tables.head.roles | {f"score {name}": name for name in _matches(tables, pattern)}
    else:
        tables = open_tables(data, wanted | {f"score {name}": one for name, one in scores.items()}, reading)
        columns = tables.head.roles
    tables = with_repeats_found(tables, columns, roles.weights_are_counts)
    return ClassSource(tables, ClassRules(columns, declared, roles.weights_are_counts, roles.by))


def _matches(tables: Tables, pattern: str) -> list[str]:
    head = tables.head
    found = fitting(pattern, [name for name in head.columns if name not in head.roles.values()])
    if not found:
        every = tables.wide if isinstance(tables, OneTable) else head
        raise InputError("multiclass.error.no_match", pattern=pattern, columns=some(every.columns))
    return found
