"""The confusion matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cutline.core.additive import Summed
from cutline.core.arrays import Values


@dataclass(frozen=True)
class Counts(Summed):
    """Numbers, or arrays whose axes are thresholds, segments, classes, periods or resamples."""

    tp: Values
    fp: Values
    fn: Values
    tn: Values

    def __iter__(self) -> Iterator[Values]:
        return iter((self.tp, self.fp, self.fn, self.tn))

    def map(self, change: Callable[[Values], Values]) -> "Counts":
        return Counts(*map(change, self))

    def plain(self) -> "Counts":
        """One point's counts as Python numbers, whole where they are whole."""
        return self.map(lambda cell: int(cell) if cell == int(cell) else float(cell))

    @property
    def positives(self) -> Values:
        return self.tp + self.fn

    @property
    def negatives(self) -> Values:
        return self.fp + self.tn

    @property
    def flagged(self) -> Values:
        return self.tp + self.fp

    @property
    def total(self) -> Values:
        return self.positives + self.negatives
