"""What `multiclass` found."""

from dataclasses import dataclass, field
from typing import Any, Literal

from cutline.schema.check import Selection
from cutline.schema.result import Origin, Result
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
class ClassGroup:
    scope: dict[str, Any]
    rows: int
    metrics: dict[str, Estimate]  # macro F1 is over the classes that the group's labels have


@dataclass(frozen=True, kw_only=True)
class MulticlassResult(Result):
    command: str = "multiclass"
    rows: int
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, float]]
    classes: dict[str, OneClass]
    costliest: list[Mistake]
    decided_by: Literal["predicted", "score", "leaning"] | None = None  # how each row got its class
    threshold: float | None = None
    singled_out: ClassThreshold | None = None
    data: Origin
    confusion: dict[str, dict[str, float]] = field(default_factory=dict)  # by actual class; no zeros
    groups: dict[str, list[ClassGroup]] = field(default_factory=dict)  # by column
