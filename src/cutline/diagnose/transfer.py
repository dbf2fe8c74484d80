"""Findings on how the validation data carries over to the main data: what moved, and what was lost."""

import math
from dataclasses import asdict
from typing import Any

from cutline.schema.diagnosis import Shift
from cutline.schema.records import to_plain
from cutline.schema.result import Finding
from cutline.stats.distributions import Normal
from cutline.stats.metrics import METRICS, auc_variance
from cutline.stats.points import Points
from cutline.stats.two_samples import p_share_fell
from cutline.tasks.binary import Decision

MOST_TOLD = 2  # shifts in one finding
NOTABLE_BEARING = 0.1
SMALLEST_FALL = {"roc_auc": 0.02, "recall": 0.05, "precision": 0.05}
_BROKEN = ("missing", "unseen")  # what the model has hardly met, so that its errors cannot be foreseen
_OF_THE_MODEL = ("score", "alert_rate")


def drift_findings(shifts: list[Shift]) -> list[Finding]:
    """One finding for the columns, one for the model's output, and one for the positive rate."""
    drifted, findings = [shift for shift in shifts if shift.drifted], []
    if columns := [shift for shift in drifted if shift.kind not in (*_OF_THE_MODEL, "positive_rate")]:
        harmless = all(one.kind not in _BROKEN and one.bearing < NOTABLE_BEARING for one in columns)
        findings.append(Finding("drift", "info" if harmless else "warning", _evidence(columns)))
    if output := [shift for shift in drifted if shift.kind in _OF_THE_MODEL]:
        findings.append(Finding("drift", "warning", _evidence(output), "score"))
    for shift in drifted:
        if shift.kind == "positive_rate":
            evidence = {"columns": [shift.column], "before": shift.before, "after": shift.after, "p": shift.p}
            findings.append(Finding("unseen_positive_rate", "warning", evidence))
    return findings


def _evidence(shifts: list[Shift]) -> dict[str, Any]:
    columns = list(dict.fromkeys(shift.column for shift in shifts))
    told = [to_plain(asdict(shift)) for shift in shifts[:MOST_TOLD]]
    return {"columns": columns, "count": len(columns), "shifts": told}


def validation_gap(decision: Decision, found: list[Finding]) -> list[Finding]:
    """Tests whether the model does worse than on validation, and points to what was `found` to explain it."""
    if (earlier := decision.validation) is None:
        return []
    before, after = earlier.at(earlier.index(decision.threshold)), decision.evidence.at(decision.index)
    names = [name for name in SMALLEST_FALL if after.ranking or not METRICS[name].needs]
    falls = []
    for name in names:
        old, new = (float(METRICS[name].value(at)) for at in (before, after))
        if old - new >= SMALLEST_FALL[name]:
            p = _p_fell(name, old, new, before, after)
            if p * len(names) < decision.evidence.policy.alpha:
                falls.append({"kind": name, "before": old, "after": new, "p": p})
    if not falls:
        return []
    leads = [{"kind": code} for code in dict.fromkeys(finding.code for finding in found)]
    evidence = {"falls": falls, "leads": leads}
    return [Finding("validation_gap", "warning", evidence, None if leads else "unexplained")]


def _p_fell(name: str, old: float, new: float, before: Points, after: Points) -> float:
    if name == "roc_auc":
        error = math.sqrt(auc_variance(before) + auc_variance(after))
        return float(Normal(old - new, error).p_at_most(0))
    trials = ((at, at.cells.positives if name == "recall" else at.cells.flagged) for at in (before, after))
    rows_before, rows_after = (
        float(total.sum**2 / total.squares / METRICS[name].design_effect(at).factor) for at, total in trials
    )
    return float(p_share_fell(old, rows_before, new, rows_after))
