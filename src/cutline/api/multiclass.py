"""`cutline multiclass`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from cutline.api.command import command
from cutline.api.options import GateOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.gate import conclude, refuse_unjudged
from cutline.evaluate.multiclass import evaluate_classes
from cutline.io.arguments import (
    Scores,
    by_name,
    checked_threshold,
    declared_classes,
    listed,
    named_by_role,
    reading_of,
    roles_of,
    scores_by_class,
)
from cutline.io.classes import ClassOutput, load_classes
from cutline.io.opening import is_name
from cutline.io.policy import partial_policy, policy_of
from cutline.io.roles import Column, Data
from cutline.language.catalog import Translator
from cutline.language.numbers import parse_number
from cutline.schema.multiclass import MulticlassResult
from cutline.schema.policy import Policy
from cutline.tasks.multiclass import MulticlassTask


class MulticlassOptions(GateOptions, total=False):
    weight: Column
    weights_are_counts: bool
    time: Column
    entity: Column
    min_recall: float | None
    min_precision: float | None
    max_alerts_per_day: float | None
    max_flagged_share: float | None
    fp_cost: float | None
    fn_cost: float | None
    optimize: str | None
    beta: float | None


@command
def multiclass(
    data: Data = None,
    *,
    label: Column,
    predicted: Column = None,
    score: Scores = None,
    classes: Sequence[Any] | None = None,
    class_weight: Sequence[str] | Mapping[Any, float] | None = None,
    class_cost: Sequence[str] | Mapping[Any, Mapping[Any, float]] | None = None,
    positive: object = None,
    threshold: float | None = None,
    validation: Data = None,
    by: Sequence[str] | str | None = None,
    **options: Unpack[MulticlassOptions],
) -> Report[MulticlassResult]:
    """Is this model of several classes useful, which classes does it confuse, and may it ship?

    `score` has a column for each class, matched by name. The columns of a bare matrix, such as that of
    `predict_proba`, are named by `classes`. With scores, the class `positive` gets a threshold of its own.
    """
    policy = _with_classes(policy_of(options), class_weight, class_cost)
    refuse_unjudged(policy, "multiclass", *MulticlassTask.sections)
    declared, reading, roles = (
        declared_classes(classes),
        reading_of(options),
        roles_of(options, policy, by, label=label),
    )
    output = ClassOutput(predicted, scores_by_class(score, declared))
    main, earlier = load_classes(data, roles, {"": output}, declared, reading), None
    if validation is not None:
        named = ClassOutput(
            predicted if predicted is None or is_name(predicted) else "predicted",
            {name: column if is_name(column) else name for name, column in output.scores.items()},
        )
        picking = replace(named_by_role(roles), by=tuple(policy.require_each))
        earlier = load_classes(
            validation, picking, {"": named}, declared, reading.for_other_rows(main.origin.formats)
        )
    result = evaluate_classes(main, policy, positive, checked_threshold(threshold), earlier)
    return Report(conclude(with_repeats_told(result), options.get("approved_by")))


def _with_classes(policy: Policy, weights: Any, costs: Any) -> Policy:
    """Lays `cat=3` and `cat:dog=10` over the policy's own."""
    if not isinstance(costs, Mapping):
        priced, costs = _numbers(costs, "class_cost"), {}
        for pair, cost in priced.items():
            if pair.count(":") != 1:
                raise InputError("multiclass.error.bad_class_cost", text=pair)
            actual, predicted = pair.split(":")
            costs.setdefault(actual, {})[predicted] = cost
    plain = {"weights": weights if isinstance(weights, Mapping) else _numbers(weights, "class_weight")}
    extra = partial_policy({"classes": plain | {"cost": costs}}, Translator()("policy.options")).classes
    own = policy.classes
    prices = {name: own.cost.get(name, {}) | extra.cost.get(name, {}) for name in own.cost | extra.cost}
    return replace(policy, classes=replace(own, weights=own.weights | extra.weights, cost=prices))


def _numbers(written: Any, option: str) -> dict[str, float]:
    numbers = []
    for text in listed(written):
        try:
            name, number = str(text).rsplit("=", 1)
            numbers.append((name, parse_number(number)))
        except ValueError:
            raise InputError(f"multiclass.error.bad_{option}", text=text) from None
    return by_name(numbers, Translator()("policy.options"))
