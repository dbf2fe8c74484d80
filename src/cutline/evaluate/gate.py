"""Judges requirements and gives the verdict, for every command."""

import math
from dataclasses import replace
from typing import get_args

from scipy import special

from cutline.schema.policy import Policy
from cutline.schema.result import AnyResult, Judgement, Severity, Status, Verdict
from cutline.stats.arrays import ratio
from cutline.stats.distributions import ClopperPearson, ConfidenceDistribution, Estimate
from cutline.tasks.requirements import ROUNDING, Requirement

RED = {"past_red_line", "ruled_out"}
POWER = 0.8  # of the larger sample that a yellow asks for


def alpha_of(policy: Policy) -> float | None:
    """The error rate that the gate holds, or `None` where observed values decide."""
    return policy.alpha if policy.evidence == "confidence" else None


def judge(
    requirement: Requirement,
    value: float,
    distribution: ConfidenceDistribution,
    policy: Policy,
    positives: int,
    *,
    level: float | None = None,
    certified: bool = True,
) -> Judgement:
    """`level` and `certified` come from the search, where the same rows picked the threshold."""
    value, level, lines, traits = float(value), level or policy.alpha, requirement.limits, requirement.traits
    status = _status(requirement, value, distribution, alpha_of(policy), level if certified else -1)
    limits = Estimate(value)
    if status != "undefined":
        limits = Estimate.within(value, distribution, 1 - 2 * level, traits.range)
    more = None
    if status == "too_little_evidence":
        more = _more_positives(_growth_needed(requirement, limits, distribution, level), positives)
    return Judgement(
        *(requirement.name, status, value, limits.low, limits.high, lines.green, lines.red),
        *(traits.higher_is_better, traits.number_format, requirement.scope, requirement.implied_by, more),
    )


def _status(
    need: Requirement, value: float, distribution: ConfidenceDistribution, alpha: float | None, level: float
) -> Status:
    if not math.isfinite(value):
        return "undefined"
    if need.fails(value, distribution, alpha):
        return "ruled_out" if need.limits.red is None else "past_red_line"
    if not need.reaches(value, need.limits.green):
        return "short" if need.limits.red is None else "between_lines"
    return "met" if alpha is None or need.p_missed(distribution) <= level else "too_little_evidence"


def _growth_needed(
    need: Requirement, seen: Estimate, distribution: ConfidenceDistribution, level: float
) -> float:
    """How many times larger a sample would show the green line met, if the observed value is the true one."""
    z, z_power = -special.ndtri(level), special.ndtri(POWER)
    lead = need.lead(seen.value, need.limits.green)
    if lead <= ROUNDING:
        return math.inf
    if isinstance(distribution, ClopperPearson) and distribution.hits.largest == distribution.rest.largest:
        share, line = seen.value, need.limits.green
        reach = z * math.sqrt(abs(line - line**2)) + z_power * math.sqrt(abs(share - share**2))
        trials = distribution.hits + distribution.rest
        return float(((reach / lead) ** 2 + 1 / lead) * ratio(trials.squares, trials.sum**2))
    bound = seen.low if need.traits.higher_is_better else seen.high
    return float(((seen.value - bound) * (1 + z_power / z) / lead) ** 2)


def _more_positives(growth: float, positives: int) -> int | None:
    """Rounded to two digits, being an order of magnitude."""
    more = (growth - 1) * positives
    return int(float(f"{math.ceil(more):.2g}")) if 0 < more < 1e9 else None


def _gravity(judgement: Judgement) -> tuple[bool, bool, bool, int]:
    """Red before yellow before green, and within each the policy's own lines before those implied."""
    status = judgement.status
    return status not in RED, status == "met", bool(judgement.implied_by), get_args(Status).index(status)


def conclude(result: AnyResult, approved_by: str | None = None) -> AnyResult:
    """Silences and ranks the findings, puts the worst requirement first, and gives the verdict."""
    heard = [finding for finding in result.findings if finding.code not in result.policy.silence]
    findings = sorted(heard, key=lambda finding: get_args(Severity).index(finding.severity))
    judgements = sorted(result.requirements, key=_gravity)
    statuses = {judgement.status for judgement in judgements}
    verdict: Verdict | None
    if not judgements:
        verdict = None
    elif statuses & RED:
        verdict = "red"
    elif statuses == {"met"} and not any(finding.severity == "blocker" for finding in findings):
        verdict = "green"
    else:
        verdict = "yellow"
    approval = (approved_by or "").strip() if verdict == "yellow" else None
    return replace(
        result, verdict=verdict, approved_by=approval or None, requirements=judgements, findings=findings
    )
