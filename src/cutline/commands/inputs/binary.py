"""Column roles and sources for the commands that judge a binary decision."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from cutline.commands.options import RoleOptions, groups_of, patterns_of, reading_of
from cutline.core.errors import InputError
from cutline.core.policy import Policy
from cutline.data.binary.load import load
from cutline.data.roles import Column, Data, Roles
from cutline.data.source import Source


def roles_of(options: Mapping[str, Any], policy: Policy, by: Any = None, **columns: Column) -> Roles:
    """`columns` are the label and the score or prediction. The policy names costs, tiers and groups."""
    costs: dict[str, Column] = {"fp_cost": policy.cost.false_positive, "fn_cost": policy.cost.false_negative}
    # A cost that the caller gave may be an array, which the policy holds only by name.
    costs |= {role: options[role] for role in costs if options.get(role) is not None}
    groups, group_values = groups_of(by)
    return Roles(
        **columns,
        **costs,
        **{name: options[name] for name in RoleOptions.__annotations__ if name in options},
        tier=policy.tiers.column if policy.tiers else None,
        by=tuple(dict.fromkeys([*groups, *policy.require_each])),
        by_values=group_values,
        mentioned=patterns_of(options),
    )


def load_validation(
    validation: Data, main: Source, roles: Roles, options: Mapping[str, Any]
) -> Source | None:
    """Where roles came as arrays, validation data names them by role, or is a pair of labels and scores."""
    if validation is None:
        return None
    reading = reading_of(options).for_other_rows(main.origin.formats)
    if isinstance(validation, tuple) and len(validation) == 2:
        return load(None, replace(named_by_role(roles), label=validation[0], score=validation[1]), reading)
    return load(validation, named_by_role(roles), reading)


def named_by_role(roles: Roles) -> Roles:
    """For a second table: where a role came as an array, its column is named like the role."""
    lists = ("by", "by_values", "mentioned")
    values = {item.name: getattr(roles, item.name) for item in fields(roles) if item.name not in lists}
    arrays: dict[str, Any] = {
        role: role
        for role, value in values.items()
        if hasattr(value, "__len__") and not isinstance(value, str)
    }
    by = tuple(name for name in roles.by if name not in roles.by_values)
    return replace(roles, **arrays, by=by, by_values={}, mentioned=())


def checked_threshold(threshold: Any, predicted: Column = None) -> float | None:
    """Hard predictions are read as the scores 0 and 1, so their threshold is 1."""
    if threshold is None:
        return None if predicted is None else 1.0
    if predicted is not None:
        raise InputError("check.error.threshold_with_predicted")
    if np.ndim(threshold):
        if len(several := np.ravel(threshold)) != 1:
            raise InputError("check.error.several_thresholds", count=len(several))
        threshold = several[0]
    if isinstance(threshold, str) or not hasattr(threshold, "__float__") or not math.isfinite(threshold):
        raise InputError("check.error.bad_threshold", value=threshold)
    return float(threshold)
