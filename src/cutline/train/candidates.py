"""Fits the candidates, and calibrates them within the training part.

The validation rows are left for the threshold, whose headroom needs rows that shaped no ranking.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cutline.schema.train import LossCurve
from cutline.stats.arrays import Floats, Ints
from cutline.train.balancing import Balancing
from cutline.train.calibration import fit_scaling
from cutline.train.learners import FittingRows, Tuned, tune_logistic, tune_trees
from cutline.train.predictor import Formula, Predictor
from cutline.train.trees import Trees


@dataclass(frozen=True)
class FittedCandidate:
    """A calibrated candidate: a weighted sum of learners."""

    members: list[tuple[float, Tuned, Balancing]]
    intercepts: Floats
    margins: Floats  # held out, for the training rows

    @property
    def settings(self) -> dict[str, float]:
        return {name: value for _, tuned, _ in self.members for name, value in tuned.settings.items()}

    def fitted(self, rows: FittingRows, places: Ints, formula: Formula) -> Predictor:
        """`formula` names the classes and the features."""
        intercepts, trees = self.intercepts, None
        for slope, tuned, balancing in self.members:
            with threadpool_limits(1, "blas"):
                found = tuned.fit(balancing.applied(rows, places))
            if isinstance(found, Trees):
                formula, trees = replace(formula, tree_weight=slope), found
            else:
                terms = slope * found.astype(np.float64)
                formula = replace(formula, coefficients=terms[:-1].tolist())
                intercepts = intercepts + terms[-1]
        return Predictor(replace(formula, intercepts=intercepts.tolist()), trees)


def fit_entries(
    rows: FittingRows,
    training: Ints,
    folds: Ints,
    balancings: Mapping[str, Balancing],
    params: Mapping[str, float],
) -> tuple[dict[str, FittedCandidate], dict[str, LossCurve]]:
    """`folds` are those of the `training` rows. `balancings` has one entry for each learner."""
    y, weight = rows.y[training], rows.weight[training]

    def calibrated(members: list[tuple[float, Tuned, Balancing]]) -> FittedCandidate:
        margins = np.sum([share * tuned.margins for share, tuned, _ in members], axis=0)
        slope, intercepts = fit_scaling(margins, y, weight)
        scaled = [(slope * share, tuned, balancing) for share, tuned, balancing in members]
        return FittedCandidate(scaled, intercepts, slope * margins + intercepts)

    prior, curves = rows[training].log_prior, dict[str, LossCurve]()
    entries = {"dummy": FittedCandidate([], prior, np.tile(prior, (len(y), 1)))}
    sides = [(training[folds != fold], training[folds == fold]) for fold in np.unique(folds)]
    with threadpool_limits(1, "blas"):  # faster on narrow tables, and the same on every machine
        for name, balancing in balancings.items():
            parts = [balancing.aggregate(rows, *side) for side in sides]
            if name == "logistic":
                tuned = tune_logistic(parts, params)
            else:
                start = np.mean([part.fitted.log_prior for part in parts], axis=0)
                tuned = tune_trees(parts, params, start, balancing.seed)
            entries[name] = calibrated([(1.0, tuned, balancing)])
            curves |= {name: tuned.curve} if tuned.curve else {}
        entries["blend"] = calibrated([*entries["logistic"].members, *entries["xgboost"].members])
    return entries, curves
