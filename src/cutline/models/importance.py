"""Permutation importance (Breiman 2001, "Random Forests") on held-out rows, with intervals.

The model's built-in importance and its SHAP values stand beside it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.gate import binary_policy, conclude
from cutline.io.arguments import listed, reading_of, roles_of
from cutline.io.binary import load
from cutline.io.formats.frames import check_lengths
from cutline.io.opening import open_table
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.models.frame import Frame
from cutline.models.inputs import ModelInputs, decision_of, inputs_of, metric_for, score_rows
from cutline.models.inspector import ModelInspector
from cutline.models.jackknife import CLASS_METRICS, JackknifeBlocks, binary_values, class_values, jackknife
from cutline.models.model import Model, place_in
from cutline.models.permutation import ColumnRanks, ImportanceTask, RowStratum, metric_drops, strata_of
from cutline.schema.importance import FeatureImportance, Importance, ImportanceResult
from cutline.schema.policy import Policy
from cutline.schema.result import Finding
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.curve import curve_of
from cutline.stats.cuts import ScoreSummary
from cutline.stats.metric_names import own_name
from cutline.stats.metrics import Metric, as_objective
from cutline.stats.rows import Cases

FEWEST_ROWS = 8  # two jackknife blocks of four
MOST_REPEATS = 1000  # more is likelier a slip than a wish

MANY_VALUES = 20  # distinct ones, from which a column offers trees enough cuts to fit noise
PERFECT = 0.9995  # rounds to 1.000, which held-out rows seldom reach
VERY_GOOD = 0.9  # as many rows as the fit had can be chance, so the result must be this good too
FEWEST_FOR_PERFECT = 100  # on fewer, a perfect result may be luck


@dataclass(frozen=True)
class PermutationPlan:
    repeats: int = 5
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    confidence: float = 0.95
    seed: int = 0


def importance_of(
    model: Any,
    X: Data,
    y: Column,
    metric: str | None,
    repeats: int,
    groups: Any,
    features: Sequence[str] | None,
    threshold: float | None,
    seed: int,
    options: Mapping[str, Any],
) -> ImportanceResult:
    """From the arguments of `cutline.importance` to its result."""
    policy, reading = binary_policy(options, "cutline.importance"), reading_of(options)
    plan = PermutationPlan(
        _whole_number(repeats, "repeats", 1, MOST_REPEATS),
        _named(groups),
        policy.confidence,
        _whole_number(seed, "seed", 0, 2**32),
    )
    roles = roles_of(options, policy, label=y)
    inputs = inputs_of(Model.of(model), X, roles, reading, features)
    name = None if metric is None else as_objective(own_name(str(metric)))
    if _has_several_classes(inputs):
        task = _several_classes(inputs, X, roles, reading, name or "macro_f1")
    else:
        scored, name = score_rows(inputs, X, roles, reading), name or "average_precision"
        inputs, measure = scored.inputs, metric_for(name, roles)
        needing = None if measure.best_at == "any" else name
        cut, flagged = decision_of(inputs.model, inputs.features, scored.cases.score, threshold, needing)
        # Only the scores show which rows repeat.
        cases = load(X, replace(roles, score=scored.every_score), reading, in_memory=True).valid.cases
        task = binary_task(
            inputs.model, replace(scored.cases, entity=cases.entity), name, measure, cut, policy, flagged
        )
    found, findings = measure_importance(inputs.model, inputs.features, task, plan)
    return conclude(ImportanceResult(**vars(found), findings=findings, policy=policy))


def _whole_number(value: Any, option: str, low: int, high: int) -> int:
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


def _has_several_classes(inputs: ModelInputs) -> bool:
    if inputs.model.classes:
        return len(inputs.model.classes) > 2
    return inputs.model.outputs(inputs.features.take(np.arange(min(len(inputs.table), 3)))).shape[1:] > (2,)


def _several_classes(
    inputs: ModelInputs, X: Data, roles: Roles, reading: Reading, metric: str
) -> ImportanceTask:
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


def binary_task(
    model: Model,
    cases: Cases,
    name: str,
    metric: Metric,
    threshold: float | None,
    policy: Policy,
    flagged: Bools | None = None,
) -> ImportanceTask:
    """`cases` hold the model's own scores. Where its own `predict` decides, `flagged` holds what it said."""
    days, bare = (
        ScoreSummary.of(cases).mean_days,
        replace(cases, weight=None, entity=None, time=None, groups={}),
    )
    by_decisions = (
        flagged is not None and metric.best_at != "any" and (metric.needs != "risk" or threshold is None)
    )
    if metric.needs in ("probabilities", "risk") and (
        by_decisions or not ScoreSummary.of(cases).in_probability_range
    ):
        raise InputError("policy.needs", name=name, needs=metric.needs)

    def measure(rows: Ints, outputs: Any, blocks: JackknifeBlocks) -> Floats:
        scores, cut = (outputs.astype(np.float64), 1.0) if by_decisions else (outputs, threshold)
        return binary_values(metric, replace(bare[rows], score=scores), blocks, cut, policy, days)

    if flagged is None:
        flagged = cases.flagged(-math.inf if threshold is None else threshold)
    return ImportanceTask(
        name,
        model.decisions if by_decisions else model.scores,
        flagged if by_decisions else cases.score,
        measure,
        1 if metric.higher_is_better else -1,
        strata_of(cases.positive, cases.score),
        curve_of(cases.positive, cases.score).roc_auc,
        cases.weight,
        cases.entity,
        threshold,
        np.flatnonzero(cases.positive & ~flagged),
        cases.score,
    )


def class_task(
    model: Model, frame: Frame, actual: Ints, name: str, weight: Floats | None = None
) -> ImportanceTask:
    """`actual` holds each row's place among the model's classes."""
    predicted = model.predicted_classes(frame)

    def measure(rows: Ints, outputs: Ints, blocks: JackknifeBlocks) -> Floats:
        return class_values(name, actual[rows], outputs, blocks)

    members = [np.flatnonzero(actual == place) for place in np.unique(actual)]
    strata = [RowStratum(rows, len(rows)) for rows in members]
    return ImportanceTask(
        name,
        model.predicted_classes,
        predicted,
        measure,
        1,
        strata,
        float(np.mean(predicted == actual)),
        weight,
    )


def measure_importance(
    model: Model, frame: Frame, task: ImportanceTask, plan: PermutationPlan
) -> tuple[Importance, list[Finding]]:
    """`frame` holds the model's columns alone."""
    if len(frame) < FEWEST_ROWS:
        raise InputError("importance.error.few_rows", fewest=FEWEST_ROWS, rows=len(frame))
    rng, groups = np.random.default_rng(plan.seed), _groups(frame, plan.groups)
    if task.rescorer:
        groups = {frame.names[place]: [place] for place in task.rescorer.columns}
    columns, inspector = ColumnRanks.of(frame), ModelInspector.of(model.fitted, frame.names)
    drops = metric_drops(frame, task, columns, list(groups.values()), plan.repeats, rng)
    built_in, all_rows = inspector.built_in(), np.arange(len(frame))
    overall = missed = None
    if task.scores is not None and task.missed is not None:
        overall = inspector.shap_values(frame, all_rows, task.scores, task.weight, rng)
        missed = inspector.shap_values(frame, task.missed, task.scores, task.weight, rng)
    sign = 1 if overall is None or model.positive else -1

    def feature(places: list[int], drop: Floats) -> FeatureImportance:
        found = jackknife(drop, plan.confidence)
        return FeatureImportance(
            *(found.value, found.low, found.high),
            columns=[frame.names[place] for place in places],
            distinct=max(map(columns.distinct, places)),
            built_in=math.nan if built_in is None else float(built_in[places].sum()),
            shap=math.nan if overall is None else overall.mean_absolute(places),
            shap_missed=math.nan if missed is None else sign * missed.mean(places),
        )

    features = {
        name: feature(places, drop) for (name, places), drop in zip(groups.items(), drops, strict=True)
    }
    whole = JackknifeBlocks.whole(np.ones(len(frame)) if task.weight is None else task.weight)
    found = Importance(
        metric=task.metric,
        baseline=float(task.measure(all_rows, task.outputs, whole)[0]),
        rows=len(frame),
        repeats=plan.repeats,
        features=dict(sorted(features.items(), key=lambda item: (math.isnan(item[1].value), -item[1].value))),
        unmeasured=len(frame.names) - len(groups) if task.rescorer else 0,
        threshold=task.threshold,
        missed=0 if task.missed is None else len(task.missed),
        correlated=[[frame.names[i] for i in one] for one in columns.correlated(list(groups.values()), rng)],
    )
    return found, importance_findings(found, task.quality, inspector.fitted_rows())


def _groups(frame: Frame, wanted: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """The wanted groups, and each other column alone."""
    groups = {
        name: sorted({place_in(frame, column, "importance.error.group_column") for column in columns})
        for name, columns in wanted.items()
    }
    grouped = {place for places in groups.values() for place in places}
    for place, name in enumerate(frame.names):
        if place not in grouped:
            if name in groups:
                raise InputError("importance.error.name_taken", name=name)
            groups[name] = [place]
    return groups


def importance_findings(found: Importance, quality: float, fitted_rows: int | None) -> list[Finding]:
    """`quality` is the ROC-AUC or, with several classes, the accuracy."""
    findings = []
    same_size = fitted_rows == found.rows and quality >= VERY_GOOD
    if same_size or (quality >= PERFECT and found.rows >= FEWEST_FOR_PERFECT):
        evidence = {"rows": found.rows, "quality": quality}
        findings.append(
            Finding("training_rows", "warning", evidence, "same_size" if same_size else "perfect")
        )
    if overrated := _overrated(found):
        bias = {
            "columns": [column for feature in overrated for column in feature.columns],
            "share": sum(feature.built_in for feature in overrated),
            "distinct": min(feature.distinct for feature in overrated),
        }
        findings.append(Finding("cardinality_bias", "warning", bias))
    return findings + [Finding("correlated_columns", "info", {"columns": set_}) for set_ in found.correlated]


def _overrated(found: Importance) -> list[FeatureImportance]:
    """Many-valued columns with a fair share of built-in importance, which shuffling rules out by far.

    The bias is known (Strobl et al. 2007, "Bias in random forest variable importance measures"). This rule
    for spotting it is our own.
    """
    features = list(found.features.values())
    total = sum(feature.value for feature in features if feature.value > 0)
    # A column that is correlated with another looks idle when shuffled alone, even if it is not.
    correlated = {column for columns in found.correlated for column in columns}
    return [
        feature
        for feature in sorted(features, key=lambda feature: -feature.built_in)
        if feature.built_in >= max(0.5 / len(features), 0.03)
        and feature.distinct >= MANY_VALUES
        and (feature.low <= 0 or feature.value < feature.built_in * total / 10)
        and feature.high < feature.built_in * total / 2
        and correlated.isdisjoint(feature.columns)
    ]
