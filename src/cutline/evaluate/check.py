"""All of `check` between reading the rows and giving the verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cutline.diagnose.calibration import calibration_findings, calibration_of
from cutline.diagnose.explaining import explain
from cutline.diagnose.findings import (
    few_positives,
    flattering_accuracy,
    hard_predictions,
    inverted,
    roc_auc_meaning,
    shortfall,
)
from cutline.diagnose.leakage import Uses
from cutline.errors import InputError
from cutline.evaluate.days import between_days, daily_alerts, day_findings
from cutline.evaluate.decision import (
    RankedByLoss,
    Ruling,
    all_metrics,
    decide_by_loss,
    group_parts,
    tier_parts,
)
from cutline.evaluate.what_if import what_if
from cutline.io.dataset import Dataset
from cutline.io.privacy import ColumnRules
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Calibration
from cutline.schema.result import Finding
from cutline.stats.metrics import METRICS, auc_variance
from cutline.tasks.binary import BinaryEvidence, Decision, demands_of, gather
from cutline.tasks.operating import alternatives, baselines, histogram, nearest_points, sweep

WORTH_SAVING = 0.05  # of the cost


def describe(
    source: Dataset, decision: Decision, top: Sequence[str] = (), by: Sequence[str] = ()
) -> CheckResult:
    """The figures of a decision, before findings and the verdict."""
    evidence, scored = decision.evidence, decision.evidence.scored
    at = evidence.at(decision.index)
    marked = [decision.threshold, *([0.5] if evidence.has_probabilities else [])]
    return CheckResult(
        policy=evidence.policy,
        requirements=list(decision.judgements),
        rows=evidence.summary.rows,
        positives=evidence.summary.positives,
        threshold=decision.threshold if scored else None,
        counts=at.counts.plain(),
        metrics=all_metrics(decision, top if scored else ()),
        baselines=baselines(at),
        selection=decision.selection,
        data=source.origin,
        days=evidence.summary.days,
        mean_days=evidence.summary.mean_days,
        days_per_date=evidence.summary.calendar.days_per_date if evidence.summary.calendar else 1,
        daily=daily_alerts(decision),
        between_days=between_days(decision),
        roc_auc_standard_error=math.sqrt(auc_variance(at)) if scored else math.nan,
        approximation=evidence.approximation,
        alternatives=alternatives(evidence, decision.index) if scored else {},
        nearest=nearest_points(evidence, demands_of(evidence)) if scored else [],
        tiers=tier_parts(decision),
        groups=group_parts(source, decision, by),
        sweep=sweep(evidence, marked) if scored else None,
        histogram=histogram(evidence) if scored else None,
    )


def diagnose(
    ruling: Ruling, scores: BinaryEvidence, calibration: Calibration | None
) -> tuple[list[Finding], list[Finding]]:
    """The faults of the whole model, and the remarks that follow all other findings.

    `scores` is the evidence of the model's own scores, whatever the rule ranks by.
    """
    decision = ruling.decision
    if backwards := inverted(scores):
        return backwards, few_positives(decision)  # all else would only restate it
    remarks = few_positives(decision)
    if calibration and calibration.bins:
        remarks += calibration_findings(decision, scores, calibration)
    if scores is decision.evidence:
        remarks += _cheaper_by_loss(ruling)
    remarks += [*flattering_accuracy(decision), *roc_auc_meaning(scores)]
    return [*hard_predictions(scores), *shortfall(decision)], remarks


def _cheaper_by_loss(ruling: Ruling) -> list[Finding]:
    """Tries the other rule, exactly as `--rule expected-loss` would."""
    plain, policy = ruling.decision, ruling.decision.evidence.policy
    has_column = any(
        isinstance(cost, str) for cost in (policy.cost.false_positive, policy.cost.false_negative)
    )
    if not (has_column and ruling.calibrator) or "expected_loss_saves" in policy.silence:
        return []
    try:
        other = decide_by_loss(
            ruling.source, policy, ruling.calibrator, validation=ruling.validation
        ).decision
    except InputError:
        return []  # the costs give the label away, which only that rule minds
    now, then = (one.evidence.at(one.index) for one in (plain, other))
    cost, cheaper = (float(METRICS["cost"].value(at)) for at in (now, then))
    if not cheaper < (1 - WORTH_SAVING) * cost:
        return []
    facts = {"cost": cost, "rule_cost": cheaper, "saving": cost - cheaper, "share": 1 - cheaper / cost}
    facts |= {
        "recall": float(METRICS["recall"].value(now)),
        "rule_recall": float(METRICS["recall"].value(then)),
    }
    pairs = zip(plain.judgements, other.judgements, strict=True)
    loses_a_line = any(one.status == "met" != two.status for one, two in pairs)
    case = "at_a_price" if loses_a_line else None if ruling.validation else "same_data"
    return [Finding("expected_loss_saves", "info", facts, case)]


def examine(
    ruling: Ruling,
    *,
    top: Sequence[str] = ("1%",),
    by: Sequence[str] = (),
    rates: Sequence[float] = (),
    cost_ratios: Sequence[float] = (),
    private: Sequence[str] = (),
    uses: Uses | None = None,
) -> CheckResult:
    """The figures and findings of a decision. `conclude` then gives the verdict.

    `private` are columns that other rows have shown to be so, and `uses` tells the model's inputs.
    """
    source, decision = ruling.source, ruling.decision
    result, unranked, scores = describe(source, decision, top, by), source, decision.evidence
    if isinstance(source, RankedByLoss):
        unranked, scores = source.source, gather(source.source, scores.policy)
        neighbours = {name: point for name, point in result.alternatives.items() if name != "default"}
        result = replace(result, rule="expected-loss", alternatives=neighbours)
    calibration = calibration_of(unranked, scores) if scores.scored else None
    faults, remarks = diagnose(ruling, scores, calibration)
    rules = ColumnRules.of(scores.policy, by, private)
    explanation, findings = explain(source, ruling.validation, decision, rules, uses)
    return replace(
        result,
        findings=[*faults, *findings, *day_findings(scores.summary.calendar, result.daily), *remarks],
        validation=ruling.validation.origin if ruling.validation else None,
        explanation=explanation,
        calibration=calibration,
        calibrator=ruling.calibrator,
        what_if=what_if(decision, rates, cost_ratios),
    )
