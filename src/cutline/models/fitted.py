"""One face for any fitted model: a scikit-learn estimator or pipeline, a booster, or a plain function."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from cutline.core.arrays import Floats, Ints
from cutline.core.errors import InputError, did_you_mean
from cutline.core.labels import NO, YES, fold, same_label
from cutline.core.libraries import library_of
from cutline.models.frame import Frame
from cutline.models.unwrapping import unwrapped

METHODS = ("predict_proba", "decision_function", "predict")
BOOSTING = {"xgboost", "lightgbm"}


@dataclass(frozen=True)
class Model:
    fitted: Any
    call: Callable[[Any], Any]
    method: str | None  # `None` for a plain function
    names: list[str] | None  # of the columns that it was fitted on
    classes: list[Any] | None
    label: str | None = None  # of the positive class; otherwise the second class is positive

    @staticmethod
    def of(fitted: Any) -> "Model":
        methods: Sequence[str] = METHODS
        if getattr(fitted, "__name__", None) in METHODS and hasattr(fitted, "__self__"):
            methods, fitted = [fitted.__name__], fitted.__self__  # its owner knows the classes and columns
        scoring = fitted.estimator_ if hasattr(fitted, "predict_score") and methods is METHODS else fitted
        method = next((name for name in methods if hasattr(scoring, name)), None)
        if method is None and not callable(fitted):
            raise InputError("model.error.not_a_model", kind=type(fitted).__name__)
        call = getattr(scoring, method) if method else fitted
        classes = getattr(scoring, "classes_", None)
        if _is_booster(scoring):
            call = _native_xgboost(scoring) if "xgboost" in library_of(scoring) else call
            return Model(fitted, call, "predict_proba", _names(scoring), list(range(_class_count(scoring))))
        return Model(fitted, call, method, _names(scoring), None if classes is None else list(classes))

    def towards(self, positive: str) -> "Model":
        """Scoring the class that the labels call `positive`."""
        return replace(self, label=positive)

    @property
    def positive(self) -> int:
        """The positive's place among the classes. A function's one score is taken to be the positive's."""
        return 1 if self.label is None or self.classes is None else self.place_of(self.label)

    def place_of(self, label: str) -> int:
        """Words such as yes and no stand for 1 and 0. How other names were numbered cannot be known."""
        classes = self.classes or [0, 1]
        spelled = "1" if fold(label) in YES else "0" if fold(label) in NO else label
        for name in (label, spelled):
            for place, known in enumerate(classes):
                if same_label(known, name):
                    return place
        raise InputError("model.error.unknown_class", label=label, classes=classes)

    def features(self, frame: Frame, wanted: Sequence[str] | None, others: Sequence[str] = ()) -> list[int]:
        """The places in `frame` of the model's columns. `others` are known to be no features."""
        width = len(self.names) if self.names else getattr(self.fitted, "n_features_in_", None)
        if wanted and self.names and set(map(_key, wanted)) != set(map(_key, self.names)):
            raise InputError("model.error.other_features", wanted=wanted, names=self.names)
        if names := (wanted if frame.is_array else self.names or wanted):
            places = [place_in(frame, name, "model.error.missing_feature") for name in names]
        else:
            places = [place for place, name in enumerate(frame.names) if name not in others]
        if width is not None and len(places) != width:
            raise InputError("model.error.width", width=width, given=len(places))
        return places

    def arranged(self, frame: Frame) -> Frame:
        """The model's own columns, with names or without, as it was fitted."""
        if self.names and frame.is_array:
            return Frame(_to_pandas(frame.values, self.names), self.names)
        if not self.names and not frame.is_array and hasattr(self.fitted, "n_features_in_"):
            return Frame(frame.values.to_numpy(), frame.names)
        return frame

    def categorised(self, frame: Frame, places: Sequence[int]) -> Frame:
        """Boosters with no step before them take pandas text as categories only."""
        steps, final = unwrapped(self.fitted)
        if steps or not library_of(final) & BOOSTING or frame.is_array or frame.is_polars:
            return frame
        text = [name for name, kind in frame.values.dtypes.iloc[list(places)].items() if kind.kind == "O"]
        return Frame(frame.values.astype(dict.fromkeys(text, "category")), frame.names) if text else frame

    def from_file(self, frame: Frame) -> Frame:
        """Estimators get pandas, which they were most likely fitted on. Functions get Polars."""
        return Frame(frame.values.to_pandas(), frame.names) if self.method and find_spec("pandas") else frame

    def outputs(self, frame: Frame) -> Floats:
        """One score for each row, or a column of them for each class."""
        try:
            found = np.asarray(self.call(frame.values))
            if self.method == "predict" and self.classes:
                found = found.reshape(-1, 1) == np.array(self.classes)
            found = found if found.dtype == np.float32 else found.astype(np.float64, copy=False)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise InputError("model.error.failed", reason=reason, kind=type(error).__name__) from error
        if found.ndim not in (1, 2) or len(found) != len(frame):
            raise InputError("model.error.shape", shape=found.shape, rows=len(frame))
        if not np.isfinite(found).all():
            raise InputError("model.error.not_finite", position=int(np.argwhere(~np.isfinite(found))[0, 0]))
        return found[:, 0] if found.shape[1:] == (1,) else found

    def scores(self, frame: Frame) -> Floats:
        """Higher for the positive class."""
        found = self.outputs(frame)
        if found.ndim == 1:
            return found if self.positive else -found if self.method == "decision_function" else 1 - found
        if found.shape[1] != 2:
            raise InputError("model.error.not_binary", count=found.shape[1])
        return np.ascontiguousarray(found[:, 1 if self.label is None else self.place_of(self.label)])

    def choices(self, frame: Frame) -> Ints:
        """The place of each row's likeliest class."""
        places: Ints = self.outputs(frame).argmax(axis=1)
        return places

    def own_threshold(self, scores: Floats) -> float | None:
        """Where the model's own `predict` cuts, if that can be known."""
        for name in ("threshold_", "best_threshold_", "threshold"):
            if isinstance(cut := getattr(self.fitted, name, None), float | np.floating):
                label = getattr(self.fitted, "positive_", getattr(self.fitted, "pos_label", None))
                return float(cut) if self.positive == (1 if label is None else self.place_of(label)) else None
        if self.method == "decision_function":
            return 0.0
        return 0.5 if scores.min() >= 0 and scores.max() <= 1 else None


def place_in(frame: Frame, name: str, missing: str) -> int:
    """`missing` is the sentence for a column that is not there."""
    places = [place for place, known in enumerate(frame.names) if known == str(name)]
    places = places or [place for place, known in enumerate(frame.names) if _key(known) == _key(name)]
    if len(places) > 1:
        raise InputError("model.error.doubled", name=name)
    if not places:
        raise InputError(missing, name=name, hint=did_you_mean(str(name), frame.names))
    return places[0]


def xgboost_matrix(values: Any, **options: Any) -> Any:
    import xgboost

    return xgboost.DMatrix(values, enable_categorical=True, **options)


def best_trees(booster: Any) -> tuple[int, int]:
    """XGBoost's trees up to where early stopping found its best."""
    return 0, int(booster.attr("best_iteration") or -1) + 1


def _key(name: object) -> str:
    return str(name).replace(" ", "_")  # as LightGBM stores names


def _is_booster(fitted: Any) -> bool:
    return type(fitted).__name__ == "Booster" and bool(library_of(fitted) & BOOSTING)


def _class_count(booster: Any) -> int:
    if "lightgbm" in library_of(booster):
        return max(int(booster.num_model_per_iteration()), 2)
    return max(int(json.loads(booster.save_config())["learner"]["learner_model_param"]["num_class"]), 2)


def _native_xgboost(booster: Any) -> Callable[[Any], Any]:
    return lambda values: booster.predict(xgboost_matrix(values), iteration_range=best_trees(booster))


def _names(fitted: Any) -> list[str] | None:
    if _is_booster(fitted):
        names = fitted.feature_names if "xgboost" in library_of(fitted) else fitted.feature_name()
    else:
        names = getattr(fitted, "feature_names_in_", None)
    if names is None or all(name == f"Column_{place}" for place, name in enumerate(names)):
        return None  # LightGBM makes such names up for arrays
    return [str(name) for name in names]


def _to_pandas(values: Any, names: list[str]) -> Any:
    import pandas

    return pandas.DataFrame(values, columns=names).infer_objects()
