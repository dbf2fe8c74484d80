"""Fits the candidates, and calibrates and compares them within the training part.

The validation rows are left untouched for the threshold, whose headroom needs rows that chose nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cutline.analysis.training.result import Candidate, LossCurve
from cutline.core.arrays import Floats, Ints
from cutline.models.training.balancing import Balancing
from cutline.models.training.calibration import fit_scaling, log_loss
from cutline.models.training.learners import Rows, Tuned, tune_logistic, tune_trees
from cutline.models.training.predictor import Formula, Predictor, probabilities
from cutline.models.training.trees import Trees


@dataclass(frozen=True)
class Entry:
    """A calibrated candidate: a weighted sum of learners."""

    members: list[tuple[float, Tuned, Balancing]]
    intercepts: Floats
    margins: Floats  # held out, for the training rows

    @property
    def scores(self) -> Floats:
        return probabilities(self.margins)

    def fitted(self, rows: Rows, places: Ints, formula: Formula) -> Predictor:
        """`formula` names the classes and the features."""
        intercepts, trees = self.intercepts, None
        for slope, tuned, balancing in self.members:
            with threadpool_limits(1, "blas"):
                found = tuned.fit(balancing.applied(rows, places))
            if isinstance(found, Trees):
                formula, trees = replace(formula, tree_weight=slope), found
            else:
                terms = slope * found.astype(np.float64)
                formula, intercepts = (
                    replace(formula, coefficients=terms[:-1].tolist()),
                    intercepts + terms[-1],
                )
        return Predictor(replace(formula, intercepts=intercepts.tolist()), trees)


@dataclass(frozen=True)
class Contest:
    entries: dict[str, Entry]
    candidates: dict[str, Candidate]
    curves: dict[str, LossCurve]
    chosen: str


def hold_contest(
    rows: Rows,
    training: Ints,
    folds: Ints,
    balancings: Mapping[str, Balancing],
    params: Mapping[str, float],
    value: Callable[[Floats], float],
    higher_is_better: bool,
) -> Contest:
    """`folds` are those of the `training` rows. `balancings` has one entry for each learner."""
    y, weight = rows.y[training], rows.weight[training]

    def calibrated(members: list[tuple[float, Tuned, Balancing]]) -> Entry:
        margins = np.sum([share * tuned.margins for share, tuned, _ in members], axis=0)
        slope, intercepts = fit_scaling(margins, y, weight)
        scaled = [(slope * share, tuned, balancing) for share, tuned, balancing in members]
        return Entry(scaled, intercepts, slope * margins + intercepts)

    prior = rows[training].log_prior
    entries, curves = {"dummy": Entry([], prior, np.tile(prior, (len(y), 1)))}, {}
    with threadpool_limits(1, "blas"):  # faster on narrow tables, and the same on every machine
        for name, balancing in balancings.items():
            parts = [
                balancing.fold(rows, training[folds != one], training[folds == one]) for one in set(folds)
            ]
            if name == "logistic":
                tuned = tune_logistic(parts, params)
            else:
                start = np.mean([part.fitted.log_prior for part in parts], axis=0)
                tuned = tune_trees(parts, params, start, balancing.seed)
            entries[name] = calibrated([(1.0, tuned, balancing)])
            curves |= {name: tuned.curve} if tuned.curve else {}
        entries["blend"] = calibrated([*entries["logistic"].members, *entries["xgboost"].members])
    candidates = {
        name: Candidate(
            value(entry.scores),
            log_loss(entry.margins, y, weight),
            {key: one for _, tuned, _ in entry.members for key, one in tuned.settings.items()},
        )
        for name, entry in entries.items()
    }

    def standing(name: str) -> tuple[float, float]:
        one = candidates[name]
        return float(np.nan_to_num(-one.value if higher_is_better else one.value, nan=np.inf)), one.log_loss

    return Contest(entries, candidates, curves, min(list(entries)[1:], key=standing))
