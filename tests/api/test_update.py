"""`monitor --update`, on synthetic weeks."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn import metrics

import cutline
from benchmarks.simulation import updating
from cutline.cli.app import main
from cutline.schema.rules import Calibrator
from tests.api.live_samples import DECISION, decided, error_of, live, unlabelled
from tests.api.test_block import COLUMNS, POLICY, by_hand, payments
from tests.io.large_samples import assert_same, streaming, write

GOOD, FEBRUARY = 0.87, pl.date(2026, 2, 2)
LINES = {"recall": {"green": 0.8, "red": 0.7}, "precision": 0.6}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def saved():
    return decided(policy={"require": LINES})


def shrunk(weeks=8):
    """From the fifth week on, the scores are 60% of what they were."""
    return live([GOOD] * weeks).with_columns(
        pl.col("p") * pl.when(pl.col("ts") >= FEBRUARY).then(0.6).otherwise(1)
    )


def updated(saved, rows, path="new.json", **options):
    report = cutline.monitor(saved, rows, update=path, **options)
    return report, cutline.show(path) if report.update.decision else None


def window(rows, new):
    return rows.filter(pl.col("ts") >= pl.lit(new.lineage.first_day).str.to_date())


def test_the_new_decision_is_the_check_of_the_latest_rows_and_the_advice(saved, tmp_path):
    saved.save("old.json")
    before, rows = (tmp_path / "old.json").read_bytes(), shrunk()
    report, new = updated("old.json", rows)
    latest = window(rows, new)
    alone = cutline.check(latest, **DECISION | {"threshold": None}, policy={"require": LINES})
    assert (tmp_path / "old.json").read_bytes() == before
    assert (report.verdict, report.exit_code, new.verdict) == ("red", 4, "green")
    assert (new.lineage.parent, new.lineage.first_day, new.lineage.last_day) == (
        "old.json",
        "2026-02-02",
        "2026-03-01",
    )
    assert (new.requirements, new.policy) == (alone.requirements, saved.policy)
    assert new.data.fingerprint == alone.data.fingerprint
    assert new.threshold == alone.threshold == cutline.monitor(saved, rows).retuning.threshold
    for figures, threshold in (
        (report.update.decision.before, 0.5),
        (report.update.decision.after, new.threshold),
    ):
        assert figures["recall"] == pytest.approx(metrics.recall_score(latest["y"], latest["p"] >= threshold))
    assert "Wrote new.json" in str(report)
    assert "已写入 new.json" in cutline.show(report.to_dict()).to_html("zh")


def test_it_is_applied_monitored_and_updated_like_any_report(saved):
    rows = shrunk()
    _, new = updated(saved, rows)
    flagged = cutline.predict("new.json", rows)["flagged"].to_list()
    query = f"SELECT {new.to_sql()} FROM (SELECT ? AS p)"
    with sqlite3.connect(":memory:") as database:
        assert [database.execute(query, [p]).fetchone()[0] for p in rows["p"][:200]] == flagged[:200]
    report, newer = updated("new.json", rows, "newer.json")
    assert (report.verdict, report.exit_code, report.first_day) == ("green", 0, "2026-02-02")
    assert (newer.lineage.generation, newer.lineage.parent_threshold) == (2, new.threshold)
    assert "all the live rows are earlier" in error_of("new.json", live([GOOD]))


def test_the_window_ends_at_a_change_that_raises_no_alarm_and_grows_for_rare_positives():
    lenient = decided(policy={"require": {"recall": 0.4}, "silence": ["drift", "estimated_harm"]})
    report, new = updated(lenient, live([0.9] * 4 + [0.65] * 2))
    assert (report.verdict, new.lineage.first_day, new.lineage.window_start) == (
        "green",
        "2026-02-02",
        "change",
    )
    _, new = updated(lenient, live([GOOD] * 20).sample(fraction=0.25, seed=0))
    assert 300 <= new.positives < 340


def test_red_and_yellow_decisions_are_written_and_said_to_be_so(saved):
    report, new = updated(saved, live([0.2] * 3))
    assert (new.verdict, report.retuning.outcome) == ("red", "none")
    assert "Do not ship it" in " ".join(str(report).replace("┃", "").split())
    few = live([GOOD]).sample(150, seed=1)
    report, new = updated(saved, few)
    assert (report.verdict, new.verdict, report.exit_code) == ("green", "yellow", 3)
    report, new = updated(saved, few, approved_by="Ana")
    assert (new.approved_by, report.exit_code) == ("Ana", 0)


@pytest.mark.parametrize(
    ("shortage", "rows"),
    [
        ("no_labels", lambda: live([GOOD]).drop("y")),
        ("alerts_only", lambda: unlabelled(live([GOOD]), pl.col("p") < 0.5)),
        ("unflagged_only", lambda: unlabelled(live([GOOD]), pl.col("p") >= 0.5)),
        ("unflagged_only", lambda: unlabelled(live([GOOD]), pl.col("p") >= 0.6)),
        ("no_labels", lambda: unlabelled(live([GOOD]), pl.int_range(pl.len()) % 2 == 0)),
        ("stale", lambda: unlabelled(shrunk(6), pl.col("ts") >= FEBRUARY)),
        ("too_few", lambda: live([GOOD]).sample(50, seed=0)),
    ],
)
def test_without_labels_to_pick_on_nothing_is_written(saved, tmp_path, shortage, rows):
    report, _ = updated(saved, rows())
    assert (report.update.shortage, report.exit_code, list(tmp_path.iterdir())) == (shortage, 3, [])
    assert "new.json was not written" in str(report)


def test_gaps_in_the_labels_and_an_untried_stress_test_keep_it_from_green(saved):
    _, new = updated(saved, unlabelled(shrunk(), pl.int_range(pl.len()) % 30 == 0))
    assert (new.verdict, new.findings[0].code) == ("yellow", "picked_on_gaps")
    _, new = updated(decided(policy={"require": LINES, "stress": {"required": True}}), shrunk())
    assert (new.verdict, new.findings[0].code) == ("yellow", "stress_untested")


def test_lines_that_depend_on_size_follow_the_rows_and_none_is_lost():
    lines = {"cost": 80_000, "precision@400": 0.8}
    policy = {"require": lines, "require_each": {"channel": {"recall": 0.5}}}
    priced = decided(policy=policy, fp_cost=5, fn_cost="amount")
    _, new = updated(priced, live([GOOD] * 4))
    assert {name: one.green for name, one in new.policy.require.items()} == {
        "cost": 40_000,
        "precision@200": 0.8,
    }
    for column in ("channel", "amount"):
        assert f'lacks "{column}"' in error_of(priced, live([GOOD]).drop(column), update="other.json")


@pytest.mark.parametrize("rule", ["score", "expected-loss"])
def test_costs_follow_a_higher_rate_in_either_direction(rule):
    def calibrated(seed, shift):
        rng, size = np.random.default_rng(seed), 4000
        odds = rng.normal(-3, 1.5, size)
        y = rng.random(size) < special.expit(odds + shift)
        return payments(size, seed).select("day", "amount", y=pl.Series(y), p=pl.Series(special.expit(odds)))

    costs = {"fp_cost": 10, "fn_cost": 90 if rule == "score" else "amount", "rule": rule}
    found, rows = [], calibrated(2, 1.5)
    for is_lower in (False, True):
        main, earlier, later = (
            one.with_columns(p=1 - pl.col("p") if is_lower else "p")
            for one in (calibrated(0, 0), calibrated(1, 0), rows)
        )
        old = cutline.check(main, **COLUMNS, **costs, validation=earlier, lower_is_positive=is_lower)
        report, new = updated(old, later, f"{is_lower}.json")
        assert report.update.decision.after["cost"] < 0.85 * report.update.decision.before["cost"]
        assert report.update.decision.threshold == new.threshold
        assert new.lineage.parent_threshold == old.threshold
        found.append(cutline.predict(new, later)["flagged"].to_numpy())
    miss = 90 if rule == "score" else rows["amount"].to_numpy()
    by_bayes = special.expit(special.logit(rows["p"].to_numpy()) + 1.5) * (miss + 10) >= 10
    assert min((one == by_bayes).mean() for one in found) > 0.95


@pytest.mark.parametrize("scale", ["linear", "log", "logit", "negated_logit"])
def test_a_calibrator_gives_the_score_of_a_probability(scale):
    calibrator = Calibrator(scale, [-3, 0, 2], [-4, -1, 3])
    for probability in (0.05, 0.5, 0.9):
        assert calibrator(calibrator.threshold_for(probability)) == pytest.approx(probability, rel=0.011)
    assert calibrator.threshold_for(0.99) is None
    assert calibrator.threshold_for(0.001) == {"linear": -3, "negated_logit": -1}.get(scale, 0)


def test_a_pair_of_thresholds_with_weights():
    old = cutline.check(payments(), **COLUMNS, policy=POLICY | {"require": {"recall": 0.6}}, weight="w")
    inflated = payments(seed=2).with_columns(pl.col("p") ** 0.08)
    report, new = updated(old, inflated)
    seen = by_hand(inflated, new.threshold, new.block_threshold, weight="w")
    assert (new.verdict, new.block_threshold) == ("green", report.retuning.block_threshold)
    assert report.update.decision.after["cost"] == pytest.approx(seen["cost"])
    assert report.tables["update"].height == 7


def test_streamed_rows_give_the_same_decision_without_the_old_one_in_it(saved, tmp_path):
    path = write(cutline.predict(saved, shrunk(6)), tmp_path, "parquet")
    _, expected = updated(saved, path)
    with streaming(cells=20_000, block=100_000):
        assert_same(updated(saved, path)[1], expected)
    assert set(expected.explanation.profile.columns) == {"channel", "amount"}


def test_a_run_keeps_its_model_and_the_page_says_how_to_use_both(tmp_path, capsys):
    rows = live([GOOD] * 3)
    cutline.train(rows, label="y", time="ts", min_recall=0.7, out="run")
    files = {one: one.read_bytes() for one in (tmp_path / "run").iterdir()}
    cutline.predict("run", shrunk().filter(pl.col("ts") >= FEBRUARY), output="scored.csv")
    with pytest.raises(SystemExit):
        main(["monitor", "run", "scored.csv", "--update", "new.json"])
    assert "cutline predict run DATA -o scored.csv" in capsys.readouterr().out
    decided_rows, new = cutline.predict("new.json", "scored.csv"), cutline.show("new.json")
    assert (decided_rows["flagged"] == (decided_rows["score"] >= new.threshold)).all()
    assert updated("new.json", "scored.csv", "newer.json")[1].lineage.run == "run"
    for name in ("report.json", "model.json"):
        assert name in error_of("run", "scored.csv", update=f"run/{name}")
    assert files == {one: one.read_bytes() for one in (tmp_path / "run").iterdir()}


def test_what_cannot_be_updated_or_replaced_is_refused(saved, tmp_path):
    rows = live([GOOD]).with_columns(flag=pl.col("p") >= 0.5)
    saved.save("old.json")
    rows.write_json("rows.json")
    (tmp_path / "notes.json").write_text("{}")
    updated("old.json", rows)
    refused = {
        "hard predictions": (cutline.check(rows, label="y", predicted="flag"), {"update": "x.json"}),
        "cutline multiclass": (cutline.multiclass(rows, label="y", predicted="flag"), {"update": "x.json"}),
        "ending in .json": (saved, {"update": "x.html"}),
        "different names": (saved, {"update": "x.json", "output": "./x.json"}),
        "input": ("old.json", {"update": "old.json"}),
        "another report": ("new.json", {"update": "old.json"}),
        "replaces only": (cutline.show("new.json"), {"update": "new.json"}),
        "notes.json": (saved, {"update": "notes.json"}),
        "Give both": (saved, {"approved_by": "Ana"}),
    }
    for words, (report, options) in refused.items():
        assert words in error_of(report, rows, **options)
    assert "input" in error_of(saved, "rows.json", update="rows.json")


def test_wrong_greens_stay_rare():
    green, wrong = updating.DESIGNS["recall and precision, both in reach"].rates(4)
    assert green >= 0.5
    assert wrong == 0


def test_alerts_without_a_label_count_against_a_limit():
    limited = decided(max_alerts_per_day=20)
    rows = live([GOOD] * 16)
    _, new = updated(limited, unlabelled(rows, (pl.col("p") >= 0.35) & (pl.int_range(pl.len()) % 28 == 0)))
    assert new.verdict == "yellow"
    assert "unlabelled_alerts" in [one.code for one in new.findings]


def test_reports_of_positives_and_a_weighted_sample_will_do(saved):
    rows = shrunk().with_row_index("id")
    _, whole = updated(saved, rows)
    silent = decided(policy={"require": LINES, "labels": {"unreported": "negative"}})
    _, new = updated(silent, rows.drop("y"), labels=rows.filter("y").select("id", "y"), id="id")
    assert (new.threshold, new.counts) == (whole.threshold, whole.counts)
    sheet = rows.filter((pl.col("p") > 0.2) | (pl.col("id") % 4 == 0)).select(
        "id", label="y", weight=pl.when(pl.col("p") > 0.2).then(1).otherwise(4)
    )
    _, new = updated(saved, rows.drop("y"), labels=sheet, id="id", label="label")
    assert new.rows < 0.6 * whole.rows
    assert new.counts.total == pytest.approx(whole.rows, rel=0.03)
    later = cutline.monitor("new.json", rows)
    assert (new.verdict, later.verdict, later.findings) == ("green", "green", [])


def test_a_lender_can_update_on_a_sample_of_the_flagged_rows(saved):
    rows, is_flagged = live([GOOD] * 4).with_row_index("id"), pl.col("p") >= 0.5
    known = rows.filter(~is_flagged | (pl.col("id") % 3 == 0))
    sheet = known.select("id", "y", weight=pl.when(is_flagged).then(3).otherwise(1))
    _, new = updated(saved, rows.drop("y"), labels=sheet, id="id")
    assert new.counts.positives == pytest.approx(400, rel=0.1)


def test_blocked_rows_without_outcomes_stop_an_update():
    old = cutline.check(payments(), **COLUMNS, policy=POLICY)
    report, _ = updated(old, unlabelled(payments(seed=2), pl.col("p") >= old.block_threshold))
    assert report.update.shortage == "blocked_unknown"
