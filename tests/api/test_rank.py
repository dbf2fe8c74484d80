import json
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

import cutline
from benchmarks.simulation.rank import ITEMS, rates, sample
from cutline import InputError
from cutline.stats.means import Mean

TREC = {"query": "query", "item": "doc", "score": "score", "relevance": "relevance"}


def values(report):
    return {name: one.value for name, one in report.metrics.items()}


def rank(data, score="new", **options):
    return cutline.rank(data, query="query", relevance="grade", score=score, **options)


@pytest.mark.parametrize("gap", [" ", "\t", " \t "])
def test_trec_files_as_published(reference, tmp_path, gap):
    for name, form in (("run", "{0} Q0 {1} {2} {3} STANDARD"), ("qrels", "{0} 0 {1} {2}")):
        rows = pl.read_csv(reference / f"trec_{name}.csv").rows()
        (tmp_path / name).write_text("".join(form.format(*row).replace(" ", gap) + "\n" for row in rows))
    by_place = {"no_header": True, "query": 1, "item": 3, "score": 5, "relevance": 4}
    for columns in ({}, TREC, by_place):
        report = cutline.rank(tmp_path / "run", truth=tmp_path / "qrels", **columns)
        assert report.metrics["ndcg@10"].value == pytest.approx(0.3016, abs=5e-5)


def test_trec_eval_answers(reference):
    report = cutline.rank(reference / "trec_run.csv", **TREC, truth=reference / "trec_qrels.csv", k=10)
    published = {"ndcg@10": 0.3016, "recall@10": 0.0317, "precision@10": 0.3, "map": 0.1785, "mrr": 0.4064}
    assert {name: round(values(report)[name], 4) for name in published} == published
    graded = cutline.rank(reference / "trec_run.csv", **TREC, truth=reference / "trec_qrels_graded.csv")
    assert round(values(graded)["ndcg@10"], 4) == 0.2656


def test_ties_are_averaged():
    report = cutline.rank(query=[1] * 4, relevance=[3, 0, 0, 1], score=[0.5] * 4)
    assert values(report)["ndcg@10"] == pytest.approx(0.705496, abs=1e-6)
    assert values(report) == pytest.approx(report.baselines["random_order"])


def test_relevant_items_never_retrieved_count():
    truth = {"query": ["q", "q"], "item": ["A", "C"]}
    report = cutline.rank(query=["q", "q"], item=["A", "B"], score=[2, 1], truth=truth, k=2)
    assert [values(report)["ndcg@2"], values(report)["recall@2"]] == pytest.approx([0.613147, 0.5], abs=1e-6)


def of_one_order(grades, k):
    places, hits = np.arange(1, len(grades) + 1), np.array(grades) > 0
    dcg, best = ((np.array(one) / np.log2(places + 1))[:k].sum() for one in (grades, sorted(grades)[::-1]))
    found, average = hits[:k].sum(), (hits.cumsum() / places)[hits].mean()
    return dcg / best, found / hits.sum(), found / k, average, 1 / places[hits][0]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=5), st.integers(1, 6))
def test_agrees_with_trying_every_order(items, k):
    items = [*items, (1, 1)]
    orders = [[grade for _, grade in sorted(one, key=lambda item: -item[0])] for one in permutations(items)]
    scores, grades = zip(*items, strict=True)
    report = cutline.rank(query=[0] * len(items), score=list(scores), relevance=list(grades), k=k)
    names = [f"ndcg@{k}", f"recall@{k}", f"precision@{k}", "map", "mrr"]
    for found, lists in ((values(report), orders), (report.baselines["random_order"], permutations(grades))):
        each = {one: of_one_order(one, k) for one in set(map(tuple, lists))}
        assert [found[name] for name in names] == pytest.approx(np.mean(list(each.values()), axis=0))


@pytest.mark.parametrize("gain", ["linear", "exponential"])
def test_many_shuffled_lists_agree_with_scikit_learn(gain):
    data = pl.DataFrame(sample(np.random.default_rng(0), 2500, 1)).with_columns(pl.col("new", "old").round(1))
    grades, old, new = (data[name].to_numpy().reshape(-1, ITEMS) for name in ("grade", "old", "new"))
    judged, gains = grades.any(axis=1), grades if gain == "linear" else 2**grades - 1
    report = rank(data.sample(fraction=1, shuffle=True, seed=0), ["old", "new"], k=[5, 20], gain=gain)
    for model, scores in (("old", old), ("new", new)):
        assert report.models[model]["ndcg@5"].value == pytest.approx(
            sk.ndcg_score(gains[judged], scores[judged], k=5)
        )
    assert values(report)["overall_auc"] == pytest.approx(sk.roc_auc_score(grades.ravel() > 0, new.ravel()))
    assert report.queries_without_relevant == (~judged).sum() == report.findings[0].evidence["count"]


def test_differences_are_paired_t_tests_and_auc_is_per_list():
    data = sample(np.random.default_rng(0), 30, 1)
    data["grade"] = data["grade"].clip(0, 1)
    lists = [
        one
        for one in zip(*(data[n].reshape(-1, ITEMS) for n in ("grade", "old", "new")), strict=True)
        if one[0].any()
    ]
    old, new = ([sk.roc_auc_score(one[0], one[side]) for one in lists] for side in (1, 2))
    report = rank(data, ["old", "new"])
    found = next(one for one in report.differences if one.metric == "query_auc")
    assert [values(report)["query_auc"], found.p_value] == pytest.approx(
        [np.mean(new), stats.ttest_rel(new, old).pvalue]
    )


def test_means_of_zeros_and_ones_have_clopper_pearson_limits():
    limits = Mean.of(np.repeat([1.0, 0.0], [7, 13])).of_shares().limits(0.025)
    assert limits == pytest.approx(tuple(stats.binomtest(7, 20).proportion_ci()))


def test_queries_on_one_side_only():
    run = {"query": [1, 1, 2], "doc": ["a", "b", "a"], "score": [2, 1, 1]}
    truth = {"query": ["1", "3", "4"], "doc": ["a", "z", "z"], "relevance": [1, 1, 0]}
    report = cutline.rank(run, **TREC, truth=truth)
    assert (report.queries, values(report)["mrr"]) == (3, 0.5)
    assert [one.code for one in report.findings] == ["queries_without_list", "queries_without_relevant"]


def test_a_relevant_item_without_a_score_counts_as_not_retrieved():
    report = cutline.rank(query=[1, 1, 1], relevance=[1, 1, 0], score=[0.9, None, 0.1], drop_missing=True)
    assert (values(report)["recall@10"], report.data.dropped) == (0.5, 1)


def test_overall_auc_can_rise_without_the_top():
    rng = np.random.default_rng(0)
    ease = np.repeat(rng.normal(size=300), ITEMS)
    grade = rng.random(len(ease)) < 1 / (1 + np.exp(2 - 1.5 * ease))
    old = grade + rng.normal(size=len(ease))
    data = {"query": np.repeat(np.arange(300), ITEMS), "grade": grade, "old": old, "new": old + ease}
    assert rank(data, ["old", "new"]).findings[0].code == "auc_without_top"
    report = rank(data | {"new": old + grade}, ["old", "new"])
    assert (report.outcome, "auc_without_top" in [one.code for one in report.findings]) == ("better", False)


@pytest.mark.parametrize(
    ("separation", "options", "verdict"),
    [
        (1, {"require": ["ndcg@5=0.3"]}, "green"),
        (1, {"require": ["map=0.9"]}, "red"),
        (1, {"require": ["map=0.9,0.2"]}, "yellow"),
        (-1, {"require": ["recall@30=0.9"]}, "red"),
        (1, {"score": ["old", "new"], "margin": ["ndcg@10=-0.1"]}, "green"),
        (1, {"score": ["old", "new"], "margin": ["ndcg@10=0.2"]}, "red"),
    ],
)
def test_verdicts(separation, options, verdict):
    assert rank(sample(np.random.default_rng(0), 200, separation), **options).verdict == verdict


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "twice"}, r'row 4: the item "a" is listed again for the query "q1"'),
        ({"score": "gappy"}, r'column "gappy", row 3: the score is missing'),
        ({"query": "gappy"}, "row 3: the query is missing"),
        ({"relevance": None}, "Say what is relevant"),
        ({"relevance": [0, 0, 0]}, "nothing to find"),
        ({"k": 0}, "whole number"),
        ({"item": None, "truth": {"query": ["q1"]}}, "item="),
        (
            {"relevance": None, "truth": {"query": ["q1"], "doc": ["a"], "rel": [0]}},
            "Name the one that holds",
        ),
        ({"truth": {"query": ["Q1"], "doc": ["a"], "relevance": [1]}}, "spells queries the same way"),
        ({"truth": {"query": ["q1"] * 2, "doc": ["a"] * 2, "relevance": [1, 0]}}, "listed again"),
        ({"require": ["ndgc@10=0.5"]}, 'Did you mean "ndcg@10"'),
        ({"margin": ["map=0"]}, r"cannot judge the policy's \[margin\]"),
    ],
)
def test_bad_input(tmp_path, options, message):
    path = tmp_path / "run.csv"
    path.write_text("query,doc,twice,score,gappy,relevance\nq1,a,a,3,3,1\nq1,b,b,2,,0\nq1,c,a,1,1,0\n")
    with pytest.raises(InputError, match=message):
        cutline.rank(path, **TREC | options)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("score", ["new", ["old", "new"]])
def test_saved_report_shows_the_same(lang, score):
    report = rank(sample(np.random.default_rng(0), 40, 1), score, k=[3, 10], require=["mrr=0.6"], lang=lang)
    shown = cutline.show(json.loads(report.to_json()), lang=lang)
    assert (shown.to_json(), shown.to_html(), repr(shown)) == (
        report.to_json(),
        report.to_html(),
        repr(report),
    )


def test_intervals_cover():
    covered, _ = rates(150, 20, 1, population=20_000)
    assert min(covered.values()) >= 0.935
