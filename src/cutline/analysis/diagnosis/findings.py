"""What the labels, scores and costs alone say is wrong, as findings."""

from dataclasses import replace

import numpy as np

from cutline.analysis.binary.decision import Decision
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.binary.expected_loss import Ruling, decide_by_loss
from cutline.analysis.calibration.measures import Calibration
from cutline.analysis.diagnosis.miscalibration import calibration_findings
from cutline.analysis.diagnosis.shortfall import shortfall
from cutline.analysis.result import Finding
from cutline.core.errors import InputError
from cutline.core.estimate import estimate
from cutline.core.metrics import METRICS

PLAINLY_INVERTED = 0.3  # a ROC-AUC that is worth a look however few the rows
GRADES = {0.9: "strong", 0.8: "good", 0.7: "fair", 0.0: "weak"}  # of ROC-AUC, from each value up
MOST_POSITIVES = 0.8  # the recall at which ROC-AUC is put into false alarms
FEW, VERY_FEW = 100, 30  # positives
LOPSIDED = 0.8  # the accuracy of doing nothing
WORTH_SAVING = 0.05  # of the cost


def diagnose(
    ruling: Ruling, scores: Evidence, calibration: Calibration | None
) -> tuple[list[Finding], list[Finding]]:
    """The faults of the whole model, and the remarks that follow all other findings.

    `scores` is the evidence of the model's own scores, whatever the rule ranks by.
    """
    decision = ruling.decision
    if backwards := inverted(scores):
        return backwards, _few_positives(decision)  # all else would only restate it
    remarks = _few_positives(decision)
    if calibration and calibration.bins:
        remarks += calibration_findings(decision, scores, calibration)
    if scores is decision.evidence:
        remarks += _cheaper_by_loss(ruling)
    remarks += [*_flattering_accuracy(decision), *_ranking(scores)]
    return [*hard_predictions(scores), *shortfall(decision)], remarks


def runs_backwards(evidence: Evidence) -> bool:
    """Whether positives score lower than negatives by more than chance explains."""
    if evidence.ranking.roc_auc >= 0.5:
        return False
    spread = METRICS["roc_auc"].spread(replace(evidence, scored=True).at(0))
    return bool(spread.p_at_least(0.5) <= evidence.policy.alpha / 2)


def hard_predictions(evidence: Evidence) -> list[Finding]:
    """Scores that are all 0 or 1 are decisions that were already made."""
    sides, ends = (evidence.tally.positive, evidence.tally.negative), evidence.index(np.array([0, 1]))
    if not (evidence.scored and (evidence.survey.lowest, evidence.survey.highest) == (0, 1)):
        return []
    is_hard = all(np.isclose(side.tied[ends].sum(), side.weight.sums[-1], rtol=1e-12) for side in sides)
    return [Finding("hard_predictions", "warning", {"roc_auc": evidence.ranking.roc_auc})] * is_hard


def inverted(evidence: Evidence) -> list[Finding]:
    auc = evidence.ranking.roc_auc
    if not (auc <= PLAINLY_INVERTED or runs_backwards(evidence)):
        return []
    facts = {"roc_auc": auc, "reversed": 1 - auc}
    return [Finding("inverted_score", "warning", facts, None if evidence.scored else "predicted")]


def _ranking(evidence: Evidence) -> list[Finding]:
    if not evidence.scored:
        return []
    ranking = evidence.ranking
    auc = estimate(METRICS["roc_auc"], evidence.at(0), evidence.policy.confidence)
    step = np.searchsorted(ranking.tp, MOST_POSITIVES * ranking.positives)
    facts = {
        "roc_auc": auc.value,
        "grade": next(name for least, name in GRADES.items() if auc.value >= least),
        "recall": float(ranking.tp[step] / ranking.positives),
        "precision": float(ranking.tp[step] / (ranking.tp[step] + ranking.fp[step])),
    }
    return [Finding("roc_auc_meaning", "info", facts, None if auc.low > 0.5 else "chance")]


def _flattering_accuracy(decision: Decision) -> list[Finding]:
    at = decision.evidence.at(decision.index)
    facts = {name: float(METRICS[name].value(at)) for name in ("accuracy", "recall", "precision")}
    facts["baseline"] = float(at.counts.negatives / at.counts.total)
    flatters = facts["accuracy"] - np.fmin(facts["recall"], facts["precision"]) > 0.1
    is_lopsided = min(facts["baseline"], facts["accuracy"]) >= LOPSIDED
    return [Finding("accuracy_flatters", "info", facts)] if flatters and is_lopsided else []


def _few_positives(decision: Decision) -> list[Finding]:
    evidence, at = decision.evidence, decision.evidence.at(decision.index)
    worth = round(at.effective_rows[0] / METRICS["recall"].design_effect(at).factor)
    if worth >= FEW:
        return []
    recall = estimate(METRICS["recall"], at, evidence.policy.confidence)
    facts = {"positives": evidence.survey.positives, "worth": worth, "low": recall.low, "high": recall.high}
    case = "effective" if worth < evidence.survey.positives else None
    return [Finding("few_positives", "warning" if worth < VERY_FEW else "info", facts, case)]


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
