"""Model selection, and the chosen model's rule and threshold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from scipy import special

from cutline.errors import InputError
from cutline.evaluate.decision import CostColumns, Ruling, decide, decide_by_rule
from cutline.evaluate.threshold.break_even import is_clearly_cheaper
from cutline.evaluate.threshold.search import pick_threshold
from cutline.io.dataset import Dataset
from cutline.models.jackknife import JackknifeBlocks, class_values
from cutline.schema.check import Basis, Selection
from cutline.schema.policy import Policy
from cutline.schema.rules import RULES, RuleName
from cutline.schema.run import ModelParameters
from cutline.schema.train import CandidateResult
from cutline.stats.arrays import Floats, Ints
from cutline.stats.costs import CostMatrix
from cutline.stats.metrics import METRICS
from cutline.stats.rows import Cases
from cutline.stats.stability import ScoreReference
from cutline.tasks.binary import BinaryTask, gather
from cutline.training.learners import EncodedRows, FittedCandidate, log_loss, platt_scaling
from cutline.training.predictor import Predictor, probabilities

# Strict, since the validation part has fewer rows to calibrate on than the training part.
MISCALIBRATED_P = 0.01

# From no adjustment to equal priors; few, so that picking one flatters little.
PRIOR_POWERS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class SelectedModel:
    name: str
    predictor: Predictor  # fitted on the training part
    candidates: dict[str, CandidateResult]
    chosen_on: Literal["train", "validation"] = "train"
    calibrated_on: Literal["train", "validation"] = "train"


@dataclass(frozen=True)
class ModelSelector:
    """Compares the candidates on their out-of-fold scores."""

    fitted: Mapping[str, FittedCandidate]
    rows: EncodedRows
    training: Ints
    parameters: ModelParameters  # names the classes and the features
    measure_on: Callable[[Ints], Callable[[Floats], float]]  # from some rows to the metric of their scores
    higher_is_better: bool

    def choose(self) -> SelectedModel:
        name, candidates = self._compare({n: one.margins for n, one in self.fitted.items()}, self.training)
        return SelectedModel(name, self._refit(name), candidates)

    def update(self, choice: SelectedModel, validation: Ints, *, may_switch: bool) -> SelectedModel:
        """Where later rows reject the calibration, the training part is no guide to what comes next.

        Calibrating again keeps the ranking, and so the threshold's headroom. Switching models would not.
        """
        later = self.rows[validation]
        updated, p = _recalibrated(choice.predictor, later)
        if p > MISCALIBRATED_P:
            return choice
        if not may_switch:
            return replace(choice, predictor=updated, calibrated_on="validation")
        predictors = {
            name: updated if name == choice.name else _recalibrated(self._refit(name), later)[0]
            for name in self.fitted
        }
        name, candidates = self._compare(
            {n: one.margins(later.X) for n, one in predictors.items()}, validation
        )
        return SelectedModel(name, predictors[name], candidates, "validation", "validation")

    def _refit(self, name: str) -> Predictor:
        return self.fitted[name].refit(self.rows, self.training, self.parameters)

    def _compare(self, margins: Mapping[str, Floats], places: Ints) -> tuple[str, dict[str, CandidateResult]]:
        """The log loss breaks ties. The dummy is there to be compared with, and is never chosen."""
        measure, y, weight = self.measure_on(places), self.rows.y[places], self.rows.weight[places]
        candidates = {
            name: CandidateResult(
                measure(probabilities(one)), log_loss(one, y, weight), self.fitted[name].settings
            )
            for name, one in margins.items()
        }

        def sort_key(name: str) -> tuple[float, float]:
            one = candidates[name]
            value = -one.value if self.higher_is_better else one.value
            return float(np.nan_to_num(value, nan=np.inf)), one.log_loss

        return min((name for name in candidates if name != "dummy"), key=sort_key), candidates


def _recalibrated(predictor: Predictor, rows: EncodedRows) -> tuple[Predictor, float]:
    """Logistic recalibration, and the likelihood-ratio test of slope 1 and intercept 0 (Cox 1958).

    Scaling the deviance by Kish's effective sample size is our own allowance for weights.
    """
    margins, parameters = predictor.margins(rows.X), predictor.parameters
    slope, shift = platt_scaling(margins, rows.y, rows.weight)
    before, after = (log_loss(one, rows.y, rows.weight) for one in (margins, slope * margins + shift))
    effective_size = rows.weight.sum() ** 2 / (rows.weight @ rows.weight)
    parameters = replace(
        parameters,
        intercepts=(slope * np.array(parameters.intercepts) + shift).tolist(),
        coefficients=(slope * np.array(parameters.coefficients)).tolist(),
        tree_weight=slope * parameters.tree_weight,
    )
    p = special.chdtrc(len(parameters.classes), 2 * effective_size * max(before - after, 0))
    return Predictor(parameters, predictor.trees), float(p)


def binary_metric(
    source: Dataset[Cases], score: Floats, name: str, policy: Policy, rules: list[RuleName], growth: float
) -> float:
    """The metric at the threshold that the policy would pick, under the best of the `rules`."""
    values, rescored = [], source.map_cases(lambda cases: replace(cases, score=score))
    for rule in _usable(rules, source):
        evidence = BinaryTask(policy, asked=[name]).gather(rescored.map_cases(RULES[rule]().ranked))
        evidence = replace(evidence, reference=ScoreReference([], []))  # PSI has no say in a threshold
        metric = evidence.usable(name)
        index = 0
        if metric.best_at != "any":
            pick = pick_threshold(evidence, growth)
            # Break-even rests on a calibrator, whose fit is no part of how well a candidate ranks.
            index = pick.optimum.bagged if pick.optimum and pick.basis == "optimum" else pick.index
        at = evidence.at(index)
        values.append(float(metric.value(at)))
        if name == "cost" and at.money and not policy.require:
            values.append(float(at.money.baselines[0]))  # flagging nothing
    return (max if metric.higher_is_better else min)(values)


def best_adjustment(actual: Ints, scores: Floats, weight: Floats, name: str) -> tuple[float, Floats]:
    """The metric, and the factors on each class's probability that reach it.

    Picking the likeliest class starves the rare ones, which macro F1 counts in full. So probabilities are
    divided by a power of the class prior: post-hoc logit adjustment (Menon et al. 2021, arXiv:2007.07314).
    """
    sizes, blocks, tried = np.bincount(actual, weight, scores.shape[1]), JackknifeBlocks.whole(weight), []
    for power in PRIOR_POWERS if name == "macro_f1" else PRIOR_POWERS[:1]:
        factors = (sizes.max() / sizes) ** power
        predicted = (scores * factors).argmax(axis=1)
        tried.append((float(class_values(name, actual, predicted, blocks)[0]), factors))
    return max(tried, key=lambda one: one[0])


def choose_rule(
    validation: Dataset[Cases], policy: Policy, rules: list[RuleName]
) -> tuple[RuleName, dict[str, float]]:
    """The rule that meets the policy better on validation or, where they are level, costs less there."""
    if len(rules := _usable(rules, validation)) < 2:
        return rules[0], {}
    sort_keys: dict[RuleName, tuple[int, float]] = {}
    for rule in rules:
        decision = ruling_of(rule, validation, validation, policy).decision
        cost = float(METRICS["cost"].value(decision.evidence.at(decision.index)))
        sort_keys[rule] = get_args(Basis).index(decision.selection.basis or "optimum"), cost
    return min(sort_keys, key=sort_keys.__getitem__), {rule: cost for rule, (_, cost) in sort_keys.items()}


def _usable(rules: list[RuleName], source: Dataset[Cases]) -> list[RuleName]:
    """A cost column that gives the label away rules out the expected loss, unless that was asked for."""
    try:
        if len(rules) > 1:
            CostColumns.checked(source)
    except InputError:
        return ["score"]
    return rules


def ruling_of(rule: RuleName, test: Dataset[Cases], validation: Dataset[Cases], policy: Policy) -> Ruling:
    """The scores are calibrated, so with fixed costs the break-even point stands unless clearly beaten."""
    ruling = decide_by_rule(rule, test, policy, validation=validation, held_out=True)
    picked = ruling.decision
    only_cost = (picked.selection.basis, picked.selection.objective) == ("optimum", "cost")
    if not only_cost or policy.cost.has_column:
        return ruling
    even = float(f"{CostMatrix.of(*policy.cost.terms).break_even:.4g}")
    both = gather(validation, policy, [even, picked.threshold])
    if is_clearly_cheaper(both, both.index(picked.threshold), both.index(even)):
        return ruling
    at_even = decide(test, policy, threshold=even)
    selection = Selection("validation", objective="cost")
    return replace(
        ruling,
        rule=replace(ruling.rule, threshold=even),
        decision=replace(at_even, selection=selection, validation=both),
    )
