"""The delete-a-group jackknife (Kott 2001, Journal of Official Statistics 17(4)).

Any metric is measured on all rows and without each random block of them. Its sampling error follows.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cutline.schema.policy import Policy
from cutline.stats import special
from cutline.stats.arrays import Floats, Ints, Values, ratio, sort_with_order
from cutline.stats.counts import Counts
from cutline.stats.curve import curve_of
from cutline.stats.distributions import Estimate
from cutline.stats.metrics import METRICS, Metric
from cutline.stats.money import Money
from cutline.stats.points import Points
from cutline.stats.probabilities import ProbabilitySums
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases

CLASS_METRICS = ("macro_f1", "accuracy")  # those that `class_values` knows
BLOCKS = 20  # enough that Student's t widens a 95% interval by only 7%
# Of each replicate's curve, closest at the top, so that its cost does not grow with the rows.
MOST_STEPS = 200


@dataclass(frozen=True)
class JackknifeBlocks:
    """Each row's block and weight. Results have one entry for all rows, then one for each block left out."""

    block: Ints
    weight: Floats
    count: int

    @staticmethod
    def whole(weight: Floats) -> "JackknifeBlocks":
        """The fewest blocks, for when only the first entry is wanted."""
        return JackknifeBlocks(np.arange(len(weight)) % 2, weight, 2)

    def sums(self, bins: Ints, size: int, terms: Values = 1.0) -> Floats:
        """The weight in each of `size` bins, scaled up where a block is left out."""
        parts = np.bincount(self.block * size + bins, self.weight * terms, self.count * size)
        parts = parts.reshape(self.count, size)
        whole = parts.sum(axis=0)
        return np.vstack((whole, (whole - parts) * (self.count / (self.count - 1))))


def binary_values(
    metric: Metric,
    cases: Cases,
    blocks: JackknifeBlocks,
    threshold: float | None,
    policy: Policy,
    days: float | None,
) -> Floats:
    if metric.needs == "scores":
        return _ranking_values(metric, cases, blocks)
    if metric.statistic:
        weighted = replace(cases, weight=blocks.weight)
        parts = [weighted, *(weighted[blocks.block != left_out] for left_out in range(blocks.count))]
        return np.array([metric.statistic(ProbabilitySums.of(part)).value for part in parts])
    assert threshold is not None
    cell = 2 * ~cases.flagged(threshold) + ~cases.positive

    def cells(terms: Values = 1.0) -> Counts:
        return Points.of(Counts(*blocks.sums(cell, 4, terms).T)).cells

    money, tiers = None, []
    if metric.needs == "costs" and (costs := cases.costs):
        right = costs.if_right(cases.positive)
        money = Money(cells(costs.if_wrong(cases.positive)), None if right is None else cells(right))
    if metric.needs == "tiers" and policy.tiers and cases.tier is not None:
        tier = cases.tiers(policy.tiers.edges)
        tiers = [(policy.tiers.weight(i), cells(tier == i)) for i in np.unique(tier[cases.positive])]
    values: Floats = metric.value(
        Points(cells(), money, days=days, beta=policy.beta, tiers=tuple(tiers), risk=threshold)
    )
    return values


def class_values(name: str, actual: Ints, predicted: Ints, blocks: JackknifeBlocks) -> Floats:
    """`accuracy` or `macro_f1` over several classes."""
    size = int(max(actual.max(), predicted.max())) + 1
    right, wrong = actual == predicted, actual != predicted
    tp, fp, fn = (
        blocks.sums(actual, size, right),
        blocks.sums(predicted, size, wrong),
        blocks.sums(actual, size, wrong),
    )
    f1 = METRICS["f1"].value(Points.of(Counts(tp, fp, fn, 0)))
    values: Floats = np.nanmean(f1, axis=1) if name == "macro_f1" else tp.sum(axis=1) / (tp + fn).sum(axis=1)
    return values


def jackknife(values: Floats, confidence: float) -> Estimate:
    """A t interval from a figure on all rows, followed by its replicates without each block."""
    value, rest = float(values[0]), values[1:]
    error = float(np.sqrt((len(rest) - 1) * np.var(rest)))
    half_width = float(special.stdtrit(len(rest) - 1, (1 + confidence) / 2)) * error
    return Estimate(value, value - half_width, value + half_width)


def _ranking_values(metric: Metric, cases: Cases, blocks: JackknifeBlocks) -> Floats:
    """The exact curve of all rows. The others only give the error, so coarser steps will do for them."""
    positive, score = cases.positive, cases.score
    whole = curve_of(positive, score, blocks.weight)
    cuts = whole.thresholds[_kept_steps(len(whole.thresholds))]
    (ordered, order), size = sort_with_order(score), len(cuts) + 1
    step = np.empty(len(score), np.intp)
    step[order] = len(cuts) - cuts[::-1].searchsorted(ordered, side="right")  # rising values are found faster
    kind = np.where(positive, 0, 1 + (np.append(cuts, np.nan)[step] == score))
    gained, above, tied = np.moveaxis(
        blocks.sums(kind * size + step, 3 * size)[1:].reshape(-1, 3, size), 1, 0
    )
    tp, fp = gained.cumsum(axis=1), (above + tied).cumsum(axis=1)
    if metric is METRICS["average_precision"]:  # the default, which is worth taking for all blocks at once
        precision = np.divide(tp, tp + fp, out=np.zeros_like(tp), where=gained > 0)
        return np.append(whole.average_precision, ratio(np.vecdot(gained, precision), tp[:, -1]))
    rankings: list[Ranking] = [whole]
    for i, kept in enumerate(gained > 0):
        rankings.append(
            Ranking(cuts[kept[:-1]], tp[i][kept], fp[i][kept], tied[i][kept], tp[i, -1], fp[i, -1])
        )
    cells = Points.of(Counts(whole.positives, whole.negatives, 0, 0)).cells
    return np.array([metric.value(Points(cells, ranking=ranking)) for ranking in rankings])


@lru_cache(16)
def _kept_steps(steps: int) -> Ints:
    if steps <= MOST_STEPS:
        return np.arange(steps)
    kept: Ints = np.unique(np.geomspace(1, steps, MOST_STEPS).round().astype(int)) - 1
    return kept
