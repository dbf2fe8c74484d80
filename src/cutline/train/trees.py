"""XGBoost's trees, applied from its JSON.

Importing XGBoost imports scikit-learn, which takes longer than scoring most files. So the trees are walked
in NumPy, adding the same single-precision leaves in the same order, unless there is much to score.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from cutline.stats.arrays import Floats, Ints

WORTH_IMPORTING = 40_000_000  # rows × trees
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
    """The sums of the leaves: one column, or one for each of several classes."""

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


def leaf_sums(booster: Any, X: Floats, outputs: int) -> Floats:
    zeros = np.zeros((len(X), outputs), np.float32)
    sums: Floats = booster.inplace_predict(np.ascontiguousarray(X), predict_type="margin", base_margin=zeros)
    return sums.reshape(zeros.shape)
