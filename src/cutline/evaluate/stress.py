"""What a decision comes to when a share of the rows is changed, and whether its lines still hold.

Changed rows take the place of real ones, so the counts and the money at stake stay as they were. So does the
amount of evidence: however many rows are generated, intervals rest on the real ones.

The mixture of counts, and the allowance for few changed rows, are our own.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cutline.evaluate.gate import judge_all
from cutline.io.dataset import Dataset
from cutline.schema.check import StressResult, Trial
from cutline.schema.result import Finding, Judgement
from cutline.stats.arrays import Floats
from cutline.stats.cumulative import CaughtCosts, ClassCounts, CumulativeCounts, CumulativeSum
from cutline.stats.distributions import Estimate
from cutline.stats.groups import ByValue
from cutline.stats.metrics import METRICS, estimate
from cutline.stats.probabilities import NO_PROBABILITIES
from cutline.stats.rows import Cases
from cutline.tasks.binary import BinaryEvidence, BinaryTask
from cutline.tasks.operating import Decision

NOTABLE_DROP = 0.05  # in recall; a smaller one is not worth a warning, however sure
Summed = TypeVar("Summed", bound=CumulativeSum)


def stress_test(
    source: Dataset[Cases], decision: Decision, changed: Mapping[str, Cases]
) -> tuple[StressResult, list[Judgement], list[Finding]]:
    """`changed` holds each rule's rows, scored on the scale of the threshold."""
    policy, threshold = decision.evidence.policy, decision.threshold
    cuts = [decision.evidence.cumulative.cuts, *(cases.score[cases.positive] for cases in changed.values())]
    task, summary = replace(decision.task, cuts=np.concatenate(cuts)), decision.evidence.summary
    real = replace(task.gather(source, summary), sampling=decision.evidence.sampling)
    index = int(real.index(threshold))
    before, trials, judgements = _figures(real, index), [], []
    for name, cases in changed.items():
        sums = task.summed(summary, cases, policy.judged_columns).parts
        mixed, alone = (
            _mixed_evidence(real, sums["sums"], sums["by_value"], share) for share in (policy.stress.share, 1)
        )
        after = _figures(mixed, index)
        changes = {key: round(after[key].value - before[key].value, 9) + 0.0 for key in after}
        recall = (
            _figures(alone, index)["recall"]
            if cases.positive.any()
            else Estimate(math.nan, reason="no_positives")
        )
        trials.append(Trial(name, len(cases), mixed.at(index).counts.plain(), after, changes, recall))
        judgements += _judgements(task, mixed, name) if policy.stress.required else []
    return (
        StressResult(policy.stress.share, before, trials),
        judgements,
        _weaknesses(trials, before["recall"]),
    )


def _figures(evidence: BinaryEvidence, index: int) -> dict[str, Estimate]:
    at = evidence.at(index)
    names = ("recall", "precision", *(("money_missed", "cost") if at.money else ()))
    return {name: estimate(METRICS[name], at, evidence.policy.confidence) for name in names}


def _judgements(task: BinaryTask, evidence: BinaryEvidence, name: str) -> list[Judgement]:
    judged = judge_all(
        task, evidence, [need for need in evidence.requirements if need.implied_by != "chance"]
    )
    scope = {"kind": "stress", "name": name}
    return [replace(one, scope=[*one.scope, scope], implied_by=None) for one in judged]


def _weaknesses(trials: list[Trial], recall: Estimate) -> list[Finding]:
    weak = [
        {"kind": "caught", "name": trial.name, "recall": seen.value}
        for trial in trials
        if (seen := trial.changed_recall).high < recall.value and seen.value <= recall.value - NOTABLE_DROP
    ]
    return [Finding("stress_weakness", "warning", {"recall": recall.value, "rules": weak})] if weak else []


def _mixed_evidence(
    real: BinaryEvidence, sums: CumulativeCounts, by_value: ByValue[CumulativeCounts], share: float
) -> BinaryEvidence:
    groups = {
        key: replace(one, sums=_mixed(one.sums, by_value[key].sums, share)) if key in by_value else one
        for key, one in real.by_value.items()
    }
    return replace(real, sums=_mixed(real.sums, sums, share), by_value=groups)


def _mixed(real: CumulativeCounts, changed: CumulativeCounts | None, share: float) -> CumulativeCounts:
    """A class, tier or group that has no changed rows stays as it is."""
    if changed is None:
        return real
    return replace(
        real,
        positive=_mixed_side(real.positive, changed.positive, share),
        negative=_mixed_side(real.negative, changed.negative, share),
        tiers={key: _mixed(part, changed.tiers.get(key), share) for key, part in real.tiers.items()},
        probabilities=real.probabilities
        and real.probabilities.mixed(changed.probabilities or NO_PROBABILITIES, share),
    )


def _mixed_side(real: ClassCounts, changed: ClassCounts, share: float) -> ClassCounts:
    if not (changed.weight.sums[-1] and real.weight.sums[-1]):
        return real
    scale = share * real.weight.sums[-1] / changed.weight.sums[-1]
    return replace(
        real,
        weight=_mixed_sum(real.weight, changed.weight, share),
        cost=_mixed_sum(real.cost, changed.cost, share) if real.cost and changed.cost else real.cost,
        caught=_mixed_caught(real, changed, share),
        tied=(1 - share) * real.tied + scale * changed.tied,
        lowest=min(real.lowest, changed.lowest),
        highest=max(real.highest, changed.highest),
    )


def _mixed_caught(real: ClassCounts, changed: ClassCounts, share: float) -> CaughtCosts | None:
    if not (real.cost and real.caught and changed.cost and changed.caught):
        return real.caught
    # The geometric mean of the factors on the two sums' squares keeps their correlation.
    own, other = np.sqrt(
        _factors(real.cost, changed.cost, share)[1]
        * _factors(real.caught.cost, changed.caught.cost, share)[1]
    )
    products = own * real.caught.products + other * changed.caught.products
    return replace(
        real.caught, cost=_mixed_sum(real.caught.cost, changed.caught.cost, share), products=products
    )


def _mixed_sum(real: Summed, changed: Summed, share: float) -> Summed:
    of_sums, of_squares = _factors(real, changed, share)
    return replace(
        real,
        sums=of_sums[0] * real.sums + of_sums[1] * changed.sums,
        squares=of_squares[0] * real.squares + of_squares[1] * changed.squares,
    )


def _factors(real: CumulativeSum, changed: CumulativeSum, share: float) -> tuple[Floats, Floats]:
    """On the real and the changed sums, and on their squares.

    Where the changed rows are worth fewer than the real ones, their noise widens the intervals.
    """
    if not (changed.sums[-1] and real.sums[-1]):
        return np.array([1.0, 0]), np.array([1.0, 0])
    scale, squares_scale = real.sums[-1] / changed.sums[-1], real.squares[-1] / changed.squares[-1]
    noise = (1 - share + share * math.sqrt(max(scale**2 / squares_scale, 1))) ** 2
    return np.array([1 - share, share * scale]), noise * np.array([1 - share, share * squares_scale])
