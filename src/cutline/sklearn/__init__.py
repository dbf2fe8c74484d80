"""cutline inside scikit-learn, XGBoost and LightGBM. Needs the `train` extra."""

from cutline.models.libraries import require

require("sklearn")

from cutline.models.objective import CostObjective  # noqa: E402
from cutline.sklearn.cost import CostClassifier  # noqa: E402
from cutline.sklearn.scorer import Scorer  # noqa: E402
from cutline.sklearn.threshold import PolicyThresholdClassifier  # noqa: E402

__all__ = ["CostClassifier", "CostObjective", "PolicyThresholdClassifier", "Scorer"]
