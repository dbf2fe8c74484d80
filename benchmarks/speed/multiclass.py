"""`multiclass` on synthetic predictions and scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, classification_report, log_loss, roc_auc_score

import cutline
from benchmarks.harness import Job


def predictions(rows, classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    return y, np.where(rng.random(rows) < 0.8, y, rng.integers(classes, size=rows))


def with_scores(y, scores):
    classification_report(y, scores.argmax(axis=1))
    return (
        roc_auc_score(y, scores, multi_class="ovr"),
        average_precision_score(y, scores),
        log_loss(y, scores),
    )


def jobs() -> Iterator[Job]:
    for rows, classes, target in ((10_000_000, 10, 10), (10_000_000, 1000, 2)):
        y, predicted = predictions(rows, classes)
        yield Job(
            f"{rows:,} predictions, {classes:,} classes",
            partial(cutline.multiclass, label=y, predicted=predicted),
            {"scikit-learn's classification_report": partial(classification_report, y, predicted)},
            target,
        )
    for rows, classes in ((1_000_000, 10), (50_000, 1000)):
        y, predicted = predictions(rows, classes)
        scores = np.random.default_rng(1).random((rows, classes))
        scores[np.arange(rows), predicted] += 1
        scores /= scores.sum(axis=1, keepdims=True)
        yield Job(
            f"{rows:,} rows of scores, {classes:,} classes",
            partial(cutline.multiclass, label=y, score=scores, classes=range(classes)),
            {"scikit-learn": partial(with_scores, y, scores)},
        )
