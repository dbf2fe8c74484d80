"""`cutline rank`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from cutline.api.command import command
from cutline.api.options import GateOptions
from cutline.api.report import Report
from cutline.errors import InputError
from cutline.evaluate.gate import conclude, refuse_unjudged
from cutline.evaluate.rank import evaluate_ranking
from cutline.io.arguments import Scores, checked_k, named_models, reading_of, roles_of
from cutline.io.lists import list_columns, load_queries
from cutline.io.policy import Margins, policy_of, with_margins
from cutline.io.roles import Column, Data
from cutline.schema.rank import Gain, RankResult
from cutline.tasks.ranking import RankingTask


class RankOptions(GateOptions, total=False):
    weight: Column
    weights_are_counts: bool
    time: Column
    entity: Column


@command
def rank(
    data: Data = None,
    *,
    query: Column = None,
    score: Scores = None,
    item: Column = None,
    relevance: Column = None,
    label: Column = None,
    truth: Data = None,
    k: Sequence[int] | int | None = None,
    gain: Gain | None = None,
    margin: Margins = None,
    by: Sequence[str] | str | None = None,
    **options: Unpack[RankOptions],
) -> Report[RankResult]:
    """Do the relevant items reach the top of each list, and may the ranker ship?

    `data` has a row for each query and item. Relevance is a column of it, or of `truth`, which also knows
    the relevant items that were never retrieved. Two scores are an incumbent and its challenger.
    With `truth` and no column named, the two are a TREC run and its qrels.
    """
    if truth is not None and all(column is None for column in (query, score, item, relevance, label)):
        query, score, item, relevance = "query", "score", "doc", "relevance"
    policy, models = with_margins(policy_of(options), margin), named_models(score)
    columns = list_columns(query, item, relevance, label, models, truth)
    if not 1 <= len(models) <= 2:
        raise InputError("rank.error.models", count=len(models))
    refuse_unjudged(policy, "rank", *RankingTask.sections, *["margin"] * (len(models) > 1))
    task, roles, gain = (
        RankingTask(policy, checked_k(k)),
        roles_of(options, policy, by, label=None),
        gain or "linear",
    )
    queries, truth_origin = load_queries(data, roles, columns, gain, task.metrics, reading_of(options))
    result = evaluate_ranking(task, queries, list(models), gain)
    return Report(conclude(replace(result, truth=truth_origin), options.get("approved_by")))
