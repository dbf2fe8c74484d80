"""All of `check` between reading the rows and giving the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from cutline.analysis.binary.daily import day_findings
from cutline.analysis.binary.evidence import gather
from cutline.analysis.binary.expected_loss import RankedByLoss, Ruling
from cutline.analysis.binary.result import CheckResult, describe
from cutline.analysis.binary.what_if import what_if
from cutline.analysis.calibration.measures import calibration_of
from cutline.analysis.diagnosis.findings import diagnose
from cutline.analysis.explanation.explaining import explain
from cutline.analysis.explanation.leakage import Uses
from cutline.data.privacy import ColumnRules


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
        findings=[*faults, *findings, *day_findings(scores.survey.calendar, result.daily), *remarks],
        validation=ruling.validation.origin if ruling.validation else None,
        explanation=explanation,
        calibration=calibration,
        calibrator=ruling.calibrator,
        what_if=what_if(decision, rates, cost_ratios),
    )
