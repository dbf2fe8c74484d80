"""The roles that every task shares, and the rows that lack a value in any role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutline.io.dataset import Census, Validated
from cutline.io.number_columns import number_format
from cutline.io.roles import Roles
from cutline.io.table import Table
from cutline.io.time_columns import holds_months, read_times
from cutline.schema.formats import ColumnFormat, Formats
from cutline.stats.arrays import Bools, Floats
from cutline.stats.bins import binned
from cutline.stats.rows import AnyRows, Levels, merging_case


@dataclass
class RoleReader:
    """Reads a table's roles one by one, and remembers their gaps and how they were written."""

    table: Table
    gaps: dict[str, Bools | None] = field(default_factory=dict)  # by role
    formats: dict[str, ColumnFormat] = field(default_factory=dict)  # by column
    merged_case: list[str] = field(default_factory=list)  # columns that write a level in several letter cases
    edges: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by group column

    def numbers(self, role: str) -> Floats:
        """Finite, or NaN where missing."""
        table, name = self.table, self.table.roles[role]
        values = table.numbers(name)
        if not np.isfinite(values).all():
            table.refuse(name, np.isinf(values), "data.cell.infinite", role=role.partition(" ")[0])
            self.gaps[role] = np.isnan(values)
        self.formats[name] = number_format(table, name)
        return values

    def amounts(self, role: str) -> Floats | None:
        """Numbers that may not be negative, if the table has this role."""
        if role not in self.table.roles:
            return None
        values = self.numbers(role).astype(np.float64, copy=False)
        self.table.refuse(self.table.roles[role], values < 0, "data.cell.negative", role=role)
        return values

    def shared(self, roles: Roles) -> dict[str, Any]:
        """The fields of `Rows`."""
        table, weight, time = self.table, self.amounts("weight"), None
        if name := table.roles.get("time"):
            times, self.formats[name] = read_times(table, name)
            time = times.to_numpy()
            self.gaps["time"] = np.isnat(time)
        groups = {
            name if name in roles.by_values else table.resolve(name): self._groups(
                name, roles.bins.get(name, ())
            )
            for name in roles.by
        }
        self.merged_case += merging_case(groups)
        return {
            "weight": weight,
            "weights_are_counts": roles.weights_are_counts,
            "entity": table.entities(),
            "time": time,
            "times_are_months": bool(name and holds_months(table, name, self.formats[name])),
            "groups": groups,
        }

    def _groups(self, name: str, edges: tuple[float, ...]) -> Levels:
        table, column = self.table, self.table.group_column(name)
        self.edges[name] = edges
        if not edges:
            return table.levels(column)
        values = table.numbers(column)
        self.formats.setdefault(table.resolve(column), number_format(table, column))
        return binned(values, edges)

    def kept(self, weight: Floats | None) -> tuple[Bools | None, int]:
        """The rows that count, unless all do, and how many were dropped for a missing value."""
        table = self.table
        found = {role: rows for role, rows in self.gaps.items() if rows is not None and rows.any()}
        if not found and (weight is None or weight.all()):
            return None, 0
        counted = np.ones(len(table), np.bool_) if weight is None else weight != 0
        kept = counted.copy()
        for role, rows in found.items():
            if not table.reading.drop_missing:
                table.refuse(
                    table.roles[role], rows & counted, "data.cell.missing", role=role.partition(" ")[0]
                )
            kept &= ~rows
        return kept, int(np.count_nonzero(counted) - np.count_nonzero(kept))

    def census(self, rows: int, dropped: int, own: Any = None) -> Census:
        formats = Formats.of(self.formats, self.table.reading.missing, self.edges)
        return Census(rows, dropped, formats, tuple(self.merged_case), own)

    def validated(self, models: Mapping[str, AnyRows]) -> Validated[AnyRows]:
        """Without the rows that lack a value for any model. The first model's are the main rows."""
        kept, dropped = self.kept(next(iter(models.values())).weight)
        left = {name: rows if kept is None else rows[kept] for name, rows in models.items()}
        main = next(iter(left.values()))
        return Validated(main, left, kept, self.census(len(main), dropped))
