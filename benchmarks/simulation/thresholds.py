"""Thresholds and verdicts."""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._designs import DESIGNS
from benchmarks.simulation._populations import Population, binormal, plateau, shapes, with_precision

FLOORS = {"recall": 0.8, "precision": 0.6}
SIZES = (30, 85, 300)
GOOD = with_precision(0.85, 0.8)


def verdicts(
    population: Population,
    positives: int,
    runs: int,
    require: dict,
    validation: int = 0,
    design=Population.sample,
) -> dict:
    """The shares of runs that are green, red, and green although a requirement is truly missed."""
    rng, outcomes = np.random.default_rng(positives), []
    for _ in range(runs):
        earlier = population.sample(rng, validation) if validation else None
        report = cutline.check(**design(population, rng, positives), require=require, validation=earlier)
        leads = [
            (population.at(report.threshold, name) - line) * (-1 if name == "flagged_share" else 1)
            for name, line in require.items()
        ]
        green = report.verdict == "green"
        outcomes.append((green, report.verdict == "red", green and min(leads) < 0))
    return dict(zip(("green", "red", "wrong"), np.mean(outcomes, axis=0), strict=True))


def borderline(population: Population) -> dict[str, dict]:
    """Policies that the population just fails, or just meets: where a false green is likeliest."""
    capacity = float(population.at(population.threshold_for(0.8), "flagged_share")) * 0.999
    return {
        "recall": {"recall": 0.8},
        "precision": {"precision": 0.6},
        "recall and precision": FLOORS,
        "recall and capacity": {"recall": 0.8, "flagged_share": capacity},
        "F1": {"f1": float(population.truth["f1"].max()) + 1e-4},
    }


def false_greens(runs: int, sizes: tuple[int, ...] = SIZES) -> Iterator[Cell]:
    for population in shapes(0.595, 0.8):
        for name, require in borderline(population).items():
            for positives in sizes:
                wrong = verdicts(population, positives, runs, require)["wrong"]
                yield Cell(f"green and missed: {name}, {population.name}, {positives}", wrong, at_most=0.065)


def false_greens_on_dependent_rows(runs: int) -> Iterator[Cell]:
    population = with_precision(0.595, 0.8)
    for name, design in DESIGNS.items():
        for policy in ("recall", "precision", "recall and precision"):
            wrong = verdicts(population, 85, runs, borderline(population)[policy], design=design)["wrong"]
            yield Cell(f"green and missed: {policy}, {name}, 85", wrong, at_most=0.065)


def false_greens_on_mcc(runs: int) -> Iterator[Cell]:
    population = with_precision(0.595, 0.8)
    require = {"mcc": float(population.truth["mcc"].max()) + 1e-4}
    yield Cell(
        "green and missed: MCC, binormal, 85", verdicts(population, 85, runs, require)["wrong"], at_most=0.065
    )


def false_reds(runs: int, sizes: tuple[int, ...] = SIZES) -> Iterator[Cell]:
    for population in (
        with_precision(0.605, 0.8),
        with_precision(0.605, 0.8, "skewed", scale=2),
        plateau(0.605),
    ):
        for positives in sizes:
            red = verdicts(population, positives, runs, FLOORS)["red"]
            yield Cell(f"red on a barely feasible policy: {population.name}, {positives}", red, at_most=0.04)


def random_scores(runs: int) -> Iterator[Cell]:
    for name, line in (("recall", 0.8), ("precision", 0.005), ("flagged_share", 0.1)):
        green = verdicts(binormal(0), 85, runs, {name: line})["green"]
        yield Cell(f"green on random scores: {name}, 85", green, at_most=0.065)


def false_savings(runs: int) -> Iterator[Cell]:
    """Every alert breaks even at best, so any green is wrong."""
    population, rng, greens = plateau(0.2), np.random.default_rng(0), []
    for _ in range(runs):
        rows = population.sample(rng, 85)
        amounts = rng.lognormal(-0.5, 1, len(rows["label"]))
        greens.append(cutline.check(**rows, fp_cost=0.25, fn_cost=amounts).verdict == "green")
    yield Cell("green with no true savings: plateau, 85", np.mean(greens), at_most=0.065)


def power(runs: int) -> Iterator[Cell]:
    yield Cell("green on a good model: 85", verdicts(GOOD, 85, runs, FLOORS)["green"], at_least=0.54)


def headroom(
    runs: int, sizes: tuple[tuple[int, int], ...] = ((300, 300), (1000, 300), (300, 1000))
) -> Iterator[Cell]:
    for earlier, positives in sizes:
        for name, require in (("recall", {"recall": 0.8}), ("recall and precision", FLOORS)):
            green = verdicts(GOOD, positives, runs, require, earlier)["green"]
            yield Cell(
                f"green when picked on validation: {name}, {earlier} then {positives}", green, at_least=0.85
            )


def best_f1(runs: int) -> Iterator[Cell]:
    for population in (
        binormal(2.5),
        with_precision(0.6, 0.8),
        with_precision(0.6, 0.6, "skewed", scale=2),
    ):
        rng, best, results = np.random.default_rng(0), population.truth["f1"].max(), []
        for _ in range(runs):
            report = cutline.check(**population.sample(rng, 85))
            true, plain = (
                population.at(one.threshold, "f1") for one in (report, report.selection.plain_optimum)
            )
            results.append((report.selection.corrected - true, best - true, best - plain))
        bias, regret, plain_regret = np.mean(results, axis=0)
        name = f"{population.name} with best F1 {best:.2f}, 85"
        yield Cell(f"bias of the corrected F1: {name}", bias, -0.01, 0.01)
        yield Cell(f"regret over the plain optimum's: {name}", regret / plain_regret, at_most=0.75)


def cells(runs: int) -> Iterator[Cell]:
    for study in (power, best_f1, false_reds, random_scores, false_savings, headroom, false_greens):
        yield from study(runs)
    yield from false_greens_on_dependent_rows(runs)
    yield from false_greens_on_mcc(runs // 4)
