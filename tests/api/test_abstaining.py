"""Abstaining in `multiclass`, on synthetic animals."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import cutline
from benchmarks.simulation.block import abstaining
from cutline.errors import InputError
from tests.io.large_samples import assert_same, streaming, write

NAMES = np.array(["cat", "dog", "fox"])
COLUMNS = {"label": "y", "score": "p_*"}
LINES = {"coverage": 0.5, "accuracy": 0.85}


def animals(seed=0, rows=3000):
    rng = np.random.default_rng(seed)
    odds = np.exp(2 * rng.normal(size=(rows, 3)) + [1, 0, -1])
    p = odds / odds.sum(axis=1, keepdims=True)
    return pl.DataFrame(
        {"y": NAMES[(rng.random((rows, 1)) > p.cumsum(axis=1)).sum(axis=1)], "guess": NAMES[p.argmax(axis=1)]}
        | {f"p_{name}": p[:, place] for place, name in enumerate(NAMES)}
        | {
            "top": p.max(axis=1),
            "farm": rng.choice(["a", "b"], rows),
            "pen": rng.integers(rows // 2, size=rows),
        }
        | {"day": np.datetime64("2026-01-05") + rng.integers(28, size=rows)}
    )


def test_the_metrics_are_those_of_the_decided_rows():
    rows = animals()
    report, kept = (
        cutline.multiclass(rows, **COLUMNS, abstain_below=0.7, by="farm"),
        rows.filter(pl.col("top") >= 0.7),
    )
    assert report.metrics["macro_f1"].value == pytest.approx(
        metrics.f1_score(kept["y"], kept["guess"], average="macro")
    )
    for name, one in cutline.multiclass(kept, **COLUMNS).metrics.items():
        assert vars(report.metrics[name]) == pytest.approx(vars(one))
    coverage = report.metrics["coverage"]
    assert (coverage.low, coverage.high) == pytest.approx(
        stats.binomtest(len(kept), len(rows)).proportion_ci()
    )
    for group in report.groups["farm"]:
        assert group.metrics["coverage"].value == len(kept.filter(farm=group.scope["value"])) / group.rows
    assert f"{len(kept):,} of 3,000" in str(report)


def test_the_pick_decides_as_many_rows_as_the_lines_allow():
    rows = animals()
    report = cutline.multiclass(rows, **COLUMNS, require=LINES, evidence="observed")
    right = rows.sort("top", descending=True).select(pl.col("y") == pl.col("guess")).to_series().to_numpy()
    most = np.flatnonzero(right.cumsum() / np.arange(1, len(right) + 1) >= 0.85)[-1] + 1
    assert report.verdict == "green"
    assert 0 <= most / len(rows) - report.metrics["coverage"].value < 0.015
    alone = cutline.multiclass(rows, **COLUMNS, require={"coverage": 0.5})
    assert (alone.verdict, alone.metrics["coverage"].value < 0.54) == ("green", True)
    assert cutline.multiclass(rows, **COLUMNS, require={"coverage": 0.9, "accuracy": 0.95}).verdict == "red"


def test_validation_data_picks_it():
    report = cutline.multiclass(animals(), **COLUMNS, require=LINES, validation=animals(1))
    given = cutline.multiclass(animals(), **COLUMNS, require=LINES, abstain_below=report.abstain_below)
    assert (report.verdict, report.abstention.selection.origin) == ("green", "validation")
    assert report.requirements == given.requirements


def test_a_class_that_is_never_decided_is_told():
    rows = animals().filter((pl.col("y") != "fox") | (pl.col("top") < 0.8))
    report = cutline.multiclass(rows, **COLUMNS, abstain_below=0.8, require={"fox.recall": 0.5})
    assert report.verdict == "yellow"
    assert ("absent_class", "abstained") in [(one.code, one.case) for one in report.findings]


def test_a_streamed_file_equals_memory(tmp_path):
    path = write(animals(), tmp_path, "parquet")
    policy = {"require": {"accuracy": 0.8}, "require_each": {"farm": {"coverage": 0.4}}}
    options = {**COLUMNS, "policy": policy, "entity": "pen"}
    expected = cutline.multiclass(path, **options)
    with streaming(cells=8000):
        assert_same(cutline.multiclass(path, **options), expected)
    assert expected.verdict == "green"


def test_monitor_follows_coverage_without_labels(tmp_path):
    cutline.multiclass(
        animals(), **COLUMNS, time="day", entity="pen", require=LINES, output=tmp_path / "r.json"
    )
    assert cutline.monitor(tmp_path / "r.json", animals(1)).verdict == "green"
    timid = animals(1).with_columns((pl.col("^p_.*$") + 1) / 4)
    for live in (timid, timid.drop("y")):
        report = cutline.monitor(tmp_path / "r.json", live)
        assert [(one.metric, one.recent.value) for one in report.standings if one.state == "broken"] == [
            ("coverage", 0)
        ]
        assert "abstaining under" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"score": None, "predicted": "guess", "abstain_below": 0.5}, "needs_scores"),
        ({"positive": "fox", "require": LINES}, "one_class"),
        ({"abstain_below": 70}, "nothing_decided"),
    ],
)
def test_bad_combinations_name_their_cause(options, key):
    with pytest.raises(InputError) as error:
        cutline.multiclass(animals(rows=100), **COLUMNS | options)
    assert error.value.key == f"multiclass.abstain.error.{key}"


def test_compare_refuses_coverage():
    with pytest.raises(InputError, match="decide different rows"):
        cutline.compare(animals(rows=100), label="y", predicted=["guess", "y"], require=LINES)


def test_wrong_greens_are_rare():
    found = abstaining(32, 0.85, 0.3)
    assert found["wrong"] <= 0.065 < 0.8 < found["green"]
