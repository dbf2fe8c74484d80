"""What `rank` found. With two scores, its verdict and metrics are those of the second."""

from dataclasses import dataclass, field

from cutline.analysis.differences import Difference, Outcome
from cutline.analysis.result import Result
from cutline.core.estimate import Estimate
from cutline.data.source import Origin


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
