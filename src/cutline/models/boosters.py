"""XGBoost's and LightGBM's own interfaces, below their scikit-learn wrappers."""

import json
from typing import Any

from cutline.io.libraries import library_of

BOOSTING = {"xgboost", "lightgbm"}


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
