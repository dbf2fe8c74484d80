"""`cutline.importance`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cutline.api.command import command
from cutline.api.options import ReadingOptions, RoleOptions
from cutline.api.report import Report
from cutline.errors import InputError
from cutline.evaluate.gate import conclude
from cutline.io.arguments import PathLike, listed, reading_of, roles_of
from cutline.io.binary import load_in_memory
from cutline.io.formats.frames import check_lengths
from cutline.io.opening import open_table
from cutline.io.policy import binary_policy
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.models.importance import Plan, Scoring, binary_task, class_task, measure_importance
from cutline.models.inputs import Inputs, decision_of, inputs_of, metric_for, score_rows
from cutline.models.model import Model
from cutline.schema.importance import ImportanceResult

CLASS_METRICS = ("macro_f1", "accuracy")
MOST_REPEATS = 1000


class ImportanceOptions(ReadingOptions, RoleOptions, total=False):
    policy: PathLike | Mapping[str, Any] | None
    confidence: float | None
    fp_cost: Column
    fn_cost: Column
    beta: float | None


@command
def importance(
    model: Any,
    X: Data,
    y: Column,
    *,
    metric: str | None = None,
    repeats: int = 5,
    groups: Mapping[str, Sequence[str]] | Sequence[Sequence[str]] | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    seed: int = 0,
    **options: Unpack[ImportanceOptions],
) -> Report[ImportanceResult]:
    """Which columns does this model rely on? Measured by shuffling each, on rows it was not fitted on.

    `model` is a fitted estimator, pipeline or booster, or a function from rows to scores. `y` is the
    labels or their column in `X`. `metric` is average precision by default, and macro F1 for several
    classes. The columns of each of `groups` are shuffled together.
    """
    policy, reading = binary_policy(options, "cutline.importance"), reading_of(options)
    plan = Plan(
        _whole(repeats, "repeats", 1, MOST_REPEATS),
        _named(groups),
        policy.confidence,
        _whole(seed, "seed", 0, 2**32),
    )
    roles = roles_of(options, policy, label=y)
    inputs = inputs_of(Model.of(model), X, roles, reading, features)
    name = None if metric is None else str(metric).strip().lower()
    if _has_several_classes(inputs):
        task = _several_classes(inputs, X, roles, reading, name or "macro_f1")
    else:
        scored, name = score_rows(inputs, X, roles, reading), name or "average_precision"
        inputs, measure = scored.inputs, metric_for(name, roles)
        needing = None if measure.needs == "scores" else name
        cut, flagged = decision_of(inputs.model, inputs.features, scored.cases.score, threshold, needing)
        # Only the scores show which rows repeat.
        cases = load_in_memory(X, replace(roles, score=scored.every_score), reading).valid.cases
        task = binary_task(
            inputs.model, replace(scored.cases, entity=cases.entity), name, measure, cut, policy, flagged
        )
    found, findings = measure_importance(inputs.model, inputs.features, task, plan)
    return Report(conclude(ImportanceResult(**vars(found), findings=findings, policy=policy)))


def _whole(value: Any, option: str, low: int, high: int) -> int:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError("importance.error.not_whole", option=option, value=value, low=low, high=high)
    return int(value)


def _named(groups: Any) -> dict[str, list[str]]:
    if not isinstance(groups, Mapping):
        if not all(isinstance(columns, list | tuple) for columns in listed(groups)):
            raise InputError("importance.error.groups")
        groups = {" + ".join(map(str, columns)): columns for columns in listed(groups)}
    named = {str(name): [str(one) for one in np.ravel(columns)] for name, columns in groups.items()}
    if not all(named.values()):
        raise InputError("importance.error.groups")
    return named


def _has_several_classes(inputs: Inputs) -> bool:
    if inputs.model.classes:
        return len(inputs.model.classes) > 2
    return inputs.model.outputs(inputs.features.take(np.arange(min(len(inputs.table), 3)))).shape[1:] > (2,)


def _several_classes(inputs: Inputs, X: Data, roles: Roles, reading: Reading, metric: str) -> Scoring:
    if metric not in CLASS_METRICS:
        raise InputError("importance.error.class_metric", metric=metric, known=CLASS_METRICS)
    table = open_table(X, {"label": roles.label, "weight": roles.weight}, reading, all_columns=False)
    check_lengths({"X": len(inputs.table), "y": len(table)})
    labels, weight = table.classes(table.roles["label"]), None
    table.refuse(table.roles["label"], labels.codes < 0, "data.cell.missing", role="label")
    if name := table.roles.get("weight"):
        weight = table.numbers(name).astype(np.float64)
        table.refuse(name, ~np.isfinite(weight), "data.cell.missing", role="weight")
        table.refuse(name, weight < 0, "data.cell.negative", role="weight")
    model, features = inputs.model, inputs.features
    if model.classes is None:
        model = replace(model, classes=list(range(model.outputs(features.take(np.arange(1))).shape[1])))
    actual = np.array([model.place_of(name) for name in labels.names])[labels.codes]
    return class_task(model, features, actual, metric, weight)
