"""`cutline check`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, Unpack

from cutline.api.command import command
from cutline.api.options import DiagnosingOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.check import evaluate_decision
from cutline.evaluate.decision import decide_by_rule
from cutline.evaluate.gate import binary_policy, conclude
from cutline.io.arguments import checked_threshold, listed, reading_of, roles_of
from cutline.io.roles import Column, Data
from cutline.models.check import inputs_used, load_sources, own_threshold, with_importance
from cutline.models.stress import with_stress
from cutline.schema.check import CheckResult
from cutline.schema.rules import RULES


@command
def check(
    data: Data = None,
    *,
    label: Column,
    score: Column = None,
    predicted: Column = None,
    threshold: float | None = None,
    validation: Data = None,
    rule: Literal["score", "expected-loss"] | None = None,
    by: Sequence[str] | str | None = None,
    top: Sequence[str | int] | str | int | None = None,
    what_if_rate: Sequence[float] | float | None = None,
    what_if_cost_ratio: Sequence[float] | float | None = None,
    model: Any = None,
    features: Sequence[str] | None = None,
    stress: Data = None,
    **options: Unpack[DiagnosingOptions],
) -> Report[CheckResult]:
    """Is this binary model useful, where is its threshold, may it ship, and where does it err?

    `data` is a path, a data frame or a dict of columns. Columns are named, or given as arrays.
    `threshold` is judged as it is. Otherwise one is picked on `validation`, or on `data` itself by
    methods that stay valid in spite of that. With `rule="expected-loss"` it applies to each row's
    calibrated probability times its cost.

    A fitted `model` adds importance and the policy's stress rules, and scores the rows if `score` is
    not given. One that has a threshold of its own is judged at it. `features` names its columns, where it
    does not know them. `stress` holds changed rows that are already scored.
    """
    policy, fixed = binary_policy(options, "check"), checked_threshold(threshold, predicted)
    rates, ratios = _scenarios(what_if_rate, "rate", 1), _scenarios(what_if_cost_ratio, "cost_ratio", 1e9)
    roles = roles_of(options, policy, by, label=label, score=score, predicted=predicted)
    source, earlier, fitted = load_sources(data, validation, roles, options, model, features)
    if (
        fixed is None
        and score is None
        and RULES[rule or "score"].keeps_scores
        and not options.get("optimize")
    ):
        fixed = own_threshold(model, fitted)
    ruling = decide_by_rule(
        rule or "score", source, policy, threshold=fixed, validation=earlier, scored=predicted is None
    )
    sizes = [str(size) for size in listed(top)] or ["1%"]
    result = evaluate_decision(
        ruling, top=sizes, by=roles.by, rates=rates, cost_ratios=ratios, uses=inputs_used(fitted)
    )
    result = replace(result, weights_are_counts=roles.weights_are_counts)
    result = with_stress(result, ruling, fitted, stress, roles, reading_of(options))
    result = with_importance(result, fitted)
    return Report(conclude(with_repeats_told(result), options.get("approved_by")))


def _scenarios(given: Any, option: str, limit: float) -> list[float]:
    for value in listed(given):
        if not (isinstance(value, Real) and 0 < float(value) < limit):
            raise InputError(f"what_if.error.{option}", value=value)
    return [float(value) for value in listed(given)]
