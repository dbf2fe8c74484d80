"""`--by` in `compare`, `multiclass` and `rank`, against direct computations on each group's rows."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cutline
from cutline import InputError
from tests.io.large_samples import assert_same, streaming, write

SHOPS = {"north": 300, "south": 200, None: 90, "Ann's": 6, "Bob's": 4}
GROUPS = [("value", "north"), ("value", "south"), ("missing", None), ("rare", None)]


def shops(rng):
    return pl.Series([name for name, size in SHOPS.items() for _ in range(size)])[rng.permutation(600)]


def rows_of(data, group):
    shop = pl.col("shop")
    special = {"missing": shop.is_null(), "rare": shop.is_in(["Ann's", "Bob's"])}
    return data.filter(special.get(group.scope["kind"], shop == str(group.scope["value"])))


def groups_of(report):
    groups = report.groups["shop"]
    assert [(one.scope["kind"], one.scope["value"]) for one in groups] == GROUPS
    return groups


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def cases():
    """Synthetic. The new score is blind in the south, where there are no foxes either."""
    rng = np.random.default_rng(0)
    shop, y = shops(rng), rng.random(600) < 0.3
    south = (shop == "south").fill_null(False).to_numpy()
    names = np.array(["cat", "dog", "fox"])
    animal = names[rng.integers(0, 3 - south)]
    return pl.DataFrame(
        {
            "shop": shop,
            "y": y,
            "old": 2 * y + rng.normal(size=600),
            "new": 3 * y * ~south + rng.normal(size=600),
            "animal": animal,
            "guess": np.where(rng.random(600) < 0.6, animal, rng.choice(names, 600)),
            "w": rng.uniform(0.5, 2, 600),
            "id": np.arange(600),
        }
    )


def lists():
    """Synthetic: 600 queries of 8 items, in no order."""
    rng = np.random.default_rng(0)
    query, grade = np.arange(4800) // 8, rng.choice(3, 4800, p=[0.8, 0.15, 0.05])
    scores = {name: lift * grade + rng.normal(size=4800) for name, lift in (("old", 0.5), ("new", 1))}
    columns = {"id": query, "item": np.arange(4800), "shop": shops(rng)[query], "grade": grade}
    return pl.DataFrame(columns | scores)[rng.permutation(4800)]


def compare(data, **options):
    return cutline.compare(data, label="y", score=["old", "new"], **options)


def multiclass(data, **options):
    return cutline.multiclass(data, label="animal", predicted="guess", **options)


def rank(data, **options):
    return cutline.rank(data, query="id", relevance="grade", score=["old", "new"], k=3, **options)


COMMANDS = pytest.mark.parametrize(("run", "make"), [(compare, cases), (multiclass, cases), (rank, lists)])


@pytest.mark.parametrize("weight", [None, "w"])
def test_compare_counts_each_model_at_its_threshold(weight):
    data = cases()
    report = compare(data, by="shop", weight=weight, validation=data.drop("shop"))
    for group in groups_of(report):
        rows = rows_of(data, group)
        for name, model in report.models.items():
            flagged, weights = rows[name] >= model.threshold, weight and rows[weight]
            tn, fp, fn, tp = sk.confusion_matrix(rows["y"], flagged, sample_weight=weights).ravel()
            assert list(group.counts[name]) == pytest.approx([tp, fp, fn, tn])
    south = report.groups["shop"][1].counts
    assert south["new"].tp < south["old"].tp / 2


@pytest.mark.parametrize("weight", [None, "w"])
def test_multiclass_averages_over_the_classes_that_a_group_has(weight):
    data = cases()
    for group in groups_of(multiclass(data, by="shop", weight=weight)):
        rows = rows_of(data, group)
        pair, weights = (rows["animal"], rows["guess"]), weight and rows[weight]
        labels = rows["animal"].unique().to_list()
        f1 = sk.f1_score(*pair, labels=labels, average="macro", sample_weight=weights)
        assert group.rows == len(rows)
        assert group.metrics["macro_f1"].value == pytest.approx(f1)
        assert group.metrics["macro_f1"].low < f1 < group.metrics["macro_f1"].high
        assert group.metrics["accuracy"].value == pytest.approx(
            sk.accuracy_score(*pair, sample_weight=weights)
        )


def test_multiclass_intervals_are_those_of_the_group_alone():
    data = cases().with_columns(pl.col("id") // 3)
    north = multiclass(data, by="shop", entity="id").groups["shop"][0]
    alone = multiclass(rows_of(data, north), entity="id")
    for name, one in north.metrics.items():
        assert ends(one) == pytest.approx(ends(alone.metrics[name]))


def test_multiclass_by_its_label_gives_each_recall():
    report = multiclass(cases(), by="animal")
    found = {one.scope["value"]: one.metrics["accuracy"].value for one in report.groups["animal"]}
    assert found == pytest.approx({name: one.metrics["recall"].value for name, one in report.classes.items()})


def test_multiclass_refuses_many_groups_of_many_classes():
    data = cases().with_columns(animal="id", guess="id", shop=pl.col("id") % 70)
    with pytest.raises(InputError, match="600 classes, by= can report at most 69"):
        multiclass(data, by="shop")


def test_train_passes_it_on_for_several_classes(tmp_path):
    data = cases().select("shop", "old", "animal")
    report = cutline.train(data, label="animal", by="shop", out=tmp_path / "run")
    north = report.groups["shop"][0]
    rows = rows_of(pl.read_csv(tmp_path / "run" / "test.csv"), north)
    assert north.rows == len(rows)
    assert north.metrics["accuracy"].value == pytest.approx((rows["animal"] == rows["predicted"]).mean())
    assert "By shop" in cutline.show(tmp_path / "run" / "report.json").to_markdown("en")


def test_rank_averages_over_the_queries_of_a_group():
    data = lists()
    for group in groups_of(rank(data, by="shop")):
        rows = rows_of(data, group).sort("id")
        grades = rows["grade"].to_numpy().reshape(-1, 8)
        counted = grades.any(axis=1)
        assert (group.queries, group.queries_without_relevant) == (len(grades), np.sum(~counted))
        alone = rank(rows)
        for model, metrics in group.models.items():
            scores = rows[model].to_numpy().reshape(-1, 8)
            assert list(metrics) == ["ndcg@3", "recall@3", "precision@3"]
            assert metrics["ndcg@3"].value == pytest.approx(
                sk.ndcg_score(grades[counted], scores[counted], k=3)
            )
            for name, one in metrics.items():
                assert ends(one) == pytest.approx(ends(alone.models[model][name]))


@pytest.mark.parametrize("other", ["east", None])
def test_rank_refuses_a_column_that_varies_within_a_query(other):
    data = {"q": ["a", "b", "b"], "shop": ["north", "south", other], "s": [1, 2, 3], "r": [1, 0, 1]}
    with pytest.raises(InputError, match=r'shop.*first row of query "b"'):
        cutline.rank(data, query="q", score="s", relevance="r", by="shop")


def test_rank_groups_without_a_list_or_without_anything_relevant():
    data = lists()
    unlisted = pl.DataFrame({"id": range(600, 612), "item": range(12), "grade": [1] * 12})
    truth = pl.concat([data.filter(shop="north").select(unlisted.columns), unlisted])
    report = rank(data.drop_nulls().drop("grade"), item="item", truth=truth, by="shop")
    _, south, missing, _ = groups_of(report)
    assert (missing.queries, missing.models["new"]["ndcg@3"].value) == (12, 0)
    assert south.queries_without_relevant == 200
    assert np.isnan(south.models["new"]["ndcg@3"].value)
    assert "By shop" in report.to_markdown("en")


@pytest.mark.parametrize("run", [compare, multiclass])
def test_streamed_groups_are_the_same(run, tmp_path):
    path = write(cases(), tmp_path)
    expected = run(path, by="shop", weight="w")
    with streaming(cells=600, block=4000):
        assert_same(run(path, by="shop", weight="w"), expected)


@COMMANDS
def test_saved_reports_show_the_same_and_older_ones_open(run, make, tmp_path):
    report, path = run(make(), by="shop"), tmp_path / "report.json"
    report.save(path)
    shown = cutline.show(path)
    assert shown.to_json() == report.to_json()
    assert "Ann" not in report.to_json()
    for language, title in (("en", "By shop"), ("zh", "按 shop 分组")):
        assert title in shown.to_markdown(language)
        assert shown.to_markdown(language) == report.to_markdown(language)
        assert shown.to_html(language) == report.to_html(language)
    path.write_text(json.dumps({key: one for key, one in report.to_dict().items() if key != "groups"}))
    assert cutline.show(path).groups == {}


@COMMANDS
def test_bad_columns_are_refused(run, make):
    with pytest.raises(InputError, match="more than 300 different values"):
        run(make().with_columns(code="no. " + pl.col("id").cast(pl.String)), by="code")
    with pytest.raises(InputError, match="shopp"):
        run(make(), by="shopp")
