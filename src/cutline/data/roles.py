"""What the user says about the data: which column plays which part, and how the file is spelled."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from typing import Any, Literal, TypeAlias

# A path, a glob, "-" for standard input, a data frame, a dict of columns, or None with arrays for roles.
Data: TypeAlias = Any
# A column's name, or its values.
Column: TypeAlias = Any

COSTS = ("fp_cost", "fn_cost")


@dataclass(frozen=True)
class Roles:
    label: Column
    score: Column = None
    predicted: Column = None
    positive: object = None
    weight: Column = None
    weights_are_counts: bool = False
    time: Column = None
    entity: Column = None
    fp_cost: Column = None  # or one number for all rows
    fn_cost: Column = None
    tier: Column = None
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """Answers to what a file can leave ambiguous."""

    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    drop_missing: bool = False
    spark: str | None = None


def numeric_costs(roles: Roles) -> dict[str, float]:
    """The costs that are given as a number, or as text that spells one."""
    costs = {}
    for role in COSTS:
        given: Any = getattr(roles, role)
        if isinstance(given, str | Number):
            with suppress(ValueError):
                costs[role] = float(given)  # type: ignore[arg-type]
    return costs
