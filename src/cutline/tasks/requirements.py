"""From the policy's lines to requirements on metrics that this data can answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.schema.policy import Limits, require_range
from cutline.stats.arrays import Values
from cutline.stats.distributions import ConfidenceDistribution
from cutline.stats.groups import GroupKey
from cutline.stats.metrics import AMONG_TOP, METRICS, TWO_SIDED, Metric

ROUNDING = 1e-12  # a value that is on its line but for floating-point error reaches it


class Traits(Protocol):
    """What the gate needs to know of any command's metric."""

    @property
    def higher_is_better(self) -> bool: ...
    @property
    def range(self) -> tuple[float, float]: ...
    @property
    def number_format(self) -> str: ...


@dataclass(frozen=True)
class PlainTraits:
    """Of a metric that is no formula of four counts. By default, a figure from 0 to 1."""

    higher_is_better: bool = True
    range: tuple[float, float] = (0, 1)
    number_format: str = "number"


Found = TypeVar("Found", bound=Traits, covariant=True)


@dataclass(frozen=True)
class Quantity(Generic[Found]):
    """A metric, perhaps of one class alone."""

    name: str
    metric: Found
    part: str | None = field(default=None, kw_only=True)


def depends_on_size(quantity: Quantity[Any]) -> bool:
    """The top 100 of more rows, or of fewer, are another figure."""
    base, _, size = quantity.name.partition("@")
    return isinstance(quantity.metric, Metric) and base in AMONG_TOP and size.isdigit()


@dataclass(frozen=True)
class Requirement(Quantity[Found]):
    limits: Limits
    scope: list[dict[str, Any]] = field(default_factory=list)
    implied_by: Literal["chance", "costs"] | None = None  # such a line must be beaten, not only reached
    group: GroupKey | None = None

    def on(self, group: GroupKey, scope: dict[str, Any]) -> Self:
        return replace(self, scope=[scope, *self.scope], group=group)

    @property
    def components(self) -> "list[Requirement[Any]]":
        """Those whose metrics are measured to judge it."""
        return [self]

    def lead(self, value: Values, line: float) -> Values:
        """How far `value` is on the good side of `line`."""
        return value - line if self.metric.higher_is_better else line - value

    def reaches(self, value: Values, line: float) -> Values:
        rounding = ROUNDING * max(1, abs(line))
        return self.lead(value, line) >= (rounding if self.implied_by else -rounding)

    def p_missed(self, distribution: ConfidenceDistribution) -> Values:
        """The p-value of "the green line is truly missed"."""
        test = distribution.p_at_most if self.metric.higher_is_better else distribution.p_at_least
        return test(self.limits.green)

    def p_met(self, distribution: ConfidenceDistribution) -> Values:
        """The p-value of "the green line is truly met"."""
        test = distribution.p_at_least if self.metric.higher_is_better else distribution.p_at_most
        return test(self.limits.green)

    def is_met(self, value: Values, distribution: ConfidenceDistribution, level: float | None) -> Values:
        """Whether this allows a green. Without a `level`, observed values decide."""
        reached = self.reaches(value, self.limits.green)
        return reached if level is None else reached & (self.p_missed(distribution) <= level)

    def fails(self, value: Values, distribution: ConfidenceDistribution, alpha: float | None) -> Values:
        """Whether this makes the verdict red. Without `alpha`, observed values decide."""
        defined = ~np.isnan(value)
        if self.limits.red is not None:
            return defined & np.logical_not(self.reaches(value, self.limits.red))
        missed = defined & np.logical_not(self.reaches(value, self.limits.green))
        return missed if alpha is None else missed & (self.p_met(distribution) <= alpha)


def named_metric(name: str, find: Callable[[str], Found | None], known: Iterable[str]) -> Found:
    metric = find(name)
    if metric is None:
        known = list(known)
        if name in known and name in METRICS:
            raise InputError("policy.of_one_class", name=name, known=[one for one in known if find(one)])
        raise InputError("policy.unknown_metric", name=name, hint=did_you_mean(name, known), known=known)
    return metric


def parse_requirements(
    table: Mapping[str, Limits], find: Callable[[str], Found | None], known: Iterable[str]
) -> list[Requirement[Found]]:
    """Checks names, ranges and the order of the lines. `known` are the names to suggest."""
    requirements = []
    for written, lines in table.items():
        name = written.strip().lower()
        metric = named_metric(name, find, known)
        if (ideal := getattr(metric, "ideal", None)) is not None:
            raise InputError("policy.two_sided", name=name, ideal=ideal, low=ideal - 0.2, high=ideal + 0.2)
        name = name[4:] if name[4:] in TWO_SIDED else name  # each side is a requirement of its own
        requirement = Requirement(name, metric, lines)
        for line in (lines.green, lines.red):
            if line is not None:
                require_range(line, requirement.metric.range, name, "[require]")
        if lines.red is not None and requirement.lead(lines.green, lines.red) < 0:
            way = "higher" if requirement.metric.higher_is_better else "lower"
            raise InputError("policy.lines_swapped", name=name, green=lines.green, red=lines.red, way=way)
        requirements.append(requirement)
    return requirements
