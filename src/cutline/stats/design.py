"""The sampling design: how much entities and days widen an interval that weights alone would give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.days import Calendar, Dispersion
from cutline.stats.distributions import ConfidenceDistribution, Normal, TAdjusted
from cutline.stats.moments import CellMoments, Moments

FEWEST_ENTITIES = 5  # with fewer, their variance is too rough to use, and rows are taken to err together
CORRELATION_POWER = 1.5  # an effect's share of its bound overstates the correlation; this about undoes that
# The days' variance counts as estimated in full from 1.2 times the rows' on, since a few days often show too
# little of it, or from twice the rows' in the tests of `monitor`.
OWN_SLOPE, ALARM_SLOPE = 6, 2
NOTHING_FLAGGED = np.inf  # a threshold that is always measured, for what does not depend on any


class Design(Protocol):
    """The moments of some rows, which are measured when first asked for."""

    @property
    def calendar(self) -> Calendar | None: ...

    def cells(self, threshold: float | None = None) -> CellMoments:
        """At the design's own thresholds, or at another on the scores."""

    def influence(self, name: str) -> Moments:
        """Of `roc_auc` or `average_precision`."""


@dataclass(frozen=True)
class DesignEffect:
    """A figure's variance over what independent rows would give it (Kish 1965, Survey Sampling)."""

    factor: Values = 1.0
    freedom: Values = np.inf

    @staticmethod
    def of(
        moments: Moments,
        calendar: Calendar | None,
        *,
        cluster_size: Values = 1.0,
        between_days: tuple[Values, Values] | None = None,
        for_alarm: bool = False,
    ) -> "DesignEffect":
        """Two-way clustering by entity and day (Cameron, Gelbach and Miller 2011, JBES).

        It is never below independent rows. `cluster_size` is the rows of a typical entity, and serves where
        the rows show no error, and so not whether an entity's rows err together. `between_days` is the days'
        effect and its degrees of freedom, where other days than these tell it. A test `for_alarm` has so
        strict a level that Student's tails on a slight excess would hide even a collapse, so it is lenient.
        """
        of_days, day_freedom = between_days or (1.0, 1.0)
        if not between_days and calendar and calendar.can_vary:
            seen = dispersion(moments, calendar)
            of_days, day_freedom = (seen.of_mean if for_alarm else seen.of_own_mean)(len(calendar))
        of_entities, estimated, entity_freedom, shared = 1.0, 0.0, 1.0, 1.0
        if moments.entities is not None:
            of_entities, estimated, entity_freedom = _of_entities(moments, cluster_size)
            if moments.entity_days is not None:  # which both hold, and which counts once
                shared = np.clip(np.fmax(ratio(moments.entity_days, moments.rows), 1), 1, of_entities)
        beyond = np.maximum(of_days - shared, 0)
        factor = of_entities + beyond
        # Degrees of freedom after Satterthwaite (1946, Biometrics Bulletin). The rows' own variance is a
        # known floor, so near it little is estimated. Soon past it, all of the days' variance is.
        estimated_of_days = np.minimum(
            (ALARM_SLOPE if between_days or for_alarm else OWN_SLOPE) * beyond, of_days
        )
        freedom = ratio(factor**2, estimated**2 / entity_freedom + estimated_of_days**2 / day_freedom)
        return DesignEffect(factor, freedom)

    def widen(self, distribution: ConfidenceDistribution) -> ConfidenceDistribution:
        """The same law on the effective sample size, with Student's tails.

        This is the method of Korn and Graubard (1998, Survey Methodology), applied to every metric.
        """
        if np.all(self.factor == 1):
            return distribution
        return TAdjusted(distribution.inflated(self.factor), self.freedom)


def dispersion(moments: Moments, calendar: Calendar) -> Dispersion:
    assert moments.days is not None
    return Dispersion.about_mean(moments.days, moments.rows, calendar)


def _of_entities(moments: Moments, cluster_size: Values) -> tuple[Values, Values, Values]:
    """The effect, the part of it that is an estimate, and the degrees of freedom of that.

    Kish's 1 + correlation × (size - 1). The bounds on it, and the degrees of freedom, are our own rules.
    """
    rows = np.where(moments.rows > 0, moments.rows, np.nan)
    most = np.fmax(ratio(moments.aligned, rows), 1)
    entities = np.fmax(ratio(moments.absolute**2, most * rows), 1)  # Kish's effective number
    measured = ratio(moments.entities, rows) * entities / np.maximum(entities - 1, 1)
    effect = np.where(entities < FEWEST_ENTITIES, most, np.clip(np.fmax(measured, 1), 1, most))
    # The entities that erred may happen to be small, so their correlation is also applied to all entities'
    # size. An effect at its upper bound cannot have been understated.
    correlation = np.nan_to_num(ratio(effect - 1, most - 1))
    estimated = (effect - 1) * (1 - correlation)
    of_positives = 1 - np.nan_to_num(ratio(moments.of_negatives, rows))  # `cluster_size` is theirs
    effect = np.maximum(effect, 1 + correlation**CORRELATION_POWER * of_positives * (cluster_size - 1))
    # The variance rests on the entities that pull the rarer way: a half to a quarter of their number.
    freedom = np.fmax(entities / (2 + 2 * np.minimum(effect / most, 1)), 2)
    return np.where(moments.rows > 0, effect, cluster_size), estimated, freedom


@dataclass(frozen=True)
class UnseenEntity:
    """A share of entities that fail outright goes unseen among n of them with the chance (1 - share)ⁿ.

    So however well n entities did, a rate is shown no higher than n successes in n trials would show it.

    This is our own use of the bound behind the rule of three (Hanley and Lippman-Hand 1983, JAMA).
    """

    distribution: ConfidenceDistribution
    entities: Values

    def p_at_most(self, line: Values) -> Values:
        return np.maximum(self.distribution.p_at_most(line), np.clip(line, 0, 1) ** self.entities)

    def p_at_least(self, line: Values) -> Values:
        return self.distribution.p_at_least(line)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.distribution.limits(tail)
        return np.minimum(low, tail ** (1 / self.entities)), high

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return UnseenEntity(self.distribution.inflated(factor), self.entities)


@dataclass(frozen=True)
class Statistic:
    """What a metric's formula makes of some sums."""

    value: float
    distribution: Callable[[], ConfidenceDistribution]  # for independent rows
    influence: Callable[[Any], Floats]  # of one unit of each row's weight; NaN for rows that do not count
    effective_rows: float
    reason: str | None = None  # why the value would be undefined
    is_smooth: bool = True  # false of a distance, which noise only adds to where the truth is near 0


def undefined(reason: str) -> Statistic:
    return Statistic(
        np.nan, lambda: Normal(np.nan, np.nan), lambda rows: np.full(len(rows), np.nan), 0, reason
    )
