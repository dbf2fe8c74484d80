"""The lines, weights and costs that a policy gives to classes or labels by name."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.schema.policy import Limits, Policy, require_range
from cutline.stats.arrays import Floats
from cutline.stats.metric_names import split_name
from cutline.stats.metrics import find_metric
from cutline.stats.rows import class_key


@dataclass(frozen=True)
class ClassPolicy:
    """What a policy says about classes, with each name checked against the data's."""

    policy: Policy
    names: Sequence[str]
    overall: Collection[str]  # the metrics that are no one class's
    topic: str  # of the catalog, for its errors

    def place(self, name: object) -> int:
        if class_key(name) not in self._places:
            known = [*self.names[:12], *["…"] * (len(self.names) > 12)]
            hint = did_you_mean(str(name), self.names)
            raise InputError(f"{self.topic}.error.unknown_class", name=name, hint=hint, known=known)
        return self._places[class_key(name)]

    @cached_property
    def weights(self) -> Floats:
        """Each class's business weight: 1 unless the policy says otherwise."""
        weights = np.ones(len(self.names))
        for name, weight in self.policy.classes.weights.items():
            require_range(weight, (0, math.inf), name, "[classes.weights]")
            weights[self.place(name)] = weight
        if not weights.any():
            raise InputError("multiclass.error.no_weight")
        return weights

    @cached_property
    def costs(self) -> Floats | None:
        """Actual classes down and predicted ones across. An error that the policy does not price costs 1."""
        if not self.policy.classes.cost:
            return None
        costs = 1 - np.eye(len(self.names))
        for actual, row in self.policy.classes.cost.items():
            for predicted, cost in row.items():
                require_range(cost, (0, math.inf), f"{actual}.{predicted}", "[classes.cost]")
                if cost and self.place(actual) == self.place(predicted):
                    raise InputError("multiclass.error.cost_of_right", name=actual)
                costs[self.place(actual), self.place(predicted)] = cost
        return costs

    def split(
        self,
        table: Mapping[str, Limits],
        singled_out: int | None,
        by_class: Mapping[str, Mapping[str, Limits]] = {},
    ) -> tuple[dict[str, Limits], dict[int, dict[str, Limits]]]:
        """The limits on averages, and on each class.

        A binary metric such as `recall` binds the class that is `singled_out`, or else all that count.
        """
        counted = np.flatnonzero(self.weights).tolist() if singled_out is None else [singled_out]
        overall: dict[str, Limits] = {}
        each: dict[int, dict[str, Limits]] = {place: {} for place in counted}
        named = [(name, metric, one) for name, own in by_class.items() for metric, one in own.items()]
        for written, limits in table.items():
            if (metric := written.strip().lower()) not in self.overall and find_metric(metric):
                for place in counted:
                    each[place][metric] = limits
            elif "." in (before := split_name(written)[0]):
                name = before.rpartition(".")[0]
                named.append((name, written.strip().removeprefix(f"{name}."), limits))
            else:
                overall[metric] = limits
        for name, metric, limits in named:
            each.setdefault(self.place(name), {})[metric.strip().lower()] = limits
        return overall, each

    @cached_property
    def _places(self) -> dict[str, int]:
        return {class_key(name): place for place, name in enumerate(self.names)}
