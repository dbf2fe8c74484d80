"""A progress bar on standard error, for a person who is watching."""

import sys
from collections.abc import Iterable
from typing import Any

from cutline.language.catalog import Translator


def progress_bar(steps: Iterable[Any], key: str, total: int | None) -> Iterable[Any]:
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, Translator()(key), total, console=Console(stderr=True), transient=True)
