"""The first pass over the rows: their size and range, and where to cut."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from cutline.core.additive import MergedBy, Summed
from cutline.core.arrays import Floats, Ints, Times, pick
from cutline.core.cases import Cases

MOST_SCORES = 1 << 20  # distinct scores of positives; up to here, every one is a cut point
QUANTILES = 100_000
ENDS = 10_000
LONG_HOLE = 7  # times the usual gap between days that have rows
SURE_HOLE = 100  # rows that should have been in it; sparse data has long gaps by chance


@dataclass(frozen=True)
class Cuts:
    """The positives' distinct scores, ascending or, where there are too many, quantiles and both ends.

    The quantiles are the scores with the smallest hashes: a fair sample, whatever the batches were.
    """

    scores: Floats
    exact: bool = True

    @staticmethod
    def of(scores: Floats, exact: bool = True) -> "Cuts":
        scores = np.unique(scores)
        if exact and len(scores) <= MOST_SCORES:
            return Cuts(scores)
        hashes = np.add(scores, 0.0, dtype=np.float64).view(np.uint64)  # adding turns -0.0 into 0.0
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
            hashes ^= hashes >> 33
            hashes *= np.uint64(factor)
        kept = hashes <= np.partition(hashes, QUANTILES - 1)[QUANTILES - 1]
        kept[:ENDS] = kept[-ENDS:] = True
        return Cuts(scores[kept], exact=False)

    def __add__(self, other: "Cuts") -> "Cuts":
        return Cuts.of(np.concatenate((self.scores, other.scores)), self.exact and other.exact)


@dataclass(frozen=True)
class Survey(Summed):
    rows: int
    positives: int
    cuts: Cuts
    lowest: Annotated[float, MergedBy(min)]
    highest: Annotated[float, MergedBy(max)]
    first: Annotated[np.datetime64 | None, MergedBy(min)]
    last: Annotated[np.datetime64 | None, MergedBy(max)]
    dates: Annotated[Ints | None, MergedBy(np.union1d)]  # the days that have rows
    has_entities: Annotated[bool, MergedBy(max)]

    @staticmethod
    def of(cases: Cases) -> "Survey":
        scores = pick(cases.score, cases.positive)
        times = cases.time if len(cases) else None
        return Survey(
            rows=len(cases),
            positives=len(scores),
            cuts=Cuts.of(scores),
            lowest=float(cases.score.min(initial=np.inf)),
            highest=float(cases.score.max(initial=-np.inf)),
            first=None if times is None else times.min(),
            last=None if times is None else times.max(),
            dates=None if times is None else _days_with_rows(times),
            has_entities=cases.entity is not None,
        )

    @property
    def positive_scores(self) -> Floats:
        return self.cuts.scores

    @cached_property
    def days(self) -> int | None:
        """The days from the first row to the last, a started day counting as one.

        A long hole counts as a usual gap, or one mistyped year would shrink every daily figure.
        """
        if self.first is None or self.last is None or self.dates is None:
            return None
        gaps = np.diff(self.dates, prepend=self.dates[0] - 1)
        usual = np.quantile(gaps, 0.5, method="lower")
        rows_expected = gaps / usual * self.rows / len(gaps)
        holes = gaps[(gaps > LONG_HOLE * usual) & (rows_expected > SURE_HOLE)] - usual
        return max(int((self.last - self.first) // np.timedelta64(1, "D")) + 1 - int(holes.sum()), 1)

    @property
    def in_probability_range(self) -> bool:
        return self.lowest >= 0 and self.highest <= 1


def _days_with_rows(times: Times) -> Ints:
    """Ascending days since 1970. Marking them is several times faster than `np.unique`."""
    days = times.astype("datetime64[D]").view(np.int64)
    first = days.min()
    seen = np.zeros(days.max() - first + 1, dtype=bool)
    seen[days - first] = True
    found: Ints = np.flatnonzero(seen) + first
    return found
