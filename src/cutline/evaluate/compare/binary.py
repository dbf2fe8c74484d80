"""The pass that sets two models' rows side by side, and sums how much they differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np

from cutline.evaluate.compare.differences import PairedTest
from cutline.evaluate.decision import all_metrics
from cutline.schema.compare import ComparedModel, Exchange, Tightened
from cutline.stats.additive import Mergeable, MergedBy, NamedSummaries
from cutline.stats.arrays import Floats, Ints, Values
from cutline.stats.clusters import Moments
from cutline.stats.counts import Counts
from cutline.stats.days import Calendar
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import ConfidenceDistribution, Normal, StudentT
from cutline.stats.influence import Placements, by_cell, cell_gradient
from cutline.stats.metrics import METRICS
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases
from cutline.tasks.binary import Decision
from cutline.tasks.operating import sweep

RANKING = ("roc_auc", "average_precision")
MONEY = ("cost", "money_missed")

# A number of alerts that both models are held to, or `None` for each model's own threshold.
Budget: TypeAlias = float | None

FEW = 30  # positives; with fewer, DeLong's normal law names winners too readily
UNSEEN = 1.3  # a normal limit reaches under two errors, where a Poisson one reaches three unseen rows

FEWER_FALSE_ALARMS = np.array([0, 0.25, 0.5, 0.75, 0.9])
HIGHER_THRESHOLD = np.array([0, 0.05, 0.1, 0.2, 0.3])


@dataclass(frozen=True)
class ModelSummary:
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
class Contrast(Mergeable):
    """Of how much more each row moves the challenger's metric than the incumbent's."""

    sum: float
    moments: Moments
    largest: Annotated[float, MergedBy(max)]  # what one row does to either model's metric


@dataclass(frozen=True)
class Pairing:
    """Summarises a batch by challenger, budget and metric. The metric `exchange` counts changed decisions."""

    sides: Mapping[str, ModelSummary]  # the incumbent first
    metrics: Sequence[str]
    effective_rows: tuple[float, float]
    beta: float
    calendar: Calendar | None

    def budgets(self, challenger: str) -> tuple[Budget, Budget, Budget]:
        """Own thresholds, the incumbent's alerts and the challenger's."""
        incumbent = next(iter(self.sides.values()))
        return None, incumbent.counts.flagged, self.sides[challenger].counts.flagged

    def __call__(self, cases: Mapping[str, Cases]) -> NamedSummaries:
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
        return NamedSummaries(parts)


@dataclass(frozen=True)
class _Rows:
    cases: Cases
    side: ModelSummary
    pairing: Pairing

    @cached_property
    def placed(self) -> Placements:
        ranking = self.side.ranking
        return Placements(self.cases, ranking, ranking.negatives / self.pairing.effective_rows[1])

    def flagged(self, budget: Budget) -> Values:
        if budget is None:
            return self.cases.flagged(self.side.threshold).astype(np.float64)
        return self.placed.among_top(budget)

    def moves(self, name: str, budget: Budget, flagged: Values) -> Values:
        cases = self.cases
        if name in MONEY:
            amounts = Counts(0.0, cases.fp_cost if name == "cost" else 0.0, cases.fn_cost, 0.0)
        else:
            amounts = cell_gradient(METRICS[name], self.side.at(budget, self.pairing.beta))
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


@dataclass(frozen=True)
class Confirmed:
    """Of a difference at thresholds that data picked.

    A luckier pick makes a real difference between two equal models. So a difference is only known to be
    above zero where it is also above zero in `rising`, and below zero where it is so in `falling`.
    """

    own: ConfidenceDistribution
    rising: ConfidenceDistribution
    falling: ConfidenceDistribution

    def p_at_most(self, line: Values) -> Values:
        return max(self.own.p_at_most(line), self.rising.p_at_most(0) if line >= 0 else 0)

    def p_at_least(self, line: Values) -> Values:
        return max(self.own.p_at_least(line), self.falling.p_at_least(0) if line <= 0 else 0)

    def limits(self, tail: float) -> tuple[Values, Values]:
        low, high = self.own.limits(tail)
        rises, falls = self.rising.p_at_most(0) <= tail, self.falling.p_at_least(0) <= tail
        return low if rises else np.minimum(low, 0), high if falls else np.maximum(high, 0)

    def inflated(self, factor: Values) -> ConfidenceDistribution:
        return Confirmed(*(one.inflated(factor) for one in (self.own, self.rising, self.falling)))


@dataclass(frozen=True)
class Paired:
    pairing: Pairing
    sums: NamedSummaries
    picked: bool  # whether data picked any of the thresholds

    def contest(self, challenger: str, name: str) -> PairedTest:
        metric, (value, own) = METRICS[name], self._distribution(challenger, name, None)
        if name == "roc_auc":
            rows, effect = self._of_rows(challenger, name, None)
            delong = effect.widen(Normal(value, rows.error if rows.units >= 2 else math.nan))
            return PairedTest(challenger, name, metric, value, own if rows.units < FEW else delong, delong)
        if name in RANKING or not self.picked:
            return PairedTest(challenger, name, metric, value, own)
        # The winner must also win at the loser's number of alerts, which the loser's own luck picked.
        _, *budgets = self.pairing.budgets(challenger)
        wins, loses = (self._distribution(challenger, name, budget)[1] for budget in budgets)
        distribution = Confirmed(own, wins, loses) if metric.higher_is_better else Confirmed(own, loses, wins)
        return PairedTest(challenger, name, metric, value, distribution)

    def exchange(self, challenger: str) -> Exchange:
        own, equal, _ = self.pairing.budgets(challenger)
        removed, added, lost, gained = self.sums.parts[challenger, own, "exchange"].tolist()
        *_, lost_equal, gained_equal = self.sums.parts[challenger, equal, "exchange"].round(6).tolist()
        return Exchange(gained, lost, gained_equal, lost_equal, added, removed)

    def _distribution(
        self, challenger: str, name: str, budget: Budget
    ) -> tuple[float, ConfidenceDistribution]:
        rows, effect = self._of_rows(challenger, name, budget)
        return rows.value, effect.widen(rows)

    def _of_rows(self, challenger: str, name: str, budget: Budget) -> tuple[StudentT, DesignEffect]:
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
        return StudentT(value, error, self.pairing.effective_rows[0]), effect


def _unseen(name: str, side: ModelSummary, at: Points) -> float:
    """What one miss would change that is heavier, or dearer, than those that the sample shows."""
    if name in MONEY:
        return side.unseen_money
    if name in RANKING:
        return float(side.unseen_weight / (side.unseen_weight + side.counts.positives) / 2)
    gradient = cell_gradient(METRICS[name], at)
    return float(side.unseen_weight * abs(gradient.tp - gradient.fn))


def describe_model(decision: Decision, budget: float) -> ComparedModel:
    evidence, ranking = decision.evidence, decision.evidence.ranking
    counts = evidence.at(decision.index).counts
    allowed = ranking.fp.searchsorted((1 - FEWER_FALSE_ALARMS) * counts.fp * (1 + 1e-12), side="right")
    raised = (decision.threshold + HIGHER_THRESHOLD).round(15).astype(evidence.summary.positive_scores.dtype)
    reached = len(ranking.tp) - ranking.thresholds[::-1].searchsorted(raised)
    return ComparedModel(
        threshold=decision.threshold,
        selection=decision.selection,
        counts=counts.plain(),
        metrics=all_metrics(decision),
        at_equal_budget=ranking.top(budget).map(lambda cell: round(cell, 6)).plain(),
        fewer_false_alarms=_tightened(FEWER_FALSE_ALARMS, _caught(ranking, allowed), counts.tp, ranking),
        higher_threshold=(
            _tightened(HIGHER_THRESHOLD, _caught(ranking, reached), counts.tp, ranking)
            if evidence.has_probabilities
            else None
        ),
        sweep=sweep(evidence, [decision.threshold]),
    )


def _caught(ranking: Ranking, thresholds: Ints) -> Floats:
    """The positives at each number of the highest thresholds."""
    return np.append(0.0, ranking.tp).take(thresholds)


def _tightened(steps: Floats, caught: Floats, now: float, ranking: Ranking) -> Tightened:
    caught = np.where(steps > 0, np.minimum(caught, now), now)
    return Tightened(steps.tolist(), (caught / ranking.positives).tolist())
