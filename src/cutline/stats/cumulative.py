"""Cumulative counts: sums over the rows at or above fixed cut points. Those of separate batches add up."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from cutline.stats.additive import Mergeable, MergedBy, same
from cutline.stats.arrays import Floats, Ints, Values, blocks, pick, ratio, running_sum
from cutline.stats.counts import Counts, Total, unseen_weights
from cutline.stats.money import Money
from cutline.stats.probabilities import ProbabilitySums
from cutline.stats.ranking import SortedScores
from cutline.stats.rows import Cases

# Expected in the share of largest amounts. At 3, Pareto tails were at the edge of the error rate.
UNSEEN_ROWS = 2
_SHIFT, _BINS = 22, 512  # a float's exponent and first digit: two bins for each doubling


@dataclass(frozen=True)
class CumulativeSum(Mergeable):
    """One quantity of one class, summed from the top score down to each cut."""

    sums: Floats
    squares: Floats
    # The largest term that each cut flags, and that it leaves. `None` where all terms are alike.
    largest: Annotated[Floats | None, MergedBy(np.maximum)] = None

    def __getitem__(self, index: Ints | slice) -> Self:
        largest = None if self.largest is None else self.largest[:, index]
        return replace(self, sums=self.sums[index], squares=self.squares[index], largest=largest)

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """Good for values, not for limits."""
        return replace(self, sums=(sums := change(self.sums)), squares=sums, largest=None)

    def split(self, index: Values, unseen: Values) -> tuple[Total, Total]:
        """The flagged and the unflagged part at the cuts in `index`, with the `unseen` term of each."""
        sums, squares = self.sums[..., index], self.squares[..., index]
        last = [-1] if np.ndim(index) else -1
        seen = (0, 0) if self.largest is None else self.largest[:, index]
        rest = np.maximum(self.sums[..., last] - sums, 0), np.maximum(self.squares[..., last] - squares, 0)
        return Total(sums, squares, unseen[0], seen[0]), Total(*rest, unseen[1], seen[1])


@dataclass(frozen=True)
class CostHistogram(Mergeable):
    """A histogram of a cost column over the rows of both classes, largest first."""

    weight: Floats
    money: Floats

    @staticmethod
    def of(amounts: Floats, weight: Floats | None) -> "CostHistogram":
        sums = np.zeros((2, _BINS))
        for rows in blocks(len(amounts)):
            own, weights = amounts[rows], None if weight is None else weight[rows]
            with np.errstate(over="ignore"):
                bins = ((own.astype(np.float32).view(np.uint32) >> _SHIFT) & (_BINS - 1)).astype(np.intp)
            sums += [
                np.bincount(bins, one, _BINS) for one in (weights, own if weights is None else own * weights)
            ]
        return CostHistogram(sums[0, ::-1], sums[1, ::-1])

    def unseen(self, weight: Values, total: Values) -> Values:
        """The cost of one more error of this `weight`, in a class that weighs `total`.

        Few positives seldom include the largest amounts, but the other rows do. This is the expected
        shortfall: the mean of the largest share of all amounts, which such a sample can miss altogether.

        Its use for an unseen error is our own.
        """
        share = np.fmin(ratio(UNSEEN_ROWS * weight, total), 1)
        return weight * np.interp(share, *self._from_top) / share

    @property
    def mean(self) -> float:
        return float(ratio(self.money.sum(), self.weight.sum()))

    def could_give(self, amounts: Floats, errors: float) -> bool:
        """Whether a random sample could have this mean and mean logarithm, by z-tests at `errors`."""
        used = self.money > 0
        if self.weight[used].sum() < 0.9 * self.weight.sum():  # most are blank or zero
            return False
        shares, values = self.weight[used] / self.weight[used].sum(), self.money[used] / self.weight[used]
        for known, seen in ((np.log(values), np.log(amounts)), (values, amounts)):
            mean = shares @ known
            if abs(seen.mean() - mean) > errors * np.sqrt(shares @ (known - mean) ** 2 / len(seen)):
                return False
        return True

    @cached_property
    def _from_top(self) -> tuple[Floats, Floats]:
        used, total = self.weight > 0, self.weight.sum() or 1
        shares, money = (np.append(0, one[used].cumsum()) / total for one in (self.weight, self.money))
        return shares, money


@dataclass(frozen=True)
class CumulativeCost(CumulativeSum):
    """Of what one outcome costs."""

    price: Annotated[float | None, MergedBy(same)] = None  # where that is one number
    amounts: CostHistogram | None = None  # where it is a column

    def unseen(self, weight: Values, total: Values) -> Values:
        """The cost of one more row of this `weight`, in a class that weighs `total`."""
        if self.amounts is None or self.largest is None:
            return (self.price or 0) * weight
        return np.maximum(self.largest[0, -1], self.amounts.unseen(weight, total))


@dataclass(frozen=True)
class CaughtCosts(Mergeable):
    """What the positives cost when they are flagged, where that is not nothing."""

    cost: CumulativeCost
    fees: Floats  # the part of it that is paid for the alerts
    products: Floats  # of each row's cost when caught and when missed, which estimate their covariance

    def __getitem__(self, index: Ints | slice) -> "CaughtCosts":
        return CaughtCosts(self.cost[index], self.fees[index], self.products[index])

    def mapped(self, change: Callable[[Floats], Floats]) -> "CaughtCosts":
        return CaughtCosts(self.cost.mapped(change), change(self.fees), change(self.products))


@dataclass(frozen=True)
class ClassCounts(Mergeable):
    """One class."""

    weight: CumulativeSum
    cost: CumulativeCost | None  # when it is decided wrongly
    tied: Floats  # the weight that scores exactly the cut
    rows: Floats  # at or above it, whatever their sampling weights
    above: Annotated[Floats, MergedBy(np.minimum)]  # the lowest score among them
    below: Annotated[Floats, MergedBy(np.maximum)]  # the highest score under the cut
    lowest: Annotated[float, MergedBy(min)]  # score
    highest: Annotated[float, MergedBy(max)]
    lightest: Annotated[tuple[float, float], MergedBy(min)]  # the least weight, and its lowest score
    heaviest: Annotated[tuple[float, float], MergedBy(max)]  # the most, and its highest score
    caught: CaughtCosts | None = None

    def __getitem__(self, index: Ints | slice) -> "ClassCounts":
        weight, cost = self.weight[index], self.cost and self.cost[index]
        plain = {name: getattr(self, name)[index] for name in ("tied", "rows", "above", "below")}
        return replace(self, weight=weight, cost=cost, caught=self.caught and self.caught[index], **plain)

    def mapped(self, change: Callable[[Floats], Floats]) -> "ClassCounts":
        cost, caught = self.cost and self.cost.mapped(change), self.caught and self.caught.mapped(change)
        return replace(self, weight=self.weight.mapped(change), cost=cost, caught=caught)

    def money(self, cost: CumulativeCost, index: Values, unseen: Values) -> tuple[Total, Total]:
        """`unseen` is the weight of one more flagged row, and of one more unflagged."""
        return cost.split(index, [cost.unseen(one, self.weight.sums[..., -1]) for one in unseen])

    @property
    def recovered(self) -> Floats:
        """The loss that acting saves at each cut, before the alerts are paid for."""
        assert self.cost
        return self.cost.sums - (self.caught.cost.sums - self.caught.fees if self.caught else 0)


@dataclass(frozen=True)
class CumulativeCounts(Mergeable):
    cuts: Annotated[Floats, MergedBy(same)]  # descending, and the last is -inf: it flags every row
    rows: int
    positive: ClassCounts
    negative: ClassCounts
    tiers: dict[int, "CumulativeCounts"] = field(default_factory=dict)
    on_grid: "CumulativeCounts | None" = (
        None  # the same rows at cuts that follow all scores, not the positives'
    )
    probabilities: ProbabilitySums | None = None  # where they were asked for

    @property
    def flagged(self) -> Floats:
        return self.positive.weight.sums + self.negative.weight.sums

    def index(self, threshold: Values) -> Values:
        """The lowest cut at or above the threshold."""
        return len(self.cuts) - 1 - np.searchsorted(self.cuts[::-1], threshold)

    def cells(self, index: Values) -> tuple[Counts, Money | None]:
        """The weight and the money in each cell, as `Total`s."""
        positive, negative = self.positive, self.negative
        unseen: Values = ((1.0, 1.0), (1.0, 1.0))
        if positive.weight.largest is not None and negative.weight.largest is not None:
            heaviest = np.stack((positive.weight.largest[:, index], negative.weight.largest[:, index]))
            # Unless the flagged negatives are the heavier class, light positives had their labels beforehand.
            are_alike = (negative.heaviest[0] > negative.lightest[0]) & (heaviest[1, 0] <= heaviest[0, 0])
            # Where labels were sampled by something other than this score, any row may be a heavy one.
            if negative.heaviest[1] > negative.lightest[1]:
                heaviest[1] = negative.heaviest[0]
            lightest = np.array([positive.lightest[0], negative.lightest[0]])
            unseen = unseen_weights(heaviest, lightest, are_alike | (positive.lowest > negative.highest))
        (tp, fn), (fp, tn) = positive.weight.split(index, unseen[0]), negative.weight.split(index, unseen[1])
        if not (positive.cost and negative.cost):
            return Counts(tp, fp, fn, tn), None
        stopped, missed = positive.money(positive.cost, index, unseen[0])
        raised, spared = negative.money(negative.cost, index, unseen[1])
        money = Money(Counts(stopped, raised, missed, spared))
        if caught := positive.caught:
            (paid, unpaid), free = positive.money(caught.cost, index, unseen[0]), 0 * raised
            above, below = CumulativeSum(caught.products, caught.products).split(index, (0, 0))
            money = Money.of(
                money.wrong, Counts(paid, free, unpaid, free), Counts(above.sum, 0, below.sum, 0)
            )
        return Counts(tp, fp, fn, tn), money

    def cells_at(self, threshold: float) -> Counts:
        return self.cells(self.index(threshold))[0]

    def at_cuts(self, index: Ints) -> "CumulativeCounts":
        """With only some of its cuts."""
        tiers = {tier: part.at_cuts(index) for tier, part in self.tiers.items()}
        return CumulativeCounts(
            self.cuts[index], self.rows, self.positive[index], self.negative[index], tiers
        )

    def mapped(
        self, positive: Callable[[Floats], Floats], negative: Callable[[Floats], Floats]
    ) -> "CumulativeCounts":
        """With every sum of each class changed, as resampling does. Good for values, not for limits."""
        tiers = {tier: part.mapped(positive, negative) for tier, part in self.tiers.items()}
        sides = self.positive.mapped(positive), self.negative.mapped(negative)
        return CumulativeCounts(self.cuts, self.rows, *sides, tiers)


@dataclass(frozen=True)
class CumulativeCounter:
    """Counts a batch at fixed cut points."""

    cuts: Floats
    tier_edges: tuple[float, ...] = ()
    grid: Floats | None = None  # further cut points, which share the sorting but take no part in the search
    sums_probabilities: bool = False

    @staticmethod
    def cut_points(*thresholds: Values) -> Floats:
        return np.unique(np.concatenate([[-np.inf], *thresholds]))[::-1]

    def __call__(self, cases: Cases) -> CumulativeCounts:
        tiers = {}
        if self.tier_edges and cases.tier is not None:
            tier, plain, ungrouped = (
                cases.tiers(self.tier_edges),
                CumulativeCounter(self.cuts),
                replace(cases, groups={}),
            )
            tiers = {i: plain(ungrouped[np.flatnonzero(tier == i)]) for i in range(len(self.tier_edges) + 1)}
        probabilities = ProbabilitySums.of(cases) if self.sums_probabilities else None
        if self.grid is None:
            return CumulativeCounts(
                self.cuts,
                len(cases),
                self._side(cases, True),
                self._side(cases, False),
                tiers,
                None,
                probabilities,
            )
        both, own = CumulativeCounter(np.concatenate((self.cuts, self.grid)))(cases), len(self.cuts)
        on_grid = CumulativeCounts(self.grid, len(cases), both.positive[own:], both.negative[own:])
        return CumulativeCounts(
            self.cuts, len(cases), both.positive[:own], both.negative[:own], tiers, on_grid, probabilities
        )

    def _side(self, cases: Cases, positive: bool) -> ClassCounts:
        rows = cases.positive if positive else ~cases.positive
        matrix = cases.costs
        cost, if_caught = (
            (matrix.fn, matrix.tp) if matrix and positive else (matrix.fp if matrix else None, None)
        )
        columns: Values = (cases.weight, cost, if_caught)
        scores = SortedScores(cases.score, rows, keep_order=any(map(np.ndim, columns)))

        def in_order(values: Values) -> Values:
            return scores.from_top(pick(values, rows)) if np.ndim(values) else values

        weight, reaching = in_order(cases.weight), scores.reaching(self.cuts)
        exceeding = scores.exceeding(self.cuts, reaching)
        sampling = None if cases.weights_are_counts else weight
        above: Values
        if weight is None:
            weights, above = CumulativeSum(sums := reaching.astype(np.float64), sums), exceeding
        else:
            running = running_sum(weight)
            weights, above = _cumulative_sum(reaching, weight, sampling, running), running[exceeding]

        def summed(column: Values) -> CumulativeCost:
            if not np.ndim(column):
                price = float(column)
                return CumulativeCost(price * weights.sums, price**2 * weights.squares, price=price)
            costs = in_order(column)
            terms = costs if weight is None else costs * weight
            found = _cumulative_sum(reaching, terms, costs if sampling is None else terms, running_sum(terms))
            return CumulativeCost(**vars(found), amounts=CostHistogram.of(column, cases.weight))

        def total(values: Values, *weighted_by: Floats | None) -> Floats:
            terms = math.prod((one for one in weighted_by if one is not None), start=in_order(values))
            return running_sum(np.broadcast_to(terms, len(scores)))[reaching]

        caught = None
        if if_caught is not None:
            fees = total(0.0 if cases.per_alert is None else cases.per_alert, weight)
            caught = CaughtCosts(summed(if_caught), fees, total(cost * if_caught, weight, sampling))
        lightest, heaviest = (1.0 if sampling is None else np.inf, 0.0), (0.0, 0.0)
        if sampling is not None and len(sampling):
            places = len(sampling) - 1 - sampling[::-1].argmin(), sampling.argmax()
            lightest, heaviest = ((float(sampling[one]), float(scores.scores[-1 - one])) for one in places)
        return ClassCounts(
            weight=weights,
            cost=None if cost is None else summed(cost),
            tied=weights.sums - above,
            rows=weights.sums if sampling is None else reaching.astype(np.float64),
            above=scores.lowest_of(reaching),
            below=scores.next_below(reaching),
            lowest=float(scores.scores[:1].min(initial=np.inf)),
            highest=float(scores.scores[-1:].max(initial=-np.inf)),
            lightest=lightest,
            heaviest=heaviest,
            caught=caught,
        )


def _cumulative_sum(tops: Ints, terms: Floats, units: Floats | None, running: Floats) -> CumulativeSum:
    """Sums over the first `tops` rows, in order of score. A row's term is made of independent `units`."""
    sums = running[tops]
    if units is None:
        return CumulativeSum(sums, sums)
    is_start = np.zeros(len(units) + 1, np.bool_)
    is_start[0] = is_start[tops] = True
    starts = np.flatnonzero(is_start[: max(len(units), 1)])
    steps = np.maximum.reduceat(units, starts) if len(units) else np.zeros(1)
    flagged, left = np.maximum.accumulate(steps), np.maximum.accumulate(steps[::-1])[::-1]
    places = np.searchsorted(starts, tops)
    largest = np.stack((np.append(0, flagged)[places], np.append(left, 0)[places]))
    return CumulativeSum(sums, running_sum(terms * units)[tops], largest)
