"""From rows with several classes and a policy to figures, judgements and findings."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cutline.diagnose.validation import shared_rows
from cutline.errors import InputError
from cutline.evaluate.decision import all_metrics, decide
from cutline.evaluate.gate import judge
from cutline.io.classes import ClassSource
from cutline.io.privacy import ColumnRules
from cutline.io.sampling import draw_samples
from cutline.schema.multiclass import ClassThreshold, MulticlassResult
from cutline.schema.policy import Classes, Limits, Policy
from cutline.schema.result import Finding, Judgement
from cutline.stats.metrics import METRICS, find_metric
from cutline.tasks.multiclass import (
    OVERALL,
    ClassFigures,
    ClassPolicy,
    ClassSummary,
    class_groups,
    class_points,
)
from cutline.tasks.requirements import Requirement, parse_requirements

FAILING_F1 = 0.5
HIDDEN_GAP = 0.25  # between micro F1 and a class's own
_PER_CLASS = [name for name, metric in METRICS.items() if metric.needs in (None, "scores")]


def assess(
    source: ClassSource,
    policy: Policy,
    positive: object = None,
    threshold: float | None = None,
    validation: ClassSource | None = None,
) -> MulticlassResult:
    """All but the verdict. With scores, the class `positive` gets a threshold and is judged at it."""
    summary = source.aggregate(ClassSummary.of)
    terms = ClassPolicy(policy, summary.matrix.names)
    if np.count_nonzero(summary.matrix.rows) < 2:
        name = terms.names[int(summary.matrix.rows.argmax())]
        raise InputError("multiclass.error.one_class", place=source.label_place, name=name)
    chosen = None if positive is None else terms.place(positive)
    overall, each = terms.lines(chosen)
    tuned = chosen if summary.surveys else None
    if tuned is None and (threshold is not None or validation or policy.cost.given or policy.optimize):
        raise InputError("multiclass.error.needs_one_class")
    figures = ClassFigures(summary, class_points(source, summary, policy), terms, source)
    judgements = _judge_overall(figures, overall)
    for place, lines in each.items():
        judgements += _judge_class(figures, place, lines) if place != tuned else []
    result = MulticlassResult(
        policy=policy,
        requirements=judgements,
        findings=_hidden_classes(figures, tuned) + _absent_classes(figures),
        rows=int(summary.matrix.rows.sum()),
        metrics=figures.metrics(),
        baselines=figures.baselines(),
        classes=figures.classes,
        costliest=figures.costliest(),
        decided_by="predicted" if source.has_predictions else "score",
        data=source.origin,
        confusion=figures.confusion(),
        groups=class_groups(source, policy),
    )
    if tuned is not None:
        result = _with_threshold(result, terms.names[tuned], each[tuned], source, threshold, validation)
    if not result.requirements:
        return result
    chance, need = figures.against_chance(), Requirement("roc_auc", OVERALL["roc_auc"], Limits(0.5, 0.5))
    beaten = judge(replace(need, implied_by="chance"), chance.value, chance.distribution, policy, result.rows)
    return replace(result, requirements=[*result.requirements, beaten])


def _judge_overall(figures: ClassFigures, lines: Mapping[str, Limits]) -> list[Judgement]:
    if figures.terms.costs is not None:
        lines = {"savings": Limits(0), **lines}
    judgements, rows = [], int(figures.summary.matrix.rows.sum())
    for need in parse_requirements(lines, OVERALL.get, dict.fromkeys([*OVERALL, *_PER_CLASS])):
        if need.name not in figures.overall:
            raise InputError("multiclass.error.needs", name=need.name)
        one = figures.overall[need.name]
        judgements.append(judge(need, one.value, one.distribution, figures.terms.policy, rows))
    return judgements


def _judge_class(figures: ClassFigures, place: int, lines: Mapping[str, Limits]) -> list[Judgement]:
    at, matrix, judgements = figures.points[place], figures.summary.matrix, []
    for need in parse_requirements(lines, find_metric, _PER_CLASS):
        metric = find_metric(need.name)
        if metric is None or metric.needs not in (None, "scores"):
            raise InputError("multiclass.error.not_per_class", name=need.name, known=_PER_CLASS)
        if metric.needs and at.ranking is None:
            raise InputError("policy.needs", name=need.name, needs="scores")
        scoped = replace(need, scope=[{"kind": "class", "name": matrix.names[place]}])
        distribution = (
            metric.distribution(at)
            if matrix.rows[place] or not metric.needs
            else METRICS["recall"].distribution(at)
        )
        judgements.append(
            judge(scoped, metric.value(at), distribution, figures.terms.policy, int(matrix.rows.sum()))
        )
    return judgements


def _with_threshold(
    result: MulticlassResult,
    name: str,
    lines: dict[str, Limits],
    source: ClassSource,
    threshold: float | None,
    validation: ClassSource | None,
) -> MulticlassResult:
    policy = replace(result.policy, require=lines, classes=Classes())
    fp_cost, fn_cost = policy.cost.false_positive, policy.cost.false_negative
    if isinstance(fp_cost, str) or isinstance(fn_cost, str):
        raise InputError("multiclass.error.cost_column")
    binary = source.against_rest(name, fp_cost, fn_cost)
    earlier = validation.against_rest(name, fp_cost, fn_cost) if validation else None
    decision = decide(binary, policy, threshold=threshold, validation=earlier)
    counts, scope = decision.evidence.at(decision.index).counts, {"kind": "class_threshold", "name": name}
    growth = result.rows / result.classes[name].rows  # more positives come with as many more rows
    judgements = [
        replace(one, scope=[scope], more_positives=one.more_positives and round(one.more_positives * growth))
        for one in decision.judgements
        if one.implied_by != "chance" or one.status != "met"
    ]
    samples = draw_samples([earlier, binary], decision.threshold, ColumnRules.of(policy)) if earlier else []
    return replace(
        result,
        findings=[*result.findings, *(shared_rows(*samples) if samples else ())],
        threshold=decision.threshold,
        singled_out=ClassThreshold(name, decision.selection, counts.plain(), all_metrics(decision)),
        requirements=[*result.requirements, *judgements],
    )


def _hidden_classes(figures: ClassFigures, tuned: int | None) -> list[Finding]:
    """Classes that fail while micro F1 looks fine, by more than the luck of any one of them explains.

    The `tuned` class is decided by its own threshold, so its figures as a predicted class hide nothing.
    """
    own = None if tuned is None else figures.terms.names[tuned]
    micro, level = figures.overall["micro_f1"].value, figures.terms.policy.alpha / len(figures.points)
    failing = {
        name: one
        for (name, one), at, weight in zip(
            figures.classes.items(), figures.points, figures.terms.weights, strict=True
        )
        if name != own and weight and one.rows
        if one.metrics["f1"].value < min(FAILING_F1, micro - HIDDEN_GAP)
        if METRICS["f1"].distribution(at).p_at_least(micro) <= level
    }
    if not failing:
        return []
    names = sorted(failing, key=lambda name: failing[name].metrics["f1"].value)
    worst = failing[names[0]]
    evidence = {
        "classes": names[:5],
        "count": len(names),
        "name": names[0],
        "f1": worst.metrics["f1"].value,
        "found": worst.counts.tp,
        "of": worst.counts.positives,
        "micro_f1": micro,
        "macro_f1": figures.overall["macro_f1"].value,
    }
    return [Finding("hidden_class", "warning", evidence, "several" if len(names) > 1 else None)]


def _absent_classes(figures: ClassFigures) -> list[Finding]:
    names = [name for name, one in figures.classes.items() if not one.rows]
    return [Finding("absent_class", "warning", {"classes": names[:5], "count": len(names)})] if names else []
