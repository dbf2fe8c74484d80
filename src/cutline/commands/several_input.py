"""Options of the commands that take several score columns, and the policy sections that they cannot use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cutline.commands.policy_input import _requirements
from cutline.core.errors import InputError
from cutline.core.policy import Classes, Policy
from cutline.core.records import from_plain, to_plain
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
    if np.ndim(score) == 2 if hasattr(score, "ndim") else False:
        return [(None, column) for column in np.asarray(score).T]
    is_several = isinstance(score, list | tuple) and all(hasattr(one, "__len__") for one in score[:1])
    is_several |= getattr(getattr(score, "dtype", None), "kind", "") in ("O", "U") and is_name(
        next(iter(score), None)
    )
    titles = [
        (one if is_name(one) else getattr(one, "name", None), one)
        for one in (score if is_several else [score])
    ]
    return [(str(title) if title or title == 0 else None, one) for title, one in titles]


def named_models(score: Scores) -> dict[str, Column]:
    """The incumbent, then its challengers. Arrays without names of their own are named by their parts."""
    columns = score_columns(score)
    for place, (name, column) in enumerate(columns):
        if is_name(column) and any(is_name(other) and other == column for _, other in columns[:place]):
            raise InputError("compare.error.twice", name=name)
    names = [name for name, _ in columns]
    if None in names or len(set(names)) < len(names):
        numbered = [f"challenger_{place}" for place in range(1, len(names))]
        names = ["incumbent", *(numbered if len(numbered) > 1 else ["challenger"])]
    return {str(name): column for name, (_, column) in zip(names, columns, strict=False)}


def with_margins(policy: Policy, margin: Margins) -> Policy:
    extra = from_plain(Policy, to_plain({"margin": _requirements(margin)}), Voice()("policy.options"))
    margins = {name.strip().lower(): lines for name, lines in (policy.margin | extra.margin).items()}
    return replace(policy, margin=margins)


def refuse_unused(policy: Policy, command: str, *usable: str) -> None:
    """A green must not pass over a part of the policy that was never judged."""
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
            raise InputError("policy.unused", command=command, section=section)
