"""Segment search, on synthetic tables.

Run this module itself to compare findings with sliceline's.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sliceline import Slicefinder

from benchmarks.harness import Job
from cutline.diagnose.segments import find_segments
from cutline.io.binary import load
from cutline.io.privacy import ColumnRules
from cutline.io.roles import Reading, Roles
from cutline.io.sampling import draw_samples

THRESHOLD = 0.5


def table(rows, columns, *, planted=True):
    """Half numbers and half categories, at 1% prevalence. The blind spot is c0 = "a" and c1 = "b"."""
    rng = np.random.default_rng(0)
    side = {f"c{i}": rng.choice(list("abcd"), rows) for i in range(columns // 2 - 1)}
    side |= {f"x{i}": rng.lognormal(3, 1, rows).round(2) for i in range(columns // 2 - 1)}
    label = rng.random(rows) < 0.01
    seen = label & ~(planted & (side["c0"] == "a") & (side["c1"] == "b"))
    score = 1 / (1 + np.exp(2.5 - rng.normal(3.5 * seen, 1)))
    return pl.DataFrame({"label": label.astype(np.int8), "score": score.round(6), **side})


def source_of(data):
    return load(data, Roles("label", "score"), Reading())


def ours(source):
    return find_segments(draw_samples([source], THRESHOLD, ColumnRules())[0], 0.05).found


def sliceline(frame):
    """The same search: quintiles and pairs, for misses among positives and false alarms among negatives."""
    found = []
    for label in (1, 0):
        rows = frame.filter(pl.col("label") == label)
        wrong = ((rows["score"] >= THRESHOLD) != bool(label)).to_numpy().astype(float)
        side = rows.drop("label", "score").select(
            pl.col(pl.String).rank("dense"), pl.col(pl.Float64).rank("ordinal") * 5 // (pl.len() + 1)
        )
        finder = Slicefinder(alpha=0.95, k=3, max_l=2, min_sup=10, verbose=False).fit(side.to_numpy(), wrong)
        found += [
            (
                "miss" if label else "false_alarm",
                [n for n, v in zip(side.columns, one, strict=True) if v is not None],
            )
            for one in finder.top_slices_
        ]
    return found


def jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wide.csv"
        table(1_000_000, 30).write_csv(path)
        yield Job(
            "Read a CSV of 1M rows × 30 columns and search it",
            lambda: ours(source_of(path)),
            {"Polars, reading alone": lambda: pl.read_csv(path)},
            target=1 / 3,
        )
    frame = table(100_000, 20)
    yield Job(
        "Search 100k rows × 20 columns",
        lambda: ours(source_of(frame)),
        {"sliceline": lambda: sliceline(frame)},
    )


if __name__ == "__main__":
    for planted in (True, False):
        frame = table(100_000, 20, planted=planted)
        print("With a blind spot in c0 and c1" if planted else "With errors at random")
        print(
            "  cutline:", [(one.error, [c.column for c in one.conditions]) for one in ours(source_of(frame))]
        )
        print("  sliceline:", sliceline(frame))
