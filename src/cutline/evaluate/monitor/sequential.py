"""Repeated significance tests on moving windows, which hold their error rate over a year of looks.

Each look tests the latest period alone and pooled with those before it, in windows of several lengths: short
ones catch a collapse at once, and long ones a slow leak. The year's error rate is dealt out over the windows,
by a weighted Bonferroni bound, and over the looks. An alarm then stays on until later periods show a
recovery, and returns if that does not last. The scheme as a whole is our own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from cutline.evaluate.monitor.periods import PeriodStatistics
from cutline.evaluate.monitor.pooling import Pool
from cutline.schema.policy import Limits
from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, Values
from cutline.stats.days import Dispersion
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import ConfidenceDistribution, Estimate
from cutline.stats.periods import Every
from cutline.tasks.requirements import Requirement

RED_SHARE, YELLOW_SHARE = 0.9, 0.1  # of the error rate; drift must be large anyway, so it needs little
RECOVERY_LEVEL = 0.01  # of one look and window; strict, since an alarm that is on gets many looks
REGAINED = 0.25  # of the shortfall, at least; the alarm's own value was picked for being bad
RELAPSE_LEVEL = 0.05  # of one look; lenient, since harm was shown before and only its end is in doubt


@dataclass(frozen=True)
class Schedule:
    looks: int  # in a year
    windows: dict[int, float]  # each length in periods, with its share of the error rate
    recent: int  # periods that stand for the present


# Most of the error rate goes to the fortnight, or the single month, so that a fall is told soon.
SCHEDULES: dict[Every, Schedule] = {
    "day": Schedule(365, {1: 0.05, 3: 0.05, 7: 0.1, 14: 0.65, 28: 0.05, 56: 0.05, 182: 0.05}, 28),
    "week": Schedule(52, {1: 0.14, 2: 0.7, 3: 0.04, 5: 0.04, 10: 0.04, 26: 0.04}, 4),
    "month": Schedule(12, {1: 0.6, 2: 0.2, 3: 0.1, 6: 0.1}, 1),
}


@dataclass(frozen=True)
class Alarm:
    raised: int  # the period
    start: int  # of the window that raised it
    value: float  # in that window


@lru_cache(maxsize=256)
def level_per_look(alpha: float, looks: int, window: int) -> float:
    """The level of one look, such that any of `looks` errs with a chance of at most `alpha`.

    Neighbouring windows share all but one period, and so tend to err together. By the bound of Hunter (1976,
    Journal of Applied Probability) only a look that errs where the one before did not needs counting. The T
    function of Owen (1956, Annals of Mathematical Statistics) gives the chance of that.
    """
    level = alpha / looks
    for _ in range(4):
        fresh = 2 * special.owens_t(special.ndtri(level), 1 / math.sqrt(2 * window - 1)) / level
        level = alpha / (min(window, looks) + max(looks - window, 0) * fresh)
    return float(level)


class Windows(Protocol):
    """A figure over the periods from `start` to before `stop`."""

    def __len__(self) -> int: ...
    @property
    def periods(self) -> Sequence[PeriodStatistics[Any]]: ...
    def is_part_of_week(self, start: int, stop: int) -> bool: ...
    def over(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]: ...
    def estimate(self, start: int, stop: int, confidence: float) -> Estimate: ...
    def without(self, start: int, stop: int) -> Self: ...


AnyWindows = TypeVar("AnyWindows", bound=Windows)


@dataclass(frozen=True)
class WindowTests:
    """Days are taken to vary as earlier ones did, since in a window a fall would pass for variation."""

    pool: Pool[Any]
    usual: Bools  # the periods that are under no alarm

    @staticmethod
    def of(pool: Pool[Any]) -> "WindowTests":
        return WindowTests(pool, np.ones(len(pool), np.bool_))

    def __len__(self) -> int:
        return len(self.pool)

    @property
    def periods(self) -> Sequence[PeriodStatistics[Any]]:
        return self.pool.periods

    def is_part_of_week(self, start: int, stop: int) -> bool:
        return bool(self.pool.is_part_of_week(start, stop))

    def over(self, start: Values, stop: Values) -> tuple[Values, ConfidenceDistribution]:
        (value, distribution), (moments, size) = (
            self.pool.independent(start, stop),
            self.pool.entity_moments(start, stop),
        )
        effect = DesignEffect.of(
            moments, None, cluster_size=size, between_days=self.between_days(start, stop)
        )
        return value, effect.widen(distribution)

    def between_days(self, start: Values, stop: Values) -> tuple[Values, Values]:
        return self.pool.history.effect(
            self._before, self.pool.daily, self.pool.gradient, self.usual, start, stop
        )

    def estimate(self, start: int, stop: int, confidence: float) -> Estimate:
        own = self.pool.estimate(start, stop, confidence)
        return own or Estimate.within(*self.over(start, stop), confidence, self.pool.measured[0].metric.range)

    def without(self, start: int, stop: int) -> "WindowTests":
        """With these periods no longer taken for usual ones."""
        places = np.arange(len(self))
        return replace(self, usual=self.usual & ((places < start) | (places >= stop)))

    @cached_property
    def _before(self) -> Dispersion:
        return self.pool.history.differences(self.pool.daily, self.pool.gradient, self.usual)


def alarms(
    need: Requirement[Any], tests: AnyWindows, schedule: Schedule, alpha: float, telling: Bools
) -> tuple[list[Alarm | None], AnyWindows]:
    """The state after each period. A line that is truly met raises any in a year with a chance of `alpha`.

    Only a week or more of `telling` periods can show a recovery, since single days may be lucky. The tests
    come back with the alarms' periods set aside.
    """
    starts = np.maximum(np.arange(1, len(tests) + 1) - np.array(list(schedule.windows))[:, None], 0)
    values, p_over_level = _looks(need, tests, schedule, alpha, starts)
    states: list[Alarm | None] = []
    alarm, ended, fresh_from, during, longest = None, None, 0, tests, max(schedule.windows)
    for look in range(len(tests)):
        if alarm:
            good = (starts[:, look] > alarm.raised) & need.reaches(values[:, look], need.limits.green)
            for start in starts[good, look].tolist():
                can_tell = telling[start : look + 1].all() and not tests.is_part_of_week(start, look + 1)
                if look + 1 - start == longest or (
                    can_tell and _is_better(need, during, start, look + 1, alarm)
                ):
                    tests = tests.without(alarm.start, start)
                    values, p_over_level = _looks(need, tests, schedule, alpha, starts)
                    ended, alarm, fresh_from = alarm, None, start  # earlier periods raise no new alarm
                    break
        usable = np.where(starts[:, look] >= fresh_from, p_over_level[:, look], np.inf)
        if not alarm and usable[row := int(usable.argmin())] <= 1:
            alarm = Alarm(look, int(starts[row, look]), float(values[row, look]))
            during = tests.without(alarm.start, len(tests))
        is_on_trial = not alarm and look - fresh_from < longest
        if ended and is_on_trial and _has_relapsed(need, during, fresh_from, look + 1, ended):
            alarm = replace(ended, raised=look)
        states.append(alarm)
    return states, during if alarm else tests


def _looks(
    need: Requirement[Any], tests: Windows, schedule: Schedule, alpha: float, starts: Ints
) -> tuple[Floats, Floats]:
    """By window and look: the value, and its p-value over the level that raises an alarm."""
    windows, stops = np.array(list(schedule.windows))[:, None], np.arange(1, len(tests) + 1)
    levels = [
        [level_per_look(alpha * share, schedule.looks, window)] for window, share in schedule.windows.items()
    ]
    values, distribution = tests.over(starts.ravel(), np.tile(stops, len(windows)))
    missed = np.isfinite(values) & ~need.reaches(values, need.limits.green)
    p_values = np.where(missed, np.nan_to_num(need.p_met(distribution), nan=1.0), 1).reshape(starts.shape)
    # Cut short, a window would judge a period more sternly for lacking a past.
    return values.reshape(starts.shape), np.where(stops >= windows, p_values, 1) / levels


def lapses(
    need: Requirement[Any], red: float, tests: Windows, schedule: Schedule, alpha: float
) -> dict[int, float]:
    """The periods that are each surely past the red line, with their values.

    A red line may lie close to the held line, so the miss of that one must also be rare in a year of looks.
    """
    places = np.arange(len(tests))
    values, distribution = tests.over(places, places + 1)
    at_red = replace(need, limits=Limits(red))
    sure = at_red.fails(values, distribution, alpha) & need.fails(
        values, distribution, alpha / schedule.looks
    )
    return dict(zip(places[sure].tolist(), np.asarray(values)[sure].tolist(), strict=True))


def _is_better(need: Requirement[Any], tests: Windows, start: int, stop: int, alarm: Alarm) -> bool:
    """Whether these periods surely beat the best that the alarm's earlier ones may truly have been.

    So neither bad luck then nor good luck now passes for a change. Nor do a few cases that happen to go well,
    however deep the fall was.
    """
    line, is_floor, (_, now) = need.limits.green, need.metric.higher_is_better, tests.over(start, stop)
    test = now.p_at_most if is_floor else now.p_at_least
    if not test(alarm.value + (line - alarm.value) * REGAINED) <= RECOVERY_LEVEL:
        return False
    low, high = tests.over(alarm.start, start)[1].limits(RECOVERY_LEVEL)
    return bool(test(np.fmin(high, line) if is_floor else np.fmax(low, line)) <= RECOVERY_LEVEL)


def _has_relapsed(need: Requirement[Any], tests: Windows, start: int, stop: int, alarm: Alarm) -> bool:
    """Whether the periods since a recovery miss the line, and either clearly so or with no sure gain left."""
    value, distribution = tests.over(start, stop)
    if not all(need.lead(one, need.limits.green) < 0 for one in (value, tests.over(alarm.start, stop)[0])):
        return False
    return bool(need.p_met(distribution) <= RELAPSE_LEVEL) or not _is_better(need, tests, start, stop, alarm)
