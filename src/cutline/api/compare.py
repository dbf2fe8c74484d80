"""`cutline compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cutline.api.command import command
from cutline.api.options import DiagnosingOptions
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.compare.binary import compare_binary
from cutline.evaluate.compare.run import compare_models
from cutline.evaluate.gate import conclude, refuse_unjudged
from cutline.io.arguments import (
    Scores,
    checked_k,
    checked_threshold,
    declared_classes,
    named_by_role,
    named_models,
    reading_of,
    roles_of,
    scores_by_class,
)
from cutline.io.binary import load
from cutline.io.classes import ClassOutput, has_scores, load_classes
from cutline.io.dataset import Dataset
from cutline.io.lists import list_columns, load_queries
from cutline.io.opening import is_name
from cutline.io.policy import Margins, policy_of, with_margins
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.schema.compare import CompareResult
from cutline.schema.rank import Gain
from cutline.stats.rows import Cases
from cutline.tasks.binary import BinaryTask
from cutline.tasks.multiclass import MulticlassTask
from cutline.tasks.ranking import RankingTask

MOST_MODELS = 20


@command
def compare(
    data: Data = None,
    *,
    label: Column = None,
    score: Scores = None,
    predicted: Scores = None,
    classes: Sequence[Any] | None = None,
    query: Column = None,
    item: Column = None,
    relevance: Column = None,
    truth: Data = None,
    k: Sequence[int] | int | None = None,
    gain: Gain | None = None,
    metric: str | None = None,
    margin: Margins = None,
    threshold: Sequence[float] | float | None = None,
    validation: Data = None,
    by: Sequence[str] | str | None = None,
    **options: Unpack[DiagnosingOptions],
) -> Report[CompareResult]:
    """Is the challenger better than the incumbent?

    `score` is two or more columns, the incumbent's first: names, a list of arrays, or a dict of them.
    Each binary model gets its threshold as in `check`. `threshold` gives one for all, or one for each.
    Models of several classes are given by `predicted`, or by a pattern or matrix of scores for each.
    With `query`, the models are rankers, as in `rank`.
    """
    policy, reading, models = (
        with_margins(policy_of(options), margin),
        reading_of(options),
        named_models(score),
    )
    roles, classifiers = (
        roles_of(options, policy, by, label=label),
        _class_outputs(models, predicted, classes),
    )
    if not 2 <= len(names := list(classifiers or models)) <= MOST_MODELS:
        raise InputError("compare.error.models", count=len(names), most=MOST_MODELS)
    is_ranking = any(one is not None for one in (query, item, relevance, truth, k, gain))
    if is_ranking or classifiers:
        unused = {
            "threshold": threshold,
            "validation": validation,
            "predicted": predicted if is_ranking else None,
        }
        for option, value in (
            unused | {name: options.get(name) for name in ("positive", "optimize")}
        ).items():
            if value is not None:
                raise InputError("compare.error.binary_only", option=option)
    if is_ranking:
        refuse_unjudged(policy, "compare", *RankingTask.sections, "margin")
        task = RankingTask(policy, checked_k(k), metric and metric.strip().lower())
        columns = list_columns(query, item, relevance, label, models, truth)
        queries, _ = load_queries(
            data, replace(roles, label=None), columns, gain or "linear", task.metrics, reading
        )
        result = compare_models(task, queries, names, metric)
    elif classifiers:
        refuse_unjudged(policy, "compare", "require_each", "classes", "margin")
        cases = load_classes(data, roles, classifiers, declared_classes(classes), reading)
        result = compare_models(MulticlassTask(policy, has_scores(cases)), cases, names, metric)
    else:
        refuse_unjudged(policy, "compare", *BinaryTask.sections, "margin")
        given = [checked_threshold(one) for one in list(np.ravel(np.array(threshold, object))) or [None]]
        if len(given) not in (1, len(models)):
            raise InputError("compare.error.thresholds", given=len(given), models=len(models))
        main, earlier = load(data, _with_models(roles, models), reading), None
        if validation is not None:
            picking = replace(roles, by=tuple(policy.require_each))
            earlier = _load_validation(
                validation, picking, models, reading.for_other_rows(main.origin.formats)
            )
        thresholds = dict(zip(models, given * (len(models) // len(given)), strict=True))
        result = compare_binary(main, policy, thresholds, earlier, metric, roles.by)
    return Report(conclude(with_repeats_told(result), options.get("approved_by")))


def _class_outputs(scores: Mapping[str, Column], predicted: Scores, classes: Any) -> dict[str, ClassOutput]:
    """Nothing, unless the models are of several classes. Predictions and scores go together by position."""
    guesses = named_models(predicted)
    are_matrices = list(map(_has_several_columns, scores.values()))
    if not (guesses or any(are_matrices)):
        return {}
    if not all(are_matrices) or (guesses and scores and len(guesses) != len(scores)):
        raise InputError("compare.error.mixed_outputs")
    by_class = [scores_by_class(one, declared_classes(classes)) for one in scores.values()] or [{}] * len(
        guesses
    )
    return {
        name: ClassOutput(guesses.get(name), own)
        for name, own in zip(guesses or scores, by_class, strict=True)
    }


def _has_several_columns(score: Column) -> bool:
    is_matrix = getattr(score, "shape", ())[1:] > (1,)
    return is_matrix or isinstance(score, Mapping) or (isinstance(score, str) and "*" in score)


def _with_models(roles: Roles, models: Mapping[str, Column]) -> Roles:
    return replace(roles, own={f"score {model}": column for model, column in models.items()})


def _load_validation(
    validation: Data, roles: Roles, models: Mapping[str, Column], reading: Reading
) -> Dataset[Cases]:
    """It has a column named like each model, or is a pair of labels and scores like the main ones."""
    roles, scores = (
        named_by_role(roles),
        {name: one if is_name(one) else name for name, one in models.items()},
    )
    if isinstance(validation, tuple) and len(validation) == 2:
        roles, scores, validation = replace(roles, label=validation[0]), named_models(validation[1]), None
        if scores.keys() != models.keys():
            raise InputError("compare.error.other_models", names=list(models), others=list(scores))
    return load(validation, _with_models(roles, {name: scores[name] for name in models}), reading)
