"""A metric over runs of periods, with its uncertainty."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutline.evaluate.monitor.history import History
from cutline.evaluate.monitor.periods import PeriodStatistics
from cutline.stats import special
from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.clusters import CellMoments, Moments
from cutline.stats.counts import Total
from cutline.stats.days import WEEK, Calendar
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import ConfidenceDistribution, Estimate, Normal
from cutline.stats.metrics import Metric, estimate
from cutline.stats.points import POSITIVES, Points

_TAIL = 0.025  # at which a period's limits are turned into a standard error


@dataclass(frozen=True)
class Pool(ABC):
    """Windows run from the period `start` to before `stop`, which are numbers or arrays."""

    metric: Metric
    accounts: Sequence[PeriodStatistics]
    points: Sequence[Points]  # of the rows in question, in each period
    history: History
    recurrence: float  # how many times the variance grows because entities come back in other periods

    def __len__(self) -> int:
        return len(self.points)

    def over(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        """For tests. Days vary as earlier ones did, since among its own a fall would pass for variation."""
        value, distribution = self._independent(start, stop)
        moments, worst = self._entity_moments(start, stop)
        effect = DesignEffect.of(
            moments, None, cluster_size=worst, between_days=self.between_days(start, stop)
        )
        return value, effect.widen(distribution)

    def is_part_of_week(self, start: Values, stop: Values) -> Values:
        return self.history.length(start, stop) < WEEK

    def between_days(self, start: Values, stop: Values) -> tuple[Values, Values]:
        return self.history.effect(self._daily, self._gradient, start, stop)

    def without(self, start: int, stop: int) -> "Pool":
        """With periods under alarm no longer taken for usual ones."""
        other = replace(self, history=self.history.without(start, stop))
        vars(other).update({name: kept for name, kept in vars(self).items() if name not in vars(other)})
        return other

    @abstractmethod
    def estimate(self, start: int, stop: int, confidence: float) -> Estimate: ...

    @abstractmethod
    def _independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]: ...

    @abstractmethod
    def _cells(self) -> list[CellMoments]:
        """Each period's sums, of which the metric is a function."""

    @abstractmethod
    def _gradient(self, sums: Floats) -> Floats: ...

    @cached_property
    def _periods(self) -> list[CellMoments]:
        return self._cells()

    @cached_property
    def _daily(self) -> CellMoments:
        """The periods' sums and squares, and all the days side by side."""
        sums, squares = (
            np.array([getattr(one, name) for one in self._periods]) for name in ("sums", "squares")
        )
        calendar, days = self.history.calendar, np.zeros((sums.shape[1], len(self.history.calendar)))
        for account, cells in zip(self.accounts, self._periods, strict=True):
            assert cells.days is not None
            np.add.at(days.T, calendar.places(account.calendar.dates), cells.days.T)
        return CellMoments(sums, squares, days)

    @cached_property
    def _running(self) -> list[Floats | None]:
        stacked = CellMoments.stacked([replace(one, days=None) for one in self._periods])
        return [None if one is None else _running(one) for one in vars(stacked).values()]

    def _window(self, start: Values, stop: Values) -> CellMoments:
        sums: Values = [
            None if one is None else np.maximum(one[stop] - one[start], 0) for one in self._running
        ]
        cells = CellMoments(*sums)
        if cells.entities is None:
            return cells
        repeats = np.minimum(stop - start, self.recurrence)
        return replace(cells, entities=cells.entities * np.asarray(repeats)[..., None, None])

    def _entity_moments(self, start: Values, stop: Values) -> tuple[Moments, Values]:
        if self._periods[0].entities is None:
            return Moments(1.0), 1.0
        cells = self._window(start, stop)
        worst = 1.0 if self.metric.needs == "scores" else cells.entity_size(POSITIVES)
        return cells.along(self._gradient(cells.sums)), worst


def _running(values: Values) -> Floats:
    return np.cumsum([np.zeros_like(values[0]), *values], axis=0, dtype=np.float64)


@dataclass(frozen=True)
class _Window:
    """The design of a window's rows."""

    calendar: Calendar
    moments: CellMoments

    def cells(self, threshold: float | None = None) -> CellMoments:
        return self.moments

    def influence(self, name: str) -> Moments:
        raise NotImplementedError("counts have no ranking")


@dataclass(frozen=True)
class CountPool(Pool):
    """For metrics at the threshold: counts add up, so a window is tested as one sample."""

    reference_total: float = 1.0  # the weight of the rows that lines on money were drawn for

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate:
        """As `check` would give it on these rows."""
        days = self.history.days(start, stop)
        cells = replace(self._window(start, stop), days=np.asarray(self._daily.days)[:, days])
        at = replace(self._at(start, stop), design=_Window(self.history.calendar[days], cells))
        return estimate(self.metric, at, confidence)

    def _independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        at = self._at(start, stop)
        # A daily limit concerns the mean over whole weeks, so fewer days must break it all by themselves.
        at = replace(at, days=np.where(self.is_part_of_week(start, stop), np.maximum(at.days, WEEK), at.days))
        return self.metric.value(at), self.metric.independent(at)

    def _at(self, start: Values, stop: Values) -> Points:
        cells, (largest, sizes) = self._window(start, stop), self._largest_and_sizes
        totals = (np.moveaxis(one, -1, 0) for one in (cells.sums, cells.squares, largest[stop - 1]))
        at = self._like.with_totals(map(Total, *totals))
        scale = self.reference_total / (sizes[stop] - sizes[start])
        money = at.money and at.money.map(lambda cell: scale * cell)
        return replace(at, days=self.history.exposure(start, stop), money=money)

    @cached_property
    def _like(self) -> Points:
        tiers = zip(*(at.tiers for at in self.points), strict=True)  # one that is empty has no weight
        return replace(
            self.points[0], tiers=tuple(max(one, key=lambda tier: tier[0]) for one in tiers), design=None
        )

    @cached_property
    def _largest_and_sizes(self) -> tuple[Floats, Floats]:
        """The heaviest row that could have gone unseen so far, and the running weight of all rows."""
        largest = np.maximum.accumulate([[one.largest for one in at.totals] for at in self.points])
        return largest, _running([one.overall.counts.total for one in self.accounts])

    def _cells(self) -> list[CellMoments]:
        return [at.design.cells() for at in self.points if at.design]

    def _gradient(self, sums: Floats) -> Floats:
        return self._like.gradient(self.metric.value, sums)


class MeanPool(Pool):
    """For metrics of the ranking: the periods' values, averaged by their positives."""

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate:
        if stop - start == 1:
            return estimate(self.metric, self.points[start], confidence)
        return Estimate.within(*self.over(start, stop), confidence, self.metric.range)

    def _independent(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        total, weight, variance = np.moveaxis(self._sums[stop] - self._sums[start], -1, 0)
        value = ratio(total, weight)
        return value, Normal(value, ratio(np.sqrt(np.maximum(variance, 0)), weight))

    @cached_property
    def _terms(self) -> Floats:
        """Each period's weighted value, its weight, and the variance of the first."""
        terms = []
        for at in self.points:
            seen = estimate(self.metric, replace(at, design=None), 1 - 2 * _TAIL)
            weight = at.effective_rows[0]
            error = max(seen.high - seen.value, seen.value - seen.low) / -special.ndtri(_TAIL)
            terms.append([weight * seen.value, weight, (weight * error) ** 2])
        return np.where(np.isfinite(terms).all(axis=1, keepdims=True), terms, 0)

    @cached_property
    def _sums(self) -> Floats:
        return _running(self._terms)

    def _cells(self) -> list[CellMoments]:
        """The mean is a ratio of two sums, and only the first of them is uncertain."""
        found, first = [], np.diag([1.0, 0.0])
        for at, (total, weight, _) in zip(self.points, self._terms, strict=True):
            assert at.design
            moments, days = self.metric.moments(at), np.asarray(at.design.cells().days)
            shares = (days[0] + days[2]) / at.counts.positives
            daily = np.array([total * shares + weight * np.nan_to_num(moments.days), weight * shares])  # type: ignore[arg-type]
            products = (moments.rows, moments.entities, moments.entity_days)
            rows, *clustered = (
                None if one is None else weight**2 * np.nan_to_num(one) * first for one in products
            )
            found.append(CellMoments(np.array([total, weight]), np.diag(rows), daily, *clustered))  # type: ignore[arg-type]
        return found

    def _gradient(self, sums: Floats) -> Floats:
        value = np.nan_to_num(ratio(sums[..., 0], sums[..., 1]))
        return np.stack((np.ones_like(value), -value), axis=-1)
