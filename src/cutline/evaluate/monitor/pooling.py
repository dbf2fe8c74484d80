"""A metric over runs of periods, with its uncertainty."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from cutline.evaluate.monitor.history import History, running_sums
from cutline.evaluate.monitor.periods import PeriodStatistics
from cutline.stats import special
from cutline.stats.arrays import Floats, Values, ratio, running_sum
from cutline.stats.counts import Counts, Total
from cutline.stats.days import WEEK, Calendar
from cutline.stats.design import DesignEffect, Statistic
from cutline.stats.distributions import ConfidenceDistribution, Estimate, Normal
from cutline.stats.metrics import Metric, estimate
from cutline.stats.moments import CellMoments, Moments
from cutline.stats.money import Money
from cutline.stats.points import POSITIVES, Points
from cutline.tasks.measurement import AtPoints, Linearised, Measurement, cluster_size

_TAIL = 0.025  # at which a period's limits become a standard error; fixed, so that no policy moves it
Kind = TypeVar("Kind", bound=Measurement)


@dataclass(frozen=True)
class Pool(ABC, Generic[Kind]):
    """Windows run from the period `start` to before `stop`, which are numbers or arrays."""

    periods: Sequence[PeriodStatistics[Any]]
    measured: Sequence[Kind]  # in each of them
    history: History
    recurrence: float  # how many times the variance grows because entities come back in other periods
    sizes: (
        Floats  # the weight of each period's rows, over that of the rows that lines on money were drawn for
    )

    def __len__(self) -> int:
        return len(self.periods)

    def is_part_of_week(self, start: Values, stop: Values) -> Values:
        return self.history.length(start, stop) < WEEK

    @abstractmethod
    def independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]: ...

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate | None:
        """As `check` would give it on these rows, where that can be had from the periods' sums."""
        return self.measured[start].estimate(confidence) if stop - start == 1 else None

    @abstractmethod
    def _cells(self) -> list[CellMoments]:
        """Each period's sums, of which the metric is a function."""

    def gradient(self, sums: Floats) -> Floats:
        """Unless the cells are others, they are a total and its weight."""
        value = np.nan_to_num(ratio(sums[..., 0], sums[..., 1]))
        return np.stack((np.ones_like(value), -value), axis=-1)

    def entity_moments(self, start: Values, stop: Values) -> tuple[Moments, Values]:
        """With the size of a typical entity."""
        if self._by_period[0].entities is None:
            return Moments(1.0), 1.0
        cells = self._window(start, stop)
        return cells.along(self.gradient(cells.sums)), self._cluster_size(cells)

    @cached_property
    def daily(self) -> CellMoments:
        """The periods' sums and squares, and all the days side by side."""
        sums, squares = np.array([(one.sums, one.squares) for one in self._by_period]).swapaxes(0, 1)
        calendar, days = self.history.calendar, np.zeros((sums.shape[1], len(self.history.calendar)))
        for period, cells in zip(self.periods, self._by_period, strict=True):
            assert cells.days is not None
            np.add.at(days.T, calendar.places(period.calendar.dates), cells.days.T)
        products = CellMoments.stacked([replace(one, days=None) for one in self._by_period]).products
        return CellMoments(sums, squares, days, products=products)

    @cached_property
    def _by_period(self) -> list[CellMoments]:
        return self._cells()

    @cached_property
    def _running(self) -> list[Floats | None]:
        stacked = CellMoments.stacked([replace(one, days=None) for one in self._by_period])
        return [None if one is None else running_sums(one) for one in vars(stacked).values()]

    def _window(self, start: Values, stop: Values) -> CellMoments:
        sums: Values = [
            None if one is None else np.maximum(one[stop] - one[start], 0) for one in self._running
        ]
        cells = CellMoments(*sums)
        if cells.entities is None:
            return cells
        repeats = np.minimum(stop - start, self.recurrence)
        return replace(cells, entities=cells.entities * np.asarray(repeats)[..., None, None])

    def _cluster_size(self, cells: CellMoments) -> Values:
        return 1.0

    def _money_scale(self, start: Values, stop: Values) -> Values:
        sizes = running_sum(self.sizes)
        return 1 / (sizes[stop] - sizes[start])


@dataclass(frozen=True)
class _Window:
    """The design of a window's rows."""

    calendar: Calendar
    moments: CellMoments

    def cells(self, threshold: float | None = None) -> CellMoments:
        return self.moments

    def influence(self, name: str) -> Moments:
        raise NotImplementedError("counts have no ranking")


class CountPool(Pool[AtPoints]):
    """For metrics at the threshold: counts add up, so a window is tested as one sample."""

    @cached_property
    def points(self) -> list[Points]:
        return [one.at for one in self.measured]

    @property
    def metric(self) -> Metric:
        return self.measured[0].metric

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate:
        """As `check` would give it on these rows."""
        days = self.history.days(start, stop)
        cells = replace(self._window(start, stop), days=np.asarray(self.daily.days)[:, days])
        at = replace(self._at(start, stop), design=_Window(self.history.calendar[days], cells))
        return estimate(self.metric, at, confidence)

    def independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        at = self._at(start, stop)
        # A daily limit concerns the mean over whole weeks, so fewer days must break it all by themselves.
        at = replace(at, days=np.where(self.is_part_of_week(start, stop), np.maximum(at.days, WEEK), at.days))
        return self.metric.value(at), self.metric.independent(at)

    def _at(self, start: Values, stop: Values) -> Points:
        cells, largest = self._window(start, stop), self._largest
        totals = (np.moveaxis(one, -1, 0) for one in (cells.sums, cells.squares, largest[stop - 1]))
        at = self._like.with_totals(map(Total, *totals))
        money, scale = at.money, self._money_scale(start, stop)
        if money and money.right and cells.products is not None:
            money = Money.of(money.wrong, money.right, Counts(*np.moveaxis(cells.products, -1, 0)))
        money = money and money.mapped(lambda sums: sums.map(lambda cell: scale * cell))
        return replace(at, days=self.history.exposure(start, stop), money=money)

    @cached_property
    def _like(self) -> Points:
        tiers = zip(*(at.tiers for at in self.points), strict=True)  # one that is empty has no weight
        return replace(
            self.points[0], tiers=tuple(max(one, key=lambda tier: tier[0]) for one in tiers), design=None
        )

    @cached_property
    def _largest(self) -> Floats:
        """The heaviest row that could have gone unseen so far."""
        largest: Floats = np.maximum.accumulate([[one.largest for one in at.totals] for at in self.points])
        return largest

    def _cluster_size(self, cells: CellMoments) -> Values:
        return cells.entity_size(POSITIVES)

    def _cells(self) -> list[CellMoments]:
        return [at.design.cells() for at in self.points if at.design]

    def gradient(self, sums: Floats) -> Floats:
        return self._like.gradient(self.metric.value, sums)


class MeanPool(Pool[Measurement]):
    """For metrics of the ranking: the periods' values, averaged by their effective rows."""

    def independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        total, weight, variance = np.moveaxis(self._sums[stop] - self._sums[start], -1, 0)
        value = ratio(total, weight)
        return value, Normal(value, ratio(np.sqrt(np.maximum(variance, 0)), weight))

    @cached_property
    def _terms(self) -> Floats:
        """Each period's weighted value, its weight, and the variance of the first."""
        terms = []
        for one in self.measured:
            seen, weight = (
                Estimate.within(one.value, one.independent, 1 - 2 * _TAIL, one.metric.range),
                one.effective_rows,
            )
            error = max(seen.high - seen.value, seen.value - seen.low) / -special.ndtri(_TAIL)
            terms.append([weight * seen.value, weight, (weight * error) ** 2])
        return np.where(np.isfinite(terms).all(axis=1, keepdims=True), terms, 0)

    @cached_property
    def _sums(self) -> Floats:
        return running_sums(self._terms)

    def _cells(self) -> list[CellMoments]:
        """The mean is a ratio of two sums, and only the first of them is uncertain."""
        found, first = [], np.diag([1.0, 0.0])
        for one, (total, weight, _) in zip(self.measured, self._terms, strict=True):
            moments, shares = one.moments, one.daily_shares
            daily = np.array(
                [total * shares + weight * np.nan_to_num(np.asarray(moments.days)), weight * shares]
            )
            clustered = (
                None if part is None else weight**2 * np.nan_to_num(part) * first
                for part in (moments.entities, moments.entity_days)
            )
            squares = np.array([weight**2 * np.nan_to_num(moments.rows), 0])
            found.append(CellMoments(np.array([total, weight]), squares, daily, *clustered))
        return found


@dataclass(frozen=True)
class SumPool(Pool[Linearised]):
    """For other functions of sums that add up, so that a window is tested as one sample."""

    common: Sequence[Linearised]  # the metric of all periods together, with each period's design

    def independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        windows = [
            self._statistic(*pair)
            for pair in zip(np.ravel(start).tolist(), np.ravel(stop).tolist(), strict=True)
        ]
        is_money = self.measured[0].metric.number_format == "money"
        scales = np.broadcast_to(self._money_scale(start, stop) if is_money else 1.0, np.shape(start))
        distribution = _Windows(windows, scales, np.ones(scales.shape))
        return distribution.values, distribution

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate | None:
        """Days and entities count by the influence of all periods, which is nearly the window's own."""
        value, distribution = self.independent(start, stop)
        if not math.isfinite(value):
            return Estimate(math.nan, reason=self._statistic(start, stop).reason)
        days, (moments, size) = self.history.days(start, stop), self.entity_moments(start, stop)
        daily = np.asarray(self.daily.days)[:, days]
        moments = replace(moments, days=self.gradient(daily.sum(axis=1)) @ daily)
        effect = DesignEffect.of(moments, self.history.calendar[days], cluster_size=size)
        return Estimate.within(value, effect.widen(distribution), confidence, self.measured[0].metric.range)

    def entity_moments(self, start: Values, stop: Values) -> tuple[Moments, Values]:
        rows, entities, aligned, absolute, entity_days, counted, counted_entities = np.moveaxis(
            self._moments[stop] - self._moments[start], -1, 0
        )
        if self.common[0].moments.entities is None:
            return Moments(rows), 1.0
        repeats = np.minimum(stop - start, self.recurrence)
        size = cluster_size(Moments(counted, entities=counted_entities))
        return Moments(rows, None, repeats * entities, repeats * aligned, absolute, entity_days), size

    @cached_property
    def _moments(self) -> Floats:
        pairs = ((one.moments, one.counted) for one in self.common)
        terms = [
            (a.rows, a.entities, a.aligned, a.absolute, a.entity_days, b.rows, b.entities) for a, b in pairs
        ]
        return running_sums([[part or 0.0 for part in one] for one in terms])

    def _cells(self) -> list[CellMoments]:
        daily = [np.array([one.moments.days, one.counted.days]) for one in self.common]
        return [
            CellMoments(days.sum(axis=1), np.array([one.moments.rows, 0]), days)
            for one, days in zip(self.common, daily, strict=True)
        ]

    def _statistic(self, start: int, stop: int) -> Statistic:
        if (start, stop) not in self._statistics:
            self._statistics[start, stop] = self.measured[0].formula(self._sum(start, stop))
        return self._statistics[start, stop]

    def _sum(self, start: int, stop: int) -> Any:
        """Windows are split at the roundest place between their ends, so that they share their parts."""
        if (start, stop) not in self._sums:
            low_bits = (start ^ (stop - 1)).bit_length() - 1
            middle = (stop - 1) >> low_bits << low_bits
            self._sums[start, stop] = self._sum(start, middle) + self._sum(middle, stop)
        return self._sums[start, stop]

    @cached_property
    def _sums(self) -> dict[tuple[int, int], Any]:
        return {(place, place + 1): one.sums for place, one in enumerate(self.measured)}

    @cached_property
    def _statistics(self) -> dict[tuple[int, int], Statistic]:
        return {}


@dataclass(frozen=True)
class _Windows:
    """The distributions of several windows as one. Each is worked out only if its value is past the line."""

    statistics: Sequence[Statistic]
    scales: Floats
    factors: Floats

    @property
    def values(self) -> Values:
        return self.scales * np.reshape([one.value for one in self.statistics], self.scales.shape)

    def p_at_most(self, line: Values) -> Values:
        return self._each(self.values > line, lambda one, scale: one.p_at_most(line / scale))

    def p_at_least(self, line: Values) -> Values:
        return self._each(self.values < line, lambda one, scale: one.p_at_least(line / scale))

    def limits(self, tail: Values) -> tuple[Values, Values]:
        tails = np.broadcast_to(tail, self.scales.shape)
        limits = [
            self._distribution(place).limits(tails.flat[place])
            if math.isfinite(one.value)
            else (math.nan, math.nan)
            for place, one in enumerate(self.statistics)
        ]
        low, high = np.transpose(limits).reshape(2, *self.scales.shape)
        return self.scales * low, self.scales * high

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return replace(self, factors=self.factors * factor)

    def _each(self, wanted: Values, p_value: Callable[[ConfidenceDistribution, float], Values]) -> Values:
        found = np.ones(self.scales.shape)
        for place in np.flatnonzero(wanted).tolist():
            found.flat[place] = p_value(self._distribution(place), float(self.scales.flat[place]))
        return found

    def _distribution(self, place: int) -> ConfidenceDistribution:
        own, factor = self.statistics[place].distribution(), np.ravel(self.factors)[place]
        return own if factor == 1 else own.inflated(factor)
