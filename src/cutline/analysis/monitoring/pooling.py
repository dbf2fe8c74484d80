"""A metric over runs of periods, with its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.monitoring.ledger import Account, Ledger
from cutline.core import special
from cutline.core.arrays import Floats, Values, ratio
from cutline.core.estimate import estimate
from cutline.core.metrics import Metric
from cutline.core.spreads import DrawSpread, NormalSpread, Spread
from cutline.core.tally import Ladder, Side, Tally

_TAIL = 0.025  # at which a period's limits are turned into a standard error


def _sums(tally: Tally, index: int) -> Floats:
    """Axes: class; weight or cost; sums or squares; the alerts or all rows."""
    sides = (tally.positive, tally.negative)
    ladders = [[side.weight, side.cost or side.weight] for side in sides]
    return np.array(
        [[[(x[index], x[-1]) for x in (one.sums, one.squares)] for one in side] for side in ladders]
    )


def recurrence(ledger: Ledger) -> Floats:
    """Over how many periods an entity's rows spread, for each class's alerts and for all its rows."""
    if ledger.whole is None:
        return np.ones((2, 2))
    apart = np.sum([_sums(one.best_case.tally, one.index) for one in ledger.accounts.values()], axis=0)
    times: Floats = np.nan_to_num(ratio(_sums(ledger.whole, 0), apart)[:, 0, 1], nan=1.0)
    return times


def _running(values: Sequence[Values]) -> Floats:
    return np.cumsum([np.zeros_like(values[0]), *values], axis=0, dtype=np.float64)


class CountPool:
    """For metrics at the threshold: counts add up, so a window is tested as one sample."""

    def __init__(
        self, metric: Metric, parts: Sequence[tuple[Account, Tally]], recurring: Floats, sizes: Floats
    ) -> None:
        """`sizes` are the periods' sizes over the reference's, for which lines on money were drawn."""
        self._metric, self._recurring, self._like = metric, recurring, parts[0][0].best_case
        tiers = parts[0][1].tiers if metric.needs == "tiers" else {}
        self._tiers = list(tiers)
        self._sums = _running(
            [[_sums(x, one.index) for x in (tally, *(tally.tiers[t] for t in tiers))] for one, tally in parts]
        )
        self._largest = np.max([_largest(tally) for _, tally in parts], axis=0)
        self._days, self._sizes = (
            _running([one.days + one.idle_days for one, _ in parts]),
            _running(list(sizes)),
        )
        self._rows = _running([tally.rows for _, tally in parts])

    def __len__(self) -> int:
        return len(self._days) - 1

    def over(self, start: Values, stop: Values) -> tuple[Values, Spread]:
        sums = np.maximum(self._sums[stop] - self._sums[start], 0)
        # An entity that comes back in several periods is still one witness.
        repeats = np.minimum(np.asarray(stop - start)[..., None, None], self._recurring)
        sums[..., 1, :] *= repeats[..., None, :, None, :]
        whole, *tiers = map(self._tally, np.moveaxis(sums, -5, 0))
        tally = replace(whole, tiers=dict(zip(self._tiers, tiers, strict=True)))
        rows: Values = self._rows[stop] - self._rows[start]
        survey = replace(self._like.survey, rows=rows, positives=0, first=None)  # days are given below
        at = Evidence(survey, tally, self._like.policy, scored=False).at(0)
        scale = 1 / (self._sizes[stop] - self._sizes[start])
        money = at.money and at.money.map(lambda cell: scale * cell)
        at = replace(at, days=self._days[stop] - self._days[start], money=money)
        with np.errstate(invalid="ignore"):  # lift is undefined without positives
            value, spread = self._metric.value(at), self._metric.spread(at)
        for _, tier in at.tiers:  # a tier without positives has no F1 to fall short in
            value = np.where(tier.counts.positives > 0, value, np.nan)
        return value, _WithTails(spread.draws) if isinstance(spread, DrawSpread) else spread

    def _tally(self, sums: Floats) -> Tally:
        def side(which: int) -> Side:
            weight, cost = (
                Ladder(sums[..., which, kind, 0, :], sums[..., which, kind, 1, :], self._largest[which, kind])
                for kind in range(2)
            )
            return Side(weight, cost if self._metric.needs == "costs" else None, np.zeros(2), np.zeros(2))

        return Tally(np.array([0, -np.inf]), 0, side(0), side(1))


def _largest(tally: Tally) -> list[list[float]]:
    return [
        [side.weight.largest, (side.cost or side.weight).largest] for side in (tally.positive, tally.negative)
    ]


@dataclass(frozen=True)
class _WithTails(DrawSpread):
    """Draws are too few for the levels of a single look. Past the last of them, a normal law takes over."""

    def p_at_most(self, line: Values) -> Values:
        return np.maximum(super().p_at_most(line), self._normal().p_at_most(line))

    def p_at_least(self, line: Values) -> Values:
        return np.maximum(super().p_at_least(line), self._normal().p_at_least(line))

    def _normal(self) -> NormalSpread:
        return NormalSpread(self.draws.mean(axis=-1), self.draws.std(axis=-1))


class MeanPool:
    """For metrics of the ranking: the periods' values, averaged by their positives."""

    def __init__(self, metric: Metric, parts: Sequence[tuple[Account, Tally]], recurring: Floats) -> None:
        self._recurring, terms = float(recurring[:, 1].max()), []
        for account, tally in parts:
            at = account.at(replace(account.best_case, tally=tally), ranked=True)
            seen, weight = estimate(metric, at, 1 - 2 * _TAIL), at.effective_rows[0]
            error = max(seen.high - seen.value, seen.value - seen.low) / -special.ndtri(_TAIL)
            terms.append(np.array([weight, weight * seen.value, (weight * error) ** 2]))
        self._sums = _running([term if np.isfinite(term).all() else np.zeros(3) for term in terms])

    def __len__(self) -> int:
        return len(self._sums) - 1

    def over(self, start: Values, stop: Values) -> tuple[Values, Spread]:
        weight, total, variance = (self._sums[stop] - self._sums[start]).T
        value, repeats = ratio(total, weight), np.minimum(stop - start, self._recurring)
        return value, NormalSpread(value, ratio(np.sqrt(np.maximum(variance, 0) * repeats), weight))
