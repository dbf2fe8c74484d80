"""Korn-Graubard intervals: as wide as the errors within entities turn out to need, and no wider."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import special

from cutline.core.additive import MergedBy, Summed
from cutline.core.arrays import Floats, order_by_key
from cutline.core.cases import Cases
from cutline.core.counts import Counts
from cutline.core.metrics import Metric
from cutline.core.points import Points
from cutline.core.total import Total


@dataclass(frozen=True)
class Clustering(Summed):
    """Second moments of the four cells at one threshold."""

    between_entities: Floats  # 4 × 4
    between_rows: Floats  # its diagonal, were each row an entity
    largest: Annotated[Floats, MergedBy(np.maximum)]  # the most that one entity has in each cell
    entities: int  # those with a positive

    @staticmethod
    def of(cases: Cases, threshold: float) -> "Clustering":
        assert cases.entity is not None
        order = order_by_key(cases.entity)
        grouped = cases.entity[order]
        entity = np.cumsum(np.append(False, grouped[1:] != grouped[:-1]))[: len(order)]
        flagged = cases.flagged(threshold)
        cell = (2 * (~flagged).view(np.uint8) + (~cases.positive).view(np.uint8))[order]
        weight = None if cases.weight is None else cases.weight[order]
        size = 4 * (int(entity.max(initial=0)) + 1)
        sums = np.bincount(4 * entity + cell, weight, size).reshape(-1, 4).astype(np.float64)
        squares = np.bincount(cell, None if weight is None else weight**2, 4).astype(np.float64)
        entities = int(np.count_nonzero(sums[:, 0] + sums[:, 2]))
        return Clustering(sums.T @ sums, squares, sums.max(axis=0), entities)

    def measured(self, metric: Metric, at: Points, alpha: float) -> Points:
        """`at` with the design effect that `metric` shows. Where it shows none, `at` stays cautious."""
        if metric.needs or metric.is_drawn or self.entities < 2:
            return at
        counts = np.array(list(at.counts))
        nudge = 1e-6 * np.maximum(counts, 1e-6 * counts.sum())
        nudged = replace(at, cells=Points.of(Counts(*(counts[:, None] + np.diag(nudge)))).cells)
        slopes = (metric.value(nudged) - metric.value(at)) / nudge
        variance = max(slopes @ self.between_entities @ slopes, slopes**2 @ self.between_rows)
        if not variance > 1e-18:
            return at
        few_entities = (special.stdtrit(self.entities - 1, alpha / 2) / special.ndtri(alpha / 2)) ** 2
        term = few_entities * variance / (slopes**2 @ counts)
        return replace(at, cells=Counts(*map(Total, counts, counts * term, np.maximum(self.largest, term))))
