"""Permutation importance with intervals, beside what the model says of itself."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.models.frame import Frame
from cutline.models.inspector import ModelInspector
from cutline.models.jackknife import Blocks, binary_values, class_values, jackknife
from cutline.models.model import Model, place_in
from cutline.models.permutation import (
    Columns,
    Stratum,
    draws_of,
    scores_rows_alone,
    shuffled_outputs,
    strata_of,
)
from cutline.progress import track
from cutline.schema.importance import FeatureImportance, Importance
from cutline.schema.policy import Policy
from cutline.schema.result import Finding
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.curve import curve_of
from cutline.stats.cuts import ScoreSummary
from cutline.stats.metrics import Metric
from cutline.stats.rows import Cases

FEWEST_ROWS = 8
SHAP_ROWS = 4000  # TreeSHAP costs about as much as 500 predictions, so more rows are sampled

MANY_VALUES = 20
PERFECT = 0.9995
VERY_GOOD = 0.9
FEWEST_FOR_PERFECT = 100  # on fewer, a perfect result may be luck


@dataclass(frozen=True)
class Scoring:
    """How a model's outputs are judged: all that differs between two classes and several."""

    metric: str
    predict: Callable[[Frame], Any]
    outputs: Any
    measure: Callable[[Ints, Any, Blocks], Floats]  # the metric of some rows, given their outputs
    sign: int  # -1 where less is better
    strata: list[Stratum]
    quality: float
    weight: Floats | None = None
    entity: Ints | None = None
    threshold: float | None = None
    missed: Ints | None = None  # `None` with several classes, which get no SHAP values
    scores: Floats | None = None


@dataclass(frozen=True)
class Plan:
    repeats: int = 5
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    confidence: float = 0.95
    seed: int = 0


@dataclass(frozen=True)
class Contributions:
    values: Floats  # SHAP values towards the positive class, by row and column
    shares: Floats  # of the weight that each row stands for


def binary_task(
    model: Model,
    cases: Cases,
    name: str,
    metric: Metric,
    threshold: float | None,
    policy: Policy,
    flagged: Bools | None = None,
) -> Scoring:
    """`cases` hold the model's own scores. Where its own `predict` decides, `flagged` holds what it said."""
    days, bare = (
        ScoreSummary.of(cases).mean_days,
        replace(cases, weight=None, entity=None, time=None, groups={}),
    )
    by_decisions = flagged is not None and metric.needs != "scores"

    def measure(rows: Ints, outputs: Any, blocks: Blocks) -> Floats:
        scores, cut = (outputs.astype(np.float64), 1.0) if by_decisions else (outputs, threshold)
        return binary_values(metric, replace(bare[rows], score=scores), blocks, cut, policy, days)

    if flagged is None:
        flagged = cases.flagged(-math.inf if threshold is None else threshold)
    return Scoring(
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


def class_task(model: Model, frame: Frame, actual: Ints, name: str, weight: Floats | None = None) -> Scoring:
    """`actual` holds each row's place among the model's classes."""
    chosen = model.choices(frame)

    def measure(rows: Ints, outputs: Ints, blocks: Blocks) -> Floats:
        return class_values(name, actual[rows], outputs, blocks)

    members = [np.flatnonzero(actual == place) for place in np.unique(actual)]
    strata = [Stratum(rows, len(rows)) for rows in members]
    return Scoring(name, model.choices, chosen, measure, 1, strata, float(np.mean(chosen == actual)), weight)


def measure_importance(
    model: Model, frame: Frame, task: Scoring, plan: Plan
) -> tuple[Importance, list[Finding]]:
    """`frame` holds the model's columns alone."""
    if len(frame) < FEWEST_ROWS:
        raise InputError("importance.error.few_rows", fewest=FEWEST_ROWS, rows=len(frame))
    rng, groups = np.random.default_rng(plan.seed), _groups(frame, plan.groups)
    columns, insides = Columns.of(frame), ModelInspector.of(model.fitted, frame.names)
    drops = _drops(frame, task, columns, list(groups.values()), plan.repeats, rng)
    built_in = insides.built_in()
    overall, missed = (
        _contributions(model, insides, frame, task, rows, rng)
        for rows in (np.arange(len(frame)), task.missed)
    )

    def feature(places: list[int], drop: Floats) -> FeatureImportance:
        found = jackknife(drop, plan.confidence)
        return FeatureImportance(
            *(found.value, found.low, found.high),
            columns=[frame.names[place] for place in places],
            distinct=max(map(columns.distinct, places)),
            built_in=math.nan if built_in is None else float(built_in[places].sum()),
            shap=math.nan
            if overall is None
            else float(np.abs(overall.values[:, places].sum(axis=1)) @ overall.shares),
            shap_missed=math.nan
            if missed is None
            else float(missed.values[:, places].sum(axis=1) @ missed.shares),
        )

    features = {
        name: feature(places, drop) for (name, places), drop in zip(groups.items(), drops, strict=True)
    }
    everyone = np.arange(len(frame))
    whole = Blocks(everyone % 2, np.ones(len(frame)) if task.weight is None else task.weight, 2)
    found = Importance(
        metric=task.metric,
        baseline=float(task.measure(everyone, task.outputs, whole)[0]),
        rows=len(frame),
        repeats=plan.repeats,
        features=dict(sorted(features.items(), key=lambda item: (math.isnan(item[1].value), -item[1].value))),
        threshold=task.threshold,
        missed=0 if task.missed is None else len(task.missed),
        correlated=[[frame.names[i] for i in one] for one in columns.correlated(list(groups.values()), rng)],
    )
    return found, importance_findings(found, task.quality, insides.fitted_rows())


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


def _drops(
    frame: Frame,
    task: Scoring,
    columns: Columns,
    groups: list[list[int]],
    repeats: int,
    rng: np.random.Generator,
) -> Floats:
    """By group: the mean loss over the repeats, on all rows and then without each block."""
    is_rowwise = scores_rows_alone(task.predict, frame, task.outputs)
    strata = task.strata if is_rowwise else [Stratum(np.arange(len(frame)), len(frame))]
    draws = draws_of(strata, task.weight, task.entity, repeats, rng)
    before = [task.measure(draw.rows, task.outputs[draw.rows], draw.blocks) for draw in draws]
    if is_rowwise:
        shuffled = shuffled_outputs(task.predict, frame, task.outputs, columns.codes, groups, draws)
    else:
        tables = (frame.take(draw.rows, dict.fromkeys(one, draw.donors)) for one in groups for draw in draws)
        shuffled = map(task.predict, tables)
    after = [
        task.measure(draw.rows, outputs, draw.blocks)
        for outputs, draw in zip(
            track(shuffled, "importance.progress", len(groups) * repeats), draws * len(groups), strict=True
        )
    ]
    drops: Floats = task.sign * (before - np.reshape(after, (len(groups), repeats, -1))).mean(axis=1) + 0.0
    return drops


def _contributions(
    model: Model,
    insides: ModelInspector,
    frame: Frame,
    task: Scoring,
    rows: Ints | None,
    rng: np.random.Generator,
) -> Contributions | None:
    if task.scores is None or rows is None or not len(rows) or not insides.has_contributions:
        return None
    weight = np.ones(len(rows)) if task.weight is None else task.weight[rows]
    if len(rows) > SHAP_ROWS:
        # A systematic sample along the scores. It is denser towards the highest and the lowest,
        # because a rare feature's large values lie there.
        order = np.argsort(task.scores[rows], kind="stable")
        rows, weight = rows[order], weight[order] / weight.sum()
        middle = np.cumsum(weight) - weight / 2
        chance = weight / np.sqrt(middle * (1 - middle) + 1e-6)
        ends = np.cumsum(chance) * (SHAP_ROWS / chance.sum())
        drawn = np.searchsorted(ends, np.arange(SHAP_ROWS) + rng.random()).clip(max=len(rows) - 1)
        drawn, times = np.unique(drawn, return_counts=True)
        rows, weight = rows[drawn], times * weight[drawn] / chance[drawn]
    values = insides.contributions(frame.take(rows))
    return (
        None
        if values is None
        else Contributions(values if model.positive else -values, weight / weight.sum())
    )


def importance_findings(found: Importance, quality: float, fitted_rows: int | None) -> list[Finding]:
    """`quality` is the ROC-AUC or, with several classes, the accuracy."""
    findings = []
    same_size = fitted_rows == found.rows and quality >= VERY_GOOD
    if same_size or (quality >= PERFECT and found.rows >= FEWEST_FOR_PERFECT):
        evidence = {"rows": found.rows, "quality": quality}
        findings.append(
            Finding("training_rows", "warning", evidence, "same_size" if same_size else "perfect")
        )
    if flattered := _flattered(found):
        praise = {
            "columns": [column for feature in flattered for column in feature.columns],
            "share": sum(feature.built_in for feature in flattered),
            "distinct": min(feature.distinct for feature in flattered),
        }
        findings.append(Finding("cardinality_bias", "warning", praise))
    return findings + [Finding("correlated_columns", "info", {"columns": set_}) for set_ in found.correlated]


def _flattered(found: Importance) -> list[FeatureImportance]:
    """Many-valued columns with a fair share of built-in importance, which shuffling rules out by far."""
    features = list(found.features.values())
    total = sum(feature.value for feature in features if feature.value > 0)
    # A column with a twin looks idle when shuffled alone, even if it is not.
    twinned = {column for columns in found.correlated for column in columns}
    return [
        feature
        for feature in sorted(features, key=lambda feature: -feature.built_in)
        if feature.built_in >= max(0.5 / len(features), 0.03)
        and feature.distinct >= MANY_VALUES
        and (feature.low <= 0 or feature.value < feature.built_in * total / 10)
        and feature.high < feature.built_in * total / 2
        and twinned.isdisjoint(feature.columns)
    ]
