"""Which periods' labels stand for the present: the latest ones, back to the last change.

Older periods are dropped where they differ from newer ones, as in adaptive windowing (Bifet and Gavaldà 2007,
SIAM Data Mining). The tests and the limits on the window are our own. No limit depends on how a threshold
fares, so the window cannot be stretched until the gate gives a green.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cutline.evaluate.monitor.maturity import MOST_MISSING, USABLE
from cutline.evaluate.monitor.periods import OUTAGE, PeriodStatistics
from cutline.evaluate.monitor.sequential import SCHEDULES
from cutline.evaluate.monitor.shifts import Drift
from cutline.schema.monitor import MonitorResult
from cutline.schema.update import LabelShortage, WindowStart
from cutline.stats.arrays import Floats, ratio
from cutline.stats.days import WEEK
from cutline.stats.periods import DAY
from cutline.stats.sample import Sample
from cutline.stats.two_samples import p_of_ks, p_share_changed
from cutline.tasks.binary import BinaryEvidence

ENOUGH = 300  # of the rarer class: a recall is then known to about 4 points
FEWEST = 10  # of each class; a threshold picked on fewer is mostly noise
CHANGE_LEVEL = 0.01  # of one test at one split; lenient, since a needless cut only costs evidence
STEPS = 20  # of the positives' scores, at which their distributions are compared
PRECISION_AT = (0, 4, 10)  # those steps at which recall is 100%, 80% and 50%

Periods: TypeAlias = Sequence[PeriodStatistics[BinaryEvidence]]


@dataclass(frozen=True)
class Window:
    periods: Periods
    start: WindowStart

    @property
    def has_gaps(self) -> bool:
        return any(one.maturity != "mature" for one in self.periods)


def trouble_since(result: MonitorResult) -> str | None:
    """The first period of the present red or yellow."""
    if result.verdict not in ("red", "yellow"):
        return None
    if broken := [one for one in result.standings if one.since]:
        return max(one.first or "" for one in broken)
    periods = [one for one in result.periods if one.rows]
    last = max(place for place, one in enumerate(periods) if one.verdict in ("yellow", "red"))
    calm = [place for place, one in enumerate(periods[:last]) if one.verdict != "yellow"]
    return periods[max(calm, default=-1) + 1].start


def latest_window(result: MonitorResult, drift: Drift) -> Window | LabelShortage:
    """Never from before the present trouble, since those periods say nothing of now."""
    every, since = list(drift.timeline.periods.values()), trouble_since(result) or ""
    present = [one for one in every if one.start >= since]
    if not any(one.maturity in USABLE for one in present):
        was_usable = any(one.maturity in USABLE for one in every)
        return _lasting_lack(present if was_usable else every) or ("stale" if was_usable else "no_labels")
    run = _last_unbroken_run(present, is_strict="alerts_per_day" in result.policy.metrics)
    schedule = SCHEDULES[result.every]
    reached = int(np.searchsorted(np.cumsum([_rarer(drift, one) for one in run[::-1]]), ENOUGH)) + 1
    periods = run[-min(max(reached, schedule.recent), max(schedule.windows)) :]
    start: WindowStart = "history"
    if len(periods) < len(run) and reached <= len(periods):
        start = "enough"
    elif periods[0].start == since != every[0].start:
        start = "trouble"
    while dropped := _change_point(drift, periods):
        periods, start = periods[dropped:], "change"
    samples = [_labelled(drift, one).cases.positive for one in periods]
    is_enough = min(np.bincount(np.concatenate(samples), minlength=2)) >= FEWEST
    return Window(periods, start) if is_enough else "too_few"


def _lasting_lack(periods: Periods) -> LabelShortage | None:
    """One that waiting may never cure."""
    if any(one.maturity == "alerts_only" for one in periods):
        return "alerts_only"
    if any(one.maturity == "blocked_unknown" for one in periods):
        return "blocked_unknown"
    counts = (one.coverage.judged for one in periods if one.maturity == "incomplete")
    is_declined = any(one.unlabelled[0] < MOST_MISSING * one.rows[0] for one in counts)
    return "unflagged_only" if is_declined else None


def _last_unbroken_run(periods: Periods, *, is_strict: bool) -> Periods:
    """Days in a hole count as days without alerts, so a limit on those allows no period to be skipped."""
    places = np.flatnonzero([one.maturity in USABLE for one in periods])
    usable = [periods[place] for place in places.tolist()]
    steps = np.diff(np.array([one.start for one in usable], "datetime64[D]"))
    holes = steps - np.array([one.days for one in usable[:-1]], np.int64) * DAY >= OUTAGE
    return usable[np.flatnonzero(holes | (is_strict & (np.diff(places) > 1))).max(initial=-1) + 1 :]


def _rarer(drift: Drift, period: PeriodStatistics[BinaryEvidence]) -> float:
    return float(np.nan_to_num(drift.task.at(period.labelled).effective_rows).min())


def _labelled(drift: Drift, period: PeriodStatistics[BinaryEvidence]) -> Sample:
    sample = replace(drift.sample.as_sampled([period.start]), columns={})
    assert sample.cases.labelled is not None
    return sample[sample.cases.labelled]


def _change_point(drift: Drift, periods: Periods) -> int:
    """How many periods precede the clearest change, or 0. A week is kept whole, since weekdays differ."""
    later_days = np.cumsum([one.days for one in periods[::-1]])[::-1]
    if not (splits := [split for split in range(1, len(periods)) if later_days[split] >= WEEK]):
        return 0
    samples = [_labelled(drift, one) for one in periods]
    if not len(scores := np.concatenate([one.cases.score[one.cases.positive] for one in samples])):
        return 0
    cuts = np.append(-np.inf, np.quantile(scores, np.arange(1, STEPS) / STEPS))
    sums = np.array([_sums(one, cuts) for one in samples])
    p = [_p_unchanged(sums[:split].sum(axis=0), sums[split:].sum(axis=0)) for split in splits]
    return splits[int(np.argmin(p))] if min(p) < CHANGE_LEVEL else 0


def _sums(sample: Sample, cuts: Floats) -> Floats:
    """At or above each cut: the positives' weight, all rows' weight, and the squares of each."""
    cases, sums = sample.cases, np.zeros((4, len(cuts)))
    positives = sample[cases.positive]
    sums[0] = [positives.total(positives.cases.score >= cut) for cut in cuts]
    sums[2, 0] = sums[0, 0] ** 2 / positives.effective_rows if len(positives) else 0
    for step in PRECISION_AT:
        if len(above := sample[cases.score >= cuts[step]]):
            sums[1, step] = sample.total(cases.score >= cuts[step])
            sums[3, step] = sums[1, step] ** 2 / above.effective_rows
    return sums


def _p_unchanged(before: Floats, after: Floats) -> float:
    """The smallest p-value of the tests of recall and of precision, whose power both rests on positives."""
    p = [1.0]
    if before[0, 0] and after[0, 0]:
        distance = float(np.abs(before[0] / before[0, 0] - after[0] / after[0, 0]).max())
        p.append(p_of_ks(distance, *(one[0, 0] ** 2 / one[2, 0] for one in (before, after))))
    for old, new in zip(before.T[list(PRECISION_AT)], after.T[list(PRECISION_AT)], strict=True):
        if old[1] and new[1]:
            rows = [float(ratio(one[1] ** 2, one[3])) for one in (old, new)]
            p.append(float(p_share_changed(old[0] / old[1], rows[0], new[0] / new[1], rows[1])))
    return min(p)
