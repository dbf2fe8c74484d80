"""The heart of `check`: from rows and a policy to a threshold, its figures and its judgements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cutline.analysis.binary.demands import demands_of, expect_demands, is_available, usable_metric
from cutline.analysis.binary.design import expect
from cutline.analysis.binary.evidence import Evidence, counting, gather
from cutline.analysis.binary.operating import Operating, operating
from cutline.analysis.result import Judgement
from cutline.analysis.threshold.picking import Basis, Pick, judge_searched, pick_threshold
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate, estimate
from cutline.core.metrics import AMONG_TOP, METRICS
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.core.survey import Survey
from cutline.data.source import Source


@dataclass(frozen=True)
class Selection:
    """How the threshold came about."""

    origin: Literal["given", "predicted", "validation", "same_data"]
    basis: Basis | None = None
    objective: str | None = None
    corrected: float | None = None  # the objective to expect on new data
    plain_optimum: Operating | None = None
    chance_of_passing: float | None = None
    set_aside: float | None = None  # the validation data's pick, where it gave way to another


@dataclass(frozen=True)
class Part:
    """A tier or a group at the threshold."""

    scope: dict[str, Any]
    counts: Counts
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Decision:
    evidence: Evidence
    threshold: float
    selection: Selection
    judgements: Sequence[Judgement]
    validation: Evidence | None = None

    @property
    def index(self) -> int:
        return int(self.evidence.index(self.threshold))


def decide(
    source: Source,
    policy: Policy,
    *,
    threshold: float | None = None,
    validation: Source | None = None,
    scored: bool = True,
    held_out: bool = False,
) -> Decision:
    """Judges `threshold`, or picks one: first on `validation` where there is one, else on `source` itself.

    A source that is `held_out` has no say in the threshold even where the validation data's pick falls short.
    """
    earlier = (
        gather(validation, policy, () if threshold is None else [threshold], scored) if validation else None
    )
    survey = source.fold(lambda batch: Survey.of(batch.cases))
    if threshold is not None:
        selection = Selection("given" if scored else "predicted")
        return judged(gather(source, policy, [threshold], scored, survey), threshold, selection, earlier)
    if not (validation and earlier):
        return _picked_here(gather(source, policy, survey=survey))
    pick = pick_threshold(earlier, growth=survey.rows / earlier.survey.rows)
    threshold = earlier.threshold(pick.index)
    selection = Selection("validation", pick.basis, pick.objective, chance_of_passing=pick.chance)
    evidence = gather(source, policy, [threshold], scored, survey)
    decision = judged(evidence, threshold, selection, earlier)
    if held_out or pick.basis == "optimum":
        return decision
    # More data must not make a green rarer, so these rows get their own search too. The two share one error
    # rate: a pick that validation could not vouch for is judged as a part of that search.
    if pick.basis != "qualified":
        decision = replace(decision, judgements=judge_searched(evidence, decision.index))
    if _meets_all(decision) or not _meets_all(here := _picked_here(evidence)):
        return decision
    earlier = gather(validation, policy, [here.threshold], survey=earlier.survey)
    return replace(here, selection=replace(here.selection, set_aside=threshold), validation=earlier)


def judged(evidence: Evidence, threshold: float, selection: Selection, earlier: Evidence | None) -> Decision:
    """At a threshold that these rows had no say in, and that `evidence` was tallied at."""
    demands, index = demands_of(evidence), evidence.index(threshold)
    expect_demands(demands, index)
    return Decision(evidence, threshold, selection, [demand.judge(index) for demand in demands], earlier)


def _meets_all(decision: Decision) -> bool:
    return all(one.status == "met" for one in decision.judgements)


def _picked_here(evidence: Evidence) -> Decision:
    pick = pick_threshold(evidence)
    selection = Selection("same_data", pick.basis, pick.objective)
    if pick.optimum:
        plain = operating(evidence, pick.optimum.plain)
        selection = replace(selection, corrected=_no_better_than_seen(pick, evidence), plain_optimum=plain)
    threshold = evidence.threshold(pick.index)
    return Decision(evidence, threshold, selection, pick.judgements)


def _no_better_than_seen(pick: Pick, evidence: Evidence) -> float | None:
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
    if evidence.survey.calendar:
        expect(evidence.at(evidence.middle))  # for the saved report
    expect(at, (metric for metric in metrics.values() if is_available(metric, evidence)))
    return {name: estimate(metric, at, evidence.policy.confidence) for name, metric in metrics.items()}


def tier_parts(decision: Decision) -> list[Part]:
    evidence, tiers = decision.evidence, decision.evidence.policy.tiers
    if tiers is None:
        return []
    edges, parts = (-math.inf, *tiers.edges, math.inf), []
    for tier in sorted(evidence.tally.tiers):
        kind = "below" if tier == 0 else "from" if tier == len(tiers.edges) else "between"
        scope = {"kind": kind, "column": tiers.column, "low": edges[tier], "high": edges[tier + 1]}
        parts.append((scope | {"weight": tiers.weight(tier)}, evidence.tier(tier)))
    return _parts(parts, decision.index)


def group_parts(source: Source, decision: Decision, columns: Sequence[str]) -> dict[str, list[Part]]:
    if not columns:
        return {}
    count = counting(Policy(), [decision.threshold], groups=columns)
    grouped = replace(decision.evidence, tally=source.fold(lambda batch: count(batch.cases)))
    return {column: _parts(grouped.groups(column), 0) for column in columns}


def _parts(parts: list[tuple[dict[str, Any], Evidence]], index: int) -> list[Part]:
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
