"""Coverage of the 95% intervals of `rank`, and its winners between equal rankers, on synthetic lists."""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell

ITEMS = 30


def sample(rng, queries, separation):
    grade = rng.choice(3, queries * ITEMS, p=[0.9, 0.07, 0.03])
    scores = {name: separation * grade + rng.normal(size=len(grade)) for name in ("old", "new")}
    return {"query": np.repeat(np.arange(queries), ITEMS), "grade": grade, **scores}


def rates(runs, queries, separation, population=100_000):
    """Each metric's coverage, and the share of samples with a winner."""
    rng = np.random.default_rng(queries)

    def measure(size, score):
        return cutline.rank(sample(rng, size, separation), query="query", relevance="grade", score=score)

    truth, reports = (
        measure(population, "new").metrics,
        [measure(queries, ["old", "new"]) for _ in range(runs)],
    )
    covered = {
        name: float(np.mean([r.metrics[name].low <= true.value <= r.metrics[name].high for r in reports]))
        for name, true in truth.items()
    }
    return covered, float(np.mean([report.outcome != "too_close" for report in reports]))


def cells(runs: int) -> Iterator[Cell]:
    for queries, separation in ((10, 1), (50, 1), (50, 3), (300, 1)):
        covered, winners = rates(min(runs, 1000), queries, separation)
        name = f"{queries} queries, separation {separation}"
        yield from (Cell(f"{name}: {metric}", share, at_least=0.935) for metric, share in covered.items())
        yield Cell(f"{name}: winner between equal rankers", winners, at_most=0.065)
