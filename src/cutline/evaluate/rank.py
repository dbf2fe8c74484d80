"""The result of `rank`, for one score or for an incumbent and its challenger."""

from collections.abc import Sequence
from dataclasses import replace

from cutline.evaluate.compare.run import Comparison, compare_evidence, margins
from cutline.evaluate.gate import judge_all
from cutline.evaluate.run import day_findings, shared_fields
from cutline.io.dataset import TableDataset
from cutline.schema.rank import Gain, RankResult
from cutline.schema.result import Finding
from cutline.stats.lists import Queries
from cutline.tasks.ranking import POOLED, RankingTask

SLIGHT = 0.05  # a larger rise in NDCG is more likely unproven than absent


def evaluate_ranking(
    task: RankingTask, dataset: TableDataset[Queries], models: Sequence[str], gain: Gain
) -> RankResult:
    """All but the verdict, which is about the last of the `models`."""
    *others, judged = models
    margins(task.policy, task.find, task.known)  # refuses an unknown metric before the work
    task = replace(task, pooled=bool(others))
    evidence = {model: task.gather(dataset.of_model(model)) for model in models}
    names, own, sums = [*task.metrics, *[POOLED] * task.pooled], evidence[judged], evidence[judged].sums
    judgements = judge_all(task, own)
    metrics = {model: task.estimates([one], names)[0] for model, one in evidence.items()}
    shared = shared_fields(task, dataset, own, dataset.roles.by)
    earlier = {
        model: task.groups(dataset.of_model(model), evidence[model], dataset.roles.by) for model in others
    }
    shared["groups"] = {
        column: [
            replace(
                one, models={m: earlier[m][column][place].metrics for m in others} | {judged: one.metrics}
            )
            for place, one in enumerate(groups)
        ]
        for column, groups in shared["groups"].items()
    }
    result = RankResult(
        **shared,
        requirements=judgements,
        weights_are_counts=dataset.roles.weights_are_counts,
        queries=sums.queries,
        queries_without_relevant=sums.without_relevant,
        queries_without_list=sums.without_list,
        relevant=sums.relevant,
        relevant_not_retrieved=sums.relevant - sums.retrieved,
        k=task.sizes,
        gain=gain,
        metric=task.lead,
        metrics=metrics[judged],
        models=metrics,
    )
    result = replace(
        result, findings=[*_coverage_findings(result), *day_findings(own.summary.calendar, None)]
    )
    if not others:
        return result
    comparison = compare_evidence(task, dataset, evidence, names, task.lead)
    return replace(
        result,
        requirements=[*judgements, *comparison.margins(judged)],
        findings=[
            *comparison.findings(judged),
            *_auc_without_top(result, comparison, task.k[0]),
            *result.findings,
        ],
        outcome=comparison.differences[judged, task.lead].outcome,
        differences=list(comparison.differences.values()),
    )


def _auc_without_top(result: RankResult, comparison: Comparison, k: int) -> list[Finding]:
    (_, before), (challenger, after) = result.models.items()
    pooled, top = (comparison.differences[challenger, name] for name in (POOLED, f"ndcg@{k}"))
    if pooled.outcome != "better" or top.outcome == "better" or top.value >= SLIGHT:
        return []
    facts = {
        "auc_before": before[POOLED].value,
        "auc_after": after[POOLED].value,
        "k": k,
        "top_before": before[top.metric].value,
        "top_after": after[top.metric].value,
    }
    return [Finding("auc_without_top", "warning", facts, top.outcome)]


def _coverage_findings(result: RankResult) -> list[Finding]:
    findings, queries = [], {"queries": result.queries}
    if result.relevant_not_retrieved == result.relevant:
        findings.append(Finding("nothing_retrieved", "warning", {"relevant": result.relevant}))
    if count := result.queries_without_list:
        findings.append(Finding("queries_without_list", "warning", queries | {"count": count}))
    if count := result.queries_without_relevant:
        findings.append(Finding("queries_without_relevant", "info", queries | {"count": count}))
    return findings
