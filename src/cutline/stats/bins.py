"""Bins of a numeric column, with round edges near its quantiles. The method is our own."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cutline.language.numbers import exact
from cutline.stats.arrays import Floats, Ints
from cutline.stats.rows import Levels

BINS = 5  # few, so that each keeps enough of a rare class
SLACK = 0.05  # of the rows: how far an edge may move from its quantile in order to be round
MOST_BUCKETS = 1 << 14  # far more than the slack needs, and few enough for every batch to return


@dataclass(frozen=True)
class ValueHistogram:
    """Counts of the finite values, with as many of their last bits dropped as leave `MOST_BUCKETS`.

    That number depends on the set of values alone, so no order or batching of the rows changes the result.
    """

    values: Floats  # rising
    counts: Ints
    dropped: int = 0  # bits

    @staticmethod
    def of(values: Floats) -> "ValueHistogram":
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        return ValueHistogram(distinct.astype(np.float64), counts)._coarsened()

    def __add__(self, other: "ValueHistogram") -> "ValueHistogram":
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        order = np.argsort(values)
        return ValueHistogram(values[order], counts[order], max(self.dropped, other.dropped))._coarsened()

    def _coarsened(self) -> "ValueHistogram":
        for dropped in range(self.dropped, 53, 2):  # a float has 52 bits after its exponent
            values = (self.values.view(np.int64) >> dropped << dropped).view(np.float64) + 0.0
            is_first = np.append(True, values[1:] != values[:-1])[: len(values)]
            if np.count_nonzero(is_first) <= MOST_BUCKETS:
                break
        firsts = np.flatnonzero(is_first)
        return ValueHistogram(values[firsts], np.add.reduceat(self.counts, firsts), dropped)

    def edges(self) -> tuple[float, ...]:
        """Fewer than `BINS` need, where one value fills several. None is the least or the greatest value.

        >>> ValueHistogram.of(np.linspace(18, 80, 1000)).edges()
        (30.0, 40.0, 55.0, 70.0)
        """
        below = self.counts.cumsum()[:-1] / self.counts.sum()  # the share under each gap between values
        edges, reached = [], 0.0
        for quantile in np.arange(1, BINS) / BINS if len(below) else ():
            gap = int(np.abs(below - quantile).argmin())
            # A very common value, such as 0, gets an edge right beside it.
            is_common = self.counts[gap : gap + 2].max() > self.counts.sum() / BINS
            slack = 0 if is_common else SLACK
            if below[gap] - slack > reached:
                first, last = np.flatnonzero(np.abs(below - below[gap]) <= slack)[[0, -1]]
                edges.append(_roundest(*self.values[[first, last + 1, gap + 1]]))
                reached = below[last]
        return tuple(edges)


def _roundest(low: float, high: float, wanted: float) -> float:
    """In (`low`, `high`]: a multiple of the largest of …, 10, 5, 1, 0.5, …, as near as may be to `wanted`."""
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 17, -300), -1):
        for digit in (5, 1):
            steps = math.floor(wanted / (digit * 10.0**power))
            near = (float(f"{(steps + more) * digit}e{power}") for more in (-1, 0, 1))
            if fitting := [one for one in near if low < one <= high]:
                return min(fitting, key=lambda one: abs(one - wanted))
    return float(high)


def binned(values: Floats, edges: tuple[float, ...]) -> Levels:
    """A value equal to an edge, at the column's own precision, belongs to the bin above. NaN is missing."""
    with np.errstate(over="ignore"):
        codes = np.searchsorted(np.array(edges).astype(values.dtype), values, side="right").astype(np.int32)
    codes[np.isnan(values)] = -1
    ends = dict(zip(_names(edges), pairwise((-math.inf, *edges, math.inf)), strict=True))
    return Levels(codes, tuple(ends), bounds=ends)


def _names(edges: tuple[float, ...]) -> list[str]:
    texts = list(map(exact, edges))
    return [f"< {texts[0]}", *(f"[{low}, {high})" for low, high in pairwise(texts)), f"≥ {texts[-1]}"]
