"""Rules: how scores become actions."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cutline.schema.records import are_parallel
from cutline.stats import special
from cutline.stats.arrays import Floats, Values

RuleName: TypeAlias = Literal["score", "expected-loss"]


@dataclass(frozen=True)
class Calibrator:
    """Log-odds that rise in straight lines between `knots`, and stay level beyond the outer ones."""

    scale: Literal["linear", "log", "logit"]  # on which scores meet the knots
    knots: list[float]
    log_odds: list[float]

    @property
    def is_consistent(self) -> bool:
        is_defined = bool(self.knots) and not np.isnan([*self.knots, *self.log_odds]).any()
        return is_defined and are_parallel(self.knots, self.log_odds)

    def __call__(self, score: ArrayLike) -> Floats:
        """
        >>> float(Calibrator("linear", [0, 10], [-2, 2])(5))
        0.5
        """
        probability: Floats = special.expit(np.interp(on_scale(score, self.scale), self.knots, self.log_odds))
        return probability


def on_scale(score: ArrayLike, scale: str) -> Floats:
    """Scores at or past the ends of the scale become infinite."""
    values = np.asarray(score, dtype=np.float64)
    if scale == "linear":
        return values
    values = np.clip(values, 0, 1 if scale == "logit" else np.inf)
    with np.errstate(divide="ignore"):
        straight: Floats = np.log(values / (1 - values) if scale == "logit" else values)
    return straight


def expected_loss(probability: Floats, fp_cost: Values, fn_cost: Values) -> Floats:
    """What flagging a case is expected to save, p·fn − (1 − p)·fp, plus `fp_cost` where that is one number.

    Adding a constant changes no ranking, and keeps the loss positive.
    """
    loss: Floats = probability * (fn_cost + fp_cost)
    return loss - fp_cost if np.ndim(fp_cost) else loss
