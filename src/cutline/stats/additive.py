"""Mergeable summaries, so that memory, a streamed file and Spark share each counting kernel."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, Self, TypeVar


class Additive(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Additive)


@dataclass(frozen=True)
class MergedBy:
    """Marks a field that merges otherwise than by adding: `Annotated[float, MergedBy(max)]`."""

    merge: Callable[[Any, Any], Any]


def same(first: Any, _second: Any) -> Any:
    return first


@dataclass(frozen=True)
class Mergeable:
    """Adds field by field. Dicts add key by key, and `None` adds nothing."""

    def __add__(self, other: Self) -> Self:
        sums = {}
        for item in fields(self):
            (rule,) = getattr(item.type, "__metadata__", [MergedBy(operator.add)])
            sums[item.name] = _merge(getattr(self, item.name), getattr(other, item.name), rule.merge)
        return replace(self, **sums)


@dataclass(frozen=True)
class NamedSummaries(Mergeable):
    """Named summaries that are gathered in one pass."""

    parts: dict[Any, Any]


def _merge(first: Any, second: Any, merge: Callable[[Any, Any], Any]) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return {key: _merge(first.get(key), second.get(key), merge) for key in first | second}
    return merge(first, second)
