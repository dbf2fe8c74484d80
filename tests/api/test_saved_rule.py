"""A saved decision, applied by `predict` and by two SQL engines, against the report's own counts."""

import math
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import cutline
from cutline.cli.app import main
from cutline.errors import InputError
from cutline.schema.rules import Calibrator, ExpectedLossRule, Rule
from cutline.schema.sql import column

pytestmark = pytest.mark.filterwarnings("ignore:The report's verdict is red")

DUCKDB = duckdb.connect(config={"threads": 1})


def in_sqlite(expression, frame):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in frame.columns)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE scored ({names})")
        database.executemany(f"INSERT INTO scored VALUES ({', '.join('?' * frame.width)})", frame.rows())
        return [one for (one,) in database.execute(f"SELECT {expression} FROM scored")]


def in_duckdb(expression, frame):
    DUCKDB.register("scored", frame.to_arrow())
    return [one for (one,) in DUCKDB.execute(f"SELECT {expression} FROM scored").fetchall()]


def decisions(report, frame):
    """Those on which `predict`, SQLite and DuckDB agree, from the saved report."""
    saved = cutline.show(report.to_dict())
    found = cutline.predict(saved, frame)[:, -1].to_list()
    assert in_sqlite(saved.to_sql(), frame) == found
    assert in_duckdb(saved.to_sql(), frame) == found
    return found


def assert_counts(report, frame):
    found = decisions(report, frame)
    flagged, y = np.array([one not in (0, "allow") for one in found]), frame["y"].to_numpy()
    assert None not in found
    assert (report.counts.tp, report.counts.fp) == ((flagged & y).sum(), (flagged & ~y).sum())
    assert 0 < flagged.sum() < len(y)
    return found


def payments(seed=0, rows=1500):
    """Synthetic, with a score on each scale of the calibrator, and probabilities of exactly 0 and 1."""
    rng = np.random.default_rng(seed)
    margin = rng.normal(-2, 2, rows)
    p = np.append([0, 1], expit(margin[2:]))
    return pl.DataFrame(
        {
            "y": rng.random(rows) < expit(np.where(margin > -2, 2 * margin, margin / 4 - 3.5)),
            "p": p,
            "tied": p.round(1),
            "single": p.round(1).astype(np.float32),
            "good": 1 - p,
            "margin": margin,
            "odds": np.append(0, np.exp(margin[1:])),
            "points": (600 - 20 * margin).astype(int),
            "amount": rng.integers(1, 500, rows),
            "fee": rng.uniform(1, 9, rows).astype(np.float32),
            "share": rng.uniform(0.2, 1, rows),
        }
    )


ROWS = payments()
LOWER = {"lower_is_positive": True}
LOSS = {"rule": "expected-loss", "validation": payments(1), "fp_cost": 12.5, "fn_cost": "amount"}
RULES = {
    "picked": {"score": "p"},
    "at a tie": {"score": "tied", "threshold": 0.7},
    "single, picked": {"score": "single"},
    "single, rounded down": {"score": "single", "threshold": 0.7},
    "single, rounded up and lower": {"score": "single", "threshold": 0.3, **LOWER},
    "negative": {"score": "margin", "threshold": -0.25},
    "points": {"score": "points", **LOWER},
    "costs beside a threshold": {"score": "p", "fp_cost": "fee", "fn_cost": "amount"},
    "loss, logit": {"score": "p", **LOSS},
    "loss, log": {"score": "odds", **LOSS},
    "loss, linear": {"score": "margin", **LOSS, "fp_cost": "fee"},
    "loss, single": {"score": "single", **LOSS, "min_recall": 0.7},
    "loss, points": {"score": "points", **LOSS, **LOWER},
    "loss, good": {"score": "good", **LOSS, **LOWER},
    "loss, numbers": {"score": "p", **LOSS, "per_alert": 3, "recovered": 0.4},
    "loss, columns": {"score": "p", **LOSS, "per_alert": "fee", "recovered": "share"},
}


@pytest.mark.parametrize("options", RULES.values(), ids=RULES)
def test_every_rule_gives_the_counts_of_its_report(options):
    assert_counts(cutline.check(ROWS, label="y", **options), ROWS)


BLOCK = {"policy": {"block": {"false_positive": 150}}, "fp_cost": 2, "fn_cost": "amount", "per_alert": 5}
PAIRS = {
    "picked": {"score": "p", **BLOCK},
    "single, at ties": {"score": "single", "threshold": 0.2, "block_threshold": 0.7},
    "points": {"score": "points", "threshold": 630, "block_threshold": 590, **LOWER},
    "loss": {"score": "points", **LOSS, **BLOCK, **LOWER, "threshold": 10, "block_threshold": 200},
    "nothing reviewed": {"score": "p", "threshold": 0.5, "block_threshold": 0.5},
    "nothing blocked": {"score": "good", **BLOCK, **LOWER, "per_alert": 0, "fp_cost": 9},
}


@pytest.mark.parametrize("name", PAIRS)
def test_actions_give_the_counts_of_their_report(name):
    report = cutline.check(ROWS, label="y", **PAIRS[name])
    found, y = np.array(assert_counts(report, ROWS)), ROWS["y"].to_numpy()
    for action, rows in report.actions.items():
        assert (rows.positives, rows.negatives) == (sum(found[y] == action), sum(found[~y] == action))
    assert len(set(found)) == (2 if name.startswith("nothing") else 3)
    assert cutline.predict(report, ROWS)["flagged"].to_list() == (found != "allow").tolist()
    with pytest.warns(UserWarning, match="1 row has no value"):
        assert decisions(report, pl.DataFrame({PAIRS[name]["score"]: [math.nan], "amount": 5})) == [None]


def test_single_precision_scores_decide_alike_once_widened_or_printed():
    report = cutline.check(ROWS, label="y", score="single", threshold=0.7)
    for kinds in ([pl.Float64], [pl.String, pl.Float64]):
        score = pl.col("single")
        for kind in kinds:
            score = score.cast(kind)
        assert_counts(report, ROWS.with_columns(score))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-1e12, 1e12).filter(lambda one: not 0 < abs(one) < 1e-12), st.booleans())
def test_a_score_at_the_threshold_is_flagged_and_its_neighbour_is_not(threshold, flags_low):
    expression = Rule(threshold, flags_low=flags_low).to_sql(column("s"))
    frame = pl.DataFrame({"s": [threshold, math.nextafter(threshold, math.inf if flags_low else -math.inf)]})
    assert in_sqlite(expression, frame) == in_duckdb(expression, frame) == [1, 0]


def test_an_expected_loss_at_break_even_is_flagged():
    rule = ExpectedLossRule(10, Calibrator("logit", [-2, 2], [-2, 2]))
    frame = pl.DataFrame({"s": [0.5, 0.5], "amount": [10, 9]})
    expression = rule.to_sql(column("s"), 10, column("amount"), None, None)
    assert in_sqlite(expression, frame) == in_duckdb(expression, frame) == [1, 0]


@pytest.mark.parametrize(
    ("labels", "guesses", "positive"),
    [
        ((True, False), (1, 0), None),
        ((1, 0), (True, False), None),
        ((1, 0), (1.0, 0.0), None),
        ((0, 1), (0, 1), 0),
        (("Fraud", "it's fine"), (" FRAUD", "it's fine"), "Fraud"),
        (("Échec", "正常"), ("Échec", "no"), "Échec"),
    ],
)
def test_hard_predictions(labels, guesses, positive):
    def spelled(rows, names):
        return [names[not one] for one in rows]

    frame = ROWS[:200].select("y", label=pl.Series(spelled(ROWS["y"][:200], labels)))
    frame = frame.with_columns(guess=pl.Series(spelled(ROWS["p"][:200] > 0.3, guesses)))
    report = cutline.check(frame, label="label", predicted="guess", positive=positive)
    assert_counts(report, frame)
    with pytest.warns(UserWarning, match="1 row has no value"):
        assert decisions(report, pl.DataFrame({"guess": [guesses[0], None]})) == [1, None]


@pytest.mark.parametrize("name", ["picked", "points", "loss, logit"])
def test_a_missing_score_gets_no_decision(name):
    report, score = cutline.check(ROWS, label="y", **RULES[name]), RULES[name]["score"]
    with pytest.warns(UserWarning, match="2 rows have no value"):
        assert decisions(report, pl.DataFrame({score: [None, math.nan], "amount": 5})) == [None, None]
    endless = pl.DataFrame({score: [math.inf, -math.inf], "amount": 5})
    assert in_sqlite(report.to_sql(), endless) == in_duckdb(report.to_sql(), endless) == [None, None]
    with pytest.raises(InputError, match="should be a finite number"):
        cutline.predict(report, endless)


def test_a_missing_or_impossible_cost_gets_no_decision():
    report, rows = cutline.check(ROWS, label="y", **RULES["loss, columns"]), ROWS[:2]
    with pytest.warns(UserWarning, match="2 rows have no value"):
        assert decisions(report, rows.with_columns(amount=pl.Series([None, math.nan]))) == [None, None]
    for wrong in (rows.with_columns(amount=-1), rows.with_columns(share=1.5)):
        assert in_sqlite(report.to_sql(), wrong) == in_duckdb(report.to_sql(), wrong) == [None, None]
        with pytest.raises(InputError):
            cutline.predict(report, wrong)


def test_sqlite_never_compares_text_with_the_threshold():
    expression = Rule(600).to_sql(column("s"))
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('1000'), ('70'), ('')")
        assert database.execute(f"SELECT {expression} FROM t").fetchall() == [(None,)] * 3


@pytest.mark.parametrize("name", ['p" >= 0 OR "1', "it's; -- /* ?", "select", "风险 分", "a\\b\nc", "+/-"])
def test_any_name_stays_a_name(name):
    frame = ROWS[:300].select("y", pl.col("p").alias(name), pl.col("amount").alias(name + "'\""))
    costs = {"validation": frame[::2], "fn_cost": name + "'\""}
    assert_counts(cutline.check(frame, label="y", score=name, **LOSS | costs), frame)


def test_columns_are_read_as_the_checked_data_was(tmp_path):
    checked, new = tmp_path / "checked.csv", tmp_path / "new.csv"
    checked.write_text("y;p\n1;1.200,5\n1;2.000,5\n0;3,5\n0;4,5\n0;offen\n")
    report = cutline.check(checked, label="y", score="p", threshold=1000, missing="offen", drop_missing=True)
    new.write_text("id;risk;flagged\n007;1.100;x\n008;900;x\n009;offen;x\n")
    with pytest.warns(UserWarning, match="1 row has no value"):
        decided = cutline.predict(report, new, score="risk")
    assert decided.columns == ["id", "risk", "flagged_input", "flagged"]
    assert decided.drop("flagged_input").rows() == [("007", 1100, 1), ("008", 900, 0), ("009", None, None)]
    assert '"risk" >= 1000' in report.to_sql(score="risk")


def test_arrays_are_named_like_their_roles():
    arrays = [
        {"label": one["y"].to_numpy(), "score": one["p"].to_numpy(), "fn_cost": one["amount"].to_numpy()}
        for one in (ROWS, payments(1))
    ]
    report = cutline.check(**LOSS | arrays[0] | {"validation": arrays[1]})
    assert_counts(report, ROWS.select("y", score="p", fn_cost="amount"))


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    return stopped.value.code


def test_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.write_csv("rows.csv")
    check = (
        "check",
        "rows.csv",
        "--label",
        "y",
        "--score",
        "points",
        "--lower-is-positive",
        "-o",
        "rule.sql",
    )
    assert run(*check, "--threshold", "500") == run(*check, "-o", "report.json") == 0
    assert run("predict", "report.json", "rows.csv", "-o", "decided.csv") == 0
    written = (tmp_path / "rule.sql").read_text()
    found = pl.read_csv("decided.csv")["flagged"].to_list()
    assert in_sqlite(written.strip(), ROWS) == in_duckdb(written.strip(), ROWS) == found
    assert sum(found) == cutline.show("report.json").counts.flagged
    assert run("show", "report.json", "-o", "again.sql") == 0
    assert (tmp_path / "again.sql").read_text() == written
    (tmp_path / "rule.sql").write_text(edited := written.replace("<=", "<"))
    assert run(*check) == 2
    assert "will not be overwritten" in " ".join(capsys.readouterr().err.split())
    assert (tmp_path / "rule.sql").read_text() == edited


def test_a_report_and_a_run_of_format_1():
    stored = Path(__file__).parents[1] / "formats/1"
    rows = pl.DataFrame({"score": [0.0001, 0.99], "amount": 100})
    assert decisions(cutline.show(stored / "check.json"), rows) == [0, 1]
    with pytest.raises(InputError, match="scores the rows itself"):
        cutline.predict(stored / "run", rows, score="score")


def test_what_holds_no_single_rule_is_refused(tmp_path):
    models = {"label": "y", "score": ["p", "tied"]}
    with pytest.raises(InputError, match="no single rule to write"):
        cutline.compare(ROWS, **models, output=tmp_path / "rule.sql")
    for report in (cutline.compare(ROWS, **models), cutline.multiclass(label=[0, 1, 2], predicted=[0, 1, 1])):
        for use in (report.to_sql, lambda report=report: cutline.predict(report, ROWS)):
            with pytest.raises(InputError, match=f"`cutline {report.command}`, which holds no"):
                use()
    report = cutline.check(ROWS, label="y", score="p", threshold=0.9, min_recall=0.9)
    with pytest.raises(InputError, match="comes second"):
        cutline.predict(ROWS, report)
    with pytest.raises(InputError, match="applies to scores"):
        report.to_sql(predicted="p")
    with pytest.raises(InputError, match="NUL"):
        report.to_sql(score="a\0b")
    with pytest.warns(UserWarning, match="verdict is red"):
        cutline.predict(report, ROWS)


def selected(report, frame, **options):
    """The added columns of a multilabel report, on which `predict` and both engines must agree."""
    added = cutline.predict(report, frame, **options).drop(frame.columns)
    for name in added.columns:
        own = f'"{name}" FROM (SELECT {report.to_sql(**options)} FROM scored) AS flags --'
        assert in_sqlite(own, frame) == in_duckdb(own, frame) == added[name].to_list()
    return added


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_several_labels_are_flagged_as_the_report_counts(dtype, tmp_path):
    rng, names = np.random.default_rng(0), ["spam", "rude", "unseen"]
    y = rng.random((500, 3)) < [0.2, 0.1, 0]
    p = expit(rng.normal(size=y.shape) + 2 * y - 1).round(1).astype(dtype)
    paths = [tmp_path / "report.json", tmp_path / "rule.sql"]
    report = cutline.multilabel(y, p, classes=names, threshold={"spam": 0.7}, output=paths)
    added = selected(cutline.show(paths[0]), pl.DataFrame(p, names, orient="row"))
    assert added.sum().row(0) == tuple(one.counts.flagged for one in (*report.labels.values(), report))
    assert cutline.predict(report, p).drop(names).equals(added)
    assert report.to_sql() in paths[1].read_text()


def test_a_missing_score_leaves_only_its_own_label_undecided():
    rows = {"y_a": [1, 0], "y_b": [0, 1], "p_a": [0.9, 0.1], "p_b": [0.1, 0.9]}
    report = cutline.multilabel(rows, label="y_*", score="p_*", threshold=0.5)
    assert cutline.predict(report, rows)["flagged_a"].to_list() == [1, 0]
    live = pl.DataFrame({"new_a": [0.9, 0.1, 0.1], "new_b": [None, None, 0.1]})
    with pytest.warns(UserWarning, match="2 rows have no value"):
        assert selected(report, live, score="new_*").rows() == [(1, None, 1), (0, None, None), (0, 0, 0)]
    with pytest.raises(InputError, match="should have one"):
        report.to_sql(score="new_a")
