"""The cheapest threshold where misses cost different amounts, and a few large ones would sway the pick."""

import numpy as np

from cutline.diagnose.calibrator import fit_calibrator
from cutline.stats import special
from cutline.stats.arrays import Floats, Values, increments, ratio
from cutline.stats.costs import CostMatrix
from cutline.stats.cumulative import ClassCounts
from cutline.tasks.binary import BinaryEvidence

MOST_CANDIDATES = 20_000  # beyond this no few amounts decide
CLEAR_GAIN = 2.5  # standard errors, allowing for the search among thresholds
CLEAR_DIFFERENCE = 2.5  # standard errors; strict, since a trend fitted to noise would move the threshold


def expected_savings(evidence: BinaryEvidence) -> Floats | None:
    """At each candidate, by the Bayes minimum risk rule on calibrated scores and the amount expected at each.

    For the rule, see Elkan (2001, IJCAI) and Bahnsen and others (2014, SIAM Data Mining). Its check against
    the labels is our own. `None` where all misses cost the same, positives abound, or the labels clearly
    speak against the rule.
    """
    cumulative, candidates = evidence.cumulative, evidence.candidates
    positive, negative = cumulative.positive, cumulative.negative
    if not (evidence.scored and positive.cost and positive.cost.amounts and negative.cost):
        return None
    if len(candidates) > MOST_CANDIDATES:
        return None
    chance, rows = (
        fit_calibrator(evidence)(cumulative.cuts),
        increments(positive.weight.sums + negative.weight.sums),
    )
    alarm = ratio(increments(negative.cost.sums), increments(negative.weight.sums))
    alarm = np.where(np.isfinite(alarm), alarm, negative.cost.sums[-1] / negative.weight.sums[-1])
    amounts, tied = _expected_amounts(positive), positive.tied + negative.tied
    if positive.caught and positive.cost.sums[-1]:
        fee, share = (
            positive.caught.fees[-1] / positive.weight.sums[-1],
            positive.recovered[-1] / positive.cost.sums[-1],
        )
        amounts = CostMatrix.of(0, amounts, fee, share).benefit
    gain = CostMatrix(alarm, amounts).expected_saving(chance)
    between = (gain + np.append(gain[0], gain[:-1])) / 2
    savings: Floats = np.cumsum(tied * gain + (rows - tied) * between)[candidates]
    # The calibrator is checked against the labels, still at the expected amounts. Were it right, the rows
    # between its pick and theirs would save what it says, give or take this variance.
    seen = (np.cumsum(amounts * increments(positive.weight.sums)) - negative.cost.sums)[candidates]
    squares = increments(positive.weight.squares + negative.weight.squares) * evidence.entity_size
    variance = np.cumsum(squares * chance * (1 - chance) * (amounts + alarm) ** 2)[candidates]
    picks = [savings.argmax(), seen.argmax()]
    return None if np.diff(seen[picks]) > CLEAR_GAIN * np.sqrt(np.abs(np.diff(variance[picks]))) else savings


def is_clearly_cheaper(evidence: BinaryEvidence, index: int, other: int) -> bool:
    """Only the rows between the two cuts differ, so only they add noise."""
    at = evidence.at(np.array([index, other]))
    assert at.money
    gain, variance = np.diff(at.money.cost.sum)[0], abs(np.diff(at.money.change_variance)[0])
    return bool(gain > CLEAR_GAIN * np.sqrt(variance * evidence.entity_size))


def _expected_amounts(positive: ClassCounts) -> Values:
    """At each cut. Where amounts clearly follow the score, by a regression of their logarithm on its rank.

    The rank is a normal score, and the fit is turned back into money by the smearing estimate (Duan 1983,
    JASA). Otherwise it is their mean, which all rows tell best if the positives are like them.
    """
    assert positive.cost
    assert positive.cost.amounts
    sums = positive.weight.sums
    weight, money, mean = increments(sums), increments(positive.cost.sums), positive.cost.sums[-1] / sums[-1]
    used = (weight > 0) & (money > 0)
    if np.count_nonzero(used) < 3:
        return mean
    rank = special.ndtri(np.clip((sums - weight / 2) / sums[-1], 0.01, 0.99))
    x, y = (one - one.mean() for one in (rank[used], np.log(money[used] / weight[used])))
    slope = ratio(x @ y, x @ x)
    error = np.sqrt(ratio(np.square(y - slope * x).sum(), (len(x) - 2) * (x @ x)))
    if not abs(slope) > CLEAR_DIFFERENCE * error:
        is_alike = positive.cost.amounts.could_give(money[used] / weight[used], CLEAR_DIFFERENCE)
        return positive.cost.amounts.mean if is_alike else mean
    trend = np.exp(slope * rank)
    return trend * (money / trend).sum() / sums[-1]
