"""Accuracy and macro F1 for each value of the `by` columns."""

from dataclasses import dataclass
from functools import reduce
from operator import add

from cutline.analysis.binary.design import Scope
from cutline.analysis.multiclass import averages
from cutline.analysis.multiclass.averages import Measured
from cutline.analysis.multiclass.design import under_design
from cutline.analysis.multiclass.result import ClassGroup
from cutline.analysis.multiclass.terms import OVERALL
from cutline.core.additive import Several, Summed
from cutline.core.class_cases import ClassCases, ClassMatrix
from cutline.core.errors import InputError
from cutline.core.estimate import Estimate
from cutline.core.groups import SomeEntities, members, value_groups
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
    groups, figures, has_entities = [], {}, False
    for column, parts in source.fold(_matrices).parts.items():
        sizes = [(value, int(part.matrix.rows.sum()), part.entities) for value, part in parts.items()]
        for scope, values in value_groups(column, sizes):
            part, key = reduce(add, map(parts.get, values)), Scope(None, column, values)
            figures[key] = part.matrix.names, _figures(part.matrix, policy)
            has_entities = part.entities is not None
            groups.append((scope, key, int(part.matrix.rows.sum())))
    measured = (
        under_design(source, figures) if has_entities else {key: one for key, (_, one) in figures.items()}
    )
    found: dict[str, list[ClassGroup]] = {}
    for scope, key, rows in groups:
        metrics = {
            name: Estimate.within(one.value, one.spread, policy.confidence, OVERALL[name].range)
            for name, one in measured[key].items()
        }
        found.setdefault(scope["column"], []).append(ClassGroup(scope, rows, metrics))
    return found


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


def _figures(matrix: ClassMatrix, policy: Policy) -> dict[str, Measured]:
    macro_f1 = averages.mean_of_counts("f1", matrix, (matrix.rows > 0).astype(float), policy.alpha)
    return {"accuracy": averages.accuracy(matrix), "macro_f1": macro_f1}
