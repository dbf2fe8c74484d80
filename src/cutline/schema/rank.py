"""What `rank` found. With two scores, its verdict and metrics are those of the second."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cutline.schema.compare import Difference, Outcome
from cutline.schema.decision import DecisionResult
from cutline.schema.result import Group, Origin
from cutline.stats.distributions import Estimate
from cutline.stats.lists import AT_K

Gain: TypeAlias = Literal["linear", "exponential"]


@dataclass(frozen=True, kw_only=True)
class QueryGroup(Group):
    queries: int  # also those that the means leave out
    queries_without_relevant: int
    models: dict[str, dict[str, Estimate]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RankResult(DecisionResult):
    command: str = "rank"
    queries: int  # all of them, also those that the means leave out
    queries_without_relevant: int
    queries_without_list: int  # which only the truth has; they score 0
    relevant: int
    relevant_not_retrieved: int
    k: list[int]
    gain: Gain
    metric: str  # the one that leads, and decides between two scores
    models: dict[str, dict[str, Estimate]]
    outcome: Outcome | None = None
    differences: list[Difference] = field(default_factory=list)
    truth: Origin | None = None
    groups: dict[str, list[QueryGroup]] = field(default_factory=dict)  # by column

    @property
    def at_leading_k(self) -> list[str]:
        k = self.metric.partition("@")[2] or self.k[0]
        return [f"{base}@{k}" for base in AT_K]
