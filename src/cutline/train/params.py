"""The settings that `--param` may change."""

import math
from collections.abc import Mapping
from typing import Any

from cutline.errors import InputError, did_you_mean
from cutline.language.numbers import parse_number

# Each setting's default, lowest and highest value. Whole limits ask for a whole number.
SETTINGS: dict[str, tuple[float | None, float, float]] = {
    "n_estimators": (300, 1, 10_000),
    "max_depth": (6, 1, 20),
    "learning_rate": (0.05, 1e-6, 1.0),
    "subsample": (0.8, 0.01, 1.0),
    "colsample_bytree": (0.8, 0.01, 1.0),
    "early_stopping_rounds": (20, 0, 10_000),
    "min_child_weight": (None, 0.0, 1e6),
    "reg_lambda": (5, 0.0, 1e6),
    "reg_alpha": (None, 0.0, 1e6),
    "gamma": (None, 0.0, 1e6),
    "max_delta_step": (None, 0.0, 1e6),
    "max_bin": (None, 2, 4096),
    "C": (None, 1e-6, 1e6),
}
ALIASES = {
    "trees": "n_estimators",
    "num_boost_round": "n_estimators",
    "depth": "max_depth",
    "rate": "learning_rate",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "c": "C",
}


def params_of(given: Mapping[str, Any]) -> dict[str, float]:
    params = {}
    for spelled, value in given.items():
        key = str(spelled).strip().lower().replace("-", "_")
        if (name := ALIASES.get(key, key)) not in SETTINGS:
            hint = did_you_mean(name, SETTINGS)
            raise InputError("train.error.unknown_param", name=spelled, hint=hint, known=list(SETTINGS))
        if name in params:
            raise InputError("record.twice", source="--param", key=name)
        _, low, high = SETTINGS[name]
        params[name] = number_within(value, low, high, name)
    return {name: default for name, (default, _, _) in SETTINGS.items() if default is not None} | params


def number_within(value: Any, low: float, high: float, name: str) -> float:
    """Whole limits ask for a whole number."""
    try:
        number = parse_number(value) if isinstance(value, str) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    is_whole = isinstance(low, int)
    if not low <= number <= high or (is_whole and not number.is_integer()):
        kind = "whole" if is_whole else "any"
        raise InputError("train.error.range", name=name, value=value, low=low, high=high, kind=kind)
    return int(number) if is_whole else number
