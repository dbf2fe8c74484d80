"""Two passes over live rows: each period's labels, and the task's sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, Generic

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.monitor.maturity import USABLE, LabelCoverage
from cutline.evaluate.monitor.populations import Case, Kind, Populations, kinds_for
from cutline.io.dataset import Batch, Dataset, TableDataset
from cutline.io.live import ByPeriod
from cutline.io.unreported import settled_until
from cutline.schema.check import CheckResult
from cutline.schema.decision import DecisionResult
from cutline.schema.monitor import Maturity
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Floats
from cutline.stats.counts import whole_count
from cutline.stats.days import Calendar, day_numbers
from cutline.stats.groups import GroupKey, reported_groups
from cutline.stats.periods import DAY, Every, period_edges
from cutline.stats.rows import AnyRows, RowSummary
from cutline.tasks.design import Sampling, Scope
from cutline.tasks.task import Gathered, Task

OUTAGE = 7 * DAY  # a longer time without rows is no weekend or holiday


@dataclass(frozen=True)
class Live(Generic[AnyRows, Gathered]):
    """Live rows under a saved decision. Each row with no label has the task's stand-in for it."""

    task: Task[AnyRows, Gathered]
    table: TableDataset[AnyRows]
    dataset: Dataset[ByPeriod[AnyRows]]
    every: Every
    absent: list[str]  # columns with a role in the saved report that the live data lacks

    @property
    def grouped(self) -> list[str]:
        """The columns of `[require_each]` and `[parity]` that are there."""
        return [name for name in self.task.policy.judged_columns if name in self.table.roles.by]


@dataclass(frozen=True)
class PeriodStatistics(Generic[Gathered]):
    """One period that has rows."""

    start: str
    days: int
    reach: slice  # its days on the calendar, with idle ones just before it, such as a weekend but no outage
    maturity: Maturity
    coverage: LabelCoverage
    populations: Mapping[Kind, Gathered]

    @property
    def best_case(self) -> Gathered:
        """All rows, those without a label taken as decided rightly."""
        return self.populations["all"]

    @property
    def labelled(self) -> Gathered:
        """With their weights, where they are a sample."""
        return self.populations.get("labelled", self.best_case)

    def evidence(self, name: str, case: Case = "best") -> Gathered:
        """For a metric, with the missing labels at their best or their worst for it."""
        return next(self.populations[kind] for kind in kinds_for(name, case) if kind in self.populations)

    @property
    def rows(self) -> int:
        return whole_count(self.coverage.counts.rows.sum())

    @property
    def calendar(self) -> Calendar:
        assert self.coverage.summary.calendar
        return self.coverage.summary.calendar


@dataclass(frozen=True)
class Timeline(Generic[Gathered]):
    task: Task[Any, Gathered]
    periods: dict[str, PeriodStatistics[Gathered]]  # by start, in order
    spans: dict[str, tuple[str, int]]  # the last day and the length of every period, empty ones too
    ends: tuple[str, str]  # the days of the first row and of the last
    as_of: np.datetime64
    calendar: Calendar
    worth: Floats  # of each of its days, in mean days of a whole week

    @property
    def any_period(self) -> Gathered:
        """For what all periods share, such as their columns and classes."""
        return next(iter(self.periods.values())).best_case

    @property
    def usable(self) -> list[PeriodStatistics[Gathered]]:
        """The periods whose labels have settled and stand for all their rows. `excerpt` gives those rows."""
        return [one for one in self.periods.values() if one.maturity in USABLE]

    def groups(self, column: str) -> dict[GroupKey, dict[str, Any]]:
        """Over all periods. One group stands for a column that the data lacks."""
        found = reported_groups(column, [one.best_case.by_value for one in self.periods.values()])
        return found or {GroupKey(column, (None,)): {"kind": "any", "column": column}}


def timeline_of(
    live: Live[AnyRows, Gathered], saved: DecisionResult, as_of: np.datetime64 | None
) -> Timeline[Gathered]:
    """Labels are as they stood at `as_of`, or at the last row."""
    task, columns, calibrator = (
        live.task,
        live.grouped,
        saved.calibrator if isinstance(saved, CheckResult) else None,
    )
    found = live.dataset.aggregate(
        lambda batch: NamedSummaries(
            {start: LabelCoverage.of(task, rows, calibrator) for start, rows in batch.cases.periods.items()}
        )
    )
    if found is None and isinstance(saved, CheckResult) and saved.lineage:
        raise InputError("update.error.all_earlier", first=saved.lineage.first_day)
    coverage: dict[str, LabelCoverage] = dict(sorted(found.parts.items()))
    first, last = coverage[min(coverage)].summary.first, coverage[max(coverage)].summary.last
    assert first is not None
    assert last is not None
    daily = reduce(add, (one.summary.daily for one in coverage.values() if one.summary.daily))
    edges = period_edges(first, last, live.every)
    are_months = all(one.summary.times_are_months for one in coverage.values())
    calendar = Calendar.of(daily, first, last, saved.days_per_date, are_months=are_months)
    covered = np.diff(np.clip(edges, first.astype(edges.dtype), last.astype(edges.dtype) + DAY)) // DAY
    days = dict(zip(map(str, edges), covered.tolist(), strict=False))
    spans = {str(a): (str(b - DAY), int((b - a) // DAY)) for a, b in pairwise(edges)}
    as_of = last if as_of is None else as_of
    settled = settled_until(as_of, task.policy.labels.delay_days)
    maturities = {start: one.maturity(settled, task.name == "binary") for start, one in coverage.items()}
    populations = Populations.of(task, coverage, maturities)

    def summed(batch: Batch[ByPeriod[AnyRows]]) -> NamedSummaries:
        parts = populations.of_periods(batch.cases)
        return NamedSummaries(
            {
                (kind, start): task.summed(
                    coverage[start].summary, rows, () if kind == "labelled" else columns
                )
                for (kind, start), rows in parts
            }
        )

    sums = live.dataset.aggregate(summed).parts
    sampling = Sampling(
        lambda work: live.dataset.aggregate(lambda batch: work(populations(batch.cases))), task.policy.tiers
    )

    def evidence(kind: Kind, start: str) -> Gathered:
        own = sums[kind, start].parts
        return task.evidence(
            coverage[start].summary,
            own["sums"],
            sampling=sampling,
            scope=Scope((kind, start)),
            by_value=own["by_value"],
        )

    periods, ended = {}, edges[0]
    for start, one in coverage.items():
        own: dict[Kind, Gathered] = {"all": evidence("all", start)}
        own |= {kind: evidence(kind, start) for kind in populations.kinds[start]}
        begun = ended if np.datetime64(start) - ended < OUTAGE else np.datetime64(start)
        ended = np.datetime64(spans[start][0]) + DAY
        reach = _reach(calendar, one.summary, begun, ended)
        length = days[start] if calendar.is_daily else round(calendar.lengths[reach].sum())
        periods[start] = PeriodStatistics(start, length, reach, maturities[start], one, own)
    ends = str(first.astype(edges.dtype)), str(last.astype(edges.dtype))
    weekdays = saved.between_days and saved.between_days.weekdays
    worth = calendar.exposure(np.array(weekdays) if weekdays else None)
    return Timeline(task, periods, spans, ends, as_of, calendar, worth)


def present(periods: Sequence[PeriodStatistics[Any]]) -> list[str]:
    """The last period and, if it has only begun and so is too short to end a yellow, the one before."""
    has_only_begun = len(periods) > 1 and 2 * periods[-1].rows < periods[-2].rows
    return [one.start for one in periods[::-1][: 1 + has_only_begun]]


def _reach(calendar: Calendar, summary: RowSummary, begun: np.datetime64, ended: np.datetime64) -> slice:
    assert summary.daily
    if calendar.is_daily:
        return slice(*calendar.dates.searchsorted(day_numbers(np.array([begun, ended]))))
    first, last = calendar.places(summary.daily.dates[[0, -1]])
    return slice(first, last + 1)
