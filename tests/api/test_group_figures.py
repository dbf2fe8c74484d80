"""A binary group's figures are those of `check` on its rows alone. All data is synthetic."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import cutline
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from cutline.schema.policy import Policy
from cutline.tasks.binary import BinaryTask
from tests.api.test_by import ends, groups_of, rows_of, shops
from tests.io.large_samples import assert_same, streaming, write

NAMES = ("recall", "precision", "flagged_share", "fpr", "roc_auc", "observed_expected")
FIXED = {"label": "y", "score": "p", "threshold": 0.4}


def sales():
    """The southern shop opened late."""
    rng = np.random.default_rng(1)
    shop, p = shops(rng), rng.beta(1, 2, 600)
    day = np.where((shop == "south").fill_null(False), rng.integers(14, 28, 600), rng.integers(0, 28, 600))
    columns = {"shop": shop, "p": p, "y": rng.random(600) < p + 0.2 * (day % 3 == 0), "q": p**2}
    design = {"w": rng.uniform(0.5, 2, 600), "who": rng.integers(0, 300, 600)}
    return pl.DataFrame(columns | design | {"t": np.datetime64("2026-01-05") + day})


def figures(metrics):
    return np.array([ends(metrics[name]) for name in NAMES])


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"entity": "who", "time": "t"}])
@pytest.mark.parametrize("policy", [{}, {"require_each": {"shop": {"roc_auc": 0.5}}}])
def test_as_check_on_the_group_alone(design, policy):
    data = sales()
    for group in groups_of(cutline.check(data, **FIXED, **design, by="shop", policy=policy)):
        own = rows_of(data, group)
        alone, weight = cutline.check(own, **FIXED, **design), own["w"] if "weight" in design else None
        assert group.rows == len(own)
        assert figures(group.metrics) == pytest.approx(figures(alone.metrics), nan_ok=True)
        assert group.metrics["roc_auc"].value == pytest.approx(
            sk.roc_auc_score(own["y"], own["p"], sample_weight=weight)
        )
        observed, expected = np.average(own.select("y", "p").to_numpy(), axis=0, weights=weight)
        assert group.metrics["observed_expected"].value == pytest.approx(observed / expected)


def test_compare_and_monitor_agree_with_check():
    data = sales()
    checked = cutline.check(data, **FIXED, time="t", by="shop")
    compared = cutline.compare(data, **FIXED | {"score": ["q", "p"]}, time="t", by="shop")
    watched = cutline.monitor(checked, data, by="shop")
    for one, two, three in zip(*map(groups_of, (checked, compared, watched)), strict=True):
        assert figures(two.models["p"]) == pytest.approx(figures(one.metrics), nan_ok=True)
        assert figures(three.metrics) == pytest.approx(figures(one.metrics), nan_ok=True)
    for report in (checked, compared, watched):
        assert {"by_shop", "by_shop_flagged", "by_shop_scores"} <= report.tables.keys()


def test_monitor_gives_the_latest_weeks_their_own_rows():
    data = sales().with_columns(t=np.datetime64("2026-01-05") + np.arange(600) % 42)
    watched = cutline.monitor(cutline.check(data, **FIXED, time="t"), data, by="shop", every="week")
    latest, sizes = data.filter(pl.col("t").dt.week() > 3), []
    for group in groups_of(watched):
        sizes += [len(rows_of(data, group)), len(rows_of(latest, group))]
        assert [group.rows, group.recent_rows] == sizes[-2:]
    for name in ("by_shop", "by_shop_flagged", "by_shop_scores"):
        assert watched.tables[name]["Labelled rows"].to_list() == sizes


def test_streamed(tmp_path):
    path, options = write(sales(), tmp_path), {**FIXED, "by": "shop", "weight": "w"}
    whole = cutline.check(path, **options)
    with streaming(3000):
        assert_same(cutline.check(path, **options), whole)


def test_what_the_scores_cannot_tell_is_left_out():
    data = sales().with_columns(margin=pl.col("p") - 0.5, said=pl.col("p") > 0.4)
    margins = groups_of(cutline.check(data, label="y", score="margin", by="shop"))[0].metrics
    hard = groups_of(cutline.check(data, label="y", predicted="said", by="shop"))[0].metrics
    assert (set(NAMES) - margins.keys(), set(NAMES) - hard.keys()) == ({NAMES[-1]}, set(NAMES[-2:]))


def test_a_group_is_cut_at_its_own_positives_alone():
    data, task = sales(), BinaryTask(Policy(), 0.4)
    rows = load(data, Roles("y", "p", by=("shop",)), Reading())
    scopes, parts = task.grouped(rows, task.gather(rows), ["shop"])
    assert sum(len(one.cumulative.cuts) for one in parts) == data["y"].sum() + 2 * len(scopes)
