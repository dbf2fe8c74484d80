"""Our metrics as scikit-learn scorers."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from cutline.analysis.binary.evidence import gather
from cutline.commands.inputs.binary import roles_of
from cutline.commands.inputs.model import metric_for, threshold_for
from cutline.commands.inputs.policy import policy_of
from cutline.commands.inputs.several import binary_policy
from cutline.models.fitted import Model
from cutline.models.frame import Frame
from cutline.models.wrapper import refuse_cost_arrays
from cutline.sklearn.rows import source_of


@dataclass(frozen=True, eq=False)
class Scorer:
    """`scoring=Scorer("savings", fp_cost=50, fn_cost="amount")`. Where less is better, the sign is turned.

    Costs, `time` and the policy's tiers name columns of `X`, so they stay with their rows in every fold.
    Without `threshold`, rows are flagged where the estimator itself flags them.
    """

    metric: str
    _: KW_ONLY
    threshold: float | None = None
    policy: Any = None
    fp_cost: float | str | None = None
    fn_cost: float | str | None = None
    beta: float | None = None
    time: str | None = None
    positive: object = None

    def __post_init__(self) -> None:
        """Checked here, since a search would turn the error of each fold into a missing score."""
        refuse_cost_arrays(self)
        policy = binary_policy(vars(self), "cutline.sklearn.Scorer")
        metric_for(self.metric, roles_of(vars(self), policy, label=None))

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        policy, model = replace(policy_of(vars(self)), require_each={}), Model.of(estimator)
        positive = getattr(estimator, "positive_", None) if self.positive is None else self.positive
        roles = roles_of(vars(self) | {"positive": positive, "weight": sample_weight}, policy, label=y)
        metric = metric_for(self.metric, roles)
        # The labels tell which class to score, so they are read first.
        source = source_of(X, replace(roles, score=np.zeros(len(y))), one_class_ok=True)
        if source.origin.positive:
            model = model.towards(source.origin.positive)
        scores = model.scores(Frame(X, []))
        cut = (
            threshold_for(model, scores, self.threshold, None if metric.needs == "scores" else self.metric)
            or 0
        )
        evidence = gather(source_of(X, replace(roles, score=scores), one_class_ok=True), policy, [cut])
        value = float(metric.value(evidence.at(evidence.index(cut))))
        return value if metric.higher_is_better else -value

    def _accept_sample_weight(self) -> bool:
        """Searches ask this before they pass their weights on."""
        return True

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request
