"""Uncertainty of the metrics that belong to the whole ranking, not to one threshold.

Each takes `unseen`: the share of the positives' weight that one more would have, beyond a usual row's.
It is zero unless labels were sampled so that a positive with a low score could weigh more than those seen.
"""

import math
from dataclasses import dataclass

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Values, ratio
from cutline.stats.distributions import ConfidenceDistribution, Normal


@dataclass(frozen=True)
class LogitDeLong:
    """DeLong on the logit scale, widened to allow for one more positive that is ranked by chance.

    Without that guard a few well-ranked positives give an interval far too narrow.
    """

    auc: float
    placements: tuple[float, float]  # their variance among positives, and among negatives
    rows: tuple[float, float]
    unseen: float = 0

    @property
    def variance(self) -> float:
        parts = zip(self.placements, self.rows, strict=True)
        return sum(variance / (rows - 1) if rows > 1 else math.nan for variance, rows in parts)

    def p_at_most(self, line: Values) -> Values:
        return max(normal.p_at_most(special.logit(line)) for normal in self._normals())

    def p_at_least(self, line: Values) -> Values:
        return max(normal.p_at_least(special.logit(line)) for normal in self._normals())

    def limits(self, tail: Values) -> tuple[Values, Values]:
        limits = special.expit([normal.limits(tail) for normal in self._normals()])
        return np.minimum(limits.min(), self.auc), np.maximum(limits.max(), self.auc)

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return LogitDeLong(
            self.auc, self.placements, (self.rows[0] / factor, self.rows[1] / factor), self.unseen
        )

    def _normals(self) -> list[Normal]:
        pull = (0.5 - self.auc) * min(1 / (self.rows[0] + 1) + self.unseen, 1)
        return [
            Normal(special.logit(auc), math.sqrt(variance) / (auc * (1 - auc)))
            for auc, variance in ((self.auc, self.variance), (self.auc + pull, self.variance + pull**2))
            if 0 < auc < 1
        ]


@dataclass(frozen=True)
class Wilson:
    """Average precision runs high on few positives, since each counts itself among the alerts above it.

    So its lower limit is moved by that `bias`, beside the continuity correction.
    """

    share: float
    trials: float
    bias: float
    unseen: float = 0

    def p_at_most(self, line: Values) -> Values:
        return _under(line, *self._lowered).p_at_most(line)

    def p_at_least(self, line: Values) -> Values:
        return _under(line, self.share, self.trials).p_at_least(line)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        shares, trials = np.array([self._lowered, (self.share, self.trials)]).T
        pull = special.ndtri(tail) ** 2 / trials
        reach = np.sqrt(pull * np.maximum(shares * (1 - shares), 0) + pull**2 / 4)
        low, high = (shares + pull / 2 + [-1, 1] * reach) / (1 + pull)
        return low, high

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Wilson(self.share, self.trials / factor, self.bias * factor, self.unseen)

    @property
    def _lowered(self) -> tuple[float, float]:
        share = max(self.share * (1 - self.unseen) - 0.5 / self.trials - self.bias, 0)
        return share, 1 / (1 / self.trials + self.unseen**2)


def _under(line: Values, share: float, trials: float) -> Normal:
    return Normal(share, np.sqrt(ratio(line * (1 - line), trials)))


@dataclass(frozen=True)
class KolmogorovSmirnov:
    """A largest gap overstates, so its lower limit must hold at all thresholds at once."""

    ks: float
    positives: float
    negatives: float
    unseen: float = 0

    def p_at_most(self, line: Values) -> Values:
        return np.exp(-((max(self._lowered.value - line, 0) / self._lowered.error) ** 2) / 2)

    def p_at_least(self, line: Values) -> Values:
        return Normal(self.ks, self._error).p_at_least(line)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        low = self._lowered.value - self._lowered.error * math.sqrt(-2 * math.log(tail))
        return low, Normal(self.ks, self._error).limits(tail)[1]

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return KolmogorovSmirnov(self.ks, self.positives / factor, self.negatives / factor, self.unseen)

    @property
    def _lowered(self) -> Normal:
        return Normal(self.ks * (1 - self.unseen), math.hypot(self._error, self.unseen / 2))

    @property
    def _error(self) -> float:
        return math.sqrt(1 / self.positives + 1 / self.negatives) / 2
