"""`cutline rank`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Unpack

from cutline.api.command import command
from cutline.api.options import GateOptions
from cutline.api.report import Report
from cutline.errors import InputError
from cutline.evaluate.gate import conclude
from cutline.evaluate.rank import assess
from cutline.io.arguments import Scores, groups_of, listed, named_models, reading_of
from cutline.io.lists import Gain, ListRoles, load_lists
from cutline.io.policy import Margins, policy_of, refuse_unused, with_margins
from cutline.io.roles import Column, Data
from cutline.schema.rank import RankResult

LARGEST_K = 999_999_999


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
    **options: Unpack[GateOptions],
) -> Report[RankResult]:
    """Do the relevant items reach the top of each list, and may the ranker ship?

    `data` has a row for each query and item. Relevance is a column of it, or of `truth`, which also knows
    the relevant items that were never retrieved. Two scores are an incumbent and its challenger.
    With `truth` and no column named, the two are a TREC run and its qrels.
    """
    if truth is not None and all(column is None for column in (query, score, item, relevance, label)):
        query, score, item, relevance = "query", "score", "doc", "relevance"
    if query is None:
        raise InputError("rank.error.no_query")
    policy, models = with_margins(policy_of(options), margin), named_models(score)
    if not 1 <= len(models) <= 2:
        raise InputError("rank.error.models", count=len(models))
    refuse_unused(policy, "rank", *["margin"] * (len(models) > 1))
    sizes = listed(k) or [10]
    for size in sizes:
        if not isinstance(size, Integral) or not 1 <= int(size) <= LARGEST_K:
            raise InputError("rank.error.bad_k", value=size)
    if label is not None and relevance is not None:
        raise InputError("rank.error.label_and_relevance")
    roles = ListRoles(
        query, item, label if relevance is None else relevance, gain or "linear", *groups_of(by)
    )
    lists, origin, truth_origin = load_lists(data, roles, models, truth, reading_of(options))
    result = assess(lists, [int(size) for size in sizes], roles.gain, policy, origin)
    return Report(conclude(replace(result, truth=truth_origin), options.get("approved_by")))
