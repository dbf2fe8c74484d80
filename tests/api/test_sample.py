"""`sample`: the draw, its weights, the sheet, further rounds and the forecast. All data is synthetic."""

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cutline
from benchmarks.simulation import labelling
from cutline.cli.app import main
from cutline.io.candidates import turns
from cutline.io.streaming import batches
from cutline.stats.strata import Strata

ROWS = 12_007
COLUMNS = {"score": "p", "id": "id", "threshold": 0.2}
CHECK = {"label": "label", "score": "p", "weight": "weight", "threshold": 0.2, "min_recall": 0.3}


@pytest.fixture(scope="module")
def truth():
    rng = np.random.default_rng(0)
    p = rng.beta(0.08, 2, ROWS)
    return pl.DataFrame({"id": np.arange(ROWS), "p": p, "y": (rng.random(ROWS) < p).astype(int)})


@pytest.fixture(scope="module")
def scored(truth):
    return truth.drop("y")


def sheet_of(data, size=1000, **options):
    return cutline.sample(data, size=size, **COLUMNS | options).to_frame()


def filled(sheet, truth):
    return sheet.with_columns(label=truth["y"].gather(sheet["id"]))


@pytest.mark.parametrize("size", [2, 37, 1000, ROWS - 1, 2 * ROWS])
def test_the_sheet_has_the_size_and_stands_for_every_row(scored, size):
    sheet = sheet_of(scored, size)
    assert sheet.columns == ["id", "p", "weight", "label"]
    assert len(sheet) == sheet["id"].n_unique() == sheet["label"].null_count() == min(size, ROWS)
    assert sheet["weight"].sum() == pytest.approx(ROWS)
    assert sheet.filter(pl.col("p") >= 0.2)["weight"].sum() == pytest.approx((scored["p"] >= 0.2).sum())


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 5000), st.floats(0, 1)), min_size=2, max_size=8), st.integers(8, 9000)
)
def test_an_allocation_keeps_earlier_rows_and_spends_the_size(parts, size):
    rows = np.array([count for count, _ in parts])
    strata = Strata(rows, rows, np.array([int(count * share) for count, share in parts]), 1)
    counts = strata.allocation(size)
    assert (counts - strata.drawn).sum() == min(size, strata.left)
    assert (np.maximum(strata.drawn, 1) <= counts).all()
    assert (counts <= rows).all()


def test_turns_are_uniform_and_unrelated_between_seeds():
    first, second = (turns(np.arange(50_000), seed) / 2**64 for seed in (0, 1))
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert (
        max(abs(np.corrcoef(first[1:], other)[0, 1]) for other in (first[:-1], second[1:], second[:-1]))
        < 0.02
    )


def test_two_rounds_at_other_thresholds_estimate_totals_without_bias(truth, scored):
    def misses(seed):
        first = filled(sheet_of(scored, 400, seed=seed, threshold=0.4), truth)
        both = filled(sheet_of(scored, 400, seed=seed, labels=first), truth)
        return both.filter(pl.col("p") < 0.2, label=1)["weight"].sum()

    actual = len(truth.filter(pl.col("p") < 0.2, y=1))
    assert stats.ttest_1samp([*map(misses, range(25))], actual).pvalue > 0.01


def test_order_batches_and_the_scale_of_scores_do_not_matter(scored, tmp_path, monkeypatch):
    sheet = sheet_of(scored)
    scored.sample(fraction=1, shuffle=True, seed=1).write_parquet(path := tmp_path / "scored.parquet")
    points = sheet_of(scored.with_columns(-pl.col("p").log()), threshold=-np.log(0.2), lower_is_positive=True)
    assert points.drop("p").equals(sheet.drop("p"))
    assert not sheet_of(scored, seed=1).equals(sheet)
    monkeypatch.setattr(batches, "STREAM_ABOVE", 0)
    monkeypatch.setattr(batches, "BATCH_CELLS", 20_000)
    assert sheet_of(path).equals(sheet)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_the_filled_sheet_goes_into_check_and_is_never_replaced(truth, scored, name, tmp_path):
    named, path = scored.with_columns(id=pl.format("-x{}", "id"), note=pl.lit("=1+1")), tmp_path / name
    sheet = sheet_of(named, keep="no*", output=path)
    labels = truth["y"].gather(sheet["id"].str.slice(2).cast(int))
    if name.endswith("csv"):
        pl.read_csv(path).with_columns(label=labels).write_csv(path)
    else:
        book = openpyxl.load_workbook(path)
        assert book.active["E2"].data_type == "s"
        for row, label in enumerate(labels, 2):
            book.active.cell(row, 4, label)
        book.save(path)
    alone, beside = cutline.check(path, **CHECK), cutline.check(named, labels=path, id="id", **CHECK)
    assert alone.verdict == beside.verdict == "green"
    assert vars(alone.metrics["recall"]) == pytest.approx(vars(beside.metrics["recall"]))
    actual = truth.filter(y=1)["p"].ge(0.2).mean()
    assert alone.metrics["recall"].low < actual < alone.metrics["recall"].high
    with pytest.raises(cutline.InputError, match="holds labels"):
        sheet_of(named, output=path)


def test_rows_with_labels_stand_for_themselves(truth):
    partly = truth.with_columns(y=pl.when(pl.col("y") == 1, pl.col("id") % 2 == 0).then("y"))
    for sheet in (
        sheet_of(partly, label="y"),
        sheet_of(partly.drop("y"), label="y", labels=partly["id", "y"].drop_nulls()),
    ):
        known = sheet.drop_nulls()
        assert sorted(known["id"]) == partly.drop_nulls()["id"].to_list()
        assert (set(known["weight"]), sheet["label"].null_count()) == ({1}, 1000)
        assert sheet["weight"].sum() == pytest.approx(ROWS)


def test_light_positives_do_not_lighten_the_unseen_miss():
    """Ten positives were known. An unseen miss would still weigh as much as the rows around it."""
    rows = [(1, 0.9, 5)] * 40 + [(0, 0.8, 5)] * 40 + [(0, 0.1, 100)] * 200
    limits = []
    for known in ([], [(1, 0.7, 1)] * 10):
        y, p, weight = np.array(rows + known).T
        limits.append(cutline.check(y, p, weight=weight, threshold=0.5).metrics["recall"].low)
    assert limits[0] < limits[1] < limits[0] + 0.03


def test_a_second_round_is_the_larger_sample(truth, scored):
    first = filled(sheet_of(scored), truth)
    report = cutline.sample(scored, size=600, labels=first, min_recall=0.3, **COLUMNS)
    second = report.to_frame()
    assert (report.to_label, report.labelled, report.outlook.basis) == (600, 1000, "labels")
    assert sorted(second.drop_nulls()["id"]) == sorted(first["id"])
    assert second["id", "weight"].sort("id").equals(sheet_of(scored, 1600)["id", "weight"].sort("id"))
    half = first.with_columns(label=pl.when(pl.int_range(1000) < 700).then("label"))
    assert sheet_of(scored, 600, labels=half)["label"].null_count() == 600
    for data, labels, size, message in (
        (scored, half, 100, "still has 300 rows"),
        (scored, first.head(900), 100, "needs the whole sheet"),
        (scored.with_columns(pl.col("p").reverse()), first, 100, "do not follow these scores"),
        (first, None, 100, "itself a sample"),
    ):
        with pytest.raises(cutline.InputError, match=message):
            sheet_of(data, size, labels=labels)


def test_a_saved_report_gives_the_decision_and_the_policy(truth):
    points = truth.with_columns(p=(600 - 20 * pl.col("p").log()).round())
    saved = cutline.check(points, label="y", score="p", lower_is_positive=True, threshold=630, min_recall=0.5)
    report = cutline.sample(points.drop("y"), id="id", size=3000, report=saved.to_dict())
    assert (report.threshold, report.outlook.basis) == (630, "report")
    assert report.strata[0].rows == (points["p"] <= 630).sum()
    assert report.outlook.expected["recall"] == pytest.approx(saved.metrics["recall"].value, abs=0.05)
    assert "≤ 630" in str(cutline.show(report.to_dict()))


def test_monitor_sees_no_drift_in_a_sample(truth):
    days = np.datetime64("2026-01-05") + np.arange(ROWS) % 28
    saved = cutline.check(truth.with_columns(day=days), **CHECK | {"label": "y", "weight": None}, time="day")
    live = truth.drop("y").with_columns(day=days + 28)
    report = cutline.monitor(saved, live, labels=filled(sheet_of(live, 3000), truth), id="id")
    assert report.exit_code == 0
    assert not [one for one in report.findings if one.severity != "info"]
    assert sum(one.rows for one in report.periods) == ROWS


def test_monitor_weighs_live_rows_only_where_they_are_a_sheet(truth):
    dated = truth.with_columns(day=np.datetime64("2026-03-01") + np.arange(ROWS) % 28)
    sheet = filled(sheet_of(dated.drop("y"), 3000, keep="day"), truth)
    saved = cutline.check(sheet, **CHECK, time="day")

    def recall(live):
        return cutline.monitor(saved, live, every="month").periods[0].metrics["recall"].value

    assert recall(sheet) == pytest.approx(saved.metrics["recall"].value)
    parcels = dated.rename({"y": "label"}).with_columns(weight=1 + pl.col("id") % 97)
    assert recall(parcels) == pytest.approx((truth.filter(y=1)["p"] >= 0.2).mean())
    unweighted = cutline.check(parcels, **CHECK | {"weight": None}, time="day")
    with pytest.raises(cutline.InputError, match="looks like a sample to label"):
        cutline.monitor(unweighted, sheet)


def test_it_says_when_the_size_is_too_small(scored):
    def drawn(data=scored, size=300, **options):
        return cutline.sample(data, size=size, **COLUMNS | options)

    small = drawn(min_recall=0.55)
    assert "too few" in str(small)
    assert len(str(small.outlook.size_needed).rstrip("0")) <= 2
    assert small.outlook.chance < 0.8 <= drawn(size=small.outlook.size_needed, min_recall=0.55).outlook.chance
    assert drawn(min_recall=0.9).outlook.hopeless == ["recall"]
    hoped = drawn(min_recall=0.9, expect="recall=0.97", rate="2%").outlook
    assert (hoped.hopeless, hoped.expected["recall"]) == ([], pytest.approx(0.97))
    logs = drawn(scored.with_columns(pl.col("p").log()), size=30, threshold=-1.0, min_recall=0.9, lang="zh")
    assert "即使模型完美" in str(logs)
    assert drawn(min_precision=0.3).strata[0].to_label > 1.5 * small.strata[0].to_label


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "whole number"),
        ({"size": 1}, "too small"),
        ({"threshold": 5}, "flags no row"),
        ({"threshold": None}, "around a threshold"),
        ({"id": np.arange(ROWS) // 2}, "also in an earlier row"),
        ({"id": np.where(np.arange(ROWS), np.arange(ROWS), np.nan)}, "no ID"),
        ({"keep": "absent"}, "absent"),
        ({"output": "sheet.txt"}, "Cannot tell a format"),
        ({"label": np.zeros(ROWS)}, "nothing to draw"),
        ({"expect": "recall=0.9", "rate": 0.9}, "does not fit"),
    ],
)
def test_bad_requests_are_explained(scored, options, message):
    with pytest.raises(cutline.InputError, match=message):
        sheet_of(scored, **options)


def test_the_command_line_prints_the_next_command(scored, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored.write_csv("scored.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "sample",
                "scored.csv",
                "--id",
                "id",
                "--score",
                "p",
                "--threshold",
                "0.2",
                "--size",
                "500",
                "-o",
                "s.csv",
                "-o",
                "s.html",
            ]
        )
    printed = " ".join(capsys.readouterr().out.split())
    assert "cutline check s.csv --label label --score p --weight weight --threshold 0.2" in printed
    assert len(pl.read_csv("s.csv")) == 500


def test_fewer_labels_give_a_green_and_a_blind_spot_gives_no_wrong_one():
    world = labelling.World(3, rows=100_000)
    line = world.recall - labelling.HEADROOM
    outlook = world.sample(5000, min_recall=line).outlook
    assert outlook.size_needed <= 0.55 * outlook.uniform_size_needed
    assert world.green_rate(world.stratified(outlook.size_needed), 60, recall=line) >= 0.7
    assert labelling.wrong_green(labelling.World(3.8, 0.95, 0.3, 50_000), 3000, 120) <= 0.065


@pytest.mark.parametrize(("positive", "label"), [(None, "1"), ("fraud", "fraud")])
def test_a_bare_list_names_positives(truth, scored, positive, label):
    reported = truth.filter(y=1).head(40).select("id")
    bare = sheet_of(scored, labels=reported, positive=positive)
    assert bare.equals(sheet_of(scored, labels=reported.with_columns(label=pl.lit(label)), positive=positive))
    assert bare.drop_nulls("label")["weight"].to_list() == [1] * 40
