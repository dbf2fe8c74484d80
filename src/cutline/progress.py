"""Lets long loops report progress without knowing who shows it."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

Step = TypeVar("Step")
Tracker: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(steps: Iterable[Step], key: str, total: int | None = None) -> Iterable[Step]:
    """`key` names the catalog's sentence for the work."""
    show = tracker.get()
    return show(steps, key, total) if show else steps
