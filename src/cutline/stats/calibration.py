"""The metrics of probabilities, each with the influence of a row on it.

The Brier score is that of Brier (1950, Monthly Weather Review), and the expected calibration error (ECE) that
of Naeini, Cooper and Hauskrecht (2015, AAAI). The slope and the intercept are those of `logistic_cal` in R's
pmcalibration, which follows Van Calster and others (2019, BMC Medicine). Their variances are sandwich ones,
so they do not assume that the recalibrated model is right.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import TypeAlias

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, Values
from cutline.stats.design import Statistic, undefined
from cutline.stats.distributions import ConfidenceDistribution, SkewedSum
from cutline.stats.logistic import BinomialCells
from cutline.stats.means import LEAST, Mean, log_losses
from cutline.stats.probabilities import GRID, STARTS, ProbabilitySums, bins_of
from cutline.stats.rows import Cases

Formula: TypeAlias = Callable[[ProbabilitySums], Statistic]
Influence: TypeAlias = Callable[[Bools, Floats], Values]  # of one unit of weight, by label and probability

TENTH = STARTS // (GRID // 10)  # which of ECE's ten equal bins each finer one lies in
CLEAR_GAP = 3  # standard errors. A bin's gap that is so large is hardly overstated by its absolute value
PRECISION = 1e-10  # of a fit, in deviance for each row of the rarer class
CERTAIN = 35  # log-odds. Only a score of 0 or 1, or one within rounding of those, lies beyond


def _of_probabilities(formula: Formula) -> Formula:
    @wraps(formula)
    def checked(sums: ProbabilitySums) -> Statistic:
        if not sums.in_range:
            return undefined("not_probabilities")
        return formula(sums) if sums.total else undefined("no_rows")

    return checked


def _of_rows(influence: Influence, cases: Cases) -> Floats:
    own: Floats = influence(cases.positive, cases.probability)
    return own if cases.labelled is None else np.where(cases.labelled, own, np.nan)


def _statistic(
    sums: ProbabilitySums,
    value: float,
    influence: Influence,
    distribution: Callable[[], ConfidenceDistribution],
) -> Statistic:
    return Statistic(float(value), distribution, partial(_of_rows, influence), sums.effective_rows)


def _skewed(sums: ProbabilitySums, value: float, influence: Influence, missed: float = 0) -> SkewedSum:
    """One more row could move it as far as any seen one, or as `missed`: a positive with a score of 0."""
    cells = sums.cells
    own = influence(cells.positive, cells.probability)
    moves = np.append(own * sums.unseen[cells.keys % 2], missed * sums.unseen[1])
    return SkewedSum(value, float(cells.squares @ own**2), max(-moves.min(), 0), max(moves.max(), 0))


@_of_probabilities
def brier(sums: ProbabilitySums) -> Statistic:
    total = sums.total
    value = sums.losses[:, 0].sum() / total

    def influence(positive: Bools, probability: Floats) -> Values:
        return (np.subtract(positive, probability, dtype=np.float64) ** 2 - float(value)) / total

    return _statistic(sums, value, influence, lambda: _skewed(sums, value, influence, 1 / total))


@_of_probabilities
def log_loss(sums: ProbabilitySums) -> Statistic:
    total, loss, cells = sums.total, float(sums.losses[:, 1].sum()), sums.cells

    def losses(positive: Bools, probability: Floats) -> Floats:
        return log_losses(np.abs(np.subtract(probability, ~positive, dtype=np.float64)))

    def distribution() -> ConfidenceDistribution:
        own = losses(cells.positive, cells.probability)
        moments = np.array([cells.squares @ own**power for power in range(3)])
        return Mean(total, loss, moments, float(np.max(own * sums.unseen[cells.keys % 2]))).of_losses()

    return _statistic(sums, loss / total, lambda y, p: (losses(y, p) - loss / total) / total, distribution)


@_of_probabilities
def ece(sums: ProbabilitySums) -> Statistic:
    """Noise only adds to absolute gaps, so the upper limit holds as it is, and the lower one must give way.

    By our own rule, it gives way by the mean absolute noise of each bin whose gap could be noise.
    """
    total, cells = sums.total, sums.cells
    gaps = np.bincount(TENTH, sums.weights[1] - sums.predicted.sum(axis=0))
    value, signs = float(np.abs(gaps).sum() / total), np.where(gaps < 0, -1.0, 1.0)

    def tenths(probability: Floats) -> Ints:
        # In single precision, the mean of many scores of 0.3 stays in their bin, however it was rounded.
        places: Ints = TENTH.take(bins_of(probability.astype(np.float32)))
        return places

    def influence(positive: Bools, probability: Floats) -> Values:
        return (signs.take(tenths(probability)) * (positive - probability) - value) / total

    def distribution() -> ConfidenceDistribution:
        squares = cells.squares * (cells.positive - cells.probability) ** 2
        errors = np.sqrt(np.bincount(tenths(cells.probability), squares, len(gaps)))
        bias = math.sqrt(2 / math.pi) * errors[np.abs(gaps) < CLEAR_GAP * errors].sum() / total
        return replace(_skewed(sums, value, influence, 1 / total), bias=bias)

    return replace(_statistic(sums, value, influence, distribution), is_smooth=False)


@_of_probabilities
def observed_expected(sums: ProbabilitySums) -> Statistic:
    if not (expected := float(sums.predicted.sum())):
        return undefined("none_expected")
    value = float(sums.classes[1] / expected)

    def influence(positive: Bools, probability: Floats) -> Values:
        return (positive - value * probability.astype(np.float64, copy=False)) / expected

    return _statistic(sums, value, influence, lambda: _skewed(sums, value, influence, 1 / expected))


class Recalibration:
    """Regressions of the labels on the scores' log-odds, after Cox (1958, Biometrika)."""

    def __init__(self, sums: ProbabilitySums) -> None:
        cells, self.unit = sums.cells, float(sums.classes.min())
        place = _log_odds((-math.inf, math.inf), cells.probability)
        # Scores of exactly 0 or 1 stand one step beyond all others.
        finite = place[np.abs(place) < CERTAIN]
        self.ends = (finite.min() - 1, finite.max() + 1) if len(finite) else (-1, 1)
        rows = cells.weight / self.unit  # so that the scale of the weights changes nothing
        self.cells = BinomialCells(place.clip(*self.ends), rows * cells.positive, rows)
        self.basis = np.array([np.ones(len(place)), self.cells.place])

    def intercept(self) -> float:
        """With the slope held at 1: calibration in the large."""
        cells, low, high = self.cells, -2.0 * CERTAIN, 2.0 * CERTAIN
        hits, shift = cells.hits.sum(), 0.0
        for _ in range(100):  # Newton's method, with bisection where a step would leave the bracket
            chance = special.expit(cells.place + shift)
            excess, slope = cells.rows @ chance - hits, cells.rows @ (chance * (1 - chance))
            if abs(excess) < PRECISION * min(hits, 1):
                break
            low, high = (low, shift) if excess > 0 else (shift, high)
            shift -= excess / max(slope, LEAST)
            shift = shift if low < shift < high else (low + high) / 2
        return float(shift)

    def line(self) -> Floats:
        """The intercept and the slope, fitted together."""
        flat = np.array([special.logit(self.cells.hits.sum() / self.cells.rows.sum()), 0])
        start = min((np.array([0.0, 1.0]), flat), key=lambda terms: self.cells.deviance(terms @ self.basis))
        return self.cells.fit(self.basis, start, PRECISION)

    def information(self, terms: Floats) -> Values:
        chance = special.expit(terms @ self.basis)
        return self.unit * (self.basis * (self.cells.rows * chance * (1 - chance))) @ self.basis.T

    @property
    def classes_overlap(self) -> bool:
        """Otherwise no finite slope fits best."""
        positives, negatives = (
            self.cells.place[side] for side in (self.cells.hits > 0, self.cells.hits == 0)
        )
        return bool(min(negatives.max() - positives.min(), positives.max() - negatives.min()) > 1e-9)


def _log_odds(ends: tuple[float, float], probability: Floats) -> Floats:
    within = np.clip(probability, LEAST, 1 - LEAST, dtype=np.float64)
    log_odds: Floats = np.log(within / (1 - within)).clip(*ends)
    return log_odds


def _coefficient(sums: ProbabilitySums, *, of_slope: bool) -> Statistic:
    if not sums.classes.all():
        return undefined("no_negatives" if sums.classes[1] else "no_positives")
    fit = Recalibration(sums)
    if of_slope and not fit.classes_overlap:
        return undefined("no_overlap")
    terms, ends = fit.line() if of_slope else np.array([fit.intercept(), 1]), fit.ends
    information = fit.information(terms)
    pull = np.linalg.pinv(information)[1] if of_slope else np.array([1 / information[0, 0], 0])

    def influence(positive: Bools, probability: Floats) -> Values:
        place = _log_odds(ends, probability)
        return (pull[0] + pull[1] * place) * (positive - special.expit(terms[0] + terms[1] * place))

    value = float(terms[int(of_slope)])
    return _statistic(
        sums, value, influence, lambda: _skewed(sums, value, influence, 0 if of_slope else pull[0])
    )


@_of_probabilities
def calibration_slope(sums: ProbabilitySums) -> Statistic:
    return _coefficient(sums, of_slope=True)


@_of_probabilities
def calibration_intercept(sums: ProbabilitySums) -> Statistic:
    return _coefficient(sums, of_slope=False)
