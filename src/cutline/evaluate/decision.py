"""The heart of `check`: from rows and a policy to a threshold, its figures and its judgements."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.diagnose.calibrator import fit_calibrator
from cutline.errors import InputError
from cutline.evaluate.threshold.break_even import is_clearly_cheaper
from cutline.evaluate.threshold.search import Pick, judge_searched, pick_threshold
from cutline.io.dataset import Batch, Dataset, Summary
from cutline.schema.check import Part, Selection
from cutline.schema.policy import Policy
from cutline.schema.result import Origin
from cutline.schema.rules import Calibrator, RuleName, expected_loss
from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Floats, ratio
from cutline.stats.cuts import ScoreSummary
from cutline.stats.distributions import Estimate
from cutline.stats.metrics import AMONG_TOP, METRICS, estimate
from cutline.stats.points import Points
from cutline.stats.rows import Cases
from cutline.tasks.binary import (
    BinaryEvidence,
    Decision,
    counting,
    demands_of,
    expect_demands,
    gather,
    is_available,
    usable_metric,
)
from cutline.tasks.design import expect
from cutline.tasks.operating import operating

TELLING_ZEROS = 0.5  # how much more often a cost may be zero in one class than in the other


def decide(
    source: Dataset,
    policy: Policy,
    *,
    threshold: float | None = None,
    validation: Dataset | None = None,
    scored: bool = True,
    held_out: bool = False,
) -> Decision:
    """Judges `threshold`, or picks one: first on `validation` where there is one, else on `source` itself.

    A source that is `held_out` has no say in the threshold even where the validation data's pick falls short.
    """
    earlier = (
        gather(validation, policy, () if threshold is None else [threshold], scored) if validation else None
    )
    summary = source.aggregate(lambda batch: ScoreSummary.of(batch.cases))
    if threshold is not None:
        selection = Selection("given" if scored else "predicted")
        return judged(gather(source, policy, [threshold], scored, summary), threshold, selection, earlier)
    if not (validation and earlier):
        return _picked_here(gather(source, policy, summary=summary))
    pick = pick_threshold(earlier, growth=summary.rows / earlier.summary.rows)
    threshold = earlier.threshold(pick.index)
    selection = Selection("validation", pick.basis, pick.objective, chance_of_passing=pick.chance)
    evidence = gather(source, policy, [threshold], scored, summary)
    decision = judged(evidence, threshold, selection, earlier)
    if held_out or pick.basis == "optimum":
        return decision
    # More data must not make a green rarer, so these rows get their own search too. The two share one error
    # rate: a pick that validation could not vouch for is judged as a part of that search.
    if pick.basis != "qualified":
        decision = replace(decision, judgements=judge_searched(evidence, decision.index))
    if _meets_all(decision) or not _meets_all(here := _picked_here(evidence)):
        return decision
    earlier = gather(validation, policy, [here.threshold], summary=earlier.summary)
    return replace(here, selection=replace(here.selection, set_aside=threshold), validation=earlier)


def judged(
    evidence: BinaryEvidence, threshold: float, selection: Selection, earlier: BinaryEvidence | None
) -> Decision:
    """At a threshold that these rows had no say in, and that `evidence` was tallied at."""
    demands, index = demands_of(evidence), evidence.index(threshold)
    expect_demands(demands, index)
    return Decision(evidence, threshold, selection, [demand.judge(index) for demand in demands], earlier)


def _meets_all(decision: Decision) -> bool:
    return all(one.status == "met" for one in decision.judgements)


def _picked_here(evidence: BinaryEvidence) -> Decision:
    pick = pick_threshold(evidence)
    selection = Selection("same_data", pick.basis, pick.objective)
    if pick.optimum:
        plain = operating(evidence, pick.optimum.plain)
        selection = replace(selection, corrected=_no_better_than_seen(pick, evidence), plain_optimum=plain)
    threshold = evidence.threshold(pick.index)
    return Decision(evidence, threshold, selection, pick.judgements)


def _no_better_than_seen(pick: Pick, evidence: BinaryEvidence) -> float | None:
    """The correction starts from the sample's own optimum, so by luck it can pass the steadied pick."""
    if not (pick.objective and pick.optimum and pick.optimum.corrected is not None):
        return None
    metric = METRICS[pick.objective]
    worse = min if metric.higher_is_better else max
    return worse(pick.optimum.corrected, float(metric.value(evidence.at(pick.index))))


def all_metrics(decision: Decision, top: Sequence[str] = ()) -> dict[str, Estimate]:
    """Every metric that the data allows. `top` names sizes of the top of the list, such as 100 or 5%."""
    evidence = decision.evidence
    tops = [f"{name}@{size}" for size in top for name in AMONG_TOP]
    asked = [*tops, *(judgement.metric for judgement in decision.judgements if not judgement.implied_by)]
    metrics = {
        name: one for name, one in METRICS.items() if one.needs == "scores" or is_available(one, evidence)
    }
    metrics |= {name: usable_metric(name, evidence) for name in asked}
    at = evidence.at(decision.index)
    if evidence.summary.calendar:
        expect(evidence.at(evidence.middle))  # for the saved report
    expect(at, (metric for metric in metrics.values() if is_available(metric, evidence)))
    return {name: estimate(metric, at, evidence.policy.confidence) for name, metric in metrics.items()}


def tier_parts(decision: Decision) -> list[Part]:
    evidence, tiers = decision.evidence, decision.evidence.policy.tiers
    if tiers is None:
        return []
    edges, parts = (-math.inf, *tiers.edges, math.inf), []
    for tier in sorted(evidence.cumulative.tiers):
        kind = "below" if tier == 0 else "from" if tier == len(tiers.edges) else "between"
        scope = {"kind": kind, "column": tiers.column, "low": edges[tier], "high": edges[tier + 1]}
        parts.append((scope | {"weight": tiers.weight(tier)}, evidence.tier(tier)))
    return _parts(parts, decision.index)


def group_parts(source: Dataset, decision: Decision, columns: Sequence[str]) -> dict[str, list[Part]]:
    if not columns:
        return {}
    count = counting(Policy(), [decision.threshold], groups=columns)
    grouped = replace(decision.evidence, cumulative=source.aggregate(lambda batch: count(batch.cases)))
    return {column: _parts(grouped.groups(column), 0) for column in columns}


def _parts(parts: list[tuple[dict[str, Any], BinaryEvidence]], index: int) -> list[Part]:
    points = [replace(evidence, scored=False).at(index) for _, evidence in parts]
    for at in points:
        expect(at)
    return [_part(scope, at, evidence.policy) for (scope, evidence), at in zip(parts, points, strict=True)]


def _part(scope: dict[str, Any], at: Points, policy: Policy) -> Part:
    names = ("recall", "precision", "f1", *(("money_missed", "cost") if at.money else ()))
    metrics = {name: estimate(METRICS[name], at, policy.confidence) for name in names}
    if not at.counts.positives:
        metrics["f1"] = metrics["recall"]  # undefined, for the same reason
    return Part(scope, at.counts.plain(), metrics)


@dataclass(frozen=True)
class RankedByLoss:
    """A source whose scores are replaced by expected losses."""

    source: Dataset
    calibrator: Calibrator
    _last: list[Cases] = field(default_factory=list)  # before and after, as one batch is folded many times

    @property
    def origin(self) -> Origin:
        return self.source.origin

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        calibrator, last = self.calibrator, self._last

        def swapped(batch: Batch) -> Summary:
            cases, pair = batch.cases, last[:]  # a copy, since batches may run in several threads
            if not pair or pair[0] is not cases:
                loss = expected_loss(calibrator(cases.score), cases.fp_cost, cases.fn_cost)
                last[:] = pair = [cases, replace(cases, score=loss)]
            return summarise(replace(batch, cases=pair[1]))

        return self.source.aggregate(swapped, all_columns=all_columns)


@dataclass(frozen=True)
class Ruling:
    """A decision, and the sources as its rule ranks them."""

    source: Dataset
    validation: Dataset | None
    decision: Decision
    calibrator: Calibrator | None


def decide_by_rule(
    rule: RuleName,
    source: Dataset,
    policy: Policy,
    *,
    threshold: float | None = None,
    validation: Dataset | None = None,
    scored: bool = True,
    held_out: bool = False,
) -> Ruling:
    if rule == "score":
        decision = decide(
            source, policy, threshold=threshold, validation=validation, scored=scored, held_out=held_out
        )
        calibrator = fit_calibrator(decision.validation or decision.evidence) if scored else None
        return Ruling(source, validation, decision, calibrator)
    if not scored:
        raise InputError("check.error.rule_needs_scores")
    if validation is None:
        raise InputError("check.error.rule_needs_validation")
    calibrator = fit_calibrator(gather(validation, Policy()))
    return decide_by_loss(
        source, policy, calibrator, threshold=threshold, validation=validation, held_out=held_out
    )


def decide_by_loss(
    source: Dataset,
    policy: Policy,
    calibrator: Calibrator,
    *,
    threshold: float | None = None,
    validation: Dataset | None = None,
    held_out: bool = False,
) -> Ruling:
    """Where only cost matters, the break-even point stands unless another threshold is clearly cheaper."""
    costs = [CostColumns.checked(one) for one in (source, validation) if one]
    ranked = RankedByLoss(source, calibrator)
    earlier = RankedByLoss(validation, calibrator) if validation else None
    decision = decide(ranked, policy, threshold=threshold, validation=earlier, held_out=held_out)
    if decision.selection.basis == "optimum" and decision.selection.objective == "cost":
        even = 0.0 if "fp_cost" in costs[0].zeros else float(policy.cost.false_positive or 0)
        summary = (decision.validation or decision.evidence).summary
        both = gather(earlier or ranked, policy, [even, decision.threshold], summary=summary)
        if not is_clearly_cheaper(both, both.index(decision.threshold), both.index(even)):
            selection = Selection(decision.selection.origin, objective="cost")
            main = gather(ranked, policy, [even], summary=decision.evidence.summary) if earlier else both
            decision = judged(main, even, selection, both if earlier else None)
    return Ruling(ranked, earlier, decision, calibrator)


@dataclass(frozen=True)
class CostColumns(Mergeable):
    """A cost that is known only once the label is would hand the label to the rule."""

    rows: Floats  # negatives and positives
    zeros: dict[str, Floats]  # likewise, for each cost that is a column

    @staticmethod
    def of(batch: Batch) -> "CostColumns":
        cases, table = batch.cases, batch.table
        zeros: dict[str, Floats] = {}
        for role, cost in (("fp_cost", cases.fp_cost), ("fn_cost", cases.fn_cost)):
            if isinstance(cost, np.ndarray):
                zeros[role] = np.bincount(cases.positive[cost == 0], minlength=2).astype(np.float64)
                if zeros[role].any():  # blank costs were read as zeros
                    column = table.roles[role]
                    table.refuse(column, np.isnan(table.numbers(column)), "check.error.rule_blank_cost")
        positives = np.count_nonzero(cases.positive)
        return CostColumns(np.array([len(cases) - positives, positives], dtype=np.float64), zeros)

    @staticmethod
    def checked(source: Dataset) -> "CostColumns":
        costs = source.aggregate(CostColumns.of)
        if not costs.zeros:
            raise InputError("check.error.rule_needs_cost_column")
        for role, zeros in costs.zeros.items():
            negatives, positives = ratio(zeros, costs.rows)
            if abs(negatives - positives) > TELLING_ZEROS:
                column = source.origin.columns.get(role, role)
                raise InputError(
                    "check.error.rule_zero_cost", column=column, negatives=negatives, positives=positives
                )
        return costs
