"""A trained model: encoded columns in, calibrated probabilities out."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from cutline.io.table import Table
from cutline.schema.run import Feature, ModelParameters
from cutline.stats.arrays import Floats, Ints
from cutline.training.features import encode, read_feature

DECIMALS = 12  # spreadsheets keep no more than 15 digits
_BATCH_CELLS = 2_000_000  # encoded at a time, which keeps a batch to 8 MB

WORTH_IMPORTING = 40_000_000  # rows × trees, from which XGBoost's speed repays the time to import it
_BLOCK = 1 << 15  # rows × trees that are walked together, in the cache


@dataclass(frozen=True)
class _Nodes:
    """All trees' nodes. A right child follows its left one, and a leaf leads to itself."""

    roots: Ints
    left: Ints
    column: Ints
    cut: Floats
    leaf: Floats
    outputs: int


class Trees:
    """XGBoost's trees, from its JSON. The sums of their leaves are one column, or one for each class.

    Importing XGBoost imports scikit-learn, which takes longer than scoring most files. So the trees are
    walked in NumPy, adding the same single-precision leaves in the same order, unless there is much to score.
    """

    def __init__(self, saved: bytes, booster: Any = None) -> None:
        self.saved, self.booster = saved, booster

    def prepare(self, rows: int) -> None:
        """Chooses the faster way to score that many rows."""
        if self.booster is None and rows * len(self._nodes.roots) > WORTH_IMPORTING and find_spec("xgboost"):
            import xgboost

            self.booster = xgboost.Booster(model_file=bytearray(self.saved))

    def margins(self, X: Floats, outputs: int) -> Floats:
        if self.booster is not None:
            return leaf_sums(self.booster, X, outputs)
        step = max(_BLOCK // len(self._nodes.roots), 1)
        return np.concatenate([self._walk(X[start : start + step]) for start in range(0, len(X), step)])

    def _walk(self, X: Floats) -> Floats:
        nodes, cells = self._nodes, X.ravel()
        starts = np.arange(len(X)) * X.shape[1]
        at = np.repeat(nodes.roots[:, None], len(X), axis=1)
        while True:
            below = nodes.left.take(at) + (cells.take(nodes.column.take(at) + starts) >= nodes.cut.take(at))
            if np.array_equal(below, at):
                break
            at = below
        leaves = nodes.leaf.take(at).reshape(-1, nodes.outputs, len(X))
        sums: Floats = np.cumsum(leaves, axis=0)[-1]  # `sum` would add in another order
        return sums.T

    @cached_property
    def _nodes(self) -> _Nodes:
        model = json.loads(self.saved)["learner"]["gradient_booster"]["model"]
        sizes = [len(tree["left_children"]) for tree in model["trees"]]
        left, column, value = (
            np.concatenate([tree[key] for tree in model["trees"]])
            for key in ("left_children", "split_indices", "split_conditions")
        )
        roots, is_leaf, value = np.cumsum([0, *sizes[:-1]]), left < 0, value.astype(np.float32)
        left = np.where(is_leaf, np.arange(len(left)), left + np.repeat(roots, sizes))
        cut = np.where(is_leaf, np.float32(np.inf), value)
        return _Nodes(roots, left, np.where(is_leaf, 0, column), cut, value, max(model["tree_info"]) + 1)


@dataclass(frozen=True)
class Predictor:
    parameters: ModelParameters
    trees: Trees | None

    def scores(self, table: Table) -> Floats:
        """A column for each class. No row's result depends on the other rows, to the last digit."""
        features = self.parameters.features
        columns = [read_feature(feature, table) for feature in features]
        if self.trees:
            self.trees.prepare(len(table))
        step = max(_BATCH_CELLS // sum(feature.width for feature in features), 1)
        batches = ([one[start : start + step] for one in columns] for start in range(0, len(table), step))
        margins = (self.margins(encode(features, batch)) for batch in batches)
        return np.concatenate([probabilities(one) for one in margins]).round(DECIMALS)

    def margins(self, X: Floats) -> Floats:
        parameters = self.parameters
        margins = np.tile(np.array(parameters.intercepts, np.float64), (len(X), 1))
        # Column by column, since a matrix product rounds differently for different numbers of rows.
        for place, coefficients in enumerate(np.array(parameters.coefficients, np.float64)):
            margins += X[:, place, None] * coefficients
        if self.trees:
            margins += np.float64(parameters.tree_weight) * self.trees.margins(X, len(parameters.intercepts))
        return margins


def probabilities(margins: Floats) -> Floats:
    """The softmax. A single column holds the log-odds of the second class."""
    lines = np.vstack((np.zeros(len(margins)), margins.T)) if margins.shape[1] == 1 else margins.T.copy()
    odds = np.exp(lines - lines.max(axis=0))
    shares: Floats = (odds / sum(odds)).T
    return shares


class PipelineAdapter:
    """A predictor with the face of a scikit-learn pipeline, which importance and stress know how to read."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, parameters = predictor, predictor.parameters
        self.classes_ = parameters.classes
        self.feature_names_in_ = [feature.column for feature in parameters.features]
        # SHAP values and gains are the trees', so they are shown only where the trees are the whole model.
        trees = predictor.trees.booster if predictor.trees and not parameters.coefficients else None
        self.steps = [("encode", _Encoder(parameters.features)), ("trees", trees)]
        self.named_steps = dict(self.steps)

    def predict_proba(self, frame: pl.DataFrame) -> Floats:
        """With several classes, adjusted for the priors as the decision is."""
        scores, factors = self._predictor.scores(Table(frame)), self._predictor.parameters.leaning
        return scores * factors if factors else scores


class _Encoder:
    def __init__(self, features: list[Feature]) -> None:
        self._features = features
        self.feature_names_in_ = [feature.column for feature in features]

    def transform(self, frame: pl.DataFrame) -> Floats:
        return encode(self._features, [read_feature(feature, Table(frame)) for feature in self._features])

    def get_feature_names_out(self, names: Any) -> list[str]:
        return [feature.column for feature in self._features for _ in range(feature.width)]


def leaf_sums(booster: Any, X: Floats, outputs: int) -> Floats:
    zeros = np.zeros((len(X), outputs), np.float32)
    sums: Floats = booster.inplace_predict(np.ascontiguousarray(X), predict_type="margin", base_margin=zeros)
    return sums.reshape(zeros.shape)
