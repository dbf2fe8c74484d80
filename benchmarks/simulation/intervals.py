"""Coverage of 95% intervals."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._designs import DESIGNS
from benchmarks.simulation._populations import PREVALENCE, Population, binormal, with_precision

BANDS = dict.fromkeys(("recall", "precision", "specificity", "f1", "roc_auc", "ks"), 0.935)
BANDS |= {"mcc": 0.93, "average_precision": 0.92}
COSTS = {"cost": 0.95, "savings": 0.95}
FP_COST = 0.05

Draw = Callable[[np.random.Generator], dict]


def coverage(
    name: str, population: Population, draw: Draw, positives: int, runs: int, bands: dict
) -> Iterator[Cell]:
    threshold, rng = population.threshold_for(0.7), np.random.default_rng(positives)
    truth = {metric: population.at(threshold, metric) for metric in BANDS}
    per_row = FP_COST * population.at(threshold, "fp") + population.at(threshold, "fn")  # amounts average 1
    truth |= {"cost": per_row * positives / PREVALENCE, "savings": 1 - per_row / PREVALENCE}
    reports = [cutline.check(**draw(rng), threshold=threshold).metrics for _ in range(runs)]
    for metric, band in bands.items():
        defined = [one[metric] for one in reports if one[metric].reason is None]
        covered = np.mean([one.low <= truth[metric] <= one.high for one in defined])
        yield Cell(f"{metric}: {name}, {positives}", covered, at_least=band)


def independent_rows(runs: int, sizes: tuple[int, ...] = (30, 85, 300)) -> Iterator[Cell]:
    models = {
        "weak": binormal(1.5),
        "strong": with_precision(0.85, 0.8),
        "skewed": binormal(4, scale=2),
    }
    for name, population in models.items():
        for positives in sizes:

            def draw(rng, population=population, positives=positives):
                rows = population.sample(rng, positives)
                amounts = rng.lognormal(-(1.5**2) / 2, 1.5, len(rows["label"]))
                return rows | {"fp_cost": FP_COST, "fn_cost": amounts}

            yield from coverage(name, population, draw, positives, runs, BANDS | COSTS)


def dependent_rows(runs: int, positives: int = 85) -> Iterator[Cell]:
    population = with_precision(0.6, 0.7)
    for name, design in DESIGNS.items():
        yield from coverage(
            name, population, partial(design, population, positives=positives), positives, runs, BANDS
        )


def cells(runs: int) -> Iterator[Cell]:
    for study in (independent_rows, dependent_rows):
        yield from study(runs)
