"""`cutline check`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from cutline.analysis.check_result import CheckResult, describe
from cutline.analysis.decision import decide
from cutline.analysis.explanation import explain
from cutline.analysis.gate import conclude
from cutline.commands.binary_input import checked_threshold, load_validation, roles_of
from cutline.commands.command import command
from cutline.commands.options import BinaryOptions, listed, reading_of
from cutline.commands.policy_input import policy_of
from cutline.commands.report import Report
from cutline.data.load import load
from cutline.data.roles import Column, Data


@command
def check(
    data: Data = None,
    *,
    label: Column,
    score: Column = None,
    predicted: Column = None,
    threshold: float | None = None,
    validation: Data = None,
    by: Sequence[str] | str | None = None,
    top: Sequence[str | int] | str | int | None = None,
    **options: Unpack[BinaryOptions],
) -> Report[CheckResult]:
    """Is this binary model useful, where is its threshold, may it ship, and where does it err?

    `data` is a path, a data frame or a dict of columns. Columns are named, or given as arrays.
    `threshold` is judged as it is. Otherwise one is picked on `validation`, or on `data` itself by
    methods that stay valid in spite of that.
    """
    policy, fixed = policy_of(options), checked_threshold(threshold, predicted)
    roles = roles_of(options, policy, by, label=label, score=score, predicted=predicted)
    source = load(data, roles, reading_of(options))
    earlier = load_validation(validation, roles, options)
    decision = decide(source, policy, threshold=fixed, validation=earlier, scored=predicted is None)
    explanation, findings = explain(source, earlier, decision)
    result = replace(
        describe(source, decision, [str(size) for size in listed(top)] or ["1%"], roles.by),
        explanation=explanation,
        findings=findings,
        validation=earlier.origin if earlier else None,
        weights_are_counts=roles.weights_are_counts,
    )
    return Report(conclude(result, options.get("approved_by")))
