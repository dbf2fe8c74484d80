"""The first pass over the rows: their size and range, and where to cut."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from cutline.core.additive import MergedBy, Summed
from cutline.core.arrays import Floats, pick
from cutline.core.cases import Cases


@dataclass(frozen=True)
class Survey(Summed):
    rows: int
    positives: int
    positive_scores: Annotated[Floats, MergedBy(np.union1d)]
    lowest: Annotated[float, MergedBy(min)]
    highest: Annotated[float, MergedBy(max)]
    first: Annotated[np.datetime64 | None, MergedBy(min)]
    last: Annotated[np.datetime64 | None, MergedBy(max)]
    has_entities: Annotated[bool, MergedBy(max)]

    @staticmethod
    def of(cases: Cases) -> "Survey":
        scores = pick(cases.score, cases.positive)
        times = cases.time if len(cases) else None
        return Survey(
            rows=len(cases),
            positives=len(scores),
            positive_scores=np.unique(scores),
            lowest=float(cases.score.min(initial=np.inf)),
            highest=float(cases.score.max(initial=-np.inf)),
            first=None if times is None else times.min(),
            last=None if times is None else times.max(),
            has_entities=cases.entity is not None,
        )

    @property
    def days(self) -> int | None:
        """The days from the first row to the last, a started day counting as one."""
        if self.first is None or self.last is None:
            return None
        return int((self.last - self.first) // np.timedelta64(1, "D")) + 1

    @property
    def in_probability_range(self) -> bool:
        return self.lowest >= 0 and self.highest <= 1
