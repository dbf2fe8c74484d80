"""Missing values, also where several columns play one part, such as `score new` and `score old`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cutline.io.table import Table
from cutline.stats.arrays import Bools, Floats


def gaps_in(table: Table, role: str, values: Floats) -> Bools | None:
    """The rows with no value, if there are any. An infinite value is an error."""
    if np.isfinite(values).all():
        return None
    table.refuse(table.roles[role], np.isinf(values), "data.cell.infinite", role=role)
    return np.isnan(values)


def kept_rows(
    table: Table, gaps: Mapping[str, Bools | None], weight: Floats | None
) -> tuple[Bools | None, int]:
    """The rows that count, unless all do, and how many were dropped for a missing value."""
    found = {role: rows for role, rows in gaps.items() if rows is not None and rows.any()}
    if not found and (weight is None or weight.all()):
        return None, 0
    counted = np.ones(len(table), np.bool_) if weight is None else weight != 0
    kept = counted.copy()
    for role, rows in found.items():
        if not table.reading.drop_missing:
            table.refuse(table.roles[role], rows & counted, "data.cell.missing", role=role)
        kept &= ~rows
    return kept, int(np.count_nonzero(counted) - np.count_nonzero(kept))


def read_numbers(table: Table, role: str) -> tuple[Floats, Bools | None]:
    """A role's finite values, and the rows without one, if there are any."""
    values = table.numbers(table.roles[role])
    return values, gaps_in(*_alone(table, role), values)


def complete_rows(
    table: Table, gaps: Mapping[str, Bools | None], weight: Floats | None = None
) -> tuple[Bools | None, int]:
    """The rows that count, unless all do, and how many were dropped for a gap in any role."""
    found = {role: rows for role, rows in gaps.items() if rows is not None and rows.any()}
    for role, rows in found.items():
        view, part = _alone(table, role)
        kept_rows(view, {part: rows}, weight)
    anywhere = np.logical_or.reduce(list(found.values())) if found else None
    dropping = replace(table, reading=replace(table.reading, drop_missing=True))
    return kept_rows(dropping, {"any": anywhere}, weight)


def _alone(table: Table, role: str) -> tuple[Table, str]:
    part = role.partition(" ")[0]
    return replace(table, roles={part: table.roles[role]}), part
