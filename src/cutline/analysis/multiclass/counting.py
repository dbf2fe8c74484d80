"""What the rows say about every class: one pass for predictions, and a second where there are scores."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from cutline.analysis.binary.design import SampledRows, Scope, expect
from cutline.analysis.binary.evidence import Evidence
from cutline.analysis.multiclass.design import PREDICTED, SCORED, class_sampling
from cutline.core.additive import MergedBy, Several, Summed
from cutline.core.class_cases import ClassCases, ClassMatrix, class_key
from cutline.core.losses import log_losses
from cutline.core.means import Mean
from cutline.core.metrics import METRICS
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
    has_entities: Annotated[bool, MergedBy(max)]

    @staticmethod
    def of(cases: ClassCases) -> "ClassSummary":
        surveys = {
            class_key(cases.names[place]): Survey.of(cases.against_rest(place))
            for place in range(len(cases.scores))
        }
        matrix, has_entities = ClassMatrix.of(cases), cases.entity is not None
        in_range = all(survey.in_probability_range for survey in surveys.values())
        if not (surveys and in_range and np.all(np.abs(sum(cases.scores, np.zeros(1)) - 1) <= ROUNDING)):
            return ClassSummary(matrix, surveys, None, False, has_entities)
        losses = Mean.of(log_losses(cases.given_to_actual), cases.weight, cases.unit)
        return ClassSummary(matrix, surveys, losses, True, has_entities)


def class_points(source: ClassSource, summary: ClassSummary, policy: Policy) -> list[Points]:
    """Each class as predicted, with the ranking that its scores give, where there are any."""
    matrix, surveys = summary.matrix, summary.surveys
    tallies = source.fold(partial(_tallies, surveys)).parts if surveys else {}
    sampling, points = class_sampling(source, matrix.names) if summary.has_entities else None, []
    for place, key in enumerate(map(class_key, matrix.names)):
        at = Points(matrix.cells(place), beta=policy.beta)
        design = SampledRows(sampling, Scope((PREDICTED, key)), None, 1.0) if sampling else None
        if tallies:
            scored = Evidence(surveys[key], tallies.pop(key), policy)
            whole = scored.at(-1)
            at = replace(
                at, ranking=whole.ranking, ranking_squares=whole.ranking_squares, cells_at=whole.cells_at
            )
            design = design and replace(design, ranking=scored.ranking_and_unit, scores=Scope((SCORED, key)))
        points.append(replace(at, design=design))
        expect(points[-1], [METRICS["roc_auc"]] if at.ranking and matrix.rows[place] else [])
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
    cells = at.cells.map(lambda cell: cell.inflated(METRICS["recall"].design_effect(at).factor))
    return Points(cells, ranking=Ranking(steps[0], steps[1], steps[2], steps[3], tp + fn, fp + tn))
