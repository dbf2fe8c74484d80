"""Lets long loops report progress without knowing who shows it, and the bar that usually does."""

import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from cutline.language.catalog import Translator

Step = TypeVar("Step")
Tracker: TypeAlias = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(steps: Iterable[Step], key: str, total: int | None = None) -> Iterable[Step]:
    """`key` names the catalog's sentence for the work."""
    show = tracker.get()
    return show(steps, key, total) if show else steps


def progress_bar(steps: Iterable[Any], key: str, total: int | None) -> Iterable[Any]:
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return steps
    from rich import progress
    from rich.console import Console

    return progress.track(steps, Translator()(key), total, console=Console(stderr=True), transient=True)
