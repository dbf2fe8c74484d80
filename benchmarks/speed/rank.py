"""`rank` on synthetic lists, from pandas frames of a run and its truth."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import pytrec_eval
import ranx

import cutline
from benchmarks.harness import Job

QUERIES, ITEMS = 100_000, 100


def frames(queries):
    """Identifiers are numbers here. One item in twenty is relevant."""
    rng, rows = np.random.default_rng(0), queries * ITEMS
    grade = rng.choice(3, rows, p=[0.95, 0.03, 0.02])
    doc = np.tile(np.arange(ITEMS) * 10_000, queries) + rng.integers(10_000, size=rows)
    run = pd.DataFrame({"query": np.repeat(np.arange(queries), ITEMS), "doc": doc})
    truth = run.assign(relevance=grade)[grade > 0]
    return run.assign(score=grade + rng.normal(size=rows)), truth


def as_text(frame, kind):
    return frame.assign(
        **{name: (name[0] + frame[name].astype(str)).astype(kind) for name in ("query", "doc")}
    )


def nested(frame, column):
    table = {}
    for query, doc, value in zip(*(frame[name].tolist() for name in ("query", "doc", column)), strict=True):
        table.setdefault(query, {})[doc] = value
    return table


def with_pytrec_eval(run, truth):
    measures = {"ndcg_cut.10", "recall.10", "P.10", "map", "recip_rank"}
    return pytrec_eval.RelevanceEvaluator(nested(truth, "relevance"), measures).evaluate(nested(run, "score"))


def with_ranx(run, truth):
    return ranx.evaluate(
        ranx.Qrels.from_df(truth, "query", "doc", "relevance"),
        ranx.Run.from_df(run, "query", "doc", "score"),
        ["ndcg@10", "recall@10", "precision@10", "map", "mrr"],
        make_comparable=True,
    )


def ours(run, truth):
    return cutline.rank(run, query="query", item="doc", score="score", truth=truth, relevance="relevance")


def jobs() -> Iterator[Job]:
    numbered = frames(QUERIES)
    # Both peers need identifiers as Python strings. ranx gets a tenth of the queries, after compiling.
    whole, tenth = ([as_text(one, object) for one in pair] for pair in (numbered, frames(QUERIES // 10)))
    with_ranx(*(as_text(one, object) for one in frames(20)))
    peers = {"pytrec_eval": partial(with_pytrec_eval, *whole), "ranx": partial(with_ranx, *tenth)}
    for kind, pair in (("text", [as_text(one, "str") for one in numbered]), ("numbers", numbered)):
        name = f"{QUERIES:,} queries of {ITEMS} items, identifiers as {kind}"
        yield Job(name, partial(ours, *pair), peers, scaled={"ranx": 10})
