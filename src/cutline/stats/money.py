"""The cost matrix summed over the rows of each cell, and the savings that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cutline.stats.arrays import Values, ratio
from cutline.stats.counts import Counts, Total
from cutline.stats.distributions import ClopperPearson, ConfidenceDistribution

_GRID = 32  # parts in each of four rounds, which find a limit of the savings to 0.003% of the cost


@dataclass(frozen=True)
class Money:
    """What the rows of each cell cost, as `Total`s, under either decision."""

    wrong: Counts  # were they decided wrongly
    right: Counts | None = None  # were they decided rightly; `None` where that costs nothing
    correlation: Counts | None = None  # of the two totals of each cell

    @staticmethod
    def of(wrong: Counts, right: Counts, products: Counts) -> "Money":
        """`products` are to a cell's two totals what `squares` is to one."""
        scales = (np.sqrt(one.squares * other.squares) for one, other in zip(wrong, right, strict=True))
        shares = (np.nan_to_num(ratio(*pair), posinf=0) for pair in zip(products, scales, strict=True))
        return Money(wrong, right, Counts(*(np.clip(one, 0, 1) for one in shares)))

    @property
    def totals(self) -> list[Total]:
        return [*self.wrong, *(self.right or ())]

    def mapped(self, change: Callable[[Counts], Counts]) -> "Money":
        return replace(self, wrong=change(self.wrong), right=self.right and change(self.right))

    @property
    def cost(self) -> Total:
        """Of the decision."""
        errors: Total = self.wrong.fp + self.wrong.fn
        return errors + self.right.tp if self.right else errors

    @property
    def baselines(self) -> tuple[Values, Values]:
        """The cost of flagging nothing, and of flagging everything."""
        nothing, alarms = self.wrong.positives.sum, self.wrong.negatives.sum
        return nothing, alarms + self.right.positives.sum if self.right else alarms

    @property
    def savings(self) -> Values:
        """The share saved on the cheaper constant decision (Bahnsen and others 2014, SIAM Data Mining)."""
        baseline = np.minimum(*self.baselines)
        return 1 - ratio(self.cost.sum, np.where(baseline > 0, baseline, np.nan))

    @property
    def change_variance(self) -> Values:
        """The sum over the flagged rows of the squares of what flagging each has saved or cost."""
        squares = self.wrong.tp.squares + self.wrong.fp.squares
        if not (self.right and self.correlation):
            return squares
        wrong, right = self.wrong.tp.squares, self.right.tp.squares
        return squares + right - 2 * self.correlation.tp * np.sqrt(wrong * right)


@dataclass(frozen=True)
class SavingsDistribution:
    """Of the share saved on the cheaper of flagging nothing and flagging everything.

    Our own method, by inverting a test: "saves more than s" is a claim that one sum of money exceeds another,
    once for each baseline.
    """

    money: Money
    inflation: Values = 1.0

    def p_at_most(self, line: Values) -> Values:
        """One huge amount caught makes a gamma law forget the others, so it is also tried without."""
        whole, trimmed = self._against_baselines(line), self._against_baselines(line, trimmed=True)
        return np.maximum(
            np.minimum(whole[0].p_at_most(0.5), trimmed[0].p_at_most(0.5)), whole[1].p_at_most(0.5)
        )

    def p_at_least(self, line: Values) -> Values:
        # A few heavy-tailed amounts seldom show how large the money caught can be: allow for one more.
        with_unseen = [
            replace(one, hits=one.hits + Total.of_equal_terms(one.hits.largest, one.hits.largest))
            for one in self._against_baselines(line)
        ]
        return np.minimum(2 * np.minimum(*(one.p_at_least(0.5) for one in with_unseen)), 1)

    def limits(self, tail: Values) -> tuple[Values, Values]:
        # A search on log(cost / baseline) for both limits at once, on a grid that narrows each round.
        cheap, step = np.full((2, 1), -16.0), 32.0
        for _ in range(4):
            step /= _GRID
            low, high = 1 - np.exp(cheap + step * np.arange(1, _GRID))
            too_cheap = np.array([self.p_at_most(low) > tail, self.p_at_least(high) <= tail])
            cheap += step * too_cheap.sum(axis=1, keepdims=True)
        return 1 - np.exp(cheap[0, 0] + step), 1 - np.exp(cheap[1, 0])

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return SavingsDistribution(self.money, factor * self.inflation)

    def _against_baselines(self, line: Values, *, trimmed: bool = False) -> list[ClopperPearson]:
        """The cost of each baseline, less the share `line`, against the cost of the decision."""
        (tp, fp, fn, tn), right, correlation = self.money.wrong, self.money.right, self.money.correlation
        if not (right and correlation):
            sides = [((1 - line) * (tp.trimmed() if trimmed else tp), fp, fn), ((1 - line) * tn, fn, fp)]
        else:
            # A positive that the baseline decides otherwise costs something on both sides, which is netted.
            saved, paid = ((1 - line) * tp).net_of(right.tp, correlation.tp)
            unpaid, lost = ((1 - line) * right.fn).net_of(fn, correlation.fn)
            sides = [
                (saved.trimmed() if trimmed else saved, fp + paid, fn),
                ((1 - line) * tn + unpaid, lost, fp + right.tp),
            ]
        return [
            ClopperPearson(
                (avoided + np.maximum(-line, 0) * kept).inflated(self.inflation),
                (added + np.maximum(line, 0) * kept).inflated(self.inflation),
            )
            for avoided, added, kept in sides
        ]
