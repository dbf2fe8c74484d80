"""The first pass over the rows: their size and range, and where to cut."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from cutline.core.additive import MergedBy, Summed
from cutline.core.arrays import Floats, pick
from cutline.core.cases import Cases
from cutline.core.days import Calendar, DailyRows

MOST_SCORES = 1 << 20  # distinct scores of positives; up to here, every one is a cut point
QUANTILES = 100_000
ENDS = 10_000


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
    daily: DailyRows | None
    has_entities: Annotated[bool, MergedBy(max)]

    @staticmethod
    def of(cases: Cases) -> "Survey":
        scores = pick(cases.score, cases.positive)
        times = cases.time if len(cases) else None
        counts = cases.weight if cases.weights_are_counts else None
        return Survey(
            rows=len(cases),
            positives=len(scores),
            cuts=Cuts.of(scores),
            lowest=float(cases.score.min(initial=np.inf)),
            highest=float(cases.score.max(initial=-np.inf)),
            first=None if times is None else times.min(),
            last=None if times is None else times.max(),
            daily=None if times is None else DailyRows.of(times, counts),
            has_entities=cases.entity is not None,
        )

    @property
    def positive_scores(self) -> Floats:
        return self.cuts.scores

    @cached_property
    def calendar(self) -> Calendar | None:
        if self.first is None or self.last is None or self.daily is None:
            return None
        return Calendar.of(self.daily, self.first, self.last)

    @property
    def days(self) -> int | None:
        return self.calendar.days if self.calendar else None

    @property
    def mean_days(self) -> float | None:
        return self.calendar.mean_days if self.calendar else None

    @property
    def is_clustered(self) -> bool:
        return self.has_entities or self.daily is not None

    @property
    def in_probability_range(self) -> bool:
        return self.lowest >= 0 and self.highest <= 1
