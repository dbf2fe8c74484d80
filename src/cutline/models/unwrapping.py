"""Finds the model inside searches, meta-estimators and pipelines."""

from typing import Any

# The attribute in which each wrapper keeps the model that does the scoring.
WRAPPERS = {
    "CostClassifier": "estimator_",
    "FixedThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "GridSearchCV": "best_estimator_",
    "PolicyThresholdClassifier": "estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}


def unwrapped(fitted: Any) -> tuple[list[Any], Any]:
    """The steps that transform the columns, and the model that then scores them."""
    steps: list[Any] = []
    while True:
        if hasattr(fitted, inner := WRAPPERS.get(type(fitted).__name__, "")):
            fitted = getattr(fitted, inner)
        elif hasattr(fitted, "named_steps"):
            *earlier, fitted = (step for _, step in fitted.steps)
            steps += [step for step in earlier if hasattr(step, "transform")]
        else:
            return steps, fitted
