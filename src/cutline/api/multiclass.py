"""`cutline multiclass`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cutline.api.command import command
from cutline.api.options import GateOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.gate import conclude
from cutline.evaluate.multiclass import assess
from cutline.io.arguments import (
    Scores,
    by_name,
    checked_threshold,
    groups_of,
    listed,
    named_by_role,
    reading_of,
    score_columns,
)
from cutline.io.classes import load_classes
from cutline.io.opening import is_name
from cutline.io.policy import partial_policy, policy_of, refuse_unused
from cutline.io.roles import Column, Data, Roles
from cutline.language.catalog import Translator
from cutline.language.numbers import parse_number
from cutline.schema.multiclass import MulticlassResult
from cutline.schema.policy import Policy


class MulticlassOptions(GateOptions, total=False):
    weight: Column
    weights_are_counts: bool
    entity: Column
    min_recall: float | None
    min_precision: float | None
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
    refuse_unused(policy, "multiclass", "classes", "cost")
    declared = [] if classes is None else [str(name) for name in np.atleast_1d(np.asarray(classes, object))]
    scores, reading = _by_class(score, declared), reading_of(options)
    groups, group_values = groups_of(by)
    roles = Roles(
        label,
        predicted=predicted,
        weight=options.get("weight"),
        weights_are_counts=options.get("weights_are_counts", False),
        entity=options.get("entity"),
        by=groups,
        by_values=group_values,
    )
    source, earlier = load_classes(data, roles, scores, declared, reading), None
    if validation is not None:
        named = {name: column if is_name(column) else name for name, column in scores.items()}
        earlier = load_classes(
            validation,
            replace(named_by_role(roles), by=()),
            named,
            declared,
            reading.for_other_rows(source.origin.formats),
        )
    result = assess(source, policy, positive, checked_threshold(threshold), earlier)
    return Report(conclude(with_repeats_told(result), options.get("approved_by")))


def _by_class(score: Scores, declared: list[str]) -> dict[str, Column]:
    columns = score_columns(score)
    names = [name for name, _ in columns if name is not None]
    if len(names) < len(columns):
        if len(declared) != len(columns):
            raise InputError("multiclass.error.unnamed_scores", count=len(columns))
        names = declared
    if len(set(names)) < len(names):
        raise InputError("multiclass.error.two_columns", columns=[n for n in names if names.count(n) > 1])
    return {name: column for name, (_, column) in zip(names, columns, strict=True)}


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
