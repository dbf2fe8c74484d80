"""Holds each requirement of the saved policy to the live periods."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from cutline.evaluate.monitor.periods import PeriodStatistics, Timeline, present
from cutline.evaluate.monitor.pooling import Pool
from cutline.evaluate.monitor.sequential import RED_SHARE, Schedule, alarms, lapses
from cutline.evaluate.monitor.series import MetricSeries, rate_series
from cutline.schema.check import CheckResult
from cutline.schema.monitor import Lapse, Maturity, Standing, State
from cutline.schema.policy import Limits
from cutline.stats.groups import value_groups
from cutline.stats.metrics import METRICS, Metric, find_metric
from cutline.tasks.binary import KNOWN, is_available
from cutline.tasks.requirements import Requirement, named_metric, parse_requirements

LABEL_FREE = ("alerts_per_day", "flagged_share")
CHANCE_SHARE = 0.02  # of a stated requirement's error rate: scores that are upside down are hard to miss


def maturities_for(name: str) -> tuple[Maturity, ...]:
    """The periods in which a metric can be told."""
    if name in LABEL_FREE:
        return get_args(Maturity)
    return ("mature", "gaps", "alerts_only") if name == "precision" else ("mature", "gaps")


def can_break(series: MetricSeries, maturity: Maturity) -> bool:
    """Whether a period can raise an alarm. Errors that are known count, however many labels are missing."""
    is_partial = maturity in ("alerts_only", "incomplete") and series.metric.needs != "scores"
    return is_partial or maturity in maturities_for(series.name)


def is_settled(name: str, maturity: Maturity) -> bool:
    """Whether labels that are still missing could not change it much."""
    return maturity in maturities_for(name) and (maturity != "gaps" or name in (*LABEL_FREE, "precision"))


def depends_on_size(name: str) -> bool:
    """The top 100 of a day are not the top 100 of the data that the line was drawn for."""
    return "@" in name and not name.endswith("%")


def held_line(lines: Limits, saved: CheckResult) -> float:
    return lines.red if saved.approved_by and lines.red is not None else lines.green


@dataclass(frozen=True)
class _Watch:
    need: Requirement
    metric: Metric
    share: float = 1.0
    column: str | None = None
    values: tuple[str | None, ...] = ()  # of the column, in the group that is watched

    @property
    def series(self) -> MetricSeries:
        return MetricSeries(self.need.name, self.metric, self.need.scope, self.column, self.values)

    def accounts(self, ledger: Timeline) -> list[PeriodStatistics]:
        series = self.series
        return [one for one in ledger.accounts.values() if can_break(series, one.maturity)]


def standings_of(saved: CheckResult, ledger: Timeline, schedule: Schedule) -> list[Standing]:
    """The broken ones come first."""
    watches = list(_watches(saved, ledger))
    for watch in watches:
        if not _obstacle(watch, ledger):
            watch.series.expect(watch.accounts(ledger), ledger)
    for series in rate_series(saved):
        series.expect([], ledger)
    alpha = RED_SHARE * saved.policy.alpha / (sum(one.share for one in watches) or 1)
    found = [_standing(one, saved, ledger, schedule, alpha * one.share) for one in watches]
    return sorted(found, key=lambda one: (one.state != "broken", bool(one.scope)))


def _watches(saved: CheckResult, ledger: Timeline) -> Iterator[_Watch]:
    def stated(table: Mapping[str, Limits]) -> list[_Watch]:
        needs = parse_requirements(table, find_metric, KNOWN)
        return [_Watch(need, named_metric(need.name, find_metric, KNOWN)) for need in needs]

    policy = saved.policy
    yield from stated(policy.require)
    for column, table in policy.require_each.items():
        groups = _groups(ledger, column) or {(None,): {"kind": "any", "column": column}}
        for one in stated(table):
            for group, scope in groups.items():
                yield _Watch(replace(one.need, scope=[scope]), one.metric, 1 / len(groups), column, group)
    if policy.cost.given:
        yield _Watch(Requirement("savings", METRICS["savings"], Limits(0), [], "costs"), METRICS["savings"])
    if policy.require or policy.require_each or policy.cost.given:
        auc = METRICS["roc_auc"]
        yield _Watch(Requirement("roc_auc", auc, Limits(0.5), [], "chance"), auc, CHANCE_SHARE)


def _groups(ledger: Timeline, column: str) -> dict[tuple[str | None, ...], dict[str, Any]]:
    """The values of each group, with its scope."""
    sizes = (
        size for one in ledger.accounts.values() for size in one.best_case.cumulative.group_sizes(column)
    )
    return {values: scope for scope, values in value_groups(column, sizes)}


def _standing(
    watch: _Watch, saved: CheckResult, ledger: Timeline, schedule: Schedule, alpha: float
) -> Standing:
    need, metric = watch.need, watch.metric
    line = held_line(need.limits, saved)
    blank = Standing(
        *(need.name, "no_cases", line, "green" if line == need.limits.green else "red"),
        *(metric.higher_is_better, metric.number_format, need.scope, need.implied_by),
    )
    accounts = watch.accounts(ledger)
    if obstacle := _obstacle(watch, ledger):
        return replace(blank, state=obstacle)
    watch = replace(watch, need=replace(need, limits=Limits(line, need.limits.red)))
    settled = [one for one in accounts if is_settled(need.name, one.maturity)]
    sure = _follow(blank, watch, watch.series.pool(settled, saved, ledger), saved, schedule, alpha)
    if len(settled) == len(accounts):
        return sure
    # The other periods count at their best: so they can raise an alarm, but must not end one.
    hopeful = _follow(blank, watch, watch.series.pool(accounts, saved, ledger), saved, schedule, alpha)
    if sure.state != "broken" and hopeful.state == "broken":
        now = replace(hopeful, at_best=True)
    elif not any(one.maturity in maturities_for(need.name) for one in accounts):
        now = replace(blank, state="no_labels")
    else:
        now = replace(hopeful, state="unsettled") if sure.state == "no_cases" != hopeful.state else sure
    return replace(now, red_periods=sorted({*sure.red_periods, *hopeful.red_periods}))


def _obstacle(watch: _Watch, ledger: Timeline) -> State | None:
    if depends_on_size(watch.need.name):
        return "depends_on_size"
    evidence = next(iter(ledger.accounts.values())).best_case
    if not is_available(watch.metric, evidence) or any(one["kind"] == "any" for one in watch.need.scope):
        return "no_column"
    return None if watch.accounts(ledger) else "no_labels"


def _follow(
    blank: Standing, watch: _Watch, pool: Pool | None, saved: CheckResult, schedule: Schedule, alpha: float
) -> Standing:
    if not pool:
        return blank
    telling = np.array([one.maturity in maturities_for(watch.need.name) for one in pool.accounts])
    states, pool = alarms(watch.need, pool, schedule, alpha, telling)
    starts = [one.start for one in pool.accounts]
    alarm = states[-1]
    calm_from = max((look + 1 for look, state in enumerate(states) if state), default=0)
    first = alarm.start if alarm else max(len(pool) - schedule.recent, calm_from)
    recent = pool.estimate(first, len(pool), saved.policy.confidence)
    red_periods = [start for start, state in zip(starts, states, strict=True) if state]
    lapsed, red = {}, watch.need.limits.red
    if red is not None:
        held = replace(watch.need, limits=Limits(blank.line))
        found = lapses(held, red, pool, schedule, saved.policy.alpha * watch.share)
        lapsed = {starts[place]: Lapse(starts[place], seen, red) for place, seen in found.items()}
    if not (alarm or math.isfinite(recent.value)):
        return replace(blank, judged=len(pool), red_periods=red_periods)
    return replace(
        blank,
        state="broken" if alarm else "holds",
        recent=recent,
        first=starts[first],
        last=starts[-1],
        pooled=len(pool) - first,
        is_short=not watch.need.reaches(recent.value, blank.line),
        judged=len(pool),
        since=starts[alarm.raised] if alarm else None,
        red_periods=red_periods,
        lapse=next(filter(None, map(lapsed.get, present(pool.accounts))), None),
        lapsed_periods=list(lapsed),
    )
