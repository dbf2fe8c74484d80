"""What the modelling libraries wrap a model in, and their boosters' own interfaces. Imports none of them."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from cutline.errors import InputError
from cutline.io.libraries import library_of

# The attribute in which each wrapper keeps the model that does the scoring.
WRAPPERS = {
    "CostClassifier": "estimator_",
    "FixedThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "PolicyThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}
SEARCH = "best_estimator_"

BOOSTING = {"xgboost", "lightgbm"}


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


def is_booster(fitted: Any) -> bool:
    return hasattr(fitted, "model_to_string" if "lightgbm" in library_of(fitted) else "save_raw")


def booster_of(fitted: Any) -> Any:
    """`None` for a model of another library, or one that is not fitted."""
    if not library_of(fitted) & BOOSTING:
        return None
    return fitted if is_booster(fitted) else getattr(fitted, "_Booster", None)


def class_count(booster: Any) -> int:
    if "lightgbm" in library_of(booster):
        return max(int(booster.num_model_per_iteration()), 2)
    return max(int(xgboost_learner(booster)["learner_model_param"]["num_class"]), 2)


def predicts_classes(booster: Any) -> bool:
    return (
        "xgboost" in library_of(booster) and xgboost_learner(booster)["objective"]["name"] == "multi:softmax"
    )


def xgboost_learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def xgboost_matrix(values: Any, **options: Any) -> Any:
    import xgboost

    return xgboost.DMatrix(values, enable_categorical=True, **options)


def name_key(name: object) -> str:
    return str(name).replace(" ", "_")  # as LightGBM stores names


def require(*libraries: str) -> None:
    """Says what to install, unless all of `libraries` can be imported."""
    if any(find_spec(library) is None for library in libraries):
        raise InputError("model.error.install")
