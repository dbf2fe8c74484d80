"""Array types, and the array operations that everything else leans on."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Times: TypeAlias = NDArray[np.datetime64]
Hashes: TypeAlias = NDArray[np.uint64]
# A number, or an array of them with one entry per threshold, class, period or resample.
Values: TypeAlias = Any

BLOCK_ROWS = 1 << 16  # that are worked on at a time, so that every step runs in the cache
SHARED_FROM = 400_000  # rows; with fewer, a second thread saves less than merging costs
RUN_ROWS = 2_500_000  # at most; merging more runs would cost more than further cores save
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing


def blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS))


def runs(rows: int, longest: int | None = None) -> list[slice]:
    """For threads to share. Their number is the same on any machine, so that sums round alike."""
    count = max(even_count(rows, longest or RUN_ROWS), 2) if rows >= SHARED_FROM else 1
    return [slice(*ends) for ends in pairwise(rows * run // count for run in range(count + 1))]


def even_count(rows: int, longest: int) -> int:
    """Into how many parts to cut rows: one, or an even number, which leaves neither of two threads idle."""
    return 1 if rows <= longest else 2 * math.ceil(rows / longest / 2)


def hash_rows(columns: Sequence[NDArray[Any]]) -> Hashes:
    """Equal for rows whose bits are equal in all `columns`, and as if random otherwise."""
    hashes = np.full(len(columns[0]), _GOLDEN)  # from 0, a row of zeros would stay 0
    for rows in blocks(len(hashes)):
        block = hashes[rows]
        for column in columns:
            block += column[rows].view(f"u{column.itemsize}")
            mix_bits(block, [(32, 0xBF58476D1CE4E5B9)])  # a factor of SplitMix64
    return hashes


def dot(first: Floats, second: Floats) -> Values:
    """BLAS gives a long one to threads, which then spin for a while on the cores that ours need."""
    return first @ second if len(first) < 10_000 else np.einsum("i,i", first, second)


def running_sum(terms: Floats) -> Floats:
    """Entry k is the sum of the first k terms."""
    sums = np.zeros(len(terms) + 1)
    np.cumsum(terms, dtype=np.float64, out=sums[1:])
    return sums


def ratio(part: ArrayLike, whole: ArrayLike) -> Values:
    """`part / whole`, where 0 / 0 is undefined (NaN) and raises no warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(part, whole)


def pick(column: NDArray[Any], rows: Bools) -> NDArray[Any]:
    """`column[rows]`. A mask is slow where its values alternate, and `compress` where nearly all are set."""
    return column[rows] if np.count_nonzero(rows) > 0.95 * len(rows) else column.compress(rows)


def pick_in_any_order(column: NDArray[Any], rows: Bools) -> NDArray[Any]:
    """Where few are left out, it is faster to copy the column and to fill their places from its end."""
    size = int(np.count_nonzero(rows))
    if size <= 0.95 * len(rows) or size < BLOCK_ROWS:
        return column.compress(rows)
    picked = column[:size].copy()
    picked[np.flatnonzero(~rows[:size])] = column[size:][rows[size:]]
    return picked


def sort_with_order(values: Floats) -> tuple[Floats, Ints]:
    """The sorted values and their `argsort`, several times faster than NumPy's on long arrays.

    NumPy sorts values with SIMD far faster than it sorts indices, so each row's index rides in
    the low bits of its value. A stable pass then mends the few neighbours that only those bits
    told apart.
    """
    if len(values) < 4000:  # too short to repay the packing
        order = np.argsort(values)
        return values[order], order
    index_mask = (1 << len(values).bit_length()) - 1
    packed = values.astype(np.float64)
    order = packed.view(np.int64)
    order &= ~index_mask
    order |= np.arange(len(values), dtype=np.uint32)
    packed.sort()
    order &= index_mask
    ranked = values.take(order)
    if not is_rising(ranked):
        mended = np.argsort(ranked, kind="stable")
        return ranked.take(mended), order.take(mended)
    return ranked, order


class SortedSearch:
    """Finds values among `rising` ones, which have no repeats."""

    def __init__(self, rising: Floats) -> None:
        self._rising = np.ascontiguousarray(rising)

    def __call__(self, values: Floats) -> Ints:
        """Both sides of `searchsorted` added up, so that an odd result is a match.

        On long arrays most values are settled by a table of their leading bits, several times faster.
        """
        if len(values) < BLOCK_ROWS:  # too short to repay the table
            return self._searched(values)
        (table, shift, lowest), places = self._table, np.empty(len(values), np.intp)
        for rows in blocks(len(values)):
            block = values[rows]
            found = table.take((_ordered_bits(block) >> shift) - lowest, mode="clip")
            unsettled = np.flatnonzero(found < 0)
            found[unsettled] = self._searched(block.take(unsettled))
            places[rows] = found
        return places

    def _searched(self, values: Floats) -> Ints:
        after = self._rising.searchsorted(values, side="right")
        places: Ints = 2 * after - (self._rising.take(after - 1) == values)
        return places

    @cached_property
    def _table(self) -> tuple[Ints, int, int]:
        """Some 64 entries for each value, and at most a million. -1 stands where one of them falls."""
        keys = _ordered_bits(self._rising)
        shift = max(int(keys[-1] - keys[0]).bit_length() - min(len(keys).bit_length() + 6, 20), 0)
        lowest = int(keys[0] >> shift) - 1
        sizes = np.bincount((keys >> shift) - lowest, minlength=(keys[-1] >> shift) - lowest + 2)
        return np.where(sizes, -1, 2 * sizes.cumsum()).astype(np.int32), shift, lowest


def _ordered_bits(values: Floats) -> Ints:
    """Integers in the order of the values, as far as single precision tells them apart."""
    with np.errstate(over="ignore"):
        bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)  # adding turns -0.0 into 0.0
    ordered: Ints = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    return ordered


def mix_bits(bits: Ints, rounds: Iterable[tuple[int, int]]) -> None:
    """Hashes unsigned integers in place, by a shift, an exclusive or and an odd factor in each round."""
    for shift, factor in rounds:
        bits ^= bits >> shift
        bits *= bits.dtype.type(factor)


def spread(keys: Ints | Hashes) -> Hashes:
    """The keys' Fibonacci hashes. The factor is odd, so distinct keys stay distinct."""
    hashes: Hashes = (keys.view(np.uint64) if keys.itemsize == 8 else keys.astype(np.uint64)) * _GOLDEN
    return hashes


def order_by_key(keys: Ints | Hashes) -> Ints:
    """The stable order of the keys' `spread`, which brings equal ones together, by the same packing."""
    index_mask = np.uint64((1 << len(keys).bit_length()) - 1)
    hashes = spread(keys)
    packed = hashes & ~index_mask
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= index_mask
    order = packed.view(np.int64)
    hashes = hashes.take(order)
    if not is_rising(hashes):  # keys that only the low bits told apart
        return order.take(np.argsort(hashes, kind="stable"))
    return order


def order_by_code(codes: Ints, count: int) -> tuple[Ints, Ints]:
    """The stable order of codes from 0 to under `count`, and where each starts in it, and then the end.

    By the same packing, which is three times faster than NumPy's radix sort where 32 bits hold it.
    """
    bits = max(len(codes) - 1, 0).bit_length()
    kind: Any = np.uint32 if count << bits <= 1 << 32 else np.uint64
    packed: Values = codes.astype(kind)
    packed <<= bits
    packed |= np.arange(len(codes), dtype=np.uint32)
    packed.sort()
    starts = np.append(packed.searchsorted(np.arange(count, dtype=kind) << bits), len(codes))
    packed &= (1 << bits) - 1
    return packed.astype(np.intp), starts


def is_rising(values: NDArray[Any]) -> bool:
    """Equal neighbours count as rising."""
    return not (values[1:] < values[:-1]).any()


def run_starts(values: NDArray[Any]) -> Bools:
    """Where each run of equal values begins."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def increments(sums: Floats) -> Floats:
    """The terms that running sums were made of."""
    return np.diff(sums, prepend=0)
