"""Two passes over live rows: each period's labels and counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cutline.analysis.binary.evidence import Evidence, counting
from cutline.analysis.monitoring.result import Maturity
from cutline.core.additive import Several, Summed
from cutline.core.arrays import Floats, Ints
from cutline.core.calibrator import Calibrator
from cutline.core.errors import InputError
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.core.survey import Survey
from cutline.core.tally import Tally
from cutline.data.headers import describe
from cutline.data.live.periods import DAY, period_edges
from cutline.data.live.rows import Live, LiveBatch, LiveRows
from cutline.data.table import Table

MOST_MISSING = 0.05
OUTAGE = 7 * DAY
_BLOCK = 1 << 14  # small enough for every step to run in the cache


@dataclass(frozen=True)
class Arrivals(Summed):
    """Each array has an entry for the rows that are left alone, and one for the alerts."""

    survey: Survey
    rows: Ints
    unlabelled: Ints
    expected: Floats | None  # positives, by the calibrated scores

    @staticmethod
    def of(live: LiveRows, calibrator: Calibrator | None) -> "Arrivals":
        rows, alerts = len(live.known), np.count_nonzero(live.flagged)
        unlabelled, waiting = (
            rows - np.count_nonzero(live.known),
            np.count_nonzero(live.flagged & ~live.known),
        )
        return Arrivals(
            Survey.of(live.cases),
            np.array([rows - alerts, alerts]),
            np.array([unlabelled - waiting, waiting]),
            _expected(live, calibrator) if calibrator else None,
        )

    def maturity(self, settled_before: np.datetime64) -> Maturity:
        """Labels seldom go missing at random, so those of alerts and of other rows are counted apart."""
        assert self.survey.last is not None
        if (self.unlabelled == self.rows).all():
            return "unlabelled"
        if self.survey.last > settled_before:
            return "waiting"
        others, alerts = self.unlabelled <= MOST_MISSING * self.rows
        if not (others and alerts):
            return "alerts_only" if alerts and self.rows[1] else "incomplete"
        positives = self.survey.positives - self.unlabelled[1]
        return "mature" if self.unlabelled[0] <= MOST_MISSING * positives else "gaps"


def _expected(live: LiveRows, calibrator: Calibrator) -> Floats:
    sums, weight = np.zeros(2), live.cases.weight
    for start in range(0, len(live.score), _BLOCK):
        rows = slice(start, start + _BLOCK)
        chance = calibrator(live.score[rows]) * (1 if weight is None else weight[rows])
        sums += chance.sum(), chance[live.flagged[rows]].sum()
    return np.array([sums[0] - sums[1], sums[1]])


@dataclass(frozen=True)
class Account:
    """One period that has rows."""

    start: str
    days: int
    idle_days: int  # without rows just before it, such as a weekend; an outage of a week or more is none
    maturity: Maturity
    arrivals: Arrivals
    best_case: Evidence  # all rows, those without a label taken as decided rightly
    labelled: Evidence
    index: int  # of the threshold, in both

    def at(self, evidence: Evidence, *, ranked: bool = False) -> Points:
        return replace(replace(evidence, scored=ranked).at(self.index), days=self.days)

    @property
    def rows(self) -> int:
        return self.arrivals.survey.rows

    @cached_property
    def overall(self) -> Points:
        return self.at(self.best_case)


@dataclass(frozen=True)
class Ledger:
    accounts: dict[str, Account]  # by start, in order
    spans: dict[str, tuple[str, int]]  # the last day and the length of every period, empty ones too
    ends: tuple[str, str]  # the days of the first row and of the last
    as_of: np.datetime64
    whole: Tally | None  # all periods at the threshold, where entities tie them together
    dropped: int


def present(accounts: Sequence[Account]) -> list[str]:
    """The last period and, if it has only begun and so is too short to end a yellow, the one before."""
    has_only_begun = len(accounts) > 1 and 2 * accounts[-1].rows < accounts[-2].rows
    return [one.start for one in accounts[::-1][: 1 + has_only_begun]]


def keep_ledger(
    live: Live, policy: Policy, calibrator: Calibrator | None, as_of: np.datetime64 | None
) -> Ledger:
    """Labels are as they stood at `as_of`, or at the time of the last row."""

    def arrive(batch: LiveBatch, _: Table) -> Several:
        periods = {start: Arrivals.of(rows, calibrator) for start, rows in batch.periods.items()}
        return Several({"periods": periods, "dropped": batch.dropped})

    found = live.fold(arrive).parts
    arrivals: dict[str, Arrivals] = dict(sorted(found["periods"].items()))
    if not arrivals:
        raise InputError("data.file.none_left", source=describe(live.head.name))
    first, last = arrivals[min(arrivals)].survey.first, arrivals[max(arrivals)].survey.last
    assert first is not None
    assert last is not None
    edges = period_edges(first, last, live.rules.every)
    covered = np.diff(np.clip(edges, first.astype(edges.dtype), last.astype(edges.dtype) + DAY)) // DAY
    days = dict(zip(map(str, edges), covered.tolist(), strict=False))
    spans = {str(a): (str(b - DAY), int((b - a) // DAY)) for a, b in pairwise(edges)}
    as_of = last if as_of is None else as_of
    settled = as_of - np.timedelta64(round(policy.labels.delay_days * 86_400), "s")

    tallies, accounts, ended = _tally(live, policy, arrivals), {}, edges[0]
    for start, one in arrivals.items():
        best_case = Evidence(one.survey, tallies["all"][start], policy)
        labelled = replace(best_case, tally=tallies["labelled"].get(start, best_case.tally))
        index, gap = int(best_case.index(live.rules.threshold)), np.datetime64(start) - ended
        idle, ended = int(gap // DAY) if gap < OUTAGE else 0, np.datetime64(spans[start][0]) + DAY
        maturity = one.maturity(settled)
        accounts[start] = Account(start, days[start], idle, maturity, one, best_case, labelled, index)
    ends = str(first.astype(edges.dtype)), str(last.astype(edges.dtype))
    return Ledger(accounts, spans, ends, as_of, tallies["whole"], found["dropped"])


def _tally(live: Live, policy: Policy, arrivals: dict[str, Arrivals]) -> dict[str, Any]:
    threshold, groups = [live.rules.threshold], live.rules.roles.by
    counters = {
        start: counting(policy, one.survey.positive_scores, threshold, groups=groups)
        for start, one in arrivals.items()
    }
    with_gaps = {
        start: replace(counters[start], groups=()) for start, one in arrivals.items() if one.unlabelled.any()
    }

    def count(batch: LiveBatch, _: Table) -> Several:
        periods, cases = batch.periods.items(), batch.rows.cases
        labelled = {
            start: with_gaps[start](replace(rows.cases, groups={})[rows.known])
            for start, rows in periods
            if start in with_gaps
        }
        whole = None if cases.entity is None else counting(Policy(), threshold)(cases)
        everything = {start: counters[start](rows.cases) for start, rows in periods}
        return Several({"all": everything, "labelled": labelled, "whole": whole})

    return live.fold(count).parts
