"""Chooses among the candidates, and brings the choice up to date where time has moved on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from cutline.schema.train import Candidate
from cutline.stats.arrays import Floats, Ints
from cutline.train.calibration import fit_scaling, log_loss
from cutline.train.candidates import FittedCandidate
from cutline.train.learners import FittingRows
from cutline.train.predictor import Formula, Predictor, probabilities

MOVED_P = 0.01


@dataclass(frozen=True)
class Choice:
    name: str
    predictor: Predictor  # fitted on the training part
    candidates: dict[str, Candidate]
    chosen_on: Literal["train", "validation"] = "train"
    calibrated_on: Literal["train", "validation"] = "train"


@dataclass(frozen=True)
class Jury:
    entries: Mapping[str, FittedCandidate]
    rows: FittingRows
    training: Ints
    formula: Formula  # names the classes and the features
    measure_on: Callable[[Ints], Callable[[Floats], float]]  # from some rows to the metric of their scores
    higher_is_better: bool

    def choose(self) -> Choice:
        name, candidates = self._compare({n: one.margins for n, one in self.entries.items()}, self.training)
        return Choice(name, self._fitted(name), candidates)

    def update(self, choice: Choice, validation: Ints, *, may_switch: bool) -> Choice:
        """Where later rows reject the calibration, the training part is no guide to what comes next.

        Calibrating again keeps the ranking, and so the threshold's headroom. Switching models would not.
        """
        later = self.rows[validation]
        updated, p = _recalibrated(choice.predictor, later)
        if p > MOVED_P:
            return choice
        if not may_switch:
            return replace(choice, predictor=updated, calibrated_on="validation")
        predictors = {
            name: updated if name == choice.name else _recalibrated(self._fitted(name), later)[0]
            for name in self.entries
        }
        name, candidates = self._compare(
            {n: one.margins(later.X) for n, one in predictors.items()}, validation
        )
        return Choice(name, predictors[name], candidates, "validation", "validation")

    def _fitted(self, name: str) -> Predictor:
        return self.entries[name].fitted(self.rows, self.training, self.formula)

    def _compare(self, margins: Mapping[str, Floats], places: Ints) -> tuple[str, dict[str, Candidate]]:
        """The log loss breaks ties. The dummy is there to be compared with, and is never chosen."""
        measure, y, weight = self.measure_on(places), self.rows.y[places], self.rows.weight[places]
        candidates = {
            name: Candidate(
                measure(probabilities(one)), log_loss(one, y, weight), self.entries[name].settings
            )
            for name, one in margins.items()
        }

        def standing(name: str) -> tuple[float, float]:
            one = candidates[name]
            value = -one.value if self.higher_is_better else one.value
            return float(np.nan_to_num(value, nan=np.inf)), one.log_loss

        return min((name for name in candidates if name != "dummy"), key=standing), candidates


def _recalibrated(predictor: Predictor, rows: FittingRows) -> tuple[Predictor, float]:
    """Also the likelihood-ratio test's p-value for the calibration as it was."""
    margins, formula = predictor.margins(rows.X), predictor.formula
    slope, shift = fit_scaling(margins, rows.y, rows.weight)
    before, after = (log_loss(one, rows.y, rows.weight) for one in (margins, slope * margins + shift))
    witnesses = rows.weight.sum() ** 2 / (rows.weight @ rows.weight)
    formula = replace(
        formula,
        intercepts=(slope * np.array(formula.intercepts) + shift).tolist(),
        coefficients=(slope * np.array(formula.coefficients)).tolist(),
        tree_weight=slope * formula.tree_weight,
    )
    p = special.chdtrc(len(formula.classes), 2 * witnesses * max(before - after, 0))
    return Predictor(formula, predictor.trees), float(p)
