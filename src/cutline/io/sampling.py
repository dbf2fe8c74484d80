"""Draws the working sample, which is the same for any order of the rows and any split into batches.

It is stratified by the cells of the confusion matrix. Each keeps its rows up to a limit, and past that a
sample by their hashes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from cutline.io.bottom_k import BUCKETS, BottomK, bucket_of, rows_under, usual_copies
from cutline.io.cells.categories import parse_ids
from cutline.io.dataset import Batch, Cells, Dataset
from cutline.io.headers import selected
from cutline.io.privacy import ColumnRules, apply_privacy
from cutline.io.side_columns import side_columns
from cutline.io.table import Table
from cutline.io.threads import on_all_cores
from cutline.io.time_counters import time_counters
from cutline.language.text import normalise
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Bools, Floats, Hashes, Ints, Values, blocks, hash_rows
from cutline.stats.rows import Cases
from cutline.stats.sample import KnownColumn, Opaque, Sample, rows_of

ROWS_PER_CELL = 100_000  # shares are then known to 0.3 points, far finer than any drift that is reported
_NOT_SEARCHED = ("label", "score", "predicted", "weight", "time", "entity", "id")

# A batch's cases, the stratum of each, and the strata's sizes.
Strata: TypeAlias = Callable[[Batch[Any]], tuple[Cases, Ints, Ints]]


def draw_samples(
    sources: Sequence[Dataset[Cases]],
    threshold: float,
    rules: ColumnRules,
    rows_per_cell: int = ROWS_PER_CELL,
) -> list[Sample]:
    """A sample of each source, read as the first is. A column that is private in one is so in all."""
    draws = [drawn(source, partial(_cells, threshold), rows_per_cell) for source in sources]
    samples = [draws[0].parsed(rules)]
    if draws[1:]:
        read = {name: one for name, one in samples[0].columns.items() if not isinstance(one, Opaque)}
        rules = replace(rules, known={normalise(name): KnownColumn.of(one) for name, one in read.items()})
        samples += [one.parsed(rules) for one in draws[1:]]
    private = rules.private.union(*(sample.private for sample in samples))
    return [
        sample
        if private & sample.columns.keys() <= sample.private
        else one.parsed(replace(rules, private=private))
        for one, sample in zip(draws, samples, strict=True)
    ]


def drawn(
    source: Dataset[Any],
    strata: Strata,
    limit: int,
    cells: Cells = "all",
    narrow: Callable[[Table], Table] = lambda table: table,
) -> "Draw":
    """About `limit` rows of each stratum, with the columns that `narrow` leaves.

    Hashing all the columns is slow. So where the role columns alone tell rows apart, a row is taken if their
    hash is under its stratum's chance, which is Poisson sampling (Särndal, Swensson and Wretman 1992, Model
    Assisted Survey Sampling). Otherwise it is a bottom-k sample, and many copies take a second pass.
    """
    one_draw = partial(_one_draw, strata, narrow)
    sizes, bucket_rows, are_placed = source.aggregate(partial(_survey, strata)).parts.values()
    if sizes.max() > limit and bucket_rows.max() <= usual_copies(bucket_rows):
        chances = np.minimum(limit / np.maximum(sizes, 1), 1)
        only = (
            np.sort(np.concatenate(source.aggregate(partial(_places, strata, chances)), dtype=np.int64))
            if are_placed
            else None
        )
        draw = source.aggregate(partial(one_draw, int(sizes.max()), None, chances), cells, only)
        return replace(draw, sizes=sizes)
    draw = source.aggregate(partial(one_draw, limit, None, None), cells)
    boost = draw.kept.needed_boost(draw.sizes) if draw.kept else None
    return draw if boost is None else source.aggregate(partial(one_draw, limit, boost, None), cells)


def _cells(threshold: float, batch: Batch[Cases]) -> tuple[Cases, Ints, Ints]:
    cell = batch.cases.flagged(threshold).view(np.uint8)
    cell += batch.cases.positive
    cell += batch.cases.positive
    return batch.cases, cell, np.array([np.count_nonzero(cell == kind) for kind in range(4)])


def _role_hashes(cases: Cases) -> Iterator[tuple[slice, Hashes]]:
    """By block, of what no order of the rows changes. A missing entity is numbered by its place."""
    arrays = [one for name, one in _arrays(cases).items() if name not in ("positive", "entity", "place")]
    return ((rows, hash_rows([one[rows] for one in arrays])) for rows in blocks(len(cases)))


def _survey(strata: Strata, batch: Batch[Any]) -> NamedSummaries:
    (cases, _, sizes), bucket_rows = strata(batch), np.zeros(BUCKETS, np.int64)
    for _, hashes in _role_hashes(cases):
        np.add.at(bucket_rows, bucket_of(hashes), 1)
    return NamedSummaries({"sizes": sizes, "bucket_rows": bucket_rows, "placed": cases.place is not None})


def _chosen(cases: Cases, cell: Ints, chances: Floats) -> Ints:
    found = [rows.start + rows_under(chances, hashes, cell[rows]) for rows, hashes in _role_hashes(cases)]
    return np.concatenate([np.zeros(0, np.intp), *found])


def _places(strata: Strata, chances: Floats, batch: Batch[Any]) -> list[Ints]:
    cases, cell, _ = strata(batch)
    assert cases.place is not None
    return [cases.place.take(_chosen(cases, cell, chances))]


def _one_draw(
    strata: Strata,
    narrow: Callable[[Table], Table],
    limit: int,
    boost: Floats | None,
    chances: Floats | None,
    batch: Batch[Any],
) -> "Draw":
    (cases, cell, sizes), table = strata(batch), narrow(batch.table)
    if table.files:  # row numbers start again in each file
        table = replace(table, rows=table.places, files=None)
    draw = Draw(replace(cases, groups={}), table, cell, sizes, limit, boost)
    return draw.thinned() if chances is None else draw.taken(_chosen(cases, cell, chances))


@dataclass(frozen=True)
class Draw:
    """Rows as they were read. Their types are settled at the end, so that batches cannot disagree."""

    cases: Cases
    table: Table
    cell: Ints  # 2 for a positive, plus 1 where it is flagged
    sizes: Ints  # of the four cells, in all the rows seen
    limit: int
    boost: Floats | None = None  # as in `BottomK`
    kept: BottomK | None = None  # row for row, once a cell has passed the limit

    def __add__(self, other: "Draw") -> "Draw":
        if (self.sizes + other.sizes).max() <= self.limit:
            return self._joined(other)
        first, second = self._hashed(), other._hashed()
        assert first.kept
        assert second.kept
        kept, rows = first.kept.merged(second.kept)
        return replace(first._joined(second).taken(rows), kept=kept)

    def thinned(self) -> "Draw":
        return self if self.sizes.max() <= self.limit else self._hashed()

    def parsed(self, rules: ColumnRules) -> Sample:
        """Columns are read in the order of the file, which tells a count from a quantity."""
        draw, places = self, self.table.rows
        if self.kept:
            rows = np.argsort(self.table.row_numbers, kind="stable")
            draw = self.taken(np.repeat(rows, self.kept.thinned_copies(self.sizes)[rows]))
        elif not isinstance(places, int) and (places[1:] < places[:-1]).any():
            draw = self.taken(np.argsort(places, kind="stable"))
        table, stands_for = replace(draw.table, schema=None), None  # no longer a batch
        if len(table) < draw.sizes.sum():
            stands_for = (draw.sizes / np.maximum(np.bincount(draw.cell, minlength=4), 1))[draw.cell]
        taken = {table.roles.get(role) for role in _NOT_SEARCHED} | selected(rules.ignored, table.columns)
        read = side_columns(table, (name for name in table.columns if name not in taken), rules.known)
        columns, private = apply_privacy(table, read, rules)
        flagged: Bools = (draw.cell & 1).astype(np.bool_)
        sample = Sample(draw.cases, flagged, columns, stands_for, table.roles, private)
        entity = draw.cases.entity
        if entity is not None and (name := entity_column(table)):
            entity = parse_ids(table.column(name)).fill_null(0).to_numpy()
        sample = _reordered(sample, sample.canonical_order(entity))
        # Numbers that became private may count time too.
        numbers = {name: one[sample.places] for name, one in read.items() if one is not columns[name]}
        return replace(sample, counters=time_counters(sample.columns | numbers, sample.cases.time))

    def _hashed(self) -> "Draw":
        if self.kept:
            return self
        kept, rows = BottomK.of(self._contents(), self.cell, self.sizes, self.limit, self.boost)
        return replace(self.taken(rows), kept=kept)

    def _contents(self) -> list[Values]:
        """An entity is hashed as it was written, since a missing one is numbered by its place."""
        table, arrays = self.table, _arrays(self.cases)
        if entity_column(table):
            arrays.pop("entity", None)
        del arrays["positive"]  # which the cell holds
        known = {table.roles.get(role) for role in ("label", "score", "predicted", "weight", "time")}
        others = {str(place): one for place, one in enumerate(table.frame) if one.name not in known}
        written = [pl.DataFrame(others).hash_rows(0).to_numpy()] if others else []
        return [*arrays.values(), *written]

    def _joined(self, other: "Draw") -> "Draw":
        arrays: dict[str, Any] = {
            name: np.concatenate((mine, getattr(other.cases, name)))
            for name, mine in _arrays(self.cases).items()
        }
        frame = pl.concat((self.table.frame, other.table.frame), how="diagonal_relaxed")
        rows = np.concatenate((self.table.row_numbers, other.table.row_numbers))
        cases, table = replace(self.cases, **arrays), replace(self.table, frame=frame, rows=rows)
        cell = np.concatenate((self.cell, other.cell))
        return Draw(cases, table, cell, self.sizes + other.sizes, self.limit, self.boost)

    def taken(self, rows: Ints) -> "Draw":
        if len(rows) == len(self.cell) and np.array_equal(rows, np.arange(len(rows))):
            return replace(self, kept=None)  # copying a wide table takes as long as reading it
        numbers = self.table.rows + rows if isinstance(self.table.rows, int) else self.table.rows[rows]
        table = replace(self.table, frame=self.table.frame[rows], rows=numbers)
        return replace(self, cases=self.cases[rows], table=table, cell=self.cell[rows], kept=None)


def _reordered(sample: Sample, order: Ints) -> Sample:
    columns = on_all_cores(lambda column: rows_of(column, order), list(sample.columns.values()), len(order))
    bare = replace(sample, columns={})[order]
    return replace(bare, columns=dict(zip(sample.columns, columns, strict=True)), places=order)


def entity_column(table: Table) -> str | None:
    name = table.roles.get("entity", table.repeats.column if table.repeats else None)
    return name if name in table.columns else None


def _arrays(cases: Cases) -> dict[str, Any]:
    return {
        item.name: one for item in fields(cases) if isinstance(one := getattr(cases, item.name), np.ndarray)
    }
