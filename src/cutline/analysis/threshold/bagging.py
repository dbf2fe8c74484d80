"""A steadier optimum than the sample's own, and an estimate free of the flattery of picking it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cutline.analysis.binary.evidence import Evidence
from cutline.core.arrays import Floats, Ints, Values, ratio
from cutline.core.metrics import Metric
from cutline.core.tally import Ladder

RESAMPLES = 100
MOST_CANDIDATES = 3000  # beyond this the sample's own optimum is as good, and hardly flatters
OUT_OF_BAG = math.exp(-1)


@dataclass(frozen=True)
class Optimum:
    plain: int
    steady: int
    corrected: float | None  # what to expect on new data; `None` where the sample's value will do


def merit(metric: Metric, evidence: Evidence, candidates: Ints) -> Floats:
    """The metric, turned so that more is better and undefined is worst."""
    value = metric.value(evidence.at(candidates))
    merits: Floats = np.where(np.isnan(value), -np.inf, value if metric.higher_is_better else -value)
    return merits


def optimum(metric: Metric, evidence: Evidence, allowed: Ints) -> Optimum:
    """Resamples the rows between neighbouring cuts as one Poisson count, so a draw costs O(positives)."""
    plain = int(allowed[np.argmax(merit(metric, evidence, allowed))])
    if len(evidence.candidates) > MOST_CANDIDATES:
        return Optimum(plain, plain, None)
    # Only the candidates' cuts are kept, so that rescaling the scores cannot change the draws.
    steps = np.append(evidence.candidates, -1)
    tally, rng = evidence.tally.at_cuts(steps), np.random.default_rng(0)
    places = np.searchsorted(evidence.candidates, allowed)
    bags = [_bags(side.weight, rng) for side in (tally.positive, tally.negative)]

    def reweighted(changes: list[Callable[[Floats], Floats]]) -> Evidence:
        return replace(evidence, tally=tally.mapped(*changes), scored=False, sampling=None)

    resamples = reweighted([_scaling(in_bag) for in_bag, _ in bags])
    best = np.argmax(merit(metric, resamples, places), axis=-1)

    alerts = np.log(evidence.at(allowed).counts.flagged)
    steady = allowed[np.argmin(np.abs(alerts - alerts[best].mean()))]

    flagged = np.arange(len(steps)) <= places[best, None]
    pooled = reweighted([_pooling(left_out, flagged) for _, left_out in bags])
    corrected = OUT_OF_BAG * metric.value(evidence.at(plain)) + (1 - OUT_OF_BAG) * metric.value(pooled.at(0))
    return Optimum(plain, int(steady), float(corrected))


def _bags(ladder: Ladder, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For each resample and step: how often its rows are drawn on average, and the share never drawn."""
    rows = np.fmax(ratio(_steps(ladder.sums) ** 2, np.maximum(_steps(ladder.squares), 0)), 1)
    rows[np.isinf(rows)] = 1
    draws = rng.poisson(rows, (RESAMPLES, len(rows)))
    return draws / rows, (1 - 1 / rows) ** draws


def _steps(sums: Floats) -> Values:
    return np.diff(sums, prepend=0)


def _scaling(factors: Floats) -> Callable[[Floats], Floats]:
    return lambda sums: np.cumsum(factors * _steps(sums), axis=-1)


def _pooling(left_out: Floats, flagged: Values) -> Callable[[Floats], Floats]:
    """To two cuts: the left-out rows that their resample's optimum flags, and all left-out rows."""
    shares = np.stack(((left_out * flagged).mean(axis=0), left_out.mean(axis=0))) / OUT_OF_BAG
    return lambda sums: shares @ _steps(sums)
