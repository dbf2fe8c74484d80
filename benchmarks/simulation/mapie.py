"""Certifying recall and precision together, beside MAPIE's risk control."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from mapie.risk_control import BinaryClassificationController
from scipy import special

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._populations import PREVALENCE, Population, with_precision
from benchmarks.simulation.thresholds import FLOORS, GOOD, SIZES


def calibrated(population: Population) -> Population:
    """The same binormal ranking as true probabilities, which suit MAPIE's grid of thresholds."""
    separation = population.scores @ population.positive
    log_odds = separation * (population.scores - separation / 2) + special.logit(PREVALENCE)
    return replace(population, scores=special.expit(log_odds))


def controller(*metrics: str, **options) -> BinaryClassificationController:
    return BinaryClassificationController(
        lambda score: np.column_stack([1 - score, score]),
        risk=list(metrics),
        target_level=[FLOORS[metric] for metric in metrics],
        confidence_level=0.95,
        **options,
    )


def ours(label, score):
    report = cutline.check(label=label, score=score, require=FLOORS)
    return report.threshold if report.verdict == "green" else None


def default(label, score):
    return controller(*FLOORS).calibrate(score, label).best_predict_param


def split_sequence(label, score):
    """Three rows in ten learn the order of testing, on a coarser grid of p-values to save time."""
    learn = np.random.default_rng(score.view(np.uint64)[0]).random(len(label)) < 0.3  # a new split each run
    both = controller(*FLOORS, fwer_method="split_fixed_sequence")
    both.learn_fixed_sequence_order(score[learn], label[learn], np.logspace(-25, 0, 50), binary=True)
    return both.calibrate(score[~learn], label[~learn]).best_predict_param


def one_threshold(label, score):
    """A single candidate needs no correction. This one suits the good model best, with hindsight."""
    grid = np.array([0.17])
    return controller(*FLOORS, list_predict_params=grid).calibrate(score, label).best_predict_param


def chained(label, score):
    """Recall by a fixed sequence, then precision at its threshold. MAPIE promises nothing of the pair."""
    grid = np.geomspace(0.005, 0.9, 300)
    recall = controller("recall", fwer_method="fixed_sequence", list_predict_params=grid)
    valid = recall.calibrate(score[label], label[label]).valid_predict_params
    if not len(valid):
        return None
    return controller("precision", list_predict_params=valid[-1:]).calibrate(score, label).best_predict_param


METHODS = {
    "cutline": ours,
    "MAPIE, default": default,
    "MAPIE, split fixed sequence": split_sequence,
    "MAPIE, one threshold": one_threshold,
    "MAPIE, two controllers": chained,
}


def certified(method, population: Population, positives: int, runs: int) -> np.ndarray:
    """The shares of runs that certify a threshold, and that certify one which truly misses a floor."""
    rng, outcomes = np.random.default_rng(positives), []
    for _ in range(runs):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # MAPIE's "none was found"
            threshold = method(**population.sample(rng, positives))
        found = threshold is not None
        missed = found and any(population.at(threshold, name) < floor for name, floor in FLOORS.items())
        outcomes.append((found, missed))
    return np.mean(outcomes, axis=0)


def cells(runs: int) -> Iterator[Cell]:
    good, short = calibrated(GOOD), calibrated(with_precision(0.595, 0.8))
    for name, method in METHODS.items():
        for positives in SIZES:
            found, wrong = certified(method, good, positives, runs)
            yield Cell(f"certified on a good model: {name}, {positives}", found)
            yield Cell(f"wrongly, on a good model: {name}, {positives}", wrong, at_most=0.065)
            wrong = certified(method, short, positives, runs)[1]
            yield Cell(f"wrongly, on a model just short: {name}, {positives}", wrong, at_most=0.065)
