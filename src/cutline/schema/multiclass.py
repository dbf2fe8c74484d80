"""What `multiclass` found."""

from dataclasses import dataclass, field
from typing import Literal

from cutline.schema.check import Selection
from cutline.schema.decision import DecisionResult
from cutline.schema.result import Group
from cutline.stats.counts import Counts
from cutline.stats.distributions import Estimate


@dataclass(frozen=True)
class OneClass:
    """One class against the rest."""

    rows: int
    counts: Counts
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Mistake:
    actual: str
    predicted: str
    count: float
    cost: float | None


@dataclass(frozen=True)
class ClassThreshold:
    """Flagging one class wherever its score reaches `threshold`, whatever the other scores are."""

    name: str
    selection: Selection
    counts: Counts
    metrics: dict[str, Estimate]


@dataclass(frozen=True)
class Abstention:
    """Beside it, the result's classes, confusions and metrics are of the decided rows alone."""

    selection: Selection
    actual: dict[str, float]  # each class's weight among all the rows
    metrics: dict[str, Estimate]  # were all the rows decided


@dataclass(frozen=True, kw_only=True)
class MulticlassResult(DecisionResult):
    command: str = "multiclass"
    classes: dict[str, OneClass]
    costliest: list[Mistake]
    decided_by: Literal["predicted", "score", "leaning"] | None = None  # how each row got its class
    threshold: float | None = None
    singled_out: ClassThreshold | None = None
    abstain_below: float | None = None  # on the top score
    abstention: Abstention | None = None
    confusion: dict[str, dict[str, float]] = field(default_factory=dict)  # by actual class; no zeros
    groups: dict[str, list[Group]] = field(default_factory=dict)  # by column

    @property
    def weight(self) -> float:
        return sum(self.abstention.actual.values()) if self.abstention else self.decided

    @property
    def decided(self) -> float:
        """The weight of the rows that got a class."""
        return float(sum(one.counts.positives for one in self.classes.values()))
