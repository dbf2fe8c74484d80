"""The ranking task: lists of which users see only the top. Each query is one row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cutline.schema.rank import QueryGroup
from cutline.stats.additive import Mergeable
from cutline.stats.arrays import Floats
from cutline.stats.cumulative import CumulativeCounter, CumulativeCounts
from cutline.stats.cuts import ScoreSummary
from cutline.stats.design import Statistic
from cutline.stats.distributions import Estimate, Normal, StudentT
from cutline.stats.influence import Placements
from cutline.stats.lists import AT_K, WHOLE_LIST, Queries, is_list_metric
from cutline.stats.means import Mean, bounded_difference
from cutline.stats.metrics import METRICS
from cutline.stats.paired import Contrast, PairedTest
from cutline.stats.ranking import Ranking
from cutline.stats.rows import RowSummary
from cutline.tasks.binary import BinaryEvidence
from cutline.tasks.measurement import Linearised, mean_influence
from cutline.tasks.requirements import PlainTraits, Quantity, Traits
from cutline.tasks.task import Evidence, Task

KNOWN = (*(f"{name}@10" for name in AT_K), *WHOLE_LIST)
POOLED = "overall_auc"


@dataclass(frozen=True)
class QuerySummary(RowSummary):
    items: ScoreSummary | None  # of all the items pooled, where that is wanted


@dataclass(frozen=True)
class QuerySums(Mergeable):
    queries: int = 0
    without_relevant: int = 0
    without_list: int = 0
    listed: int = 0  # items, as are the next two
    relevant: int = 0
    retrieved: int = 0
    means: dict[str, Mean] = field(default_factory=dict)
    shuffled: dict[str, Mean] = field(default_factory=dict)
    items: CumulativeCounts | None = None


@dataclass(frozen=True)
class QueryEvidence(Evidence[QuerySummary, QuerySums]):
    @property
    def rows(self) -> int:
        return self.sums.listed

    def emptied(self) -> QuerySums:
        return QuerySums(means=dict.fromkeys(self.sums.means, Mean.of(np.zeros(0))))


@dataclass(frozen=True)
class RankingTask(Task[Queries, QueryEvidence]):
    name = "ranking"
    sections = ("require_each", "parity")
    chance_metric = "query_auc"

    k: Sequence[int] = (10,)  # how many items users see; the first leads
    leading: str | None = None  # the metric that leads instead of that NDCG
    pooled: bool = False  # whether to take the AUC over all items too

    @cached_property
    def sizes(self) -> list[int]:
        """`k`, and the sizes that the policy names."""
        tables = (self.policy.require, self.policy.margin, *self.policy.group_tables)
        names = [*(name.strip().lower() for table in tables for name in table), self.leading or ""]
        return sorted(
            {*self.k, *(int(name.partition("@")[2]) for name in names if "@" in name and self.find(name))}
        )

    @property
    def metrics(self) -> list[str]:
        return [*(f"{name}@{k}" for name in AT_K for k in self.sizes), *WHOLE_LIST]

    @property
    def lead(self) -> str:
        return self.leading or next(iter(self.policy.margin), f"ndcg@{self.k[0]}")

    @property
    def scans(self) -> bool:
        return self.pooled

    def scan(self, rows: Queries) -> QuerySummary:
        return QuerySummary.covering(rows, items=ScoreSummary.of(rows.pooled()) if self.pooled else None)

    def summariser(self, summary: QuerySummary) -> Callable[[Queries], QuerySums]:
        return partial(_sums, summary.items)

    def group_summariser(self, summary: QuerySummary, *, judged: bool) -> Callable[[Queries], QuerySums]:
        return partial(_sums, None)

    def evidence(self, summary: QuerySummary, sums: QuerySums, **rest: Any) -> QueryEvidence:
        return QueryEvidence(summary, sums, self.policy, **rest)

    def find(self, name: str) -> Traits | None:
        if not is_list_metric(name):
            return None
        return PlainTraits(number_format="percent" if name.partition("@")[0] in METRICS else "number")

    @property
    def known(self) -> Sequence[str]:
        return KNOWN

    def quantity(self, name: str) -> Quantity[Any]:
        return Quantity(name, PlainTraits()) if name == POOLED else super().quantity(name)

    def measure(self, evidence: QueryEvidence, quantity: Quantity[Any]) -> Linearised:
        name, metric = quantity.name, quantity.metric
        if name == POOLED:
            return _PooledAuc(metric, name, evidence, _pooled_auc, evidence.design, adds_up=False)
        return _QueryMean(
            metric, name, evidence.sums.means[name], partial(_query_mean, name), evidence.design
        )

    def shown(self, evidence: QueryEvidence) -> Sequence[str]:
        k = self.lead.partition("@")[2] or self.k[0]
        return list(dict.fromkeys([self.lead, *(f"{base}@{k}" for base in AT_K)]))

    def compared(self, evidence: QueryEvidence) -> Sequence[str]:
        return self.metrics

    def group(
        self, evidence: QueryEvidence, scope: dict[str, Any], metrics: dict[str, Estimate]
    ) -> QueryGroup:
        sums = evidence.sums
        if sums.without_relevant == sums.queries:
            metrics = dict.fromkeys(metrics, Estimate(math.nan, reason="no_positives"))
        return QueryGroup(
            scope=scope,
            rows=sums.listed,
            metrics=metrics,
            queries=sums.queries,
            queries_without_relevant=sums.without_relevant,
        )

    def baselines(self, evidence: QueryEvidence) -> dict[str, dict[str, float]]:
        return {"random_order": {name: mean.value for name, mean in evidence.sums.shuffled.items()}}

    def size(self, evidence: QueryEvidence) -> int:
        return evidence.sums.queries - evidence.sums.without_relevant


def _sums(items: ScoreSummary | None, rows: Queries) -> QuerySums:
    def means(columns: dict[str, Floats]) -> dict[str, Mean]:
        found = {}
        for name, values in columns.items():
            counted = ~np.isnan(values)
            weight = None if rows.weight is None else rows.weight[counted]
            found[name] = Mean.of(values[counted], weight, weight if np.ndim(rows.unit) else 1.0)
        return found

    return QuerySums(
        queries=len(rows),
        without_relevant=int(np.count_nonzero(rows.relevant == 0)),
        without_list=int(np.count_nonzero(rows.listed == 0)),
        listed=int(rows.listed.sum()),
        relevant=int(rows.relevant.sum()),
        retrieved=int(rows.retrieved.sum()),
        means=means(rows.values),
        shuffled=means(rows.shuffled),
        items=CumulativeCounter(CumulativeCounter.cut_points(items.positive_scores))(rows.pooled())
        if items
        else None,
    )


def _query_mean(name: str, mean: Mean) -> Statistic:
    influence = partial(mean_influence, lambda rows: rows.values[name], mean)
    return Statistic(mean.value, mean.of_shares, influence, mean.effective[0], "no_order")


class _QueryMean(Linearised):
    def against(self, incumbent: Linearised, contrast: Contrast) -> PairedTest:
        """The paired t-test over queries, with one more query at the far end for each limit."""
        value, count = self.value - incumbent.value, self.effective_rows
        scatter, pairs = contrast.moments.rows * count**2, max(count * (count - 1), 1)
        plain = StudentT(value, math.sqrt(scatter / pairs), count)
        shown = plain if scatter > 1e-12 else replace(plain, error=math.sqrt(1 / pairs))
        return PairedTest(value, bounded_difference(plain, -incumbent.value, self.value), shown)


def _pooled_auc(evidence: QueryEvidence) -> Statistic:
    sums = evidence.sums
    assert evidence.summary.items
    assert sums.items
    ranking = BinaryEvidence(evidence.summary.items, sums.items, evidence.policy).ranking
    unknown = partial(Normal, ranking.roc_auc, math.nan)
    return Statistic(
        ranking.roc_auc,
        unknown,
        partial(_pooled_influence, ranking),
        sums.queries - sums.without_list,
        "no_order",
    )


def _pooled_influence(ranking: Ranking, rows: Queries) -> Floats:
    """DeLong's placements, summed over each query's items as in Obuchowski (1997, Biometrics)."""
    if not math.isfinite(ranking.roc_auc):
        return np.zeros(len(rows))
    placements = Placements(rows.pooled(), ranking).roc_auc()
    return np.bincount(np.arange(len(rows)).repeat(rows.listed), placements, len(rows)).astype(np.float64)


class _PooledAuc(Linearised):
    """ROC-AUC over all items. It only serves to show a gain that users would not see."""

    def estimate(self, confidence: float) -> Estimate:
        return Estimate(self.value, reason=None if math.isfinite(self.value) else "no_order")

    def against(self, incumbent: Linearised, contrast: Contrast) -> PairedTest:
        return super().against(incumbent, replace(contrast, largest=0))
