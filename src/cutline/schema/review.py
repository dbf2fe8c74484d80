"""What `review` wrote, or what the filled sheet showed."""

from dataclasses import dataclass, field

from cutline.schema.direction import DirectedResult
from cutline.schema.result import Origin
from cutline.schema.rules import RuleName
from cutline.stats.distributions import Estimate


@dataclass(frozen=True)
class SheetPart:
    listed: int
    among: int | None = None  # the rows that it was drawn from; a filled sheet does not say
    checked: int = 0
    corrected: int = 0


@dataclass(frozen=True)
class LabelErrors:
    """Of the rows that bear one label, the share that should bear the other."""

    checked: int
    wrong: int
    skipped: int
    rate: Estimate


@dataclass(frozen=True, kw_only=True)
class ReviewResult(DirectedResult):
    command: str = "review"
    data: Origin
    rows: int  # on the sheet, each once
    parts: dict[str, SheetPart]
    sheet: str | None = None  # the name of the file written
    threshold: float | None = None
    rule: RuleName = "score"
    label_errors: dict[str, LabelErrors] = field(default_factory=dict)  # `positive` and `negative`
    weighted: bool = False  # whether those rates are
