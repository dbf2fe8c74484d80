"""`[parity]`: a requirement on how near the groups' rates are to one another, in any task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.schema.policy import Limits, require_range
from cutline.schema.result import Group
from cutline.stats.arrays import Floats, Values
from cutline.stats.distributions import ConfidenceDistribution, Estimate
from cutline.stats.groups import GroupKey
from cutline.stats.parity import WorstPair, parity_ratio
from cutline.tasks.measurement import Measurement
from cutline.tasks.requirements import PlainTraits, Requirement, Traits


@dataclass(frozen=True)
class RatioTraits(PlainTraits):
    """Of a ratio between groups, with what the threshold search asks of any metric."""

    best_at: str = "between"


@dataclass(frozen=True)
class Parity(Requirement[Any]):
    """It has the name of the `rate` that is compared, and the scope `parity`."""

    rate: Requirement[Any] = field(kw_only=True)  # whose own lines mean nothing
    groups: Mapping[GroupKey, dict[str, Any]] = field(kw_only=True)

    @staticmethod
    def of(
        rate: Requirement[Any], limits: Limits, column: str, groups: Mapping[GroupKey, dict[str, Any]]
    ) -> "Parity":
        require_rate(rate.name, rate.metric, column)
        for line in (limits.green, limits.red or 0):
            require_range(line, (0, 1), rate.name, f"[parity.{column}]")
        if limits.red is not None and limits.red > limits.green:
            raise InputError("parity.error.lines_swapped", name=rate.name, column=column, **vars(limits))
        is_fixed = getattr(rate.metric, "best_at", "any") == "any"
        scope = [{"kind": "parity", "column": column}, *rate.scope]
        traits = RatioTraits(best_at="any" if is_fixed else "between")
        return Parity(rate.name, traits, limits, scope, part=rate.part, rate=rate, groups=groups)

    @property
    def column(self) -> str:
        return str(self.scope[0]["column"])

    @property
    def components(self) -> list[Requirement[Any]]:
        return [self.rate.on(key, scope) for key, scope in self.groups.items()]

    def fails(self, value: Values, distribution: ConfidenceDistribution, alpha: float | None) -> Values:
        """Chance alone takes the worst of many pairs past a red line, so the green must be ruled out too."""
        ruled_out = Requirement.fails(
            replace(self, limits=Limits(self.limits.green)), value, distribution, alpha
        )
        return super().fails(value, distribution, alpha) & ruled_out


@dataclass(frozen=True)
class MeasuredParity:
    """At one threshold or an array of them."""

    need: Parity
    parts: Sequence[Measurement]  # the rate of each group
    rows: Sequence[int]
    has_days: bool

    is_answerable = True

    @cached_property
    def rates(self) -> Floats:
        return np.array(np.broadcast_arrays(*(one.value for one in self.parts)), np.float64)

    @property
    def value(self) -> Values:
        return np.where(np.isfinite(self.rates).sum(axis=0) > 1, parity_ratio(self.rates), np.nan)[()]

    @property
    def is_complete(self) -> bool:
        return bool(np.isfinite(self.rates).all())

    @cached_property
    def distribution(self) -> ConfidenceDistribution:
        known = [one for one, rate in zip(self.parts, self.rates, strict=True) if np.isfinite(rate).any()]
        stand_in = (known or self.parts)[0]  # the limits of an undefined rate are never used
        parts = [one if any(one is other for other in known) else stand_in for one in self.parts]
        moments = [one.moments for one in parts] if self.has_days else ()
        return WorstPair(self.rates, [one.distribution for one in parts], moments)

    def expect(self) -> None:
        for one in self.parts:
            one.expect()

    def groups(self, confidence: float) -> list[Group]:
        estimates = [one.estimate(confidence) for one in self.parts]
        return compared_groups(self.need, self.rows, estimates)


def require_rate(name: str, metric: Traits | None, column: str) -> None:
    if metric and metric.range != (0, 1):
        raise InputError("parity.error.not_a_rate", name=name, column=column)


def compared_groups(need: Parity, rows: Sequence[int], rates: Sequence[Estimate]) -> list[Group]:
    """From the lowest rate to the highest, and then those that are undefined."""
    groups = [
        Group(scope=scope, rows=size, metrics={need.name: rate})
        for scope, size, rate in zip(need.groups.values(), rows, rates, strict=True)
    ]
    return [groups[place] for place in np.argsort([one.value for one in rates], kind="stable")]
