"""The cost matrix: what each of the four outcomes costs for a row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.stats.arrays import Bools, Values, ratio


class CostTerms(NamedTuple):
    """The costs as the user states them. Each is a number or has one for each row; `None` is not given."""

    fp_cost: Values = None  # the harm to a negative that is flagged
    fn_cost: Values = None  # the loss that a positive brings if nobody acts
    per_alert: Values = None  # paid for every alert, true or false
    recovered: Values = None  # the share of a caught positive's loss that acting saves

    def stored(self) -> list[Values]:
        """With no `None`, and without the last two where neither is given."""
        if self.per_alert is None and self.recovered is None:
            return [self.fp_cost, self.fn_cost]
        return [*self[:2], self.per_alert or 0.0, 1.0 if self.recovered is None else self.recovered]


COSTS = CostTerms._fields  # the names of their options and roles


@dataclass(frozen=True)
class CostMatrix:
    """An example-dependent cost matrix. A negative that passes costs nothing.

    >>> CostMatrix.of(fp_cost=1, fn_cost=200, per_alert=5, recovered=0.25)
    CostMatrix(fp=6, fn=200, tp=155.0)
    """

    fp: Values
    fn: Values
    tp: Values = None  # `None` where a caught positive costs nothing. It may cost more than a miss.

    @staticmethod
    def of(
        fp_cost: Values, fn_cost: Values, per_alert: Values = None, recovered: Values = None
    ) -> "CostMatrix":
        fee, share = 0 if per_alert is None else per_alert, 1 if recovered is None else recovered
        if not (np.ndim(fee) or np.ndim(share)) and fee == 0 and share == 1:
            return CostMatrix(fp_cost, fn_cost)
        return CostMatrix(fp_cost + fee, fn_cost, fee + (1 - share) * fn_cost)

    @property
    def benefit(self) -> Values:
        """What catching a positive saves on missing it. Decisions hang only on this and on `fp`."""
        return self.fn if self.tp is None else self.fn - self.tp

    def if_wrong(self, positive: Bools) -> Values:
        """What each row costs when it is decided wrongly."""
        return np.where(positive, self.fn, self.fp)

    def if_right(self, positive: Bools) -> Values:
        return None if self.tp is None else np.where(positive, self.tp, 0.0)

    def expected_saving(self, probability: Values) -> Values:
        """Of flagging a row that is positive with this `probability`."""
        return probability * self.benefit - (1 - probability) * self.fp

    @property
    def break_even(self) -> Values:
        """The probability from which flagging pays. It is 1 where it never does."""
        return np.where(self.benefit > 0, ratio(self.fp, self.fp + self.benefit), 1.0)
