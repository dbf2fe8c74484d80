"""One quantity of some rows, period by period, and the pool that it makes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from cutline.evaluate.monitor.history import History
from cutline.evaluate.monitor.periods import PeriodStatistics, Timeline
from cutline.evaluate.monitor.pooling import CountPool, MeanPool, Pool, SumPool
from cutline.evaluate.monitor.populations import ALL_PERIODS, ALL_SAMPLES, Case, needs_labels
from cutline.schema.decision import DecisionResult
from cutline.stats.arrays import ratio
from cutline.stats.days import Dispersion
from cutline.stats.groups import GroupKey
from cutline.stats.metrics import METRICS, RATES, Metric
from cutline.stats.moments import CellMoments
from cutline.stats.points import POSITIVES
from cutline.tasks.design import SampledRows, expect
from cutline.tasks.measurement import AtPoints, Linearised, Measurement
from cutline.tasks.requirements import Quantity
from cutline.tasks.task import Task


@dataclass(frozen=True)
class MetricSeries:
    quantity: Quantity[Any]
    timeline: Timeline[Any]
    saved: DecisionResult
    task: Task[Any, Any]
    scope: list[dict[str, Any]] = field(default_factory=list)
    group: GroupKey | None = None
    case: Case = "best"  # how missing labels are taken

    @cached_property
    def measured(self) -> dict[str, Measurement]:
        """In each period that has something to say. Days without rows count in a daily figure."""
        found, metric = {}, self.quantity.metric
        is_daily = isinstance(metric, Metric) and metric.needs == "time"
        for start, period in self.timeline.periods.items():
            if self._is_sampled and period.maturity == "unlabelled":
                continue
            if (evidence := self._evidence(period).within(self.group)).rows or is_daily:
                one = self.task.measure(evidence, self.quantity)
                if _pool_for(one) is not MeanPool or math.isfinite(one.value):
                    found[start] = one
        return found

    def expect(self, periods: Sequence[PeriodStatistics[Any]]) -> None:
        """So that the design of all periods and groups is measured in one pass. `periods` will be tested."""
        tested = {one.start for one in periods}
        for start, one in self.measured.items():
            if isinstance(one, AtPoints):
                expect(one.at, [one.metric] * (start in tested))
            elif start in tested:
                self._common.get(start, one).expect()
        if isinstance(whole := self._whole, AtPoints):
            expect(whole.at)
        elif whole:
            whole.expect()

    def pool(self, periods: Sequence[PeriodStatistics[Any]]) -> Pool[Any] | None:
        if not (used := [one for one in periods if one.start in self.measured]):
            return None
        measured: list[Any] = [self.measured[one.start] for one in used]
        sizes = np.array([self._evidence(one).weight for one in used]) / self.saved.weight
        shared = used, measured, self._history(used), self._recurrence, sizes
        if self._common:
            return SumPool(*shared, [self._common[one.start] for one in used])
        return CountPool(*shared) if _pool_for(measured[0]) is CountPool else MeanPool(*shared)

    def _evidence(self, period: PeriodStatistics[Any]) -> Any:
        evidence = period.evidence(self.quantity.name, self.case)
        return evidence.without_entities if self.quantity.name == "score" else evidence

    @cached_property
    def _is_sampled(self) -> bool:
        periods = self.timeline.periods.values()
        return needs_labels(self.quantity.name) and any(one.coverage.is_sampled for one in periods)

    @cached_property
    def _common(self) -> dict[str, Linearised]:
        """For sums that add up: the metric of all periods together, with each period's design."""
        parts = {
            start: one for start, one in self.measured.items() if isinstance(one, Linearised) and one.adds_up
        }
        if not parts:
            return {}
        first = next(iter(parts.values()))
        whole = first.formula(reduce(add, (one.sums for one in parts.values())))
        return {
            start: replace(one, key=f"{one.key} of all periods", formula=lambda _: whole)
            for start, one in parts.items()
        }

    @cached_property
    def _whole(self) -> AtPoints | Linearised | None:
        """With the design of all periods together, where entities may come back in several."""
        first = next(iter((self._common or self.measured).values()), None)
        if not self.timeline.any_period.summary.has_entities or self.quantity.name in RATES:
            return None

        population = ALL_SAMPLES if self._is_sampled else ALL_PERIODS

        def pooled(design: Any) -> SampledRows:
            return SampledRows(
                design.sampling, design.scope._replace(population=population), None, design.thresholds
            )

        if isinstance(first, AtPoints):
            return replace(first, at=replace(first.at, design=pooled(first.at.design)))
        assert first is None or isinstance(first, Linearised)
        return first and Linearised(first.metric, first.key, first.sums, first.formula, pooled(first.design))

    @cached_property
    def _recurrence(self) -> float:
        """The variance between whole entities, over that between each period's part of them."""
        if (whole := self._whole) is None:
            return 1.0
        if isinstance(whole, Linearised):
            parts = [one for one in (self._common or self.measured).values() if isinstance(one, Linearised)]
            if self._common and whole.moments.rows:
                return float(
                    np.fmax(ratio(whole.moments.entities, sum(one.moments.entities for one in parts)), 1)
                )
            return float(
                np.fmax(ratio(whole.counted.entities, sum(one.counted.entities for one in parts)), 1)
            )
        designs = [one.at.design for one in self.measured.values() if isinstance(one, AtPoints)]
        periods = CellMoments.stacked([replace(one.cells(), days=None) for one in designs if one])
        assert whole.at.design
        cells, metric = (
            whole.at.design.cells(),
            METRICS["recall"] if whole.metric.needs == "scores" else whole.metric,
        )
        gradient = whole.at.gradient(metric.value, cells.sums)
        if not cells.along(gradient).rows:  # no error shows whether an entity's rows err together
            return float(cells.entity_size(POSITIVES) / periods.entity_size(POSITIVES).mean())
        return float(
            np.fmax(ratio(cells.along(gradient).entities, periods.along(gradient).entities.sum()), 1)
        )

    def _history(self, used: Sequence[PeriodStatistics[Any]]) -> History:
        calendar, known, reference = self.timeline.calendar, self.saved.between_days, Dispersion()
        days = np.zeros(len(calendar), dtype=bool)
        for period in used:
            days[period.reach] = True
        edges = np.append(0, days.cumsum())[[0, *(one.reach.stop for one in used)]]
        if known and calendar.is_daily:
            reference = known.dispersion(self.quantity.name, self.scope, calendar.rows_per_day)
        return History(
            calendar[days], self.timeline.worth[days], edges, reference, bool(known and known.is_uneven)
        )


def _pool_for(measured: Measurement) -> type[Pool[Any]]:
    if isinstance(measured, AtPoints):
        return MeanPool if measured.metric.needs == "scores" else CountPool
    return SumPool if isinstance(measured, Linearised) and measured.adds_up else MeanPool
