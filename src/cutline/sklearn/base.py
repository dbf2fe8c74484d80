"""What our scikit-learn estimators and scorers share."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cutline.errors import InputError
from cutline.io.binary import load
from cutline.io.dataset import Dataset
from cutline.io.roles import Data, Reading, Roles
from cutline.language.catalog import Translator
from cutline.language.text import normalise
from cutline.stats.costs import COSTS
from cutline.stats.labels import NO, YES, same_label
from cutline.stats.rows import Cases


class BinaryWrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of two classes around `estimator`."""

    estimator: Any
    estimator_: Any
    positive: object

    def _read_classes(self, y: Any) -> Any:
        """Sets `classes_` and `positive_`, and gives `y` as an array."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise InputError("model.error.only_binary")
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError("model.error.one_class")
        positive = _usual_positive(y, classes) if self.positive is None else self.positive
        named = [one for one in classes if same_label(one, positive)]
        if not named:
            raise InputError("model.error.unknown_class", label=self.positive, classes=list(classes))
        self.classes_, self.positive_ = classes, named[-1]
        return y

    @property
    def _place(self) -> int:
        return int(self.classes_[1] == self.positive_)

    @property
    def n_features_in_(self) -> Any:
        return self._fitted.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted.feature_names_in_

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _usual_positive(y: Any, classes: Any) -> Any:
    """scikit-learn's checks bar an error here, and its own choice would put "ok" before "fraud"."""
    if marked := [
        one for one in classes if normalise(one) in YES and any(normalise(other) in NO for other in classes)
    ]:
        return marked[0]
    rarer = min(classes[::-1], key=lambda one: np.count_nonzero(y == one))
    warnings.warn(Translator()("model.assumed_positive", name=rarer), stacklevel=4)
    return rarer


def refuse_cost_arrays(holder: Any) -> None:
    for name in COSTS:
        if np.ndim(getattr(holder, name)):
            raise InputError("model.error.cost_array", name=name)


def has(method: str) -> Callable[[BinaryWrapper], bool]:
    return lambda wrapper: hasattr(wrapper.estimator, method)


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that ends a pipeline, after the prefix by which `fit` reaches it."""
    prefix = ""
    while hasattr(estimator, "named_steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return ("" if get_config()["enable_metadata_routing"] else prefix), estimator


def source_of(X: Data, roles: Roles, *, one_class_ok: bool = False) -> Dataset[Cases]:
    """`X` is read only where a role names a column of it: it may be sparse, or a list of texts."""
    named = (*roles.cost_terms, roles.tier, roles.time, *roles.by)
    data = X if any(isinstance(column, str) for column in named) else None
    return load(data, roles, Reading(), one_class_ok=one_class_ok)
