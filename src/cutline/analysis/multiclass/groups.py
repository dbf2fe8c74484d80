"""Accuracy and macro F1 for each value of the `by` columns."""

import math
from dataclasses import dataclass
from operator import add
from typing import Any

from cutline.analysis.multiclass import averages
from cutline.analysis.multiclass.result import ClassGroup
from cutline.analysis.multiclass.terms import OVERALL
from cutline.core.additive import Several, Summed
from cutline.core.class_cases import ClassCases, ClassMatrix
from cutline.core.errors import InputError
from cutline.core.estimate import Estimate, estimate
from cutline.core.groups import SomeEntities, members, scoped
from cutline.core.metrics import METRICS
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.data.multiclass.source import ClassSource
from cutline.data.multiclass.validation import MOST_CLASSES

MOST_CELLS = MOST_CLASSES**2  # of all the matrices of a column's groups


@dataclass(frozen=True)
class _Part(Summed):
    matrix: ClassMatrix
    entities: SomeEntities | None


def class_groups(source: ClassSource, policy: Policy) -> dict[str, list[ClassGroup]]:
    if not source.by:
        return {}
    return {
        column: [
            _group(scope, part.matrix, policy)
            for scope, part in scoped(
                column, parts.items(), lambda part: _rows(part.matrix), add, lambda part: part.entities
            )
        ]
        for column, parts in source.fold(_matrices).parts.items()
    }


def _matrices(cases: ClassCases) -> Several:
    parts, classes = {}, len(cases.names)
    for column, levels in cases.groups.items():
        groups, most = members(column, levels), MOST_CELLS // classes**2
        if len(levels.names) > most:
            raise InputError("multiclass.error.too_many_groups", column=column, classes=classes, most=most)
        parts[column] = {
            value: _Part(ClassMatrix.of(cases.predictions_of(rows)), SomeEntities.of(cases.entity, rows))
            for value, rows in groups
        }
    return Several(parts)


def _rows(matrix: ClassMatrix) -> int:
    return int(matrix.rows.sum())


def _group(scope: dict[str, Any], matrix: ClassMatrix, policy: Policy) -> ClassGroup:
    f1 = [
        estimate(METRICS["f1"], Points(matrix.cells(place)), policy.confidence)
        if rows
        else Estimate(math.nan)
        for place, rows in enumerate(matrix.rows)
    ]
    found = {
        "accuracy": averages.accuracy(matrix),
        "macro_f1": averages.mean_of_counts("f1", matrix, f1, (matrix.rows > 0).astype(float), policy.alpha),
    }
    metrics = {
        name: Estimate.within(one.value, one.spread, policy.confidence, OVERALL[name].range)
        for name, one in found.items()
    }
    return ClassGroup(scope, _rows(matrix), metrics)
