"""Winners that `compare` declares between equally good synthetic models, and between unequal ones."""

from collections.abc import Iterator

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell

METRICS = ("roc_auc", "average_precision", "f1", "recall", "precision", "cost")
FLOOR = {"min_recall": 0.6}
COSTS = {"fp_cost": 5, "fn_cost": "amount"}


def sample(rng, positives, separations=(2.2, 2.2), negatives_each=40, repeats=1):
    """Binormal scores that share half their noise. Each entity has `repeats` rows that are nearly alike."""
    y = np.arange(positives * (1 + negatives_each) // repeats) < positives // repeats
    shared = rng.normal(size=len(y))
    columns = {"y": y, "amount": rng.lognormal(4, 1, len(y)), "entity": rng.permutation(len(y))}
    for place, separation in enumerate(separations):
        columns[f"m{place}"] = separation * y + (shared + rng.normal(size=len(y))) / np.sqrt(2)
    columns = {name: np.repeat(column, repeats) for name, column in columns.items()}
    columns["weight"] = np.where(columns["y"], 1, 10) * rng.uniform(0.5, 1.5, len(columns["y"]))
    return columns


def winners(runs, positives, separations=(2.2, 2.2), validated=False, repeats=1, **options):
    """For each metric, the share of samples in which any challenger is called better or worse."""
    rng, declared = np.random.default_rng(positives), dict.fromkeys(METRICS, 0)
    models = [f"m{place}" for place in range(len(separations))]
    for _ in range(runs):
        data = sample(rng, positives, separations, repeats=repeats)
        earlier = sample(rng, positives, separations) if validated else None
        report = cutline.compare(data, label="y", score=models, validation=earlier, **options)
        for metric in {one.metric for one in report.differences if one.outcome != "too_close"}:
            declared[metric] += 1
    return {one.metric: declared[one.metric] / runs for one in report.differences}


def lucky_greens(runs: int, challengers: int) -> float:
    """The share of samples in which any challenger is green, although each one's recall is at the floor."""
    rng, greens = np.random.default_rng(0), []
    for _ in range(runs):
        y = np.arange(1500) < 300
        scores = [2.2 * y + rng.normal(size=len(y)) for _ in range(challengers + 1)]
        report = cutline.compare(label=y, score=scores, threshold=2.2 - special.ndtri(0.8), min_recall=0.8)
        greens.append(report.verdict == "green")
    return float(np.mean(greens))


def winners_by_day(runs: int) -> Iterator[Cell]:
    """Two equal models that each have their own good and bad days."""
    rng, declared = np.random.default_rng(0), dict.fromkeys(METRICS, 0)
    for _ in range(runs):
        data = sample(rng, 200, negatives_each=20)
        day = rng.integers(28, size=len(data["y"]))
        for model in ("m0", "m1"):
            data[model] += 0.5 * rng.normal(size=28)[day] * data["y"]
        data["ts"] = np.datetime64("2026-01-05") + day.astype("timedelta64[D]")
        report = cutline.compare(data, label="y", score=["m0", "m1"], time="ts", threshold=1.8, **COSTS)
        for one in report.differences:
            declared[one.metric] += one.outcome != "too_close"
    for metric, count in declared.items():
        yield Cell(f"Equal models with day effects: winner on {metric}", count / runs, at_most=0.065)


def cells(runs: int) -> Iterator[Cell]:
    runs = min(runs, 1000)
    settings = {
        "30 positives": (30, {}),
        "85 positives": (85, {}),
        "300 positives": (300, {}),
        "85 positives, costs": (85, COSTS),
        "85 positives, recall floor and costs": (85, FLOOR | COSTS),
        "85 positives, recall floor on validation data": (85, FLOOR | {"validated": True}),
        "85 positives, given threshold": (85, COSTS | {"threshold": 1.8}),
        "85 positives, sampling weights": (85, {"weight": "weight"}),
        "200 positives, 5 rows an entity": (200, {"entity": "entity", "repeats": 5}),
        "85 positives, 4 challengers": (85, {"separations": (2.2,) * 5}),
    }
    for name, (positives, options) in settings.items():
        for metric, share in winners(runs, positives, **options).items():
            yield Cell(f"Equal models, {name}: winner on {metric}", share, at_most=0.065)
    for metric, share in winners(runs // 4, 300, (2.2, 2.6), **COSTS).items():
        yield Cell(f"Better challenger, 300 positives: winner on {metric}", share)
    yield from winners_by_day(runs)
    yield Cell("6 challengers at their floor: any green", lucky_greens(runs, 6), at_most=0.065)
