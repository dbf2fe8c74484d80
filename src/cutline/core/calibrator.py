"""From a score to the probability of a positive, as a plain function of a few stored numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cutline.core import special
from cutline.core.arrays import Floats
from cutline.core.records import are_parallel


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
