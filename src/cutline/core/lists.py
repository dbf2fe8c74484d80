"""Validated lists of scored items, one for each query."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from cutline.core.arrays import Floats, Ints
from cutline.core.cases import Levels

_BLOCK = 1 << 15  # rows and queries that are ranked while they are in the cache


@dataclass(frozen=True)
class Lists:
    """Rows come query by query. An item is relevant where its gain is above 0."""

    sizes: Ints  # of each query's list; 0 for a query that only the truth has
    gain: Floats
    scores: dict[str, Floats]  # by model
    wanted_query: Ints  # ascending: the query of each relevant item, listed or not
    wanted_gain: Floats
    groups: dict[str, Levels] = field(default_factory=dict)  # by column, with a code for each query

    @cached_property
    def starts(self) -> Ints:
        """Each query's first row, and the end of the last."""
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def query(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes), dtype=np.min_scalar_type(len(self.sizes))), self.sizes)

    def blocks(self) -> Iterator["Lists"]:
        """Runs of whole queries."""
        filled = np.cumsum(self.sizes + 1) // _BLOCK
        edges = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(self.sizes)]
        for first, end in pairwise(edges):
            rows = slice(self.starts[first], self.starts[end])
            wanted = slice(*self.wanted_query.searchsorted([first, end]))
            scores = {model: column[rows] for model, column in self.scores.items()}
            yield Lists(
                self.sizes[first:end],
                self.gain[rows],
                scores,
                self.wanted_query[wanted] - first,
                self.wanted_gain[wanted],
            )
