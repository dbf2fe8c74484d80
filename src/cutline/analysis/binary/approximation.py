"""How far the ranking metrics can be off, where the cut points are quantiles of the positives' scores."""

from dataclasses import dataclass

import numpy as np

from cutline.core.arrays import Bools, ratio
from cutline.core.ranking import Ranking


@dataclass(frozen=True)
class Approximation:
    """The exact values lie within these distances, in whatever order the rows between two cuts are."""

    cuts: int
    roc_auc: float
    average_precision: float

    @staticmethod
    def of(ranking: Ranking, unordered: Bools) -> "Approximation":
        """`unordered` marks the steps of `ranking` whose rows were taken as tied."""
        gained = np.diff(ranking.tp, prepend=0)[unordered]
        tp, fp, tied = ranking.tp[unordered], ranking.fp[unordered], ranking.tied[unordered]
        taken, best = tp / (tp + fp), tp / (tp + fp - tied)
        worst = np.nan_to_num(ratio(tp - gained, tp - gained + fp), nan=1.0)
        return Approximation(
            len(ranking.thresholds),
            float(ratio(gained @ tied / 2, ranking.positives * ranking.negatives)),
            float(ratio(max(gained @ (best - taken), gained @ (taken - worst)), ranking.positives)),
        )
