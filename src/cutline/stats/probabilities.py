"""What the metrics of probabilities need to know of some rows. Those of separate batches add up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from cutline.stats.additive import Mergeable, MergedBy
from cutline.stats.arrays import Bools, Floats, Ints, blocks, ratio
from cutline.stats.counts import unseen_weights
from cutline.stats.means import LEAST, log_losses
from cutline.stats.rows import Cases

# Bins start at these multiples of 1/GRID: each whole percent, and finer toward 0 for rare events.
GRID = 100_000
STARTS = np.array([0, 1, 2, 5, 10, 20, 50, *range(100, 1000, 100), *range(1000, GRID, 1000)])
_BIN_AT = np.repeat(np.arange(len(STARTS), dtype=np.uint8), np.diff(STARTS, append=GRID + 1))

# A float's exponent and first six digits: 64 cells for each doubling of the odds. A regression on their means
# agrees with one on the rows to about five digits.
_SHIFT = 46
_FIRST, _LAST = np.array([LEAST, 1 / LEAST]).view(np.int64) >> _SHIFT
_KEYS = 2 * (_LAST - _FIRST + 1)


@dataclass(frozen=True)
class OddsCells:
    """Rows of one class with nearly the same odds. Only the cells that hold any are kept."""

    keys: Ints  # rising with the odds, and odd for positives
    sums: Floats  # of the weights, the weighted odds and the squared weights

    def __add__(self, other: "OddsCells") -> "OddsCells":
        keys, places = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        sums = [np.bincount(places, one, len(keys)) for one in np.hstack((self.sums, other.sums))]
        return OddsCells(keys, np.array(sums, np.float64))

    @property
    def weight(self) -> Floats:
        weight: Floats = self.sums[0]
        return weight

    @property
    def squares(self) -> Floats:
        squares: Floats = self.sums[2]
        return squares

    @cached_property
    def positive(self) -> Bools:
        return (self.keys % 2).astype(np.bool_)

    @cached_property
    def probability(self) -> Floats:
        probability: Floats = self.sums[1] / (self.sums[0] + self.sums[1])
        return probability


@dataclass(frozen=True)
class ProbabilitySums(Mergeable):
    """The first axis of each array is the class: negatives, then positives."""

    weights: Floats  # by bin
    predicted: Floats  # the sum of the probabilities, by bin
    losses: Floats  # the sums of squared errors and of log losses
    cells: OddsCells
    lightest: Annotated[Floats, MergedBy(np.minimum)]  # sampling weight
    heaviest: Annotated[Floats, MergedBy(np.maximum)]
    in_range: Annotated[bool, MergedBy(min)] = True  # whether all the scores lie from 0 to 1

    @staticmethod
    def of(cases: Cases) -> "ProbabilitySums":
        """Rows without a label are left out: no stand-in for one is the best case for calibration."""
        if cases.labelled is not None and not cases.labelled.all():
            cases = replace(cases, groups={})[cases.labelled]
        probability, size = cases.probability, len(STARTS)
        if probability.min(initial=0) < 0 or probability.max(initial=0) > 1:
            return replace(ProbabilitySums.of(cases[:0]), in_range=False)
        binned, losses, cells = np.zeros((2, 2 * size)), np.zeros((2, 2)), np.zeros((3, _KEYS))
        unit = cases.weight if np.ndim(cases.unit) else None
        for rows in blocks(len(cases)):
            score, positive = probability[rows], cases.positive[rows]
            weight = None if cases.weight is None else cases.weight[rows]
            place = (bins_of(score) + positive.view(np.uint8) * np.uint8(size)).astype(np.intp)
            binned += _weight_and_sum(place, score, weight, 2 * size)
            losses += _losses(score, positive, weight)
            odds = np.clip(score, LEAST, 1 - LEAST, dtype=np.float64)
            key = np.divide(odds, 1 - odds, out=odds).view(np.int64) >> _SHIFT
            key -= _FIRST
            key += key
            key += positive
            cells[:2] += _weight_and_sum(key, odds, weight, _KEYS)
            if unit is not None:
                cells[2] += np.bincount(key, unit[rows] ** 2, _KEYS)
        keys = np.flatnonzero(cells[0] > 0)
        held = OddsCells(keys, cells[:, keys][[0, 1, 0 if unit is None else 2]])
        units = [np.ones(1) if unit is None else unit[side] for side in (~cases.positive, cases.positive)]
        lightest, heaviest = np.array([(one.min(initial=np.inf), one.max(initial=0)) for one in units]).T
        weights, predicted = binned.reshape(2, 2, size)
        return ProbabilitySums(weights, predicted, losses, held, lightest, heaviest)

    @cached_property
    def classes(self) -> Floats:
        """The weight of each."""
        classes: Floats = self.weights.sum(axis=1)
        return classes

    @cached_property
    def total(self) -> float:
        return float(self.classes.sum())

    @cached_property
    def effective_rows(self) -> float:
        """Of the positives, on which calibration mostly rests."""
        return float(np.nan_to_num(ratio(self.classes[1] ** 2, self.cells.squares @ self.cells.positive)))

    @cached_property
    def unseen(self) -> Floats:
        """What one more row of each class could weigh."""
        unseen: Floats = unseen_weights(self.heaviest, self.lightest, False)
        return unseen

    def mixed(self, changed: "ProbabilitySums", share: float) -> "ProbabilitySums":
        """With `changed` rows in the place of a `share` of each class that both have."""
        shares = share * ((self.classes > 0) & (changed.classes > 0))
        factors = shares * self.classes / np.where(shares > 0, changed.classes, 1)
        # However many rows were generated, they are no more evidence than those that they replace.
        mixed = self.scaled(1 - shares, 1 - shares) + changed.scaled(factors, np.maximum(factors, factors**2))
        return replace(mixed, lightest=self.lightest, heaviest=self.heaviest)

    def scaled(self, factors: Floats, of_squares: Floats) -> "ProbabilitySums":
        """With the weights of each class, and their squares, multiplied."""
        keys, sums, by_class = self.cells.keys, self.cells.sums, factors[:, None]
        sums = sums * np.array([factors, factors, of_squares])[:, keys % 2]
        return replace(
            self,
            weights=by_class * self.weights,
            predicted=by_class * self.predicted,
            losses=by_class * self.losses,
            cells=OddsCells(keys[sums[0] > 0], sums[:, sums[0] > 0]),
        )


NO_PROBABILITIES = ProbabilitySums(
    weights=np.zeros((2, len(STARTS))),
    predicted=np.zeros((2, len(STARTS))),
    losses=np.zeros((2, 2)),
    cells=OddsCells(np.zeros(0, np.intp), np.zeros((3, 0))),
    lightest=np.ones(2),
    heaviest=np.ones(2),
)


def bins_of(probability: Floats) -> Ints:
    """A probability that is on a bin's start but for its rounding, as 0.29 is, belongs to that bin."""
    steps = probability * GRID
    steps += GRID * np.finfo(steps.dtype).eps
    return _BIN_AT.take(steps.astype(np.intp), mode="clip")


def _weight_and_sum(place: Ints, values: Floats, weight: Floats | None, size: int) -> list[Floats]:
    terms = values if weight is None else values * weight
    return [np.bincount(place, one, size).astype(np.float64, copy=False) for one in (weight, terms)]


def _losses(score: Floats, positive: Bools, weight: Floats | None) -> Floats:
    given, hits = np.subtract(score, ~positive, dtype=np.float64), np.flatnonzero(positive)
    log_loss = log_losses(np.abs(given, out=given))
    squared = np.square(np.subtract(1, given, out=given), out=given)
    terms = [loss if weight is None else loss * weight for loss in (squared, log_loss)]
    of_all, of_positives = np.array([(one.sum(), one.take(hits).sum()) for one in terms]).T
    return np.array([of_all - of_positives, of_positives])
