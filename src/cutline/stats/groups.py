"""The rules of `--by`, which every command shares."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from cutline.errors import InputError
from cutline.stats.arrays import Ints
from cutline.stats.rows import Levels

MOST_GROUPS = 300
SMALLEST_GROUP = 10  # rows and entities; smaller groups are pooled, so that a report names no individual

Part = TypeVar("Part")


@dataclass(frozen=True)
class SomeEntities:
    """As many of a group's entities as show that it is large enough, also when summed over periods."""

    ids: frozenset[int]

    @staticmethod
    def of(entity: Ints | None, rows: Ints) -> "SomeEntities | None":
        if entity is None:
            return None
        ids = np.unique(entity[rows[:1000]])
        ids = ids if len(ids) >= SMALLEST_GROUP else np.unique(entity[rows])
        return SomeEntities(frozenset(ids[:SMALLEST_GROUP].tolist()))

    def __add__(self, other: "SomeEntities") -> "SomeEntities":
        return SomeEntities(frozenset(sorted(self.ids | other.ids)[:SMALLEST_GROUP]))


def may_be_named(rows: int, entities: SomeEntities | None) -> bool:
    return rows >= SMALLEST_GROUP and (entities is None or len(entities.ids) >= SMALLEST_GROUP)


def members(column: str, levels: Levels) -> list[tuple[str | None, Ints]]:
    if len(levels.names) > MOST_GROUPS:
        raise InputError("check.error.too_many_groups", column=column, most=MOST_GROUPS)
    return list(levels.members())


def scoped(
    column: str,
    parts: Iterable[tuple[str | None, Part]],
    size: Callable[[Part], int],
    pool: Callable[[Part, Part], Part],
    entities: Callable[[Part], SomeEntities | None] = lambda part: None,
) -> list[tuple[dict[str, Any], Part]]:
    """Each value's part with its scope: the largest first, and last the small ones together."""
    parts = sorted(parts, key=lambda item: (-size(item[1]), item[0] or ""))
    groups = [
        ({"kind": "missing" if value is None else "value", "column": column, "value": value}, part)
        for value, part in parts
        if may_be_named(size(part), entities(part))
    ]
    if small := [part for _, part in parts if not may_be_named(size(part), entities(part))]:
        groups.append(({"kind": "rare", "column": column, "value": None}, reduce(pool, small)))
    return groups


def value_groups(
    column: str, sizes: Iterable[tuple[str | None, int, SomeEntities | None]]
) -> list[tuple[dict[str, Any], tuple[str | None, ...]]]:
    """Each scope with its values, from each value's rows and entities, which may come in several parts."""
    rows: Counter[str | None] = Counter()
    entities: dict[str | None, SomeEntities] = {}
    for value, count, some in sizes:
        rows[value] += count
        if some:
            entities[value] = entities.get(value, some) + some
    parts: list[tuple[str | None, tuple[str | None, ...]]] = [(value, (value,)) for value in rows]
    return scoped(column, parts, lambda one: rows[one[0]], add, lambda one: entities.get(one[0]))
