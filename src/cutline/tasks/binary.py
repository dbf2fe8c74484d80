"""Everything that the rows say about every threshold, gathered in two passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.gate import judge
from cutline.io.dataset import Dataset
from cutline.schema.check import Approximation, Selection
from cutline.schema.policy import Limits, Policy
from cutline.schema.result import Judgement
from cutline.stats.arrays import Bools, Ints, Values, ratio
from cutline.stats.counts import Counts
from cutline.stats.cumulative import CumulativeCounter, CumulativeCounts
from cutline.stats.cuts import ScoreSummary, bin_edges, shortest_decimal
from cutline.stats.distributions import Normal
from cutline.stats.groups import value_groups
from cutline.stats.metrics import METRICS, Metric, find_metric
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking
from cutline.tasks.design import SampledRows, Sampling, Scope, expect
from cutline.tasks.requirements import Requirement, named_metric, parse_requirements

KNOWN = (*METRICS, "precision@100", "recall@5%")
_NOTHING = Normal(math.nan, math.nan)


@dataclass(frozen=True)
class BinaryEvidence:
    summary: ScoreSummary
    cumulative: CumulativeCounts
    policy: Policy
    scored: bool = True  # false for hard predictions, which have no ranking
    sampling: Sampling | None = None  # unless the rows are independent
    scope: Scope = field(default_factory=Scope)

    @cached_property
    def candidates(self) -> Ints:
        """The cuts at which another positive is caught. No other threshold can be better."""
        return np.flatnonzero(np.diff(self.cumulative.positive.weight.sums, prepend=0))

    @cached_property
    def ranking(self) -> Ranking:
        cumulative, steps = self.cumulative, self.candidates
        tp, fp = cumulative.positive.weight.sums, cumulative.negative.weight.sums
        tied = cumulative.negative.tied
        if not self.summary.cuts.exact:  # rows whose order is unknown count as tied
            tied = np.where(self._between_cuts, np.diff(fp, prepend=0), tied)
        return Ranking(cumulative.cuts[steps], tp[steps], fp[steps], tied[steps], tp[-1], fp[-1])

    @property
    def approximation(self) -> Approximation | None:
        """`None` where the ranking is exact."""
        if self.summary.cuts.exact:
            return None
        return Approximation.of(self.ranking, self._between_cuts[self.candidates])

    @property
    def _between_cuts(self) -> Bools:
        """Whether any positive scores above each cut and under the one before."""
        positive = self.cumulative.positive
        return np.diff(positive.weight.sums, prepend=0) > positive.tied

    @cached_property
    def ranking_squares(self) -> Ranking | None:
        positive, negative = self.cumulative.positive.weight, self.cumulative.negative.weight
        if positive.largest is None:
            return None
        steps, sums = self.candidates, (negative.squares, negative.sums)
        weight = np.nan_to_num(ratio(*(np.diff(one[steps], prepend=0) for one in sums)))
        tp, fp, tied = positive.squares, negative.squares, self.ranking.tied * weight
        return Ranking(self.ranking.thresholds, tp[steps], fp[steps], tied, tp[-1], fp[-1])

    @property
    def has_both_classes(self) -> bool:
        return bool(self.cumulative.positive.weight.sums[-1] and self.cumulative.negative.weight.sums[-1])

    @property
    def has_probabilities(self) -> bool:
        return self.scored and self.summary.in_probability_range

    @cached_property
    def independent_rows(self) -> tuple[float, float]:
        """What the positives and the negatives are worth if an entity's rows are all alike."""
        whole = self.at(-1)
        positives, negatives = np.divide(
            whole.effective_rows, whole.entity_sizes if self.summary.has_entities else 1
        )
        return positives, negatives

    @property
    def entity_size(self) -> float:
        """How many positives share a typical one's entity."""
        return self.at(-1).entity_sizes[0] if self.summary.has_entities else 1.0

    @property
    def middle(self) -> int:
        """The cut that flags most nearly half of the rows."""
        flagged = self.cumulative.positive.weight.sums + self.cumulative.negative.weight.sums
        return int(np.abs(flagged[:-1] - flagged[-1] / 2).argmin())

    def index(self, threshold: Values) -> Values:
        """The cut that flags the same rows as a threshold that was tallied, or that `threshold` gave."""
        cuts = self.cumulative.cuts
        return len(cuts) - 1 - np.searchsorted(cuts[::-1], threshold)

    def threshold(self, index: int) -> float:
        """The shortest decimal that flags the same rows as the cut at `index`."""
        below = max(self.cumulative.positive.below[index], self.cumulative.negative.below[index])
        return shortest_decimal(float(below), float(self.cumulative.cuts[index]))

    def cells_at(self, threshold: float) -> Counts:
        return self.cumulative.cells(self.index(threshold))[0]

    def at(self, index: Values) -> Points:
        if np.ndim(index):
            return self._points(index)
        if index not in self._single:
            self._single[index] = self._points(index)
        return self._single[index]

    @cached_property
    def _single(self) -> dict[int, Points]:
        """Every figure of a report asks for the same few points."""
        return {}

    def _points(self, index: Values) -> Points:
        tiers, design = self.policy.tiers, None
        if self.sampling:
            cuts, calendar = self.cumulative.cuts[index], self.summary.calendar
            design = SampledRows(self.sampling, self.scope, calendar, cuts, self.ranking_and_unit)
        return Points(
            *self.cumulative.cells(index),
            ranking=self.ranking if self.scored else None,
            ranking_squares=self.ranking_squares if self.scored else None,
            days=self.summary.mean_days,
            beta=self.policy.beta,
            tiers=tuple(
                (tiers.weight(tier) if part.rows else 0, part.cells(index)[0])
                for tier, part in sorted(self.cumulative.tiers.items())
                if tiers
            ),
            cells_at=None if self.cumulative.positive.weight.largest is None else self.cells_at,
            design=design,
        )

    def groups(self, column: str) -> list[tuple[dict[str, Any], "BinaryEvidence"]]:
        """Each value of `column`, described as a scope, with its own evidence. The largest comes first."""
        groups = value_groups(column, self.cumulative.group_sizes(column))
        return [(scope, self.group(column, members)) for scope, members in groups]

    def group(self, column: str, values: tuple[str | None, ...]) -> "BinaryEvidence":
        """The rows with any of these `values`, which may be none."""
        parts = [
            self.cumulative.groups[column, value]
            for value in values
            if (column, value) in self.cumulative.groups
        ]
        cumulative = (
            reduce(add, parts)
            if parts
            else replace(self.cumulative.mapped(np.zeros_like, np.zeros_like), rows=0)
        )
        return replace(self, cumulative=cumulative, scope=self.scope._replace(column=column, values=values))

    def tier(self, tier: int) -> "BinaryEvidence":
        return replace(self, cumulative=self.cumulative.tiers[tier], scope=self.scope._replace(tier=tier))

    def ranking_and_unit(self) -> tuple[Ranking, float]:
        negative = self.cumulative.negative.weight
        return self.ranking, float(ratio(negative.squares[-1], negative.sums[-1]))


def counting(policy: Policy, *thresholds: Values, groups: Sequence[str] = ()) -> CumulativeCounter:
    return CumulativeCounter(
        CumulativeCounter.cut_points(*thresholds), policy.tiers.edges if policy.tiers else (), tuple(groups)
    )


def gather(
    source: Dataset,
    policy: Policy,
    thresholds: Sequence[float] = (),
    scored: bool = True,
    summary: ScoreSummary | None = None,
) -> BinaryEvidence:
    """Tallies at every positive's score, at 0.5, at the charts' bins and at `thresholds`."""
    summary = summary or source.aggregate(lambda batch: ScoreSummary.of(batch.cases))
    cuts = (summary.positive_scores, thresholds, [0.5], *bin_edges(summary).values())
    count = counting(policy, *cuts, groups=list(policy.require_each))
    sampling = None
    if summary.is_clustered:
        sampling = Sampling(
            lambda work: source.aggregate(lambda batch: work([(None, batch.cases)])), count.tier_edges
        )
    return BinaryEvidence(
        summary, source.aggregate(lambda batch: count(batch.cases)), policy, scored, sampling
    )


@dataclass(frozen=True)
class Demand:
    requirement: Requirement
    metric: Metric
    evidence: BinaryEvidence

    @property
    def is_answerable(self) -> bool:
        """A group without positives shows nothing of how well its positives are found."""
        if self.metric.needs == "scores":
            return self.evidence.has_both_classes
        concerns_positives = self.metric.higher_is_better and self.metric.best_at != "high"
        return bool(len(self.evidence.candidates)) or not concerns_positives

    def judge(self, index: int, level: float | None = None, certified: bool = True) -> Judgement:
        at, policy, positives = self.evidence.at(index), self.evidence.policy, self.evidence.summary.positives
        if not self.is_answerable:
            unknown = judge(self.requirement, math.nan, _NOTHING, policy, positives)
            return unknown if at.counts.positives else replace(unknown, status="too_little_evidence")
        value = self.metric.value(at)
        distribution = self.metric.distribution(at) if math.isfinite(value) else _NOTHING
        return judge(
            self.requirement, value, distribution, policy, positives, level=level, certified=certified
        )


def expect_demands(demands: Sequence[Demand], index: Values) -> None:
    """So that the design of all of them is measured in one pass."""
    for demand in demands:
        if demand.evidence.sampling and demand.is_answerable:
            expect(demand.evidence.at(index), [demand.metric])


def is_available(metric: Metric, evidence: BinaryEvidence) -> bool:
    has = {
        None: True,
        "scores": evidence.scored,
        "costs": evidence.cumulative.positive.cost is not None,
        "time": evidence.summary.days is not None,
        "tiers": bool(evidence.cumulative.tiers),
    }
    return has[metric.needs]


def usable_metric(name: str, evidence: BinaryEvidence) -> Metric:
    metric = named_metric(name, find_metric, KNOWN)
    if not is_available(metric, evidence):
        raise InputError("policy.needs", name=name, needs=metric.needs)
    return metric


def demands_of(evidence: BinaryEvidence) -> list[Demand]:
    """The policy's own requirements, then those that it implies: to save money and to beat chance."""
    policy = evidence.policy
    demands = [
        Demand(requirement, usable_metric(requirement.name, evidence), evidence)
        for requirement in parse_requirements(policy.require, find_metric, KNOWN)
    ]
    for column, table in policy.require_each.items():
        groups = evidence.groups(column)
        for requirement in parse_requirements(table, find_metric, KNOWN):
            metric = usable_metric(requirement.name, evidence)
            demands += [Demand(replace(requirement, scope=[scope]), metric, group) for scope, group in groups]
    if policy.cost.given:
        savings = METRICS["savings"]
        demands.append(Demand(Requirement("savings", savings, Limits(0), [], "costs"), savings, evidence))
    if demands:
        auc, ranked = METRICS["roc_auc"], replace(evidence, scored=True)
        demands.append(Demand(Requirement("roc_auc", auc, Limits(0.5, 0.5), [], "chance"), auc, ranked))
    return demands


@dataclass(frozen=True)
class Decision:
    evidence: BinaryEvidence
    threshold: float
    selection: Selection
    judgements: Sequence[Judgement]
    validation: BinaryEvidence | None = None

    @property
    def index(self) -> int:
        return int(self.evidence.index(self.threshold))
