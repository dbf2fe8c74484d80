"""Labels that arrive late, unevenly, or in a file of their own."""

import polars as pl
import pytest

import cutline
from tests.api.live_samples import decided, error_of, live, states, unlabelled

FLAGGED, POSITIVE = pl.col("p") >= 0.5, pl.col("y")


@pytest.fixture(scope="module")
def report():
    return decided(min_recall=0.8, min_precision=0.6)


@pytest.fixture(scope="module")
def rows():
    return live([0.87] * 4).with_row_index("id").with_columns(pl.format("P{}", "id"))


@pytest.mark.parametrize(
    ("missing", "maturity", "verdict"),
    [
        (pl.col("id") == "P500", {"mature"}, "green"),
        (~POSITIVE, {"incomplete"}, None),
        (POSITIVE, {"incomplete"}, None),
        (POSITIVE & FLAGGED, {"incomplete"}, None),  # would show a recall of 0
        (FLAGGED | ~POSITIVE, {"incomplete"}, None),
        (~FLAGGED, {"alerts_only"}, None),
        (pl.lit(True), {"unlabelled"}, None),
    ],
)
def test_labels_of_one_kind_fake_no_verdict(report, rows, missing, maturity, verdict):
    partly = unlabelled(rows, missing)
    found = cutline.monitor(report, partly)
    assert ({one.maturity for one in found.periods}, found.verdict) == (maturity, verdict)
    assert sum(one.counts.negatives for one in found.periods) == (~partly["y"]).sum()
    assert found.to_html("zh")


def test_late_misses_do_not_clear_the_model_and_small_gaps_do_not_shield_it():
    report = decided(min_recall=0.8)
    hidden = cutline.monitor(report, unlabelled(live([0.7] * 3), POSITIVE & ~FLAGGED))
    assert (states(hidden), hidden.periods[0].maturity) == ({"recall": "unsettled"}, "gaps")
    assert hidden.verdict != "green"
    holed = unlabelled(live([0.55] * 3), pl.int_range(pl.len()) % 60 == 0)
    assert cutline.monitor(report, holed).verdict == "red"


def test_with_labelled_alerts_only_precision_is_judged_and_recall_is_unknown(rows):
    found = cutline.monitor(decided(min_recall=0.8, min_precision=0.9), unlabelled(rows, ~FLAGGED))
    first = rows.head(1000).filter(FLAGGED)
    assert states(found) == {"recall": "no_labels", "precision": "broken"}
    assert found.periods[0].metrics["precision"].value == pytest.approx(first["y"].mean())
    assert found.to_dict()["periods"][0]["metrics"]["recall"]["value"] is None


def test_the_label_delay_counts_back_from_the_last_row_or_from_a_given_day():
    report = decided(
        min_recall=0.8, policy={"labels": {"delay_days": 14}, "silence": ["drift", "estimated_harm"]}
    )
    rows = live([0.87, 0.87, 0.5, 0.5])
    found = cutline.monitor(report, rows)
    assert ([one.maturity for one in found.periods], found.verdict) == (
        ["mature"] * 2 + ["waiting"] * 2,
        "green",
    )
    assert cutline.monitor(report, rows, as_of="2026-02-08").verdict == "red"


def test_capacity_needs_no_labels(rows):
    verdicts = [
        cutline.monitor(decided(max_alerts_per_day=most), rows.drop("y")).verdict for most in (20, 10)
    ]
    assert verdicts == ["green", "red"]


def test_a_file_of_labels_gives_what_a_column_gives(report, rows, tmp_path):
    known = rows.head(3000).select("id", "y")
    extra = pl.DataFrame({"id": ["X1", "X2"], "y": [True, False]})
    pl.concat([known, known.head(3), extra]).reverse().write_csv(tmp_path / "labels.csv")
    found = cutline.monitor(report, rows.with_columns(y=0), labels=tmp_path / "labels.csv", id="id")
    expected = cutline.monitor(report, unlabelled(rows, pl.int_range(pl.len()) >= 3000))
    assert found.to_dict()["periods"] == expected.to_dict()["periods"]
    told = {one.code: one.evidence["count"] for one in found.findings}
    assert (told["repeated_ids"], told["unknown_ids"]) == (3, 2)


@pytest.mark.parametrize(
    ("ids", "labels", "words"),
    [
        (["P1", "P2", "P1"], [1, 0, 0], 'row 4: the ID "P1" has a different label'),
        (["P1", None], [1, 0], "row 3: this label has no ID"),
        (["Q1", "Q2"], [1, 0], 'such as "Q1"'),
        (["P1", "P2"], ["1", "pending"], 'row 3: "pending" is not one of'),
        (["P1", "P0"], [1, 1], 'row 3: the ID "P0" belongs to several rows'),
    ],
)
def test_bad_files_of_labels(report, rows, tmp_path, ids, labels, words):
    pl.DataFrame({"id": ids, "y": labels}).write_csv(tmp_path / "labels.csv")
    assert words in error_of(report, pl.concat([rows, rows.head(1)]), labels=tmp_path / "labels.csv", id="id")


def test_labels_and_id_go_together(report, rows):
    assert "id=" in error_of(report, rows, labels=rows)


def test_labels_spelled_otherwise_than_in_the_report(report, rows):
    worded = rows.with_columns(pl.col("y").replace_strict({True: "bad", False: "good"}))
    assert "positive=" in error_of(report, worded)
    assert cutline.monitor(report, worded, positive="bad").periods[0].counts.positives == 100
