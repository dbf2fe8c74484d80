"""Sums over the rows at or above fixed cut points. Tallies of separate batches add up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import numpy as np

from cutline.core.additive import MergedBy, Summed, same
from cutline.core.arrays import Floats, Ints, Values, order_by_key, pick
from cutline.core.cases import Cases
from cutline.core.groups import SomeEntities, members
from cutline.core.labels import fold
from cutline.core.sorted_scores import SortedScores, running_sum
from cutline.core.total import Total


@dataclass(frozen=True)
class Ladder(Summed):
    """One quantity of one class, summed from the top score down to each cut."""

    sums: Floats
    squares: Floats  # of rows, or of entities where there are entities
    largest: Annotated[float, MergedBy(max)]

    def __getitem__(self, index: Ints) -> "Ladder":
        return Ladder(self.sums[index], self.squares[index], self.largest)

    def split(self, index: Values) -> tuple[Total, Total]:
        """The flagged and the unflagged part at the cuts in `index`."""
        sums, squares = self.sums[..., index], self.squares[..., index]
        last = [-1] if np.ndim(index) else -1
        rest = np.maximum(self.sums[..., last] - sums, 0), np.maximum(self.squares[..., last] - squares, 0)
        return Total(sums, squares, self.largest), Total(*rest, self.largest)


@dataclass(frozen=True)
class Side(Summed):
    """One class."""

    weight: Ladder
    cost: Ladder | None
    tied: Floats  # the weight that scores exactly the cut
    below: Annotated[Floats, MergedBy(np.maximum)]  # the highest score under the cut

    def __getitem__(self, index: Ints) -> "Side":
        return Side(self.weight[index], self.cost and self.cost[index], self.tied[index], self.below[index])

    def mapped(self, change: Callable[[Floats], Floats]) -> "Side":
        def apply(ladder: Ladder) -> Ladder:
            return Ladder(sums := change(ladder.sums), sums, ladder.largest)

        return replace(self, weight=apply(self.weight), cost=self.cost and apply(self.cost))


@dataclass(frozen=True)
class Tally(Summed):
    cuts: Annotated[Floats, MergedBy(same)]  # descending, and the last is -inf: it flags every row
    rows: int
    positive: Side
    negative: Side
    tiers: dict[int, "Tally"] = field(default_factory=dict)
    groups: dict[tuple[str, str | None], "Tally"] = field(default_factory=dict)  # by column and value
    entities: SomeEntities | None = None  # of a group

    def at_cuts(self, index: Ints) -> "Tally":
        """With only some of its cuts, and without groups."""
        tiers = {tier: part.at_cuts(index) for tier, part in self.tiers.items()}
        return Tally(self.cuts[index], self.rows, self.positive[index], self.negative[index], tiers)

    def mapped(self, positive: Callable[[Floats], Floats], negative: Callable[[Floats], Floats]) -> "Tally":
        """With every sum of each class changed, as resampling does. Good for values, not for limits."""
        tiers = {tier: part.mapped(positive, negative) for tier, part in self.tiers.items()}
        sides = self.positive.mapped(positive), self.negative.mapped(negative)
        return Tally(self.cuts, self.rows, *sides, tiers)


@dataclass(frozen=True)
class Counting:
    """How to tally a batch."""

    cuts: Floats
    tier_edges: tuple[float, ...] = ()
    groups: tuple[str, ...] = ()

    @staticmethod
    def cut_points(*thresholds: Values) -> Floats:
        return np.unique(np.concatenate([[-np.inf], *thresholds]))[::-1]

    def __call__(self, cases: Cases) -> Tally:
        whole = replace(self, groups=())
        groups = {
            (column, name): replace(whole(cases[rows]), entities=SomeEntities.of(cases.entity, rows))
            for column in self.groups
            for name, rows in _members(column, cases)
        }
        tiers = {}
        if self.tier_edges and cases.tier is not None:
            tier = np.searchsorted(self.tier_edges, cases.tier, side="right")
            plain, ungrouped = replace(whole, tier_edges=()), replace(cases, groups={})
            tiers = {i: plain(ungrouped[np.flatnonzero(tier == i)]) for i in range(len(self.tier_edges) + 1)}
        return Tally(self.cuts, len(cases), self._side(cases, True), self._side(cases, False), tiers, groups)

    def _side(self, cases: Cases, positive: bool) -> Side:
        rows = cases.positive if positive else ~cases.positive
        cost = cases.fn_cost if positive else cases.fp_cost
        columns = (cases.weight, cases.entity, cost)
        keep_order = any(isinstance(column, np.ndarray) for column in columns)
        scores = SortedScores(pick(cases.score, rows), keep_order=keep_order)
        weight, entity, costs = (
            scores.from_top(pick(column, rows)) if isinstance(column, np.ndarray) else None
            for column in columns
        )
        reaching = scores.reaching(self.cuts)
        tops = np.stack((reaching, scores.exceeding(self.cuts, reaching)))
        ladder = partial(_ladder, weight=weight, entity=entity, are_counts=cases.weights_are_counts)
        both = ladder(tops, None)
        weights = Ladder(both.sums[0], both.squares[0], both.largest)
        money = None
        if costs is not None:
            money = ladder(reaching, costs)
        elif cost is not None:
            money = Ladder(cost * weights.sums, cost**2 * weights.squares, float(cost * weights.largest))
        return Side(weights, money, both.sums[0] - both.sums[1], scores.next_below(reaching))


def _ladder(
    tops: Ints, cost: Floats | None, weight: Floats | None, entity: Values, are_counts: bool
) -> Ladder:
    """Sums over the first `tops` rows, the columns being in order of score."""
    if weight is None and entity is None and cost is None:
        return Ladder(tops.astype(np.float64), tops.astype(np.float64), 1.0)
    terms = np.multiply(1.0 if weight is None else weight, 1.0 if cost is None else cost, dtype=np.float64)
    if entity is not None:
        terms = np.broadcast_to(terms, entity.shape)
        units = _sum_so_far(terms, entity)
        squares = terms * (2 * units - terms)
    else:
        units = terms / weight if are_counts and weight is not None else terms
        squares = terms * units
    return Ladder(running_sum(terms)[tops], running_sum(squares)[tops], float(units.max(initial=0)))


def _members(column: str, cases: Cases) -> list[tuple[str | None, Ints]]:
    levels = cases.groups.get(column) or {fold(name): one for name, one in cases.groups.items()}[fold(column)]
    return members(column, levels)


def _sum_so_far(terms: Floats, entity: Ints) -> Floats:
    """For each row, its entity's sum up to and including that row."""
    order = order_by_key(entity)
    grouped, sums = entity[order], running_sum(terms[order])
    starts = np.flatnonzero(np.concatenate(([True], grouped[1:] != grouped[:-1])))
    so_far = np.empty(len(terms))
    so_far[order] = sums[1:] - np.repeat(sums[starts], np.diff(starts, append=len(terms)))
    return so_far
