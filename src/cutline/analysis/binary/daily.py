"""Alerts day by day. A limit on them concerns the mean, so single days are shown beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.analysis.binary.decision import Decision
from cutline.analysis.binary.demands import demands_of
from cutline.analysis.result import Finding
from cutline.core.arrays import Floats
from cutline.core.days import FEWEST_DAYS, WEEK, Calendar, Dispersion
from cutline.core.design import dispersion
from cutline.core.metrics import RATES
from cutline.core.policy import Policy

OFTEN = 0.2  # of the days


@dataclass(frozen=True)
class DailyAlerts:
    busiest_day: str
    busiest_alerts: float
    days: int
    limit: float | None = None
    days_over: int = 0

    @staticmethod
    def of(alerts: Floats, calendar: Calendar, policy: Policy) -> "DailyAlerts | None":
        """`None` where rows are dated by the week or month."""
        if not calendar.is_daily:
            return None
        lines, busiest = policy.require.get("alerts_per_day"), int(alerts.argmax())
        date, most = str(np.datetime64(int(calendar.dates[busiest]), "D")), round(float(alerts[busiest]), 6)
        over = int(np.count_nonzero(alerts.round(6) > lines.green)) if lines else 0
        return DailyAlerts(date, most, len(calendar), lines.green if lines else None, over)


@dataclass(frozen=True)
class DayVariation:
    """Of one requirement's metric. Its fields are those of `Dispersion`."""

    metric: str
    scope: list[dict[str, Any]]
    variance: float
    covariance: float
    freedom: float


@dataclass(frozen=True)
class BetweenDays:
    """What `monitor` needs to know of the days, until it has seen enough of its own."""

    rows_per_day: float
    weekdays: list[float]  # as in `Calendar`; empty where they do not differ
    median: float  # of the scores
    requirements: list[DayVariation]  # and the rates that drift is tested on

    @property
    def is_consistent(self) -> bool:
        return len(self.weekdays) in (0, WEEK) and self.rows_per_day > 0

    @property
    def is_uneven(self) -> bool:
        return any(
            Dispersion(one.variance, one.covariance, one.freedom).clarity == 1 for one in self.requirements
        )

    def dispersion(self, metric: str, scope: list[dict[str, Any]], rows_per_day: float) -> Dispersion:
        """A day's own effect grows with its rows, so a small sample tells less of busier days."""
        growth = max(rows_per_day / self.rows_per_day, 1)
        for one in self.requirements:
            if (one.metric, one.scope) == (metric, scope):
                variance = one.variance + (growth - 1) * max(one.variance - 1, 0)
                return Dispersion(variance, growth * one.covariance, one.freedom / growth**2)
        return Dispersion()


def daily_alerts(decision: Decision) -> DailyAlerts | None:
    design = decision.evidence.at(decision.index).design
    if not (design and design.calendar and (days := design.cells().days) is not None):
        return None
    return DailyAlerts.of(days[0] + days[1], design.calendar, decision.evidence.policy)


def between_days(decision: Decision) -> BetweenDays | None:
    evidence, calendar = decision.evidence, decision.evidence.survey.calendar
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
    return BetweenDays(calendar.rows_per_day, weekdays, float(evidence.tally.cuts[middle]), found)


def day_findings(calendar: Calendar | None, daily: DailyAlerts | None) -> list[Finding]:
    findings = []
    if calendar and not calendar.can_vary:
        facts = {"days": int(np.count_nonzero(calendar.rows)), "fewest": FEWEST_DAYS}
        findings.append(Finding("few_days", "warning", facts, None if calendar.is_daily else "dates"))
    if daily and daily.days_over > max(OFTEN * daily.days, 1):
        findings.append(Finding("busy_days", "warning", vars(daily).copy()))
    return findings
