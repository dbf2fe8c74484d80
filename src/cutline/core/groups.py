"""The rules of `--by`, which every command shares."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeVar

from cutline.core.arrays import Ints
from cutline.core.cases import Levels
from cutline.core.errors import InputError

MOST_GROUPS = 300
SMALLEST_GROUP = 10  # smaller groups are pooled, so that a report names no individual

Part = TypeVar("Part")


def members(column: str, levels: Levels) -> list[tuple[str | None, Ints]]:
    if len(levels.names) > MOST_GROUPS:
        raise InputError("check.error.too_many_groups", column=column, most=MOST_GROUPS)
    return list(levels.members())


def scoped(
    column: str,
    parts: Iterable[tuple[str | None, Part]],
    size: Callable[[Part], int],
    pool: Callable[[Part, Part], Part],
) -> list[tuple[dict[str, Any], Part]]:
    """Each value's part with its scope: the largest first, and last the small ones together."""
    parts = sorted(parts, key=lambda item: (-size(item[1]), item[0] or ""))
    groups = [
        ({"kind": "missing" if value is None else "value", "column": column, "value": value}, part)
        for value, part in parts
        if size(part) >= SMALLEST_GROUP
    ]
    if small := [part for _, part in parts if size(part) < SMALLEST_GROUP]:
        groups.append(({"kind": "rare", "column": column, "value": None}, reduce(pool, small)))
    return groups
