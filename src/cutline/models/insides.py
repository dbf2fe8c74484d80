"""What a model can say of itself: built-in importance, SHAP values, and how many rows it was fitted on."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.libraries import library_of
from cutline.models.fitted import BOOSTING, best_trees, xgboost_matrix
from cutline.models.frame import Frame
from cutline.models.unwrapping import unwrapped


@dataclass(frozen=True)
class Insides:
    steps: list[Any]  # that transform the columns
    final: Any
    names: list[str]  # of the columns that go in

    @staticmethod
    def of(fitted: Any, names: list[str]) -> "Insides":
        return Insides(*unwrapped(fitted), names)

    def built_in(self) -> Floats | None:
        """Each column's share of the importance that the library reports by default."""
        if hasattr(self.final, "feature_importances_"):
            values = self.final.feature_importances_
        elif self._library == "lightgbm":
            values = self.final.feature_importance()
        elif self._library == "xgboost":
            gains = self.final.get_score(importance_type="gain")
            names = self.final.feature_names or [f"f{place}" for place in range(self.final.num_features())]
            values = [gains.get(name, 0) for name in names]
        else:
            return None
        shares = self._by_column(np.abs(np.array([values], dtype=np.float64)))
        return None if shares is None or not shares.sum() > 0 else shares[0] / shares.sum()

    def contributions(self, frame: Frame) -> Floats | None:
        """SHAP values in log-odds of the second class, by row and column, from the library's own TreeSHAP."""
        if self._library is None or self._sources is None:
            return None
        values = frame.values
        for step in self.steps:
            values = step.transform(values)
        if self._library == "lightgbm":
            found = self.final.predict(values, pred_contrib=True)
        else:
            matrix = xgboost_matrix(values, missing=getattr(self.final, "missing", np.nan))
            found = self._booster.predict(
                matrix, pred_contribs=True, iteration_range=best_trees(self._booster)
            )
        found = found.toarray() if hasattr(found, "toarray") else found
        return self._by_column(found[:, :-1])

    def fitted_rows(self) -> int | None:
        """As far as the first tree or a scaler remembers."""
        if self._library == "lightgbm":
            root = self._booster.dump_model(num_iteration=1)["tree_info"][0]["tree_structure"]
            return int(root.get("internal_count", 0))
        if self._library == "xgboost":
            return self._rows_from_hessian()
        first: Any = next(iter(getattr(self.final, "estimators_", [self.final])), None)
        first = first[0] if isinstance(first, np.ndarray) else first  # boosting keeps a row of trees
        if hasattr(first, "tree_"):
            return round(float(first.tree_.weighted_n_node_samples[0]))
        seen = (getattr(step, "n_samples_seen_", None) for step in self.steps)
        return next((int(np.max(rows)) for rows in seen if rows is not None), None)

    def _rows_from_hessian(self) -> int | None:
        """The first root covers p(1 - p) for each row, p being the score that boosting starts from."""
        learner = json.loads(self._booster.save_config())["learner"]
        if (learner["objective"]["name"], learner["gradient_booster"]["name"]) != (
            "binary:logistic",
            "gbtree",
        ):
            return None
        start = float(learner["learner_model_param"]["base_score"].strip("[]"))
        cover = re.search(r"cover=([\d.e+-]+)", self._booster[:1].get_dump(with_stats=True)[0])
        return round(float(cover[1]) / (start * (1 - start))) if cover else None

    @cached_property
    def _library(self) -> str | None:
        return next(iter(library_of(self.final) & BOOSTING), None)

    @property
    def _booster(self) -> Any:
        if hasattr(self.final, "get_booster"):
            return self.final.get_booster()
        return getattr(self.final, "booster_", self.final)

    @cached_property
    def _sources(self) -> list[int] | None:
        """For each column that the steps put out, the one that it came from. PCA, for one, leaves none."""
        sources = list(range(len(self.names)))
        for step in self.steps:
            names = list(getattr(step, "feature_names_in_", [f"x{place}" for place in range(len(sources))]))
            try:
                made = step.get_feature_names_out(names)
            except (AttributeError, ValueError):
                return None
            origins = [_origin(name, names, step) for name in made]
            if None in origins:
                return None
            sources = [sources[origin] for origin in origins if origin is not None]
        return sources

    def _by_column(self, values: Floats) -> Floats | None:
        if self._sources is None or values.shape[1] != len(self._sources):
            return None
        summed = np.zeros((len(self.names), len(values)))
        np.add.at(summed, self._sources, values.T)
        return summed.T


def _origin(made: str, names: list[str], step: Any) -> int | None:
    """Follows scikit-learn's names, such as `part__column_level`, back to the column."""
    if made in names:
        return names.index(made)
    for part, _, columns in getattr(step, "transformers_", ()):
        if made.startswith(f"{part}__"):
            if isinstance(columns, str):
                return names.index(columns)
            made = made.removeprefix(f"{part}__")
            break
    made = made.removeprefix("missingindicator_")
    fitting = [name for name in names if made == name or made.startswith(f"{name}_")]
    return names.index(max(fitting, key=len)) if fitting else None
