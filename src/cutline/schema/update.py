"""What `monitor --update` records: in its own report, and in the decision that it writes."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cutline.schema.result import Finding, Judgement, Verdict

# Why the labels that a decision is picked on go no further back.
WindowStart: TypeAlias = Literal["trouble", "change", "enough", "history"]
# Why there are no labels to pick on. `stale`: all the mature ones are from before the present trouble.
LabelShortage: TypeAlias = Literal[
    "no_labels", "alerts_only", "unflagged_only", "blocked_unknown", "stale", "too_few"
]


@dataclass(frozen=True)
class Lineage:
    """The decision that this one replaces, and the days of the rows that this one was picked on."""

    parent: str  # its file or run folder, without the path; empty for a report in memory
    parent_fingerprint: str  # of its data
    parent_threshold: float
    parent_block_threshold: float | None
    generation: int  # 1 for the first update
    first_day: str
    last_day: str
    window_start: WindowStart
    run: str | None = None  # the folder of `train` whose model gives the scores
    rescaled: bool = False  # whether lines on money or on a fixed top were scaled to these rows


@dataclass(frozen=True)
class NewDecision:
    """Beside the old one, on the rows that picked it."""

    lineage: Lineage
    rows: int
    positives: int
    verdict: Verdict | None
    approved_by: str | None
    threshold: float
    block_threshold: float | None
    before: dict[str, float]
    after: dict[str, float]
    requirements: list[Judgement] = field(default_factory=list)
    blockers: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Update:
    name: str  # of the file, without its folder
    decision: NewDecision | None = None  # `None` where nothing was written
    shortage: LabelShortage | None = None  # and then why
