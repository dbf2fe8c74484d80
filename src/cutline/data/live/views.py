"""Live rows as other analyses take them: a sample of every period, and some periods as a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cutline.core.additive import Several
from cutline.core.arrays import Ints
from cutline.core.sample import Sample
from cutline.data.binary.sampling import ROWS_PER_CELL, Draw
from cutline.data.headers import matches
from cutline.data.live.periods import rows_by_period
from cutline.data.live.rows import Live, LiveBatch
from cutline.data.privacy import ColumnRules
from cutline.data.source import Batch, Origin, Summary
from cutline.data.table import Table

ROWS_IN_ALL = 200_000  # for one cell of the confusion matrix, over all periods
FEWEST_ROWS = 3_000  # for one cell of one period: enough to be sure of the smallest drift that counts


@dataclass(frozen=True)
class PeriodSample:
    sample: Sample
    places: dict[str, Ints | slice]
    lacking: list[str]  # the columns that were asked for in vain

    def of(self, starts: Sequence[str]) -> Sample:
        parts = [self.places[start] for start in starts]
        return self.sample[parts[0] if len(parts) == 1 else np.r_[tuple(parts)]]


def sample_periods(
    live: Live, starts: Sequence[str], columns: Sequence[str], rules: ColumnRules
) -> PeriodSample:
    """A bounded, weighted sample of each period, with those of `columns` that the data has."""
    numbers = {start: number for number, start in enumerate(starts)}
    limit = min(max(ROWS_IN_ALL // len(starts), FEWEST_ROWS), ROWS_PER_CELL)

    def draw(batch: LiveBatch, table: Table) -> Draw:
        rows, sizes = batch.rows, np.zeros((len(numbers), 4), np.int64)
        kinds = rows.flagged.view(np.uint8) + 2 * rows.cases.positive.view(np.uint8)
        cell = np.empty(len(kinds), np.int16)
        for start, place in batch.places.items():
            own = kinds[place]
            cell[place] = own + np.int16(4 * numbers[start])
            sizes[numbers[start]] = [np.count_nonzero(own == kind) for kind in range(4)]
        wanted = [table.roles["time"], *(one for name in columns for one in matches(name, table.columns))]
        frame = pl.DataFrame({name: table.frame[name] for name in wanted})
        table = replace(table, frame=frame, files=None)
        kept = table if batch.kept is None else table[batch.kept]
        return Draw(replace(rows.cases, groups={}), kept, cell, sizes.ravel(), limit).thinned()

    drawn = live.fold(draw, all_columns=bool(columns))
    sample = replace(drawn, sizes=drawn.sizes[: max(int(drawn.cell.max()) + 1, 4)]).parsed(rules)
    found = {name: own[0] for name in columns if (own := matches(name, list(sample.columns)))}
    sample = replace(
        sample,
        columns={name: sample.columns[own] for name, own in found.items()},
        private=frozenset(name for name, own in found.items() if own in sample.private),
        counters=frozenset(name for name, own in found.items() if own in sample.counters),
    )
    assert sample.cases.time is not None
    lacking = [name for name in columns if not matches(name, [*drawn.table.columns])]
    return PeriodSample(sample, rows_by_period(sample.cases.time, live.rules.every), lacking)


@dataclass(frozen=True)
class Excerpt:
    """The labelled rows of some periods, as a `Source`."""

    live: Live
    starts: frozenset[str]
    origin: Origin

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        starts = self.starts

        def excerpt(batch: LiveBatch, table: Table) -> Several:
            chosen = np.zeros(len(batch.rows.known), np.bool_)
            for start in starts & batch.places.keys():
                chosen[batch.places[start]] = True
            rows = np.flatnonzero(chosen & batch.rows.known)
            places = rows if batch.kept is None else np.flatnonzero(batch.kept)[rows]
            found: Any = summarise(Batch(batch.rows.cases[rows], table[places])) if len(rows) else None
            return Several({"summary": found})

        summary: Summary = self.live.fold(excerpt, all_columns=all_columns).parts["summary"]
        return summary
