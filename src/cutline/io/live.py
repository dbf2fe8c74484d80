"""Live rows: validated like any others, except that labels may be missing, and split into periods."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from cutline.io.binary import validate
from cutline.io.dataset import Batch, Summary
from cutline.io.headers import matches
from cutline.io.labels import BinaryLabels, read_labels
from cutline.io.privacy import ColumnRules
from cutline.io.roles import Roles
from cutline.io.sampling import ROWS_PER_CELL, Draw, drawn
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables
from cutline.schema.result import Origin
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.labels import ClassNames
from cutline.stats.periods import Every, rows_by_period
from cutline.stats.rows import Cases
from cutline.stats.sample import Sample

Rank: TypeAlias = Callable[[Cases], Floats]

ROWS_IN_ALL = 200_000  # for one cell of the confusion matrix, over all periods
FEWEST_ROWS = 3_000  # for one cell of one period: enough to be sure of the smallest drift that counts


@dataclass(frozen=True)
class LiveRows:
    """A row with no label is given the label that would make its decision right: the best case.

    `cases.score` is what the threshold applies to, and `score` is the model's own.
    """

    cases: Cases
    known: Bools
    flagged: Bools
    score: Floats

    def __getitem__(self, rows: Ints | slice) -> "LiveRows":
        cases = self.cases[rows]
        score = cases.score if self.score is self.cases.score else self.score[rows]
        return LiveRows(cases, self.known[rows], self.flagged[rows], score)


@dataclass(frozen=True)
class LiveBatch:
    rows: LiveRows
    places: dict[str, Ints | slice]  # of each period's rows
    periods: dict[str, LiveRows]
    kept: Bools | None  # which of the table's rows these are, unless all
    dropped: int


@dataclass(frozen=True)
class LiveRules:
    """How a table becomes live rows. It travels to Spark's executors."""

    columns: dict[str, str]
    roles: Roles
    costs: Mapping[str, float]
    classes: ClassNames
    rank: Rank
    threshold: float
    every: Every

    def batch(self, table: Table) -> LiveBatch:
        positive, known = self._labels(table)
        table, labels = replace(table, roles=self.columns), BinaryLabels(positive, self.classes)
        valid = validate(table, self.roles, self.costs, one_class_ok=True, labels=labels)
        cases = replace(valid.cases, score=self.rank(valid.cases))
        known, flagged = known if valid.kept is None else known[valid.kept], cases.flagged(self.threshold)
        cases = replace(cases, positive=cases.positive | (flagged & ~known))
        assert cases.time is not None
        rows, places = (
            LiveRows(cases, known, flagged, valid.cases.score),
            rows_by_period(cases.time, self.every),
        )
        periods = {start: rows[place] for start, place in places.items()}
        return LiveBatch(rows, places, periods, valid.kept, valid.dropped)

    def _labels(self, table: Table) -> tuple[Bools, Bools]:
        if "label" in self.columns:
            return read_labels(table, self.columns["label"], self.classes)
        return np.zeros(len(table), np.bool_), np.zeros(len(table), np.bool_)


class Live:
    """Folds like a `Source`. Data in memory is validated and split once."""

    def __init__(self, tables: Tables, rules: LiveRules) -> None:
        self._tables, self.rules = tables, rules

    @property
    def head(self) -> Table:
        return self._tables.head

    def aggregate(
        self, summarise: Callable[[LiveBatch, Table], Summary], *, all_columns: bool = False
    ) -> Summary:
        """Each batch comes with the table that it was read from, dropped rows included."""
        rules, ready = self.rules, self._only_batch if isinstance(self._tables, OneTable) else None
        return self._tables.aggregate(
            lambda table: summarise(ready or rules.batch(table), replace(table, roles=rules.columns)),
            all_columns=all_columns,
        )

    @cached_property
    def _only_batch(self) -> LiveBatch:
        return self.rules.batch(self.head)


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

    def draw(boost: Floats | None, batch: LiveBatch, table: Table) -> Draw:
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
        return Draw(replace(rows.cases, groups={}), kept, cell, sizes.ravel(), limit, boost).thinned()

    kept = drawn(lambda boost: live.aggregate(partial(draw, boost), all_columns=bool(columns)))
    sample = replace(kept, sizes=kept.sizes[: max(int(kept.cell.max()) + 1, 4)]).parsed(rules)
    found = {name: own[0] for name in columns if (own := matches(name, list(sample.columns)))}
    sample = replace(
        sample,
        columns={name: sample.columns[own] for name, own in found.items()},
        private=frozenset(name for name, own in found.items() if own in sample.private),
        counters=frozenset(name for name, own in found.items() if own in sample.counters),
    )
    assert sample.cases.time is not None
    lacking = [name for name in columns if not matches(name, [*kept.table.columns])]
    return PeriodSample(sample, rows_by_period(sample.cases.time, live.rules.every), lacking)


@dataclass(frozen=True)
class Excerpt:
    """The labelled rows of some periods, as a `Source`."""

    live: Live
    starts: frozenset[str]
    origin: Origin

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        starts = self.starts

        def excerpt(batch: LiveBatch, table: Table) -> NamedSummaries:
            chosen = np.zeros(len(batch.rows.known), np.bool_)
            for start in starts & batch.places.keys():
                chosen[batch.places[start]] = True
            rows = np.flatnonzero(chosen & batch.rows.known)
            places = rows if batch.kept is None else np.flatnonzero(batch.kept)[rows]
            found: Any = summarise(Batch(batch.rows.cases[rows], table[places])) if len(rows) else None
            return NamedSummaries({"summary": found})

        summary: Summary = self.live.aggregate(excerpt, all_columns=all_columns).parts["summary"]
        return summary
