"""The leading metrics for each group of queries."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cutline.analysis.rank.means import mean_estimate, means_of
from cutline.analysis.rank.result import QueryGroup
from cutline.core.arrays import Floats, Ints
from cutline.core.estimate import Estimate
from cutline.core.groups import members, scoped
from cutline.core.list_metrics import Ties, Yardstick
from cutline.core.lists import Lists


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
        Yardstick(lists).wanted,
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
        yardstick, ties = Yardstick(block), Ties.ranked(block, block.scores[model])
        blocks.append([yardstick.measure(name, ties) for name in names])
    return dict(zip(names, np.hstack(blocks), strict=True))
