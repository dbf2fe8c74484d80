"""Jobs that have no peer."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cutline
from benchmarks.harness import Job
from benchmarks.speed._data import scored


def jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        saved, sheet = Path(folder, "report.json"), Path(folder, "sheet.csv")
        for rows in (1000, 100_000, 1_000_000, 10_000_000):
            y, s = scored(rows, max(0.01, 50 / rows))
            report = cutline.check(label=y, score=s, min_recall=0.7, fp_cost=1, fn_cost=20, output=saved)
            size = len(report.to_html().encode()) // 1000
            yield Job(f"`show` to HTML ({size} KB), {rows:,} rows", lambda: cutline.show(saved).to_html(), {})
            review = partial(cutline.review, {"y": y, "s": s}, label="y", score="s", output=sheet)
            yield Job(f"`review`, {rows:,} rows", review, {})
