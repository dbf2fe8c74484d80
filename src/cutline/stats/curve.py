"""`cutline.curve`: exact ranking metrics, and counts at any threshold, on NumPy alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cutline.errors import InputError
from cutline.stats.arrays import Bools, Floats, Ints, Values, pick, running_sum
from cutline.stats.counts import Counts
from cutline.stats.labels import binary_labels
from cutline.stats.metric_names import own_name
from cutline.stats.metrics import METRICS
from cutline.stats.points import Points
from cutline.stats.ranking import Ranking, SortedScores


@dataclass(frozen=True)
class Confusion(Counts):
    """Counts that also give each metric of the four counts by name, such as `.recall` or `.f1`."""

    def __getattr__(self, name: str) -> Values:
        if (metric := METRICS.get(own_name(name))) is None or metric.needs:
            raise AttributeError(name)
        return metric.value(Points.of(self))


class _Class:
    """One class's sorted scores, and the weight of its highest-scoring rows."""

    def __init__(self, rows: Bools, score: Floats, weight: Floats | None) -> None:
        self.sorted = SortedScores(pick(score, rows), keep_order=weight is not None)
        self._sums = None if weight is None else running_sum(self.sorted.from_top(pick(weight, rows)))
        self.total = float(self.weigh(np.array(len(self.sorted))))

    def weigh(self, top_rows: Ints) -> Floats:
        return top_rows.astype(np.float64) if self._sums is None else self._sums[top_rows]


@dataclass(frozen=True, eq=False)
class Curve(Ranking):
    """`roc_auc`, `average_precision` and `ks`; `at` for any threshold; `top` for the highest scores."""

    _classes: tuple[_Class, _Class] = field(repr=False)

    def at(self, threshold: ArrayLike) -> Confusion:
        """What `score >= threshold` gives, for one threshold or an array, such as `self.thresholds`."""
        cuts = np.asarray(threshold, dtype=np.float64)
        tp, fp = (
            side.weigh(side.sorted.reaching(cuts.ravel())).reshape(cuts.shape)[()] for side in self._classes
        )
        return Confusion(tp, fp, self.positives - tp, self.negatives - fp)

    def top(self, rows: Values) -> Confusion:
        return Confusion(*super().top(rows))


def curve(
    label: ArrayLike, score: ArrayLike, weight: ArrayLike | None = None, *, positive: object = None
) -> Curve:
    """Exact ranking metrics, and the counts at every threshold. It gives no intervals, and needs only NumPy.

    Parameters
    ----------
    label : array-like
        The true labels, of two classes.
    score : array-like
        Finite scores. Higher means likelier positive.
    weight : array-like, optional
        A weight counts as that many repeats of its row.
    positive : object, optional
        The label of the positive class. Not needed for 0/1, true/false, yes/no or positive/negative.

    Returns
    -------
    Curve
        It has `roc_auc`, `average_precision` and `ks`, and gives the counts and their metrics `at` any
        threshold or among the `top` scores.

    Examples
    --------
    >>> import cutline
    >>> found = cutline.curve([0, 1, 0, 1], [0.9, 0.8, 0.7, 0.6])
    >>> found.average_precision, float(found.at(0.8).recall)
    (0.5, 0.5)
    """
    _require_one_index(label, score, weight)
    is_positive = binary_labels(label, positive)
    scores = _finite(score, "score", len(is_positive))
    weights = None if weight is None else _finite(weight, "weight", len(is_positive))
    if weights is not None and weights.min() <= 0:
        if weights.min() < 0:
            raise InputError("curve.negative_weight", position=int(np.argmax(weights < 0)))
        is_positive, scores, weights = is_positive[weights > 0], scores[weights > 0], weights[weights > 0]
    found = curve_of(is_positive, scores, weights)
    if not (found.positives and found.negatives):
        raise InputError("curve.one_class")
    return found


def curve_of(positive: Bools, score: Floats, weight: Floats | None = None) -> Curve:
    """`curve` for arrays that are already validated. With one class, its metrics are undefined."""
    positives, negatives = _Class(positive, score, weight), _Class(~positive, score, weight)
    cuts, caught = positives.sorted.distinct()
    reaching = negatives.sorted.reaching(cuts)
    fp = negatives.weigh(reaching)
    tied = fp - negatives.weigh(negatives.sorted.exceeding(cuts, reaching))
    tp = positives.weigh(caught)
    return Curve(cuts, tp, fp, tied, positives.total, negatives.total, (positives, negatives))


def _require_one_index(*columns: Any) -> None:
    indexes = [column.index for column in columns if hasattr(getattr(column, "index", None), "equals")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError("curve.indexes")


def _finite(column: ArrayLike, role: str, rows: int) -> Floats:
    try:
        values = np.asarray(column)
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError("curve.not_numbers", role=role) from None
    if values.shape != (rows,):
        raise InputError("curve.shape", role=role, shape=values.shape, rows=rows)
    if not (finite := np.isfinite(values)).all():
        raise InputError("curve.not_finite", role=role, position=int(np.argmin(finite)))
    return values
