"""Two passes over live rows: each period's labels and counts."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.io.headers import describe
from cutline.io.live import Live, LiveBatch, LiveRows
from cutline.io.table import Table
from cutline.schema.check import CheckResult
from cutline.schema.monitor import Maturity
from cutline.schema.policy import Policy
from cutline.schema.rules import Calibrator
from cutline.stats.additive import Mergeable, NamedSummaries
from cutline.stats.arrays import Floats, Ints
from cutline.stats.cumulative import CumulativeCounter, CumulativeCounts
from cutline.stats.cuts import ScoreSummary
from cutline.stats.days import Calendar, day_numbers
from cutline.stats.periods import DAY, period_edges
from cutline.stats.points import Points
from cutline.stats.rows import Cases
from cutline.tasks.binary import BinaryEvidence, counting
from cutline.tasks.design import Sampling, Scope

MOST_MISSING = 0.05
OUTAGE = 7 * DAY
ALL_PERIODS, BEST_CASE, LABELLED = "all periods", "best case", "labelled"  # the populations that are counted
_BLOCK = 1 << 14  # small enough for every step to run in the cache


@dataclass(frozen=True)
class Arrivals(Mergeable):
    """Each array has an entry for the rows that are left alone, and one for the alerts."""

    summary: ScoreSummary
    rows: Ints
    unlabelled: Ints
    expected: Floats | None  # positives, by the calibrated scores

    @staticmethod
    def of(live: LiveRows, calibrator: Calibrator | None) -> "Arrivals":
        rows, alerts = len(live.known), np.count_nonzero(live.flagged)
        unlabelled = rows - np.count_nonzero(live.known)
        unlabelled_alerts = np.count_nonzero(live.flagged & ~live.known)
        return Arrivals(
            ScoreSummary.of(live.cases),
            np.array([rows - alerts, alerts]),
            np.array([unlabelled - unlabelled_alerts, unlabelled_alerts]),
            _expected(live, calibrator) if calibrator else None,
        )

    def maturity(self, settled_before: np.datetime64) -> Maturity:
        """Labels seldom go missing at random, so those of alerts and of other rows are counted apart."""
        assert self.summary.last is not None
        if (self.unlabelled == self.rows).all():
            return "unlabelled"
        if self.summary.last > settled_before:
            return "waiting"
        others, alerts = self.unlabelled <= MOST_MISSING * self.rows
        if not (others and alerts):
            return "alerts_only" if alerts and self.rows[1] else "incomplete"
        positives = self.summary.positives - self.unlabelled[1]
        return "mature" if self.unlabelled[0] <= MOST_MISSING * positives else "gaps"


def _expected(live: LiveRows, calibrator: Calibrator) -> Floats:
    sums, weight = np.zeros(2), live.cases.weight
    for start in range(0, len(live.score), _BLOCK):
        rows = slice(start, start + _BLOCK)
        chance = calibrator(live.score[rows]) * (1 if weight is None else weight[rows])
        sums += chance.sum(), chance[live.flagged[rows]].sum()
    return np.array([sums[0] - sums[1], sums[1]])


@dataclass(frozen=True)
class PeriodStatistics:
    """One period that has rows."""

    start: str
    days: int
    reach: slice  # its days on the calendar, with idle ones just before it, such as a weekend but no outage
    maturity: Maturity
    arrivals: Arrivals
    best_case: BinaryEvidence  # all rows, those without a label taken as decided rightly
    labelled: BinaryEvidence
    index: int  # of the threshold, in both

    def at(self, evidence: BinaryEvidence, *, ranked: bool = False) -> Points:
        return replace(replace(evidence, scored=ranked).at(self.index), days=self.days)

    @property
    def rows(self) -> int:
        return self.arrivals.summary.rows

    @property
    def calendar(self) -> Calendar:
        assert self.arrivals.summary.calendar
        return self.arrivals.summary.calendar

    @cached_property
    def overall(self) -> Points:
        return self.at(self.best_case)


@dataclass(frozen=True)
class Timeline:
    accounts: dict[str, PeriodStatistics]  # by start, in order
    spans: dict[str, tuple[str, int]]  # the last day and the length of every period, empty ones too
    ends: tuple[str, str]  # the days of the first row and of the last
    as_of: np.datetime64
    threshold: float
    calendar: Calendar
    sampling: Sampling
    dropped: int

    @property
    def has_entities(self) -> bool:
        return next(iter(self.accounts.values())).arrivals.summary.has_entities


def present(accounts: Sequence[PeriodStatistics]) -> list[str]:
    """The last period and, if it has only begun and so is too short to end a yellow, the one before."""
    has_only_begun = len(accounts) > 1 and 2 * accounts[-1].rows < accounts[-2].rows
    return [one.start for one in accounts[::-1][: 1 + has_only_begun]]


def keep_ledger(live: Live, saved: CheckResult, as_of: np.datetime64 | None) -> Timeline:
    """Labels are as they stood at `as_of`, or at the last row."""
    policy, calibrator = saved.policy, saved.calibrator

    def arrive(batch: LiveBatch, _: Table) -> NamedSummaries:
        periods = {start: Arrivals.of(rows, calibrator) for start, rows in batch.periods.items()}
        return NamedSummaries({"periods": periods, "dropped": batch.dropped})

    found = live.aggregate(arrive).parts
    arrivals: dict[str, Arrivals] = dict(sorted(found["periods"].items()))
    if not arrivals:
        raise InputError("data.file.none_left", source=describe(live.head.name))
    first, last = arrivals[min(arrivals)].summary.first, arrivals[max(arrivals)].summary.last
    assert first is not None
    assert last is not None
    daily = reduce(add, (one.summary.daily for one in arrivals.values() if one.summary.daily))
    edges = period_edges(first, last, live.rules.every)
    calendar = Calendar.of(daily, first, last, saved.days_per_date)
    covered = np.diff(np.clip(edges, first.astype(edges.dtype), last.astype(edges.dtype) + DAY)) // DAY
    days = dict(zip(map(str, edges), covered.tolist(), strict=False))
    spans = {str(a): (str(b - DAY), int((b - a) // DAY)) for a, b in pairwise(edges)}
    as_of = last if as_of is None else as_of
    settled = as_of - np.timedelta64(round(policy.labels.delay_days * 86_400), "s")

    maturities = {start: one.maturity(settled) for start, one in arrivals.items()}
    populations = _Populations(
        frozenset(start for start, one in arrivals.items() if one.unlabelled.any()),
        frozenset(start for start, maturity in maturities.items() if maturity == "waiting"),
    )
    cuts = [saved.between_days.median] if saved.between_days else []  # where the scores' drift is watched
    tallies = _tally(live, policy, arrivals, populations, cuts)
    sampling = Sampling(
        lambda work: live.aggregate(lambda batch, _: work(populations(batch))),
        policy.tiers.edges if policy.tiers else (),
    )
    accounts, ended = {}, edges[0]
    for start, one in arrivals.items():
        best_case = BinaryEvidence(
            one.summary, tallies[BEST_CASE, start], policy, True, sampling, Scope((BEST_CASE, start))
        )
        labelled = best_case
        if (LABELLED, start) in tallies:
            labelled = replace(best_case, cumulative=tallies[LABELLED, start], scope=Scope((LABELLED, start)))
        begun = ended if np.datetime64(start) - ended < OUTAGE else np.datetime64(start)
        ended = np.datetime64(spans[start][0]) + DAY
        reach = _reach(calendar, one.summary, begun, ended)
        length = days[start] if calendar.is_daily else round(calendar.lengths[reach].sum())
        index = int(best_case.index(live.rules.threshold))
        accounts[start] = PeriodStatistics(
            start, length, reach, maturities[start], one, best_case, labelled, index
        )
    ends = str(first.astype(edges.dtype)), str(last.astype(edges.dtype))
    return Timeline(accounts, spans, ends, as_of, live.rules.threshold, calendar, sampling, found["dropped"])


def _reach(calendar: Calendar, summary: ScoreSummary, begun: np.datetime64, ended: np.datetime64) -> slice:
    assert summary.daily
    if calendar.is_daily:
        return slice(*calendar.dates.searchsorted(day_numbers(np.array([begun, ended]))))
    first, last = calendar.places(summary.daily.dates[[0, -1]])
    return slice(first, last + 1)


@dataclass(frozen=True)
class _Populations:
    """Each period's rows at their best and, where that is not how they are labelled, as labelled."""

    with_gaps: frozenset[str]
    waiting: frozenset[str]  # whose alerts could all still turn out right

    def __call__(self, batch: LiveBatch) -> Iterator[tuple[Hashable, Cases]]:
        yield ALL_PERIODS, batch.rows.cases
        for start, rows in batch.periods.items():
            cases = rows.cases
            if start in self.waiting:
                cases = replace(cases, positive=cases.positive | rows.flagged)
            yield (BEST_CASE, start), cases
            if start in self.with_gaps or start in self.waiting:
                yield (LABELLED, start), replace(rows.cases, groups={})[rows.known]


def _tally(
    live: Live, policy: Policy, arrivals: dict[str, Arrivals], populations: _Populations, cuts: list[float]
) -> dict[Any, CumulativeCounts]:
    counters: dict[Hashable, CumulativeCounter] = {}
    for start, one in arrivals.items():
        counter = counting(policy, one.summary.positive_scores, [live.rules.threshold], cuts)
        counters |= {
            (LABELLED, start): counter,
            (BEST_CASE, start): replace(counter, groups=live.rules.roles.by),
        }

    def count(batch: LiveBatch, _: Table) -> NamedSummaries:
        return NamedSummaries(
            {key: counters[key](cases) for key, cases in populations(batch) if key in counters}
        )

    return live.aggregate(count).parts
