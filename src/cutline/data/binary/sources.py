"""Sources of validated cases: one batch in memory, or many that pass by."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np

from cutline.core.additive import MergedBy, Several, Summed, same
from cutline.core.labels import Classes
from cutline.data.binary.fingerprint import Fingerprint
from cutline.data.binary.validation import Validated, check_left, validate
from cutline.data.cells.formats import Formats
from cutline.data.roles import Roles
from cutline.data.source import Batch, Origin, Summary
from cutline.data.table import Table
from cutline.data.tables import OneTable, Tables

COLUMN_ROLES = ("label", "score", "predicted", "weight", "time", "entity", "fp_cost", "fn_cost", "tier")


@dataclass(frozen=True)
class Rules:
    """How a table becomes cases. It travels to Spark's executors, so it holds no rows."""

    columns: dict[str, str]
    roles: Roles
    costs: Mapping[str, float]
    one_class_ok: bool

    def validate(self, table: Table) -> Validated:
        return validate(
            replace(table, roles=self.columns), self.roles, self.costs, one_class_ok=self.one_class_ok
        )

    def batch(self, table: Table, valid: Validated) -> Batch:
        table = replace(table, roles=self.columns)
        return Batch(valid.cases, table if valid.kept is None else table[valid.kept])


@dataclass(frozen=True)
class _Census(Summed):
    classes: Annotated[Classes, MergedBy(same)]
    rows: int
    positives: int
    dropped: int
    fingerprint: Fingerprint
    formats: Formats
    merged_case: Annotated[tuple[str, ...], MergedBy(same)]

    @staticmethod
    def of(valid: Validated) -> "_Census":
        positives = int(np.count_nonzero(valid.cases.positive))
        return _Census(
            valid.classes,
            len(valid.cases),
            positives,
            valid.dropped,
            Fingerprint.of(valid.cases),
            valid.formats,
            valid.merged_case,
        )

    def origin(self, table: Table, columns: Mapping[str, str]) -> Origin:
        return Origin(
            name=table.name,
            columns={
                r: name for r, name in columns.items() if r in COLUMN_ROLES and name not in table.unnamed
            },
            positive=self.classes.positive,
            negative=self.classes.negative,
            encoding=table.encoding,
            dropped=self.dropped,
            fingerprint=str(self.fingerprint),
            labels=table.joined,
            repeats=table.repeats,
            formats=self.formats,
            merged_case=self.merged_case,
        )


class InMemory:
    """A source of one batch, validated once."""

    def __init__(self, tables: OneTable, rules: Rules) -> None:
        self._tables, self._rules = tables, rules
        self.valid = rules.validate(tables.head)

    @cached_property
    def origin(self) -> Origin:
        return _Census.of(self.valid).origin(self._tables.head, self._rules.columns)

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        return summarise(self._wide if all_columns and not self._tables.head.complete else self._narrow)

    @cached_property
    def _narrow(self) -> Batch:
        return self._rules.batch(self._tables.head, self.valid)

    @cached_property
    def _wide(self) -> Batch:
        return self._rules.batch(self._tables.wide, self.valid)


class InBatches:
    """A source of many batches, validated as they pass. The first pass also takes the fingerprint."""

    def __init__(self, tables: Tables, rules: Rules) -> None:
        self._tables, self._rules = tables, rules
        self._census: _Census | None = None

    @property
    def origin(self) -> Origin:
        if self._census is None:
            self.fold(lambda batch: 0)
        assert self._census
        return self._census.origin(self._tables.head, self._rules.columns)

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        work = partial(_summarise, self._rules, summarise, self._census is None)
        found = self._tables.fold(work, all_columns=all_columns).parts
        if census := found["census"]:
            check_left(
                self._tables.head, census.classes, census.rows, census.positives, self._rules.one_class_ok
            )
            self._census = census
        summary: Summary = found["summary"]
        return summary


def _summarise(rules: Rules, summarise: Callable[[Batch], Any], is_first: bool, table: Table) -> Several:
    valid = rules.validate(table)
    summary = summarise(rules.batch(table, valid)) if len(valid.cases) else None
    return Several({"summary": summary, "census": _Census.of(valid) if is_first else None})
