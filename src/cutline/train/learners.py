"""Logistic regression and XGBoost, each tuned by cross-fitting within the training part."""

import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import xgboost
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cutline.progress import track
from cutline.schema.train import LossCurve
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.train.calibration import log_loss
from cutline.train.trees import Trees, leaf_sums

STRENGTHS = (0.003, 0.02, 0.15, 1.0, 10.0, 100.0)  # values of C, the strongest penalty first
NOT_FOR_XGBOOST = ("n_estimators", "early_stopping_rounds", "C")


@dataclass(frozen=True)
class FittingRows:
    X: Floats
    y: Ints
    weight: Floats

    def __getitem__(self, rows: Bools | Ints) -> "FittingRows":
        return FittingRows(self.X[rows], self.y[rows], self.weight[rows])

    @property
    def log_prior(self) -> Floats:
        logs: Floats = np.log(np.bincount(self.y, self.weight) + 1e-9)
        return np.diff(logs) if len(logs) == 2 else logs - float(logs.mean())


@dataclass(frozen=True)
class Fold:
    fitted: FittingRows  # rebalanced, where that was asked for
    held_out: FittingRows  # weighted alike, but without synthetic rows
    places: Ints  # of the held-out rows in the training part


@dataclass(frozen=True)
class Tuned:
    margins: Floats  # of each training row, from the fit that did not see it
    settings: dict[str, float]
    fit: Callable[[FittingRows], Floats | Trees]  # coefficients with the intercepts last, or trees
    curve: LossCurve | None = None


def tune_logistic(folds: list[Fold], params: Mapping[str, float]) -> Tuned:
    """Weakens the penalty for as long as the held-out loss falls."""
    models = [LogisticRegression(max_iter=200, warm_start=True) for _ in folds]
    tried: list[tuple[float, float, Floats]] = []
    for strength in [params["C"]] if "C" in params else STRENGTHS:
        margins, loss = [], 0.0
        for model, fold in zip(models, folds, strict=True):
            terms, held = _coefficients(model.set_params(C=strength), fold.fitted), fold.held_out
            margins.append(held.X @ terms[:-1] + terms[-1])
            loss += log_loss(margins[-1], held.y, held.weight)
        if tried and loss >= tried[-1][0]:
            break
        tried.append((loss, strength, _in_order(folds, margins)))
    _, best, held_out = tried[-1]
    return Tuned(held_out, {"C": best}, lambda rows: _coefficients(LogisticRegression(C=best), rows))


def _coefficients(model: Any, rows: FittingRows) -> Floats:
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # held-out rows judge it
        model.fit(rows.X, rows.y, rows.weight)
    return np.vstack((model.coef_.T, model.intercept_))


def tune_trees(folds: list[Fold], params: Mapping[str, float], start: Floats, seed: int) -> Tuned:
    """All folds boost in step from the margins `start`, and stop when their mean held-out loss does."""
    settings: dict[str, Any] = {name: one for name, one in params.items() if name not in NOT_FOR_XGBOOST}
    several = {"objective": "multi:softprob", "num_class": len(start)}
    settings |= (several if len(start) > 1 else {"objective": "binary:logistic"}) | {"seed": seed}
    settings |= {"base_score": 0.5, "seed_per_iteration": True, "nthread": _threads(len(folds))}

    def matrix(rows: FittingRows) -> Any:
        margins = np.tile(start, (len(rows.y), 1))
        return xgboost.DMatrix(rows.X, rows.y, weight=rows.weight, base_margin=margins, nthread=1)

    def fit(rows: FittingRows) -> Trees:
        booster = xgboost.train(settings, matrix(rows), best)
        booster.set_param({"nthread": _threads(1)})
        return Trees(bytes(booster.save_raw("json")), booster)

    sets = [(matrix(fold.fitted), matrix(fold.held_out)) for fold in folds]
    boosters = [xgboost.Booster(settings, pair) for pair in sets]
    curve = _boost(boosters, sets, int(params["n_estimators"]), int(params["early_stopping_rounds"]))
    best = curve.best
    margins = [
        leaf_sums(booster[:best], fold.held_out.X, len(start))
        for booster, fold in zip(boosters, folds, strict=True)
    ]
    return Tuned(_in_order(folds, margins), {"rounds": best}, fit, curve)


def _boost(boosters: list[Any], sets: list[tuple[Any, Any]], most: int, patience: int) -> LossCurve:
    """`patience` 0 keeps every round."""
    losses: list[Floats] = []

    def step(booster: Any, pair: tuple[Any, Any]) -> list[float]:
        booster.update(pair[0], len(losses))
        told = booster.eval_set([(pair[0], "fitted"), (pair[1], "held")])
        return [float(part.rpartition(":")[2]) for part in told.split()[1:]]

    best = 0
    with ThreadPoolExecutor(len(boosters)) as pool:
        for latest in track(range(most), "train.progress", most):
            losses.append(np.mean(list(pool.map(step, boosters, sets)), axis=0))
            if not patience or losses[latest][1] < losses[best][1]:
                best = latest
            elif latest - best >= patience:
                break
    fitted, held_out = np.round(losses, 6).T.tolist()
    return LossCurve(fitted, held_out, best + 1)


def _threads(fits: int) -> int:
    """Polars knows how many cores a container may really use."""
    return max(pl.thread_pool_size() // fits, 1)


def _in_order(folds: list[Fold], margins: list[Floats]) -> Floats:
    return np.concatenate(margins, dtype=np.float64)[
        np.argsort(np.concatenate([one.places for one in folds]))
    ]
