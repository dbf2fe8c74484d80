"""Findings on probabilities that do not come true, and whether resampling would explain that."""

import numpy as np

from cutline.analysis.binary.decision import Decision
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.binary.what_if import at_positive_rate
from cutline.analysis.calibration.measures import Calibration, rate_spread
from cutline.analysis.result import Finding
from cutline.core.arrays import Floats, Values
from cutline.core.metrics import METRICS

RESAMPLED, OFF = 2.0, 1.5  # factors between promised and observed odds: overall, and in one bin
MISPLACED = 0.2  # the share of the rarer class that the bins which are off must get wrong


def calibration_findings(decision: Decision, calibration: Calibration) -> list[Finding]:
    """Resampling multiplies the odds of every score by one factor. Other faults bend them."""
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
        return [_sampled_negatives(decision, facts, _shifted(facts["positive_rate"], 1 / factor))]
    if is_shifted or _is_off(evidence, rows.sum(), positives.sum(), mean, RESAMPLED):
        return [Finding("resampled_rate", "info", facts, "training" if factor < 1 else None)]

    misplaced = _is_off(evidence, rows, positives, promised, OFF) * np.abs(positives - promised * rows)
    if misplaced.sum() < MISPLACED * min(positives.sum(), (rows - positives).sum()):
        return []
    worst = bins[int(np.argmax(misplaced))]
    facts = {"predicted": worst.predicted, "observed": worst.observed.value, "ece": calibration.ece}
    return [Finding("miscalibrated", "info", facts | {"rows": worst.rows, "positives": worst.positives})]


def _sampled_negatives(decision: Decision, facts: dict[str, float], rate: float) -> Finding:
    at, precision = decision.evidence.at(decision.index), METRICS["precision"].value
    facts = facts | {"implied_rate": rate, "precision": float(precision(at))}
    facts["implied_precision"] = float(precision(at_positive_rate(at, rate)))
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
