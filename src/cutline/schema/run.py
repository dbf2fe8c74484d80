"""The files of a run folder."""

import re
from contextlib import suppress
from pathlib import Path

MODEL, TREES = "model.json", "xgboost.json"
REPORT, PAGE = "report.json", "report.html"
RUN_FILES = (MODEL, TREES, REPORT, PAGE, "validation.csv", "test.csv")


def is_run_file(path: Path, new_run: Path | None = None) -> bool:
    """Whether `path` is a part of a finished run, or of the one that is about to be written to `new_run`."""
    if path.name.lower() not in RUN_FILES:
        return path == new_run
    return path.parent == new_run or (path.exists() and _is_run(path.parent))


def _is_run(folder: Path) -> bool:
    """Other programs write a `model.json` too."""
    with suppress(OSError), (folder / MODEL).open("rb") as model:
        return bool(re.match(rb'\{\s*"format": \d+,\s*"checksum"', model.read(100)))
    return False
