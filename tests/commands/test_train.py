import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
import xgboost
from scipy import special
from sklearn.metrics import average_precision_score, f1_score

import cutline
from cutline import InputError
from cutline.cli.app import main
from cutline.models.training.trees import Trees, leaf_sums

QUICK = {"n_estimators": 40, "learning_rate": 0.2, "max_depth": 3}
COSTS = {"fp_cost": 20, "fn_cost": "amount"}


def payments(rows=3000, seed=0):
    """Synthetic, ten rows to a timestamp. Fraud follows `risk`, and a pattern that only trees can find."""
    rng = np.random.default_rng(seed)
    risk, age = rng.normal(size=(2, rows))
    channel = rng.choice(["web", "App", "=cmd()", "010"], rows)
    chance = special.expit(1.5 * risk + 2.5 * ((np.abs(age) > 1) & (channel == "web")) - 3)
    return pl.DataFrame(
        {
            "id": [f"P{row}" for row in range(rows)],
            "ts": [datetime(2026, 1, 1) + timedelta(hours=6 * (row // 10)) for row in range(rows)],
            "risk": risk,
            "age": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, age), nan_to_null=True),
            "channel": channel,
            "amount": rng.lognormal(4.5, 1.3, rows).round(2),
            "noise": rng.normal(size=rows),
            "same": 1,
            "y": (rng.random(rows) < chance).astype(int),
        }
    )


def train(table=None, **options):
    return cutline.train(payments() if table is None else table, **{"label": "y", "param": QUICK} | options)


def finding(report, code):
    return next((one for one in report.findings if one.code == code), None)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("train")
    payments().write_csv(home / "table.csv")
    policy = {"stress": {"rules": [{"column": "risk", "blank": True}, {"column": "amount", "split": 5}]}}
    return home / "run", train(
        home / "table.csv", time="ts", policy=policy, out=home / "run", lang="en", **COSTS
    )


@pytest.fixture
def tested(run):
    return pl.read_csv(run[0] / "test.csv", schema_overrides={"channel": pl.String})


def test_the_report_is_that_of_the_scored_test_rows(run, tested):
    plain = run[1].to_dict()
    y, flagged = tested["y"].to_numpy(), tested["flagged"].to_numpy()
    assert plain["rows"] == len(tested) == 600
    assert (plain["counts"]["tp"], plain["counts"]["fp"]) == (y @ flagged, (1 - y) @ flagged)
    assert plain["metrics"]["cost"]["value"] == pytest.approx(
        np.where(y, tested["amount"], 20) @ (y != flagged)
    )
    assert plain["left_out"] == {"ts": "time", "id": "identifier", "same": "constant"}
    assert list(plain["candidates"]) == ["dummy", "logistic", "xgboost", "cost_xgboost", "blend"]
    assert plain["candidates"][plain["chosen"]]["value"] == min(
        c["value"] for c in plain["candidates"].values()
    )
    assert next(iter(plain["importance"]["features"])) == "risk"
    assert len(plain["stress"]["trials"]) == 2
    assert plain["rule"] == min(plain["rule_costs"], key=plain["rule_costs"].get)
    assert "noise" in finding(run[1], "unrelated_columns").evidence["columns"]


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_saved_report_shows_as_the_original(run, lang):
    saved = cutline.show(run[0] / "report.json")
    assert saved.to_json() == run[1].to_json()
    assert saved.to_html(lang) == run[1].to_html(lang)


def test_predictions_go_to_monitor(run, tmp_path):
    cutline.predict(run[0], payments(seed=1), output=tmp_path / "live.parquet")
    assert cutline.monitor(run[0] / "report.json", tmp_path / "live.parquet").exit_code == 0


@pytest.mark.parametrize("options", [{"smote": True, **COSTS}, {"min_recall": 0.6}])
def test_test_rows_change_neither_model_nor_threshold(tmp_path, options):
    table = payments()
    other = payments(600, seed=5).with_columns(ts=table["ts"][2400:], channel=pl.lit("new"), same=2)
    for name, rows in {"a": table, "b": pl.concat([table[:2400], other])}.items():
        train(rows, time="ts", out=tmp_path / name, **options)
    for name in ("model.json", "xgboost.json", "validation.csv"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert (tmp_path / "a/test.csv").read_bytes() != (tmp_path / "b/test.csv").read_bytes()


def test_validation_labels_change_the_threshold_alone(tmp_path):
    table = payments()
    other = pl.concat([table[:1800], payments(600, seed=5), table[2400:]])
    one, two = (train(rows, ordered=True, min_recall=0.6) for rows in (table, other))
    assert one.metrics["roc_auc"] == two.metrics["roc_auc"]
    assert one.candidates == two.candidates
    assert one.threshold != two.threshold


@pytest.mark.parametrize(
    "options",
    [{"class_weight": "balanced"}, {"oversample": ["1:8", "channel=WEB:3"]}, {"smote": True}],
)
def test_rebalanced_scores_stay_calibrated(tmp_path, options):
    plain, report = train(ordered=True), train(ordered=True, out=tmp_path, **options)
    new = cutline.predict(tmp_path, payments(20_000, seed=9))
    assert report.candidates["xgboost"] != plain.candidates["xgboost"]
    for rows in (new, new.filter(pl.col("score") > 0.3)):
        assert rows["score"].mean() == pytest.approx(rows["y"].mean(), rel=0.15)


def test_scores_follow_a_rate_that_has_moved_and_requirements_keep_the_model(tmp_path):
    table = payments(6000)
    thinned = table.filter((pl.int_range(6000) < 3000) | (pl.col("y") == 1) | (pl.int_range(6000) % 2 == 0))
    free, bound = train(thinned, ordered=True, out=tmp_path), train(thinned, ordered=True, min_recall=0.6)
    rows = pl.read_csv(tmp_path / "test.csv")
    assert rows["score"].mean() == pytest.approx(rows["y"].mean(), rel=0.15)
    assert (free.calibrated_on, free.chosen_on) == ("validation", "validation")
    assert (bound.calibrated_on, bound.chosen_on) == ("validation", "train")
    assert finding(free, "unseen_positive_rate").evidence["after"] == rows["y"].mean()


def test_a_leak_blocks_green_until_it_is_dropped():
    table = payments().with_columns(risk_score=pl.col("y") * 7)
    leaky, clean = train(table, min_recall=0.3), train(table, min_recall=0.3, drop="RISK_score")
    assert (leaky.verdict, leaky.exit_code, clean.verdict) == ("yellow", 3, "green")
    assert finding(leaky, "leakage").evidence["columns"] == ["risk_score"]
    assert finding(clean, "random_split").evidence["columns"] == ["ts"]


def test_a_cost_known_only_afterwards_reaches_neither_rule_nor_choice():
    table = payments().with_columns(
        amount=pl.col("amount") * pl.col("y"), day=20260301 + pl.int_range(3000) % 9
    )
    report = train(table, drop="amount", **COSTS)
    assert (report.rule, report.rule_costs, report.left_out["day"]) == ("score", {}, "date")
    assert min(one.value for one in report.candidates.values()) > 5000
    assert finding(train(table, **COSTS), "leakage").severity == "blocker"


def test_underfitting_is_told():
    assert finding(train(param=["n_estimators=5", "eta=0.01"]), "underfitting").evidence["rounds"] == 5
    assert finding(train(param={}), "underfitting") is None


def test_numbers_with_a_stray_word_are_not_taken_for_identifiers():
    table = payments().with_columns(payments()["risk"].cast(pl.String).scatter(700, "oops"))
    assert finding(train(table, ordered=True), "stray_text").evidence["columns"] == ["risk"]
    with pytest.raises(InputError, match="oops"):
        train(table, ordered=True, keep="risk")


def test_arrays_weights_missing_labels_and_taken_names(tmp_path):
    table = payments().with_columns(score=pl.col("risk"), step=pl.int_range(pl.len()) // 7)
    y = np.where(np.arange(3000) % 100, table["y"], np.nan)
    report = train(
        table.drop("y", "risk"),
        label=y,
        weight=2 - table["y"].to_numpy(),
        time="step",
        gap=3,
        drop_missing=True,
        optimize="average_precision",
        out=tmp_path,
    )
    rows = pl.read_csv(tmp_path / "test.csv")
    expected = average_precision_score(rows["<label>"], rows["cutline_score"], sample_weight=rows["<weight>"])
    assert report.metrics["average_precision"].value == pytest.approx(expected)
    assert (report.data.dropped, report.data.columns["score"]) == (30, "cutline_score")
    assert set(report.features) == {"score", "age", "channel", "amount", "noise"}


def test_several_classes(tmp_path):
    kind = pl.when(pl.col("y") == 1).then(pl.lit("fraud")).when(pl.col("age") > 0.5).then(pl.lit("old"))
    table = payments().with_columns(y=kind.otherwise(pl.lit("ok")))
    report = train(table, out=tmp_path, require="macro_f1=0.5", class_weight="fraud=3")
    again = cutline.predict(tmp_path, tmp_path / "test.csv")
    assert report.metrics["macro_f1"].value == pytest.approx(
        f1_score(again["y"], again["predicted"], average="macro")
    )
    assert again["score_old"].to_list() == again["score_old_input"].cast(float).to_list()
    assert (report.verdict, report.chosen_by) == ("green", "macro_f1")
    assert report.importance.baseline == pytest.approx(report.metrics["macro_f1"].value)
    assert cutline.show(tmp_path / "report.json").to_html("zh") == report.to_html("zh")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": payments().sort("y"), "ordered": True}, "training part has 0 rows labelled"),
        ({"table": payments().select("id", "y")}, "No column is left"),
        ({"label": "risk"}, "Check that it is the label"),
        ({"time": "ts", "entity": "channel"}, "entities already seen"),
        ({"time": "ts", "ordered": True}, "one of them"),
        ({"gap": "7d"}, "needs --time"),
        ({"ordered": True, "gap": "7d"}, "plain number"),
        ({"time": "ts", "test_from": "2030-01-01"}, "not inside"),
        ({"time": "ts", "test_from": "soon"}, "not a time"),
        ({"param": "max_dept=3"}, 'Did you mean "max_depth"'),
        ({"param": "max_depth=2.5"}, "whole number"),
        ({"drop": "nois"}, 'Did you mean "noise"'),
        ({"oversample": "channel=webb:2"}, 'Did you mean "web"'),
        ({"class_weight": "heavy"}, "balanced"),
        ({"optimize": "cost"}, "cost"),
        ({"rule": "expected-loss"}, "differs from row to row"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


def test_one_of_several_classes_gets_its_own_threshold(tmp_path):
    table = payments().with_columns(y=pl.col("y") * 2 + (pl.col("y") == 0) * (pl.col("age").fill_null(0) > 0))
    report = train(table, time="ts", positive=2, min_recall=0.7, out=tmp_path)
    rows = cutline.predict(tmp_path, table[2400:])
    assert (
        rows["flagged"].sum()
        == report.singled_out.counts.flagged
        == (rows["score_2"] >= report.threshold).sum()
    )


def test_an_earlier_run_is_kept(run):
    before = (run[0] / "model.json").read_bytes()
    with pytest.raises(InputError):
        train(out=run[0])
    for target in (run[0] / "validation.csv", run[0] / "test.csv"):
        with pytest.raises(InputError, match="not be overwritten"):
            cutline.predict(run[0], run[0] / "test.csv", output=target)
    assert (run[0] / "model.json").read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_predict_repeats_the_run_from_any_format(run, tested, tmp_path, suffix):
    given = tested.drop("score", "flagged", "expected_loss", "y", strict=False)
    given = given.select(reversed(given.columns)).rename({"risk": "RISK"})
    given = given.with_columns(pl.col("channel").str.to_uppercase(), extra=1)
    blank, coded = given["age"].is_null().arg_max(), (given["channel"] == "010").arg_max()
    for rows in (slice(None), slice(blank, blank + 1), slice(coded, coded + 1)):
        path = tmp_path / f"new.{suffix}"
        assert cutline.predict(run[0], given[rows], output=path).columns[: given.width] == given.columns
        assert cutline.predict(run[0], path)["score", "flagged"].equals(tested[rows]["score", "flagged"])


def test_predict_takes_unseen_categories_and_names_what_is_missing(run, tested):
    one, other = (
        cutline.predict(run[0], tested.with_columns(channel=pl.lit(name))) for name in ("fax", "tv")
    )
    assert one["score"].equals(other["score"])
    with pytest.raises(InputError, match='"risk"'):
        cutline.predict(run[0], tested.drop("risk"))


def test_expected_loss_flags_by_amount_and_needs_it(tmp_path):
    report = train(rule="expected-loss", drop="amount", out=tmp_path, **COSTS)
    row = payments()[:1].with_columns(risk=0.0)
    rows = pl.concat([row.with_columns(amount=amount) for amount in (1.0, 1e6)])
    assert cutline.predict(tmp_path, rows)["flagged"].to_list() == [0, 1]
    assert cutline.predict(tmp_path, tmp_path / "test.csv")["flagged"].sum() == report.counts.flagged
    with pytest.raises(InputError, match="every row's cost"):
        cutline.predict(tmp_path, row.with_columns(amount=None))


def test_no_cell_becomes_a_formula(run, tmp_path):
    rows = payments(3).with_columns(pl.Series("=note", ["=1+1", "{=A1}", "a;@b"]))
    cutline.predict(run[0], rows, output=[tmp_path / "out.xlsx", tmp_path / "out.csv"])
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert pl.read_csv(tmp_path / "out.csv")["'=note"].to_list() == ["'=1+1", "{=A1}", "a;'@b"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade"),
        ("model.json", lambda text: text.replace('"web"', '"wob"'), "damaged"),
        ("model.json", lambda text: text[:99], "damaged"),
        ("model.json", lambda text: "[]", "damaged"),
        ("xgboost.json", lambda text: text[:-9], "damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(run, tmp_path, name, change, message):
    copy = shutil.copytree(run[0], tmp_path / "run")
    (copy / name).write_text(change((copy / name).read_text()))
    with pytest.raises(InputError, match=message):
        cutline.predict(copy, payments(3))


def test_predict_imports_no_modelling_library(run):
    code = (
        "import sys, cutline; cutline.predict(*sys.argv[1:]); print({'sklearn', 'xgboost'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code, run[0], run[0] / "test.csv"], capture_output=True)
    assert done.stdout.strip() == b"set()"


@pytest.mark.parametrize("classes", [2, 4])
def test_trees_in_numpy_match_xgboost_to_the_last_bit(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 5)).round(1).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + rng.normal(size=700)).astype(int) % classes
    booster = xgboost.XGBClassifier(n_estimators=60, n_jobs=1).fit(X, y).get_booster()
    outputs = 1 if classes == 2 else classes
    walked = Trees(bytes(booster.save_raw("json"))).margins(X, outputs)
    assert np.array_equal(walked, leaf_sums(booster, X, outputs))


def test_the_command_line_on_the_bank_table(reference, capsys):
    arguments = ["train", str(reference / "bank_marketing.csv"), "--label", "y", "--ordered", "--json"]
    with pytest.raises(SystemExit) as stop:
        main([*arguments, "--min-recall", "0.99", "--min-precision", "0.9", "--param", "n_estimators=30"])
    findings = {one["code"]: one["evidence"] for one in json.loads(capsys.readouterr().out)["findings"]}
    assert stop.value.code == 4
    assert findings["leakage"]["columns"] == ["duration"]
    rates = [findings["unseen_positive_rate"][part] for part in ("train", "before", "after")]
    assert rates == pytest.approx([0.048, 0.111, 0.308], abs=5e-4)


def test_it_costs_less_than_default_xgboost_on_the_telco_table(reference):
    from benchmarks.simulation.training import TASKS, contest, default_xgboost

    results = contest(TASKS["telco"], 0, {"peer": default_xgboost})
    assert results["cutline"][0] < 0.8 * results["peer"][0]
