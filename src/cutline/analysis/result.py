"""What every command's result has."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cutline.core.policy import Policy

Verdict: TypeAlias = Literal["green", "yellow", "red"]
Severity: TypeAlias = Literal["blocker", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """Its sentences are `findings.<code>` in the catalog, filled from `evidence`.

    A `blocker` keeps the verdict from green. `case` picks among several tellings of one code.
    """

    code: str
    severity: Severity
    evidence: dict[str, Any]
    case: str | None = None


Status: TypeAlias = Literal[
    "past_red_line", "ruled_out", "between_lines", "short", "undefined", "too_little_evidence", "met"
]


@dataclass(frozen=True)
class Judgement:
    """One requirement against the data. `low` and `high` are the one-sided limits that decided it."""

    metric: str
    status: Status
    value: float
    low: float
    high: float
    green: float
    red: float | None
    higher_is_better: bool
    spelling: str
    scope: list[dict[str, Any]] = field(default_factory=list)  # where it applies: `gate.scope.<kind>`
    implied_by: Literal["chance", "costs"] | None = None
    more_positives: int | None = None  # about how many more would settle it


@dataclass(frozen=True, kw_only=True)
class Result:
    command: str
    verdict: Verdict | None = None
    approved_by: str | None = None
    requirements: list[Judgement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    policy: Policy = field(default_factory=Policy)
