"""Coverage of importance intervals, and what the cost objective saves, on synthetic populations."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import special
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from xgboost import XGBClassifier

import cutline
from benchmarks.harness import Cell
from cutline.sklearn import CostClassifier

THRESHOLD = 0.15
FP_COST = 10
REFERENCES = {
    "average_precision": average_precision_score,
    "roc_auc": roc_auc_score,
    "f1": lambda y, score: f1_score(y, score >= THRESHOLD),
}


def population(rows, rng):
    """A strong column, a weak one and noise; about 2% are positive."""
    X = rng.normal(size=(rows, 3))
    return X, rng.random(rows) < special.expit(2 * X[:, 0] + X[:, 1] - 5.9)


def model(X):
    """Slightly wrong, in that it gives the noise some weight."""
    return special.expit(X @ [2, 1, 0.3] - 5.9)


def true_importance(metric, rows):
    X, y = population(rows, np.random.default_rng(0))
    measure = REFERENCES[metric]
    shuffled = (np.where(np.arange(3) == column, np.roll(X, 1, axis=0), X) for column in range(3))
    return measure(y, model(X)) - np.array([measure(y, model(other)) for other in shuffled])


def coverage(metric, rows, runs, truth):
    """For each column, the share of intervals that hold its true importance."""
    held = np.zeros(3)
    for run in range(runs):
        X, y = population(rows, np.random.default_rng((rows, run)))
        features = cutline.importance(model, X, y, metric=metric, threshold=THRESHOLD, seed=run).features
        held += [features[str(i)].low <= truth[i] <= features[str(i)].high for i in range(3)]
    return held / runs


def payments(rows, rng):
    X, y = population(rows, rng)
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(amount=rng.lognormal(4.5, 1.3, rows)), y


def cost_ratio(estimator, runs, rows=20_000):
    """The test cost with the objective, over that of the same estimator without it."""
    costs = np.zeros(2)
    for run in range(runs):
        rng = np.random.default_rng(run)
        (X, y), (new, actual) = payments(rows, rng), payments(rows, rng)
        for i, one in enumerate((CostClassifier(estimator, fp_cost=FP_COST, fn_cost="amount"), estimator)):
            wrong = one.fit(X, y).predict(new) != actual
            costs[i] += wrong @ np.where(actual, new["amount"], FP_COST)
    return costs[0] / costs[1]


def cells(runs):
    for metric in REFERENCES:
        truth = true_importance(metric, 4_000_000)
        for rows in (1500, 4250, 50_000):
            covered = coverage(metric, rows, runs // 4, truth)
            for name, share in zip(("strong", "weak", "noise"), covered, strict=True):
                yield Cell(f"{metric}, about {rows // 50} positives, {name} column", share, at_least=0.9)
    settings = {"n_estimators": 100, "max_depth": 3, "learning_rate": 0.1}
    for estimator in (XGBClassifier(**settings), LGBMClassifier(**settings, verbose=-1)):
        name = f"test cost with the objective over without, {type(estimator).__name__}"
        yield Cell(name, cost_ratio(estimator, max(runs // 200, 1)), at_most=0.8)
