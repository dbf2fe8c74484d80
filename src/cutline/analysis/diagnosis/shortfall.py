"""Low recall or precision: would another threshold cure it, or must the model improve?"""

from typing import Any

import numpy as np

from cutline.analysis.binary.decision import Decision
from cutline.analysis.binary.demands import demands_of
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.binary.operating import operating
from cutline.analysis.requirements import Requirement
from cutline.analysis.result import Finding
from cutline.analysis.threshold.bagging import optimum
from cutline.core.arrays import Bools, Values
from cutline.core.metrics import METRICS
from cutline.core.policy import Lines

PAIR = ("recall", "precision")
USUAL_FLOOR = 0.5  # where the policy has no line: wrong more often than right


def shortfall(decision: Decision) -> list[Finding]:
    """A missed line of the policy is a warning. Only without one is the usual floor worth a note."""
    evidence, policy = decision.evidence, decision.evidence.policy
    at = evidence.at(decision.index)
    seen = {name: float(METRICS[name].value(at)) for name in PAIR}
    floors = {name: policy.require[name].green if name in policy.require else USUAL_FLOOR for name in PAIR}
    low = [name for name in PAIR if _below(name, seen[name], floors[name])]
    stated = [name for name in low if name in policy.require]
    if not at.counts.tp:
        return [_catches_nothing(decision)]
    # With costs, low figures are a choice, and the savings judge it.
    if not low or (not stated and policy.cost.given):
        return []
    low = stated or low
    facts: dict[str, Any] = {**seen, **vars(at.counts.plain()), "line": "policy" if stated else "usual"}
    facts |= {"positives": at.counts.plain().positives, "alerts": at.counts.plain().flagged}
    facts |= {f"{name}_floor": floor for name, floor in floors.items()}
    case, remedy = _remedy(decision, low, floors, bool(stated)) if evidence.scored else ("predicted", {})
    code = f"low_{low[0]}" if len(low) == 1 else "low_precision_and_recall"
    return [Finding(code, "warning" if stated else "info", facts | remedy, case)]


def _catches_nothing(decision: Decision) -> Finding:
    evidence = decision.evidence
    facts = {"positives": evidence.survey.positives}
    if not evidence.scored:
        return Finding("catches_nothing", "warning", facts, "predicted")
    best = operating(evidence, optimum(METRICS["f1"], evidence, evidence.candidates).plain)
    return Finding("catches_nothing", "warning", facts | {"threshold": best.threshold} | vars(best.counts))


def _remedy(
    decision: Decision, low: list[str], floors: dict[str, float], stated: bool
) -> tuple[str, dict[str, Any]]:
    evidence, candidates = decision.evidence, decision.evidence.candidates
    at = evidence.at(candidates)
    values = {name: METRICS[name].value(at) for name in PAIR}
    reaches = {name: ~_below(name, values[name], floors[name]) for name in PAIR}

    def point(name: str, place: Values) -> dict[str, float]:
        figures = {f"{name}_{metric}": float(values[metric][place]) for metric in PAIR}
        return {f"{name}_threshold": evidence.threshold(int(candidates[place])), **figures}

    cured = np.all([reaches[name] for name in (low if stated else PAIR)], axis=0)
    if cured.any() and (allowed := np.flatnonzero(cured & _meets_policy(evidence))).size:
        nearest = allowed[np.argmin(np.abs(candidates[allowed] - decision.index))]
        return "movable", point("cure", nearest) | {
            "way": "up" if candidates[nearest] < decision.index else "down"
        }
    wanted, other = PAIR if low[0] == "recall" else PAIR[::-1]
    if not reaches[wanted].any():
        return "unreachable", point("best", np.argmax(values[wanted]))
    return "model", point("best", np.argmax(np.where(reaches[wanted], values[other], -1)))


def _meets_policy(evidence: Evidence) -> Bools:
    """Which candidates reach, as observed, every green line that the threshold bears on."""
    meets = np.ones(len(evidence.candidates), dtype=bool)
    for demand in demands_of(evidence):
        need = demand.requirement
        if demand.metric.best_at != "any" and not need.implied_by:
            value = demand.metric.value(demand.evidence.at(evidence.candidates))
            meets &= np.isnan(value) | need.reaches(value, need.lines.green)
    return meets


def _below(name: str, value: Values, floor: float) -> Values:
    return ~np.isnan(value) & np.logical_not(
        Requirement(name, METRICS[name], Lines(floor)).reaches(value, floor)
    )
