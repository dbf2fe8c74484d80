"""Leakage, on synthetic tables with a column that is filled in for frauds alone."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import cutline
from benchmarks.harness import Cell

ROWS, RATE, FEATURES = 4000, 0.03, 6
LEARNERS = {
    "logistic regression": lambda: LogisticRegression(C=0.05),
    "a shallow forest": lambda: RandomForestClassifier(20, max_depth=3, random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=15),
}


def table(rng, separation, filled):
    """`filled` is the share of the frauds that have a chargeback."""
    y = rng.random(ROWS) < RATE
    features = rng.normal(size=(ROWS, FEATURES)) + y[:, None] * separation / np.sqrt(FEATURES)
    return y, features, y & (rng.random(ROWS) < filled)


def blocked(runs, learner, *, leaky, separation=1.2, filled=1.0):
    """The share of runs with a blocker, going by the scores alone. The features give a ROC-AUC of 0.8."""

    def once(seed):
        rng = np.random.default_rng(seed)
        (y, *fit), (label, *test) = (table(rng, separation, filled) for _ in range(2))
        X, new = (np.column_stack(one) if leaky else one[0] for one in (fit, test))
        score = LEARNERS[learner]().fit(X, y).predict_proba(new)[:, 1]
        data = {"y": label, "p": score, "chargeback_date": np.where(test[1], "2026-05-01", "")}
        report = cutline.check(data, label="y", score="p", threshold=0.5)
        return any(one.code == "leakage" and one.severity == "blocker" for one in report.findings)

    return np.mean([once(seed) for seed in range(runs)])


def cells(runs) -> Iterator[Cell]:
    runs = min(runs, 100)
    for learner in LEARNERS:
        for filled in (1.0, 0.9):
            share = blocked(runs, learner, leaky=True, filled=filled)
            yield Cell(f"Leak in {filled:.0%} of frauds blocks, {learner}", share, at_least=0.97)
    for auc, separation in ((0.8, 1.2), (0.95, 2.33)):
        for filled in (1.0, 0.9):
            share = blocked(runs, "logistic regression", leaky=False, separation=separation, filled=filled)
            yield Cell(f"Unused column in {filled:.0%} of frauds blocks, ROC-AUC {auc}", share, at_most=0.03)
