"""The requirements of the saved policy, each with the periods that can tell of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from cutline.evaluate.monitor.maturity import MOST_MISSING, is_settled, maturities_for
from cutline.evaluate.monitor.parity import ParityTests
from cutline.evaluate.monitor.periods import PeriodStatistics, Timeline
from cutline.evaluate.monitor.populations import PARTIAL, Case, has_bounds
from cutline.evaluate.monitor.sequential import WindowTests
from cutline.evaluate.monitor.series import MetricSeries
from cutline.schema.decision import DecisionResult
from cutline.schema.monitor import Maturity, Standing, State
from cutline.schema.policy import Limits
from cutline.schema.result import Result
from cutline.tasks.block import BLOCKED
from cutline.tasks.parity import Parity
from cutline.tasks.requirements import Quantity, Requirement, depends_on_size
from cutline.tasks.task import Task

CHANCE_SHARE = 0.02  # of a stated requirement's error rate: scores that are upside down are hard to miss


def has_worst_case(task: Task[Any, Any], period: PeriodStatistics[Any], quantity: Quantity[Any]) -> bool:
    """What a miss would cost may be blank until its label comes."""
    is_unpriced = getattr(quantity.metric, "needs", None) == "costs" and task.policy.cost.has_column
    if is_unpriced and period.maturity != "blocked_unknown" and period.coverage.judged.unlabelled[0]:
        return False
    return "worst" in period.populations and has_bounds(task, quantity)


def held_line(limits: Limits, saved: Result) -> float:
    return limits.red if saved.approved_by and limits.red is not None else limits.green


@dataclass(frozen=True)
class MonitoredRequirement:
    need: Requirement[Any]  # its green line is the one that is held
    series: Sequence[MetricSeries]  # of each of its components
    share: float  # of a stated requirement's error rate
    blank: Standing

    def maturity(self, period: PeriodStatistics[Any]) -> Maturity:
        """Blocked rows may be so few beside the positives that a period is mature without their labels."""
        if self.need.part != BLOCKED or period.maturity not in maturities_for("precision"):
            return period.maturity
        blocked, unlabelled = period.coverage.judged.rows[2], period.coverage.judged.unlabelled[2]
        return "blocked_unknown" if unlabelled > MOST_MISSING * blocked else period.maturity

    def is_told(self, period: PeriodStatistics[Any]) -> bool:
        return self.maturity(period) in maturities_for(self.need.name, self.need.scope)

    def is_settled(self, period: PeriodStatistics[Any]) -> bool:
        return is_settled(self.need.name, self.maturity(period), self.need.scope)

    def is_final(self, period: PeriodStatistics[Any]) -> bool:
        """Whether no more labels are to be waited for, as none will come for blocked rows."""
        return self.is_settled(period) or self.maturity(period) == "blocked_unknown"

    @cached_property
    def periods(self) -> list[PeriodStatistics[Any]]:
        """Those that can raise an alarm. Errors that are known count, however many labels are missing."""
        need, task = self.need, self.series[0].task
        periods = self.series[0].timeline.periods.values()
        if isinstance(need, Parity):  # to take every group at its best bounds no ratio between them
            return [one for one in periods if is_settled(need.name, one.maturity)]
        bounded = PARTIAL if has_bounds(task, need) else ()
        return [one for one in periods if self.is_told(one) or self.maturity(one) in bounded]

    @cached_property
    def worst(self) -> MetricSeries | None:
        """Where missing labels leave it open, and a worst case can be told."""
        unsettled = [one for one in self.periods if not self.is_settled(one)]
        is_final = any(map(self.is_final, unsettled))
        is_bounded = all(
            has_worst_case(self.series[0].task, one, self.need)
            for one in unsettled
            if self.is_final(one) or not is_final
        )
        return replace(self.series[0], case="worst") if unsettled and is_bounded else None

    @cached_property
    def obstacle(self) -> State | None:
        need, timeline = self.need.components[0], self.series[0].timeline
        if depends_on_size(need):
            return "depends_on_size"
        is_untold = need.implied_by != "chance" and timeline.task.obstacle(timeline.any_period, need)
        if is_untold or any(one["kind"] == "any" for one in need.scope):
            return "no_column"
        return None if self.periods else "no_labels"

    def tests(
        self, periods: Sequence[PeriodStatistics[Any]], case: Case = "best"
    ) -> WindowTests | ParityTests | None:
        series = [self.worst] if self.worst and case == "worst" else self.series
        parts = [WindowTests.of(pool) if (pool := one.pool(periods)) else None for one in series]
        return ParityTests.of(self.need, parts) if isinstance(self.need, Parity) else parts[0]


def monitored(saved: DecisionResult, timeline: Timeline[Any]) -> list[MonitoredRequirement]:
    """The policy's requirements, with their design asked for. The groups of one line share its error rate."""
    found, groups = [], cache(timeline.groups)
    for need in timeline.task.requirements(timeline.any_period, groups):
        share = 1 / len(groups(need.group.column)) if need.group else 1
        limits = (
            Limits(need.limits.green)
            if need.implied_by
            else Limits(held_line(need.limits, saved), need.limits.red)
        )
        blank = Standing(
            *(need.name, "no_cases", limits.green, "green" if limits.green == need.limits.green else "red"),
            *(need.metric.higher_is_better, need.metric.number_format, need.scope, need.implied_by),
        )
        series = [
            MetricSeries(one, timeline, saved, timeline.task, one.scope, one.group) for one in need.components
        ]
        found.append(
            MonitoredRequirement(
                replace(need, limits=limits),
                series,
                CHANCE_SHARE if need.implied_by == "chance" else share,
                blank,
            )
        )
        if not found[-1].obstacle:
            for one in filter(None, (*series, found[-1].worst)):
                one.expect(found[-1].periods)
    return found
