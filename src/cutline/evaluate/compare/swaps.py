"""The swap set: the rows that both models flag, only one of them, or neither."""

from dataclasses import dataclass

import numpy as np

from cutline.schema.compare import Exchange, SwapCell
from cutline.stats.arrays import Bools, Floats, ratio
from cutline.stats.counts import Counts
from cutline.stats.cumulative import CumulativeCounts
from cutline.stats.rows import Cases


@dataclass(frozen=True)
class TopRows:
    """The weight at each of a challenger's highest scores, in each cell of the incumbent's decision."""

    scores: Floats  # ascending
    weights: Floats  # scores by cells

    @staticmethod
    def joined(scores: Floats, weights: Floats) -> "TopRows":
        distinct, place = np.unique(scores, return_inverse=True)
        return TopRows(
            distinct, np.stack([np.bincount(place, one, len(distinct)) for one in weights.T], axis=1)
        )

    def __add__(self, other: "TopRows") -> "TopRows":
        return TopRows.joined(np.append(self.scores, other.scores), np.vstack((self.weights, other.weights)))

    def flagged(self, alerts: float) -> Counts:
        """The rows among so many `alerts`. A tie across the edge is shared out."""
        weights = self.weights[::-1]
        sizes = weights.sum(axis=1)
        shares = np.nan_to_num(ratio(alerts - (sizes.cumsum() - sizes), sizes)).clip(0, 1)
        return Counts(*(shares @ weights).tolist())


@dataclass(frozen=True)
class BudgetEdge:
    """Where a challenger raises a given number of alerts: at a score from `low` to under `high`."""

    low: float
    high: float

    @staticmethod
    def of(counts: CumulativeCounts, alerts: float) -> "BudgetEdge":
        lows, highs = [], []
        for one in filter(None, (counts, counts.on_grid)):
            place = min(int(np.searchsorted(one.flagged, alerts)), len(one.cuts) - 1)
            lows.append(float(one.cuts[place]))
            highs.append(float(one.cuts[place - 1]) if place else np.inf)
        return BudgetEdge(max(lows), min(highs))

    def top_rows(self, challenger: Cases, incumbent_flags: Bools) -> TopRows:
        """Only the few scores at the edge are told apart. Those above it count as one."""
        rows = np.flatnonzero(challenger.flagged(self.low))
        cell = 2 * ~incumbent_flags[rows] + ~challenger.positive[rows]
        weight = np.ones(len(rows)) if challenger.weight is None else challenger.weight[rows]
        is_above = challenger.score[rows] >= self.high
        above = np.bincount(cell[is_above], weight[is_above], 4)
        at_edge = np.eye(4)[cell[~is_above]] * weight[~is_above, None]
        return TopRows.joined(
            np.append(challenger.score[rows[~is_above]], np.inf), np.vstack((at_edge, above))
        )


def swap_sets(incumbent: Counts, moved: Exchange, top: TopRows) -> dict[str, dict[str, SwapCell]]:
    own = Counts(
        incumbent.tp - moved.lost,
        incumbent.fp - moved.false_alarms_removed,
        moved.gained,
        moved.false_alarms_added,
    )
    return {
        "own_thresholds": _cells(incumbent, own),
        "equal_budget": _cells(incumbent, top.flagged(incumbent.flagged)),
    }


def _cells(incumbent: Counts, flagged: Counts) -> dict[str, SwapCell]:
    """`flagged` is the part of each of the incumbent's cells that the challenger flags."""

    def cell(positives: float, negatives: float) -> SwapCell:
        # What is left of a difference of equal sums of weights is no row.
        positives, negatives = (
            float(one) if one > 1e-12 * incumbent.total else 0.0 for one in (positives, negatives)
        )
        return SwapCell(positives + negatives, positives, float(ratio(positives, positives + negatives)))

    return {
        "both": cell(flagged.tp, flagged.fp),
        "incumbent_only": cell(incumbent.tp - flagged.tp, incumbent.fp - flagged.fp),
        "challenger_only": cell(flagged.fn, flagged.tn),
        "neither": cell(incumbent.fn - flagged.fn, incumbent.tn - flagged.tn),
    }
