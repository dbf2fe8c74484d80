"""The metrics that a policy names: each under its own name, and each range as its two sides."""

import re
from collections.abc import Mapping
from typing import Any

from cutline.errors import InputError
from cutline.language.numbers import parse_number
from cutline.stats.metric_names import split_name
from cutline.stats.metrics import TWO_SIDED, as_objective

# The ways from the top of a policy to its tables of limits. A star stands for any key.
TABLES = ("require", "margin", "block.require", "require_each.*", "parity.*", "classes.require.*")


def with_own_names(policy: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Of a policy as plain values. The aliases that it used go under `names`, for the page."""
    names, renamed = _Names(source), dict(policy)
    for path in TABLES:
        renamed = names.within(renamed, path.split("."), is_margin=path == "margin")
    for key, value in renamed.items():
        if str(key).strip().lower() == "optimize" and isinstance(value, str):
            renamed[key] = names.own(value)
    aliases = {metric: alias for metric, alias in names.used.items() if alias}
    return renamed | {"names": aliases} if aliases else renamed


class _Names:
    def __init__(self, source: str) -> None:
        self.source = source
        self.used: dict[str, str | None] = {}  # each metric's alias

    def own(self, written: str) -> str:
        before, metric, after, alias = split_name(written)
        if (first := self.used.setdefault(metric, alias)) != alias:
            both = [first or metric, alias or metric]
            raise InputError("policy.two_names", source=self.source, names=both)
        return before + metric + after if alias else written

    def within(self, table: Any, path: list[str], *, is_margin: bool) -> Any:
        if not isinstance(table, Mapping):
            return table  # which the policy's schema refuses
        if not path:
            return self._limits(table, is_margin)
        return {
            key: self.within(inner, path[1:], is_margin=is_margin)
            if path[0] in ("*", str(key).strip().lower())
            else inner
            for key, inner in table.items()
        }

    def _limits(self, table: Mapping[Any, Any], is_margin: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for written, limits in table.items():
            name = self.own(str(written))
            own = {name: limits}
            if (metric := split_name(name)[1]) in TWO_SIDED and name.strip().lower().endswith(metric):
                own = {as_objective(metric): limits} if is_margin else self._sides(name, metric, limits)
            for twice in found.keys() & own.keys():
                raise InputError("record.twice", source=self.source, key=twice)
            found |= own
        return found

    def _sides(self, name: str, metric: str, limits: Any) -> dict[str, Any]:
        """`[0.8, 1.2]`, or a green and a red range, as limits from below and from above."""
        lines = limits if isinstance(limits, Mapping) else {"green": limits}
        ranges = {colour: _range(one) for colour, one in lines.items() if one is not None}
        before = split_name(name)[0]
        if before.endswith(("min_", "max_")) or not any(ranges.values()):
            return {name: limits}
        if not all(one and one[0] < one[1] for one in ranges.values()):
            raise InputError("policy.bad_range", source=self.source, name=metric)
        return {
            f"{before}{side}_{metric}": {colour: one[end] for colour, one in ranges.items() if one}
            for end, side in enumerate(("min", "max"))
        }


def _range(written: Any) -> list[float] | None:
    """Of a list of two numbers, or of text such as `0.8..1.2`."""
    ends = re.split(r"\.\.", written) if isinstance(written, str) else written
    try:
        low, high = (parse_number(str(end)) for end in ends)
    except (TypeError, ValueError):
        return None
    return [low, high]
