"""Every figure of the predictions: by class, over all classes, and for guessing without a model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.analysis.binary.design import Scope
from cutline.analysis.multiclass import averages
from cutline.analysis.multiclass.averages import Measured
from cutline.analysis.multiclass.counting import ClassSummary, with_hard_ranking
from cutline.analysis.multiclass.design import under_design
from cutline.analysis.multiclass.result import Mistake, OneClass
from cutline.analysis.multiclass.terms import OVERALL, Terms
from cutline.core import special
from cutline.core.arrays import Floats
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate, estimate
from cutline.core.metrics import METRICS
from cutline.core.points import Points
from cutline.data.multiclass.source import ClassSource

RANKING = ("roc_auc", "average_precision")
MOST_MISTAKES = 10


@dataclass(frozen=True)
class ClassFigures:
    summary: ClassSummary
    points: list[Points]
    terms: Terms
    source: ClassSource

    @cached_property
    def classes(self) -> dict[str, OneClass]:
        matrix, confidence = self.summary.matrix, self.terms.policy.confidence
        names = ("precision", "recall", "f1", *(RANKING if self.summary.surveys else ()))
        return {
            name: OneClass(rows, at.counts.plain(), {m: estimate(METRICS[m], at, confidence) for m in names})
            for name, rows, at in zip(matrix.names, matrix.rows.tolist(), self.points, strict=True)
        }

    @cached_property
    def overall(self) -> dict[str, Measured]:
        """The figures that this data and policy allow."""
        summary, matrix, alpha = self.summary, self.summary.matrix, self.terms.policy.alpha
        found = {
            name: averages.mean_of_counts(metric, matrix, weights, alpha)
            for name, (metric, weights) in self._means.items()
        }
        found |= dict.fromkeys(("micro_f1", "accuracy"), averages.accuracy(matrix))
        found["mcc"] = averages.measured_mcc(matrix, alpha)
        if summary.surveys:
            found |= {name: averages.mean_of_rankings(self._each(name), alpha) for name in RANKING}
        if summary.are_probabilities and summary.log_loss:
            found["log_loss"] = Measured(summary.log_loss.value, summary.log_loss.of_losses())
        if self.terms.costs is not None:
            found |= averages.money(matrix, self.terms.costs)
        return (
            under_design(self.source, {Scope(): (matrix.names, found)})[Scope()]
            if summary.has_entities
            else found
        )

    def against_chance(self) -> Measured:
        if "roc_auc" in self.overall:
            return self.overall["roc_auc"]
        policy = self.terms.policy
        parts = [estimate(METRICS["roc_auc"], with_hard_ranking(at), policy.confidence) for at in self.points]
        return averages.mean_of_rankings(parts, policy.alpha)

    def metrics(self) -> dict[str, Estimate]:
        reasons = dict.fromkeys((*RANKING, "log_loss"), "no_scores")
        reasons |= {"mcc": "one_prediction", "savings": "free_baseline", "business_f1": "no_positives"}
        if self.summary.surveys:
            reasons["log_loss"] = "not_probabilities"
        found = {}
        for name, traits in OVERALL.items():
            if (one := self.overall.get(name)) and math.isfinite(one.value):
                found[name] = Estimate.within(
                    one.value, one.spread, self.terms.policy.confidence, traits.range
                )
            elif one or name in (*RANKING, "log_loss"):
                found[name] = Estimate(math.nan, reason=reasons[name])
        return found

    def baselines(self) -> dict[str, dict[str, float]]:
        """What guessing is expected to give: always one class, by the classes' shares, or evenly."""
        actual, costs = self.summary.matrix.counts.positives, self.terms.costs
        shares, places = actual / actual.sum(), np.arange(len(actual))
        guesses = {"majority": places == actual.argmax(), "stratified": shares}
        guesses["uniform"] = np.full(len(actual), 1 / len(actual))
        if costs is not None:
            guesses["cheapest"] = places == np.argmin(actual @ costs)
        return {name: self._guessing(guess.astype(np.float64), shares) for name, guess in guesses.items()}

    def costliest(self) -> list[Mistake]:
        """By cost where there are costs, and else by count."""
        matrix, costs = self.summary.matrix, self.terms.costs
        harm = (matrix.sums * (1 - np.eye(len(matrix.names)) if costs is None else costs)).ravel()
        cells = np.flatnonzero(harm >= np.sort(harm)[-MOST_MISTAKES:][0].clip(np.finfo(float).tiny))
        mistakes = []
        for cell in cells[np.argsort(-harm[cells], kind="stable")][:MOST_MISTAKES]:
            actual, predicted = (matrix.names[place] for place in divmod(cell, len(matrix.names)))
            cost = None if costs is None else float(harm[cell])
            mistakes.append(Mistake(actual, predicted, float(matrix.sums.flat[cell]), cost))
        return mistakes

    def confusion(self) -> dict[str, dict[str, float]]:
        matrix = self.summary.matrix
        names, is_whole = np.array(matrix.names, dtype=object), not (matrix.sums % 1).any()
        return {
            actual: dict(zip(names[row > 0].tolist(), row[row > 0].tolist(), strict=True))
            for actual, row in zip(names, matrix.sums.astype(np.int64 if is_whole else float), strict=True)
        }

    @property
    def _means(self) -> dict[str, tuple[str, Floats | None]]:
        """Each mean's metric and weights, `None` standing for the classes' rows."""
        equal = np.ones(len(self.points))
        means = {"macro_f1": ("f1", equal), "weighted_f1": ("f1", None), "macro_recall": ("recall", equal)}
        return means | (
            {"business_f1": ("f1", self.terms.weights)} if self.terms.policy.classes.weights else {}
        )

    def _each(self, metric: str) -> list[Estimate]:
        return [one.metrics[metric] for one in self.classes.values()]

    def _guessing(self, guess: Floats, shares: Floats) -> dict[str, float]:
        at = Points.of(Counts(*(g * s for g in (guess, 1 - guess) for s in (shares, 1 - shares))))
        found = {
            name: averages.weighted_mean(METRICS[metric].value(at), shares if weights is None else weights)
            for name, (metric, weights) in self._means.items()
        }
        found |= dict.fromkeys(("micro_f1", "accuracy"), float(guess @ shares))
        found |= {"roc_auc": 0.5, "average_precision": 1 / int(np.count_nonzero(shares))}
        loss = -float(special.xlogy(shares, guess).sum())
        found["log_loss"] = loss if math.isfinite(loss) else math.nan
        if self.terms.costs is not None:
            found["cost"] = float(self.summary.matrix.counts.positives @ self.terms.costs @ guess)
        return found
