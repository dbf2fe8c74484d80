"""What a report remembers of its data: enough to test other rows for drift, and nothing of any one row."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from decimal import ROUND_CEILING, Decimal
from functools import lru_cache
from itertools import compress, repeat
from typing import Literal

import numpy as np

from cutline.io.threads import on_all_cores
from cutline.language.text import normalise
from cutline.schema.diagnosis import ColumnProfile, Profile
from cutline.stats.arrays import Floats, Ints, ratio, run_starts, running_sum, sort_with_order
from cutline.stats.rows import Levels
from cutline.stats.sample import (
    FEWEST_ROWS,
    LONG_CODE,
    Opaque,
    Sample,
    count_distinct,
    level_sizes,
    missing_in,
)

MOST_LEVELS = 100  # of one column, which bounds the size of a report
COMMON_SHARE = 0.05  # a value that so many rows have is no one row's, and is saved as it is
VALUES_PER_BUCKET, MOST_BUCKETS = 5, 50  # several to a bucket, so that a bucket confirms no name
_SAVED_STEPS, _FINE_STEPS = 100, 2_000  # a grid of n quantiles understates a KS distance by at most 1 / n
_POWERS_OF_TEN = np.array([Decimal(1).scaleb(exponent) for exponent in range(-324, 309)])
_POWERS_AS_FLOATS = _POWERS_OF_TEN.astype(np.float64)


class EmpiricalCdf:
    """The weighted empirical distribution function of a column of numbers."""

    def __init__(self, column: Floats, weight: Floats | None) -> None:
        if (missing := np.isnan(column)).any():
            column, weight = column[~missing], None if weight is None else weight[~missing]
        if weight is None:
            self.values, self._shares = np.sort(column), _even_shares(len(column))
        else:
            self.values, order = sort_with_order(column)
            sums = running_sum(weight.take(order))
            self._shares = ratio(sums, sums[-1])

    def quantiles(self, steps: int) -> Floats:
        return self.values[self._shares[1:].searchsorted(np.arange(1, steps) / steps)]

    def share(self, edges: Floats, side: Literal["left", "right"]) -> Floats:
        """Under each edge or, from the right, up to it."""
        return self._shares[self.values.searchsorted(edges, side=side)]


@lru_cache(1)
def _even_shares(rows: int) -> Floats:
    """Columns with no missing value all have the same."""
    shares: Floats = ratio(np.arange(rows + 1.0), rows)
    return shares


def profile_of(sample: Sample, *, saved: bool = True) -> Profile:
    """A profile that is `saved` has rounded quantiles and no private value. Any other is finer."""
    columns = on_all_cores(lambda name: _column(name, sample, saved), list(sample.columns), len(sample))
    return Profile(
        effective_rows=sample.effective_rows,
        alert_rate=sample.share(sample.flagged),
        positive_rate=sample.share(sample.cases.positive),
        score=_numbers(sample.cases.score, sample, saved),
        columns=dict(zip(sample.columns, columns, strict=True)),
    )


def buckets_of(names: Iterable[str], count: int) -> Ints:
    """Saved reports rest on this: the arithmetic must never change."""
    digests = (hashlib.sha256(normalise(name).encode(errors="replace")).digest() for name in names)
    return np.array([int.from_bytes(digest[:4], "big") % count for digest in digests], np.intp)


def _column(name: str, sample: Sample, saved: bool) -> ColumnProfile:
    column = sample.columns[name]
    if isinstance(column, Opaque) or name in sample.counters:
        absent = missing_in(column)
        values = (
            column.ids
            if isinstance(column, Opaque)
            else column.codes
            if isinstance(column, Levels)
            else column
        )
        kind: Literal["time", "opaque"] = "time" if name in sample.counters else "opaque"
        return ColumnProfile(kind, sample.share(absent), count_distinct(values[~absent]))
    if isinstance(column, Levels):
        return _levels(column, sample, saved, name in sample.private)
    return _numbers(column, sample, saved)


def _levels(column: Levels, sample: Sample, saved: bool, is_private: bool) -> ColumnProfile:
    rows, sizes = level_sizes(column), level_sizes(column, sample.weight)
    common = [code for code in np.argsort(-sizes, kind="stable")[:MOST_LEVELS] if rows[code] >= FEWEST_ROWS]
    shares = {code: float(sizes[code] / sizes.sum()) for code in common}
    known = ColumnProfile("levels", sample.share(missing_in(column)), int(np.count_nonzero(rows)))
    if is_private:
        named = [] if saved else common  # the tests of drift use these names, and show none
    else:
        named = [code for code in common if sample.is_shared(column.codes == code)]
    if named:
        return replace(known, levels={column.names[code]: shares[code] for code in named})
    buckets = []
    if known.distinct and rows[rows > 0].min() >= FEWEST_ROWS:
        count = min(max(known.distinct // VALUES_PER_BUCKET, 1), MOST_BUCKETS)
        buckets = np.bincount(buckets_of(compress(column.names, rows), count), minlength=count).tolist()
    return replace(known, shares=list(shares.values()), buckets=buckets)


def _numbers(column: Floats, sample: Sample, saved: bool) -> ColumnProfile:
    distribution = EmpiricalCdf(column, sample.weight)
    values = distribution.values
    steps = min(_SAVED_STEPS, len(values) // FEWEST_ROWS) if saved else _FINE_STEPS * bool(len(values))
    edges = np.unique(distribution.quantiles(steps))
    quantiles = edges.tolist()
    if saved:
        tied = distribution.share(edges, "right") - distribution.share(edges, "left") >= COMMON_SHARE
        common = [edge for edge in edges[tied] if abs(edge) < LONG_CODE and sample.is_shared(column == edge)]
        quantiles = _rounded(edges, steps, common)
    edges = np.array(quantiles, values.dtype)
    below, at_most = (distribution.share(edges, side).round(6).tolist() for side in ("left", "right"))
    distinct = int(np.count_nonzero(run_starts(values)))
    return ColumnProfile("numbers", sample.share(np.isnan(column)), distinct, quantiles, below, at_most)


def _rounded(edges: Floats, steps: int, common: list[float]) -> list[float]:
    """Each edge rounded up, by no more than about a hundredth of the rows, so that it is no row's value."""
    gaps = np.diff(edges.astype(np.float64), prepend=-np.inf, append=np.inf)
    room = (np.minimum(gaps[:-1], gaps[1:]) if len(edges) > 1 else np.abs(edges)) * (steps / _SAVED_STEPS)
    moves = (room > 0) & (room < np.inf) & ~np.isin(edges, common)
    units = _POWERS_OF_TEN[_POWERS_AS_FLOATS.searchsorted(room[moves], side="right") - 1]
    rounded = map(Decimal.quantize, _decimals(edges[moves]), units, repeat(ROUND_CEILING))
    return sorted({float(edge) + 0.0 for edge in (*rounded, *_decimals(edges[~moves]))})


def _decimals(values: Floats) -> Iterable[Decimal]:
    """By the fewest digits that tell each apart at its own precision."""
    return map(Decimal, values.astype(str).tolist())
