"""Uncertainty of the metrics that belong to the whole ranking, not to one threshold."""

import math
from dataclasses import dataclass

import numpy as np

from cutline.core import special
from cutline.core.arrays import Values, ratio
from cutline.core.spreads import NormalSpread


@dataclass(frozen=True)
class AucSpread:
    """DeLong on the logit scale, widened to allow for one more positive that is ranked by chance.

    Without that guard a few well-ranked positives give an interval far too narrow.
    """

    auc: float
    variance: float
    positives: float

    def p_at_most(self, line: Values) -> Values:
        return max(normal.p_at_most(special.logit(line)) for normal in self._normals())

    def p_at_least(self, line: Values) -> Values:
        return max(normal.p_at_least(special.logit(line)) for normal in self._normals())

    def limits(self, tail: float) -> tuple[Values, Values]:
        limits = special.expit([normal.limits(tail) for normal in self._normals()])
        return np.minimum(limits.min(), self.auc), np.maximum(limits.max(), self.auc)

    def _normals(self) -> list[NormalSpread]:
        pull = (0.5 - self.auc) / (self.positives + 1)
        return [
            NormalSpread(special.logit(auc), math.sqrt(variance) / (auc * (1 - auc)))
            for auc, variance in ((self.auc, self.variance), (self.auc + pull, self.variance + pull**2))
            if 0 < auc < 1
        ]


@dataclass(frozen=True)
class WilsonSpread:
    """Average precision runs high on few positives, so its lower limit gets the continuity correction."""

    share: float
    trials: float

    def p_at_most(self, line: Values) -> Values:
        return self._under(line, self._lowered).p_at_most(line)

    def p_at_least(self, line: Values) -> Values:
        return self._under(line, self.share).p_at_least(line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        pull, shares = special.ndtri(tail) ** 2 / self.trials, np.array([self._lowered, self.share])
        reach = np.sqrt(pull * np.maximum(shares * (1 - shares), 0) + pull**2 / 4)
        low, high = (shares + pull / 2 + [-1, 1] * reach) / (1 + pull)
        return low, high

    @property
    def _lowered(self) -> float:
        return max(self.share - 0.5 / self.trials, 0)

    def _under(self, line: Values, share: float) -> NormalSpread:
        return NormalSpread(share, np.sqrt(ratio(line * (1 - line), self.trials)))


@dataclass(frozen=True)
class KsSpread:
    """A largest gap overstates, so its lower limit must hold at all thresholds at once."""

    ks: float
    positives: float
    negatives: float

    def p_at_most(self, line: Values) -> Values:
        return np.exp(-((max(self.ks - line, 0) / self._error) ** 2) / 2)

    def p_at_least(self, line: Values) -> Values:
        return NormalSpread(self.ks, self._error).p_at_least(line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low = self.ks - self._error * math.sqrt(-2 * math.log(tail))
        return low, NormalSpread(self.ks, self._error).limits(tail)[1]

    @property
    def _error(self) -> float:
        return math.sqrt(1 / self.positives + 1 / self.negatives) / 2
