"""From the user's data and column roles to a source of validated cases."""

import math
from collections.abc import Mapping

from cutline.core.errors import InputError
from cutline.data.binary.sources import COLUMN_ROLES, InBatches, InMemory, Rules
from cutline.data.headers import require_matches
from cutline.data.repeats import with_repeats_found
from cutline.data.roles import Column, Data, Reading, Roles, group_roles, numeric_costs
from cutline.data.source import Source
from cutline.data.tables import OneTable, Tables, open_in_memory, open_tables


def load(data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False) -> Source:
    """Data in memory is validated here. Large files and Spark's rows are validated by the first fold."""
    wanted, optional = _scored_columns(roles)
    tables = open_tables(data, wanted, reading, optional_roles=optional, all_columns=True)
    return source_over(tables, _rules(tables, roles, one_class_ok))


def load_in_memory(data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False) -> InMemory:
    """For callers that need all the cases at once."""
    wanted, optional = _scored_columns(roles)
    tables = open_in_memory(data, wanted, reading, optional_roles=optional, all_columns=True)
    tables = with_repeats_found(tables, tables.head.roles, roles.weights_are_counts)
    return InMemory(tables, _rules(tables, roles, one_class_ok))


def source_over(tables: Tables, rules: Rules) -> Source:
    tables = with_repeats_found(tables, rules.columns, rules.roles.weights_are_counts)
    return InMemory(tables, rules) if isinstance(tables, OneTable) else InBatches(tables, rules)


def columns_wanted(roles: Roles) -> tuple[dict[str, Column], dict[str, str]]:
    """The roles that need a column, and the costs such as "5" that are a number unless they name one."""
    if roles.label is None:
        raise InputError("data.column.no_label")
    numeric = numeric_costs(roles)
    wanted = {role: getattr(roles, role) for role in COLUMN_ROLES if role not in numeric}
    optional = {role: cost for role in numeric if isinstance(cost := getattr(roles, role), str)}
    return wanted | group_roles(roles.by, roles.by_values), optional


def fixed_costs(roles: Roles, columns: Mapping[str, str]) -> dict[str, float]:
    """The costs that are one number for all rows, once it is known which roles have `columns`."""
    costs = {role: cost for role, cost in numeric_costs(roles).items() if role not in columns}
    for role, cost in costs.items():
        if not (math.isfinite(cost) and cost >= 0):
            raise InputError("data.column.bad_cost", role=role, value=cost)
    return costs


def _scored_columns(roles: Roles) -> tuple[dict[str, Column], dict[str, str]]:
    columns = columns_wanted(roles)
    if (roles.score is None) == (roles.predicted is None):
        raise InputError("data.column.score_or_predicted")
    return columns


def _rules(tables: Tables, roles: Roles, one_class_ok: bool) -> Rules:
    require_matches(roles.mentioned, tables.head.columns, tables.head.name)
    return Rules(tables.head.roles, roles, fixed_costs(roles, tables.head.roles), one_class_ok)
