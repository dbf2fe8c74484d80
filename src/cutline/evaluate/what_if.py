"""The same decision under another positive rate or other costs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutline.schema.check import AtCosts, AtRate, WhatIf
from cutline.stats.arrays import Floats, ratio
from cutline.stats.counts import Counts
from cutline.stats.metrics import METRICS, estimate
from cutline.stats.points import Points
from cutline.tasks.binary import BinaryEvidence, brief_metrics
from cutline.tasks.operating import Decision

NEAR = 0.1  # how much dearer than the cheapest still counts as near it; costs are seldom known better
ODDS_FACTORS = (0.1, 0.5, 2)  # the scenarios unless others are asked for: far rarer, half and double
COST_FACTORS = (0.2, 0.5, 2, 5)  # likewise, on the ratio of the costs
PLAIN_RATIOS = (1, 5, 20, 100)  # where no costs were given


def what_if(decision: Decision, rates: Sequence[float] = (), ratios: Sequence[float] = ()) -> WhatIf:
    evidence, at = decision.evidence, decision.evidence.at(decision.index)
    odds = float(at.counts.positives / at.counts.negatives)
    usual = [float(f"{odds * factor:.2g}") for factor in ODDS_FACTORS]
    others = rates or [float(f"{one / (1 + one):.2g}") for one in usual]
    scenarios = [_at_rate(at, rate, evidence) for rate in (odds / (1 + odds), *others) if rate < 1]
    return _with_costs(WhatIf(bool(rates or ratios), scenarios), decision, ratios)


def at_positive_rate(at: Points, rate: float) -> Points:
    """Under prior probability shift: each class keeps its error rate, and only their shares move."""
    counts = at.counts
    up, down = rate * counts.total / counts.positives, (1 - rate) * counts.total / counts.negatives

    def scaled(cells: Counts) -> Counts:
        return Counts(up * cells.tp, down * cells.fp, up * cells.fn, down * cells.tn)

    return replace(at, cells=scaled(at.cells), money=at.money and at.money.mapped(scaled))


def _at_rate(at: Points, rate: float, evidence: BinaryEvidence) -> AtRate:
    moved = at_positive_rate(at, rate)
    ppv, npv = (estimate(METRICS[name], moved, evidence.policy.confidence) for name in ("precision", "npv"))
    return AtRate(rate, ppv, brief_metrics(moved), npv)


def _with_costs(found: WhatIf, decision: Decision, ratios: Sequence[float]) -> WhatIf:
    evidence = decision.evidence
    positive, negative = evidence.cumulative.positive, evidence.cumulative.negative
    loss, raised = ((side.cost or side.weight).sums for side in (positive, negative))
    miss, alarm = loss[-1] / positive.weight.sums[-1], raised[-1] / negative.weight.sums[-1]
    if not (miss and alarm):
        return found
    # At the ratio r an option costs `alarms + r * misses`. The first is the pick; the second flags nothing.
    cuts = np.append([decision.index, 0], evidence.candidates)
    # The ratio scales each positive's loss, also the part that acting does not save. Alerts keep their price.
    paid, saved = (raised + positive.caught.fees, positive.recovered) if positive.caught else (raised, loss)
    alarms, misses = paid[cuts], np.maximum(loss[-1] - saved[cuts], 0) * (alarm / miss)
    alarms[1], misses[1] = 0, loss[-1] * (alarm / miss)

    def at_costs(times: float) -> AtCosts:
        costs = alarms + times * misses
        best = int(np.argmin(costs))
        threshold = evidence.threshold(cuts[best]) if best else decision.threshold
        shown = threshold if evidence.scored and best != 1 else None
        return AtCosts(float(times), float(costs[0]), float(costs[best]), shown)

    now = float(miss / alarm) if positive.cost else None
    if now:
        ratios = [now, *(ratios or [float(f"{now * factor:.2g}") for factor in COST_FACTORS])]
    low, high = _near_best(alarms, misses)
    costs = [at_costs(times) for times in ratios or PLAIN_RATIOS]
    return replace(found, costs=costs, ratio=now, near_best_from=low, near_best_to=high)


def _near_best(alarms: Floats, misses: Floats) -> tuple[float | None, float | None]:
    """Staying near each other threshold is one linear bound on the ratio, so the range is exact."""
    excess, slack = alarms[0] - (1 + NEAR) * alarms, (1 + NEAR) * misses - misses[0]
    bounds = ratio(excess, slack)
    low = float(bounds.max(where=(slack >= 0) & (excess > 0), initial=0))
    high = float(bounds.min(where=slack < 0, initial=math.inf))
    if not low < high:
        return None, None
    return low, high if math.isfinite(high) else None
