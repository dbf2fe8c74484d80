"""From paired sums to what the sample says of each difference."""

import math
from dataclasses import dataclass

import numpy as np

from cutline.analysis.compare.pairing import MONEY, RANKING, Budget, Pairing
from cutline.analysis.compare.result import Exchange
from cutline.analysis.differences import Contest
from cutline.core.additive import Several
from cutline.core.arrays import Values
from cutline.core.means import StudentSpread
from cutline.core.metrics import METRICS
from cutline.core.spreads import NormalSpread, Spread

FEW = 30  # positives; with fewer, DeLong's normal law names winners too readily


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


@dataclass(frozen=True)
class Paired:
    pairing: Pairing
    sums: Several
    picked: bool  # whether data picked any of the thresholds

    def contest(self, challenger: str, name: str) -> Contest:
        metric, own = METRICS[name], self._spread(challenger, name, None)
        if name == "roc_auc":
            delong = NormalSpread(own.value, own.error if own.witnesses >= 2 else math.nan)
            return Contest(
                challenger, name, metric, own.value, own if own.witnesses < FEW else delong, delong
            )
        if name in RANKING or not self.picked:
            return Contest(challenger, name, metric, own.value, own)
        # The winner must also win at the loser's number of alerts, which the loser's own luck picked.
        _, *budgets = self.pairing.budgets(challenger)
        wins, loses = (self._spread(challenger, name, budget) for budget in budgets)
        spread = Confirmed(own, wins, loses) if metric.higher_is_better else Confirmed(own, loses, wins)
        return Contest(challenger, name, metric, own.value, spread)

    def exchange(self, challenger: str) -> Exchange:
        own, equal, _ = self.pairing.budgets(challenger)
        removed, added, lost, gained = self.sums.parts[challenger, own, "exchange"].tolist()
        *_, lost_equal, gained_equal = self.sums.parts[challenger, equal, "exchange"].round(6).tolist()
        return Exchange(gained, lost, gained_equal, lost_equal, added, removed)

    def _spread(self, challenger: str, name: str, budget: Budget) -> StudentSpread:
        contrast, sides = self.sums.parts[challenger, budget, name], self.pairing.sides
        value = contrast.sum
        if name not in MONEY:
            pair = next(iter(sides.values())), sides[challenger]
            old, new = (METRICS[name].value(side.at(budget, self.pairing.beta)) for side in pair)
            value = float(new - old)
        # One more row that the models disagree on keeps a handful of disagreements from proving anything.
        unseen = contrast.largest if name != "roc_auc" or not contrast.squares else 0
        return StudentSpread(value, math.sqrt(contrast.squares + unseen**2), self.pairing.effective_rows[0])
