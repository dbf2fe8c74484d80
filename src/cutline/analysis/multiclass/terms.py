"""What a policy says about classes, with each name checked against the data's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.class_cases import class_key
from cutline.core.errors import InputError, did_you_mean
from cutline.core.metrics import METRICS, Metric, find_metric
from cutline.core.policy import Lines, Policy, require_range

_SCORE = METRICS["f1"]
OVERALL: dict[str, Metric] = {
    **dict.fromkeys(("macro_f1", "micro_f1", "weighted_f1", "business_f1", "macro_recall"), _SCORE),
    **{
        name: METRICS[name] for name in ("accuracy", "mcc", "roc_auc", "average_precision", "cost", "savings")
    },
    "log_loss": replace(_SCORE, higher_is_better=False, range=(0, math.inf)),
}


@dataclass(frozen=True)
class Terms:
    policy: Policy
    names: Sequence[str]

    def place(self, name: object) -> int:
        if class_key(name) not in self._places:
            known = [*self.names[:12], *["…"] * (len(self.names) > 12)]
            hint = did_you_mean(str(name), self.names)
            raise InputError("multiclass.error.unknown_class", name=name, hint=hint, known=known)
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

    def lines(self, singled_out: int | None) -> tuple[dict[str, Lines], dict[int, dict[str, Lines]]]:
        """The lines on averages, and on each class.

        A binary metric such as `recall` binds the class that is `singled_out`, or else all that count.
        """
        counted = np.flatnonzero(self.weights).tolist() if singled_out is None else [singled_out]
        overall: dict[str, Lines] = {}
        each: dict[int, dict[str, Lines]] = {place: {} for place in counted}
        named = [(name, table) for name, table in self.policy.classes.require.items()]
        for written, lines in self.policy.require.items():
            if written not in OVERALL and find_metric(written):
                for place in counted:
                    each[place][written] = lines
            elif "." in written:
                name, _, metric = written.rpartition(".")
                named.append((name, {metric: lines}))
            else:
                overall[written] = lines
        for name, table in named:
            each.setdefault(self.place(name), {}).update({m.strip().lower(): one for m, one in table.items()})
        return overall, each

    @cached_property
    def _places(self) -> dict[str, int]:
        return {class_key(name): place for place, name in enumerate(self.names)}
