"""Sums over the rows at or above fixed cut points. Tallies of separate batches add up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from cutline.core.additive import MergedBy, Summed, same
from cutline.core.arrays import Floats, Ints, Values, pick
from cutline.core.cases import Cases, Levels
from cutline.core.counts import Counts
from cutline.core.groups import SomeEntities, members
from cutline.core.labels import fold
from cutline.core.sorted_scores import SortedScores, running_sum
from cutline.core.total import Total
from cutline.core.unseen import Amounts, unseen_weights


@dataclass(frozen=True)
class Ladder(Summed):
    """One quantity of one class, summed from the top score down to each cut."""

    sums: Floats
    squares: Floats
    # The largest term that each cut flags, and that it leaves. `None` where all terms are alike.
    largest: Annotated[Floats | None, MergedBy(np.maximum)] = None

    def __getitem__(self, index: Ints) -> "Ladder":
        return Ladder(
            self.sums[index], self.squares[index], None if self.largest is None else self.largest[:, index]
        )

    def split(self, index: Values, unseen: Values) -> tuple[Total, Total]:
        """The flagged and the unflagged part at the cuts in `index`, with the `unseen` term of each."""
        sums, squares = self.sums[..., index], self.squares[..., index]
        last = [-1] if np.ndim(index) else -1
        seen = (0, 0) if self.largest is None else self.largest[:, index]
        rest = np.maximum(self.sums[..., last] - sums, 0), np.maximum(self.squares[..., last] - squares, 0)
        return Total(sums, squares, unseen[0], seen[0]), Total(*rest, unseen[1], seen[1])


@dataclass(frozen=True)
class Side(Summed):
    """One class."""

    weight: Ladder
    cost: Ladder | None
    tied: Floats  # the weight that scores exactly the cut
    below: Annotated[Floats, MergedBy(np.maximum)]  # the highest score under the cut
    lowest: Annotated[float, MergedBy(min)]  # score
    highest: Annotated[float, MergedBy(max)]
    lightest: Annotated[tuple[float, float], MergedBy(min)]  # the least weight, and its lowest score
    heaviest: Annotated[tuple[float, float], MergedBy(max)]  # the most, and its highest score
    price: Annotated[float | None, MergedBy(same)]  # of an error, where that is one number
    amounts: Amounts | None  # where it is a column

    def __getitem__(self, index: Ints) -> "Side":
        ladders = {"weight": self.weight[index], "cost": self.cost and self.cost[index]}
        return replace(self, **ladders, tied=self.tied[index], below=self.below[index])  # type: ignore[arg-type]

    def mapped(self, change: Callable[[Floats], Floats]) -> "Side":
        def apply(ladder: Ladder) -> Ladder:
            return Ladder(sums := change(ladder.sums), sums)

        return replace(self, weight=apply(self.weight), cost=self.cost and apply(self.cost), amounts=None)

    def money(self, index: Values, unseen: Values) -> tuple[Total, Total]:
        """`unseen` is the weight of one more flagged row, and of one more unflagged."""
        assert self.cost
        if self.amounts is None or self.cost.largest is None:
            return self.cost.split(index, [(self.price or 0) * weight for weight in unseen])
        largest, total = self.cost.largest[0, -1], self.weight.sums[-1]
        return self.cost.split(
            index, [np.maximum(largest, self.amounts.unseen(one, total)) for one in unseen]
        )


@dataclass(frozen=True)
class Tally(Summed):
    cuts: Annotated[Floats, MergedBy(same)]  # descending, and the last is -inf: it flags every row
    rows: int
    positive: Side
    negative: Side
    tiers: dict[int, "Tally"] = field(default_factory=dict)
    groups: dict[tuple[str, str | None], "Tally"] = field(default_factory=dict)  # by column and value
    entities: SomeEntities | None = None  # of a group

    def cells(self, index: Values) -> tuple[Counts, Counts | None]:
        """The weight and the money in each cell, as `Total`s."""
        positive, negative = self.positive, self.negative
        unseen: Values = ((1.0, 1.0), (1.0, 1.0))
        if positive.weight.largest is not None and negative.weight.largest is not None:
            heaviest = np.stack((positive.weight.largest[:, index], negative.weight.largest[:, index]))
            # Where labels were sampled by something other than this score, any row may be a heavy one.
            if negative.heaviest[1] > negative.lightest[1]:
                heaviest[1] = negative.heaviest[0]
            lightest = np.array([positive.lightest[0], negative.lightest[0]])
            unseen = unseen_weights(heaviest, lightest, positive.lowest > negative.highest)
        (tp, fn), (fp, tn) = positive.weight.split(index, unseen[0]), negative.weight.split(index, unseen[1])
        if not (positive.cost and negative.cost):
            return Counts(tp, fp, fn, tn), None
        caught, missed = positive.money(index, unseen[0])
        raised, spared = negative.money(index, unseen[1])
        return Counts(tp, fp, fn, tn), Counts(caught, raised, missed, spared)

    def group_sizes(self, column: str) -> list[tuple[str | None, int, SomeEntities | None]]:
        return [
            (value, part.rows, part.entities) for (name, value), part in self.groups.items() if name == column
        ]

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
            for name, rows in members(column, levels_of(column, cases))
        }
        tiers = {}
        if self.tier_edges and cases.tier is not None:
            tier = cases.tiers(self.tier_edges)
            plain, ungrouped = replace(whole, tier_edges=()), replace(cases, groups={})
            tiers = {i: plain(ungrouped[np.flatnonzero(tier == i)]) for i in range(len(self.tier_edges) + 1)}
        return Tally(self.cuts, len(cases), self._side(cases, True), self._side(cases, False), tiers, groups)

    def _side(self, cases: Cases, positive: bool) -> Side:
        rows = cases.positive if positive else ~cases.positive
        cost = cases.fn_cost if positive else cases.fp_cost
        column = cost if isinstance(cost, np.ndarray) else None
        scores = SortedScores(
            pick(cases.score, rows), keep_order=cases.weight is not None or column is not None
        )
        weight, costs = (
            None if one is None else scores.from_top(pick(one, rows)) for one in (cases.weight, column)
        )
        reaching = scores.reaching(self.cuts)
        exceeding = scores.exceeding(self.cuts, reaching)
        sampling = None if cases.weights_are_counts else weight
        above: Values
        if weight is None:
            weights, above = Ladder(sums := reaching.astype(np.float64), sums), exceeding
        else:
            weights, above = _ladder(reaching, weight, sampling), running_sum(weight)[exceeding]
        money, price = None, None
        if costs is not None:
            terms = costs if weight is None else costs * weight
            money = _ladder(reaching, terms, costs if sampling is None else terms)
        elif cost is not None:
            price = float(cost)
            money = Ladder(price * weights.sums, price**2 * weights.squares)
        lightest, heaviest = (1.0 if sampling is None else np.inf, 0.0), (0.0, 0.0)
        if sampling is not None and len(sampling):
            places = len(sampling) - 1 - sampling[::-1].argmin(), sampling.argmax()
            lightest, heaviest = ((float(sampling[one]), float(scores.scores[-1 - one])) for one in places)
        return Side(
            weight=weights,
            cost=money,
            tied=weights.sums - above,
            below=scores.next_below(reaching),
            lowest=float(scores.scores[:1].min(initial=np.inf)),
            highest=float(scores.scores[-1:].max(initial=-np.inf)),
            lightest=lightest,
            heaviest=heaviest,
            price=price,
            amounts=None if column is None else Amounts.of(column, cases.weight),
        )


def _ladder(tops: Ints, terms: Floats, units: Floats | None) -> Ladder:
    """Sums over the first `tops` rows, in order of score. A row's term is made of independent `units`."""
    sums = running_sum(terms)[tops]
    if units is None:
        return Ladder(sums, sums)
    starts = np.unique(np.append(0, tops[tops < len(units)]))
    steps = np.maximum.reduceat(units, starts) if len(units) else np.zeros(1)
    flagged, left = np.maximum.accumulate(steps), np.maximum.accumulate(steps[::-1])[::-1]
    places = np.searchsorted(starts, tops)
    largest = np.stack((np.append(0, flagged)[places], np.append(left, 0)[places]))
    return Ladder(sums, running_sum(terms * units)[tops], largest)


def levels_of(column: str, cases: Cases) -> Levels:
    return cases.groups.get(column) or {fold(name): one for name, one in cases.groups.items()}[fold(column)]
