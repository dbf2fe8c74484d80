"""The days that the rows cover, and how much a figure varies between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, Times, Values, ratio

WEEK = 7
FEWEST_DAYS = 5  # with fewer, a variance between days is too rough to use
LONG_HOLE = 7  # times the usual gap between days that have rows; weekends and holidays are shorter
SURE_HOLE = 100  # rows that should have been in it; sparse data has long gaps by chance
PATTERN_DAYS, PATTERN_LEVEL, PATTERN_SIZE = 10, 0.01, 0.1  # a weekly pattern must be both sure and large
MOST_CORRELATION = 0.9  # between neighbouring days; at 1 nothing could ever be shown
USUAL_CORRELATION = 0.7  # assumed where the days' covariance is more than their own variance could hold
FEWEST_FREEDOM = 2.5  # what that many days of uneven size leave
COVARIANCE_MARGIN = 0.5  # standard errors added, since too low a covariance does more harm than too high
CLEAR_SCORE = 2.0  # standard errors; evidence of overdispersion counts from here, and in full from one more
# The score that is put down to chance, by degrees of freedom. On short series a lower one costs much power.
CHANCE_SCORE = ((27, 54), (1.2, 0))
# The factor on the variance, by degrees of freedom. A few days of uneven size tend to show too little of it.
SHORT_MARGIN = ((4, 13), (1.2, 1))


@dataclass(frozen=True)
class DailyRows:
    """The days that have rows, counted from 1970, and how many each has."""

    dates: Ints
    rows: Floats

    @staticmethod
    def of(times: Times, counts: Floats | None) -> "DailyRows":
        days = day_numbers(times)
        first = days.min()
        rows = np.bincount(np.subtract(days, first, out=days), counts)
        return DailyRows(np.flatnonzero(rows) + first, rows[rows > 0].astype(np.float64))

    def __add__(self, other: "DailyRows") -> "DailyRows":
        dates, place = np.unique(np.concatenate((self.dates, other.dates)), return_inverse=True)
        return DailyRows(
            dates, np.bincount(place, np.concatenate((self.rows, other.rows))).astype(np.float64)
        )


def day_numbers(times: Times) -> Ints:
    ticks = int(np.array(1, "datetime64[D]").astype(times.dtype).view(np.int64))  # in a day
    days: Ints = times.view(np.int64) // ticks
    return days


@dataclass(frozen=True)
class Calendar:
    """Every day from the first row to the last, idle ones too; or each week or month, if so dated."""

    dates: Ints  # on which each starts
    lengths: Floats  # in days
    rows: Floats

    @staticmethod
    def of(
        daily: DailyRows,
        first: np.datetime64,
        last: np.datetime64,
        days_per_date: int = 1,
        *,
        are_months: bool = False,
    ) -> "Calendar":
        """A started day counts as one. A long hole counts as a usual gap, or one mistyped year would shrink
        every daily figure. `days_per_date` is that of earlier data, for dates too few to show their own.
        Dates that were written as months need not show it."""
        seen, span = daily.dates, (last - first) / np.timedelta64(1, "D")
        is_dated = span == seen[-1] - seen[0]  # not timed
        edges = _edges(seen, days_per_date, are_months) if is_dated else np.arange(seen[0], seen[-1] + 2)
        places = np.searchsorted(edges, seen, side="right") - 1
        lengths, rows = np.diff(edges).astype(np.float64), np.bincount(places, daily.rows).astype(np.float64)
        if 0 < span < seen[-1] - seen[0]:  # the first and the last date are the two parts of one day
            before, after = (
                (one - one.astype("datetime64[D]")) / np.timedelta64(1, "D") for one in (first, last)
            )
            lengths[[0, -1]] = np.array([1 - before, after]) / (1 - before + after)
        gaps = np.diff(places, prepend=-1)
        usual = np.quantile(gaps, 0.5, method="lower")
        is_hole = (gaps > LONG_HOLE * usual) & (gaps / usual * daily.rows.mean() > SURE_HOLE)
        kept = np.ones(len(rows), dtype=bool)
        for stop, gap in zip(places[is_hole], gaps[is_hole], strict=True):
            kept[stop - gap + usual : stop] = False
        return Calendar(edges[:-1], lengths, rows)[kept]

    def __getitem__(self, days: Bools | slice) -> "Calendar":
        return Calendar(self.dates[days], self.lengths[days], self.rows[days])

    def __len__(self) -> int:
        return len(self.dates)

    def places(self, dates: Ints) -> Ints:
        """Where each date falls. Those in a hole have no rows."""
        first = self.dates[0]
        every = np.arange(first, max(self.dates[-1], dates.max(initial=first)) + 1)
        places: Ints = (np.searchsorted(self.dates, every, side="right") - 1).take(dates - first, mode="clip")
        return places

    @property
    def days(self) -> int:
        return max(round(self.lengths.sum()), 1)

    @property
    def rows_per_day(self) -> float:
        return float(self.rows.sum() / self.days)

    @property
    def days_per_date(self) -> int:
        return 1 if self.is_daily else round(self.lengths.mean())

    @property
    def is_daily(self) -> bool:
        return bool(self.lengths.max() <= 1)

    @property
    def can_vary(self) -> bool:
        return bool(np.count_nonzero(self.rows) >= FEWEST_DAYS)

    @cached_property
    def weekdays(self) -> Floats | None:
        """Each weekday's rows over a mean day's, Thursday first, where a one-way ANOVA tells them apart."""
        whole = self.lengths == 1
        weekday, rows = self.dates[whole] % WEEK, self.rows[whole]
        sizes = np.bincount(weekday, minlength=WEEK)
        if len(rows) < PATTERN_DAYS or not sizes.all():
            return None
        roots = np.sqrt(rows)  # steadies the variance of counts
        fitted = (np.bincount(weekday, roots) / sizes)[weekday]
        between, within = np.square(fitted - roots.mean()).sum(), np.square(roots - fitted).sum()
        freedom = WEEK - 1, len(rows) - WEEK
        means = np.bincount(weekday, rows) / sizes
        shares: Floats = means / means.mean()
        is_sure = special.fdtrc(*freedom, ratio(between / freedom[0], within / freedom[1])) <= PATTERN_LEVEL
        return shares if is_sure and np.ptp(shares) > PATTERN_SIZE else None

    def exposure(self, weekdays: Floats | None = None) -> Floats:
        """How many mean days of a whole week each one is worth, by its own pattern or else by `weekdays`."""
        pattern = weekdays if self.weekdays is None else self.weekdays
        if pattern is None or not self.is_daily:
            return self.lengths
        exposure: Floats = self.lengths * pattern[self.dates % WEEK]
        return exposure

    @cached_property
    def mean_days(self) -> float:
        """What a daily figure is divided by, so that it is the mean over whole weeks."""
        return round(float(self.exposure().sum()), 9)


def _edges(seen: Ints, days_per_date: int, are_months: bool) -> Ints:
    """Dates a whole number of months or weeks apart stand for such periods. Two dates may be so by chance,
    unless both open or both close a month."""
    months, next_days = ((seen + shift).astype("datetime64[D]").astype("datetime64[M]") for shift in (0, 1))
    into_month, are_last = seen - _first_days(months), (next_days > months).all()
    is_monthly = are_last or (into_month == (into_month[0] if len(seen) > 2 else 0)).all()
    if (are_months and not into_month.any()) or (len(seen) > 1 and is_monthly):
        numbers = months.view(np.int64)
        step = np.gcd.reduce(np.diff(numbers)) if len(seen) > 2 else 1
        starts = np.arange(numbers[0], numbers[-1] + step + 1, step)
        # A month's last day closes its period, which for a quarter began two months earlier.
        return _first_days((starts - (step - 1) * are_last).astype("datetime64[M]"))
    if len(seen) <= 2 and days_per_date > 1 and (np.diff(seen) >= WEEK).all():
        return np.append(seen, seen[-1] + days_per_date)
    step = np.gcd.reduce(np.diff(seen)) if len(seen) > 2 and not (np.diff(seen) % WEEK).any() else 1
    return np.arange(seen[0], seen[-1] + step + 1, step)


def _first_days(months: Times) -> Ints:
    return day_numbers(months.astype("datetime64[D]"))


@dataclass(frozen=True)
class Dispersion:
    """How a figure varies between days, in units of the variance that independent rows would give it.

    A variance over 1 is overdispersion.
    """

    variance: Values = 1.0
    covariance: Values = 0.0  # of neighbouring days
    freedom: Values = 0.0

    @staticmethod
    def about_mean(influence: Floats, row_variance: Values, calendar: Calendar) -> "Dispersion":
        """From each day's influence, along the last axis. Weekdays are strata where they differ."""
        if len(calendar) < 2:
            return Dispersion()
        exposure, days = calendar.exposure(), len(calendar)
        strata = np.zeros(days, np.intp) if calendar.weekdays is None else calendar.dates % WEEK
        members = (strata[:, None] == np.unique(strata)).astype(np.float64)
        volume = np.where(exposure @ members @ members.T > 0, exposure, 1)
        residuals = influence - volume * (((influence @ members) / (volume @ members)) @ members.T)
        # Days of unequal volume are worth fewer: Kish's effective number.
        busy = ratio(calendar.rows.sum() ** 2, np.square(calendar.rows).sum())
        kept = 1 - members.shape[1] / days
        squares, products = np.square(residuals).sum(-1), (residuals[..., 1:] * residuals[..., :-1]).sum(-1)
        # The bias of a lag-one autocorrelation, corrected after Kendall (1954, Biometrika).
        products = products + (squares + 3 * products) / days
        return Dispersion.measured(squares / kept, products / kept, row_variance, busy * kept)

    @staticmethod
    def measured(squares: Values, products: Values, row_variance: Values, freedom: Values) -> "Dispersion":
        """Where rows show no variance, days show nothing either."""
        variance, covariance = ratio(squares, row_variance), ratio(products, row_variance)
        known = np.isfinite(variance) & (freedom > 0)
        return Dispersion(np.where(known, variance, 1), np.where(known, covariance, 0), known * freedom)

    def __add__(self, other: "Dispersion") -> "Dispersion":
        """Pools two estimates by their degrees of freedom."""
        freedom = self.freedom + other.freedom
        share = np.nan_to_num(ratio(other.freedom, freedom))
        return Dispersion(
            self.variance + share * (other.variance - self.variance),
            self.covariance + share * (other.covariance - self.covariance),
            freedom,
        )

    @property
    def overdispersion_evidence(self) -> Values:
        """From 0 to 1: how clearly the days differ by more than their rows explain."""
        variance_score = (self.variance - 1) / np.sqrt(2 / np.maximum(self.freedom, 1))
        return np.clip(np.maximum(variance_score, self._score) - CLEAR_SCORE, 0, 1)

    def of_mean(self, days: Values, longest: Values = np.inf) -> tuple[Values, Values]:
        """The design effect on a mean over so many days, and its degrees of freedom.

        Our own method: the variance beyond the rows' is taken as a first-order autoregression. Independent
        rows show some correlation by chance, so it counts only as far as a score test stands out from that.
        No more than `longest` days count as one.
        """
        freedom = np.maximum(self.freedom, 1)
        phase_in = np.clip(self._score - np.interp(freedom, *CHANCE_SCORE), 0, 1)
        excess = np.maximum(np.maximum(self.variance - 1, phase_in * self.covariance / USUAL_CORRELATION), 0)
        covariance = (
            self.covariance
            + self.overdispersion_evidence * COVARIANCE_MARGIN * self.variance / np.sqrt(freedom)
        )
        rho = np.clip(phase_in * covariance / np.maximum(excess, 1e-9), 0, MOST_CORRELATION)
        factor = (1 + rho) / (1 - rho) - 2 * rho * (1 - rho**days) / (np.maximum(days, 1) * (1 - rho) ** 2)
        factor = np.clip(factor, 1, (freedom + 2) / 3)  # leaves at least about three independent stretches
        factor = np.minimum(factor, longest)
        effect = 1 + excess * factor * freedom / (freedom + 1 - factor)
        return np.where(self.freedom >= FEWEST_FREEDOM, effect, 1.0), freedom / factor

    def of_own_mean(self, days: int) -> tuple[Values, Values]:
        """As `of_mean`, for the very days that it was measured on.

        A short series often seems to drift by chance. Read as two or three independent stretches, it would
        get a large effect and Student's widest tails at once. So it keeps `FEWEST_DAYS` of them.
        """
        raised = replace(self, variance=self.variance * np.interp(self.freedom, *SHORT_MARGIN))
        return raised.of_mean(days, np.maximum((self.freedom + 1) / FEWEST_DAYS, 1))

    @property
    def _score(self) -> Values:
        """Of the variance and the covariance together, in standard errors for independent rows."""
        return (self.variance - 1 + 2 * self.covariance) / np.sqrt(6 / np.maximum(self.freedom, 1))
