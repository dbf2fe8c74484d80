"""What the rows say about every class: one pass for predictions, and a second where there are scores."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from cutline.analysis.binary.evidence import Evidence
from cutline.core.additive import MergedBy, Several, Summed
from cutline.core.class_cases import ClassCases, ClassMatrix, class_key
from cutline.core.losses import log_losses
from cutline.core.means import Mean
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.core.ranking import Ranking
from cutline.core.survey import Survey
from cutline.core.tally import Counting
from cutline.data.multiclass.source import ClassSource

ROUNDING = 0.021  # how far from 1 probabilities may add up, having been written with few digits


@dataclass(frozen=True)
class ClassSummary(Summed):
    matrix: ClassMatrix
    surveys: dict[str, Survey]  # by class key, where there are scores
    log_loss: Mean | None
    are_probabilities: Annotated[bool, MergedBy(min)]

    @staticmethod
    def of(cases: ClassCases) -> "ClassSummary":
        surveys = {}
        own, total = np.zeros((2, len(cases.actual) if cases.scores else 0))
        for place, column in enumerate(cases.scores):
            binary = cases.against_rest(place)
            surveys[class_key(cases.names[place])] = Survey.of(binary)
            np.copyto(own, column, where=binary.positive)
            total += column
        in_range = all(survey.in_probability_range for survey in surveys.values())
        if not (surveys and in_range and np.all(np.abs(total - 1) <= ROUNDING)):
            return ClassSummary(ClassMatrix.of(cases), surveys, None, False)
        losses = log_losses(own)
        return ClassSummary(ClassMatrix.of(cases), surveys, Mean.of(losses, cases.weight, cases.unit), True)


def class_points(source: ClassSource, summary: ClassSummary, policy: Policy) -> list[Points]:
    """Each class as predicted, with the ranking that its scores give, where there are any."""
    matrix, surveys = summary.matrix, summary.surveys
    tallies = source.fold(partial(_tallies, surveys)).parts if surveys else {}
    points = []
    for place, key in enumerate(map(class_key, matrix.names)):
        at = Points(matrix.cells(place), beta=policy.beta)
        if tallies:
            scored = Evidence(surveys[key], tallies.pop(key), policy)
            at = replace(at, ranking=scored.ranking, ranking_squares=scored.ranking_squares)
        points.append(at)
    return points


def _tallies(surveys: dict[str, Survey], cases: ClassCases) -> Several:
    parts = {}
    for place, key in enumerate(map(class_key, cases.names)):
        parts[key] = Counting(Counting.cut_points(surveys[key].positive_scores))(cases.against_rest(place))
    return Several(parts)


def with_hard_ranking(at: Points) -> Points:
    """Predictions as the scores 1 and 0, so that they too can be held against chance."""
    tp, fp, fn, tn = at.counts
    steps = np.array([[1, 0], [tp, tp + fn], [fp, fp + tn], [fp, tn]])
    return Points(at.cells, ranking=Ranking(steps[0], steps[1], steps[2], steps[3], tp + fn, fp + tn))
