"""What a policy asks of a binary decision, each requirement tied to the rows that answer it."""

from dataclasses import dataclass, replace

from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.gate import judge
from cutline.analysis.requirements import Requirement, named_metric, parse_requirements
from cutline.analysis.result import Judgement
from cutline.core.errors import InputError
from cutline.core.metrics import METRICS, Metric, find_metric
from cutline.core.policy import Lines

KNOWN = (*METRICS, "precision@100", "recall@5%")


@dataclass(frozen=True)
class Demand:
    requirement: Requirement
    metric: Metric
    evidence: Evidence

    def judge(self, index: int, level: float | None = None, certified: bool = True) -> Judgement:
        at, policy, positives = self.evidence.at(index), self.evidence.policy, self.evidence.survey.positives
        value, spread = self.metric.value(at), self.metric.spread(at)
        return judge(self.requirement, value, spread, policy, positives, level=level, certified=certified)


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
        for requirement in parse_requirements(table, find_metric, KNOWN):
            metric = usable_metric(requirement.name, evidence)
            # A group without positives has no recall to fall short in.
            demands += [
                Demand(replace(requirement, scope=[scope]), metric, group)
                for scope, group in evidence.groups(column)
                if len(group.candidates) or metric.best_at == "high"
            ]
    if policy.cost.given:
        savings = METRICS["savings"]
        demands.append(Demand(Requirement("savings", savings, Lines(0), [], "costs"), savings, evidence))
    if demands:
        auc, ranked = METRICS["roc_auc"], replace(evidence, scored=True)
        demands.append(Demand(Requirement("roc_auc", auc, Lines(0.5, 0.5), [], "chance"), auc, ranked))
    return demands
