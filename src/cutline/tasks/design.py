"""Measures the sampling design of a source's rows, for the thresholds and groups that are asked about."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Floats, Ints, Values
from cutline.stats.clusters import CellMoments, Moments, Terms
from cutline.stats.days import Calendar
from cutline.stats.design import NOTHING_FLAGGED
from cutline.stats.influence import Placements
from cutline.stats.metrics import METRICS, Metric
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases, levels_of

INFLUENCES = ("roc_auc", "average_precision")
_BLOCK = 1 << 16  # small enough for every step to run in the cache

# A pass over the rows. Each batch gives the cases of each population, such as a period or a class.
Work: TypeAlias = Callable[[Iterable[tuple[Hashable, Cases]]], NamedSummaries]
Fold: TypeAlias = Callable[[Work], NamedSummaries]


class Scope(NamedTuple):
    """A population's rows; or those of them in one tier, or with one of some values in a column."""

    population: Hashable = None
    column: str | None = None
    values: tuple[str | None, ...] = ()
    tier: int | None = None


@dataclass
class _Request:
    calendar: Calendar | None
    thresholds: set[float] = field(default_factory=set)
    ranking: Ranking | None = None  # where its influences are wanted
    negative_unit: float = 0.0


class Sampling:
    """Requests are collected, so that one pass serves all of them when the first answer is needed."""

    def __init__(self, fold: Fold, tier_edges: tuple[float, ...] = ()) -> None:
        self._aggregate, self._tier_edges = fold, tier_edges
        self._requests: dict[Scope, _Request] = {}
        self._cells: dict[tuple[Scope, float], CellMoments] = {}
        self._influences: dict[Scope, dict[str, Moments]] = {}

    def want_cells(self, scope: Scope, calendar: Calendar | None, thresholds: Values) -> None:
        wanted = (*np.ravel(thresholds).tolist(), NOTHING_FLAGGED)
        if missing := {one for one in wanted if (scope, one) not in self._cells}:
            self._requests.setdefault(scope, _Request(calendar)).thresholds |= missing

    def want_influences(self, scope: Scope, calendar: Calendar | None, ranking: Ranking, unit: float) -> None:
        if scope not in self._influences:
            request = self._requests.setdefault(scope, _Request(calendar))
            request.ranking, request.negative_unit = ranking, unit

    def cells(self, scope: Scope, calendar: Calendar | None, thresholds: Values) -> CellMoments:
        wanted = np.ravel(thresholds).tolist()
        if any((scope, one) not in self._cells for one in wanted):
            self.want_cells(scope, calendar, thresholds)
            self._measure()
        found = [self._cells[scope, one] for one in wanted]
        return CellMoments.stacked(found) if np.ndim(thresholds) else found[0]

    def influence(self, scope: Scope, name: str) -> Moments:
        if scope not in self._influences:
            self._measure()
        return self._influences[scope][name]

    def _measure(self) -> None:
        requests, self._requests = self._requests, {}
        found = self._aggregate(partial(_measure, requests, self._tier_edges)).parts
        for scope, request in requests.items():
            for place, threshold in enumerate(sorted(request.thresholds, reverse=True)):
                self._cells[scope, threshold] = found[scope]["cells"][place]
            if request.ranking:
                self._influences[scope] = found[scope]


@dataclass(frozen=True)
class SampledRows:
    """The design of one scope's rows, at some thresholds."""

    sampling: Sampling
    scope: Scope
    calendar: Calendar | None
    thresholds: Values
    ranking: Callable[[], tuple[Ranking, float]] | None = None  # with the weight of a typical negative
    scores: Scope | None = None  # where the ranking is of other scores than the thresholds apply to

    def cells(self, threshold: float | None = None) -> CellMoments:
        if threshold is None or threshold == NOTHING_FLAGGED:
            return self.sampling.cells(self.scope, self.calendar, threshold or self.thresholds)
        return self.sampling.cells(self.scores or self.scope, self.calendar, threshold)

    def influence(self, name: str) -> Moments:
        self.expect([METRICS[name]], at_thresholds=False)
        return self.sampling.influence(self.scores or self.scope, name)

    def expect(self, metrics: Iterable[Metric], *, at_thresholds: bool = True) -> None:
        self.sampling.want_cells(self.scope, self.calendar, self.thresholds if at_thresholds else [])
        for metric in metrics:
            if metric.influence and self.ranking:
                self.sampling.want_influences(self.scores or self.scope, self.calendar, *self.ranking())
            elif metric.own_cut and self.ranking:
                threshold, _ = metric.own_cut(self.ranking()[0])
                self.sampling.want_cells(self.scores or self.scope, self.calendar, threshold)


def expect(at: Points, metrics: Iterable[Metric] = ()) -> None:
    """Says which distributions will be asked for, so that they take one pass together."""
    if isinstance(at.design, SampledRows):
        at.design.expect(metrics)


def _measure(
    requests: dict[Scope, _Request], edges: tuple[float, ...], populations: Iterable[tuple[Hashable, Cases]]
) -> NamedSummaries:
    scopes: dict[Hashable, list[Scope]] = {}
    for scope in requests:
        scopes.setdefault(scope.population, []).append(scope)
    return NamedSummaries(
        {
            scope: _moments(
                cases if isinstance(rows, slice) else replace(cases, groups={})[rows],
                requests[scope],
                () if scope.tier is not None else edges,
            )
            for population, cases in populations
            for scope, rows in rows_of(cases, scopes.get(population, []), edges)
        }
    )


def rows_of(
    cases: Cases, scopes: list[Scope], edges: tuple[float, ...] = ()
) -> Iterator[tuple[Scope, Ints | slice]]:
    columns = {scope.column for scope in scopes if scope.column is not None}
    members = {column: dict(levels_of(column, cases).members()) for column in columns}
    nothing = np.zeros(0, np.intp)
    for scope in scopes:
        if scope.column is not None:
            yield scope, np.concatenate([members[scope.column].get(one, nothing) for one in scope.values])
        elif scope.tier is not None:
            yield scope, np.flatnonzero(cases.tiers(edges) == scope.tier)
        else:
            yield scope, slice(None)


def _moments(cases: Cases, request: _Request, edges: tuple[float, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if request.thresholds:
        with np.errstate(over="ignore"):
            rising = np.array(sorted(request.thresholds)).astype(cases.score.dtype)
        amounts = _amounts(cases, edges)
        step = _steps(rising, cases.score)
        found["cells"] = cases.clusters.cell_moments(step, len(rising), amounts, request.calendar)
    if request.ranking:
        placed = Placements(cases, request.ranking, request.negative_unit)
        for name in INFLUENCES:
            influence = getattr(placed, name)()
            found[name] = cases.clusters.moments(
                influence, cases.weight, cases.weights_are_counts, request.calendar
            )
    return found


def _steps(rising: Floats, score: Floats) -> Ints:
    """How many of the thresholds each score falls short of. Comparing beats searching up to a few hundred."""
    step = np.zeros(len(score), np.min_scalar_type(len(rising)))
    for start in range(0, len(score), _BLOCK):
        block, counts = score[start : start + _BLOCK], step[start : start + _BLOCK]
        for threshold in rising:
            counts += (block < threshold).view(np.uint8)
    return step


def _amounts(cases: Cases, edges: tuple[float, ...]) -> list[Terms]:
    """What each row adds to the totals of `Points`."""
    negative, weight = (~cases.positive).view(np.uint8), cases.weight
    unit = None if cases.weights_are_counts else weight
    amounts = [Terms(negative, 2, weight, unit)]
    if cases.fp_cost is not None and cases.fn_cost is not None:
        cost = np.where(cases.positive, cases.fn_cost, cases.fp_cost)
        money = cost if weight is None else weight * cost
        amounts.append(Terms(negative, 2, money, cost if cases.weights_are_counts else money, is_money=True))
    if edges and cases.tier is not None:
        amounts.append(Terms(2 * cases.tiers(edges) + negative, 2 * len(edges) + 2, weight, unit))
    return amounts
