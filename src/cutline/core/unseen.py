"""How heavy an error could be that the sample happens not to show. Both methods are our own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.core.additive import Summed
from cutline.core.arrays import Floats, Values, ratio

# Expected in the share of largest amounts. At 3, Pareto tails were at the edge of the error rate.
UNSEEN_ROWS = 2
_SHIFT, _BINS = 22, 512  # a float's exponent and first digit: two bins for each doubling


def unseen_weights(heaviest: Values, lightest: Floats, is_separated: bool) -> Values:
    """The weight of one more row of each class, from the `heaviest` of each that were decided alike.

    Classes are the first axis. Where labels were sampled by score, a miss weighs as much as the negatives
    around it. Where a class was sampled as a whole, its `lightest` row shows by what factor, and only the
    rest carries over. If no two classes meet on the scores, the one cannot be told from the other.
    """
    of_empty_class = np.nan_to_num(lightest.min(), posinf=1)
    lightest = np.where(np.isfinite(lightest), lightest, of_empty_class)
    lightest = lightest.reshape(-1, *[1] * (heaviest.ndim - 1))
    most = heaviest.max(axis=0)
    carried = most if is_separated else np.minimum(most, lightest * (heaviest / lightest).max(axis=0))
    return np.maximum(carried, lightest)


@dataclass(frozen=True)
class Amounts(Summed):
    """A histogram of a cost column over the rows of both classes, largest first."""

    weight: Floats
    money: Floats

    @staticmethod
    def of(amounts: Floats, weight: Floats | None) -> "Amounts":
        with np.errstate(over="ignore"):
            bins = ((amounts.astype(np.float32).view(np.uint32) >> _SHIFT) % _BINS).astype(np.intp)
        sums = (
            np.bincount(bins, terms, _BINS)
            for terms in (weight, amounts if weight is None else amounts * weight)
        )
        return Amounts(*(one[::-1].astype(np.float64) for one in sums))

    def unseen(self, weight: Values, total: Values) -> Values:
        """The cost of one more error of this `weight`, in a class that weighs `total`.

        Few positives seldom include the largest amounts, but the other rows do. This is the expected
        shortfall: the mean of the largest share of all amounts, which such a sample can miss altogether.
        """
        share = np.fmin(ratio(UNSEEN_ROWS * weight, total), 1)
        return weight * np.interp(share, *self._from_top) / share

    @property
    def mean(self) -> float:
        return float(ratio(self.money.sum(), self.weight.sum()))

    def could_give(self, amounts: Floats, errors: float) -> bool:
        """Whether a random sample could have this mean and mean logarithm, within so many `errors`."""
        used = self.money > 0
        if self.weight[used].sum() < 0.9 * self.weight.sum():  # most are blank or zero
            return False
        shares, values = self.weight[used] / self.weight[used].sum(), self.money[used] / self.weight[used]
        for known, seen in ((np.log(values), np.log(amounts)), (values, amounts)):
            mean = shares @ known
            if abs(seen.mean() - mean) > errors * np.sqrt(shares @ (known - mean) ** 2 / len(seen)):
                return False
        return True

    @cached_property
    def _from_top(self) -> tuple[Floats, Floats]:
        used, total = self.weight > 0, self.weight.sum() or 1
        shares, money = (np.append(0, one[used].cumsum()) / total for one in (self.weight, self.money))
        return shares, money
