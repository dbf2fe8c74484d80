"""One face for any fitted model: a scikit-learn estimator or pipeline, a booster, or a plain function."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.io.libraries import library_of
from cutline.language.text import normalise
from cutline.models.frame import Frame
from cutline.models.libraries import (
    class_count,
    is_booster,
    kinds_of,
    layers,
    members,
    name_key,
    predicts_classes,
    transformed,
    unwrapped,
    xgboost_matrix,
)
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.labels import NO, YES, same_label
from cutline.stats.rows import Cases

METHODS = ("predict_proba", "decision_function", "predict", "score_samples")
THRESHOLDS = ("threshold_", "best_threshold_", "threshold")


@dataclass(frozen=True)
class Model:
    fitted: Any
    call: Callable[[Any], Any]
    method: str | None  # `None` for a plain function
    names: list[str] | None  # of the columns that it was fitted on
    width: int | None  # their number
    classes: list[Any] | None
    decide: Callable[[Any], Any] | None = None  # its `predict`, where that is not `call`
    label: str | None = None  # of the positive class; otherwise the second class is positive

    @staticmethod
    def of(fitted: Any) -> "Model":
        methods: Sequence[str] = METHODS
        if getattr(fitted, "__name__", None) in METHODS and hasattr(fitted, "__self__"):
            methods, fitted = [fitted.__name__], fitted.__self__  # its owner knows the classes and columns
        steps, scoring = _scoring(fitted) if methods is METHODS else ([], fitted)
        method = next((name for name in methods if hasattr(scoring, name)), None)
        if method is None and callable(fitted):
            return Model(fitted, fitted, None, *_columns(fitted), _classes(fitted))
        if method is None or {"ClusterMixin", "DensityMixin"} & set(kinds_of(unwrapped(fitted)[1])):
            raise InputError("model.error.not_a_model", kind=type(fitted).__name__)
        score, decide = (
            getattr(scoring, method),
            None if method == "predict" else getattr(fitted, "predict", None),
        )
        if is_booster(fitted):
            call = (lambda X: score(xgboost_matrix(X))) if "xgboost" in library_of(fitted) else score
            method = "predict" if predicts_classes(fitted) else "predict_proba"
            return Model(fitted, call, method, *_columns(fitted), list(range(class_count(fitted))))
        if "OutlierMixin" in kinds_of(unwrapped(fitted)[1]):  # which scores anomalies low, and calls them -1
            call = (lambda X: score(X) == -1) if method == "predict" else (lambda X: -score(X))
            return Model(
                fitted, call, method, *_columns(fitted), None, decide and (lambda X: decide(X) == -1)
            )
        return Model(
            fitted,
            lambda X: score(transformed(steps, X)),
            method,
            *_columns(fitted),
            _classes(scoring),
            decide,
        )

    def with_positive(self, positive: str) -> "Model":
        """Scoring the class that the labels call `positive`."""
        return replace(self, label=positive)

    @property
    def positive(self) -> int:
        """The positive's place among the classes. A function's one score is taken to be the positive's."""
        return 1 if self.label is None or self.classes is None else self.place_of(self.label)

    def place_of(self, label: str) -> int:
        """Words such as yes and no stand for 1 and 0. How other names were numbered cannot be known."""
        classes = self.classes or [0, 1]
        spelled = "1" if normalise(label) in YES else "0" if normalise(label) in NO else label
        for name in (label, spelled):
            if (place := _place_among(classes, name)) is not None:
                return place
        raise InputError("model.error.unknown_class", label=label, classes=classes)

    def features(self, frame: Frame, wanted: Sequence[str] | None, others: Sequence[str] = ()) -> list[int]:
        """The places in `frame` of the model's columns. `others` are known to be no features."""
        if wanted and self.names and set(map(name_key, wanted)) != set(map(name_key, self.names)):
            raise InputError("model.error.other_features", wanted=wanted, names=self.names)
        if names := (wanted if frame.is_array else self.names or wanted):
            places = [place_in(frame, name, "model.error.missing_feature") for name in names]
        else:
            places = [place for place, name in enumerate(frame.names) if name not in others]
        if self.width and len(places) != self.width:
            raise InputError("model.error.width", width=self.width, given=len(places))
        return places

    def arranged(self, frame: Frame) -> Frame:
        """The model's own columns, with names or without, as it was fitted."""
        if self.names and frame.is_array:
            return Frame(_to_pandas(frame.values, self.names), self.names)
        if not self.names and not frame.is_array and self.width:
            return Frame(frame.values.to_numpy(), frame.names)
        return frame

    def outputs(self, frame: Frame) -> Floats:
        """One score for each row, or a column of them for each class."""
        with _explained():
            found = np.asarray(self.call(frame.values))
            if self.method == "predict" and self.classes and (places := self._places(found)) is not None:
                found = places[:, None] == np.arange(len(self.classes))
            found = found if found.dtype == np.float32 else found.astype(np.float64, copy=False)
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

    def predicted_classes(self, frame: Frame) -> Ints:
        """The place of each row's predicted class."""
        places = self._predicted(frame)
        return self.outputs(frame).argmax(axis=1) if places is None else places

    def decisions(self, frame: Frame) -> Bools | None:
        """The rows that the model's own `predict` flags. `None` for a model that gives only scores."""
        places = self._predicted(frame)
        return None if places is None else places == self.positive

    def own_threshold(self, scores: Floats, flagged: Bools | None) -> float | None:
        """The cut that gives the model's own decisions, if there is one."""
        is_share = self.method != "decision_function" and scores.min() >= 0 and scores.max() <= 1
        usual = [0.5] if is_share else [0.0] if self.method == "decision_function" else []
        if flagged is None:
            return next(iter(self._thresholds + usual), None)
        lowest = scores[flagged].min() if flagged.any() else np.nextafter(scores.max(), np.inf)
        cuts = (*self._thresholds, *usual, float(lowest))
        return next(
            (cut for cut in cuts if np.array_equal(Cases(flagged, scores).flagged(cut), flagged)), None
        )

    @property
    def has_threshold(self) -> bool:
        """Whether someone gave it a threshold, as against the library's default."""
        return bool(self._thresholds)

    @property
    def _thresholds(self) -> list[float]:
        found = []
        for _, layer in layers(self.fitted):
            if "SelfTrainingClassifier" not in kinds_of(layer):  # whose threshold serves the fitting
                found += [getattr(layer, name, None) for name in THRESHOLDS]
            if hasattr(layer, "get_probability_threshold") and layer.get_probability_threshold() != 0.5:
                found.append(layer.get_probability_threshold())
        return [float(cut) for cut in found if isinstance(cut, int | float | np.number)]

    def _predicted(self, frame: Frame) -> Ints | None:
        if self.decide is None:
            return None
        with _explained():
            return self._places(np.asarray(self.decide(frame.values)))

    def _places(self, predicted: Any) -> Ints | None:
        """`None` where `predict` gives scores in place of classes, as it does with a custom objective."""
        classes = self.classes or [0, 1]
        values, codes = np.unique(np.ravel(predicted), return_inverse=True)
        if len(values) > len(classes) or predicted.size != len(predicted):
            return None
        places = [_place_among(classes, value) for value in values]
        return None if None in places else np.array(places)[codes]


def place_in(frame: Frame, name: str, missing: str) -> int:
    """`missing` is the sentence for a column that is not there."""
    places = [place for place, known in enumerate(frame.names) if known == str(name)]
    places = places or [place for place, known in enumerate(frame.names) if name_key(known) == name_key(name)]
    if len(places) > 1:
        raise InputError("model.error.doubled", name=name)
    if not places:
        raise InputError(missing, name=name, hint=did_you_mean(str(name), frame.names))
    return places[0]


def _place_among(classes: list[Any], label: object) -> int | None:
    """The same spelling comes first, since `a` and `A` can both be classes."""
    places = [place for place, known in enumerate(classes) if same_label(known, label)]
    return min(places, key=lambda place: str(classes[place]) != str(label), default=None)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise InputError("model.error.failed", reason=reason, kind=type(error).__name__) from error


def _scoring(fitted: Any) -> tuple[list[Any], Any]:
    """What gives the scores, after the steps before it. Our threshold classifier has no `predict_proba`."""
    for steps, layer in layers(fitted):
        if hasattr(layer, "predict_score") and hasattr(layer, "estimator_"):
            return steps, layer.estimator_
    return [], fitted


def _classes(fitted: Any) -> list[Any] | None:
    known = (getattr(layer, "classes_", None) for _, layer in layers(fitted))
    return next((list(classes) for classes in known if classes is not None and len(classes)), None)


def _columns(fitted: Any) -> tuple[list[str] | None, int | None]:
    """The names and the number of the columns that it was fitted on. A wrapper may not pass them on."""
    if is_booster(fitted):
        is_xgboost = "xgboost" in library_of(fitted)
        names = fitted.feature_names if is_xgboost else fitted.feature_name()
        width = fitted.num_features() if is_xgboost else fitted.num_feature()
    else:
        attribute = "feature_names_" if "catboost" in library_of(fitted) else "feature_names_in_"
        names, width = getattr(fitted, attribute, None), getattr(fitted, "n_features_in_", None)
    if names is None:
        steps, final = unwrapped(fitted)
        inner = steps[:1] or ([final] if final is not fitted else members(fitted)[:1])
        names, inner_width = _columns(inner[0]) if inner else (None, None)
        return names, inner_width or width
    # LightGBM and CatBoost make such names up for arrays.
    made_up = "{}" if "catboost" in library_of(fitted) else "Column_{}"
    if all(name == made_up.format(place) for place, name in enumerate(names)):
        return None, len(names)
    return [str(name) for name in names], len(names)


def _to_pandas(values: Any, names: list[str]) -> Any:
    import pandas

    return pandas.DataFrame(values, columns=names).infer_objects()
