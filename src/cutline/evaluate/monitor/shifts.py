"""What has changed since the saved report: drift, and what the scores then promise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutline.diagnose.drift import drift_findings, find_drift, is_large, with_score_psi
from cutline.evaluate.monitor.maturity import is_settled
from cutline.evaluate.monitor.periods import Live, PeriodStatistics, Timeline
from cutline.evaluate.monitor.sequential import SCHEDULES, YELLOW_SHARE, WindowTests
from cutline.evaluate.monitor.series import MetricSeries
from cutline.io.headers import selected
from cutline.io.live import PeriodSample, sample_periods
from cutline.io.privacy import ColumnRules
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.decision import DailyAlerts
from cutline.schema.diagnosis import Profile, Shift
from cutline.schema.monitor import Period, Standing
from cutline.schema.result import Finding
from cutline.stats.costs import COSTS
from cutline.stats.metrics import METRICS, RATES
from cutline.stats.points import Points
from cutline.stats.rows import Cases
from cutline.stats.sample import KnownColumn, Sample
from cutline.stats.two_samples import p_of_ks, p_share_changed
from cutline.tasks.binary import BinaryEvidence, BinaryTask
from cutline.tasks.requirements import Quantity

OUTPUT = ("alert_rate", "score")


@dataclass(frozen=True)
class Drift:
    """What the other columns and the scores of a binary model show, with or without labels."""

    live: Live[Cases, BinaryEvidence]
    task: BinaryTask
    saved: CheckResult
    timeline: Timeline[BinaryEvidence]
    rates: Sequence[MetricSeries]  # what drift of the model's output is tested on

    @staticmethod
    def of(
        live: Live[Cases, BinaryEvidence], saved: CheckResult, timeline: Timeline[BinaryEvidence]
    ) -> "Drift":
        """Asks for the design of its rates."""
        task = live.task
        assert isinstance(task, BinaryTask)
        middle = replace(task, threshold=saved.between_days.median) if saved.between_days else task
        rates = [
            MetricSeries(Quantity(name, one), timeline, saved, middle if name == "score" else task)
            for name, one in RATES.items()
        ]
        for series in rates:
            series.expect([])
        return Drift(live, task, saved, timeline, rates)

    @cached_property
    def sample(self) -> PeriodSample:
        return sample_periods(
            self.live.dataset,
            list(self.timeline.periods),
            self.live.every,
            self.task.threshold,
            *_watched_columns(self.saved),
        )

    @cached_property
    def recent(self) -> Sample | None:
        """Of the latest mature periods."""
        mature = [start for start, one in self.timeline.periods.items() if one.maturity == "mature"]
        return self.sample.as_sampled(mature[-SCHEDULES[self.live.every].recent :]) if mature else None

    def examined(self, period: Period, standings: Sequence[Standing]) -> tuple[Period, list[Finding]]:
        """With its drift, and what that warns of."""
        profile, own = self.saved.explanation.profile, self.timeline.periods.get(period.start)
        if not (profile and own):
            return period, []
        alpha = (
            YELLOW_SHARE * self.saved.policy.alpha / SCHEDULES[self.live.every].looks / 2
        )  # half for the estimates
        at, sample = self.task.at(own.best_case), self.sample.of([period.start])
        drift = _drift(profile, own, at, sample, self.recent, alpha, self._day_effects[period.start])
        if psi := period.metrics.get("psi"):
            drift = with_score_psi(drift, psi.value)
        period = replace(period, drift=drift)
        return period, _warnings(period, at, standings, self.saved, alpha)

    @property
    def daily_alerts(self) -> DailyAlerts | None:
        calendar = self.timeline.calendar
        alerts = np.zeros(len(calendar))
        for period in self.timeline.periods.values():
            if (design := self.task.reviewed(period.best_case).design) and (
                days := design.cells().days
            ) is not None:
                np.add.at(alerts, calendar.places(period.calendar.dates), days[0] + days[1])
        return DailyAlerts.of(alerts, calendar, self.saved.policy)

    @cached_property
    def _day_effects(self) -> dict[str, dict[str, tuple[float, float]]]:
        """For each period and rate: the days' design effect in the saved report, and in the period."""
        effects: dict[str, dict[str, tuple[float, float]]] = {start: {} for start in self.timeline.periods}
        for series in self.rates:
            name = series.quantity.name
            periods = [
                one
                for one in self.timeline.periods.values()
                if one.maturity == "mature" or name != "positive_rate"
            ]
            if pool := series.pool(periods):
                before, _ = pool.history.reference.of_mean(self.saved.days or 1)
                after, _ = WindowTests.of(pool).between_days(np.arange(len(pool)), np.arange(len(pool)) + 1)
                for period, effect in zip(periods, after.tolist(), strict=True):
                    effects[period.start][name] = float(before), effect
        return effects


def _watched_columns(saved: CheckResult) -> tuple[list[str], ColumnRules]:
    """The saved report's columns. What was private there stays so, however few values the live rows have."""
    known = saved.explanation.profile.columns if saved.explanation.profile else {}
    ignored = selected(saved.policy.ignore, list(known))
    private = (name for name, column in known.items() if column.is_private)
    read_as = {
        normalise(name): KnownColumn(column.kind == "numbers", tuple(column.levels), column.missing > 0)
        for name, column in known.items()
        if column.kind in ("numbers", "levels")
    }
    rules = replace(ColumnRules.of(saved.policy, saved.groups, private), known=read_as)
    return [name for name in known if name not in ignored], rules


def _drift(
    profile: Profile,
    period: PeriodStatistics[BinaryEvidence],
    at: Points,
    sample: Sample,
    earlier: Sample | None,
    alpha: float,
    day_effects: Mapping[str, tuple[float, float]],
) -> list[Shift]:
    """The model's output and whatever else drifted. `earlier` has labels, to show what bears on errors."""
    labelled = period.maturity == "mature" and not period.coverage.is_sampled
    earlier = None if labelled else earlier
    shifts = find_drift(profile, sample, alpha, labelled=labelled, earlier=earlier, weighs_small=False)
    counts, cells = at.counts, at.cells
    rows = float(counts.total**2 / (cells.positives.squares + cells.negatives.squares))
    rows = rows if sample.cases.entity is None else sample.effective_rows

    def retested(shift: Shift) -> Shift:
        """Allowing for days. A sample is too small for a rare event's rate, so that is of all rows."""
        then, now = day_effects[shift.kind]
        if shift.kind == "score":
            p = p_of_ks(shift.distance, profile.effective_rows / then, sample.effective_rows / now)
        else:
            after = float(RATES[shift.kind].value(at))
            p = float(p_share_changed(shift.before, profile.effective_rows / then, after, rows / now))
            shift = replace(shift, after=after, distance=abs(after - shift.before))
        return replace(shift, p=p, drifted=p * len(shifts) < alpha and is_large(shift))

    tested = [retested(one) if one.kind in day_effects else one for one in shifts]
    return [one for one in tested if one.drifted or one.kind in OUTPUT]


def _warnings(
    period: Period, at: Points, standings: Sequence[Standing], saved: CheckResult, alpha: float
) -> list[Finding]:
    """What a period shows without its labels. A finding of severity `warning` points to harm."""
    findings = _early_misses(period, at, standings, alpha) or _estimated_harm(period, standings, saved, alpha)
    # Where no label shows how a column bears on the errors, its drift cannot be called harmless.
    unknown = {one.column for one in period.drift if math.isnan(one.misses) and math.isnan(one.false_alarms)}
    # A cost column sets what the errors cost, even where it has no bearing on how many there are.
    costs = {saved.data.columns.get(role) for role in COSTS}
    priced = drift_findings([one for one in period.drift if one.column in costs])
    findings += [replace(one, severity="warning", case="cost") for one in priced]
    for finding in drift_findings([one for one in period.drift if one.column not in costs]):
        if finding.code != "drift":
            findings.append(Finding("positive_rate_moved", "info", finding.evidence))
        elif (period.sampled or not period.mature) and unknown.intersection(finding.evidence["columns"]):
            findings.append(replace(finding, severity="warning"))
        else:
            findings.append(finding)
    heard = (one for one in findings if one.code not in saved.policy.silence)
    return [replace(one, evidence=one.evidence | {"period": period.start}) for one in heard]


def _early_misses(period: Period, at: Points, standings: Sequence[Standing], alpha: float) -> list[Finding]:
    """Labels that are still settling could yet be withdrawn, so the misses among them only warn."""
    recall = METRICS["recall"]
    return [
        Finding(
            "estimated_harm",
            "warning",
            {"metric": "recall", "value": float(recall.value(at)), "line": one.line},
            "misses",
        )
        for one in standings
        if period.maturity == "waiting" and (one.metric, one.scope) == ("recall", [])
        if recall.design_effect(at, for_alarm=True).widen(recall.independent(at)).p_at_least(one.line)
        <= alpha
    ]


def _estimated_harm(
    period: Period, standings: Sequence[Standing], saved: CheckResult, alpha: float
) -> list[Finding]:
    """Estimates carry the calibrator's errors. So the scores must have moved, and the estimate must miss
    its line by more than the saved report's own margin of error."""
    if not any(one.kind in OUTPUT and one.p * len(OUTPUT) < alpha for one in period.drift):
        return []
    findings = []
    for one in standings:
        if one.scope or one.metric not in period.estimates or is_settled(one.metric, period.maturity):
            continue
        value, before = period.estimates[one.metric].value, saved.metrics[one.metric]
        if value + (before.value - before.low) < one.line:
            evidence = {"metric": one.metric, "value": value, "line": one.line}
            findings.append(Finding("estimated_harm", "warning", evidence))
    return findings
