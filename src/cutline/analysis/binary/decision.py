"""The heart of `check`: from rows and a policy to a threshold, its figures and its judgements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cutline.analysis.binary.demands import demands_of, is_available, usable_metric
from cutline.analysis.binary.entities import Clustering
from cutline.analysis.binary.evidence import Evidence, counting, gather
from cutline.analysis.binary.operating import Operating, operating
from cutline.analysis.result import Judgement
from cutline.analysis.threshold.picking import Basis, Pick, pick_threshold
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate, estimate
from cutline.core.metrics import METRICS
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
) -> Decision:
    """Judges `threshold`, or picks one: on `validation` where there is one, else on `source` itself."""
    earlier = (
        gather(validation, policy, () if threshold is None else [threshold], scored) if validation else None
    )
    survey = source.fold(lambda batch: Survey.of(batch.cases))
    if threshold is not None:
        selection = Selection("given" if scored else "predicted")
    elif earlier:
        pick = pick_threshold(earlier, growth=survey.rows / earlier.survey.rows)
        threshold = earlier.threshold(pick.index)
        selection = Selection("validation", pick.basis, pick.objective, chance_of_passing=pick.chance)
    else:
        return _picked_here(gather(source, policy, survey=survey))
    return judged(gather(source, policy, [threshold], scored, survey), threshold, selection, earlier)


def judged(evidence: Evidence, threshold: float, selection: Selection, earlier: Evidence | None) -> Decision:
    """At a threshold that these rows had no say in, and that `evidence` was tallied at."""
    judgements = [demand.judge(evidence.index(threshold)) for demand in demands_of(evidence)]
    return Decision(evidence, threshold, selection, judgements, earlier)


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


def all_metrics(source: Source, decision: Decision, top: Sequence[str] = ()) -> dict[str, Estimate]:
    """Every metric that the data allows. `top` names sizes of the top of the list, such as 100 or 5%."""
    evidence, threshold, policy = decision.evidence, decision.threshold, decision.evidence.policy
    tops = [f"{name}@{size}" for size in top for name in ("precision", "recall", "lift")]
    asked = [*tops, *(judgement.metric for judgement in decision.judgements if not judgement.implied_by)]
    metrics = {
        name: one for name, one in METRICS.items() if one.needs == "scores" or is_available(one, evidence)
    }
    metrics |= {name: usable_metric(name, evidence) for name in asked}
    at = evidence.at(decision.index)
    if not evidence.survey.has_entities:
        return {name: estimate(metric, at, policy.confidence) for name, metric in metrics.items()}
    clustering = source.fold(lambda batch: Clustering.of(batch.cases, threshold))
    return {
        name: estimate(metric, clustering.measured(metric, at, policy.alpha), policy.confidence)
        for name, metric in metrics.items()
    }


def tier_parts(decision: Decision) -> list[Part]:
    evidence, tiers = decision.evidence, decision.evidence.policy.tiers
    if tiers is None:
        return []
    edges, parts = (-math.inf, *tiers.edges, math.inf), []
    for tier, tally in sorted(evidence.tally.tiers.items()):
        kind = "below" if tier == 0 else "from" if tier == len(tiers.edges) else "between"
        scope = {"kind": kind, "column": tiers.column, "low": edges[tier], "high": edges[tier + 1]}
        parts.append(
            _part(scope | {"weight": tiers.weight(tier)}, replace(evidence, tally=tally), decision.index)
        )
    return parts


def group_parts(source: Source, decision: Decision, columns: Sequence[str]) -> dict[str, list[Part]]:
    if not columns:
        return {}
    count = counting(Policy(), [decision.threshold], groups=columns)
    grouped = replace(decision.evidence, tally=source.fold(lambda batch: count(batch.cases)))
    return {column: [_part(*group, 0) for group in grouped.groups(column)] for column in columns}


def _part(scope: dict[str, Any], evidence: Evidence, index: int) -> Part:
    at = replace(evidence, scored=False).at(index)
    names = ("recall", "precision", "f1", *(("money_missed", "cost") if at.money else ()))
    metrics = {name: estimate(METRICS[name], at, evidence.policy.confidence) for name in names}
    if not at.counts.positives:
        metrics["f1"] = metrics["recall"]  # undefined, for the same reason
    return Part(scope, at.counts.plain(), metrics)
