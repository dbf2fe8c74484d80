"""Groups a batch's rows by entity and by day, and sums their `Moments`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, pairwise

import numpy as np

from cutline.stats.arrays import Bools, Floats, Ints, Times, Values, dot, is_rising, order_by_key, spread
from cutline.stats.days import Calendar, day_numbers
from cutline.stats.moments import CellMoments, Moments


@dataclass(frozen=True, eq=False)
class Terms:
    """One kind of total: what each row adds, and to which of `width` columns. Odd ones are negatives'."""

    column: Ints
    width: int
    terms: Floats | None  # `None` for 1
    unit: Floats | None  # each independent row's part of the term
    is_money: bool = False

    def __getitem__(self, rows: Ints | slice) -> "Terms":
        terms = None if self.terms is None else self.terms[rows]
        unit = terms if self.unit is self.terms else None if self.unit is None else self.unit[rows]
        return Terms(self.column[rows], self.width, terms, unit, self.is_money)


@dataclass(frozen=True)
class TrueNegatives:
    """The negatives that no threshold flags, which most rows are. They only add to the totals."""

    terms: list[Floats]  # weights, and money where it is no multiple of them; 0 for all other rows
    factors: Floats  # from each of the `terms` to each column of the `Terms`
    squares: Floats  # by column


@dataclass(frozen=True)
class Outcomes:
    """What rows add to the cells. Only positives and rows that some threshold flags are listed one by one."""

    is_listed: Bools
    rows: Ints  # that are listed
    step: Ints  # of each of them: the first threshold that flags it, of `steps`
    steps: int
    amounts: list[Terms]
    rest: TrueNegatives


class _CellSums:
    """Sums of terms by threshold, cell and day. A row is flagged from its `step` on, of `steps`."""

    def __init__(self, step: Ints, steps: int, day: Ints | None = None, days: int = 1) -> None:
        self._step, self._steps, self._day, self._days = step, steps, day, days
        self._keys: dict[int, Ints] = {}  # by width, which tells the kinds of columns apart
        self._sums: dict[tuple[int, ...], Floats] = {}

    def daily(self, one: Terms, times: Floats | None = None) -> Floats:
        """Of the terms, `times` a factor."""
        factors = [factor for factor in (one.terms, times) if factor is not None]
        if (name := (one.width, *sorted(map(id, factors)))) not in self._sums:
            terms = factors[0] * factors[1] if factors[1:] else next(iter(factors), None)
            sums = np.bincount(self._key(one), terms, (self._steps + 1) * one.width * self._days)
            running = sums.reshape(-1, one.width, self._days).cumsum(axis=0, dtype=np.float64)
            cells = np.concatenate((running[:-1], running[-1] - running[:-1]), axis=1)
            self._sums[name] = cells[:, _cell_order(one.width)]
        return self._sums[name]

    def total(self, one: Terms, times: Floats | None = None) -> Floats:
        total: Floats = self.daily(one, times).sum(axis=-1)
        return total

    def own_products(self, amounts: Sequence[Terms]) -> Floats:
        """The cells' cross-products, were each row a unit. No figure mixes tiers with the other kinds."""
        starts = np.cumsum([0, *(2 * one.width for one in amounts)])
        products = np.zeros((self._steps, starts[-1], starts[-1]))
        for (first, one), (second, other) in combinations_with_replacement(enumerate(amounts), 2):
            if one.width == other.width:
                rows, columns = (np.arange(starts[place], starts[place + 1]) for place in (first, second))
                products[:, rows, columns] = products[:, columns, rows] = self.total(one, other.terms)
        return products

    def _key(self, one: Terms) -> Ints:
        if one.width not in self._keys:
            keys = self._keys[one.width] = self._step * np.intp(one.width)
            keys += one.column
            if self._day is not None:
                keys *= self._days
                keys += self._day
        return self._keys[one.width]


@dataclass(frozen=True)
class Units:
    """Rows unit by unit. Where most are alone in theirs, those are left out, since they need no grouping."""

    rows: Ints | slice
    unit: Ints  # of each of them, numbered from 0

    @staticmethod
    def of(order: Ints | None, keys: Ints) -> "Units":
        """`keys` are in `order`, or in the rows' own, which brings equal ones together."""
        starts = np.ones(len(keys) + 1, np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=starts[1:-1])
        shared = ~(starts[1:] & starts[:-1])
        if order is None and 2 * np.count_nonzero(shared) > len(keys):
            starts[0] = False
            return Units(slice(None), np.cumsum(starts[:-1]))
        rows = np.flatnonzero(shared)
        return Units(rows if order is None else order.take(rows), np.cumsum(starts.take(rows)) - 1)

    def sums(self, terms: Floats) -> Floats:
        return np.bincount(self.unit, terms[self.rows]).astype(np.float64, copy=False)

    def squares(self, terms: Floats, of_rows: float) -> float:
        """The sum of the units' squares, given that of all the rows' squares."""
        sums = self.sums(terms)
        return float(dot(sums, sums) + self._alone(terms, terms, of_rows))

    def products(self, outcomes: Outcomes, of_rows: Callable[[], Floats]) -> Floats:
        """The cells' cross-products over units. `of_rows` gives the listed rows', were each a unit."""
        places, steps, rest = np.flatnonzero(outcomes.is_listed[self.rows]), outcomes.steps, outcomes.rest
        step, amounts, unit = outcomes.step, outcomes.amounts, self.unit.take(places)
        if not isinstance(self.rows, slice):
            shared = outcomes.rows.searchsorted(self.rows.take(places))
            step, amounts = step.take(shared), [one[shared] for one in amounts]
        is_first, sums = np.diff(unit, prepend=-1) > 0, list(map(self.sums, rest.terms))
        beside = np.column_stack([one.take(unit[is_first]) for one in sums])
        pairs = list(zip(rest.terms, sums, strict=True))
        of_rest = np.array([[dot(x, y) + self._alone(a, b) for a, x in pairs] for b, y in pairs])
        elsewhere = rest.factors.T @ (of_rest - beside.T @ beside) @ rest.factors
        unit = np.cumsum(is_first) - 1
        totals = _unit_sums(unit, amounts) + beside @ rest.factors
        products = _cell_products(unit, step, steps, amounts, totals, totals.T @ totals + elsewhere)
        if not isinstance(self.rows, slice):
            products += of_rows() - _CellSums(step, steps).own_products(amounts)
        return products

    def _alone(self, first: Floats, second: Floats, of_rows: float | None = None) -> Values:
        """The sum of products over the rows that are left out."""
        if isinstance(self.rows, slice):
            return 0
        return (dot(first, second) if of_rows is None else of_rows) - dot(first[self.rows], second[self.rows])


def _cell_products(
    unit: Ints, step: Ints, steps: int, amounts: Sequence[Terms], totals: Floats, unflagged: Floats
) -> Floats:
    """From the units' `totals`, and their products with nothing flagged. Only alerts cost time."""
    rows = np.flatnonzero(step < steps)
    rows = rows.take(np.argsort(unit.take(rows) * steps + step.take(rows), kind="stable"))
    unit, step = unit.take(rows), step.take(rows)
    own = _unit_sums(np.arange(len(rows)), [one[rows] for one in amounts])
    before = own.cumsum(axis=0) - own
    is_first = np.diff(unit, prepend=-1) > 0
    before -= before[is_first].take(np.cumsum(is_first) - 1, axis=0)
    # A row d adds d'm + m'd to the products of its unit's flagged sums x, where m = x + d / 2.
    by_step = np.argsort(step, kind="stable")
    others = np.hstack((before + own / 2, totals.take(unit, axis=0))).take(by_step, axis=0)
    own, edges = own.take(by_step, axis=0), np.searchsorted(step.take(by_step), np.arange(steps + 1))
    changes = np.cumsum([own[start:stop].T @ others[start:stop] for start, stop in pairwise(edges)], axis=0)
    half, with_totals = np.split(changes, 2, axis=-1)
    flagged = half + half.swapaxes(1, 2)
    mixed = with_totals - flagged
    left = unflagged - with_totals.swapaxes(1, 2) - mixed
    order = _cell_order(totals.shape[1])
    products: Floats = np.block([[flagged, mixed], [mixed.swapaxes(1, 2), left]])[:, order[:, None], order]
    return products


@dataclass(frozen=True)
class Clusters:
    """Which rows of a batch belong together."""

    dates: Ints | None  # from the first row's to the last's
    day: Ints | None  # each row's place among them
    entities: Units | None
    entity_days: Units | None

    @staticmethod
    def of(entity: Ints | None, time: Times | None) -> "Clusters":
        """Quickest where the rows are in `order_by_key` of their entity, and in order of time within it."""
        dates = day = None
        if time is not None:
            day = day_numbers(time)
            dates = np.arange(day.min(), day.max() + 1) if len(day) else day
            day -= dates[:1]
        if entity is None:
            return Clusters(dates, day, None, None)
        order = None if is_rising(spread(entity)) else order_by_key(entity)
        entities = Units.of(order, entity if order is None else entity.take(order))
        if dates is None or day is None or not len(entities.unit):
            return Clusters(dates, day, entities, None if day is None else entities)
        keys = entities.unit * len(dates)
        keys += day[entities.rows]
        order = None if isinstance(entities.rows, slice) else entities.rows
        if not is_rising(keys):
            by_day = order_by_key(keys)
            keys, order = keys.take(by_day), by_day if order is None else order.take(by_day)
        return Clusters(dates, day, entities, Units.of(order, keys))

    def moments(
        self, influence: Floats, weight: Floats | None, are_counts: bool, days: Calendar | None
    ) -> Moments:
        """`influence` is that of one unit of each row's weight."""
        terms = influence if weight is None else influence * weight
        rows, daily = float(dot(terms, influence if are_counts else terms)), self._daily(terms, days)
        if self.entities is None:
            return Moments(rows, daily)
        sizes, squares = np.abs(terms), dot(terms, terms) if are_counts else rows
        entities, aligned = (self.entities.squares(one, squares) for one in (terms, sizes))
        entity_days = self.entity_days.squares(terms, squares) if self.entity_days else None
        return Moments(rows, daily, entities, aligned, float(sizes.sum()), entity_days)

    def cell_moments(self, outcomes: Outcomes, days: Calendar | None) -> CellMoments:
        amounts, rest, daily = outcomes.amounts, outcomes.rest, None
        if days and self.dates is not None and self.day is not None:
            day = days.places(self.dates).take(self.day.take(outcomes.rows))
            sums = _CellSums(outcomes.step, outcomes.steps, day, len(days))
            of_rest = rest.factors.T @ np.array([self._daily(one, days) for one in rest.terms])
            daily = np.hstack([sums.daily(one) for one in amounts]) + _unflagged(of_rest)
        else:
            sums = _CellSums(outcomes.step, outcomes.steps)
            of_rest = rest.factors.T @ [[one.sum()] for one in rest.terms]
        of_rows, money = cache(lambda: sums.own_products(amounts)), [one for one in amounts if one.is_money]
        entities, entity_days = (
            units.products(outcomes, of_rows) if units else None
            for units in (self.entities, self.entity_days)
        )
        return CellMoments(
            np.hstack([sums.total(one) for one in amounts]) + _unflagged(of_rest.sum(axis=1)),
            np.hstack([sums.total(one, one.unit) for one in amounts]) + _unflagged(rest.squares),
            daily,
            entities,
            entity_days,
            sums.total(money[0], money[1].unit) if len(money) == 2 else None,
        )

    def _daily(self, terms: Floats, days: Calendar | None) -> Floats | None:
        if not days or self.dates is None or self.day is None:
            return None
        return np.bincount(days.places(self.dates), np.bincount(self.day, terms), len(days)).astype(
            np.float64
        )


def _cell_order(width: int) -> Ints:
    """From all flagged columns and then all unflagged ones, to tp, fp, fn and tn of each pair of columns."""
    return np.arange(2 * width).reshape(2, -1, 2).swapaxes(0, 1).ravel()


def _unflagged(by_column: Floats) -> Floats:
    """The same by cell, where none of it is flagged."""
    return np.concatenate((np.zeros_like(by_column), by_column))[_cell_order(len(by_column))]


def _unit_sums(unit: Ints, amounts: Sequence[Terms]) -> Floats:
    units = int(unit[-1]) + 1 if len(unit) else 0
    keys = {one.width: one.column for one in amounts}
    keys = {width: unit * width + column for width, column in keys.items()}
    sums = [
        np.bincount(keys[one.width], one.terms, units * one.width).reshape(-1, one.width) for one in amounts
    ]
    return (np.hstack(sums) if sums[1:] else sums[0]).astype(np.float64, copy=False)
