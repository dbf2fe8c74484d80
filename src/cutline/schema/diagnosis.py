"""What a report records of weak segments, drift, its data's profile and calibration."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from cutline.schema.records import are_parallel
from cutline.stats.distributions import Estimate
from cutline.stats.sample import MOST_NAMED

Kind: TypeAlias = Literal[
    "alert_rate",
    "positive_rate",
    "score",
    "numbers",
    "tail",
    "levels",
    "private",
    "rank",
    "named_rank",
    "unseen",
    "missing",
]

Error: TypeAlias = Literal["miss", "false_alarm"]


@dataclass(frozen=True)
class Bin:
    rows: float
    positives: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """Where scores leave the range 0 to 1 they are no probabilities, and only that range is defined.

    All else is of the probability of a positive. Where lower is positive, that is 1 minus the score.
    """

    lowest: float
    highest: float
    reason: str | None = None  # why the rest is undefined
    mean_probability: float = math.nan
    brier: float = math.nan
    base_rate_brier: float = math.nan
    log_loss: float = math.nan
    base_rate_log_loss: float = math.nan
    ece: float = math.nan
    bins: list[Bin] = field(default_factory=list)

    def mirrored(self) -> "Calibration":
        return replace(self, lowest=0.0 - self.highest, highest=0.0 - self.lowest)


@dataclass(frozen=True)
class DecisionCurve:
    """The net benefit of acting on the rows whose probability reaches each of `risks`, on all and on none."""

    risks: list[float]
    model: list[float]
    treat_all: list[float]
    treat_none: list[float]

    @property
    def is_consistent(self) -> bool:
        return bool(self.risks) and are_parallel(self.risks, self.model, self.treat_all, self.treat_none)


@dataclass(frozen=True)
class Condition:
    """One of the kind `private` holds for one value of its column, which may not be named."""

    kind: Literal["value", "private", "missing", "equals", "below", "from", "hours", "weekday", "weekend"]
    column: str
    value: str | int | float | None = None  # a level, a number, a first hour, or a day with Monday as 0
    until: int | None = None  # the hour at which a window ends


@dataclass(frozen=True)
class Shift:
    """`before` and `after` are medians for numbers, and otherwise shares.

    A shift of the kind `private` is that of a level which may not be named. Where the profile holds no names,
    levels are compared by their `rank` in frequency.
    """

    kind: Kind
    column: str
    before: float
    after: float
    distance: float  # KS for numbers, the share of rows that changed level, or the change in a share
    p: float  # before the correction for testing many
    psi: float = math.nan
    level: str | None = None  # the one that moved most, or the value at which a tail ends
    misses: float = math.nan  # the relative change in errors that this shift would cause alone
    false_alarms: float = math.nan
    drifted: bool = False
    rank: int | None = None  # 1 for the commonest level

    def mirrored(self) -> "Shift":
        return (
            replace(self, before=0.0 - self.before, after=0.0 - self.after) if self.kind == "score" else self
        )

    @property
    def bearing(self) -> float:
        return max((abs(one) for one in (self.misses, self.false_alarms) if not math.isnan(one)), default=0)


@dataclass(frozen=True)
class ColumnProfile:
    """Shares other than `missing` are of the rows that have a value.

    A private column has `shares` and `buckets` in place of `levels`. Any name at all falls into some bucket
    beside several of the column's values, so they confirm no name on a list.
    """

    kind: Literal["numbers", "levels", "opaque", "time"]
    missing: float
    distinct: int
    quantiles: list[float] = field(default_factory=list)
    below: list[float] = field(default_factory=list)  # the share under each quantile
    at_most: list[float] = field(default_factory=list)  # and up to it, which differs by its ties
    levels: dict[str, float] = field(default_factory=dict)
    shares: list[float] = field(default_factory=list)  # of the commonest values, the largest first
    buckets: list[int] = field(default_factory=list)  # how many values each holds, unless some are rare

    @property
    def is_consistent(self) -> bool:
        return are_parallel(self.quantiles, self.below, self.at_most)

    @property
    def is_private(self) -> bool:
        """Unless the user names it."""
        if self.kind == "numbers":
            return False
        return (
            self.kind == "opaque" or self.distinct > MOST_NAMED or (self.kind == "levels" and not self.levels)
        )


@dataclass(frozen=True)
class Profile:
    effective_rows: float
    alert_rate: float
    positive_rate: float
    score: ColumnProfile
    columns: dict[str, ColumnProfile] = field(default_factory=dict)

    @property
    def is_consistent(self) -> bool:
        return self.effective_rows > 0

    def mirrored(self) -> "Profile":
        score = self.score
        below, at_most = (
            [round(1 - share, 6) for share in one[::-1]] for one in (score.at_most, score.below)
        )
        quantiles = [0.0 - one for one in score.quantiles[::-1]]
        return replace(self, score=replace(score, quantiles=quantiles, below=below, at_most=at_most))


@dataclass(frozen=True)
class Segment:
    """Counts are of one class: the positives for misses, and the negatives for false alarms."""

    error: Error
    conditions: list[Condition]
    errors: float
    cases: float
    rest_errors: float
    rest_cases: float
    money: float  # what its errors cost; undefined without costs
    money_share: float  # of what all errors of this kind cost
    log_p: float  # before the correction for searching
    follows_score: bool  # it only restates the score


@dataclass(frozen=True)
class Segments:
    found: list[Segment] = field(default_factory=list)  # the most telling first
    tried: int = 0
    too_few: list[Error] = field(default_factory=list)


@dataclass(frozen=True)
class Explanation:
    segments: Segments = field(default_factory=Segments)
    drift: list[Shift] = field(default_factory=list)  # from the validation data to the main data
    profile: Profile | None = None  # of the main data, for monitoring
    sampled_rows: int | None = None  # how many rows of the main data were used, unless all were
    sampled_validation_rows: int | None = None
