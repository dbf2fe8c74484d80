"""Missing values in tables where several columns play one part, such as `score new` and `score old`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.data.binary import _gaps, _keep
from cutline.data.table import Table


def read_numbers(table: Table, role: str) -> tuple[Floats, Bools | None]:
    """A role's finite values, and the rows without one, if there are any."""
    values = table.numbers(table.roles[role])
    return values, _gaps(*_alone(table, role), values)


def complete_rows(
    table: Table, gaps: Mapping[str, Bools | None], weight: Floats | None = None
) -> tuple[Bools | None, int]:
    """The rows that count, unless all do, and how many were dropped for a gap in any role."""
    found = {role: rows for role, rows in gaps.items() if rows is not None and rows.any()}
    for role, rows in found.items():
        view, part = _alone(table, role)
        _keep(view, {part: rows}, weight)
    anywhere = np.logical_or.reduce(list(found.values())) if found else None
    dropping = replace(table, reading=replace(table.reading, drop_missing=True))
    return _keep(dropping, {"any": anywhere}, weight)


def _alone(table: Table, role: str) -> tuple[Table, str]:
    part = role.partition(" ")[0]
    return replace(table, roles={part: table.roles[role]}), part
