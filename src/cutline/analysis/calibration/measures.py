"""Whether scores can be read as probabilities: Brier score, log loss, ECE and the reliability bins."""

import math
from dataclasses import dataclass, field

import numpy as np

from cutline.analysis.binary.evidence import Evidence
from cutline.core.additive import Summed
from cutline.core.arrays import Floats
from cutline.core.cases import Cases
from cutline.core.estimate import Estimate
from cutline.core.groups import SMALLEST_GROUP
from cutline.core.losses import log_losses
from cutline.core.spreads import ShareSpread
from cutline.core.total import Total
from cutline.data.source import Source

# Bins start at these multiples of 1/GRID: ECE's ten equal ones, cut finer toward 0 for rare events.
GRID = 100_000
STARTS = np.array([0, *np.outer([1, 10, 100, 1000], [1, 2, 5]).flat, *range(10_000, GRID, 10_000), 98_000])
MOST_BINS = 12
LEAST_POSITIVES = 5  # seen or promised, in a bin of the chart

_BIN_AT = np.repeat(np.arange(len(STARTS), dtype=np.uint8), np.diff(STARTS, append=GRID + 1))
_BLOCK = 1 << 14  # small enough for every step to run in the cache


@dataclass(frozen=True)
class Bin:
    rows: float
    positives: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """Where scores leave the range 0 to 1 they are no probabilities, and only that range is defined."""

    lowest: float
    highest: float
    reason: str | None = None  # why the rest is undefined
    mean_probability: float = math.nan
    brier: float = math.nan
    base_rate_brier: float = math.nan
    log_loss: float = math.nan
    base_rate_log_loss: float = math.nan
    ece: float = math.nan
    bins: list[Bin] = field(default_factory=list)


@dataclass(frozen=True)
class Forecasts(Summed):
    weights: Floats  # of the negatives and of the positives, by bin
    promised: Floats  # the sum of the probabilities, by bin
    losses: Floats  # the sums of squared errors and of log losses

    @staticmethod
    def of(cases: Cases) -> "Forecasts":
        size = len(STARTS)
        weights, promised, losses = np.zeros(2 * size), np.zeros(2 * size), np.zeros(2)
        for start in range(0, len(cases), _BLOCK):
            rows = slice(start, start + _BLOCK)
            score, positive = cases.score[rows], cases.positive[rows]
            weight = None if cases.weight is None else cases.weight[rows]
            bins = _BIN_AT.take((score * GRID).astype(np.intp), mode="clip")
            cell = (bins + positive.view(np.uint8) * np.uint8(size)).astype(np.intp)
            weights += np.bincount(cell, weight, 2 * size)
            promised += np.bincount(cell, score if weight is None else score * weight, 2 * size)
            given = np.abs(np.subtract(score, ~positive, dtype=np.float64))
            for place, loss in enumerate((np.square(1 - given), log_losses(given))):
                losses[place] += (loss if weight is None else loss * weight).sum()
        return Forecasts(weights.reshape(2, size), promised[:size] + promised[size:], losses)


def calibration_of(source: Source, evidence: Evidence) -> Calibration:
    survey = evidence.survey
    if not survey.in_probability_range:
        return Calibration(survey.lowest, survey.highest, "not_probabilities")
    seen = source.fold(lambda batch: Forecasts.of(batch.cases))
    total = float(seen.weights.sum())
    shares = seen.weights.sum(axis=1) / total
    gaps = np.bincount(STARTS // (GRID // 10), seen.weights[1] - seen.promised)
    return Calibration(
        survey.lowest,
        survey.highest,
        mean_probability=float(seen.promised.sum() / total),
        brier=float(seen.losses[0] / total),
        base_rate_brier=float(shares.prod()),
        log_loss=float(seen.losses[1] / total),
        base_rate_log_loss=float(shares @ log_losses(shares)),
        ece=float(np.abs(gaps).sum() / total),
        bins=_bins(seen, evidence),
    )


def rate_spread(positives: Floats | float, rows: Floats | float, evidence: Evidence) -> ShareSpread:
    """Of the positive rate among some rows, each class carrying as much evidence as it does overall."""
    at = evidence.at(0)
    terms = np.divide((at.counts.positives, at.counts.negatives), evidence.independent_rows)
    return ShareSpread(*map(Total.of_equal_terms, (positives, np.maximum(rows - positives, 0)), terms))


def _bins(seen: Forecasts, evidence: Evidence) -> list[Bin]:
    """Neighbours are joined until each holds enough positives to show a rate."""
    fine = np.array([seen.weights.sum(axis=0), seen.weights[1], seen.promised])
    rows, positives, _ = fine.sum(axis=1)
    least_rows = SMALLEST_GROUP * rows / evidence.survey.rows
    least = positives * max(LEAST_POSITIVES / evidence.survey.positives, 0.5 / MOST_BINS)
    starts, joined = [0], np.zeros(3)
    for place, one in enumerate(fine.T):
        joined += one
        if joined[0] >= least_rows and joined[1:].max() >= least:
            starts, joined = [*starts, place + 1], np.zeros(3)
    rows, positives, promised = np.add.reduceat(fine, starts[:-1] or [0], axis=1)
    limits = rate_spread(positives, rows, evidence).limits(evidence.policy.alpha / 2)
    columns = np.column_stack((rows, positives, promised / rows, positives / rows, *limits)).tolist()
    return [Bin(size, hits, predicted, Estimate(*observed)) for size, hits, predicted, *observed in columns]
