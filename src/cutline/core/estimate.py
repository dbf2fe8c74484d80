"""A figure with its interval."""

import math
from dataclasses import dataclass

from cutline.core.metrics import Metric
from cutline.core.points import Points
from cutline.core.spreads import Spread


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = math.nan
    high: float = math.nan
    reason: str | None = None  # why the value is undefined: a key under `metric.undefined`

    @staticmethod
    def within(
        value: float, spread: Spread, confidence: float, limits: tuple[float, float] = (-math.inf, math.inf)
    ) -> "Estimate":
        low, high = map(float, spread.limits((1 - confidence) / 2))
        value = float(value)
        return Estimate(value, max(min(low, value), limits[0]), min(max(high, value), limits[1]))


def estimate(metric: Metric, at: Points, confidence: float) -> Estimate:
    """`metric` at one point, with its two-sided interval."""
    if metric.needs == "scores" and at.ranking is None:
        return Estimate(math.nan, reason="no_scores")
    value = metric.value(at)
    if math.isfinite(value):
        return Estimate.within(value, metric.spread(at), confidence, metric.range)
    counts = at.counts
    causes = {
        "no_positives": counts.positives == 0,
        "no_negatives": counts.negatives == 0,
        "free_baseline": metric.needs == "costs",
        "nothing_flagged": counts.flagged == 0,
    }
    return Estimate(math.nan, reason=next(filter(causes.__getitem__, causes), "everything_flagged"))
