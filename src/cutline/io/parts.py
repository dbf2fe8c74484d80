"""Many validated rows as parts that threads can share, each with its entities' rows next to one another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeAlias

import numpy as np

from cutline.io.streaming.spill import Spill
from cutline.io.table import Table
from cutline.io.threads import in_threads, on_all_cores
from cutline.progress import track
from cutline.stats.additive import NamedSummaries, Summary
from cutline.stats.arrays import Ints, order_by_code, order_by_key, runs, spread
from cutline.stats.rows import AnyRows, Rows, concatenated, taken

_BUCKET_BITS = 12  # of an entity's hash, which keep batches small up to some billions of rows

# The main rows, and the same rows with each model's output.
RowsByModel: TypeAlias = tuple[AnyRows, dict[str, AnyRows]]
# Gives a table's validated rows, and a summary of reading it.
ReadRows: TypeAlias = Callable[[Table], tuple[RowsByModel[AnyRows], Summary]]
# Adds up what a function makes of each batch of rows that were kept.
KeptRows: TypeAlias = Callable[[Callable[[RowsByModel[AnyRows]], NamedSummaries]], NamedSummaries]


def runs_of(rows: Rows) -> list[slice]:
    return runs(len(rows)) if rows.is_divisible else [slice(len(rows))]


def by_entity(rows: RowsByModel[AnyRows]) -> RowsByModel[AnyRows]:
    order = _entity_order(rows[0])
    return rows if order is None else taken(rows, order)


def _entity_order(rows: Rows) -> Ints | None:
    """Sums over entities then need no sorting, and run through memory in order."""
    return None if rows.entity is None or not rows.is_divisible else order_by_key(rows.entity)


def in_parts(rows: RowsByModel[AnyRows]) -> list[RowsByModel[AnyRows]]:
    """No entity is split."""
    slices, entity = runs_of(rows[0]), rows[0].entity
    if len(slices) == 1:
        return [by_entity(rows)]
    if entity is None:
        return [taken(rows, run) for run in slices]

    def part_numbers(run: slice) -> Ints:
        numbers = spread(entity[run])
        numbers >>= 32
        numbers *= len(slices)
        numbers >>= 32
        return numbers.astype(np.min_scalar_type(len(slices)))

    def part(number: int) -> RowsByModel[AnyRows]:
        places = np.flatnonzero(numbers == number)
        return taken(rows, places.take(order_by_key(entity.take(places))))

    numbers = np.concatenate(on_all_cores(part_numbers, slices))
    return on_all_cores(part, range(len(slices)))


@dataclass(frozen=True)
class SpilledRows(Generic[AnyRows]):
    """One batch on disk. Where its entities go on in others, its rows are in order of their buckets."""

    load: Callable[[], RowsByModel[AnyRows]]
    starts: Ints | None  # of each bucket, and then the end

    @staticmethod
    def of(rows: RowsByModel[AnyRows], spill: Spill, *, splits_entities: bool) -> "SpilledRows[AnyRows]":
        if (entity := rows[0].entity) is None or not splits_entities:
            return SpilledRows(spill.keep_arrays(rows, _entity_order(rows[0])), None)
        buckets = spread(entity)
        buckets >>= 64 - _BUCKET_BITS
        order, starts = order_by_code(buckets, 1 << _BUCKET_BITS)
        return SpilledRows(spill.keep_arrays(rows, order), starts)


def regrouped(batches: list[SpilledRows[AnyRows]]) -> list[SpilledRows[AnyRows]]:
    """As many batches, of which none splits an entity: a hash partitioning on disk."""
    if batches[0].starts is None:
        return batches
    spill, count = Spill(), min(len(batches), 1 << _BUCKET_BITS)

    def gathered(number: int) -> SpilledRows[AnyRows]:
        ends = [(place << _BUCKET_BITS) // count for place in (number, number + 1)]
        parts = [taken(one.load(), slice(*one.starts[ends])) for one in batches if one.starts is not None]
        return SpilledRows.of(concatenated(parts), spill, splits_entities=False)

    return list(track(in_threads(gathered, range(count)), "data.large.grouping", count))
