"""One metric of some rows, period by period, and the pool that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.evaluate.monitor.history import History
from cutline.evaluate.monitor.periods import ALL_PERIODS, PeriodStatistics, Timeline
from cutline.evaluate.monitor.pooling import CountPool, MeanPool, Pool
from cutline.schema.check import CheckResult
from cutline.stats.arrays import ratio
from cutline.stats.clusters import CellMoments
from cutline.stats.days import Dispersion
from cutline.stats.metrics import METRICS, RATES, Metric
from cutline.stats.points import POSITIVES, Points
from cutline.tasks.design import Scope, expect


@dataclass(frozen=True)
class MetricSeries:
    name: str
    metric: Metric
    scope: list[dict[str, Any]] = field(default_factory=list)
    column: str | None = None
    values: tuple[str | None, ...] = ()  # of the column, in the group
    threshold: float | None = None  # unless it is the decision's

    def expect(self, accounts: Sequence[PeriodStatistics], ledger: Timeline) -> None:
        """So that the design of all periods and groups is measured in one pass."""
        ranked = {one.start for one in accounts}
        for account in ledger.accounts.values():
            if at := self._points(account):
                expect(at, [self.metric] if account.start in ranked else [])
        if ledger.has_entities:
            ledger.sampling.want_cells(self._whole, None, ledger.threshold)

    def pool(self, accounts: Sequence[PeriodStatistics], saved: CheckResult, ledger: Timeline) -> Pool | None:
        """Of those of the `accounts` that have something to say."""
        points = {one.start: at for one in accounts if (at := self._points(one))}
        if not (used := [one for one in accounts if one.start in points]):
            return None
        history, recurrence = self._history(used, saved, ledger), self._recurrence(ledger)
        if self.metric.needs == "scores":
            return MeanPool(self.metric, used, list(points.values()), history, recurrence)
        return CountPool(self.metric, used, list(points.values()), history, recurrence, saved.counts.total)

    @property
    def _whole(self) -> Scope:
        return Scope(ALL_PERIODS, self.column, self.values)

    def _points(self, account: PeriodStatistics) -> Points | None:
        evidence = account.best_case
        if self.threshold is not None:
            return evidence.at(evidence.index(self.threshold))
        if self.column is not None:
            has_rows = any((self.column, value) in evidence.cumulative.groups for value in self.values)
            if not has_rows and self.metric.needs != "time":  # days without rows count in a daily figure
                return None
            evidence = evidence.group(self.column, self.values)
        if self.metric.needs == "scores":
            return account.at(evidence, ranked=True) if evidence.has_both_classes else None
        return account.at(evidence)

    def _history(self, used: Sequence[PeriodStatistics], saved: CheckResult, ledger: Timeline) -> History:
        calendar, known, reference = ledger.calendar, saved.between_days, Dispersion()
        days = np.zeros(len(calendar), dtype=bool)
        for account in used:
            days[account.reach] = True
        edges = np.append(0, days.cumsum())[[0, *(one.reach.stop for one in used)]]
        if known and calendar.is_daily:
            reference = known.dispersion(self.name, self.scope, calendar.rows_per_day)
        worth = calendar.exposure(np.array(known.weekdays) if known and known.weekdays else None)
        return History(
            calendar[days],
            worth[days],
            edges,
            reference,
            bool(known and known.is_uneven),
            np.ones(len(used), dtype=bool),
        )

    def _recurrence(self, ledger: Timeline) -> float:
        """The variance between whole entities, over that between each period's part of them."""
        if not ledger.has_entities or self.name in RATES:
            return 1.0
        points = [at for one in ledger.accounts.values() if (at := self._points(one))]
        parts = CellMoments.stacked([replace(at.design.cells(), days=None) for at in points if at.design])
        whole = ledger.sampling.cells(self._whole, None, ledger.threshold)
        metric = METRICS["recall"] if self.metric.needs == "scores" else self.metric
        gradient = points[0].gradient(metric.value, whole.sums)
        if not whole.along(gradient).rows:  # no error shows whether an entity's rows err together
            return float(whole.entity_size(POSITIVES) / parts.entity_size(POSITIVES).mean())
        return float(np.fmax(ratio(whole.along(gradient).entities, parts.along(gradient).entities.sum()), 1))


def rate_series(saved: CheckResult) -> list[MetricSeries]:
    """What drift of the model's output is tested on."""
    median = saved.between_days.median if saved.between_days else None
    return [
        MetricSeries(name, metric, threshold=median if name == "score" else None)
        for name, metric in RATES.items()
    ]


def day_effects(saved: CheckResult, ledger: Timeline) -> dict[str, dict[str, tuple[float, float]]]:
    """For each period and rate: the days' design effect in the saved report, and in the period."""
    effects: dict[str, dict[str, tuple[float, float]]] = {start: {} for start in ledger.accounts}
    for series in rate_series(saved):
        needs_labels = series.name == "positive_rate"
        accounts = [one for one in ledger.accounts.values() if one.maturity == "mature" or not needs_labels]
        if pool := series.pool(accounts, saved, ledger):
            before, _ = pool.history.reference.of_mean(saved.days or 1)
            after, _ = pool.between_days(np.arange(len(pool)), np.arange(len(pool)) + 1)
            for account, effect in zip(accounts, after.tolist(), strict=True):
                effects[account.start][series.name] = float(before), effect
    return effects
