"""From several models' scores and a policy to their differences, and the leading challenger's judgements."""

from collections.abc import Sequence
from dataclasses import replace

from cutline.diagnose.calibration import calibration_findings, calibration_of
from cutline.diagnose.explaining import explain
from cutline.diagnose.findings import hard_predictions, inverted, runs_backwards
from cutline.errors import InputError
from cutline.evaluate.compare.binary import MONEY, RANKING, ModelSummary, Paired, Pairing, describe_model
from cutline.evaluate.compare.differences import differences, judge_margin, margins, worse_findings
from cutline.evaluate.days import day_findings
from cutline.evaluate.decision import decide, group_parts
from cutline.evaluate.gate import conclude
from cutline.io.binary import Rivals
from cutline.schema.compare import ComparedGroup, CompareResult
from cutline.schema.policy import Limits, Policy
from cutline.schema.result import Judgement
from cutline.stats.metrics import METRICS
from cutline.tasks.binary import Decision, demands_of, usable_metric
from cutline.tasks.operating import baselines
from cutline.tasks.requirements import named_metric

RARE = 0.05  # under this share of positives ROC-AUC looks good too easily
COMPARABLE = {
    name: METRICS[name]
    for name in (*RANKING, "recall", "precision", "f1", "fbeta", "mcc", "accuracy", *MONEY)
}
_VERDICTS = ("red", "yellow", None, "green")


def contrast(
    rivals: Rivals,
    policy: Policy,
    thresholds: Sequence[float | None],
    validation: Rivals | None = None,
    metric: str | None = None,
    by: Sequence[str] = (),
) -> CompareResult:
    """`thresholds` has each model's given threshold, or `None` to pick it."""
    incumbent, *challengers = rivals.columns
    needs = margins(policy, COMPARABLE.get, COMPARABLE)
    # Any one of the challengers may turn green, so they share the policy's error rate.
    shared = replace(policy, confidence=1 - policy.alpha / len(challengers)) if challengers[1:] else policy
    earlier = {model: validation.of(model) for model in rivals.columns} if validation else {}
    decisions = {
        model: decide(rivals.of(model), shared, threshold=given, validation=earlier.get(model))
        for model, given in zip(rivals.columns, thresholds, strict=True)
    }
    evidence, metric = decisions[incumbent].evidence, _deciding(metric, policy, decisions[incumbent])
    if runs_backwards(evidence):
        raise InputError("compare.error.backwards", name=incumbent, roc_auc=evidence.ranking.roc_auc)
    usual = (*RANKING, "f1", "recall", "precision", *["cost"] * policy.cost.given)
    names = list(dict.fromkeys((*usual, metric, *(need.name for need in needs))))
    for name in names:
        usable_metric(name, evidence)
    sides = {model: _side(decision) for model, decision in decisions.items()}
    at_threshold = [name for name in names if name not in RANKING]
    pairing = Pairing(sides, at_threshold, evidence.independent_rows, policy.beta, evidence.summary.calendar)
    paired = Paired(pairing, rivals.aggregate(pairing), picked=None in thresholds)
    contests = {(model, name): paired.contest(model, name) for model in challengers for name in names}
    found = dict(zip(contests, differences(list(contests.values()), policy.confidence), strict=True))
    budget = sides[incumbent].counts.flagged
    models = {m: describe_model(_under(one, policy), budget) for m, one in decisions.items()}

    notes = day_findings(evidence.summary.calendar, None)
    for model, decision in decisions.items():
        faults = [*inverted(decision.evidence), *hard_predictions(decision.evidence)]
        notes += [replace(one, evidence=one.evidence | {"name": model}, case="model") for one in faults]

    def about(model: str) -> CompareResult:
        led = [
            judge_margin(need, contests[model, need.name], shared, evidence.summary.positives)
            for need in needs
        ]
        result = CompareResult(
            policy=policy,
            requirements=[
                *led,
                *(decisions[model].judgements or _against_chance(decisions[model]) * bool(led)),
            ],
            findings=[*worse_findings(found[model, metric], incumbent, policy), *notes],
            rows=evidence.summary.rows,
            positives=evidence.summary.positives,
            incumbent=incumbent,
            challenger=model,
            metric=metric,
            outcome=found[model, metric].outcome,
            threshold=models[model].threshold,
            counts=models[model].counts,
            metrics=models[model].metrics,
            baselines=baselines(evidence.at(-1)),
            differences=list(found.values()),
            exchanges={one: paired.exchange(one) for one in challengers},
            models=models,
            data=rivals.source.origin,
            validation=validation.source.origin if validation else None,
        )
        if conclude(result).verdict != "green":
            return result
        source, decision = rivals.of(model), decisions[model]
        _, findings = explain(source, earlier.get(model), decision)
        if (calibration := calibration_of(source, decision.evidence)).bins:
            findings += calibration_findings(decision, decision.evidence, calibration)
        return replace(
            result, findings=[*result.findings, *(one for one in findings if one.severity == "blocker")]
        )

    def standing(result: CompareResult) -> tuple[int, bool, float]:
        lead = contests[result.challenger, metric].lead
        return _VERDICTS.index(conclude(result).verdict), result.outcome == "better", lead

    return replace(max(map(about, challengers), key=standing), groups=_groups(rivals, decisions, by))


def _groups(
    rivals: Rivals, decisions: dict[str, Decision], by: Sequence[str]
) -> dict[str, list[ComparedGroup]]:
    """The models share their rows, so their groups come in the same order."""
    parts = [group_parts(rivals.of(model), decision, by) for model, decision in decisions.items()]
    return {
        column: [
            ComparedGroup(group[0].scope, {m: part.counts for m, part in zip(decisions, group, strict=True)})
            for group in zip(*(own[column] for own in parts), strict=True)
        ]
        for column in by
    }


def _deciding(asked: str | None, policy: Policy, decision: Decision) -> str:
    """Fixed before any difference is seen: the best of several metrics would win by luck too often."""
    if asked is not None:
        named_metric(asked.strip().lower(), COMPARABLE.get, COMPARABLE)
    whole = decision.evidence.at(-1).counts
    ranking = "average_precision" if whole.positives < RARE * whole.total else "roc_auc"
    preferred = (asked, *policy.margin, policy.optimize, "cost" if policy.cost.given else None, ranking)
    return next(name for name in (one.strip().lower() for one in preferred if one) if name in COMPARABLE)


def _side(decision: Decision) -> ModelSummary:
    evidence, at = decision.evidence, decision.evidence.at(decision.index)
    heaviest, positive = at.heaviest_positive, evidence.cumulative.positive
    weight = heaviest if at.unseen_share > 0 else 0.0
    money = weight * (positive.price or 0)
    if positive.amounts:
        money = float(positive.amounts.unseen(heaviest, at.counts.positives))
    return ModelSummary(evidence.ranking, decision.threshold, at.counts, weight, money)


def _under(decision: Decision, policy: Policy) -> Decision:
    return replace(decision, evidence=replace(decision.evidence, policy=policy))


def _against_chance(decision: Decision) -> list[Judgement]:
    """What any requirement implies, for a policy that has only margins."""
    asking = _under(decision, replace(decision.evidence.policy, require={"recall": Limits(0)}))
    return [one.judge(decision.index) for one in demands_of(asking.evidence) if one.requirement.implied_by]
