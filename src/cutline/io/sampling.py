"""Draws the working sample in one pass.

Each cell of the confusion matrix keeps its rows up to a limit. Past it, the cell keeps those whose row
number hashes under `limit / size`. That bar only falls as batches are added, so the sample is the same
however the rows were split.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import polars as pl

from cutline.io.dataset import Batch, Dataset
from cutline.io.headers import selected
from cutline.io.privacy import ColumnRules, apply_privacy
from cutline.io.side_columns import side_columns
from cutline.io.table import Table
from cutline.io.time_counters import time_counters
from cutline.language.text import normalise
from cutline.stats.arrays import BLOCK_ROWS, Bools, Ints
from cutline.stats.rows import Cases
from cutline.stats.sample import KnownColumn, Opaque, Sample

ROWS_PER_CELL = 100_000
_NOT_SEARCHED = ("label", "score", "predicted", "weight", "time", "entity", "id")
_GOLDEN = np.uint32(0x9E3779B9)  # its multiples spread evenly, also along any period of the rows


def draw_samples(
    sources: Sequence[Dataset], threshold: float, rules: ColumnRules, rows_per_cell: int = ROWS_PER_CELL
) -> list[Sample]:
    """A sample of each source, read as the first is. A column that is private in one is so in all."""
    draw = partial(Draw.of, threshold=threshold, limit=rows_per_cell)
    draws = [source.aggregate(draw, all_columns=True) for source in sources]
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


@dataclass(frozen=True)
class Draw:
    """Rows as they were read. Their types are settled at the end, so that batches cannot disagree."""

    cases: Cases
    table: Table
    cell: Ints  # 2 for a positive, plus 1 where it is flagged
    sizes: Ints  # of the four cells, in all the rows seen
    limit: int

    @staticmethod
    def of(batch: Batch, threshold: float, limit: int) -> "Draw":
        cases = replace(batch.cases, groups={})
        cell = cases.flagged(threshold).view(np.uint8)
        cell += cases.positive
        cell += cases.positive
        sizes = np.array([np.count_nonzero(cell == kind) for kind in range(4)])
        table = batch.table
        if table.files:  # row numbers start again in each file, and would hash alike
            table = replace(table, rows=table.places, files=None)
        return Draw(cases, table, cell, sizes, limit).thinned()

    def __add__(self, other: "Draw") -> "Draw":
        arrays = {
            item.name: np.concatenate((mine, getattr(other.cases, item.name)))
            for item in fields(Cases)
            if isinstance(mine := getattr(self.cases, item.name), np.ndarray)
        }
        frame = pl.concat((self.table.frame, other.table.frame), how="diagonal_relaxed")
        rows = np.concatenate((self.table.row_numbers, other.table.row_numbers))
        cases, table = replace(self.cases, **arrays), replace(self.table, frame=frame, rows=rows)  # type: ignore[arg-type]
        cell = np.concatenate((self.cell, other.cell))
        return Draw(cases, table, cell, self.sizes + other.sizes, self.limit).thinned()

    def thinned(self) -> "Draw":
        if self.sizes.max() <= self.limit:
            return self
        bars = (np.minimum(self.limit / np.maximum(self.sizes, 1), 1) * (2**32 - 1)).astype(np.uint32)
        starts = range(0, len(self.cell), BLOCK_ROWS)
        return self.taken(np.concatenate([start + self._under(bars, start) for start in starts]))

    def _under(self, bars: Ints, start: int) -> Ints:
        cell, rows = self.cell[start : start + BLOCK_ROWS], self.table.rows
        if isinstance(rows, int):
            keys = np.arange(len(cell), dtype=np.uint32) + np.uint32((rows + start) % 2**32)
        else:
            keys = rows[start : start + BLOCK_ROWS].astype(np.uint32)
        keys *= _GOLDEN
        commonest = int(self.sizes.argmax())  # it has the lowest bar, which rules out most rows cheaply
        near = np.flatnonzero((keys <= bars[commonest]) | (cell != commonest))
        kept: Ints = near[keys[near] <= bars[cell[near]]]
        return kept

    def taken(self, rows: Ints) -> "Draw":
        numbers = self.table.rows + rows if isinstance(self.table.rows, int) else self.table.rows[rows]
        table = replace(self.table, frame=self.table.frame[rows], rows=numbers)
        return replace(self, cases=self.cases[rows], table=table, cell=self.cell[rows])

    def parsed(self, rules: ColumnRules) -> Sample:
        rows = self.table.rows
        in_order = isinstance(rows, int) or (rows[1:] >= rows[:-1]).all()
        draw = self if in_order else self.taken(np.argsort(rows, kind="stable"))
        table, stands_for = replace(draw.table, schema=None), None  # no longer a batch
        if len(table) < draw.sizes.sum():
            stands_for = (draw.sizes / np.maximum(np.bincount(draw.cell, minlength=4), 1))[draw.cell]
        taken = {table.roles.get(role) for role in _NOT_SEARCHED} | selected(rules.ignored, table.columns)
        columns = side_columns(table, (name for name in table.columns if name not in taken), rules.known)
        counters = time_counters(columns, draw.cases.time)
        columns, private = apply_privacy(table, columns, rules)
        flagged: Bools = (draw.cell & 1).astype(np.bool_)
        return Sample(draw.cases, flagged, columns, stands_for, table.roles, private, counters)
