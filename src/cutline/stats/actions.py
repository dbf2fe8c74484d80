"""Block, review or allow: the reviewed rows and the money of two thresholds, from the sums at each."""

from dataclasses import dataclass, replace

import numpy as np

from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Values
from cutline.stats.counts import Counts, Total
from cutline.stats.money import Money
from cutline.stats.points import Points

OUT_OF_REACH = 1e9  # times a baseline's cost, so that the other baseline is never the cheaper one


def between(flagged: Total, blocked: Total) -> Total:
    """The terms of `flagged` that are not among the `blocked`."""
    sums, squares = (
        np.maximum(flagged.sum - blocked.sum, 0),
        np.maximum(flagged.squares - blocked.squares, 0),
    )
    return Total(sums, squares, flagged.largest, np.minimum(flagged.seen, np.sqrt(squares)))


def reviewed_cells(flagged: Counts, blocked: Counts) -> Counts:
    """The confusion matrix of "this row is reviewed", as `Total`s."""
    tp, fp = between(flagged.tp, blocked.tp), between(flagged.fp, blocked.fp)
    return Counts(tp, fp, flagged.fn + blocked.tp, flagged.tn + blocked.fp)


@dataclass(frozen=True)
class ActionCosts(Mergeable):
    """What the rows cost under the three actions. Cells are those of blocking or reviewing."""

    weight: Values  # of all the rows
    wrong: Counts  # as in `Money`, with `fp` of the reviewed rows alone
    right: Counts  # likewise with `tp`
    products: Counts
    wrongly_blocked: Total
    unrecovered: Total  # the loss of the blocked positives that acting does not save
    unreviewed: Total  # what reviewing the blocked rows would have cost

    @staticmethod
    def of(flagged: Points, blocked: Points, price: float, fees: Values) -> "ActionCosts":
        """`price` is that of blocking a negative, and `fees` are those of the blocked positives."""
        money, top = flagged.money, blocked.money
        assert money
        assert top
        right, top_right = (one.right or one.wrong.map(lambda cell: 0 * cell) for one in (money, top))
        cells = zip(money.correlation or (0, 0, 0, 0), money.wrong, right, strict=True)
        loss = np.maximum(top_right.tp.sum - fees, 0)
        return ActionCosts(
            flagged.counts.total,
            replace(money.wrong, fp=between(money.wrong.fp, top.wrong.fp)),
            replace(right, tp=between(right.tp, top_right.tp)),
            Counts(*(share * np.sqrt(one.squares * other.squares) for share, one, other in cells)),
            price * blocked.cells.fp,
            replace(top_right.tp, sum=loss, squares=np.minimum(top_right.tp.squares, loss**2)),
            top.wrong.fp + top_right.tp,
        )

    @property
    def of_blocked(self) -> Total:
        return self.wrongly_blocked + self.unrecovered

    @property
    def baselines(self) -> tuple[float, float]:
        """The cost of allowing every row, and of reviewing every row. No threshold changes them."""
        reviews = self.wrong.negatives + self.right.positives + self.unreviewed
        return float(np.max(self.wrong.positives.sum)), float(np.max(reviews.sum))

    @property
    def money(self) -> Money:
        """As that of one threshold which has the same cost, and saves as much on the cheaper baseline."""
        wrong, right, (allowing, reviewing) = self.wrong, self.right, self.baselines
        beyond = Total.of_equal_terms(OUT_OF_REACH * max(allowing, reviewing), wrong.fn.largest)
        if allowing <= reviewing:
            wrong = replace(wrong, fp=wrong.fp + self.wrongly_blocked, tn=beyond)
            right = replace(right, tp=right.tp + self.unrecovered)
        else:  # blocked rows are then like allowed ones: they cost something else than their review
            wrong = Counts(beyond, wrong.fp, wrong.fn + self.of_blocked, wrong.tn + self.unreviewed)
        return Money.of(wrong, right, self.products)
