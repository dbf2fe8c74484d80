"""The population stability index (PSI) of scores, on bins that earlier scores fixed."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from cutline.stats import special
from cutline.stats.additive import Mergeable, MergedBy, same
from cutline.stats.arrays import Floats, Values
from cutline.stats.cumulative import CumulativeCounts
from cutline.stats.cuts import shortest_decimal
from cutline.stats.design import Statistic, undefined
from cutline.stats.distributions import ConfidenceDistribution
from cutline.stats.rows import Cases
from cutline.stats.two_samples import SMALLEST_SHARE, psi

DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class BinnedScores:
    """Of all the rows, or of the group in `scope`. The bin that is flagged first comes first."""

    scope: list[dict[str, Any]]
    weights: list[float]
    squares: list[float]


@dataclass(frozen=True)
class ScoreReference:
    """Earlier scores, in the bins between `thresholds`."""

    thresholds: list[float]
    parts: list[BinnedScores]

    @property
    def is_consistent(self) -> bool:
        return all(len(one.weights) == len(one.squares) == len(self.thresholds) + 1 for one in self.parts)

    @staticmethod
    def at_deciles(counts: CumulativeCounts) -> "ScoreReference":
        """Ties can leave fewer than ten bins."""
        flagged = counts.flagged
        steps = np.flatnonzero((np.diff(flagged, prepend=0) > 0) & (flagged < flagged[-1]))
        distances = np.abs(flagged[steps] / flagged[-1] - DECILES[:, None]).round(9)
        ends = np.unique(steps[distances.argmin(axis=1)]) if len(steps) else steps
        lowest = np.minimum(counts.positive.above, counts.negative.above)[ends]
        below = np.maximum(counts.positive.below, counts.negative.below)[ends]
        weights, squares = _binned(counts, ends).tolist()
        return ScoreReference(
            list(map(shortest_decimal, below, lowest)), [BinnedScores([], weights, squares)]
        )

    def binned(self, counts: CumulativeCounts, scope: list[dict[str, Any]]) -> BinnedScores:
        """`counts` have the thresholds among their cuts."""
        weights, squares = _binned(counts, counts.index(np.array(self.thresholds))).tolist()
        return BinnedScores(scope, weights, squares)

    def sums(self, counts: CumulativeCounts, scope: list[dict[str, Any]]) -> "StabilitySums":
        before, after = (
            next((one for one in self.parts if one.scope == scope), None),
            self.binned(counts, scope),
        )
        return StabilitySums(self.thresholds, before, np.array([after.weights, after.squares]))


def _binned(counts: CumulativeCounts, ends: Values) -> Floats:
    positive, negative = counts.positive.weight, counts.negative.weight
    running = np.array([positive.sums + negative.sums, positive.squares + negative.squares])
    return np.diff(running[:, np.append(ends, -1)], prepend=0).clip(0)


@dataclass(frozen=True)
class StabilitySums(Mergeable):
    thresholds: Annotated[list[float], MergedBy(same)]
    before: Annotated[BinnedScores | None, MergedBy(same)]  # `None` for a group that was not there
    after: Floats  # the weights and their squares


def stability_index(sums: StabilitySums) -> Statistic:
    if not (sums.before and sum(sums.before.weights)):
        return undefined("no_reference")
    if not sums.after[0].any():
        return undefined("no_rows")
    sides = np.array([[sums.before.weights, sums.before.squares], sums.after])
    totals = sides[:, 0].sum(axis=1, keepdims=True)
    shares, squares = sides[:, 0] / totals, sides[:, 1] / totals**2
    value, floored = psi(*shares), np.maximum(shares, SMALLEST_SHARE)
    # An empty bin's ratio says more of its stand-in than of the noise, so one more row is put into each.
    smoothed = shares + squares.sum(axis=1, keepdims=True)
    gradients = np.log(floored / floored[::-1]) + 1 - smoothed[::-1] / smoothed
    gradients -= (gradients * shares).sum(axis=1, keepdims=True)
    held = shares.any(axis=0)
    by_chance = np.mean(squares.sum(axis=0)[held] / shares.mean(axis=0)[held])
    unit = max(by_chance, (squares * gradients**2).sum() / (4 * value) if value else 0)
    distribution = NoncentralChiSquare(value, float(unit), float(by_chance), max(int(held.sum()) - 1, 1))
    influence = partial(_influence, sums.thresholds, gradients[1] / totals[1])
    return Statistic(value, lambda: distribution, influence, float(1 / squares[1].sum()), is_smooth=False)


def _influence(thresholds: list[float], by_bin: Floats, cases: Cases) -> Floats:
    place = np.zeros(len(cases), np.uint8)
    for threshold in thresholds:
        place += ~cases.flagged(threshold)
    return by_bin.take(place)


@dataclass(frozen=True)
class NoncentralChiSquare:
    """Of a `value` that is `unit` times such a variable, whose noncentrality is the true value over `unit`.

    Between samples of n and m rows that do not differ, PSI is (1/n + 1/m) times a chi-square (Yurdakul and
    Naranjo 2020, as `scr_psi` in R's scorecraft gives it). The rest is our own. The unit grows to the delta
    method's where a large shift or sampling weights make that larger, and the root of the variable less half
    its `freedom` is taken as normal with variance 1.

    Days and entities may inflate some contrasts of the bins and not others. So the upper limit credits chance
    only with what `least_unit`, that of independent rows, would add.
    """

    value: float
    unit: float
    least_unit: float
    freedom: int

    def p_at_most(self, line: Values) -> Values:
        return special.ndtr(-self._z(line, self.unit))

    def p_at_least(self, line: Values) -> Values:
        return special.ndtr(self._z(line, self.least_unit))

    def limits(self, tail: Values) -> tuple[Values, Values]:
        reach = -special.ndtri(tail) * math.sqrt(self.unit)
        low, high = (
            np.maximum(np.maximum(self._root(unit) + step, 0) ** 2 - self._half(unit), 0)
            for unit, step in ((self.unit, -reach), (self.least_unit, reach))
        )
        return low, high

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return replace(self, unit=factor * self.unit)

    def _half(self, unit: float) -> float:
        return unit * (self.freedom - 1) / 2

    def _root(self, unit: float) -> float:
        """A value under what chance usually gives is no evidence of less than no shift."""
        return math.sqrt(max(self.value - self._half(unit), self._half(unit)))

    def _z(self, line: Values, unit: float) -> Values:
        return (self._root(unit) - np.sqrt(np.maximum(line, 0) + self._half(unit))) / math.sqrt(self.unit)
