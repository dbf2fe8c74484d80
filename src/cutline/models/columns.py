"""What the feature columns are like: their distinct values, and which of them move together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cutline.io.cells.categories import as_text
from cutline.models.frame import Frame
from cutline.stats.arrays import Ints, ratio

STRONG = 0.8  # rank correlation
FEWEST_ROWS = 30
MOST_ROWS = 5000


@dataclass(frozen=True)
class Columns:
    codes: list[Ints]  # each row's rank among the distinct values, from 1; 0 is missing
    ordered: list[int]  # the places of the columns whose order means something

    @staticmethod
    def of(frame: Frame) -> "Columns":
        columns = [frame.column(place) for place in range(len(frame.names))]
        ordered = [
            place
            for place, column in enumerate(columns)
            if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean
        ]
        plain = {str(i): column if i in ordered else as_text(column) for i, column in enumerate(columns)}
        ranks = pl.DataFrame(plain).select(pl.all().rank("dense").fill_null(0))
        return Columns([column.to_numpy() for column in ranks], ordered)

    def distinct(self, place: int) -> int:
        return int(self.codes[place].max())

    def correlated(self, groups: Sequence[Sequence[int]], rng: np.random.Generator) -> list[list[int]]:
        """Sets of strongly correlated columns, unless one of the `groups` already holds the whole set."""
        rows = len(self.codes[0])
        if rows < FEWEST_ROWS or len(self.ordered) < 2:
            return []
        sample = rng.choice(rows, min(rows, MOST_ROWS), replace=False)
        ranks = np.array([self.codes[place][sample] for place in self.ordered], dtype=np.float64)
        present = ranks > 0
        means = np.nan_to_num(ratio(ranks.sum(axis=1), present.sum(axis=1)))
        ranks = (ranks - means[:, None]) * present
        products = ranks @ ranks.T
        strong = products**2 > STRONG**2 * np.outer(np.diag(products), np.diag(products))
        sets = {place: {place} for place in self.ordered}
        for one, other in np.argwhere(np.triu(strong, 1)):
            joined = sets[self.ordered[one]] | sets[self.ordered[other]]
            sets |= dict.fromkeys(joined, joined)
        distinct = sorted({tuple(sorted(places)) for places in sets.values() if len(places) > 1})
        return [list(one) for one in distinct if not any(set(one) <= set(group) for group in groups)]
