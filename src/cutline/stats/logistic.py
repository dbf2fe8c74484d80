"""Logistic regression on groups of rows."""

from dataclasses import dataclass

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Floats


@dataclass(frozen=True)
class BinomialCells:
    """Groups of rows with nearly the same score."""

    place: Floats
    hits: Floats
    rows: Floats

    def deviance(self, log_odds: Floats) -> float:
        return 2 * float(self.rows @ np.logaddexp(0, log_odds) - self.hits @ log_odds)

    def fit(self, basis: Floats, terms: Floats, tolerance: float = 1e-4) -> Floats:
        """Newton's method with step halving, from `terms` until the deviance gains under `tolerance`."""
        deviance, ridge = self.deviance(terms @ basis), 1e-9 * np.eye(len(terms))
        for _ in range(50):
            chance = special.expit(terms @ basis)
            slope = basis @ (self.hits - self.rows * chance)
            step = np.linalg.solve((basis * (self.rows * chance * (1 - chance))) @ basis.T + ridge, slope)
            while (gain := step @ slope) > tolerance and (
                after := self.deviance((terms + step) @ basis)
            ) > deviance:
                step /= 2
            if not gain > tolerance:
                break
            terms, deviance = terms + step, after
        return terms
