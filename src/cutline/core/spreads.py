"""What a sample says about a true value: p-values for any line, and the limits that they imply."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cutline.core import special
from cutline.core.arrays import Floats, Values, ratio
from cutline.core.counts import Counts
from cutline.core.total import Total


class Spread(Protocol):
    def p_at_most(self, line: Values) -> Values:
        """The p-value of "the true value is at most `line`": small where it is surely above."""

    def p_at_least(self, line: Values) -> Values:
        """The p-value of "the true value is at least `line`"."""

    def limits(self, tail: float) -> tuple[Values, Values]:
        """The lower and the upper limit, each wrong with probability `tail`."""


@dataclass(frozen=True)
class ShareSpread:
    """Of `factor * hits / (hits + rest)`: Clopper-Pearson, with the odds scaled where rows have weights."""

    hits: Total
    rest: Total
    factor: Values = 1.0

    def p_at_most(self, line: Values) -> Values:
        return _p_share_at_most(self.hits, self.rest, ratio(line, self.factor))

    def p_at_least(self, line: Values) -> Values:
        return _p_share_at_most(self.rest, self.hits, 1 - ratio(line, self.factor))

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = _lowest_share(self.hits, self.rest, tail), 1 - _lowest_share(self.rest, self.hits, tail)
        return self.factor * low, self.factor * high


def _p_share_at_most(hits: Total, rest: Total, share: Values) -> Values:
    (a, a_scale), (b, b_scale) = hits.gamma(unseen=0), rest.gamma(unseen=1)
    share = np.clip(share, 0, 1)
    unscaled = share * b_scale / (share * b_scale + (1 - share) * a_scale)
    return np.where(a > 0, special.betainc(a, b, unscaled), 1.0)


def _lowest_share(hits: Total, rest: Total, tail: float) -> Values:
    (a, a_scale), (b, b_scale) = hits.gamma(unseen=0), rest.gamma(unseen=1)
    unscaled = np.where(a > 0, special.betaincinv(a, b, tail), 0.0)
    return unscaled * a_scale / (unscaled * a_scale + (1 - unscaled) * b_scale)


@dataclass(frozen=True)
class TotalSpread:
    """Of a sum: gamma limits, the upper one allowing for a large term that the sample did not show."""

    total: Total

    def p_at_most(self, line: Values) -> Values:
        shape, scale = self.total.gamma(unseen=0)
        return np.where(shape > 0, special.gammainc(shape, line / scale), 1.0)

    def p_at_least(self, line: Values) -> Values:
        shape, scale = self.total.gamma(unseen=1)
        return special.gammaincc(shape, line / scale)

    def limits(self, tail: float) -> tuple[Values, Values]:
        return self._quantile(tail, unseen=0), self._quantile(1 - tail, unseen=1)

    def _quantile(self, share: float, unseen: float) -> Values:
        shape, scale = self.total.gamma(unseen)
        return np.where(shape > 0, special.gammaincinv(shape, share) * scale, 0.0)


@dataclass(frozen=True)
class SavingsSpread:
    """Of the share saved on the cheaper of flagging nothing and flagging everything.

    "Saves more than s" is a claim that one sum of money exceeds another, once for each baseline.
    """

    money: Counts  # of `Total`s: what the rows of each cell cost when they are decided wrongly

    def p_at_most(self, line: Values) -> Values:
        return np.maximum(*(contest.p_at_most(0.5) for contest in self._contests(line)))

    def p_at_least(self, line: Values) -> Values:
        # A few heavy-tailed amounts seldom show how large the money caught can be: allow for one more.
        hopeful = [
            replace(one, hits=one.hits + Total.of_equal_terms(one.hits.largest, one.hits.largest))
            for one in self._contests(line)
        ]
        return np.minimum(2 * np.minimum(*(contest.p_at_least(0.5) for contest in hopeful)), 1)

    def limits(self, tail: float) -> tuple[Values, Values]:
        # Bisection on log(cost / baseline), both limits at once.
        cheap, dear = np.full(2, -16.0), np.full(2, 16.0)
        for _ in range(24):
            middle = (cheap + dear) / 2
            low, high = 1 - np.exp(middle)
            too_dear = np.array([self.p_at_most(low) <= tail, self.p_at_least(high) > tail])
            cheap, dear = np.where(too_dear, cheap, middle), np.where(too_dear, middle, dear)
        return 1 - np.exp(dear[0]), 1 - np.exp(cheap[1])

    def _contests(self, line: Values) -> list[ShareSpread]:
        tp, fp, fn, tn = self.money
        return [
            ShareSpread((1 - line) * avoided + max(-line, 0) * kept, added + max(line, 0) * kept)
            for avoided, added, kept in ((tp, fp, fn), (tn, fn, fp))
        ]


@dataclass(frozen=True)
class DrawSpread:
    """Of any value, from draws along the last axis."""

    draws: Floats

    def p_at_most(self, line: Values) -> Values:
        return np.mean(~(self.draws > line), axis=-1)

    def p_at_least(self, line: Values) -> Values:
        return np.mean(~(self.draws < line), axis=-1)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = np.quantile(self.draws, [tail, 1 - tail], axis=-1)
        return low, high


@dataclass(frozen=True)
class NormalSpread:
    value: Values
    error: Values

    def p_at_most(self, line: Values) -> Values:
        return np.nan_to_num(special.ndtr(ratio(line - self.value, self.error)), nan=1.0)

    def p_at_least(self, line: Values) -> Values:
        return np.nan_to_num(special.ndtr(ratio(self.value - line, self.error)), nan=1.0)

    def limits(self, tail: float) -> tuple[Values, Values]:
        reach = -special.ndtri(tail) * self.error
        return self.value - reach, self.value + reach
