"""What the table's other columns, and the validation data, say about where and why the model errs."""

from dataclasses import dataclass

from cutline.analysis.decision import Decision
from cutline.analysis.result import Finding
from cutline.data.source import Source


@dataclass(frozen=True)
class Explanation:
    """Filled in by the searches over side columns."""


def explain(
    source: Source, validation: Source | None, decision: Decision
) -> tuple[Explanation, list[Finding]]:
    return Explanation(), []
