"""Holds each requirement of the saved policy to the live periods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, get_args

import numpy as np

from cutline.evaluate.monitor.parity import ParityTests
from cutline.evaluate.monitor.periods import MOST_MISSING, PeriodStatistics, Timeline, present
from cutline.evaluate.monitor.sequential import RED_SHARE, Schedule, WindowTests, alarms, lapses
from cutline.evaluate.monitor.series import MetricSeries
from cutline.schema.decision import DecisionResult
from cutline.schema.monitor import Lapse, Maturity, Standing, State
from cutline.schema.policy import Limits, Policy
from cutline.schema.result import Result
from cutline.stats.metrics import AMONG_TOP, RANKING, Metric
from cutline.tasks.block import BLOCKED, BlockTask
from cutline.tasks.parity import Parity
from cutline.tasks.requirements import Quantity, Requirement

LABEL_FREE = ("coverage", "alerts_per_day", "flagged_share", "approval_rate", "psi")
CHANCE_SHARE = 0.02  # of a stated requirement's error rate: scores that are upside down are hard to miss


def maturities_for(name: str) -> tuple[Maturity, ...]:
    """The periods in which a metric can be told."""
    if name in LABEL_FREE:
        return get_args(Maturity)
    return ("mature", "gaps", "alerts_only") if name == "precision" else ("mature", "gaps")


def is_settled(name: str, maturity: Maturity) -> bool:
    """Whether labels that are still missing could not change it much."""
    return maturity in maturities_for(name) and (maturity != "gaps" or name in (*LABEL_FREE, "precision"))


def depends_on_size(quantity: Quantity[Any]) -> bool:
    """The top 100 of a day are not the top 100 of the data that the line was drawn for."""
    base, _, size = quantity.name.partition("@")
    return isinstance(quantity.metric, Metric) and base in AMONG_TOP and size.isdigit()


def held_line(limits: Limits, saved: Result) -> float:
    return limits.red if saved.approved_by and limits.red is not None else limits.green


@dataclass(frozen=True)
class MonitoredRequirement:
    need: Requirement[Any]  # its green line is the one that is held
    series: Sequence[MetricSeries]  # of each of its components
    share: float  # of a stated requirement's error rate
    blank: Standing

    def maturity(self, period: PeriodStatistics[Any]) -> Maturity:
        """Blocked rows may be so few among the alerts that a period is mature without any of their labels."""
        task = self.series[0].task
        is_of_blocked = self.need.part == BLOCKED and period.maturity in maturities_for("precision")
        if not (is_of_blocked and isinstance(task, BlockTask)):
            return period.maturity
        blocked, labelled = (
            one.at(task.edges(one)[1]).counts.flagged for one in (period.best_case, period.labelled)
        )
        return "incomplete" if blocked - labelled > MOST_MISSING * blocked else period.maturity

    @cached_property
    def periods(self) -> list[PeriodStatistics[Any]]:
        """Those that can raise an alarm. Errors that are known count, however many labels are missing."""
        need, task = self.need, self.series[0].task
        periods = self.series[0].timeline.periods.values()
        if isinstance(need, Parity):  # to take every group at its best bounds no ratio between them
            return [one for one in periods if is_settled(need.name, one.maturity)]
        is_ranked = need.name in RANKING or getattr(need.metric, "best_at", None) == "any"
        partial: tuple[Maturity, ...] = (
            ("alerts_only", "incomplete") if task.has_best_case and not is_ranked else ()
        )
        return [one for one in periods if self.maturity(one) in (*partial, *maturities_for(need.name))]

    @cached_property
    def obstacle(self) -> State | None:
        need, timeline = self.need.components[0], self.series[0].timeline
        if depends_on_size(need):
            return "depends_on_size"
        is_untold = need.implied_by != "chance" and timeline.task.obstacle(timeline.any_period, need)
        if is_untold or any(one["kind"] == "any" for one in need.scope):
            return "no_column"
        return None if self.periods else "no_labels"

    def tests(self, periods: Sequence[PeriodStatistics[Any]]) -> WindowTests | ParityTests | None:
        parts = [WindowTests.of(pool) if (pool := one.pool(periods)) else None for one in self.series]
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
            for one in series:
                one.expect(found[-1].periods)
    return found


def standings_of(
    watches: Sequence[MonitoredRequirement], policy: Policy, schedule: Schedule
) -> list[Standing]:
    """The broken ones come first."""
    alpha = RED_SHARE * policy.alpha / (sum(one.share for one in watches) or 1)
    found = [_standing(one, policy, schedule, alpha * one.share) for one in watches]
    return sorted(found, key=lambda one: (one.state != "broken", bool(one.scope)))


def _standing(watch: MonitoredRequirement, policy: Policy, schedule: Schedule, alpha: float) -> Standing:
    blank, name, periods = watch.blank, watch.need.name, watch.periods
    if watch.obstacle:
        return replace(blank, state=watch.obstacle)
    settled = [one for one in periods if is_settled(name, watch.maturity(one))]
    sure = _follow(watch, settled, policy, schedule, alpha)
    if len(settled) == len(periods):
        return sure
    # The other periods count at their best: so they can raise an alarm, but must not end one.
    at_best = _follow(watch, periods, policy, schedule, alpha)
    if sure.state != "broken" and at_best.state == "broken":
        now = replace(at_best, at_best=True)
    elif not any(watch.maturity(one) in maturities_for(name) for one in periods):
        now = replace(blank, state="no_labels")
    else:
        now = replace(at_best, state="unsettled") if sure.state == "no_cases" != at_best.state else sure
    return replace(now, red_periods=sorted({*sure.red_periods, *at_best.red_periods}))


def _follow(
    watch: MonitoredRequirement,
    periods: Sequence[PeriodStatistics[Any]],
    policy: Policy,
    schedule: Schedule,
    alpha: float,
) -> Standing:
    blank = watch.blank
    if not (tests := watch.tests(periods)):
        return blank
    telling = np.array([watch.maturity(one) in maturities_for(watch.need.name) for one in tests.periods])
    states, tests = alarms(watch.need, tests, schedule, alpha, telling)
    starts = [one.start for one in tests.periods]
    alarm = states[-1]
    calm_from = max((look + 1 for look, state in enumerate(states) if state), default=0)
    first = alarm.start if alarm else max(len(tests) - schedule.recent, calm_from)
    recent = tests.estimate(first, len(tests), policy.confidence)
    red_periods = [start for start, state in zip(starts, states, strict=True) if state]
    lapsed, red = {}, watch.need.limits.red
    if red is not None:
        held = replace(watch.need, limits=Limits(blank.line))
        found = lapses(held, red, tests, schedule, policy.alpha * watch.share)
        lapsed = {starts[place]: Lapse(starts[place], seen, red) for place, seen in found.items()}
    if not (alarm or math.isfinite(recent.value)):
        return replace(blank, judged=len(tests), red_periods=red_periods)
    return replace(
        blank,
        state="broken" if alarm else "holds",
        recent=recent,
        first=starts[first],
        last=starts[-1],
        pooled=len(tests) - first,
        is_short=not watch.need.reaches(recent.value, blank.line),
        judged=len(tests),
        since=starts[alarm.raised] if alarm else None,
        red_periods=red_periods,
        lapse=next(filter(None, map(lapsed.get, present(tests.periods))), None),
        lapsed_periods=list(lapsed),
        groups=tests.groups(first, len(tests), policy.confidence) if isinstance(tests, ParityTests) else [],
    )
