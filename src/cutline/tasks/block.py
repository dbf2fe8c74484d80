"""The binary task with a second threshold, from which rows are blocked with no review.

A metric is of all the flagged rows, blocked or reviewed, unless it is one of the reviewers' work or of money.
The requirements of `[block]` are of the blocked rows alone.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.schema.policy import Block
from cutline.stats.actions import ActionCosts, reviewed_cells
from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.costs import CostMatrix
from cutline.stats.cumulative import CumulativeCounter
from cutline.stats.cuts import ScoreSummary
from cutline.stats.design import Statistic
from cutline.stats.metrics import METRICS, Metric
from cutline.stats.points import Points
from cutline.stats.rows import Cases
from cutline.tasks.binary import BinaryEvidence, BinaryTask
from cutline.tasks.measurement import AtPoints, Linearised, Measurement
from cutline.tasks.requirements import Quantity, Requirement

BLOCKED = "block"  # the `part` of a quantity, and the kind of its scope
OF_REVIEWED = ("precision", "alerts_per_day")
OF_ALL_ACTIONS = ("cost", "savings")


def has_both_edges(quantity: Quantity[Any]) -> bool:
    """Whether both thresholds bear on it."""
    return quantity.part is None and quantity.name in (*OF_REVIEWED, *OF_ALL_ACTIONS)


@dataclass(frozen=True)
class Reviewed:
    """Gives the score 1 to the rows between the thresholds, and 0 to the others."""

    threshold: float
    block_threshold: float

    def __call__(self, rows: Cases) -> Cases:
        inside = rows.flagged(self.threshold) & ~rows.flagged(self.block_threshold)
        return Cases(rows.positive, inside.astype(np.float32), **rows.shared)


@dataclass(frozen=True)
class BlockTask(BinaryTask):
    sections = (*BinaryTask.sections, "block")

    block_threshold: float = math.inf  # which blocks nothing

    @property
    def block(self) -> Block:
        return self.policy.block or Block()

    def summariser(self, summary: ScoreSummary) -> CumulativeCounter:
        return self._with_edge(super().summariser(summary))

    def group_summariser(self, summary: ScoreSummary, *, judged: bool) -> CumulativeCounter:
        return self._with_edge(super().group_summariser(summary, judged=judged))

    def _with_edge(self, counter: CumulativeCounter) -> CumulativeCounter:
        return replace(counter, cuts=CumulativeCounter.cut_points(counter.cuts, [self.block_threshold]))

    def stated(self, evidence: BinaryEvidence) -> list[Requirement[Any]]:
        own = self.parse(evidence, self.block.require)
        for need in own:
            if need.metric.best_at == "any" or need.metric.needs == "costs":
                raise InputError("block.error.not_of_blocked", name=need.name)
        scoped = (replace(need, scope=[{"kind": BLOCKED}], part=BLOCKED) for need in own)
        return [*super().stated(evidence), *scoped]

    def edges(self, evidence: BinaryEvidence) -> tuple[int, int]:
        """The cuts of the review threshold and of the block threshold."""
        return int(evidence.index(self.threshold)), int(evidence.index(self.block_threshold))

    def reviewed(self, evidence: BinaryEvidence, edges: tuple[Values, Values] | None = None) -> Points:
        flagged, blocked = (evidence.at(one) for one in edges or self.edges(evidence))
        scope, design = evidence.scope._replace(view=Reviewed(*self._thresholds)), evidence.design
        design = design and replace(design, scope=scope, thresholds=1.0)
        return Points(reviewed_cells(flagged.cells, blocked.cells), days=flagged.days, design=design)

    def costs(self, evidence: BinaryEvidence, edges: tuple[Values, Values] | None = None) -> ActionCosts:
        review, block = edges or self.edges(evidence)
        caught = evidence.cumulative.positive.caught
        price, fees = self.block.false_positive or 0, caught.fees[block] if caught else 0
        return ActionCosts.of(evidence.at(review), evidence.at(block), price, fees)

    def measure(
        self, evidence: BinaryEvidence, quantity: Quantity[Metric], edges: tuple[Values, Values] | None = None
    ) -> Measurement:
        """At other `edges`, perhaps arrays, a metric of both keeps the design effect of the task's own."""
        name, metric, (review, block) = quantity.name, quantity.metric, edges or self.edges(evidence)
        if not has_both_edges(quantity):
            return evidence.measure(quantity, block if quantity.part else review)
        if name in OF_REVIEWED:
            return AtPoints(
                metric, self.reviewed(evidence, edges), evidence.measure(quantity, 0).is_answerable
            )
        formula = partial(self._money, name, evidence.at(-1))
        key = f"{name} between {self._thresholds}"
        return Linearised(metric, key, self.costs(evidence, edges), formula, evidence.design)

    def _money(self, name: str, whole: Points, costs: ActionCosts) -> Statistic:
        at = Points(whole.cells, costs.money)
        influence = partial(_influence, name, self.block.false_positive or 0, self._thresholds, costs)
        value, distribution = METRICS[name].value(at), partial(METRICS[name].independent, at)
        return Statistic(value, distribution, influence, whole.effective_rows[0], "free_baseline")

    @property
    def _thresholds(self) -> tuple[float, float]:
        return self.threshold, self.block_threshold


def blocking_costs(rows: Cases, price: float) -> Floats:
    """What each row costs if it is blocked. Nobody looks at it, so no alert is paid for."""
    matrix = CostMatrix.of(*rows.cost_terms._replace(per_alert=None))
    return np.where(rows.positive, 0.0 if matrix.tp is None else matrix.tp, price)


def reviewing_costs(rows: Cases) -> Floats:
    matrix = rows.costs
    assert matrix
    return np.where(rows.positive, 0.0 if matrix.tp is None else matrix.tp, matrix.fp)


def _influence(
    name: str, price: float, thresholds: tuple[float, float], costs: ActionCosts, rows: Cases
) -> Floats:
    allowing, reviewing = np.where(rows.positive, rows.cost_terms.fn_cost, 0.0), reviewing_costs(rows)
    flagged, blocked = map(rows.flagged, thresholds)
    own: Floats = np.select([blocked, flagged], [blocking_costs(rows, price), reviewing], allowing)
    total, baseline = costs.money.cost.sum, min(costs.baselines)
    if name == "cost":
        return own - float(ratio(total, costs.weight))
    without = allowing if baseline == costs.baselines[0] else reviewing
    influence: Floats = np.nan_to_num(ratio(ratio(total, baseline) * without - own, baseline))
    return influence
