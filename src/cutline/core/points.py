"""Operating points: all that metrics need to know about one threshold, or an array of them."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Values
from cutline.core.counts import Counts
from cutline.core.ranking import Ranking
from cutline.core.total import Total

DRAWS = 4000


@dataclass(frozen=True)
class Points:
    cells: Counts  # of `Total`s
    money: Counts | None = None  # of `Total`s: what the rows of each cell cost when decided wrongly
    ranking: Ranking | None = None
    ranking_squares: Ranking | None = None  # the same sums of squared weights, where weights differ
    days: Values = None
    beta: float = 1.0
    tiers: tuple[tuple[float, "Points"], ...] = ()  # each tier that has positives, after its weight

    @staticmethod
    def of(counts: Counts, weight: float = 1.0) -> "Points":
        """From independent rows that all have the same `weight`."""
        return Points(counts.map(lambda cell: Total.of_equal_terms(np.asarray(cell, np.float64)[()], weight)))

    @property
    def counts(self) -> Counts:
        return self.cells.map(lambda cell: cell.sum)

    @property
    def effective_rows(self) -> tuple[float, float]:
        """How many independent rows the positives and the negatives are worth."""
        positives, negatives = (
            float(np.max(side.sum**2 / np.maximum(side.squares, np.finfo(float).tiny)))
            for side in (self.cells.positives, self.cells.negatives)
        )
        return positives, negatives

    def top(self, rows: Values) -> "Points":
        """The point where the `rows` highest scores are flagged."""
        assert self.ranking
        positive = self.ranking.positives / self.effective_rows[0]
        negative = self.ranking.negatives / self.effective_rows[1]
        terms = (positive, negative, positive, negative)
        return Points(Counts(*map(Total.of_equal_terms, self.ranking.top(rows), terms)), beta=self.beta)

    def drawn(self, seed: int = 0) -> "Points":
        """Dirichlet(counts + 1/2) draws, up to scale, along a new last axis.

        Each point starts from the same seed, so its draws do not depend on which others come with it.
        """

        def draw(cell: Total, stream: int) -> Total:
            shape, scale = np.broadcast_arrays(*cell.gamma(unseen=0.5))
            draws = [np.random.default_rng((seed, stream)).standard_gamma(one, DRAWS) for one in shape.flat]
            return Total.of_equal_terms(np.reshape(draws, (*shape.shape, DRAWS)) * scale[..., None])

        tiers = tuple((weight, tier.drawn(seed + i)) for i, (weight, tier) in enumerate(self.tiers, 1))
        return replace(self, cells=Counts(*map(draw, self.cells, range(4))), tiers=tiers)
