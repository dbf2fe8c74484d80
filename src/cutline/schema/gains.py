"""A row of the gains table."""

from dataclasses import dataclass, replace

from cutline.schema.direction import negated
from cutline.stats.counts import Counts


@dataclass(frozen=True)
class Band:
    """The rows that score from `lowest` to `highest`. With weights, every count is a sum of them."""

    lowest: float
    highest: float
    rows: float
    positives: float
    rate: float
    lift: float  # its rate over that of all rows
    # The rest is cumulative: it holds where this band and all riskier ones are flagged.
    threshold: float
    counts: Counts
    flagged_share: float
    recall: float
    precision: float
    f1: float
    ks: float  # the share of positives flagged, less that of negatives
    approval_rate: float
    bad_rate: float

    def mirrored(self) -> "Band":
        return replace(self, lowest=negated(self.highest), highest=negated(self.lowest))
