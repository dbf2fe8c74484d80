"""Finds the models inside searches, meta-estimators, pipelines and ensembles."""

from collections.abc import Iterator
from typing import Any

# The attribute in which each wrapper keeps the model that does the scoring.
WRAPPERS = {
    "CostClassifier": "estimator_",
    "FixedThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "PolicyThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}
SEARCH = "best_estimator_"


def layers(fitted: Any) -> Iterator[tuple[list[Any], Any]]:
    """The model and then each one that it wraps, after the steps that transform the columns on the way."""
    steps: list[Any] = []
    while True:
        yield steps, fitted
        inner = next((WRAPPERS[kind] for kind in kinds_of(fitted) if kind in WRAPPERS), SEARCH)
        if hasattr(fitted, inner):
            fitted = getattr(fitted, inner)
        elif inner != SEARCH and hasattr(fitted, "estimator"):  # a fitted model needs no second fit
            fitted = fitted.estimator
        elif hasattr(fitted, "named_steps"):
            *earlier, fitted = (step for _, step in fitted.steps)
            steps = steps + [step for step in earlier if hasattr(step, "transform")]
        else:
            return


def unwrapped(fitted: Any) -> tuple[list[Any], Any]:
    """The steps that transform the columns, and the model that then scores them."""
    return list(layers(fitted))[-1]


def members(fitted: Any) -> list[Any]:
    """The models or transformers that an ensemble hands all its columns to."""
    if hasattr(fitted, "calibrated_classifiers_"):
        return [one.estimator for one in fitted.calibrated_classifiers_]
    if hasattr(fitted, "transformer_list"):
        return [part for _, part in fitted.transformer_list]
    is_ensemble = hasattr(fitted, "named_estimators_") or "OneVsRestClassifier" in kinds_of(fitted)
    return list(getattr(fitted, "estimators_", ())) if is_ensemble else []


def transformed(steps: list[Any], values: Any) -> Any:
    for step in steps:
        values = step.transform(values)
    return values


def kinds_of(fitted: Any) -> list[str]:
    """The names of its class and that one's bases, which need no import."""
    return [kind.__name__ for kind in type(fitted).__mro__]
