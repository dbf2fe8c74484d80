"""Operating points: all that metrics need to know about one threshold, or an array of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.counts import Counts, Total
from cutline.stats.design import NOTHING_FLAGGED, Design
from cutline.stats.money import Money
from cutline.stats.probabilities import ProbabilitySums
from cutline.stats.ranking import Ranking

POSITIVES, NEGATIVES = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1]])  # which of the four cells


@dataclass(frozen=True)
class Points:
    cells: Counts  # of `Total`s
    money: Money | None = None
    ranking: Ranking | None = None
    ranking_squares: Ranking | None = None  # the same sums of squared weights, where weights differ
    days: Values = None
    beta: float = 1.0
    tiers: tuple[tuple[float, Counts], ...] = ()  # each tier's weight in the mean, and its cells
    cells_at: Callable[[float], Counts] | None = None  # any threshold on the scores, where weights differ
    design: Design | None = None  # unless the rows are independent
    risk: Values = np.nan  # the threshold as a probability, where it is one
    probabilities: ProbabilitySums | None = None

    @staticmethod
    def of(counts: Counts, weight: float = 1.0) -> "Points":
        """From independent rows that all have the same `weight`."""
        return Points(counts.map(lambda cell: Total.of_equal_terms(np.asarray(cell, np.float64)[()], weight)))

    @cached_property
    def counts(self) -> Counts:
        return self.cells.map(lambda cell: cell.sum)

    @property
    def totals(self) -> list[Total]:
        """The four cells, then the money in them, then each tier's cells."""
        money = self.money.totals if self.money else ()
        return [*self.cells, *money, *(cell for _, cells in self.tiers for cell in cells)]

    def with_totals(self, totals: Iterable[Total]) -> "Points":
        rest = iter(totals)
        cells, money = (
            Counts(*islice(rest, 4)),
            self.money and self.money.mapped(lambda _: Counts(*islice(rest, 4))),
        )
        tiers = tuple((weight, Counts(*islice(rest, 4))) for weight, _ in self.tiers)
        return replace(self, cells=cells, money=money, tiers=tiers)

    def with_sums(self, sums: Iterable[Values]) -> "Points":
        """Good for values, not for limits."""
        return self.with_totals(Total(one, one, 1.0) for one in sums)

    def gradient(self, formula: Callable[["Points"], Values], sums: Floats | None = None) -> Floats:
        """Of `formula` by each of `totals`, along the last axis, by central differences: the delta method."""
        sums = np.stack(np.broadcast_arrays(*(one.sum for one in self.totals)), -1) if sums is None else sums
        size = sums.shape[-1]
        steps = 1e-5 * np.maximum(sums, 1e-3 * (sums[..., :1] + sums[..., 2:3]) + 1e-9)
        moves = np.moveaxis(np.eye(size) * steps[..., None, :], -2, 0)
        moved = np.maximum(sums + np.stack((moves, -moves)), 0)
        up, down = formula(self.with_sums(np.moveaxis(moved, -1, 0)))
        gradient: Floats = np.moveaxis(up - down, 0, -1) / (steps + np.minimum(steps, sums))
        return np.nan_to_num(gradient, nan=0, posinf=0, neginf=0)

    @property
    def effective_rows(self) -> tuple[float, float]:
        """The effective size (Kish 1965, Survey Sampling) of each class, by its weights alone."""
        positives, negatives = (
            float(np.max(side.sum**2 / np.maximum(side.squares, np.finfo(float).tiny)))
            for side in (self.cells.positives, self.cells.negatives)
        )
        return positives, negatives

    @property
    def entity_sizes(self) -> tuple[float, float]:
        """How many rows of its class share a typical positive's entity, and a typical negative's."""
        if self.design is None:
            return 1.0, 1.0
        cells = self.design.cells(NOTHING_FLAGGED)
        return float(cells.entity_size(POSITIVES)), float(cells.entity_size(NEGATIVES))

    @property
    def heaviest_positive(self) -> float:
        """The most that an unseen one could weigh, whatever its score."""
        return float(self.cells_at(-np.inf).tp.largest) if self.cells_at else 1.0

    @property
    def unseen_share(self) -> float:
        """Of the positives' weight: what one more of them could have, beyond what a usual one has."""
        if self.cells_at is None:
            return 0.0
        total = float(np.max(self.counts.positives))
        extra = max(self.heaviest_positive - float(ratio(total, self.effective_rows[0])), 0)
        return extra / (total + extra) if extra > 0 else 0.0

    def top(self, rows: Values) -> "Points":
        """The point where the `rows` highest scores are flagged."""
        assert self.ranking
        counts = self.ranking.top(rows)
        if self.ranking_squares is None or self.cells_at is None:
            return Points(Points.of(counts).cells, beta=self.beta)
        alerts = np.add(*self.ranking.corners)
        tp, fp = (np.interp(rows, alerts, side) for side in self.ranking_squares.corners)
        squares = Counts(tp, fp, self.ranking_squares.positives - tp, self.ranking_squares.negatives - fp)
        # Every row down to the edge could be the unseen one, so the weights are those of a cut beyond it.
        place = np.searchsorted(self.ranking.tp + self.ranking.fp, rows)
        unseen = self.cells_at(np.append(self.ranking.thresholds, -np.inf)[place]).map(
            lambda cell: cell.largest
        )
        unseen = replace(unseen, fn=self.heaviest_positive)
        return Points(Counts(*map(Total, counts, squares, unseen)), beta=self.beta)
