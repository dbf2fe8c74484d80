"""Rules: how scores become actions."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutline.schema.records import are_parallel
from cutline.schema.sql import Sql, case, number, string
from cutline.stats import special
from cutline.stats.arrays import BLOCK_ROWS, Bools, Floats, Values, blocks
from cutline.stats.costs import COSTS, CostTerms
from cutline.stats.cuts import ScoreScale, mirrored_scale, shortest_decimal
from cutline.stats.rows import Cases

RuleName: TypeAlias = Literal["score", "expected-loss"]
LOG_ODDS_SLACK = 0.01  # that a threshold may lose by being short; no calibrator is nearly that exact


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
        if np.ndim(score) == 1 and len(scores := np.asarray(score)) > BLOCK_ROWS:
            return np.concatenate([self(scores[rows]) for rows in blocks(len(scores))])
        with np.errstate(over="ignore"):  # over twice as fast as SciPy's `expit`
            odds_against: Floats = np.exp(-np.interp(on_scale(score, self.scale), self.knots, self.log_odds))
        return 1 / (1 + odds_against)

    def threshold_for(self, probability: float) -> float | None:
        """A short number from which scores stand for at least this probability; `None` if none does.

        >>> Calibrator("linear", [0, 10], [-2, 2]).threshold_for(0.5)
        5.0
        """
        wanted = float(special.logit(probability))
        if wanted > self.log_odds[-1]:
            return None
        places = np.interp([wanted - LOG_ODDS_SLACK, wanted], self.log_odds, self.knots)
        if wanted <= self.log_odds[0] and self.scale != "linear":  # so do all lower scores, seen or not
            places[:] = -np.inf
        below, cut = _off_scale(places, self.scale).tolist()
        return shortest_decimal(below, cut) if below < cut else float(cut)

    def to_sql(self, score: Sql) -> Sql:
        """The same arithmetic, step by step, so that it rounds alike."""
        knots, log_odds, place = self.knots, self.log_odds, score
        ends = []  # where a logarithm is undefined
        if self.scale != "linear":
            place = Sql(f"LN({score})" if self.scale == "log" else f"LN({score} / (1 - {score}))")
            ends = [(f"{score} <= 0", number(log_odds[0]))]
            ends += [(f"{score} >= 1", number(log_odds[-1]))] * (self.scale != "log")
        pieces = [
            (f"{place} < {number(right)}", (high - low) / (right - left) * (place - left) + low)
            for (left, low), (right, high) in pairwise(zip(knots, log_odds, strict=True))
            if right > left
        ]
        first = f"{place} < {number(knots[0])}", number(log_odds[0])
        return Sql(f"(1e0 / (1 + EXP(-{case([*ends, first, *pieces], number(log_odds[-1]))})))")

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


def _off_scale(places: Floats, scale: str) -> Floats:
    if scale == "linear":
        return places
    scores: Floats = np.exp(places) if scale == "log" else special.expit(places) - (scale == "negated_logit")
    return scores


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
    single_precision: bool = field(default=False, kw_only=True)  # of the values that it was made for

    def values(self, score: Floats, *costs: Values) -> Floats:
        """What the threshold applies to. `costs` are in the order of `CostTerms`."""
        return score

    def ranked(self, cases: Cases) -> Cases:
        """With `values` in place of the scores."""
        values = self.values(cases.score, *cases.cost_terms)
        if values is cases.score:
            return cases
        return replace(
            cases, score=values, model_score=cases.score, is_negated=False, model_is_negated=cases.is_negated
        )

    def flagged(self, cases: Cases) -> Bools:
        return self.reaches(self.ranked(cases).score, self.threshold)

    def reaches(self, values: Floats, threshold: float) -> Bools:
        """Compared at the precision of the values, as `Cases.flagged` does."""
        if math.isinf(threshold):
            return np.zeros(len(values), np.bool_)
        return values <= self._edge(threshold) if self.flags_low else values >= self._edge(threshold)

    def _edge(self, threshold: float) -> float:
        """In single precision 0.7 is 0.69999999, and reaches 0.7. It must still, once widened or printed."""
        if not (self.single_precision and abs(threshold) < float(np.finfo(np.float32).max)):
            return float(threshold)
        single = np.float32(threshold)
        return (max if self.flags_low else min)(float(threshold), float(single), float(str(single)))

    def actions(self, values: Floats) -> NDArray[np.str_]:
        """What becomes of each of the `values`.

        >>> Rule(0.2, block_threshold=0.9).actions(np.array([0.1, 0.2, 0.9])).tolist()
        ['allow', 'review', 'block']
        """
        edge = math.inf if self.block_threshold is None else self.block_threshold
        return np.select(
            [self.reaches(values, one) for one in (edge, self.threshold)], ["block", "review"], "allow"
        )

    def columns(self, score: Floats, *costs: Values) -> dict[str, NDArray[Any]]:
        """What `predict` adds to the rows."""
        values = self.values(score, *costs)
        added: dict[str, NDArray[Any]] = {} if self.keeps_scores else {self.name.replace("-", "_"): values}
        added["flagged"] = self.reaches(values, self.threshold).astype(np.int8)
        return added if self.block_threshold is None else added | {"action": self.actions(values)}

    def to_sql(self, score: Sql, *costs: Sql | float | None) -> Sql:
        """The last of `columns`, or NULL for a row whose score or cost is missing or out of range.

        >>> print(Rule(600, flags_low=True).to_sql(Sql("points")))  # doctest: +ELLIPSIS
        CASE WHEN +points BETWEEN ... THEN CASE WHEN points <= 600 THEN 1 ELSE 0 END END
        """
        ranges = [score.between()] + [
            cost.between(0, 1) if role == "recovered" else cost.between(0)
            for role, cost in zip(self.roles, costs, strict=True)
            if isinstance(cost, Sql)
        ]
        steps, otherwise = [(self.threshold, "1")], "0"
        if self.block_threshold is not None:
            steps = [(self.block_threshold, string("block")), (self.threshold, string("review"))]
            otherwise = string("allow")
        values, sign = self._values_in_sql(score, *costs), "<=" if self.flags_low else ">="
        reached = [
            (f"{values} {sign} {number(self._edge(at))}", act) for at, act in steps if math.isfinite(at)
        ]
        return case([(" AND ".join(ranges), case(reached, otherwise))])

    def _values_in_sql(self, score: Sql, *costs: Sql | float | None) -> Sql:
        return score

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
        loss: Floats = _expected_loss(self.calibrator(score) if self.calibrator else score, CostTerms(*costs))
        return loss

    def _values_in_sql(self, score: Sql, *costs: Sql | float | None) -> Sql:
        wide = CostTerms(*(cost.as_double() if isinstance(cost, Sql) else cost for cost in costs))
        probability = self.calibrator.to_sql(score.as_double()) if self.calibrator else score.as_double()
        loss: Sql = _expected_loss(probability, wide)
        return loss

    def break_even(self, fixed: CostTerms) -> float | None:
        return float((fixed.fp_cost or 0) + (fixed.per_alert or 0))


def _expected_loss(probability: Values, terms: CostTerms) -> Values:
    """Of arrays, or of SQL."""
    at_stake = terms.fn_cost if terms.recovered is None else terms.recovered * terms.fn_cost
    loss = probability * (at_stake + terms.fp_cost)
    for cost in (terms.fp_cost, terms.per_alert):
        loss = loss - cost if np.ndim(cost) else loss
    return loss


RULES: dict[RuleName, type[Rule]] = {rule.name: rule for rule in (Rule, ExpectedLossRule)}
