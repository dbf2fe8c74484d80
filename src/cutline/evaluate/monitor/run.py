"""All of `monitor` between opening the rows and reporting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from cutline.diagnose.explaining import unnamed_values
from cutline.diagnose.segments import new_segments, segment_findings
from cutline.evaluate.days import day_findings
from cutline.evaluate.monitor.figures import daily_alerts, periods_of
from cutline.evaluate.monitor.notes import notes_on
from cutline.evaluate.monitor.periods import Timeline, keep_ledger, present
from cutline.evaluate.monitor.retuning import restore_alert_rate, retune
from cutline.evaluate.monitor.sequential import SCHEDULES, YELLOW_SHARE
from cutline.evaluate.monitor.series import day_effects
from cutline.evaluate.monitor.shifts import OUTPUT, drift_of, warnings_of, watched_columns
from cutline.evaluate.monitor.standings import LABEL_FREE, is_settled, standings_of
from cutline.io.live import Live, PeriodSample, sample_periods
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Segments
from cutline.schema.monitor import MonitorResult, Period, Reference, Retuning, Standing
from cutline.schema.result import Finding, Origin, Severity, Verdict

SEGMENT_SHARE = 0.2  # of the error rate, at each look; segments inform, and never set the verdict


def watch_over(
    saved: CheckResult,
    live: Live,
    as_of: np.datetime64 | None,
    absent: Sequence[str],
) -> MonitorResult:
    """`absent` are columns with a role in the saved report that the live data lacks."""
    policy, schedule, profile = saved.policy, SCHEDULES[live.rules.every], saved.explanation.profile
    ledger = keep_ledger(live, saved, as_of)
    joined = live.head.joined
    standings, periods = standings_of(saved, ledger, schedule), periods_of(saved, ledger)
    effects = day_effects(saved, ledger) if profile else {}

    sample = sample_periods(live, list(ledger.accounts), *watched_columns(saved))
    recent = [one.start for one in periods if one.mature][-schedule.recent :]
    witness = sample.of(recent) if recent else None
    alpha = YELLOW_SHARE * policy.alpha / schedule.looks / 2  # half for drift, half for the estimates
    warnings: dict[str, list[Finding]] = {}
    for place, period in enumerate(periods):
        if profile and (account := ledger.accounts.get(period.start)):
            drift = drift_of(
                profile, account, sample.of([period.start]), witness, alpha, effects[period.start]
            )
            period = replace(period, drift=drift)
            warnings[period.start] = warnings_of(period, account, standings, saved, alpha)
        periods[place] = replace(period, verdict=_then(period, standings, warnings.get(period.start, [])))

    latest = _latest(ledger, warnings)
    verdict = _now(standings, latest)
    segments = new_segments(saved, witness, SEGMENT_SHARE * policy.alpha) if witness else Segments()
    result = MonitorResult(
        verdict=verdict,
        policy=policy,
        threshold=saved.threshold,
        rule=saved.rule,
        every=live.rules.every,
        as_of=str(ledger.as_of.astype("datetime64[D]")),
        rows=sum(one.rows for one in periods),
        data=_origin(live, ledger),
        reference=_reference(saved, periods[0]),
        first_day=ledger.ends[0],
        last_day=ledger.ends[1],
        daily=daily_alerts(ledger, policy),
        labels=joined,
        standings=standings,
        periods=periods,
        segments=segments,
    )
    if verdict in ("red", "yellow") and saved.threshold is not None:
        result = replace(result, retuning=_retuning(result, saved, live, ledger, sample))
    lacking = list(dict.fromkeys([*absent, *sample.lacking]))
    findings = [*latest, *segment_findings(segments), *notes_on(result, lacking)]
    findings += day_findings(None if saved.between_days else ledger.calendar, result.daily)
    findings += unnamed_values(segments, [shift for one in periods for shift in one.drift])
    heard = (one for one in findings if one.code not in policy.silence)
    return replace(result, findings=sorted(heard, key=lambda one: get_args(Severity).index(one.severity)))


def _harmful(findings: Sequence[Finding]) -> bool:
    return any(one.severity == "warning" for one in findings)


def _then(period: Period, standings: Sequence[Standing], warnings: Sequence[Finding]) -> Verdict | None:
    if any(period.start in one.red_periods for one in standings):
        return "red"
    if _harmful(warnings) or any(period.start in one.lapsed_periods for one in standings):
        return "yellow"
    stated = [one for one in standings if one.implied_by != "chance"]
    told = period.rows and all(is_settled(one.metric, period.maturity) for one in stated)
    return "green" if told and any(one.judged for one in stated) else None


def _now(standings: Sequence[Standing], warnings: Sequence[Finding]) -> Verdict | None:
    """Green says that no harm is shown. It is withheld while a requirement has had no chance to show any."""
    if any(one.state == "broken" for one in standings):
        return "red"
    if _harmful(warnings) or any(one.lapse for one in standings):
        return "yellow"
    # A small group may have no cases, and a fixed top is never judged.
    stated = [one for one in standings if one.implied_by != "chance" and one.state != "depends_on_size"]
    states = {one.state for one in stated if not (one.scope and one.state == "no_cases")}
    return "green" if states == {"holds"} else None


def _latest(ledger: Timeline, warnings: dict[str, list[Finding]]) -> list[Finding]:
    found = [warnings.get(start, []) for start in present(list(ledger.accounts.values()))]
    return found[0] if _harmful(found[0]) else found[-1] or found[0]


def _retuning(
    result: MonitorResult, saved: CheckResult, live: Live, ledger: Timeline, sample: PeriodSample
) -> Retuning | None:
    """Goes by the latest periods of the present trouble, since those before it say nothing of now."""
    periods = [one for one in result.periods if one.rows]
    broken = [one for one in result.standings if one.since]
    if broken:
        since = max(one.first or "" for one in broken)
    else:
        last = max(place for place, one in enumerate(periods) if one.verdict in ("yellow", "red"))
        calm = [place for place, one in enumerate(periods[:last]) if one.verdict != "yellow"]
        since = periods[max(calm, default=-1) + 1].start
    troubled, most = [one for one in periods if one.start >= since], SCHEDULES[result.every].recent
    needs_labels = any(
        one.metric not in LABEL_FREE and one.implied_by != "chance" for one in result.standings
    )
    labelled = [ledger.accounts[one.start] for one in troubled if one.maturity in ("mature", "gaps")]
    if labelled and (needs_labels or labelled[-1].start == troubled[-1].start):
        return retune(saved, live, labelled[-most:], is_broken=bool(broken))
    starts = [one.start for one in troubled if any(x.drifted and x.kind in OUTPUT for x in one.drift)][-most:]
    return restore_alert_rate(saved, sample.of(starts), starts[0], starts[-1]) if starts else None


def _origin(live: Live, ledger: Timeline) -> Origin:
    head, classes = live.head, live.rules.classes
    columns = {role: name for role, name in live.rules.columns.items() if not role.startswith("by ")}
    named = {role: name for role, name in columns.items() if name not in head.unnamed}
    return Origin(
        head.name,
        named,
        classes.positive,
        classes.negative,
        head.encoding,
        ledger.dropped,
        repeats=head.repeats,
    )


def _reference(saved: CheckResult, period: Period) -> Reference:
    metrics = {name: saved.metrics[name].value for name in period.metrics if name in saved.metrics}
    return Reference(saved.data.name, saved.verdict, saved.approved_by, saved.rows, metrics)
