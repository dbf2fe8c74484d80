"""Alerts day by day. A limit on them concerns the mean, so single days are shown beside it."""

import numpy as np

from cutline.schema.check import BetweenDays, DailyAlerts, DayVariation
from cutline.schema.result import Finding
from cutline.stats.days import FEWEST_DAYS, Calendar
from cutline.stats.design import dispersion
from cutline.stats.metrics import RATES
from cutline.tasks.binary import Decision, demands_of

OFTEN = 0.2  # of the days


def daily_alerts(decision: Decision) -> DailyAlerts | None:
    design = decision.evidence.at(decision.index).design
    if not (design and design.calendar and (days := design.cells().days) is not None):
        return None
    return DailyAlerts.of(days[0] + days[1], design.calendar, decision.evidence.policy)


def between_days(decision: Decision) -> BetweenDays | None:
    evidence, calendar = decision.evidence, decision.evidence.summary.calendar
    if not (calendar and calendar.is_daily):
        return None
    # The scores' drift is watched where a shift moves the most rows: at their median.
    middle, index = evidence.middle, decision.index
    watched = [
        (one.requirement.name, one.requirement.scope, one.metric, one.evidence.at(index))
        for one in demands_of(evidence)
        if one.is_answerable
    ]
    watched += [
        (name, [], metric, evidence.at(middle if name == "score" else index))
        for name, metric in RATES.items()
    ]
    found = []
    for name, scope, metric, at in watched:
        seen = dispersion(metric.moments(at), calendar)
        found.append(DayVariation(name, scope, *(round(float(one), 4) for one in vars(seen).values())))
    weekdays = [] if calendar.weekdays is None else calendar.weekdays.round(6).tolist()
    return BetweenDays(calendar.rows_per_day, weekdays, float(evidence.cumulative.cuts[middle]), found)


def day_findings(calendar: Calendar | None, daily: DailyAlerts | None) -> list[Finding]:
    findings = []
    if calendar and not calendar.can_vary:
        facts = {"days": int(np.count_nonzero(calendar.rows)), "fewest": FEWEST_DAYS}
        findings.append(Finding("few_days", "warning", facts, None if calendar.is_daily else "dates"))
    if daily and daily.days_over > max(OFTEN * daily.days, 1):
        findings.append(Finding("busy_days", "warning", vars(daily).copy()))
    return findings
