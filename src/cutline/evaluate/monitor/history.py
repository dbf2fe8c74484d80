"""How much a metric varies between days, going by the saved report and the days before a window."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from cutline.stats.arrays import Bools, Floats, Ints, Values, running_sum
from cutline.stats.days import WEEK, Calendar, Dispersion
from cutline.stats.moments import CellMoments

ENOUGH_FREEDOM = 12  # with fewer degrees, t's tails are long, so a window's own days are used too
OVERLAP = 2 / 3  # of a degree of freedom for each difference, since each day is in two of them

Gradient = Callable[[Floats], Floats]


@dataclass(frozen=True)
class History:
    calendar: Calendar  # the days of the periods that are pooled
    worth: Floats  # of each, in mean days of a whole week
    edges: Ints  # each period's first day, and then the end
    reference: Dispersion
    is_uneven: bool  # whether the saved report's days clearly differ, in any of its figures

    def days(self, start: int, stop: int) -> slice:
        return slice(self.edges[start], self.edges[stop])

    def length(self, start: Values, stop: Values) -> Values:
        return np.ceil(self._sum(self.calendar.lengths, start, stop))

    def exposure(self, start: Values, stop: Values) -> Values:
        return np.maximum(self._sum(self.worth, start, stop), 1e-3)

    def effect(
        self,
        before: Dispersion,
        cells: CellMoments,
        gradient: Gradient,
        usual: Bools,
        start: Values,
        stop: Values,
    ) -> tuple[Values, Values]:
        """The days' design effect on each window, and its degrees of freedom.

        `usual` are the periods that are under no alarm, and `before` is what `differences` made of them.
        """
        starts, stops = np.atleast_1d(start, stop)
        known = np.array(np.broadcast_arrays(*astuple(before + self.reference)))[:, starts]
        for place in np.flatnonzero(known[2] < ENOUGH_FREEDOM):
            spans = (0, starts[place]), (starts[place], stops[place])
            pooled = sum(
                (self._within(cells, gradient, *one) for one in spans if usual[slice(*one)].all()),
                Dispersion(*known[:, place]),
            )
            known[:, place] = astuple(pooled)
        dispersion = Dispersion(*known)
        effect, freedom = dispersion.of_mean(self.edges[stops] - self.edges[starts])
        # At the levels of a single look, a chance excess would cost much power, so it must be clear to count.
        effect = 1 + (effect - 1) * (1 if self.is_uneven else dispersion.overdispersion_evidence)
        return effect.reshape(np.shape(start)), freedom.reshape(np.shape(start))

    def _sum(self, values: Floats, start: Values, stop: Values) -> Values:
        running = running_sum(values)
        return (running[self.edges[stop]] - running[self.edges[start]]).round(9)

    def _within(self, cells: CellMoments, gradient: Gradient, start: int, stop: int) -> Dispersion:
        days = self.days(start, stop)
        if days.stop - days.start < 2:
            return Dispersion()
        gradients = gradient(cells.sums[start:stop].sum(axis=0))
        rows = cells.variance(gradients)[start:stop].sum()
        return Dispersion.about_mean(gradients @ np.asarray(cells.days)[:, days], rows, self.calendar[days])

    def differences(self, cells: CellMoments, gradient: Gradient, usual: Bools) -> Dispersion:
        """Before each period, from the mean square successive difference of days a week apart.

        The estimator is that of von Neumann and others (1941, Annals of Mathematical Statistics). It cancels
        the weekdays' pattern and a slow trend, which are no part of a window's luck.
        """
        calendar, period = self.calendar, np.repeat(np.arange(len(usual)), np.diff(self.edges))
        daily = np.asarray(cells.days)
        if calendar.is_daily:
            usable = usual[period] & (calendar.lengths == 1)
            earlier = np.searchsorted(calendar.dates, calendar.dates - WEEK)
            paired = usable & usable[earlier] & (calendar.dates[earlier] == calendar.dates - WEEK)
        else:
            usable, daily = usual[period], daily * (calendar.lengths.mean() / calendar.lengths)
            earlier = np.arange(len(calendar)) - 1
            paired = usable & usable[earlier] & (earlier >= 0)
        changes = ((daily - daily[:, earlier]) * paired).T

        def before(terms: Values, edges: Values = self.edges) -> Values:
            return running_sums(terms)[edges]

        sums, squares, products = (
            None if one is None else before(one * usual[:, None], slice(None))
            for one in (cells.sums, cells.squares, cells.products)
        )
        so_far = CellMoments(np.asarray(sums), np.asarray(squares), products=products)
        gradients, pairs = gradient(so_far.sums), before(paired * 1.0)
        rows = 2 * pairs * so_far.variance(gradients) / np.maximum(before(usual[period] * 1.0), 1)
        lagged = np.concatenate((np.zeros_like(changes[:1]), changes[:-1] * calendar.is_daily))
        variance, covariance = (
            np.einsum("pi,pij,pj->p", gradients, before(changes[:, :, None] * other[:, None, :]), gradients)
            for other in (changes, lagged)
        )
        return Dispersion.measured(
            variance, covariance, rows, OVERLAP * before(paired * (calendar.rows > 0) * 1.0)
        )


def running_sums(terms: Values) -> Floats:
    """Entry k, along the first axis, is the sum of the first k terms."""
    terms = np.asarray(terms, dtype=np.float64)
    return np.concatenate((np.zeros_like(terms[:1]), terms.cumsum(axis=0)))
