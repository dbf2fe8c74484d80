"""The binary task: positives and negatives, with a threshold on their scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cutline.errors import InputError
from cutline.io.dataset import Dataset
from cutline.schema.check import Approximation, BinaryGroup
from cutline.schema.policy import Limits, Policy
from cutline.stats.arrays import Bools, Floats, Ints, Values, ratio
from cutline.stats.counts import Counts, whole_count
from cutline.stats.cumulative import CumulativeCounter, CumulativeCounts
from cutline.stats.cuts import ScoreSummary, bin_edges, score_grid, shortest_decimal
from cutline.stats.distributions import Estimate
from cutline.stats.metric_names import own_name
from cutline.stats.metrics import METRICS, Metric, find_metric
from cutline.stats.points import Points
from cutline.stats.probabilities import NO_PROBABILITIES, ProbabilitySums
from cutline.stats.ranking import Ranking
from cutline.stats.rows import Cases
from cutline.stats.stability import ScoreReference
from cutline.tasks.design import SampledRows
from cutline.tasks.measurement import AtPoints, Linearised, Measurement
from cutline.tasks.parity import MeasuredParity
from cutline.tasks.requirements import Quantity, Requirement, named_metric
from cutline.tasks.task import Evidence, Task

KNOWN = (
    *METRICS,
    "precision@100",
    "recall@5%",
    "net_benefit@10%",
    "partial_auc@5%",
    "sensitivity",
    "tpr",
    "ppv",
)
SAVES_MONEY = Requirement("savings", METRICS["savings"], Limits(0), implied_by="costs")
CHANCE = {"gini": 0.0, "ks": 0.0, "partial_auc": 0.5}  # what guessing gives
BRIEF = ("accuracy", "precision", "recall", "f1", "flagged_share")
OF_TIERS = ("recall", "precision", "f1", "money_missed", "cost")
OF_GROUPS = ("flagged_share", "fpr", "roc_auc", "observed_expected")  # beside those
SHOWN = (
    "recall",
    "precision",
    "f1",
    "alerts_per_day",
    "flagged_share",
    "cost",
    "roc_auc",
    "average_precision",
)


@dataclass(frozen=True)
class BinaryEvidence(Evidence[ScoreSummary, CumulativeCounts]):
    """All that the rows say about every threshold."""

    scored: bool = True  # false for hard predictions, which have no ranking
    reference: ScoreReference | None = None  # the earlier scores, for PSI

    @property
    def cumulative(self) -> CumulativeCounts:
        return self.sums

    @property
    def rows(self) -> int:
        return self.sums.rows

    @property
    def weight(self) -> float:
        return float(self.sums.positive.weight.sums[-1] + self.sums.negative.weight.sums[-1])

    @property
    def counted_positives(self) -> int:
        """A weight that is a count stands for that many rows."""
        summary = self.summary
        return whole_count(self.sums.positive.rows[-1]) if summary.weights_are_counts else summary.positives

    def emptied(self) -> CumulativeCounts:
        return replace(self.sums.mapped(np.zeros_like, np.zeros_like), rows=0)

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
        flagged = self.cumulative.flagged
        return int(np.abs(flagged[:-1] - flagged[-1] / 2).argmin())

    @cached_property
    def at_middle(self) -> Points:
        return self.without_entities.at(self.middle)

    @cached_property
    def without_entities(self) -> "BinaryEvidence":
        """For the variation between days alone. Entities are slow to measure where much is flagged."""
        return replace(self, scope=self.scope._replace(view=Cases.without_entities))

    def index(self, threshold: Values) -> Values:
        """The cut that flags the same rows as a threshold that was tallied, or that `threshold` gave."""
        return self.cumulative.index(threshold)

    def threshold(self, index: int) -> float:
        """The shortest decimal that flags the same rows as the cut at `index`."""
        below = max(self.cumulative.positive.below[index], self.cumulative.negative.below[index])
        return shortest_decimal(float(below), float(self.cumulative.cuts[index]))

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
        """They do not refer back to it: a cycle would keep all the rows in memory after the command."""
        tiers, design = self.policy.tiers, None
        if self.sampling:
            cuts, calendar = self.cumulative.cuts[index], self.summary.calendar
            design = SampledRows(
                self.sampling, self.scope, calendar, cuts, self.ranking_and_unit if self.scored else None
            )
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
            cells_at=None if self.cumulative.positive.weight.largest is None else self.cumulative.cells_at,
            design=design,
            risk=self.risk(self.cumulative.cuts[index]),
            probabilities=self.sums.probabilities,
        )

    def risk(self, threshold: Values) -> Values:
        """The probability of a positive that a threshold stands for."""
        return np.maximum(threshold + self.summary.is_negated, 0) if self.has_probabilities else math.nan

    def with_probabilities(self, dataset: Dataset[Cases]) -> "BinaryEvidence":
        """A pass over its rows sums them, unless that was done with the counts."""
        if self.sums.probabilities or not self.scored:
            return self
        found = dataset.aggregate(lambda batch: ProbabilitySums.of(batch.cases))
        whole = replace(self, sums=replace(self.sums, probabilities=found))
        vars(whole).update(vars(self) | {"sums": whole.sums, "_single": {}})  # the curve stays as it is
        return whole

    def binned_like(self, reference: ScoreReference) -> ScoreReference:
        """Its own scores as a reference: all of them, and each group's that the policy limits PSI in."""
        parts = [reference.binned(self.sums, [])]
        for column in (
            column for column, table in self.policy.require_each.items() if "psi" in map(own_name, table)
        ):
            parts += [
                reference.binned(self.within(key).sums, [scope]) for key, scope in self.groups(column).items()
            ]
        return replace(reference, parts=parts)

    def measure(self, quantity: Quantity[Metric], index: Values) -> Measurement:
        """Hard predictions count as the scores 1 and 0 here, so that they too can be held against chance."""
        metric = quantity.metric
        if metric.statistic:
            sums: Any = self.sums.probabilities or NO_PROBABILITIES
            if metric.needs == "reference" and self.reference:
                counts = self.sums if "psi" in self.policy.metrics else self.sums.on_grid or self.sums
                sums = self.reference.sums(counts, getattr(quantity, "scope", []))
            return Linearised(metric, quantity.name, sums, metric.statistic, self.design)
        if metric.needs == "scores":
            return AtPoints(
                metric, (self if self.scored else self._as_scored).at(index), self.has_both_classes
            )
        concerns_positives = metric.higher_is_better and metric.best_at != "high"
        return AtPoints(metric, self.at(index), bool(len(self.candidates)) or not concerns_positives)

    def measure_at(self, need: Requirement[Metric], index: Values) -> Measurement | MeasuredParity:
        return self.measure_need(need, lambda part, quantity: part.measure(quantity, index))

    def has(self, metric: Metric) -> bool:
        """Whether the data gives what the metric needs."""
        has = {
            None: True,
            "scores": self.scored,
            "costs": self.sums.positive.cost is not None,
            "time": self.summary.days is not None,
            "tiers": bool(self.sums.tiers),
            "probabilities": bool(
                self.scored and self.sums.probabilities and self.sums.probabilities.in_range
            ),
            "reference": self.scored and self.reference is not None,
            "risk": self.has_probabilities,
        }
        return has[metric.needs]

    def usable(self, name: str) -> Metric:
        metric = named_metric(name, find_metric, KNOWN)
        if not self.has(metric):
            raise InputError("policy.needs", name=name, needs=metric.needs)
        return metric

    @cached_property
    def requirements(self) -> list[Requirement[Metric]]:
        return BinaryTask(self.policy).judgeable(self)

    @cached_property
    def _as_scored(self) -> "BinaryEvidence":
        return replace(self, scored=True)

    def tier(self, tier: int) -> "BinaryEvidence":
        return replace(self, sums=self.cumulative.tiers[tier], scope=self.scope._replace(tier=tier))

    @cached_property
    def ranking_and_unit(self) -> tuple[Ranking, float]:
        negative = self.cumulative.negative.weight
        return self.ranking, float(ratio(negative.squares[-1], negative.sums[-1]))


@dataclass(frozen=True)
class BinaryTask(Task[Cases, BinaryEvidence]):
    name = "binary"
    sections: ClassVar[tuple[str, ...]] = ("require_each", "parity", "cost", "tiers")
    scans_groups = True

    threshold: float = math.nan  # at which it is measured
    scored: bool = True
    cuts: Sequence[float] | Floats = ()  # more thresholds to count at, beside the positives' scores
    charted: bool = True  # whether to count at 0.5, at the charts' bins and on the grid too
    asked: Sequence[str] = ()  # more metrics to be ready for, beside those that the policy names
    reference: ScoreReference | None = None

    def scan(self, rows: Cases) -> ScoreSummary:
        return ScoreSummary.of(rows)

    def summariser(self, summary: ScoreSummary) -> CumulativeCounter:
        marks = ([summary.even_odds], *bin_edges(summary).values()) if self.charted else ()
        own = [self.threshold] * math.isfinite(self.threshold)
        bins = self.reference.thresholds if self.reference else []
        own += bins * self.needs("reference")  # groups, periods and stress tests have no grid
        cuts = CumulativeCounter.cut_points(summary.positive_scores, own, self.cuts, *marks)
        grid = (
            CumulativeCounter.cut_points(score_grid(summary), summary.tenths, bins) if self.charted else None
        )
        edges = self.policy.tiers.edges if self.policy.tiers else ()
        return CumulativeCounter(cuts, edges, grid, self.scored and self.needs("probabilities"))

    def needs(self, what: str) -> bool:
        """Whether any metric that it may be asked for does."""
        metrics = map(find_metric, (*self.policy.metrics, *self.asked))
        return any(metric and metric.needs == what for metric in metrics)

    def group_summariser(self, summary: ScoreSummary, *, judged: bool) -> CumulativeCounter:
        """One that is only reported is given its own `summary`, and so is cut at its own positives alone."""
        if judged:
            return replace(self.summariser(summary), grid=None)
        cuts = CumulativeCounter.cut_points(summary.positive_scores, [self.threshold])
        return CumulativeCounter(cuts, sums_probabilities=self.scored)

    def evidence(self, summary: ScoreSummary, sums: CumulativeCounts, **rest: Any) -> BinaryEvidence:
        return BinaryEvidence(
            summary, sums, self.policy, scored=self.scored, reference=self.reference, **rest
        )

    def find(self, name: str) -> Metric | None:
        return find_metric(name)

    @property
    def known(self) -> Sequence[str]:
        return KNOWN

    def at(self, evidence: BinaryEvidence) -> Points:
        return evidence.at(int(evidence.index(self.threshold)))

    def reviewed(self, evidence: BinaryEvidence) -> Points:
        """Of the rows that somebody has to look at."""
        return self.at(evidence)

    def measure(self, evidence: BinaryEvidence, quantity: Quantity[Metric]) -> Measurement:
        return evidence.measure(quantity, int(evidence.index(self.threshold)))

    def obstacle(self, evidence: BinaryEvidence, quantity: Quantity[Metric]) -> InputError | None:
        metric = quantity.metric
        return (
            None
            if evidence.has(metric)
            else InputError("policy.needs", name=quantity.name, needs=metric.needs)
        )

    def shown(self, evidence: BinaryEvidence) -> Sequence[str]:
        return [name for name in SHOWN if evidence.has(METRICS[name])]

    def group_metrics(self, evidence: BinaryEvidence) -> Sequence[str]:
        return [name for name in (*OF_TIERS, *OF_GROUPS) if evidence.has(METRICS[name])]

    def group(
        self, evidence: BinaryEvidence, scope: dict[str, Any], metrics: dict[str, Estimate]
    ) -> BinaryGroup:
        counts = self.at(evidence).counts
        if not counts.positives:
            metrics["f1"] = metrics["recall"]  # undefined, for the same reason
        return BinaryGroup(scope=scope, rows=evidence.counted_rows, metrics=metrics, counts=counts.plain())

    def baselines(self, evidence: BinaryEvidence) -> dict[str, dict[str, float]]:
        whole = evidence.at(-1)
        prevalence = float(whole.counts.positives / whole.counts.total)
        ranking = {"roc_auc": 0.5, "average_precision": prevalence}
        stated = {name: one for name in self.policy.metrics if (one := find_metric(name))}
        at_cut = [name for name, one in stated.items() if one.needs in (None, "risk") and name not in BRIEF]
        ranking |= {name: CHANCE[base] for name in stated if (base := name.partition("@")[0]) in CHANCE}
        shares = {"always_negative": 0.0, "always_positive": 1.0, "stratified": prevalence, "uniform": 0.5}

        def at_random(cells: Counts, share: float) -> Counts:
            positives, negatives = cells.positives, cells.negatives
            return Counts(
                share * positives, share * negatives, (1 - share) * positives, (1 - share) * negatives
            )

        def flagging(share: float) -> Points:
            money = whole.money and whole.money.mapped(lambda cells: at_random(cells, share))
            return replace(
                whole, cells=at_random(whole.cells, share), money=money, risk=evidence.risk(self.threshold)
            )

        def metrics(at: Points) -> dict[str, float]:
            return brief_metrics(at) | ranking | {name: float(stated[name].value(at)) for name in at_cut}

        return {name: metrics(flagging(share)) for name, share in shares.items()}

    def size(self, evidence: BinaryEvidence) -> int:
        return evidence.counted_positives

    def implied(self, evidence: BinaryEvidence) -> list[Requirement[Any]]:
        return [SAVES_MONEY] * self.policy.cost.given

    @property
    def has_best_case(self) -> bool:
        return True

    def best_case(self, rows: Cases) -> Cases:
        """A row with no label is given the label that would make its decision right."""
        assert rows.labelled is not None
        return replace(rows, positive=rows.positive | (rows.flagged(self.threshold) & ~rows.labelled))

    def unsettled(self, rows: Cases) -> Cases:
        return replace(rows, positive=rows.positive | rows.flagged(self.threshold))

    def alerts(self, rows: Cases) -> tuple[Bools, Bools]:
        return rows.positive, rows.flagged(self.threshold)


def brief_names(at: Points) -> list[str]:
    return [
        *BRIEF,
        *(("cost", "money_missed") if at.money else ()),
        *(("alerts_per_day",) if at.days else ()),
    ]


def brief_metrics(at: Points) -> dict[str, float]:
    return {name: float(METRICS[name].value(at)) for name in brief_names(at)}


def gather(
    dataset: Dataset[Cases],
    policy: Policy,
    thresholds: Sequence[float] = (),
    scored: bool = True,
    summary: ScoreSummary | None = None,
    reference: ScoreReference | None = None,
) -> BinaryEvidence:
    """Counts at every positive's score, at 0.5, at the charts' bins and at `thresholds`."""
    return BinaryTask(policy, scored=scored, cuts=thresholds, reference=reference).gather(dataset, summary)


def gather_earlier(
    validation: Dataset[Cases], policy: Policy, thresholds: Sequence[float], scored: bool
) -> BinaryEvidence:
    """As `gather`, with its own scores as the reference. Only PSI by group takes another pass."""
    evidence = gather(validation, policy, thresholds, scored)
    assert evidence.sums.on_grid
    reference = ScoreReference.at_deciles(evidence.sums.on_grid)
    if any("psi" in map(own_name, table) for table in policy.require_each.values()):
        evidence = gather(validation, policy, thresholds, scored, evidence.summary, reference)
        reference = evidence.binned_like(reference)
    return replace(evidence, reference=reference)
