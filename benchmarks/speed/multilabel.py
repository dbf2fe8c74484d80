"""`multilabel` on synthetic matrices."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    classification_report,
    precision_recall_curve,
    roc_auc_score,
)

import cutline
from benchmarks.harness import Job


def matrices(rows=1_000_000, labels=20):
    """The labels' rates run from 0.2% to 10%."""
    rng = np.random.default_rng(0)
    y = (rng.random((rows, labels)) < np.geomspace(0.002, 0.1, labels)).astype(int)
    return y, 1 / (1 + np.exp(2.5 - rng.standard_normal((rows, labels)) - 3 * y))


def at_thresholds(y, scores, thresholds):
    return (
        classification_report(y, scores >= thresholds, zero_division=0),
        roc_auc_score(y, scores, average=None),
        average_precision_score(y, scores, average=None),
    )


def best_f1(y, scores):
    precision, recall, thresholds = precision_recall_curve(y, scores)
    return thresholds[np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1])]


def picking(y, scores):
    return at_thresholds(y, scores, list(map(best_f1, y.T, scores.T)))


def jobs() -> Iterator[Job]:
    y, scores = matrices()
    yield Job(
        "1,000,000 rows, 20 labels, thresholds given",
        partial(cutline.multilabel, y, scores, threshold=0.5),
        {"scikit-learn": partial(at_thresholds, y, scores, 0.5)},
        10,
    )
    yield Job(
        "1,000,000 rows, 20 labels, thresholds picked for F1",
        partial(cutline.multilabel, y, scores),
        {"scikit-learn": partial(picking, y, scores)},
        10,
    )
