"""Options of the commands that take several score columns, and the policy sections that they cannot use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cutline.commands.inputs.policy import partial_policy, policy_of, requirement_lines
from cutline.core.errors import InputError
from cutline.core.policy import Classes, Policy
from cutline.data.opening import is_name
from cutline.data.roles import Column
from cutline.language.catalog import Voice

# Columns' names, a list of arrays, a dict or data frame of named arrays, or a matrix with a column for each.
Scores: TypeAlias = Sequence[str] | Mapping[Any, Column] | Column
Margins: TypeAlias = Sequence[str] | Mapping[str, Any] | None


def score_columns(score: Scores) -> list[tuple[str | None, Column]]:
    """Each column after its name, if it came with one."""
    if score is None:
        return []
    if isinstance(score, Mapping):
        return [(str(name), column) for name, column in score.items()]
    if hasattr(score, "columns") and hasattr(score, "dtypes"):
        return [(str(name), score[name]) for name in score.columns]
    if getattr(score, "ndim", 0) == 2:
        return [(None, column) for column in np.asarray(score).T]
    is_list = isinstance(score, list | tuple) or type(score).__name__ == "Index"  # as `frame.columns` is
    is_several = is_list and all(hasattr(one, "__len__") for one in score[:1])
    return [(_title(one), one) for one in (score if is_several else [score])]


def _title(column: Column) -> str | None:
    title = column if is_name(column) else getattr(column, "name", None)
    return None if title in (None, "") else str(title)


def named_models(score: Scores) -> dict[str, Column]:
    """The incumbent, then its challengers. Arrays without names of their own are named by their parts."""
    columns = score_columns(score)
    for place, (name, column) in enumerate(columns):
        if is_name(column) and any(is_name(other) and other == column for _, other in columns[:place]):
            raise InputError("compare.error.twice", name=name)
    names = [name for name, _ in columns]
    if None in names or len(set(names)) < len(names):
        numbered = [f"challenger_{place}" for place in range(1, len(names))]
        names = ["incumbent", *(numbered if numbered[1:] else ["challenger"])] if numbered else ["model"]
    return {str(name): column for name, (_, column) in zip(names, columns, strict=False)}


def with_margins(policy: Policy, margin: Margins) -> Policy:
    extra = partial_policy({"margin": requirement_lines(margin)}, Voice()("policy.options"))
    margins = {name.strip().lower(): lines for name, lines in (policy.margin | extra.margin).items()}
    return replace(policy, margin=margins)


def binary_policy(options: Mapping[str, Any], command: str) -> Policy:
    """The policy for an entry point that decides as `check` does, and so refuses the same sections."""
    policy = policy_of(options)
    refuse_unused(policy, command, "require_each", "cost", "tiers", "stress")
    return policy


def refuse_unused(policy: Policy, command: str, *usable: str) -> None:
    """A green must not pass over a part of the policy that was never judged.

    `command` is a command's name, or the dotted name of an entry point that only Python has.
    """
    given = {
        "require_each": policy.require_each,
        "cost": policy.cost.given,
        "tiers": policy.tiers,
        "margin": policy.margin,
        "classes": policy.classes != Classes(),
        "stress": policy.stress.required,
    }
    for section, is_given in given.items():
        if is_given and section not in usable:
            name = command if command.startswith("cutline.") else f"cutline {command}"
            raise InputError("policy.unused", command=name, section=section)
