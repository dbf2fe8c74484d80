"""What `multilabel` found."""

import math
from dataclasses import dataclass, field

from cutline.schema.check import Selection
from cutline.schema.decision import DailyAlerts, DecisionResult
from cutline.schema.result import Group, Origin, Verdict
from cutline.schema.rules import Rule
from cutline.stats.counts import Counts
from cutline.stats.distributions import Estimate


@dataclass(frozen=True)
class OneLabel:
    verdict: Verdict | None  # of the requirements on this label
    threshold: float | None  # `None` where no rows could pick one, so that nothing is flagged
    counts: Counts
    metrics: dict[str, Estimate]
    selection: Selection | None
    column: str | None = None  # of its truths, unless they came as an array
    single_precision: bool = False  # whether the threshold was compared with float32 values

    @property
    def decision_rule(self) -> Rule:
        threshold = math.inf if self.threshold is None else self.threshold
        return Rule(threshold, single_precision=self.single_precision)


@dataclass(frozen=True, kw_only=True)
class MultilabelResult(DecisionResult):
    command: str = "multilabel"
    labels: dict[str, OneLabel]
    counts: Counts  # of rows: one with any label is a positive, and one with any flag is flagged
    daily: DailyAlerts | None = None
    validation: Origin | None = None
    groups: dict[str, list[Group]] = field(default_factory=dict)  # by column

    @property
    def by_label(self) -> dict[str, OneLabel]:
        """`labels`, under a name that no other result gives to something else."""
        return self.labels

    @property
    def weight(self) -> float:
        return float(self.counts.total)
