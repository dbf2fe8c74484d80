"""Live rows: validated like any others, except that labels may be missing, and split into periods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.cases import Cases
from cutline.core.labels import Classes
from cutline.data.binary.labels import Labels
from cutline.data.binary.validation import validate
from cutline.data.live.late_labels import read_labels
from cutline.data.live.periods import Every, rows_by_period
from cutline.data.roles import Roles
from cutline.data.source import Summary
from cutline.data.table import Table
from cutline.data.tables import OneTable, Tables

Rank: TypeAlias = Callable[[Cases], Floats]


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
    classes: Classes
    rank: Rank
    threshold: float
    every: Every

    def batch(self, table: Table) -> LiveBatch:
        positive, known = self._labels(table)
        table, labels = replace(table, roles=self.columns), Labels(positive, self.classes)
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

    def fold(self, summarise: Callable[[LiveBatch, Table], Summary], *, all_columns: bool = False) -> Summary:
        """Each batch comes with the table that it was read from, dropped rows included."""
        rules, ready = self.rules, self._only_batch if isinstance(self._tables, OneTable) else None
        return self._tables.fold(
            lambda table: summarise(ready or rules.batch(table), replace(table, roles=rules.columns)),
            all_columns=all_columns,
        )

    @cached_property
    def _only_batch(self) -> LiveBatch:
        return self.rules.batch(self.head)
