"""Challengers against an incumbent: their differences, who wins, and the margins that a policy requires."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.evaluate.gate import judge
from cutline.schema.compare import Difference, Outcome
from cutline.schema.policy import Policy
from cutline.schema.result import Finding, Judgement
from cutline.stats.arrays import Values
from cutline.stats.distributions import ConfidenceDistribution, Estimate
from cutline.tasks.requirements import Requirement, Traits, parse_requirements


@dataclass(frozen=True)
class PairedTest:
    """One challenger on one metric. `customary` is what to report, where the field has a test of its own."""

    challenger: str
    metric: str
    traits: Traits
    value: float
    distribution: ConfidenceDistribution
    customary: ConfidenceDistribution | None = None

    @property
    def lead(self) -> float:
        return self.value if self.traits.higher_is_better else -self.value

    def p_value(self, distribution: ConfidenceDistribution) -> float:
        if not math.isfinite(self.value):
            return math.nan
        return min(2 * float(distribution.p_at_most(0) if self.value > 0 else distribution.p_at_least(0)), 1)


def differences(contests: Sequence[PairedTest], confidence: float) -> list[Difference]:
    found = []
    for one in contests:
        rivals = [other.p_value(other.distribution) for other in contests if other.metric == one.metric]
        adjusted, shown = _holm(one.p_value(one.distribution), rivals), one.customary or one.distribution
        outcome: Outcome = "better" if one.lead > 0 else "worse"
        seen = (
            Estimate.within(one.value, shown, confidence, _range(one.traits))
            if math.isfinite(one.value)
            else Estimate(math.nan)
        )
        found.append(
            Difference(
                *(one.challenger, one.metric, seen.value, seen.low, seen.high, one.p_value(shown), adjusted),
                outcome if adjusted <= 1 - confidence else "too_close",
            )
        )
    return found


def _range(traits: Traits) -> tuple[float, float]:
    """Of a difference."""
    low, high = traits.range
    return low - high, high - low


def _holm(p_value: float, family: Sequence[float]) -> float:
    steps = [(len(family) - place) * p for place, p in enumerate(np.sort(family)) if p <= p_value]
    return float(min(max(steps), 1)) if steps else math.nan


@dataclass(frozen=True)
class _Lead:
    """The traits of a difference that is turned so that more is better."""

    range: tuple[float, float]
    number_format: str
    higher_is_better: bool = True


@dataclass(frozen=True)
class _Negated:
    distribution: ConfidenceDistribution

    def p_at_most(self, line: Values) -> Values:
        return self.distribution.p_at_least(-line)

    def p_at_least(self, line: Values) -> Values:
        return self.distribution.p_at_most(-line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.distribution.limits(tail)
        return -high, -low

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return _Negated(self.distribution.inflated(factor))


def margins(policy: Policy, find: Callable[[str], Traits | None], known: Iterable[str]) -> list[Requirement]:
    """A margin is a lead in the metric's better direction. A negative one lets the challenger trail."""

    def lead_in(name: str) -> _Lead | None:
        if (metric := find(name)) is None:
            return None
        return _Lead(_range(metric), metric.number_format)

    return parse_requirements(policy.margin, lead_in, known)


def judge_margin(need: Requirement, contest: PairedTest, policy: Policy, witnesses: int) -> Judgement:
    """The judgement is named `roc_auc_lead`, or `ndcg_lead@10`."""
    base, at, size = need.name.partition("@")
    distribution = contest.distribution if contest.traits.higher_is_better else _Negated(contest.distribution)
    return judge(replace(need, name=f"{base}_lead{at}{size}"), contest.lead, distribution, policy, witnesses)


def worse_findings(deciding: Difference, incumbent: str, policy: Policy) -> list[Finding]:
    """Meeting the policy does not make a worse model fit to replace a better one, unless a margin says so."""
    if deciding.outcome != "worse" or deciding.metric in policy.margin:
        return []
    evidence = {"challenger": deciding.challenger, "incumbent": incumbent, "metric": deciding.metric}
    return [Finding("challenger_worse", "blocker", evidence)]
