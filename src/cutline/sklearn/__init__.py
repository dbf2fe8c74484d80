"""cutline inside scikit-learn, XGBoost and LightGBM. Needs the `train` extra."""

from cutline.models.extra import require

require("sklearn")

from cutline.models.cost_classifier import CostClassifier  # noqa: E402
from cutline.models.objective import CostObjective  # noqa: E402
from cutline.sklearn.scorer import Scorer  # noqa: E402
from cutline.sklearn.threshold import PolicyThresholdClassifier  # noqa: E402

__all__ = ["CostClassifier", "CostObjective", "PolicyThresholdClassifier", "Scorer"]
