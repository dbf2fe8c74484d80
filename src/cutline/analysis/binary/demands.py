"""What a policy asks of a binary decision, each requirement tied to the rows that answer it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cutline.analysis.binary.design import expect
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.gate import judge
from cutline.analysis.requirements import Requirement, named_metric, parse_requirements
from cutline.analysis.result import Judgement
from cutline.core.arrays import Values
from cutline.core.errors import InputError
from cutline.core.metrics import METRICS, Metric, find_metric
from cutline.core.policy import Lines
from cutline.core.spreads import NormalSpread

KNOWN = (*METRICS, "precision@100", "recall@5%")
_NOTHING = NormalSpread(math.nan, math.nan)


@dataclass(frozen=True)
class Demand:
    requirement: Requirement
    metric: Metric
    evidence: Evidence

    @property
    def is_answerable(self) -> bool:
        """A group without positives shows nothing of how well its positives are found."""
        if self.metric.needs == "scores":
            return self.evidence.has_both_classes
        concerns_positives = self.metric.higher_is_better and self.metric.best_at != "high"
        return bool(len(self.evidence.candidates)) or not concerns_positives

    def judge(self, index: int, level: float | None = None, certified: bool = True) -> Judgement:
        at, policy, positives = self.evidence.at(index), self.evidence.policy, self.evidence.survey.positives
        if not self.is_answerable:
            unknown = judge(self.requirement, math.nan, _NOTHING, policy, positives)
            return unknown if at.counts.positives else replace(unknown, status="too_little_evidence")
        value = self.metric.value(at)
        spread = self.metric.spread(at) if math.isfinite(value) else _NOTHING
        return judge(self.requirement, value, spread, policy, positives, level=level, certified=certified)


def expect_demands(demands: Sequence[Demand], index: Values) -> None:
    """So that the design of all of them is measured in one pass."""
    for demand in demands:
        if demand.evidence.sampling and demand.is_answerable:
            expect(demand.evidence.at(index), [demand.metric])


def is_available(metric: Metric, evidence: Evidence) -> bool:
    has = {
        None: True,
        "scores": evidence.scored,
        "costs": evidence.tally.positive.cost is not None,
        "time": evidence.survey.days is not None,
        "tiers": bool(evidence.tally.tiers),
    }
    return has[metric.needs]


def usable_metric(name: str, evidence: Evidence) -> Metric:
    metric = named_metric(name, find_metric, KNOWN)
    if not is_available(metric, evidence):
        raise InputError("policy.needs", name=name, needs=metric.needs)
    return metric


def demands_of(evidence: Evidence) -> list[Demand]:
    """The policy's own requirements, then those that it implies: to save money and to beat chance."""
    policy = evidence.policy
    demands = [
        Demand(requirement, usable_metric(requirement.name, evidence), evidence)
        for requirement in parse_requirements(policy.require, find_metric, KNOWN)
    ]
    for column, table in policy.require_each.items():
        groups = evidence.groups(column)
        for requirement in parse_requirements(table, find_metric, KNOWN):
            metric = usable_metric(requirement.name, evidence)
            demands += [Demand(replace(requirement, scope=[scope]), metric, group) for scope, group in groups]
    if policy.cost.given:
        savings = METRICS["savings"]
        demands.append(Demand(Requirement("savings", savings, Lines(0), [], "costs"), savings, evidence))
    if demands:
        auc, ranked = METRICS["roc_auc"], replace(evidence, scored=True)
        demands.append(Demand(Requirement("roc_auc", auc, Lines(0.5, 0.5), [], "chance"), auc, ranked))
    return demands
