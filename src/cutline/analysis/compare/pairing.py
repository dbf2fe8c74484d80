"""The pass that sets two models' rows side by side, and sums how much they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np

from cutline.core.additive import MergedBy, Several, Summed
from cutline.core.arrays import Floats, Values
from cutline.core.cases import Cases
from cutline.core.clusters import Moments
from cutline.core.counts import Counts
from cutline.core.days import Calendar
from cutline.core.metrics import METRICS
from cutline.core.paired import Placed, by_cell, slopes
from cutline.core.points import Points
from cutline.core.ranking import Ranking

RANKING = ("roc_auc", "average_precision")
MONEY = ("cost", "money_missed")

# A number of alerts that both models are held to, or `None` for each model's own threshold.
Budget: TypeAlias = float | None


@dataclass(frozen=True)
class Side:
    """What the earlier passes showed of one model."""

    ranking: Ranking
    threshold: float
    counts: Counts
    unseen_weight: float  # of a positive, where it could be heavier than those seen
    unseen_money: float  # of such a miss, or of one as dear as the largest of all rows' amounts

    def at(self, budget: Budget, beta: float) -> Points:
        counts = self.counts if budget is None else self.ranking.top(budget)
        return Points(Points.of(counts).cells, ranking=self.ranking, beta=beta)


@dataclass(frozen=True)
class Contrast(Summed):
    """Of how much more each row moves the challenger's metric than the incumbent's."""

    sum: float
    moments: Moments
    largest: Annotated[float, MergedBy(max)]  # what one row does to either model's metric


@dataclass(frozen=True)
class Pairing:
    """Summarises a batch by challenger, budget and metric. The metric `exchange` counts changed decisions."""

    sides: Mapping[str, Side]  # the incumbent first
    metrics: Sequence[str]
    effective_rows: tuple[float, float]
    beta: float
    calendar: Calendar | None

    def budgets(self, challenger: str) -> tuple[Budget, Budget, Budget]:
        """Own thresholds, the incumbent's alerts and the challenger's."""
        incumbent = next(iter(self.sides.values()))
        return None, incumbent.counts.flagged, self.sides[challenger].counts.flagged

    def __call__(self, cases: Mapping[str, Cases]) -> Several:
        (_, first), *others = ((m, _Rows(cases[m], side, self)) for m, side in self.sides.items())
        summing, positive = _Summing(first.cases, self.calendar), first.cases.positive
        # DeLong divides by one less than the rows of each class.
        unbiased = np.where(positive, *(np.sqrt(n / (n - 1)) if n > 1 else 1 for n in self.effective_rows))
        ranked = {name: unbiased * getattr(first.placed, name)() for name in RANKING}
        parts: dict[tuple[str, Budget, str], Contrast | Floats] = {}
        for model, rows in others:
            for name in RANKING:
                parts[model, None, name] = summing.contrast(
                    ranked[name], unbiased * getattr(rows.placed, name)()
                )
            for budget in dict.fromkeys(self.budgets(model)):
                flags = first.flagged(budget), rows.flagged(budget)
                parts[model, budget, "exchange"] = summing.exchange(*flags)
                for name in self.metrics:
                    moves = first.moves(name, budget, flags[0]), rows.moves(name, budget, flags[1])
                    parts[model, budget, name] = summing.contrast(*moves)
        return Several(parts)


@dataclass(frozen=True)
class _Rows:
    cases: Cases
    side: Side
    pairing: Pairing

    @cached_property
    def placed(self) -> Placed:
        ranking = self.side.ranking
        return Placed(self.cases, ranking, ranking.negatives / self.pairing.effective_rows[1])

    def flagged(self, budget: Budget) -> Values:
        if budget is None:
            return self.cases.flagged(self.side.threshold).astype(np.float64)
        return self.placed.among_top(budget)

    def moves(self, name: str, budget: Budget, flagged: Values) -> Values:
        cases = self.cases
        if name in MONEY:
            amounts = Counts(0.0, cases.fp_cost if name == "cost" else 0.0, cases.fn_cost, 0.0)
        else:
            amounts = slopes(METRICS[name], self.side.at(budget, self.pairing.beta))
        return by_cell(cases.positive, flagged, amounts)


@dataclass(frozen=True)
class _Summing:
    cases: Cases
    calendar: Calendar | None

    def contrast(self, incumbent: Floats, challenger: Floats) -> Contrast:
        weight, change = self.cases.weight, challenger - incumbent
        terms = change if weight is None else weight * change
        moments = self.cases.clusters.moments(change, weight, self.cases.weights_are_counts, self.calendar)
        sampled = None if self.cases.weights_are_counts else weight
        moves = [side if sampled is None else sampled * side for side in (incumbent, challenger)]
        largest = max(max(side.max(), -side.min()) for side in moves)
        return Contrast(float(terms.sum()), moments, float(largest))

    def exchange(self, incumbent: Floats, challenger: Floats) -> Floats:
        """False alarms removed and added, then positives lost and gained."""
        rows = np.flatnonzero(challenger != incumbent)
        change = challenger[rows] - incumbent[rows]
        weight = 1 if self.cases.weight is None else self.cases.weight[rows]
        kinds = 2 * self.cases.positive[rows] + (change > 0)
        return np.bincount(kinds, weight * np.abs(change), 4).astype(np.float64)
