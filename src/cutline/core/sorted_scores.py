"""The counting kernel: sort one class's scores, then look cut points up in them."""

import numpy as np

from cutline.core.arrays import Floats, Ints, sort_with_order


class SortedScores:
    """Takes `scores` over. Without `keep_order` it sorts values alone, which is several times faster."""

    def __init__(self, scores: Floats, *, keep_order: bool) -> None:
        if keep_order:
            self.scores, self.order = sort_with_order(scores)
        else:
            scores.sort()
            self.scores = scores

    def __len__(self) -> int:
        return len(self.scores)

    def distinct(self) -> tuple[Floats, Ints]:
        """Each score once, highest first, with the number of rows at or above it."""
        starts = np.ones(len(self), dtype=bool)
        np.not_equal(self.scores[1:], self.scores[:-1], out=starts[1:])
        first = np.flatnonzero(starts)[::-1]
        return self.scores[first], len(self) - first

    def reaching(self, cuts: Floats) -> Ints:
        """How many rows score at or above each of the descending `cuts`."""
        return len(self) - self.scores.searchsorted(self._cast(cuts)[::-1])[::-1]

    def exceeding(self, cuts: Floats, reaching: Ints) -> Ints:
        """How many score strictly above. Ties are rare, so only they are searched for again."""
        exceeding = reaching.copy()
        if len(self):
            cuts = self._cast(cuts)
            tied = np.flatnonzero(self.scores.take(len(self) - reaching, mode="clip") == cuts)
            exceeding[tied] = len(self) - self.scores.searchsorted(cuts[tied], side="right")
        return exceeding

    def next_below(self, reaching: Ints) -> Floats:
        """The highest score that each cut leaves unflagged."""
        below = np.full(len(reaching), -np.inf)
        some = reaching < len(self)
        below[some] = self.scores[len(self) - 1 - reaching[some]]
        return below

    def from_top(self, column: Floats) -> Floats:
        """A column of the same rows, highest score first."""
        return column.take(self.order)[::-1]

    def _cast(self, cuts: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return cuts.astype(self.scores.dtype, copy=False)


def running_sum(terms: Floats) -> Floats:
    """Entry k is the sum of the first k terms."""
    sums = np.zeros(len(terms) + 1)
    np.cumsum(terms, dtype=np.float64, out=sums[1:])
    return sums
