"""What a report remembers of its data: enough to test other rows for drift, and nothing of any one row."""

from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Decimal
from typing import Literal

import numpy as np

from cutline.core.arrays import Floats, ratio, sort_with_order
from cutline.core.cases import Levels
from cutline.core.sample import Sample
from cutline.core.side_columns import (
    FEWEST_ROWS,
    Opaque,
    SideColumn,
    count_distinct,
    level_sizes,
    missing_in,
)
from cutline.core.sorted_scores import running_sum

MOST_LEVELS = 100
COMMON_SHARE = 0.05  # a value that so many rows have is no one row's, and is saved as it is
_SAVED_STEPS, _FINE_STEPS = 100, 2_000


@dataclass(frozen=True)
class ColumnProfile:
    """Shares other than `missing` are of the rows that have a value."""

    kind: Literal["numbers", "levels", "opaque"]
    missing: float
    distinct: int
    quantiles: list[float] = field(default_factory=list)
    below: list[float] = field(default_factory=list)  # the share under each quantile
    at_most: list[float] = field(default_factory=list)  # and up to it, which differs by its ties
    levels: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    effective_rows: float
    alert_rate: float
    positive_rate: float
    score: ColumnProfile
    columns: dict[str, ColumnProfile] = field(default_factory=dict)


class Distribution:
    """The values that a column of numbers has, in order."""

    def __init__(self, column: Floats, weight: Floats | None) -> None:
        if (missing := np.isnan(column)).any():
            column, weight = column[~missing], None if weight is None else weight[~missing]
        if weight is None:
            self.values, sums = np.sort(column), np.arange(len(column) + 1.0)
        else:
            self.values, order = sort_with_order(column)
            sums = running_sum(weight[order])
        self._shares: Floats = ratio(sums, sums[-1])

    def quantiles(self, steps: int) -> Floats:
        return self.values[self._shares[1:].searchsorted(np.arange(1, steps) / steps)]

    def share(self, edges: Floats, side: Literal["left", "right"]) -> Floats:
        """Under each edge or, from the right, up to it."""
        return self._shares[self.values.searchsorted(edges, side=side)]


def profile_of(sample: Sample, *, saved: bool = True) -> Profile:
    """A profile that is `saved` has rounded quantiles, about ten rows apart or more; any other is finer."""
    return Profile(
        effective_rows=sample.effective_rows,
        alert_rate=sample.share(sample.flagged),
        positive_rate=sample.share(sample.cases.positive),
        score=_column(sample.cases.score, sample, saved),
        columns={name: _column(column, sample, saved) for name, column in sample.columns.items()},
    )


def _column(column: SideColumn, sample: Sample, saved: bool) -> ColumnProfile:
    absent = missing_in(column)
    missing = sample.share(absent)
    if isinstance(column, Opaque):
        return ColumnProfile("opaque", missing, count_distinct(column.ids[~absent]))
    if isinstance(column, Levels):
        rows, sizes = level_sizes(column), level_sizes(column, sample.weight)
        common = [
            code for code in np.argsort(-sizes, kind="stable")[:MOST_LEVELS] if rows[code] >= FEWEST_ROWS
        ]
        levels = {column.names[code]: float(sizes[code] / sizes.sum()) for code in common}
        return ColumnProfile("levels", missing, int(np.count_nonzero(rows)), levels=levels)
    spread = Distribution(column, sample.weight)
    values = spread.values
    steps = min(_SAVED_STEPS, len(values) // FEWEST_ROWS) if saved else _FINE_STEPS * bool(len(values))
    edges = np.unique(spread.quantiles(steps))
    quantiles = _rounded(edges, spread, steps) if saved else edges.tolist()
    edges = np.array(quantiles, values.dtype)
    below, at_most = (spread.share(edges, side).round(6).tolist() for side in ("left", "right"))
    distinct = int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
    return ColumnProfile("numbers", missing, distinct, quantiles, below, at_most)


def _rounded(edges: Floats, spread: Distribution, steps: int) -> list[float]:
    """Each edge rounded up, by no more than about a hundredth of the rows, so that it is no row's value."""
    gaps = np.diff(edges.astype(np.float64), prepend=-np.inf, append=np.inf)
    room = np.minimum(gaps[:-1], gaps[1:]) if len(edges) > 1 else np.abs(edges)
    shares = spread.share(edges, "right") - spread.share(edges, "left")
    rounded = set()
    for edge, gap, share in zip(edges, room * (steps / _SAVED_STEPS), shares, strict=True):
        number = Decimal(str(edge))
        if 0 < gap < np.inf and (share < COMMON_SHARE or share * len(spread.values) < FEWEST_ROWS):
            number = number.quantize(Decimal(1).scaleb(Decimal(str(gap)).adjusted()), ROUND_CEILING)
        rounded.add(float(number) + 0.0)
    return sorted(rounded)
