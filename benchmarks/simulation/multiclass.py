"""Coverage of the 95% intervals of `multiclass`, on synthetic populations."""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell

POPULATIONS = {  # the classes' shares, how far the true class's score stands out, and rows a sample
    "2 classes, 200 rows": ([0.8, 0.2], 1.5, 200),
    "4 classes, one of 1%, 600 rows": ([0.6, 0.3, 0.09, 0.01], 2.0, 600),
    "3 classes, nearly perfect, 150 rows": ([0.5, 0.3, 0.2], 3.8, 150),
    "20 classes, 600 rows": ([0.05] * 20, 2.5, 600),
}


def measure(rng, shares, separation, rows, weighted=False):
    """With `weighted`, the first class is kept 1 in 5 and weighs 5."""
    kept = np.where(weighted & (np.arange(len(shares)) == 0), 0.2, 1)
    y = rng.choice(len(shares), rows, p=kept * shares / (kept @ shares))
    odds = np.exp(separation * (rng.normal(size=(rows, len(shares))) + separation * np.eye(len(shares))[y]))
    odds *= shares
    report = cutline.multiclass(
        label=y,
        score=odds / odds.sum(axis=1, keepdims=True),
        classes=range(len(shares)),
        class_cost={1: {0: 10}},
        weight=1 / kept[y] if weighted else None,
    )
    return {name: one for name, one in report.metrics.items() if name not in ("cost", "micro_f1")}


def coverage(runs, shares, separation, rows, weighted=False, population=1_000_000):
    rng = np.random.default_rng(rows)
    truth = measure(rng, shares, separation, population)
    samples = [measure(rng, shares, separation, rows, weighted) for _ in range(runs)]
    return {
        name: float(np.mean([one[name].low <= true.value <= one[name].high for one in samples]))
        for name, true in truth.items()
    }


def cells(runs: int) -> Iterator[Cell]:
    weighted = {
        "4 classes, sampling weights, 600 rows": (*POPULATIONS["4 classes, one of 1%, 600 rows"], True)
    }
    for name, population in (POPULATIONS | weighted).items():
        for metric, share in coverage(min(runs, 1000), *population).items():
            yield Cell(f"{name}: {metric}", share, at_least=0.92 if metric == "average_precision" else 0.93)
