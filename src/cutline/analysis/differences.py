"""Challengers against an incumbent: their differences, who wins, and the margins that a policy requires."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from cutline.analysis.gate import judge
from cutline.analysis.requirements import Requirement, Traits, parse_requirements
from cutline.analysis.result import Finding, Judgement
from cutline.core.arrays import Values
from cutline.core.estimate import Estimate
from cutline.core.policy import Policy
from cutline.core.spreads import Spread

Outcome: TypeAlias = Literal["better", "worse", "too_close"]


@dataclass(frozen=True)
class Difference:
    """Challenger minus incumbent. `adjusted_p_value` allows for the other challengers, and decides."""

    challenger: str
    metric: str
    value: float
    low: float
    high: float
    p_value: float
    adjusted_p_value: float
    outcome: Outcome


@dataclass(frozen=True)
class Contest:
    """One challenger on one metric. `customary` is what to report, where the field has a test of its own."""

    challenger: str
    metric: str
    traits: Traits
    value: float
    spread: Spread
    customary: Spread | None = None

    @property
    def lead(self) -> float:
        return self.value if self.traits.higher_is_better else -self.value

    def p_value(self, spread: Spread) -> float:
        if not math.isfinite(self.value):
            return math.nan
        return min(2 * float(spread.p_at_most(0) if self.value > 0 else spread.p_at_least(0)), 1)


def differences(contests: Sequence[Contest], confidence: float) -> list[Difference]:
    found = []
    for one in contests:
        rivals = [other.p_value(other.spread) for other in contests if other.metric == one.metric]
        adjusted, shown = _holm(one.p_value(one.spread), rivals), one.customary or one.spread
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
    spelling: str
    higher_is_better: bool = True


@dataclass(frozen=True)
class _Negated:
    spread: Spread

    def p_at_most(self, line: Values) -> Values:
        return self.spread.p_at_least(-line)

    def p_at_least(self, line: Values) -> Values:
        return self.spread.p_at_most(-line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.spread.limits(tail)
        return -high, -low

    def inflated(self, factor: Values) -> Spread:
        return _Negated(self.spread.inflated(factor))


def margins(policy: Policy, find: Callable[[str], Traits | None], known: Iterable[str]) -> list[Requirement]:
    """A margin is a lead in the metric's better direction. A negative one lets the challenger trail."""

    def lead_in(name: str) -> _Lead | None:
        if (metric := find(name)) is None:
            return None
        return _Lead(_range(metric), metric.spelling)

    return parse_requirements(policy.margin, lead_in, known)


def judge_margin(need: Requirement, contest: Contest, policy: Policy, witnesses: int) -> Judgement:
    """The judgement is named `roc_auc_lead`, or `ndcg_lead@10`."""
    base, at, size = need.name.partition("@")
    spread = contest.spread if contest.traits.higher_is_better else _Negated(contest.spread)
    return judge(replace(need, name=f"{base}_lead{at}{size}"), contest.lead, spread, policy, witnesses)


def worse_findings(deciding: Difference, incumbent: str, policy: Policy) -> list[Finding]:
    """Meeting the policy does not make a worse model fit to replace a better one, unless a margin says so."""
    if deciding.outcome != "worse" or deciding.metric in policy.margin:
        return []
    evidence = {"challenger": deciding.challenger, "incumbent": incumbent, "metric": deciding.metric}
    return [Finding("challenger_worse", "blocker", evidence)]
