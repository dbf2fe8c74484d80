"""Findings on probabilities that do not come true, and whether resampling would explain that."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutline.analysis.binary.decision import Decision
from cutline.analysis.binary.demands import demands_of
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.calibration.fitting import recalibration
from cutline.analysis.calibration.measures import Calibration, rate_spread
from cutline.analysis.result import Finding
from cutline.core.arrays import Floats, Values
from cutline.core.metrics import METRICS
from cutline.core.points import Points

RESAMPLED, OFF = 2.0, 1.5  # factors between promised and observed odds: overall, and in one bin
MISPLACED = 0.2  # the share of the rarer class that the bins which are off must get wrong
STEEP = 1.25  # a calibration slope this far from 1 is worth telling


def calibration_findings(decision: Decision, scores: Evidence, calibration: Calibration) -> list[Finding]:
    """Resampling multiplies the odds of every score by one factor. Other faults bend them.

    `scores` is the evidence of the model's own scores, whatever the rule ranks by.
    """
    evidence, bins, mean = decision.evidence, calibration.bins, calibration.mean_probability
    rows, positives, promised = np.array([(one.rows, one.positives, one.predicted) for one in bins]).T
    factor = _odds_factor(rows, positives, promised)
    is_shifted = (
        max(factor, 1 / factor) >= RESAMPLED
        and _is_off(evidence, rows.sum(), positives.sum(), mean, 1)
        and not _is_off(evidence, rows, positives, _shifted(promised, factor), OFF).any()
    )
    facts = {"positive_rate": float(positives.sum() / rows.sum()), "mean_probability": mean}
    if is_shifted and factor > 1:
        return [_sampled_negatives(decision, facts, factor)]
    if is_shifted or _is_off(evidence, rows.sum(), positives.sum(), mean, RESAMPLED):
        return [Finding("resampled_rate", "info", facts, "training" if factor < 1 else None)]

    misplaced = _is_off(evidence, rows, positives, promised, OFF) * np.abs(positives - promised * rows)
    if misplaced.sum() < MISPLACED * min(positives.sum(), (rows - positives).sum()):
        return _off_slope(scores, calibration)
    worst = bins[int(np.argmax(misplaced))]
    facts = {"predicted": worst.predicted, "observed": worst.observed.value, "ece": calibration.ece}
    return [Finding("miscalibrated", "info", facts | {"rows": worst.rows, "positives": worst.positives})]


def _off_slope(scores: Evidence, calibration: Calibration) -> list[Finding]:
    """Scores that are all a little too extreme, or too timid, show in no single bin."""
    intercept, slope, p_value = recalibration(scores)
    if p_value > scores.policy.alpha / 2 or 1 / STEEP < slope < STEEP:
        return []
    facts = {"slope": slope, "intercept": intercept, "p": p_value, "ece": calibration.ece}
    return [Finding("miscalibrated", "info", facts, "extreme" if slope < 1 else "timid")]


def _sampled_negatives(decision: Decision, facts: dict[str, Any], factor: float) -> Finding:
    """It blocks green where a requirement would be missed with `factor` times the negatives."""

    def unsampled(evidence: Evidence) -> Points:
        tally = evidence.tally.mapped(lambda sums: sums, lambda sums: factor * sums)
        tally = replace(tally, negative=replace(tally.negative, tied=factor * tally.negative.tied))
        return replace(evidence, tally=tally).at(decision.index)

    at, precision = decision.evidence.at(decision.index), METRICS["precision"].value
    facts = facts | {
        "implied_rate": _shifted(facts["positive_rate"], 1 / factor),
        "precision": float(precision(at)),
    }
    facts["implied_precision"] = float(precision(unsampled(decision.evidence)))
    for demand in demands_of(decision.evidence):
        need = demand.requirement
        seen = demand.metric.value(demand.evidence.at(decision.index))
        implied = demand.metric.value(unsampled(demand.evidence))
        if need.reaches(seen, need.lines.green) and not need.reaches(implied, need.lines.green):
            facts |= {"metric": need.name, "implied": float(implied), "line": need.lines.green}
            return Finding("resampled_rate", "blocker", facts, "breaks")
    return Finding("resampled_rate", "warning", facts, "precision" if at.counts.flagged else None)


def _shifted(probability: Values, factor: Values) -> Values:
    return factor * probability / (factor * probability + (1 - probability))


def _odds_factor(rows: Floats, positives: Floats, promised: Floats) -> float:
    """By which all odds must grow for the probabilities to add up to the positives."""
    factors = np.exp(np.linspace(-12, 12, 241))
    expected = _shifted(promised, factors[:, None]) @ rows
    return float(np.interp(positives.sum(), expected, factors))


def _is_off(evidence: Evidence, rows: Values, positives: Values, promised: Values, factor: float) -> Values:
    """Both by more than chance, allowing for the number of bins, and by odds of `factor` or more."""
    spread = rate_spread(positives, rows, evidence)
    p_value = 2 * np.size(rows) * np.minimum(spread.p_at_most(promised), spread.p_at_least(promised))
    odds = positives * (1 - promised), (rows - positives) * promised
    return (p_value <= evidence.policy.alpha) & (np.maximum(*odds) >= factor * np.minimum(*odds))
