"""Which candidate thresholds meet each requirement, with the error rate held in spite of the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cutline.evaluate.gate import alpha_of
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.points import Points
from cutline.stats.scan_level import scan_level
from cutline.tasks.binary import Demand, expect_demands

HEADROOM = 0.9  # the chance of passing on the main file that a pick on validation data should have


@dataclass(frozen=True)
class CandidateTests:
    """One requirement at each candidate, highest threshold first."""

    demand: Demand
    value: Floats
    p_missed: Floats
    fails: Bools
    level: float
    passes: Bools

    @property
    def margin(self) -> Floats:
        """The evidence that the line is met, in standard errors."""
        return np.clip(-special.ndtri(self.p_missed), -8, 38)


def standings(demands: Sequence[Demand], candidates: Ints) -> list[CandidateTests]:
    """Recall-like and capacity-like requirements only bound a range, so they need no correction.

    The others are tested in a fixed sequence, down from the highest threshold that recall allows, where that
    is as good as they get. Where nothing gives them such a start, the level is lowered.
    """
    if not demands:
        return []
    policy = demands[0].evidence.policy
    expect_demands(demands, candidates)
    tested = [_standing(demand, candidates) for demand in demands]
    if policy.evidence == "observed":
        return tested
    floors = [standing.passes for standing in tested if standing.demand.metric.best_at == "low"]
    start = int(np.argmax(np.all(floors, axis=0))) if floors else None
    return [
        _corrected(standing, start, policy.alpha) if standing.demand.metric.best_at == "between" else standing
        for standing in tested
    ]


def _standing(demand: Demand, candidates: Ints) -> CandidateTests:
    need, policy, at = demand.requirement, demand.evidence.policy, demand.evidence.at(candidates)
    value, distribution = demand.metric.value(at), demand.metric.distribution(at)
    p_missed, passes = (
        np.nan_to_num(need.p_missed(distribution), nan=1.0),
        need.reaches(value, need.limits.green),
    )
    if policy.evidence == "confidence":
        passes &= p_missed <= policy.alpha
    return CandidateTests(
        demand, value, p_missed, need.fails(value, distribution, alpha_of(policy)), policy.alpha, passes
    )


def _corrected(standing: CandidateTests, start: int | None, alpha: float) -> CandidateTests:
    need, whole = standing.demand.requirement, standing.demand.evidence.at(-1)
    is_precision = need.name == "precision"
    falls = need.name in ("precision", "lift")
    peak = np.argmax(np.nan_to_num(need.lead(standing.value, 0), nan=-np.inf))
    if start is not None and (falls or peak <= start):
        run = np.zeros_like(standing.passes)
        run[start:] = np.logical_and.accumulate(standing.passes[start:])
        return replace(standing, passes=run)
    floor = _unweighted(need.limits.green, whole) if is_precision else 0.5
    level = scan_level(floor, round(whole.effective_rows[0]), alpha)
    return replace(standing, level=level, passes=standing.passes & (standing.p_missed <= level))


def _unweighted(precision: float, whole: Points) -> float:
    """The share of positives among sampled alerts at which the weighted precision is `precision`."""
    positive, negative = np.divide((whole.counts.positives, whole.counts.negatives), whole.effective_rows)
    hits = precision / positive
    return float(hits / (hits + (1 - precision) / negative)) if negative > 0 else precision


def chance_of_passing(standing: CandidateTests, growth: float) -> Floats:
    """On new data `growth` times the size of this: both samples' noise stands between them."""
    alpha = alpha_of(standing.demand.evidence.policy)
    needed = 0 if alpha is None else -special.ndtri(alpha)
    chance: Floats = special.ndtr((standing.margin * np.sqrt(growth) - needed) / np.sqrt(1 + growth))
    return chance
