"""Paired tests of binary models: their rows side by side, at their own thresholds and at equal alerts.

The variance of a difference comes from the difference in each row's influence. For ROC-AUC that is the paired
test of DeLong, DeLong and Clarke-Pearson (1988, Biometrics). The allowance for unseen rows is our own.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cutline.evaluate.compare.swaps import BudgetEdge, TopRows, swap_sets
from cutline.io.dataset import Batch
from cutline.schema.compare import Exchange, SwapCell
from cutline.stats.actions import reviewed_cells
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Floats, Values
from cutline.stats.counts import Counts
from cutline.stats.days import Calendar
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import Affine, ConfidenceDistribution, Normal, StudentT
from cutline.stats.influence import Placements, by_cell, cell_gradient
from cutline.stats.metrics import METRICS, RANKING
from cutline.stats.paired import Confirmed, Contrast, PairedTest
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases
from cutline.tasks.block import OF_REVIEWED, blocking_costs, reviewing_costs

MONEY = ("cost", "money_missed")

# A number of alerts that both models are held to, or `None` for each model's own threshold.
Budget: TypeAlias = float | None

FEW_POSITIVES = 30  # with fewer, DeLong's normal law names winners too readily
UNSEEN_MISSES = 1.3  # a normal limit reaches under two errors, where a Poisson one reaches three unseen rows


@dataclass(frozen=True)
class Blocking:
    """A model's second threshold. At another model's number of alerts, it blocks as many as that one."""

    threshold: float
    counts: Counts
    price: float  # of blocking a negative


@dataclass(frozen=True)
class ModelSummary:
    """What the earlier passes showed of one model."""

    ranking: Ranking
    threshold: float
    counts: Counts
    unseen_weight: float  # of a positive, where it could be heavier than those seen
    unseen_money: float  # of such a miss, or of one as dear as the largest of all rows' amounts
    recovered: float  # the share of the positives' loss that acting would save
    edge: BudgetEdge  # where it raises as many alerts as the incumbent
    blocking: Blocking | None = None

    def at(self, budget: Budget, beta: float) -> Points:
        counts = self.counts if budget is None else self.ranking.top(budget)
        return Points(Points.of(counts).cells, ranking=self.ranking, beta=beta)


@dataclass(frozen=True)
class Pairing:
    """Summarises a batch by challenger, budget and metric. `exchange` and `top` count changed decisions."""

    sides: Mapping[str, ModelSummary]  # the incumbent first
    metrics: Sequence[str]
    effective_rows: tuple[float, float]
    beta: float
    calendar: Calendar | None

    def budgets(self, challenger: str) -> tuple[Budget, Budget, Budget]:
        """Own thresholds, the incumbent's alerts and the challenger's."""
        incumbent = next(iter(self.sides.values()))
        return None, incumbent.counts.flagged, self.sides[challenger].counts.flagged

    def blocked(self, budget: float) -> float:
        """How many of these alerts are blocked."""
        blocking = next(side.blocking for side in self.sides.values() if side.counts.flagged == budget)
        return blocking.counts.flagged if blocking else 0

    def at(self, side: ModelSummary, name: str, budget: Budget) -> Points:
        """Of the decision that the metric is about."""
        at = side.at(budget, self.beta)
        if not (side.blocking and name in OF_REVIEWED):
            return at
        blocked = side.blocking.counts if budget is None else side.ranking.top(self.blocked(budget))
        return replace(at, cells=reviewed_cells(at.cells, Points.of(blocked).cells))

    def __call__(self, batch: Batch[Cases]) -> NamedSummaries:
        (_, first), *others = ((m, _Rows(batch.models[m], side, self)) for m, side in self.sides.items())
        positive, calendar = first.cases.positive, self.calendar
        # DeLong divides by one less than the rows of each class.
        unbiased = np.where(positive, *(np.sqrt(n / (n - 1)) if n > 1 else 1 for n in self.effective_rows))
        influences = {name: one for name in (*RANKING, *self.metrics) if (one := METRICS[name].influence)}
        ranked = {one: unbiased * first.placements.of(one) for one in set(influences.values())}
        parts: dict[tuple[str, Budget, str], Contrast | Floats | TopRows] = {}
        for model, rows in others:
            parts[model, None, "top"] = rows.side.edge.top_rows(
                rows.cases, first.cases.flagged(first.side.threshold)
            )
            for name, one in influences.items():
                parts[model, None, name] = Contrast.of(
                    first.cases, ranked[one], unbiased * rows.placements.of(one), calendar
                )
            for budget in dict.fromkeys(self.budgets(model)):
                flags = first.flagged(budget), rows.flagged(budget)
                parts[model, budget, "exchange"] = _exchange(first.cases, *flags)
                for name in (one for one in self.metrics if one not in influences):
                    influence = (
                        first.influence(name, budget, flags[0]),
                        rows.influence(name, budget, flags[1]),
                    )
                    parts[model, budget, name] = Contrast.of(first.cases, *influence, calendar)
        return NamedSummaries(parts)


@dataclass(frozen=True)
class _Rows:
    cases: Cases
    side: ModelSummary
    pairing: Pairing

    @cached_property
    def placements(self) -> Placements:
        ranking = self.side.ranking
        return Placements(self.cases, ranking, ranking.negatives / self.pairing.effective_rows[1])

    def flagged(self, budget: Budget) -> Values:
        if budget is None:
            return self.cases.flagged(self.side.threshold).astype(np.float64)
        return self.placements.among_top(budget)

    def influence(self, name: str, budget: Budget, flagged: Values) -> Values:
        cases = self.cases
        if name in MONEY and (costs := cases.costs):
            # What a positive costs even when it is caught is the same for both models.
            alarm, miss = (costs.fp, costs.benefit) if name == "cost" else (0.0, costs.fn)
            amounts = Counts(0.0, alarm, miss, 0.0)
        else:
            amounts = cell_gradient(METRICS[name], self.pairing.at(self.side, name, budget))
        if not ((blocking := self.side.blocking) and name in (*OF_REVIEWED, "cost")):
            return by_cell(cases.positive, flagged, amounts)
        blocked = (
            cases.flagged(blocking.threshold)
            if budget is None
            else self.placements.among_top(self.pairing.blocked(budget))
        )
        if name in OF_REVIEWED:
            return by_cell(cases.positive, flagged - blocked, amounts)
        dearer = blocking_costs(cases, blocking.price) - reviewing_costs(cases)
        return by_cell(cases.positive, flagged, amounts) + blocked * dearer


@dataclass(frozen=True)
class Paired:
    pairing: Pairing
    sums: NamedSummaries
    picked: bool  # whether data picked any of the thresholds

    def test(self, challenger: str, name: str) -> PairedTest:
        if name == "gini":
            auc = self.test(challenger, "roc_auc")
            return PairedTest(
                2 * auc.value, Affine(auc.distribution, 2), auc.customary and Affine(auc.customary, 2)
            )
        metric, (value, own) = METRICS[name], self._distribution(challenger, name, None)
        if name == "roc_auc":
            rows, effect = self._of_rows(challenger, name, None)
            delong = effect.widen(Normal(value, rows.error if rows.units >= 2 else math.nan))
            return PairedTest(value, own if rows.units < FEW_POSITIVES else delong, delong)
        if metric.influence or not self.picked:
            return PairedTest(value, own)
        # The winner must also win at the loser's number of alerts, which the loser's own luck picked.
        _, *budgets = self.pairing.budgets(challenger)
        wins, loses = (self._distribution(challenger, name, budget)[1] for budget in budgets)
        distribution = Confirmed(own, wins, loses) if metric.higher_is_better else Confirmed(own, loses, wins)
        return PairedTest(value, distribution)

    def exchange(self, challenger: str) -> Exchange:
        own, equal, _ = self.pairing.budgets(challenger)
        removed, added, lost, gained = self.sums.parts[challenger, own, "exchange"].tolist()
        *_, lost_equal, gained_equal = self.sums.parts[challenger, equal, "exchange"].round(6).tolist()
        return Exchange(gained, lost, gained_equal, lost_equal, added, removed)

    def swap_sets(self, challenger: str) -> dict[str, dict[str, SwapCell]]:
        incumbent = next(iter(self.pairing.sides.values())).counts
        return swap_sets(incumbent, self.exchange(challenger), self.sums.parts[challenger, None, "top"])

    def _distribution(
        self, challenger: str, name: str, budget: Budget
    ) -> tuple[float, ConfidenceDistribution]:
        rows, effect = self._of_rows(challenger, name, budget)
        return rows.value, effect.widen(rows)

    def _of_rows(self, challenger: str, name: str, budget: Budget) -> tuple[StudentT, DesignEffect]:
        contrast, sides = self.sums.parts[challenger, budget, name], self.pairing.sides
        value, pair = contrast.sum, (next(iter(sides.values())), sides[challenger])
        points = [self.pairing.at(side, name, budget) for side in pair]
        if name not in MONEY:
            old, new = map(METRICS[name].value, points)
            value = float(new - old)
        # One more row that the models disagree on keeps a handful of disagreements from proving anything.
        unseen = contrast.largest if name != "roc_auc" or not contrast.moments.rows else 0
        unseen = max(
            unseen,
            *(UNSEEN_MISSES * _unseen(name, side, at) for side, at in zip(pair, points, strict=True)),
        )
        error = math.sqrt(contrast.moments.rows + unseen**2)
        effect = DesignEffect.of(contrast.moments, self.pairing.calendar)
        return StudentT(value, error, self.pairing.effective_rows[0]), effect


def _unseen(name: str, side: ModelSummary, at: Points) -> float:
    """What one miss would change that is heavier, or dearer, than those that the sample shows."""
    if name in MONEY:
        return side.unseen_money * (side.recovered if name == "cost" else 1)
    if METRICS[name].influence:
        return float(side.unseen_weight / (side.unseen_weight + side.counts.positives) / 2)
    gradient = cell_gradient(METRICS[name], at)
    return float(side.unseen_weight * abs(gradient.tp - gradient.fn))


def _exchange(cases: Cases, incumbent: Floats, challenger: Floats) -> Floats:
    """False alarms removed and added, then positives lost and gained."""
    rows = np.flatnonzero(challenger != incumbent)
    change = challenger[rows] - incumbent[rows]
    weight = 1 if cases.weight is None else cases.weight[rows]
    kinds = 2 * cases.positive[rows] + (change > 0)
    return np.bincount(kinds, weight * np.abs(change), 4).astype(np.float64)
