"""From lists and a policy to figures, judgements and findings."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.compare.differences import differences, judge_margin, margins, worse_findings
from cutline.evaluate.gate import judge
from cutline.schema.policy import Limits, Policy
from cutline.schema.rank import RankResult
from cutline.schema.result import Finding, Origin
from cutline.stats.distributions import Estimate
from cutline.stats.lists import AT_K, WHOLE_LIST, Lists, is_list_metric
from cutline.stats.metrics import METRICS, Metric
from cutline.tasks.ranking import SCORE, ListMeans, mean_estimate, overall_auc, query_groups
from cutline.tasks.requirements import Requirement, parse_requirements

KNOWN = (*(f"{name}@10" for name in AT_K), *WHOLE_LIST)
SLIGHT = 0.05  # a larger rise in NDCG is more likely unproven than absent


def assess(lists: Lists, ks: Sequence[int], gain: str, policy: Policy, origin: Origin) -> RankResult:
    """All but the verdict."""
    needs, leads = parse_requirements(policy.require, _traits, KNOWN), margins(policy, _traits, KNOWN)
    asked = [need.name for need in (*needs, *leads)]
    sizes = sorted({*ks, *(int(name.partition("@")[2]) for name in asked if "@" in name)})
    names = [*(f"{name}@{k}" for name in AT_K for k in sizes), *WHOLE_LIST]
    means = reduce(add, (ListMeans.of(block, names) for block in lists.blocks()))
    models = {
        m: {name: mean_estimate(mean, policy.confidence) for name, mean in own.items()}
        for m, own in means.models.items()
    }
    *_, judged = models
    own, counted = means.models[judged], len(lists.sizes) - means.without_relevant
    if asked:
        needs.append(Requirement("query_auc", SCORE, Limits(0.5, 0.5), implied_by="chance"))
    judgements = [
        judge(need, own[need.name].value, own[need.name].of_shares(), policy, counted) for need in needs
    ]
    judgements += [judge_margin(need, means.contest(need.name), policy, counted) for need in leads]
    result = RankResult(
        policy=policy,
        requirements=judgements,
        rows=len(lists.gain),
        queries=len(lists.sizes),
        queries_without_relevant=means.without_relevant,
        queries_without_list=int(np.count_nonzero(lists.sizes == 0)),
        relevant=len(lists.wanted_gain),
        relevant_not_retrieved=len(lists.wanted_gain) - int(np.count_nonzero(lists.gain)),
        k=sizes,
        gain=gain,
        metric=leads[0].name if leads else f"ndcg@{ks[0]}",
        metrics=models[judged],
        baselines={"random_order": {name: mean.value for name, mean in means.shuffled.items()}},
        models=models,
        data=origin,
    )
    groups = query_groups(
        lists, list(dict.fromkeys([result.metric, *result.at_leading_k])), policy.confidence
    )
    result = replace(result, findings=_coverage_findings(result), groups=groups)
    return _compared(result, lists, means, f"ndcg@{ks[0]}") if len(models) > 1 else result


def _traits(name: str) -> Metric | None:
    return METRICS.get(name.partition("@")[0], SCORE) if is_list_metric(name) else None


def _compared(result: RankResult, lists: Lists, means: ListMeans, top: str) -> RankResult:
    aucs, pooled = overall_auc(lists)
    contests = [*map(means.contest, result.metrics), pooled]
    found = {one.metric: one for one in differences(contests, result.policy.confidence)}
    incumbent, challenger = aucs
    if (order := result.models[incumbent]["query_auc"]).high < 0.5:
        raise InputError("compare.error.backwards", name=incumbent, roc_auc=order.value)
    findings = worse_findings(found[result.metric], incumbent, result.policy)
    if (
        found["overall_auc"].outcome == "better"
        and found[top].outcome != "better"
        and found[top].value < SLIGHT
    ):
        evidence = {
            "auc_before": aucs[incumbent],
            "auc_after": aucs[challenger],
            "k": int(top.partition("@")[2]),
            "top_before": result.models[incumbent][top].value,
            "top_after": result.metrics[top].value,
        }
        findings.append(Finding("auc_without_top", "warning", evidence, found[top].outcome))
    reason = "no_order" if math.isnan(pooled.value) else None
    models = {m: own | {"overall_auc": Estimate(aucs[m], reason=reason)} for m, own in result.models.items()}
    return replace(
        result,
        findings=[*findings, *result.findings],
        metrics=models[challenger],
        models=models,
        outcome=found[result.metric].outcome,
        differences=list(found.values()),
    )


def _coverage_findings(result: RankResult) -> list[Finding]:
    findings, queries = [], {"queries": result.queries}
    if result.relevant_not_retrieved == result.relevant:
        findings.append(Finding("nothing_retrieved", "warning", {"relevant": result.relevant}))
    if count := result.queries_without_list:
        findings.append(Finding("queries_without_list", "warning", queries | {"count": count}))
    if count := result.queries_without_relevant:
        findings.append(Finding("queries_without_relevant", "info", queries | {"count": count}))
    return findings
