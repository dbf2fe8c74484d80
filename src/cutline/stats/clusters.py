"""Sums over entities and days, from which the variance of any figure under the sampling design follows.

A figure is linearised: each row has an influence on it. Rows that may err together have theirs added up
before squaring. This is the Taylor-series, or sandwich, variance of survey sampling (Binder 1983,
International Statistical Review).
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Floats, Ints, Times, Values, order_by_key, ratio
from cutline.stats.days import Calendar, day_numbers


@dataclass(frozen=True)
class Moments(Mergeable):
    """Of one figure's influence. Each is `None` where the design has no such clusters."""

    rows: Values  # the sum of squares
    days: Floats | None = None  # each day's sum, along the last axis
    entities: Values = None  # the sum of the entities' squares
    aligned: Values = None  # the same, were the rows of each entity all to pull one way
    absolute: Values = None  # the sum of absolute values
    entity_days: Values = None  # the sum of squares of each entity's single days
    of_negatives: Values = 0.0  # the part of `rows` that they have, where that is known

    def scaled(self, factor: float) -> "Moments":
        """Of a figure that is `factor` times this one."""
        factors = {"days": factor, "absolute": abs(factor)}
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return Moments(**{name: factors.get(name, factor**2) * part for name, part in parts.items()})


@dataclass(frozen=True)
class CellMoments(Mergeable):
    """Of the confusion matrix's cells, in the order of `Points.totals`. Thresholds are the leading axes."""

    sums: Floats
    squares: Floats
    days: Floats | None = None  # cells by days
    entities: Floats | None = None  # cells by cells
    entity_days: Floats | None = None
    products: Floats | None = None  # as `squares`, of each cell's two sums of money, where it has two

    def __getitem__(self, thresholds: Values) -> "CellMoments":
        parts: list[Values] = [getattr(self, item.name) for item in fields(self)]
        taken: list[Values] = [None if one is None else one[thresholds] for one in parts]
        return CellMoments(*taken)

    @staticmethod
    def stacked(parts: Sequence["CellMoments"]) -> "CellMoments":
        def stack(name: str) -> Values:
            return (
                None if getattr(parts[0], name) is None else np.stack([getattr(one, name) for one in parts])
            )

        return CellMoments(*(stack(item.name) for item in fields(CellMoments)))

    def variance(self, gradient: Floats) -> Values:
        """Of a figure that has this `gradient` by the cells, were the rows independent."""
        rows = (gradient**2 * self.squares).sum(-1)
        if self.products is None:
            return rows
        return np.maximum(rows + 2 * (gradient[..., 4:8] * gradient[..., 8:12] * self.products).sum(-1), 0)

    def along(self, gradient: Floats) -> Moments:
        """Of a figure that has this `gradient` by the cells."""
        rows = self.variance(gradient)
        days = None if self.days is None else np.einsum("...i,...ij->...j", gradient, self.days)
        if self.entities is None:
            return Moments(rows, days)
        # A total is one for so many rows, so an entity counts by how far it is from the mean for its size.
        is_weight = np.arange(self.sums.shape[-1]) < 4
        mean = ratio((gradient * self.sums).sum(-1), self.sums @ is_weight)
        centred = gradient - np.nan_to_num(mean)[..., None] * is_weight
        size = np.abs(centred)
        entity_days = None if self.entity_days is None else _quadratic(self.entity_days, centred)
        entities, aligned = _quadratic(self.entities, centred), _quadratic(self.entities, size)
        of_negatives = (gradient**2 * self.squares)[..., 1::2].sum(-1)
        return Moments(rows, days, entities, aligned, (size * self.sums).sum(-1), entity_days, of_negatives)

    def entity_size(self, chosen: Floats) -> Values:
        """Of the rows in the `chosen` of the four cells: how many share a typical one's entity."""
        if self.entities is None:
            return 1.0
        return np.fmax(
            ratio(_quadratic(self.entities[..., :4, :4], chosen), self.squares[..., :4] @ chosen), 1
        )

    def entity_count(self, chosen: Floats) -> Values:
        """Kish's effective number of entities among them."""
        assert self.entities is not None
        return np.fmax(
            ratio((self.sums[..., :4] @ chosen) ** 2, _quadratic(self.entities[..., :4, :4], chosen)), 1
        )


def _quadratic(products: Floats, vector: Floats) -> Values:
    return np.einsum("...i,...ij,...j", vector, products, vector)


@dataclass(frozen=True)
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

    def at_steps(
        self, step: Ints, steps: int, times: Floats | None = None, day: Values = 0, days: int = 1
    ) -> Floats:
        """The terms, `times` a factor, by threshold, cell and day. A row is flagged from its `step` on."""
        terms = self.terms if times is None else times if self.terms is None else self.terms * times
        keys = (step * np.intp(self.width) + self.column) * days + day
        sums = np.bincount(keys, terms, (steps + 1) * self.width * days).astype(np.float64)
        running = sums.reshape(steps + 1, self.width, days).cumsum(axis=0)
        return np.concatenate((running[:-1], running[-1] - running[:-1]), axis=1)[:, _cell_order(self.width)]


@dataclass(frozen=True)
class Units:
    """The rows that share a unit with others, unit by unit. A row that is alone needs no grouping."""

    rows: Ints
    unit: Ints  # of each of them, numbered from 0

    @staticmethod
    def of(order: Ints, keys: Ints) -> "Units":
        """`keys` are in `order`, which brings equal ones together."""
        repeats = np.concatenate(([False], keys[1:] == keys[:-1], [False]))[: len(keys) + 1]
        shared = repeats[1:] | repeats[:-1]
        return Units(order.compress(shared), np.cumsum(~repeats[:-1].compress(shared)) - 1)

    def squares(self, terms: Floats) -> tuple[float, float]:
        """The sum of the units' squares: as they are, and with all terms taken as positive."""
        shared = terms.take(self.rows)
        alone = _dot(terms) - _dot(shared)
        plain, aligned = (alone + _dot(np.bincount(self.unit, one)) for one in (shared, np.abs(shared)))
        return plain, aligned

    def products(self, all_steps: Ints, steps: int, amounts: Sequence[Terms], alone: Floats) -> Floats:
        """The cells' cross-products over units. `alone` is their diagonal, were each row a unit.

        A figure mixes kinds of totals only through a unit's whole weight, the first kind. So the products of
        that with money are shared out evenly over its four cells.
        """
        step, first = all_steps.take(self.rows), 0
        flagged = np.flatnonzero(step < steps)
        flagged = flagged.take(np.argsort(step.take(flagged), kind="stable"))
        parts = np.split(flagged, np.searchsorted(step.take(flagged), np.arange(1, steps)))
        products = alone[:, :, None] * np.eye(alone.shape[1])
        money = [one for one in amounts if one.is_money]  # a figure mixes these freely, so they go together
        for kind in filter(None, (amounts[:1], money, amounts[1 + len(money) :])):
            cells = slice(first, first + 2 * sum(one.width for one in kind))
            first = cells.stop
            products[:, cells, cells] += self._beyond_rows(parts, [one[self.rows] for one in kind])
            if kind is money:
                sizes = np.ones(len(all_steps)) if (weight := amounts[0].terms) is None else weight.copy()
                sizes[self.rows] = np.bincount(self.unit, sizes.take(self.rows)).take(self.unit)
                products[:, cells, :4] = (
                    np.hstack([one.at_steps(all_steps, steps, sizes) for one in money]) / 4
                )
                products[:, :4, cells] = products[:, cells, :4].swapaxes(1, 2)
        if len(money) == 2:  # a row that is a unit by itself also has both sums
            terms, wrong = np.array(money[1].terms), np.arange(4, 8)
            terms[self.rows] = 0
            products[:, wrong, wrong + 4] += money[0].at_steps(all_steps, steps, terms)[..., 0]
            products[:, wrong + 4, wrong] = products[:, wrong, wrong + 4]
        return products

    def _beyond_rows(self, parts: Sequence[Ints], amounts: Sequence[Terms]) -> Floats:
        """Products of different rows of a unit. Each threshold updates only the units whose rows it flags."""
        width = sum(one.width for one in amounts)
        totals, diagonal = _unit_sums(self.unit, amounts), np.arange(2 * width)
        flagged, changes = np.zeros_like(totals), np.zeros((len(parts), 2 * width, 2 * width))
        changes[0, width:, width:] = totals.T @ totals - np.diag(_own_squares(amounts))
        for place, rows in enumerate(parts):
            if not len(rows):
                continue
            units, moving = self.unit.take(rows), [one[rows] for one in amounts]
            starts = np.diff(units, prepend=-1) > 0
            moved, units = _unit_sums(np.cumsum(starts) - 1, moving), units.compress(starts)
            before = flagged.take(units, axis=0)
            flagged[units] = before + moved
            # For cells x and a change d, the products grow by d'm + m'd, where m = x + d / 2.
            middle = moved.T @ (before + moved / 2)
            half = np.hstack((middle, moved.T @ totals.take(units, axis=0) - middle))
            half, own = np.vstack((half, -half)), _own_squares(moving)
            changes[place] += half + half.T
            changes[place, diagonal, diagonal] -= np.append(own, -own)
        order = _cell_order(width)
        products: Floats = changes.cumsum(axis=0)[:, order[:, None], order]
        return products


@dataclass(frozen=True)
class Clusters:
    """Which rows of a batch belong together."""

    date: Ints | None
    entities: Units | None
    entity_days: Units | None

    @staticmethod
    def of(entity: Ints | None, time: Times | None) -> "Clusters":
        date = None if time is None else day_numbers(time)
        if entity is None:
            return Clusters(date, None, None)
        order = order_by_key(entity)
        entities = Units.of(order, entity.take(order))
        if date is None or not len(entities.rows):
            return Clusters(date, entities, None if date is None else entities)
        keys = entities.unit * (np.ptp(date) + 1) + date.take(entities.rows)
        by_day = np.argsort(keys, kind="stable")
        return Clusters(date, entities, Units.of(entities.rows.take(by_day), keys.take(by_day)))

    def moments(
        self, influence: Floats, weight: Floats | None, are_counts: bool, days: Calendar | None
    ) -> Moments:
        """`influence` is that of one unit of each row's weight."""
        terms = influence if weight is None else influence * weight
        rows, daily = float(np.einsum("i,i", terms, influence if are_counts else terms)), None
        if days and self.date is not None:
            daily = np.bincount(days.places(self.date), terms, len(days)).astype(np.float64)
        if self.entities is None:
            return Moments(rows, daily)
        entity_days = self.entity_days.squares(terms)[0] if self.entity_days else None
        return Moments(rows, daily, *self.entities.squares(terms), float(np.abs(terms).sum()), entity_days)

    def cell_moments(
        self, step: Ints, steps: int, amounts: Sequence[Terms], days: Calendar | None
    ) -> CellMoments:
        """A row is flagged from its `step` on, of `steps` thresholds."""
        by_day = (days.places(self.date), len(days)) if days and self.date is not None else ()
        daily = [one.at_steps(step, steps, None, *by_day) for one in amounts]

        def summed(factors: Sequence[Floats | None]) -> Floats:
            parts = zip(amounts, factors, daily, strict=True)
            sums = [
                plain if times is None else one.at_steps(step, steps, times) for one, times, plain in parts
            ]
            return np.concatenate([one.sum(axis=-1) for one in sums], axis=1)

        cells = CellMoments(summed([None] * len(amounts)), summed([one.unit for one in amounts]))
        cells = replace(cells, days=np.concatenate(daily, axis=1) if by_day else None)
        if len(money := [one for one in amounts if one.is_money]) == 2:
            cells = replace(cells, products=money[0].at_steps(step, steps, money[1].unit)[..., 0])
        if self.entities is None:
            return cells
        is_same = all(one.unit is one.terms for one in amounts)
        alone = cells.squares if is_same else summed([one.terms for one in amounts])
        entity_days = self.entity_days.products(step, steps, amounts, alone) if self.entity_days else None
        return replace(
            cells, entities=self.entities.products(step, steps, amounts, alone), entity_days=entity_days
        )


def _dot(values: Values) -> float:
    return float(np.einsum("i,i", values, values))


def _cell_order(width: int) -> Ints:
    """From all flagged columns and then all unflagged ones, to tp, fp, fn and tn of each pair of columns."""
    return np.arange(2 * width).reshape(2, -1, 2).swapaxes(0, 1).ravel()


def _unit_sums(unit: Ints, amounts: Sequence[Terms]) -> Floats:
    units = int(unit[-1]) + 1 if len(unit) else 0
    sums = [
        np.bincount(unit * one.width + one.column, one.terms, units * one.width).reshape(-1, one.width)
        for one in amounts
    ]
    return (np.hstack(sums) if sums[1:] else sums[0]).astype(np.float64, copy=False)


def _own_squares(amounts: Sequence[Terms]) -> Values:
    return np.concatenate(
        [np.bincount(one.column, None if one.terms is None else one.terms**2, one.width) for one in amounts]
    )
