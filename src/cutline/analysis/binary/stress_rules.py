"""The policy's stress rules: their checks, names and reach."""

import math

from cutline.core.errors import InputError
from cutline.core.policy import Stress, StressRule

CHANGES = ("split", "scale", "shift", "set", "blank")
EVASIONS = ("split", "scale", "shift")  # what a fraudster does; the others are faults, which hit any row


def named_rules(stress: Stress) -> dict[str, StressRule]:
    """Each valid rule under its own name or, without one, under its keys as the policy spells them."""
    rules = {}
    for rule in stress.rules:
        change = change_of(rule)
        amount = getattr(rule, change)
        if isinstance(amount, float) and not math.isfinite(amount):
            raise InputError("stress.error.not_finite", column=rule.column, change=change)
        if rule.split is not None and rule.split < 2:
            raise InputError("stress.error.split", column=rule.column, value=rule.split)
        name = rule.name or (f"{rule.column}: {change}" + ("" if rule.blank else f" = {amount}"))
        if name in rules:
            raise InputError("stress.error.same_name", name=name)
        rules[name] = rule
    return rules


def change_of(rule: StressRule) -> str:
    given = [name for name in CHANGES[:-1] if getattr(rule, name) is not None] + ["blank"] * rule.blank
    if len(given) != 1:
        raise InputError("stress.error.one_change", column=rule.column, count=len(given), changes=CHANGES)
    return given[0]


def hits_all_rows(rule: StressRule) -> bool:
    return rule.rows == "all" if rule.rows else change_of(rule) not in EVASIONS
