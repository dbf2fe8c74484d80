"""What `rank` found. With two scores, its verdict and metrics are those of the second."""

from dataclasses import dataclass, field
from typing import Any

from cutline.schema.compare import Difference, Outcome
from cutline.schema.result import Origin, Result
from cutline.stats.distributions import Estimate
from cutline.stats.lists import AT_K


@dataclass(frozen=True)
class QueryGroup:
    scope: dict[str, Any]
    queries: int  # also those that the means leave out
    queries_without_relevant: int
    models: dict[str, dict[str, Estimate]]


@dataclass(frozen=True, kw_only=True)
class RankResult(Result):
    command: str = "rank"
    rows: int
    queries: int  # all of them, also those that the means leave out
    queries_without_relevant: int
    queries_without_list: int  # which only the truth has; they score 0
    relevant: int
    relevant_not_retrieved: int
    k: list[int]
    gain: str
    metric: str  # the one that leads, and decides between two scores
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, float]]
    models: dict[str, dict[str, Estimate]]
    outcome: Outcome | None = None
    differences: list[Difference] = field(default_factory=list)
    data: Origin
    truth: Origin | None = None
    groups: dict[str, list[QueryGroup]] = field(default_factory=dict)  # by column

    @property
    def at_leading_k(self) -> list[str]:
        k = self.metric.partition("@")[2] or self.k[0]
        return [f"{base}@{k}" for base in AT_K]
