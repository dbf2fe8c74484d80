"""Each metric's mean over queries: for every model, for a random order, and for two models' difference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.evaluate.compare.differences import PairedTest
from cutline.schema.rank import QueryGroup
from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Floats, Ints
from cutline.stats.curve import curve_of
from cutline.stats.distributions import Estimate, StudentT
from cutline.stats.groups import members, scoped
from cutline.stats.influence import Placements
from cutline.stats.lists import IdealLists, Lists, Ties
from cutline.stats.means import Mean
from cutline.stats.metrics import METRICS
from cutline.stats.rows import Cases

SCORE = METRICS["f1"]  # the traits of any figure from 0 to 1


@dataclass(frozen=True)
class ListMeans(Mergeable):
    models: dict[str, dict[str, Mean]]
    shuffled: dict[str, Mean]
    changes: dict[str, Mean]  # from the first model to the second
    without_relevant: int

    @staticmethod
    def of(lists: Lists, names: Sequence[str]) -> "ListMeans":
        yardstick = IdealLists(lists)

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

    def contest(self, name: str) -> PairedTest:
        """The paired t-test over queries, with one more query at the far end for each limit."""
        change, challenger = self.changes[name], list(self.models)[-1]
        pairs = max(change.weight * (change.weight - 1), 1)
        error = math.sqrt((change.scatter if change.scatter > 1e-12 else 1) / pairs)
        plain = StudentT(change.value, error, change.weight)
        old, new = (means[name].value for means in self.models.values())
        return PairedTest(challenger, name, SCORE, change.value, change.of_differences(-old, new), plain)


def mean_estimate(mean: Mean, confidence: float) -> Estimate:
    if not mean.weight:
        return Estimate(math.nan, reason="no_order")
    return Estimate.within(mean.value, mean.of_shares(), confidence, SCORE.range)


def means_of(values: dict[str, Floats]) -> dict[str, Mean]:
    return {name: Mean.of(one[~np.isnan(one)]) for name, one in values.items()}


def overall_auc(lists: Lists) -> tuple[dict[str, float], PairedTest]:
    """Two models' ROC-AUC over all rows pooled, and its change, each query being one witness."""
    relevant = lists.gain > 0
    curves = {model: curve_of(relevant, scores) for model, scores in lists.scores.items()}
    aucs = {model: curve.roc_auc for model, curve in curves.items()}
    (_, before), (challenger, after) = aucs.items()
    error = math.nan
    if math.isfinite(after):
        old, new = (
            Placements(Cases(relevant, lists.scores[m]), curve).roc_auc() for m, curve in curves.items()
        )
        error = math.sqrt(np.square(np.bincount(lists.query, new - old)).sum())
    distribution = StudentT(after - before, error, int(np.count_nonzero(lists.sizes)))
    return aucs, PairedTest(challenger, "overall_auc", SCORE, after - before, distribution)


def query_groups(lists: Lists, names: Sequence[str], confidence: float) -> dict[str, list[QueryGroup]]:
    """A query is often one person, so it is by their queries that groups count as small."""
    groups = {
        column: scoped(column, members(column, levels), len, np.append)
        for column, levels in lists.groups.items()
    }
    if not groups:
        return {}
    values, wanted = (
        {model: _by_query(lists, model, names) for model in lists.scores},
        IdealLists(lists).wanted,
    )

    def group(scope: dict[str, Any], queries: Ints) -> QueryGroup:
        without = int(np.count_nonzero(wanted[queries] == 0))
        if without == len(queries):
            models = {m: dict.fromkeys(names, Estimate(math.nan, reason="no_positives")) for m in values}
        else:
            means = {m: means_of({name: own[name][queries] for name in names}) for m, own in values.items()}
            models = {
                m: {name: mean_estimate(own[name], confidence) for name in names} for m, own in means.items()
            }
        return QueryGroup(scope, len(queries), without, models)

    return {column: [group(*one) for one in parts] for column, parts in groups.items()}


def _by_query(lists: Lists, model: str, names: Sequence[str]) -> dict[str, Floats]:
    blocks = []
    for block in lists.blocks():
        yardstick, ties = IdealLists(block), Ties.ranked(block, block.scores[model])
        blocks.append([yardstick.measure(name, ties) for name in names])
    return dict(zip(names, np.hstack(blocks), strict=True))
