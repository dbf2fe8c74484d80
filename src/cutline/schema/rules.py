"""Rules: how scores become actions."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutline.schema.records import are_parallel
from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Values
from cutline.stats.costs import COSTS, CostTerms
from cutline.stats.cuts import ScoreScale, mirrored_scale
from cutline.stats.rows import Cases

RuleName: TypeAlias = Literal["score", "expected-loss"]


@dataclass(frozen=True)
class Calibrator:
    """Log-odds that run in straight lines between `knots`, and stay level beyond the outer ones."""

    scale: ScoreScale  # on which scores meet the knots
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

    def mirrored(self) -> "Calibrator":
        knots = [0.0 - knot for knot in self.knots[::-1]]
        return Calibrator(mirrored_scale(self.scale), knots, self.log_odds[::-1])


def on_scale(score: ArrayLike, scale: str) -> Floats:
    """Scores at or past the ends of the scale become infinite."""
    values = np.asarray(score, dtype=np.float64)
    if scale == "linear":
        return values
    if scale == "negated_logit":
        return -on_scale(-values, "logit")
    values = np.clip(values, 0, 1 if scale == "logit" else np.inf)
    with np.errstate(divide="ignore"):
        straight: Floats = np.log(values / (1 - values) if scale == "logit" else values)
    return straight


@dataclass(frozen=True)
class Rule:
    """Flags the rows whose score reaches `threshold`. Other rules rank the rows by something else."""

    name: ClassVar[RuleName] = "score"
    roles: ClassVar[tuple[str, ...]] = ()  # what it reads beside the score
    needs_calibrator: ClassVar[bool] = False
    keeps_scores: ClassVar[bool] = True  # whether the threshold is in the score's own units

    threshold: float = math.nan  # until one is picked
    calibrator: Calibrator | None = None
    # `None` where there are only two actions. No value reaches an infinite one, which blocks nothing.
    block_threshold: float | None = field(default=None, kw_only=True)
    flags_low: bool = field(default=False, kw_only=True)  # whether it acts at or below its thresholds

    def values(self, score: Floats, *costs: Values) -> Floats:
        """What the threshold applies to. `costs` are in the order of `CostTerms`."""
        return score

    def ranked(self, cases: Cases) -> Cases:
        """With `values` in place of the scores."""
        values = self.values(cases.score, *cases.cost_terms)
        if values is cases.score:
            return cases
        return replace(cases, score=values, model_score=cases.score, is_negated=False)

    def flagged(self, cases: Cases) -> Bools:
        return self.reaches(self.ranked(cases).score, self.threshold)

    def reaches(self, values: Floats, threshold: float) -> Bools:
        """Compared at the precision of the values, as `Cases.flagged` does."""
        if math.isinf(threshold):
            return np.zeros(len(values), np.bool_)
        return values <= float(threshold) if self.flags_low else values >= float(threshold)

    def actions(self, values: Floats) -> NDArray[np.str_]:
        """What becomes of each of the `values`.

        >>> Rule(0.2, block_threshold=0.9).actions(np.array([0.1, 0.2, 0.9])).tolist()
        ['allow', 'review', 'block']
        """
        edge = math.inf if self.block_threshold is None else self.block_threshold
        return np.select(
            [self.reaches(values, one) for one in (edge, self.threshold)], ["block", "review"], "allow"
        )

    def break_even(self, fixed: CostTerms) -> float | None:
        """The threshold at which flagging just pays, if the rule knows it. `fixed` leaves columns out."""
        return None


@dataclass(frozen=True)
class ExpectedLossRule(Rule):
    """Bayes' minimum-risk rule: ranks each case by what flagging it is expected to save."""

    name = "expected-loss"
    roles = COSTS
    needs_calibrator = True
    keeps_scores = False

    def values(self, score: Floats, *costs: Values) -> Floats:
        """The expected saving, plus those costs of an alert that are one number, which keeps it positive.

        Without a calibrator the scores are taken to be probabilities.
        """
        terms = CostTerms(*costs)
        at_stake = terms.fn_cost if terms.recovered is None else terms.recovered * terms.fn_cost
        loss: Floats = (self.calibrator(score) if self.calibrator else score) * (at_stake + terms.fp_cost)
        for cost in (terms.fp_cost, terms.per_alert):
            loss = loss - cost if np.ndim(cost) else loss
        return loss

    def break_even(self, fixed: CostTerms) -> float | None:
        return float((fixed.fp_cost or 0) + (fixed.per_alert or 0))


RULES: dict[RuleName, type[Rule]] = {rule.name: rule for rule in (Rule, ExpectedLossRule)}
