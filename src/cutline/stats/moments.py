"""Sums over entities and days, from which the variance of any figure under the sampling design follows.

A figure is linearised: each row has an influence on it. Rows that may err together have theirs added up
before squaring. This is the Taylor-series, or sandwich, variance of survey sampling (Binder 1983,
International Statistical Review).
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Floats, Values, ratio


@dataclass(frozen=True)
class Moments(Mergeable):
    """Of one figure's influence. Each is `None` where the design has no such clusters."""

    rows: Values  # the sum of squares
    days: Floats | None = None  # each day's sum, along the last axis
    entities: Values = None  # the sum of the entities' squares
    aligned: Values = None  # the same, were the rows of each entity all to pull one way
    absolute: Values = None  # the sum of absolute values
    entity_days: Values = None  # the sum of squares of each entity's single days
    of_negatives: Values = 0.0  # the part of `rows` that they have, where that is known

    def scaled(self, factor: float) -> "Moments":
        """Of a figure that is `factor` times this one."""
        factors = {"days": factor, "absolute": abs(factor)}
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return Moments(**{name: factors.get(name, factor**2) * part for name, part in parts.items()})


@dataclass(frozen=True)
class CellMoments(Mergeable):
    """Of the confusion matrix's cells, in the order of `Points.totals`. Thresholds are the leading axes."""

    sums: Floats
    squares: Floats
    days: Floats | None = None  # cells by days
    entities: Floats | None = None  # cells by cells
    entity_days: Floats | None = None
    products: Floats | None = None  # as `squares`, of each cell's two sums of money, where it has two

    def __getitem__(self, thresholds: Values) -> "CellMoments":
        parts: list[Values] = [getattr(self, item.name) for item in fields(self)]
        taken: list[Values] = [None if one is None else one[thresholds] for one in parts]
        return CellMoments(*taken)

    @staticmethod
    def stacked(parts: Sequence["CellMoments"]) -> "CellMoments":
        def stack(name: str) -> Values:
            return (
                None if getattr(parts[0], name) is None else np.stack([getattr(one, name) for one in parts])
            )

        return CellMoments(*(stack(item.name) for item in fields(CellMoments)))

    def variance(self, gradient: Floats) -> Values:
        """Of a figure that has this `gradient` by the cells, were the rows independent."""
        rows = (gradient**2 * self.squares).sum(-1)
        if self.products is None:
            return rows
        return np.maximum(rows + 2 * (gradient[..., 4:8] * gradient[..., 8:12] * self.products).sum(-1), 0)

    def along(self, gradient: Floats) -> Moments:
        """Of a figure that has this `gradient` by the cells."""
        rows = self.variance(gradient)
        days = None if self.days is None else np.einsum("...i,...ij->...j", gradient, self.days)
        if self.entities is None:
            return Moments(rows, days)
        # A total is one for so many rows, so an entity counts by how far it is from the mean for its size.
        is_weight = np.arange(self.sums.shape[-1]) < 4
        mean = ratio((gradient * self.sums).sum(-1), self.sums @ is_weight)
        centred = gradient - np.nan_to_num(mean)[..., None] * is_weight
        size = np.abs(centred)
        entity_days = None if self.entity_days is None else _quadratic(self.entity_days, centred)
        entities, aligned = _quadratic(self.entities, centred), _quadratic(self.entities, size)
        of_negatives = (gradient**2 * self.squares)[..., 1::2].sum(-1)
        return Moments(rows, days, entities, aligned, (size * self.sums).sum(-1), entity_days, of_negatives)

    def entity_size(self, chosen: Floats) -> Values:
        """Of the rows in the `chosen` of the four cells: how many share a typical one's entity."""
        if self.entities is None:
            return 1.0
        return np.fmax(
            ratio(_quadratic(self.entities[..., :4, :4], chosen), self.squares[..., :4] @ chosen), 1
        )

    def entity_count(self, chosen: Floats) -> Values:
        """Kish's effective number of entities among them."""
        assert self.entities is not None
        return np.fmax(
            ratio((self.sums[..., :4] @ chosen) ** 2, _quadratic(self.entities[..., :4, :4], chosen)), 1
        )


def _quadratic(products: Floats, vector: Floats) -> Values:
    return np.einsum("...i,...ij,...j", vector, products, vector)
