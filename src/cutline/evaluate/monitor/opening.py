"""Opens live data with the columns of a saved decision."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cutline.errors import InputError
from cutline.io.arguments import patterns_of, reading_of
from cutline.io.cells.zones import UTC
from cutline.io.headers import require_matches
from cutline.io.live import Live, LiveRules
from cutline.io.opening import is_name
from cutline.io.repeats import with_repeats_found
from cutline.io.roles import COSTS, Data, Roles
from cutline.io.table import Table
from cutline.io.tables import open_tables
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.formats import Formats
from cutline.stats.arrays import Floats
from cutline.stats.labels import ClassNames, same_label
from cutline.stats.periods import Every
from cutline.stats.rows import Cases


@dataclass(frozen=True)
class Opened:
    live: Live
    absent: list[str]  # columns with a role in the saved report that the live data lacks


def open_live(saved: CheckResult, data: Data, every: Every, given: Mapping[str, Any]) -> Opened:
    """Columns in `given` must be there, and so must those that the decision needs. The rest may be."""
    given = {name: value for name, value in given.items() if value is not None}
    classes, reading, policy = _classes(saved, given.get("positive")), reading_of(given), saved.policy
    usual, costs = _usual_columns(saved)
    required = _required_columns(saved, usual, given)
    reading = replace(reading.like(_formats(saved, required)), usual_encoding=saved.data.encoding)
    if reading.labels:
        required.setdefault("label", usual["label"])
    optional = {role: name for role, name in usual.items() if role not in required}
    try:
        tables = open_tables(
            data, required, reading, optional_roles=optional, all_columns=bool(patterns_of(given))
        )
    except InputError as error:
        is_unscored = error.key == "data.column.unknown" and error.values["name"] == usual.get("score")
        if is_unscored and saved.command == "train":
            raise InputError("monitor.error.unscored", **error.values) from None
        raise
    profiled = saved.explanation.profile.columns if saved.explanation.profile else {}
    require_matches(patterns_of(given), [*dict.fromkeys([*tables.head.columns, *profiled])], tables.head.name)
    columns = tables.head.roles
    lacking = {role: name for role, name in optional.items() if role not in columns}
    for name in lacking.values():
        _refuse_lookalike(name, tables.head)
    absent = [name for role, name in lacking.items() if role != "label"]
    costs = {role: cost for role, cost in costs.items() if role not in columns}
    if not all(role in columns or role in costs for role in COSTS):  # one cost alone prices nothing
        columns, costs = {role: name for role, name in columns.items() if role not in COSTS}, {}
    roles = Roles(
        label=None,
        weights_are_counts=given.get("weights_are_counts")
        or (saved.weights_are_counts and "weight" in optional and "weight" in columns),
        by=tuple(name for name in policy.require_each if f"by {name}" in columns),
    )
    threshold = 1.0 if saved.threshold is None else saved.threshold
    rules = LiveRules(columns, roles, costs, classes, partial(_rank_values, saved), threshold, every)
    tables = with_repeats_found(tables, columns, roles.weights_are_counts)
    return Opened(Live(tables, rules), sorted(set(absent)))


def _formats(saved: CheckResult, columns: Mapping[str, Any]) -> Formats:
    """The checked data's formats, also for a role whose column now has another name."""
    known = saved.data.formats
    formats = known.columns | {
        str(name): known[saved.data.columns[role]]
        for role, name in columns.items()
        if is_name(name) and role in saved.data.columns
    }
    # Times in UTC do not say where the business is, so live times that do keep their own zone.
    formats = {
        name: replace(one, time_zone=None) if one.time_zone == UTC else one for name, one in formats.items()
    }
    return Formats.of(formats, known.missing)


def _refuse_lookalike(name: str, table: Table) -> None:
    """`Is Fraud` for `is_fraud` is refused with a hint, rather than taken for data without labels."""
    wanted, *others = (re.sub(r"[\W_]", "", normalise(one)) for one in (name, *table.columns))
    if wanted in others:
        table.resolve(name)


def _rank_values(saved: CheckResult, cases: Cases) -> Floats:
    return saved.rank_values(cases.score, cases.fp_cost, cases.fn_cost)


def _usual_columns(saved: CheckResult) -> tuple[dict[str, str], dict[str, float]]:
    """The saved column of each role, and the costs that are one number."""
    policy, known = saved.policy, saved.data.columns
    priced = dict(zip(COSTS, (policy.cost.false_positive, policy.cost.false_negative), strict=True))
    columns = {"label": "label"} | {role: cost for role, cost in priced.items() if isinstance(cost, str)}
    columns |= {f"by {name}": name for name in policy.require_each}
    costs = {role: cost for role, cost in priced.items() if isinstance(cost, int | float)}
    return columns | known, costs


def _required_columns(
    saved: CheckResult, usual: Mapping[str, str], given: Mapping[str, Any]
) -> dict[str, Any]:
    scored, other = ("predicted", "score") if saved.threshold is None else ("score", "predicted")
    if other in given:
        raise InputError(f"monitor.error.not_{other}")
    needed = [scored, "time", *(role for role in COSTS if saved.rule != "score" and role in usual)]
    for role in needed:
        if role not in given and role not in usual:
            key = "no_time" if role == "time" else "unnamed"
            raise InputError(f"monitor.error.{key}", role=role, option=role.replace("_", "-"))
    for role in COSTS:
        if role in given and role not in usual:
            raise InputError("monitor.error.fixed_cost", option=role.replace("_", "-"))
    named = {role: given[role] for role in (*needed, "label", "weight", "entity", *COSTS) if role in given}
    return {role: usual.get(role) for role in needed} | named


def _classes(saved: CheckResult, positive: object) -> ClassNames:
    known = saved.data
    if positive is None or same_label(positive, known.positive):
        return ClassNames(known.positive, known.negative)
    return ClassNames(str(positive), "")
