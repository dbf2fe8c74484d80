"""From paired sums to what the sample says of each difference."""

import math
from dataclasses import dataclass

import numpy as np

from cutline.analysis.compare.pairing import MONEY, RANKING, Budget, Pairing, Side
from cutline.analysis.compare.result import Exchange
from cutline.analysis.differences import Contest
from cutline.core.additive import Several
from cutline.core.arrays import Values
from cutline.core.design import DesignEffect
from cutline.core.means import StudentSpread
from cutline.core.metrics import METRICS
from cutline.core.paired import slopes
from cutline.core.points import Points
from cutline.core.spreads import NormalSpread, Spread

FEW = 30  # positives; with fewer, DeLong's normal law names winners too readily
UNSEEN = 1.3  # a normal limit reaches under two errors, where a Poisson one reaches three unseen rows


@dataclass(frozen=True)
class Confirmed:
    """Of a difference at thresholds that data picked.

    A luckier pick makes a real difference between two equal models. So a difference is only known to be
    above zero where it is also above zero in `rising`, and below zero where it is so in `falling`.
    """

    own: Spread
    rising: Spread
    falling: Spread

    def p_at_most(self, line: Values) -> Values:
        return max(self.own.p_at_most(line), self.rising.p_at_most(0) if line >= 0 else 0)

    def p_at_least(self, line: Values) -> Values:
        return max(self.own.p_at_least(line), self.falling.p_at_least(0) if line <= 0 else 0)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.own.limits(tail)
        rises, falls = self.rising.p_at_most(0) <= tail, self.falling.p_at_least(0) <= tail
        return low if rises else np.minimum(low, 0), high if falls else np.maximum(high, 0)

    def inflated(self, factor: Values) -> Spread:
        return Confirmed(*(one.inflated(factor) for one in (self.own, self.rising, self.falling)))


@dataclass(frozen=True)
class Paired:
    pairing: Pairing
    sums: Several
    picked: bool  # whether data picked any of the thresholds

    def contest(self, challenger: str, name: str) -> Contest:
        metric, (value, own) = METRICS[name], self._spread(challenger, name, None)
        if name == "roc_auc":
            rows, effect = self._of_rows(challenger, name, None)
            delong = effect.widen(NormalSpread(value, rows.error if rows.witnesses >= 2 else math.nan))
            return Contest(challenger, name, metric, value, own if rows.witnesses < FEW else delong, delong)
        if name in RANKING or not self.picked:
            return Contest(challenger, name, metric, value, own)
        # The winner must also win at the loser's number of alerts, which the loser's own luck picked.
        _, *budgets = self.pairing.budgets(challenger)
        wins, loses = (self._spread(challenger, name, budget)[1] for budget in budgets)
        spread = Confirmed(own, wins, loses) if metric.higher_is_better else Confirmed(own, loses, wins)
        return Contest(challenger, name, metric, value, spread)

    def exchange(self, challenger: str) -> Exchange:
        own, equal, _ = self.pairing.budgets(challenger)
        removed, added, lost, gained = self.sums.parts[challenger, own, "exchange"].tolist()
        *_, lost_equal, gained_equal = self.sums.parts[challenger, equal, "exchange"].round(6).tolist()
        return Exchange(gained, lost, gained_equal, lost_equal, added, removed)

    def _spread(self, challenger: str, name: str, budget: Budget) -> tuple[float, Spread]:
        rows, effect = self._of_rows(challenger, name, budget)
        return rows.value, effect.widen(rows)

    def _of_rows(self, challenger: str, name: str, budget: Budget) -> tuple[StudentSpread, DesignEffect]:
        contrast, sides = self.sums.parts[challenger, budget, name], self.pairing.sides
        value, pair = contrast.sum, (next(iter(sides.values())), sides[challenger])
        points = [side.at(budget, self.pairing.beta) for side in pair]
        if name not in MONEY:
            old, new = map(METRICS[name].value, points)
            value = float(new - old)
        # One more row that the models disagree on keeps a handful of disagreements from proving anything.
        unseen = contrast.largest if name != "roc_auc" or not contrast.moments.rows else 0
        unseen = max(
            unseen,
            *(UNSEEN * _unseen(name, side, at) for side, at in zip(pair, points, strict=True)),
        )
        error = math.sqrt(contrast.moments.rows + unseen**2)
        effect = DesignEffect.of(contrast.moments, self.pairing.calendar)
        return StudentSpread(value, error, self.pairing.effective_rows[0]), effect


def _unseen(name: str, side: Side, at: Points) -> float:
    """What one miss would change that is heavier, or dearer, than those that the sample shows."""
    if name in MONEY:
        return side.unseen_money
    if name in RANKING:
        return float(side.unseen_weight / (side.unseen_weight + side.counts.positives) / 2)
    gradient = slopes(METRICS[name], at)
    return float(side.unseen_weight * abs(gradient.tp - gradient.fn))
