"""What the grid of `requirements` leaves out for the metrics of probabilities and for PSI.

That is ECE where its bias matters most and least, ranges, and these metrics in `compare` and `monitor`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._worlds import World
from benchmarks.simulation.requirements import BAND, as_probabilities, decided, lines

CALIBRATED = World(separation=1.8, positives=300, rate=0.1, miscalibration=(1, 0))
TOO_HIGH = replace(CALIBRATED, miscalibration=(1, 0.6))  # every bin's gap is clear, so ECE has little bias
WATCHED = ("brier", "ece", "calibration_slope", "observed_expected", "partial_auc", "net_benefit@10%", "npv")


def _share(runs: int, world: World, status: str, **require) -> float:
    rng = np.random.default_rng(0)
    outcomes = (decided(world, world.sample(rng), 1.0, require=require).judgements for _ in range(runs))
    return np.mean([{one.status for one in own if not one.implied_by} == {status} for own in outcomes])


def ece(runs: int) -> Iterator[Cell]:
    true = TOO_HIGH.at(0, "ece")
    yield Cell(
        f"ECE of {true:.3f} at its line: wrongly met", _share(runs, TOO_HIGH, "met", ece=true), at_most=BAND
    )
    wrong = _share(runs, CALIBRATED, "ruled_out", ece=0.0001)
    yield Cell("ECE of 0, line 0.0001: wrongly ruled out", wrong, at_most=BAND)
    yield Cell("ECE of 0, line 0.03: met", _share(runs, CALIBRATED, "met", ece=0.03), at_least=0.8)
    yield Cell(
        f"ECE of {true:.3f}, line 0.02: ruled out",
        _share(runs, TOO_HIGH, "ruled_out", ece=0.02),
        at_least=0.8,
    )


def ranges(runs: int) -> Iterator[Cell]:
    for name in ("calibration_slope", "observed_expected"):
        yield Cell(
            f"{name} of 1, 0.8 to 1.25: met",
            _share(runs, CALIBRATED, "met", **{name: [0.8, 1.25]}),
            at_least=0.8,
        )


def compared(runs: int, metrics=("brier", "ece", "calibration_slope", "partial_auc")) -> Iterator[Cell]:
    """Two models that are equally good, and one whose probabilities are too extreme."""
    for metric in metrics:
        rng, outcomes = np.random.default_rng(0), []
        for _ in range(runs):
            risk = rng.normal(-2.5, 1.5, 3000)
            label = rng.random(len(risk)) < special.expit(risk)
            old, new = risk + 0.4 * rng.normal(size=(2, len(risk)))
            worse = 1.6 * (risk + rng.normal(size=len(risk)))
            pairs = ([special.expit(old), special.expit(one)] for one in (new, worse))
            outcomes.append(
                [
                    cutline.compare(label=label, score=one, threshold=0.2, metric=metric).outcome
                    for one in pairs
                ]
            )
        equal, unequal = np.transpose(outcomes)
        yield Cell(f"compare on {metric}: a false winner", np.mean(equal != "too_close"), at_most=BAND)
        yield Cell(f"compare on {metric}: the worse model found", np.mean(unequal == "worse"), at_least=0.8)


def monitored(runs: int, weeks: int = 26) -> Iterator[Cell]:
    """Every line lies at the truth, and PSI's at 0.01 for scores that do not move."""
    world, rng = replace(CALIBRATED, days=28, miscalibration=(0.9, -0.1)), np.random.default_rng(0)
    live = replace(world, days=7 * weeks, positives=60 * weeks)
    policy = {"require": lines(world, 1.0, WATCHED) | {"psi": 0.01}}
    outcomes = []
    for _ in range(runs):
        first, earlier, same, moved = (
            {name: table[name] for name in ("label", "score", "time")}
            for one in (world, world, live, replace(live, miscalibration=(0.7, -0.1)))
            for table in [as_probabilities(one, one.sample(rng))]
        )
        options = {"label": "label", "score": "score", "time": "time", "policy": policy}
        saved = cutline.check(first, validation=earlier, threshold=float(world.probability(1.0)), **options)
        standings = (cutline.monitor(saved, table, every="week").standings for table in (same, moved))
        outcomes.append([{one.metric for one in own if one.red_periods} for own in standings])
    yield Cell(
        f"monitor, {weeks} weeks: any false red", np.mean([bool(one) for one, _ in outcomes]), at_most=BAND
    )
    for name in ("calibration_slope", "psi"):
        found = np.mean([name in one for _, one in outcomes])
        yield Cell(f"monitor, probabilities grown timid: {name} red", found, at_least=0.8)


def cells(runs: int) -> Iterator[Cell]:
    yield from ece(runs)
    yield from ranges(runs)
    yield from compared(runs // 4)
    yield from monitored(runs // 10)
