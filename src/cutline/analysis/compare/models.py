"""One model's own figures: at its threshold, at the incumbent's alerts, and as it is tightened."""

import numpy as np

from cutline.analysis.binary.decision import Decision, all_metrics
from cutline.analysis.binary.operating import sweep
from cutline.analysis.compare.result import Model, Tightened
from cutline.core.arrays import Floats, Ints
from cutline.core.ranking import Ranking

FEWER_FALSE_ALARMS = np.array([0, 0.25, 0.5, 0.75, 0.9])
HIGHER_THRESHOLD = np.array([0, 0.05, 0.1, 0.2, 0.3])


def describe_model(decision: Decision, budget: float) -> Model:
    evidence, ranking = decision.evidence, decision.evidence.ranking
    counts = evidence.at(decision.index).counts
    allowed = ranking.fp.searchsorted((1 - FEWER_FALSE_ALARMS) * counts.fp * (1 + 1e-12), side="right")
    raised = (decision.threshold + HIGHER_THRESHOLD).round(15).astype(evidence.survey.positive_scores.dtype)
    reached = len(ranking.tp) - ranking.thresholds[::-1].searchsorted(raised)
    return Model(
        threshold=decision.threshold,
        selection=decision.selection,
        counts=counts.plain(),
        metrics=all_metrics(decision),
        at_equal_budget=ranking.top(budget).map(lambda cell: round(cell, 6)).plain(),
        fewer_false_alarms=_tightened(FEWER_FALSE_ALARMS, _caught(ranking, allowed), counts.tp, ranking),
        higher_threshold=(
            _tightened(HIGHER_THRESHOLD, _caught(ranking, reached), counts.tp, ranking)
            if evidence.has_probabilities
            else None
        ),
        sweep=sweep(evidence, [decision.threshold]),
    )


def _caught(ranking: Ranking, thresholds: Ints) -> Floats:
    """The positives at each number of the highest thresholds."""
    return np.append(0.0, ranking.tp).take(thresholds)


def _tightened(steps: Floats, caught: Floats, now: float, ranking: Ranking) -> Tightened:
    caught = np.where(steps > 0, np.minimum(caught, now), now)
    return Tightened(steps.tolist(), (caught / ranking.positives).tolist())
