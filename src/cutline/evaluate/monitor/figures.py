"""The metrics of each period and group, as far as labels allow, and findings on what they do not."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from cutline.evaluate.monitor.maturity import LABEL_FREE, USABLE, is_settled, maturities_for
from cutline.evaluate.monitor.periods import Live, PeriodStatistics, Timeline
from cutline.evaluate.monitor.populations import Case
from cutline.evaluate.monitor.requirements import has_worst_case
from cutline.evaluate.monitor.sequential import SCHEDULES
from cutline.io.live import excerpt
from cutline.schema.monitor import Bounds, MonitoredGroup, MonitorResult, Period
from cutline.schema.result import Finding
from cutline.stats.arrays import ratio
from cutline.stats.counts import Counts
from cutline.stats.days import day_numbers
from cutline.stats.distributions import Estimate
from cutline.tasks.binary import BinaryEvidence, BinaryTask
from cutline.tasks.measurement import AtPoints, Measurement
from cutline.tasks.requirements import Quantity, depends_on_size
from cutline.tasks.task import Task

LACKS = ("blocked_unknown", "unflagged_only", "alerts_only", "gaps", "incomplete", "waiting", "unlabelled")


def periods_of(timeline: Timeline[Any]) -> Callable[[], list[Period]]:
    """Asks for their design now. The function then gives the periods, before drift and verdicts."""
    task, sample = timeline.task, timeline.any_period
    stated = (need for need in task.stated(sample) if need.part is None and not task.obstacle(sample, need))
    quantities = {
        one.name: one
        for one in (*map(task.quantity, task.shown(sample)), *stated)
        if not depends_on_size(one)
    }
    measured = {
        start: {
            name: _measured(task, period, one)
            for name, one in quantities.items()
            if period.maturity in maturities_for(name)
        }
        for start, period in timeline.periods.items()
    }
    for one in (one for own in measured.values() for one in own.values()):
        one.expect()
    counts = Counts(0, 0, 0, 0) if isinstance(task, BinaryTask) else None
    nothing = dict.fromkeys(quantities, Estimate(math.nan, reason="no_rows"))

    def period(start: str, end: str, length: int) -> Period:
        if (one := timeline.periods.get(start)) is None:
            return Period(
                start, end, length, False, 0, 0, 0 if counts else math.nan, "empty", False, counts, nothing
            )
        untold = Estimate(math.nan, reason=one.maturity)
        found = Period(
            start=start,
            end=end,
            days=one.days,
            partial=one.days < length,
            rows=one.rows,
            labelled=one.coverage.labelled,
            alerts=math.nan,
            maturity=one.maturity,
            mature=one.maturity == "mature",
            counts=None,
            metrics=dict.fromkeys(quantities, untold)
            | {name: own.estimate(task.policy.confidence) for name, own in measured[start].items()},
            mean_days=_mean_days(timeline, start, end) if one.days < length else None,
            sampled=one.coverage.is_sampled,
            bounds=_bounds(task, one, quantities.values()),
        )
        return _with_counts(found, one, task) if isinstance(task, BinaryTask) else found

    return lambda: [period(start, *span) for start, span in timeline.spans.items()]


def _measured(task: Task[Any, Any], period: PeriodStatistics[Any], quantity: Quantity[Any]) -> Measurement:
    one = task.measure(period.best_case if quantity.name in LABEL_FREE else period.labelled, quantity)
    return replace(one, at=replace(one.at, days=period.days)) if isinstance(one, AtPoints) else one


def _mean_days(timeline: Timeline[Any], start: str, end: str) -> float | None:
    first, last = day_numbers(np.array([start, end], "datetime64[D]"))
    dates = timeline.calendar.dates
    return float(timeline.worth[(dates >= first) & (dates <= last)].sum()) or None


def _bounds(
    task: Task[Any, Any], period: PeriodStatistics[Any], quantities: Iterable[Quantity[Any]]
) -> dict[str, Bounds]:
    ends = {
        one.name: [float(task.measure(period.evidence(one.name, case), one).value) for case in get_args(Case)]
        for one in quantities
        if not is_settled(one.name, period.maturity) and has_worst_case(task, period, one)
    }
    return {name: Bounds(*sorted(own)) for name, own in ends.items() if all(map(math.isfinite, own))}


def _with_counts(period: Period, own: PeriodStatistics[BinaryEvidence], task: BinaryTask) -> Period:
    """And with what the scores alone promise."""
    overall, estimates = task.at(own.best_case).counts, {}
    if (expected := own.coverage.expected) is not None:
        missed, caught = expected
        if own.maturity != "mature":  # errors that the labels already show are no matter of estimate
            missed, caught = max(missed, overall.fn), min(caught, overall.tp)
        wholes = {"recall": caught + missed, "precision": overall.flagged}
        estimates = {name: Estimate(float(ratio(caught, whole))) for name, whole in wholes.items()}
    alerts = task.reviewed(own.best_case).counts.plain().flagged
    if task.policy.block:
        estimates.pop("precision", None)  # which would be of the blocked rows too
        reviewed = task.reviewed(own.labelled).counts.plain()
        period = replace(period, blocked=overall.plain().flagged - alerts, reviewed=reviewed)
    return replace(
        period,
        alerts=alerts,
        counts=task.at(own.labelled).counts.plain(),
        estimates=estimates,
    )


def groups_of_periods(
    live: Live[Any, Any], timeline: Timeline[Any], columns: Sequence[str]
) -> dict[str, list[MonitoredGroup]]:
    """As `--by` gives them on the labelled rows of all the judged periods, and of the latest ones."""
    starts = [one.start for one in timeline.usable]
    if not (columns and starts):
        return {}
    task = replace(live.task, policy=live.task.policy.ungrouped)
    whole, recent = (
        excerpt(live.dataset, some) for some in (starts, starts[-SCHEDULES[live.every].recent :])
    )
    scopes, parts = task.grouped(whole, task.gather(whole), columns)
    _, latest = task.grouped(recent, task.gather(recent), columns, scopes)
    estimates = (task.estimates(some, task.common_metrics(parts)) for some in (parts, latest))
    found: dict[str, list[MonitoredGroup]] = {column: [] for column in columns}
    for key, part, recent_part, metrics, lately in zip(scopes, parts, latest, *estimates, strict=True):
        group = task.group(part, scopes[key], metrics)
        found[key.column].append(
            MonitoredGroup(
                scope=group.scope,
                rows=group.rows,
                metrics=group.metrics,
                recent=lately,
                recent_rows=task.group(recent_part, scopes[key], lately).rows,
            )
        )
    return found


def notes_on(result: MonitorResult, absent: Sequence[str]) -> Iterator[Finding]:
    """`absent` are columns of the saved report that the live data lacks."""
    yield from _on_labels(result)
    if absent:
        yield Finding("missing_columns", "warning", {"columns": list(absent), "count": len(absent)})
    if empty := [one.start for one in result.periods if one.maturity == "empty"]:
        yield Finding("empty_periods", "warning", {"count": len(empty), "first": empty[0]})
    if result.policy.stress.required:
        yield Finding("stress_not_judged", "info", {})
    if result.reference.verdict in ("yellow", "red") and not result.reference.approved_by:
        yield Finding("unapproved_decision", "info", {}, result.reference.verdict)


def _on_labels(result: MonitorResult) -> Iterator[Finding]:
    if (joined := result.labels) and joined.unknown:
        yield Finding("unknown_ids", "warning", {"count": joined.unknown, "labels": joined.labels})
    if joined and joined.repeated:
        yield Finding("repeated_ids", "info", {"count": joined.repeated})
    if not any(one.labelled for one in result.periods):
        has_column = joined or {"label", "relevance"} & result.data.columns.keys()
        yield Finding("no_labels", "warning", {}, None if has_column else "no_column")
        return
    yield from _on_reporting(result)
    untold = [
        one
        for one in result.periods
        if one.maturity not in (*USABLE, "blocked_unknown")
        and not one.sampled
        and one.counts
        and one.counts.fn
    ]
    if untold:
        missed = sum(one.counts.fn for one in untold if one.counts)
        caught = sum(
            one.alerts + one.blocked - (one.maturity != "waiting") * one.counts.fp
            for one in untold
            if one.counts
        )
        facts = {"missed": missed, "recall": caught / (caught + missed), "count": len(untold)}
        yield Finding("known_misses", "info", facts | {"first": untold[0].start})
    for lack in LACKS:
        if starts := [one.start for one in result.periods if _lack(one) == lack]:
            evidence = {"count": len(starts), "first": starts[0], "as_of": result.as_of}
            yield Finding(
                "immature_periods", "info", evidence | {"days": result.policy.labels.delay_days}, lack
            )


def _lack(period: Period) -> str:
    """Its maturity, unless outcomes of both kinds are in and none is of a flagged row, as at a lender."""
    counts = period.counts
    is_declined = counts and counts.tn and period.alerts and not counts.flagged
    return "unflagged_only" if period.maturity == "incomplete" and is_declined else period.maturity


def _on_reporting(result: MonitorResult) -> Iterator[Finding]:
    """Labels that look as if they were reported otherwise than the policy says."""
    if result.data.sheet == "cut" and all(one.sampled for one in result.periods if one.rows):
        yield Finding("partial_sample", "warning", {"rows": 0}, "cut")
    counts = [one.counts for one in result.periods if one.counts]
    if result.data.sheet or not any(one.positives for one in counts):
        return
    if result.policy.labels.unreported != "negative":
        if not any(one.negatives for one in counts) and any(
            one.labelled < one.rows for one in result.periods
        ):
            yield Finding("positives_only", "warning", {})
    elif any(one.fp for one in counts) and not any(one.tp for one in counts):
        yield Finding("no_alert_reported", "warning", {})
