"""The policy, from a file or a dict, with the shortcut options laid over it."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from cutline.commands.options import listed
from cutline.core.errors import InputError, did_you_mean
from cutline.core.policy import Policy
from cutline.core.records import from_plain, to_plain
from cutline.data.formats.documents import read_text
from cutline.language.catalog import Voice, sentences

SHORTCUTS = {
    "min_recall": "recall",
    "min_precision": "precision",
    "max_alerts_per_day": "alerts_per_day",
    "max_flagged_share": "flagged_share",
}
SETTINGS = ("confidence", "evidence", "optimize", "beta")
COSTS = {"fp_cost": "false_positive", "fn_cost": "false_negative"}


def policy_of(options: Mapping[str, Any]) -> Policy:
    given = {name: value for name, value in options.items() if value is not None}
    table: Any = given.get("policy", {})
    source = Voice()("policy.source")
    if not isinstance(table, Mapping):
        table, source = _read(Path(table)), Path(table).name
    policy = from_plain(Policy, to_plain(table), source)

    require = {metric: given[name] for name, metric in SHORTCUTS.items() if name in given}
    shortcuts = {name: given[name] for name in SETTINGS if name in given}
    shortcuts["require"] = require | requirement_lines(given.get("require"))
    extra = from_plain(Policy, to_plain(shortcuts), Voice()("policy.options"))
    policy = replace(
        policy,
        **{name: getattr(extra, name) for name in SETTINGS if name in given},
        require={name.strip().lower(): lines for name, lines in (policy.require | extra.require).items()},
        cost=replace(
            policy.cost, **{key: _cost(name, given[name]) for name, key in COSTS.items() if name in given}
        ),
    )
    policy.validate(source)
    _check_silenced(policy, source)
    return policy


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")
        number = int(place[1]) if place else len(lines)
        line = lines[number - 1].strip()[:80]
        raise InputError(
            "policy.not_toml", source=path.name, number=number, line=line, reason=str(error)
        ) from None
    if not table:
        raise InputError("policy.empty", source=path.name)
    return table


def requirement_lines(written: Any) -> dict[str, Any]:
    """`f1=0.5`, or with a red line `f1=0.5,0.4`."""
    if isinstance(written, Mapping):
        return dict(written)
    table = {}
    for text in listed(written):
        try:
            name, lines = text.split("=")
            table[name] = dict(zip(("green", "red"), map(float, lines.split(",", 1)), strict=False))
        except (TypeError, ValueError):
            raise InputError("policy.bad_require", text=text) from None
        if name.strip().endswith(("<", ">")):  # each metric has its own direction
            raise InputError("policy.bad_require", text=text)
        if re.fullmatch(r"[1-9]\d?,\d{3}|\d+,0\d\d", lines.strip()):
            raise InputError("policy.thousands", text=text, number=lines.replace(",", ""))
    return table


def _cost(option: str, cost: Any) -> Any:
    """A number, or a column's name. An array is recorded under the option's name."""
    if not isinstance(cost, str | Real):
        return option
    try:
        return float(cost)
    except ValueError:
        return cost


def _check_silenced(policy: Policy, source: str) -> None:
    codes = {key.split(".")[1] for key in sentences("en", "findings")} if policy.silence else set()
    for code in set(policy.silence) - codes:
        raise InputError("policy.unknown_finding", source=source, code=code, hint=did_you_mean(code, codes))
