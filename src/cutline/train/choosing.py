"""How candidates are compared, and how the chosen one gets its rule and threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.decision import CostColumns, Ruling, decide, decide_by_rule
from cutline.evaluate.threshold.break_even import is_clearly_cheaper
from cutline.evaluate.threshold.search import pick_threshold
from cutline.io.dataset import Batch, Dataset, Summary
from cutline.schema.check import Basis, Selection
from cutline.schema.policy import Policy
from cutline.schema.result import Origin
from cutline.schema.rules import RuleName, expected_loss
from cutline.stats.arrays import Floats, Ints, ratio
from cutline.stats.metrics import METRICS
from cutline.stats.rows import Cases
from cutline.tasks.binary import gather, usable_metric

CLASS_METRICS = ("macro_f1", "accuracy")
LEANINGS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class _Rescored:
    """A source of one batch, with other scores."""

    source: Dataset
    score: Callable[[Cases], Floats]

    @property
    def origin(self) -> Origin:
        return self.source.origin

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        def swapped(batch: Batch) -> Summary:
            return summarise(replace(batch, cases=replace(batch.cases, score=self.score(batch.cases))))

        return self.source.aggregate(swapped, all_columns=all_columns)


def binary_value(
    source: Dataset, score: Floats, name: str, policy: Policy, rules: list[RuleName], growth: float
) -> float:
    """The metric at the threshold that the policy would pick, under the best of the `rules`."""
    rankings: dict[RuleName, Callable[[Cases], Floats]] = {
        "score": lambda cases: score,
        "expected-loss": lambda cases: expected_loss(score, cases.fp_cost, cases.fn_cost),
    }
    values = []
    for rule in _usable(rules, source):
        evidence = gather(_Rescored(source, rankings[rule]), policy)
        metric = usable_metric(name, evidence)
        index = 0
        if metric.best_at != "any":
            pick = pick_threshold(evidence, growth)
            # Break-even rests on a calibrator, whose fit is no part of how well a candidate ranks.
            index = pick.optimum.steady if pick.optimum and pick.basis == "optimum" else pick.index
        at = evidence.at(index)
        values.append(float(metric.value(at)))
        if name == "cost" and at.money and not policy.require:
            values.append(float(at.money.positives.sum))  # flagging nothing
    return (max if metric.higher_is_better else min)(values)


def class_value(actual: Ints, scores: Floats, weight: Floats, name: str) -> tuple[float, Floats]:
    """The metric, and the factors on each class's probability that reach it.

    Picking the likeliest class starves the rare ones, which macro F1 counts in full.
    """
    count, tried = scores.shape[1], []
    sizes = np.bincount(actual, weight, count)
    for power in LEANINGS if name == "macro_f1" else LEANINGS[:1]:
        factors = (sizes.max() / sizes) ** power
        chosen = (scores * factors).argmax(axis=1)
        right = np.bincount(actual, weight * (chosen == actual), count)
        f1 = ratio(2 * right, sizes + np.bincount(chosen, weight, count))
        tried.append((float(f1.mean() if name == "macro_f1" else right.sum() / sizes.sum()), factors))
    return max(tried, key=lambda one: one[0])


def choose_rule(
    validation: Dataset, policy: Policy, rules: list[RuleName]
) -> tuple[RuleName, dict[str, float]]:
    """The rule that meets the policy better on validation or, where they are level, costs less there."""
    if len(rules := _usable(rules, validation)) < 2:
        return rules[0], {}
    standings: dict[RuleName, tuple[int, float]] = {}
    for rule in rules:
        decision = ruling_of(rule, validation, validation, policy).decision
        cost = float(METRICS["cost"].value(decision.evidence.at(decision.index)))
        standings[rule] = get_args(Basis).index(decision.selection.basis or "optimum"), cost
    return min(standings, key=standings.__getitem__), {rule: cost for rule, (_, cost) in standings.items()}


def _usable(rules: list[RuleName], source: Dataset) -> list[RuleName]:
    """A cost column that gives the label away rules out the expected loss, unless that was asked for."""
    try:
        if len(rules) > 1:
            CostColumns.checked(source)
    except InputError:
        return ["score"]
    return rules


def ruling_of(rule: RuleName, test: Dataset, validation: Dataset, policy: Policy) -> Ruling:
    """The scores are calibrated, so with fixed costs the break-even point stands unless clearly beaten."""
    ruling = decide_by_rule(rule, test, policy, validation=validation, held_out=True)
    picked, alarm, miss = ruling.decision, policy.cost.false_positive, policy.cost.false_negative
    only_cost = (picked.selection.basis, picked.selection.objective) == ("optimum", "cost")
    if not (only_cost and isinstance(alarm, int | float) and isinstance(miss, int | float)):
        return ruling
    even = float(f"{alarm / (alarm + miss):.4g}")
    both = gather(validation, policy, [even, picked.threshold])
    if is_clearly_cheaper(both, both.index(picked.threshold), both.index(even)):
        return ruling
    at_even = decide(test, policy, threshold=even)
    selection = Selection("validation", objective="cost")
    return replace(ruling, decision=replace(at_even, selection=selection, validation=both))
