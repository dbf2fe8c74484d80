"""Measures the sampling design of a dataset's rows, for the groups and metrics that are asked about."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cutline.schema.policy import Tiers
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Floats, Values
from cutline.stats.days import Calendar
from cutline.stats.design import NOTHING_FLAGGED
from cutline.stats.groups import GroupKey, rows_by_group
from cutline.stats.influence import Placements
from cutline.stats.metrics import METRICS, RANKING, Metric
from cutline.stats.moments import CellMoments, Moments
from cutline.stats.outcomes import outcomes_of
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases, Rows

# A pass over the rows. Each batch gives the rows of each population, such as a period.
Work: TypeAlias = Callable[[Iterable[tuple[Hashable, Rows]]], NamedSummaries]
# By name, the influence of one unit of each row's weight. It may run on other machines.
Influences: TypeAlias = Callable[[Any], Mapping[str, Floats]]


class Scope(NamedTuple):
    """A population's rows, or those of them in one group or tier."""

    population: Hashable = None
    group: GroupKey | None = None
    tier: int | None = None
    view: Callable[[Any], Any] | None = None  # picks some of them, or makes binary cases of them


@dataclass
class _Request:
    calendar: Calendar | None
    thresholds: set[float] = field(default_factory=set)
    influences: dict[str, Influences] = field(default_factory=dict)


class Sampling:
    """Requests are collected, so that one pass serves all of them when the first answer is needed."""

    def __init__(self, aggregate: Callable[[Work], NamedSummaries], tiers: Tiers | None = None) -> None:
        self._aggregate, self._tier_edges = aggregate, tiers.edges if tiers else ()
        self._requests: dict[Scope, _Request] = {}
        self._cells: dict[tuple[Scope, float], CellMoments] = {}
        self._moments: dict[tuple[Scope, str], dict[str, Moments]] = {}

    def want_cells(self, scope: Scope, calendar: Calendar | None, thresholds: Values) -> None:
        wanted = (*np.ravel(thresholds).tolist(), NOTHING_FLAGGED)
        if missing := {one for one in wanted if (scope, one) not in self._cells}:
            self._requests.setdefault(scope, _Request(calendar)).thresholds |= missing

    def cells(self, scope: Scope, calendar: Calendar | None, thresholds: Values) -> CellMoments:
        wanted = np.ravel(thresholds).tolist()
        if any((scope, one) not in self._cells for one in wanted):
            self.want_cells(scope, calendar, thresholds)
            self._measure()
        found = [self._cells[scope, one] for one in wanted]
        return CellMoments.stacked(found) if np.ndim(thresholds) else found[0]

    def want_moments(self, scope: Scope, calendar: Calendar | None, key: str, influences: Influences) -> None:
        if (scope, key) not in self._moments:
            self._requests.setdefault(scope, _Request(calendar)).influences[key] = influences

    def moments(self, scope: Scope, key: str) -> dict[str, Moments]:
        """Of influences that were asked for under this `key`."""
        if (scope, key) not in self._moments:
            self._measure()
        return self._moments[scope, key]

    def _measure(self) -> None:
        requests, self._requests = self._requests, {}
        found = self._aggregate(partial(_measure, requests, self._tier_edges)).parts
        for scope, request in requests.items():
            for place, threshold in enumerate(sorted(request.thresholds, reverse=True)):
                self._cells[scope, threshold] = found[scope][None][place]
            self._moments |= {(scope, key): found[scope][key] for key in request.influences}


@dataclass(frozen=True)
class SampledRows:
    """The design of one scope's rows, at some thresholds."""

    sampling: Sampling
    scope: Scope
    calendar: Calendar | None
    thresholds: Values = ()
    ranking: tuple[Ranking, float] | None = None  # with the weight of a typical negative
    scores: Scope | None = None  # where the ranking is of other scores than the thresholds apply to

    def cells(self, threshold: float | None = None) -> CellMoments:
        if threshold is None or threshold == NOTHING_FLAGGED:
            return self.sampling.cells(self.scope, self.calendar, threshold or self.thresholds)
        return self.sampling.cells(self.scores or self.scope, self.calendar, threshold)

    def influence(self, name: str) -> Moments:
        self.expect([METRICS[name]], at_thresholds=False)
        return self.sampling.moments(self.scores or self.scope, self._key(name))[name]

    def expect(self, metrics: Iterable[Metric], *, at_thresholds: bool = True) -> None:
        self.sampling.want_cells(self.scope, self.calendar, self.thresholds if at_thresholds else [])
        for metric in metrics:
            if metric.influence and self.ranking:
                key = self._key(metric.influence)
                placed = partial(_placements, *self.ranking, key)
                self.sampling.want_moments(self.scores or self.scope, self.calendar, key, placed)
            elif metric.own_cut and self.ranking:
                threshold, _ = metric.own_cut(self.ranking[0])
                self.sampling.want_cells(self.scores or self.scope, self.calendar, threshold)

    def _key(self, influence: str) -> str:
        """The usual two share their placing of the rows. A group seldom needs both."""
        return "ranking" if influence in RANKING and not self.scope.group else influence


def _placements(ranking: Ranking, negative_unit: float, key: str, cases: Cases) -> dict[str, Floats]:
    placed = Placements(cases, ranking, negative_unit)
    return placed.influences() if key == "ranking" else {key: placed.of(key)}


def expect(at: Points, metrics: Iterable[Metric] = ()) -> None:
    """Says which distributions will be asked for, so that they take one pass together."""
    if isinstance(at.design, SampledRows):
        at.design.expect(metrics)


def _measure(
    requests: dict[Scope, _Request], edges: tuple[float, ...], populations: Iterable[tuple[Hashable, Rows]]
) -> NamedSummaries:
    views: dict[Hashable, dict[Scope, list[Scope]]] = {}  # by population, then by the rows that they share
    for scope in requests:
        views.setdefault(scope.population, {}).setdefault(scope._replace(view=None), []).append(scope)
    found: dict[Scope, Any] = {}
    for population, rows in populations:
        for subset, part in _subsets(rows, views.get(population, {}), edges):
            scopes = {scope: requests[scope] for scope in views[population][subset]}
            found |= reduce(add, (_of_block(block, scopes, edges) for block in part.blocks())).parts
    return NamedSummaries(found)


def _of_block(rows: Rows, requests: Mapping[Scope, _Request], edges: tuple[float, ...]) -> NamedSummaries:
    return NamedSummaries(
        {
            scope: _moments(
                scope.view(rows) if scope.view else rows, request, edges if scope.tier is None else ()
            )
            for scope, request in requests.items()
        }
    )


def _subsets(rows: Any, scopes: Collection[Scope], edges: tuple[float, ...]) -> Iterator[tuple[Scope, Any]]:
    grouped = {scope.group: scope for scope in scopes if scope.group}
    yield from ((grouped[key], part) for key, part in rows_by_group(rows, grouped))
    for scope in scopes:
        if scope.tier is not None:
            yield scope, replace(rows, groups={})[np.flatnonzero(rows.tiers(edges) == scope.tier)]
        elif not scope.group:
            yield scope, rows


def _moments(rows: Any, request: _Request, edges: tuple[float, ...]) -> dict[str | None, Any]:
    """Each key's moments, and under `None` those of the cells."""
    found: dict[str | None, Any] = {
        key: {name: rows.moments(one, request.calendar) for name, one in influences(rows).items()}
        for key, influences in request.influences.items()
    }
    if request.thresholds:
        with np.errstate(over="ignore"):
            rising = np.array(sorted(request.thresholds)).astype(rows.score.dtype)
        found[None] = rows.clusters.cell_moments(outcomes_of(rows, rising, edges), request.calendar)
    return found
