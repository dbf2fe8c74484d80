"""From the user's data and column roles to a source of validated cases."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Number
from typing import Any

import polars as pl

from cutline.core.errors import InputError
from cutline.data.binary import Validated, validate
from cutline.data.fingerprint import Fingerprint
from cutline.data.headers import describe, matches
from cutline.data.opening import open_table
from cutline.data.roles import Column, Data, Reading, Roles
from cutline.data.source import Batch, Origin, Source, Summary
from cutline.data.table import Table

_COLUMN_ROLES = ("label", "score", "predicted", "weight", "time", "entity", "fp_cost", "fn_cost", "tier")


@dataclass(frozen=True)
class InMemory:
    """A source of one batch. Side columns are read only if an analysis asks for them."""

    table: Table
    valid: Validated
    reopen: Callable[[], Table]

    @cached_property
    def origin(self) -> Origin:
        table, valid = self.table, self.valid
        return Origin(
            name=table.name,
            columns={
                r: name for r, name in table.roles.items() if r in _COLUMN_ROLES and name not in table.unnamed
            },
            positive=valid.classes.positive,
            negative=valid.classes.negative,
            encoding=table.encoding,
            dropped=valid.dropped,
            fingerprint=str(Fingerprint.of(valid.cases)),
        )

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        return summarise(self._wide if all_columns and not self.table.complete else self._narrow)

    @cached_property
    def _narrow(self) -> Batch:
        return self._batch(self.table)

    @cached_property
    def _wide(self) -> Batch:
        table = self.reopen()
        if not table.frame.select(pl.selectors.by_name(self.table.columns)).equals(self.table.frame):
            raise InputError("data.file.changed", source=describe(table.name))
        return self._batch(replace(table, roles=self.table.roles))

    def _batch(self, table: Table) -> Batch:
        return Batch(self.valid.cases, table if self.valid.kept is None else table[self.valid.kept])


def load(data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False) -> Source:
    """Reads and validates `data` once."""
    if roles.label is None:
        raise InputError("data.column.no_label")
    if (roles.score is None) == (roles.predicted is None):
        raise InputError("data.column.score_or_predicted")
    wanted = {role: getattr(roles, role) for role in _COLUMN_ROLES}
    costs = {role: cost for role in ("fp_cost", "fn_cost") if (cost := _as_number(wanted[role])) is not None}
    spelled = {role: wanted[role] for role in costs if isinstance(wanted[role], str)}
    wanted |= dict.fromkeys(costs) | {f"by {name}": name for name in roles.by}

    def read(all_columns: bool) -> Table:
        return open_table(data, wanted, reading, all_columns=all_columns, optional=spelled.values())

    table = read(all_columns=False)
    named = {role: table.resolve(name) for role, name in spelled.items() if matches(name, table.columns)}
    costs = {role: cost for role, cost in costs.items() if role not in named}
    table = replace(table, roles=table.roles | named)
    for role, cost in costs.items():
        if not (math.isfinite(cost) and cost >= 0):
            raise InputError("data.column.bad_cost", role=role, value=cost)
    valid = validate(table, roles, costs, one_class_ok=one_class_ok)
    return InMemory(table, valid, lambda: read(all_columns=True))


def _as_number(cost: Column) -> float | None:
    value: Any = cost
    try:
        return float(value) if isinstance(cost, str | Number) else None
    except ValueError:
        return None
