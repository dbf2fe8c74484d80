"""What the result of every task holds: its judgements, baselines, groups and days."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutline.io.dataset import Dataset
from cutline.schema.decision import BetweenDays, DailyAlerts, DayVariation
from cutline.schema.result import Finding
from cutline.stats.days import FEWEST_DAYS, Calendar
from cutline.stats.design import dispersion
from cutline.stats.rows import AnyRows
from cutline.tasks.measurement import AtPoints, Measurement
from cutline.tasks.task import Gathered, Task

OFTEN = 0.2  # of the days; a daily limit that is passed less often is within the usual ups and downs


def shared_fields(
    task: Task[AnyRows, Gathered],
    dataset: Dataset[AnyRows],
    evidence: Gathered,
    by: Sequence[str] = (),
    rates: Mapping[str, Measurement] = {},
) -> dict[str, Any]:
    """The fields of `DecisionResult` but its metrics, and `groups`. `monitor` also watches `rates`."""
    summary, calendar = evidence.summary, evidence.summary.calendar
    return {
        "policy": task.policy,
        "rows": evidence.rows,
        "data": dataset.origin,
        "baselines": task.baselines(evidence),
        "days": summary.days,
        "mean_days": summary.mean_days,
        "days_per_date": calendar.days_per_date if calendar else 1,
        "between_days": _between_days(task, evidence, rates),
        "groups": task.groups(dataset, evidence, by),
    }


def _between_days(
    task: Task[Any, Gathered], evidence: Gathered, rates: Mapping[str, Measurement]
) -> BetweenDays | None:
    calendar = evidence.summary.calendar
    if not (calendar and calendar.is_daily):
        return None
    needs = [one for need in task.requirements(evidence) for one in need.components]
    pairs = zip(needs, task.measure_all(evidence, needs), strict=True)
    watched = [
        (need.name, need.scope, one)
        for need, one in pairs
        if isinstance(one, Measurement) and (not isinstance(one, AtPoints) or one.is_answerable)
    ]
    found = []
    for name, scope, measured in (*watched, *((name, [], one) for name, one in rates.items())):
        seen = dispersion(measured.moments, calendar)
        found.append(
            DayVariation(
                name, scope, *(round(float(one), 4) for one in (seen.variance, seen.covariance, seen.freedom))
            )
        )
    weekdays = [] if calendar.weekdays is None else calendar.weekdays.round(6).tolist()
    return BetweenDays(calendar.rows_per_day, weekdays, found)


def day_findings(calendar: Calendar | None, daily: DailyAlerts | None) -> list[Finding]:
    findings = []
    if calendar and not calendar.can_vary:
        facts = {"days": int(np.count_nonzero(calendar.rows)), "fewest": FEWEST_DAYS}
        findings.append(Finding("few_days", "warning", facts, None if calendar.is_daily else "dates"))
    if daily and daily.days_over > max(OFTEN * daily.days, 1):
        findings.append(Finding("busy_days", "warning", vars(daily).copy()))
    return findings
