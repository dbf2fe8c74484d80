"""Influence functions (Hampel 1974, JASA): how much each row moves a metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.stats.arrays import Bools, Floats, Ints, Values, ratio, search_sorted
from cutline.stats.counts import Counts
from cutline.stats.metrics import Metric
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases


def cell_gradient(metric: Metric, at: Points) -> Counts:
    """What one more unit of weight in each cell does to a metric of the four counts."""
    return Counts(*np.moveaxis(at.gradient(metric.value), -1, 0)[:4])


@dataclass(frozen=True)
class Placements:
    """A batch's rows on the curve of all rows. Even steps lie between thresholds, and odd ones on them."""

    cases: Cases
    ranking: Ranking
    negative_unit: float = 0.0  # the weight of a typical sampling unit among the negatives

    @cached_property
    def steps(self) -> Ints:
        rising = self.ranking.thresholds[::-1]
        return 2 * len(rising) - search_sorted(np.ascontiguousarray(rising), self.cases.score)

    def among_top(self, rows: float) -> Values:
        """The share of each row that is flagged when `rows` are, a step across the edge being shared out."""
        flagged = np.add(*self.ranking.corners)
        return np.nan_to_num(ratio(rows - flagged[:-1], np.diff(flagged))).clip(0, 1).take(self.steps)

    def of(self, name: str) -> Floats:
        """The influence that a `Metric` names."""
        base, _, fpr = name.partition("@")
        influence: Floats = self.partial_auc(float(fpr)) if fpr else getattr(self, base)()
        return influence

    def influences(self) -> dict[str, Floats]:
        return {"roc_auc": self.roc_auc(), "average_precision": self.average_precision()}

    def roc_auc(self) -> Floats:
        """The placements of DeLong, DeLong and Clarke-Pearson (1988, Biometrics), around their mean."""
        ranking = self.ranking
        tp, fp = ((side[1:] + side[:-1]) / 2 for side in ranking.corners)
        return self._by_class(
            (1 - fp / ranking.negatives - ranking.roc_auc) / ranking.positives,
            (tp / ranking.positives - ranking.roc_auc) / ranking.negatives,
        )

    def partial_auc(self, fpr: float) -> Floats:
        """Standardised, as the metric is."""
        ranking = self.ranking
        mean, of_positives, of_negatives = ranking.partial_placements(fpr)
        sides = (of_positives - mean) / ranking.positives, (of_negatives - mean) / ranking.negatives
        return self._by_class(*(side / (2 - fpr) for side in sides))

    def average_precision(self) -> Floats:
        """A row moves the precision at every threshold that flags it, and a positive adds its own.

        A heavy negative near the top does more than its slope says, so it counts as leaving it out would.
        """
        ranking = self.ranking
        flagged = ranking.tp + ranking.fp
        without = flagged - np.minimum(ranking.fp, self.negative_unit)
        pulls = ranking.fp / flagged**2, ranking.tp / (flagged * without)
        raised, lowered = (np.cumsum((ranking.gained * pull)[::-1])[::-1] for pull in pulls)
        own = ranking.tp / flagged - ranking.average_precision
        steps = (np.append(np.repeat(side, 2), 0) / ranking.positives for side in (own + raised, -lowered))
        return self._by_class(*steps)

    def _by_class(self, of_positives: Floats, of_negatives: Floats) -> Floats:
        return np.concatenate((of_negatives, of_positives)).take(
            self.steps + len(of_negatives) * self.cases.positive
        )


def by_cell(positive: Bools, flagged: Values, amounts: Counts) -> Values:
    """Each row's amount, by the cell that it falls in. `flagged` is a share from 0 to 1."""
    passed: Values = np.where(positive, amounts.fn, amounts.tn)
    return passed + flagged * (np.where(positive, amounts.tp, amounts.fp) - passed)
