"""Each metric's mean over queries: for every model, for a random order, and for two models' difference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.analysis.differences import Contest
from cutline.core.additive import Summed
from cutline.core.arrays import Floats
from cutline.core.cases import Cases
from cutline.core.curve import curve_of
from cutline.core.estimate import Estimate
from cutline.core.list_metrics import Ties, Yardstick
from cutline.core.lists import Lists
from cutline.core.means import Mean, StudentSpread
from cutline.core.metrics import METRICS
from cutline.core.paired import Placed

SCORE = METRICS["f1"]  # the traits of any figure from 0 to 1


@dataclass(frozen=True)
class ListMeans(Summed):
    models: dict[str, dict[str, Mean]]
    shuffled: dict[str, Mean]
    changes: dict[str, Mean]  # from the first model to the second
    without_relevant: int

    @staticmethod
    def of(lists: Lists, names: Sequence[str]) -> "ListMeans":
        yardstick = Yardstick(lists)

        def measured(ties: Ties) -> dict[str, Floats]:
            return {name: yardstick.measure(name, ties) for name in names}

        values = {model: measured(Ties.ranked(lists, scores)) for model, scores in lists.scores.items()}
        first, *others = values.values()
        return ListMeans(
            {model: means_of(found) for model, found in values.items()},
            means_of(measured(Ties.shuffled(lists))),
            means_of({name: second[name] - first[name] for second in others for name in names}),
            int(np.count_nonzero(yardstick.wanted == 0)),
        )

    def contest(self, name: str) -> Contest:
        """The paired t-test over queries, with one more query at the far end for each limit."""
        change, challenger = self.changes[name], list(self.models)[-1]
        pairs = max(change.weight * (change.weight - 1), 1)
        error = math.sqrt((change.scatter if change.scatter > 1e-12 else 1) / pairs)
        plain = StudentSpread(change.value, error, change.weight)
        old, new = (means[name].value for means in self.models.values())
        return Contest(challenger, name, SCORE, change.value, change.of_differences(-old, new), plain)


def mean_estimate(mean: Mean, confidence: float) -> Estimate:
    if not mean.weight:
        return Estimate(math.nan, reason="no_order")
    return Estimate.within(mean.value, mean.of_shares(), confidence, SCORE.range)


def means_of(values: dict[str, Floats]) -> dict[str, Mean]:
    return {name: Mean.of(one[~np.isnan(one)]) for name, one in values.items()}


def overall_auc(lists: Lists) -> tuple[dict[str, float], Contest]:
    """Two models' ROC-AUC over all rows pooled, and its change, each query being one witness."""
    relevant = lists.gain > 0
    curves = {model: curve_of(relevant, scores) for model, scores in lists.scores.items()}
    aucs = {model: curve.roc_auc for model, curve in curves.items()}
    (_, before), (challenger, after) = aucs.items()
    error = math.nan
    if math.isfinite(after):
        old, new = (Placed(Cases(relevant, lists.scores[m]), curve).roc_auc() for m, curve in curves.items())
        error = math.sqrt(np.square(np.bincount(lists.query, new - old)).sum())
    spread = StudentSpread(after - before, error, int(np.count_nonzero(lists.sizes)))
    return aucs, Contest(challenger, "overall_auc", SCORE, after - before, spread)
