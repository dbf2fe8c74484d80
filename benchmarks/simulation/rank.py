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


def leads(runs, queries, failing, gain=0.04):
    """How often a margin on MRR is met, where the challenger buries the one relevant item of some queries.

    The incumbent has it second. Elsewhere the challenger has it second too or first, for a mean `gain`.
    """
    rng, places, met = np.random.default_rng(queries), np.arange(ITEMS), []
    truth = (1 - failing) * gain + failing * (1 / ITEMS - 0.5)
    for _ in range(runs):
        place = np.where(rng.random(queries) < failing, ITEMS - 1, rng.random(queries) > 2 * gain)
        table = {
            "query": np.repeat(np.arange(queries), ITEMS),
            "grade": np.tile(places == 1, queries).astype(int),
            "old": -np.tile(places, queries) * 1.0,
            "new": -np.where(places == 1, place[:, None] + np.sign(place[:, None] - 1) / 2, places).ravel(),
        }
        line = truth if failing else truth / 2
        report = cutline.rank(
            table, query="query", relevance="grade", score=["old", "new"], margin={"mrr": line}
        )
        met.append(any(one.metric == "mrr_lead" and one.status == "met" for one in report.requirements))
    return float(np.mean(met))


def margins(runs: int) -> Iterator[Cell]:
    for queries in (15, 30, 50, 100):
        yield Cell(
            f"{queries} queries, a tenth failing badly: margin wrongly met",
            leads(runs, queries, 0.1),
            at_most=0.065,
        )
    yield Cell(
        "50 queries, none failing: half the true lead is met", leads(runs, 50, 0, gain=0.25), at_least=0.8
    )


def cells(runs: int) -> Iterator[Cell]:
    for queries, separation in ((10, 1), (50, 1), (50, 3), (300, 1)):
        covered, winners = rates(min(runs, 1000), queries, separation)
        name = f"{queries} queries, separation {separation}"
        yield from (Cell(f"{name}: {metric}", share, at_least=0.935) for metric, share in covered.items())
        yield Cell(f"{name}: winner between equal rankers", winners, at_most=0.065)
    yield from margins(min(runs, 1000))
