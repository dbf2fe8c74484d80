"""`cutline compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from cutline.api.command import command
from cutline.api.options import DiagnosingOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.compare.run import contrast
from cutline.evaluate.gate import conclude
from cutline.io.arguments import Scores, checked_threshold, named_by_role, named_models, reading_of, roles_of
from cutline.io.binary import Rivals, load_rivals
from cutline.io.opening import is_name
from cutline.io.policy import Margins, policy_of, refuse_unused, with_margins
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.schema.compare import CompareResult

MOST_MODELS = 20


@command
def compare(
    data: Data = None,
    *,
    label: Column,
    score: Scores,
    metric: str | None = None,
    margin: Margins = None,
    threshold: Sequence[float] | float | None = None,
    validation: Data = None,
    by: Sequence[str] | str | None = None,
    **options: Unpack[DiagnosingOptions],
) -> Report[CompareResult]:
    """Is the challenger better than the incumbent?

    `score` is two or more columns, the incumbent's first: names, a list of arrays, or a dict of them.
    Each model gets its threshold as in `check`. `threshold` gives one for all, or one for each.
    """
    policy, models = with_margins(policy_of(options), margin), named_models(score)
    refuse_unused(policy, "compare", "require_each", "cost", "tiers", "margin")
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError("compare.error.models", count=len(models), most=MOST_MODELS)
    given = [checked_threshold(one) for one in list(np.ravel(np.array(threshold, object))) or [None]]
    if len(given) not in (1, len(models)):
        raise InputError("compare.error.thresholds", given=len(given), models=len(models))
    roles = roles_of(options, policy, by, label=label)
    rivals = load_rivals(data, roles, models, reading_of(options))
    picking = replace(roles, by=tuple(policy.require_each))
    earlier = None
    if validation is not None:
        reading = reading_of(options).for_other_rows(rivals.source.origin.formats)
        earlier = _load_validation(validation, picking, models, reading)
    result = contrast(rivals, policy, given * (len(models) // len(given)), earlier, metric, roles.by)
    return Report(conclude(with_repeats_told(result), options.get("approved_by")))


def _load_validation(
    validation: Data, roles: Roles, models: Mapping[str, Column], reading: Reading
) -> Rivals:
    """It has a column named like each model, or is a pair of labels and scores like the main ones."""
    roles, scores = (
        named_by_role(roles),
        {name: one if is_name(one) else name for name, one in models.items()},
    )
    if isinstance(validation, tuple) and len(validation) == 2:
        roles, scores, validation = replace(roles, label=validation[0]), named_models(validation[1]), None
        if scores.keys() != models.keys():
            raise InputError("compare.error.other_models", names=list(models), others=list(scores))
    return load_rivals(validation, roles, {name: scores[name] for name in models}, reading)
