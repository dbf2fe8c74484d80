import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy import special
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import cutline
from cutline.cli.app import main

THRESHOLD = 0.1
COST = {"false_positive": 5, "false_negative": "amount"}
SPLIT = {"name": "split", "column": "amount", "split": 5}


def model(X):
    amount, risk, phone = (np.asarray(column) for column in (X["amount"], X["risk"], X["channel"] == "phone"))
    return special.expit(1.5 * np.log(amount) + 2 * np.nan_to_num(risk) + 1.5 * (phone == True) - 11)  # noqa: E712


@pytest.fixture
def table(payments):
    X, y = payments()
    return X.assign(fraud=y)


def check(table, *rules, required=False, share=0.1, policy=(), **options):
    policy = {"cost": COST, "stress": {"rules": list(rules), "required": required, "share": share}} | dict(
        policy
    )
    return cutline.check(
        table, label="fraud", policy=policy, **{"model": model, "threshold": THRESHOLD} | options
    )


def scored(table):
    return table.assign(p=model(table))


def without_model(table, *rules, **options):
    return check(scored(table), *rules, model=None, score="p", **options)


def findings(report):
    return {finding.code: finding for finding in report.findings}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
@pytest.mark.parametrize(
    ("rule", "change", "everyone"),
    [
        (SPLIT, lambda X: X["amount"] / 5, False),
        ({"column": "amount", "scale": 0.5, "rows": "all"}, lambda X: X["amount"] / 2, True),
        ({"column": "risk", "shift": -1}, lambda X: X["risk"] - 1, False),
        ({"column": "risk", "set": 0, "rows": "positives"}, 0, False),
        ({"column": "channel", "set": "phone"}, "phone", True),
        ({"column": "channel", "blank": True}, "", True),
        ({"column": "risk", "blank": True}, np.nan, True),
    ],
)
def test_figures_are_the_expected_ones_when_a_share_of_rows_changes(table, kind, rule, change, everyone):
    y, before = table["fraud"] == 1, model(table) >= THRESHOLD
    after = np.where(y | everyone, model(table.assign(**{rule["column"]: change})) >= THRESHOLD, before)
    flagged = 0.75 * before + 0.25 * after
    (trial,) = check(kind(table), rule, share=0.25).stress.trials
    missed = ((1 - flagged) * table["amount"])[y].sum()
    expected = [flagged[y].mean(), flagged[y].sum() / flagged.sum(), missed, missed + 5 * flagged[~y].sum()]
    assert [one.value for one in trial.metrics.values()] == pytest.approx(expected)
    assert trial.changes["recall"] == pytest.approx(flagged[y].mean() - before[y].mean(), abs=1e-8)
    assert trial.changed_recall.value == pytest.approx(after[y].mean())


def test_generated_rows_never_narrow_an_interval(table):
    def limits(estimates):
        return [
            limit
            for name in ("recall", "precision", "cost")
            for limit in (estimates[name].low, estimates[name].high)
        ]

    idle = check(table, {"column": "noise", "blank": True}, share=1)
    assert limits(idle.stress.trials[0].metrics) == pytest.approx(limits(idle.metrics))
    copies = without_model(table, stress=pd.concat([scored(table)] * 20), share=0.5)
    assert limits(copies.stress.trials[0].metrics) == pytest.approx(limits(idle.metrics))
    few = without_model(table, stress=scored(table)[:150], share=0.5).stress.trials[0].metrics["recall"]
    assert few.high - few.low > 2 * (idle.metrics["recall"].high - idle.metrics["recall"].low)


def test_required_lines_must_hold_under_each_rule(table):
    lines = {"require": {"recall": 0.65, "recall@20%": 0.5}, "require_each": {"channel": {"recall": 0.4}}}
    assert check(table, SPLIT, share=0.8, policy=lines).verdict == "green"
    assert check(table, {"column": "noise", "scale": 2}, required=True, policy=lines).verdict == "green"
    report = check(table, SPLIT, required=True, share=0.8, policy=lines)
    assert report.verdict == "red"
    assert all(
        one.scope[-1] == {"kind": "stress", "name": "split"}
        for one in report.requirements
        if one.status != "met"
    )
    assert findings(report)["stress_weakness"].evidence["rules"][0]["name"] == "split"


def test_required_stress_that_was_not_run_is_not_green(table):
    other = scored(table).assign(rule="other")
    assert without_model(table, SPLIT).verdict == "green"
    reports = [
        without_model(table, SPLIT, required=True),
        without_model(table, SPLIT, required=True, stress=other),
        check(table, required=True),
    ]
    for report in reports:
        assert (report.verdict, findings(report)["stress_untested"].severity) == ("yellow", "blocker")
        assert "Stress was not tested" in repr(report)


def test_a_model_that_breaks_under_a_fault_blocks_green(table):
    steps = make_column_transformer((OneHotEncoder(), ["channel"]), remainder="passthrough")
    fitted = make_pipeline(steps, LogisticRegression(max_iter=500)).fit(
        table.drop(columns="fraud"), table["fraud"]
    )
    report = check(table, SPLIT, {"column": "risk", "blank": True}, required=True, model=fitted)
    assert (report.verdict, findings(report)["stress_failed"].evidence) == (
        "yellow",
        {"rules": ["risk: blank"]},
    )
    assert [trial.name for trial in report.stress.trials] == ["split"]


def test_scored_stress_rows_give_what_the_model_gives(table, tmp_path, capsys):
    positives = table[table["fraud"] == 1]
    split = positives.assign(p=model(positives.assign(amount=positives["amount"] / 5)), rule="split")
    pd.concat([split, scored(table).assign(rule="same")]).to_csv(tmp_path / "stress.csv", index=False)
    same, given = without_model(table, stress=tmp_path / "stress.csv").stress.trials
    assert given.changes == pytest.approx(check(table, SPLIT).stress.trials[0].changes)
    assert set(same.changes.values()) == {0}
    scored(table).to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "check",
                str(tmp_path / "test.csv"),
                "--label=fraud",
                "--score=p",
                f"--stress={tmp_path}/stress.csv",
            ]
        )
    assert "Under stress" in capsys.readouterr().out


def test_the_expected_loss_rule_sees_the_split_amount(table, payments):
    def by_risk(X):
        return special.expit(2 * X["risk"] - 4)

    X, y = payments(seed=1)
    options = {"model": by_risk, "validation": X.assign(fraud=y), "threshold": None, "share": 1}
    assert check(table, SPLIT, **options).stress.trials[0].changes["recall"] == 0
    idle, split = check(
        table, {"column": "noise", "blank": True}, SPLIT, rule="expected-loss", **options
    ).stress.trials
    assert set(idle.changes.values()) == {0}
    assert split.changes["recall"] < -0.1


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_check_scores_files_itself_and_its_report_reopens(payments, tmp_path, lang):
    X, y = payments()
    fitted = LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(X.astype({"channel": "category"}), y)
    parts = {}
    for seed, name in enumerate(("test", "validation"), 1):
        X, y = payments(seed=seed)
        X.assign(fraud=y).iloc[:, ::-1].to_csv(tmp_path / f"{name}.csv", index=False)
        parts[name] = X.assign(fraud=y, p=fitted.predict_proba(X.astype({"channel": "category"}))[:, 1])
    rules = SPLIT, {"column": "channel", "set": "web"}, {"column": "channel", "blank": True}
    options = {"threshold": None, "required": True, "lang": lang}
    report = check(
        tmp_path / "test.csv", *rules, model=fitted, validation=tmp_path / "validation.csv", **options
    )
    plain = check(parts["test"], model=None, score="p", validation=parts["validation"], **options)
    assert (report.threshold, report.counts) == (plain.threshold, plain.counts)
    assert (next(iter(report.importance.features)), report.importance.missed) == ("risk", report.counts.fn)
    assert len(report.stress.trials) == 3
    again = cutline.show(report.to_dict(), lang=lang)
    assert (again.to_json(), again.to_html()) == (report.to_json(), report.to_html())


def test_a_model_without_names_takes_its_columns_from_features(table):
    fitted = LogisticRegression().fit(table[["risk", "amount"]].to_numpy(), table["fraud"])
    report = check(table, SPLIT, model=fitted, features=["risk", "amount"])
    assert (
        report.counts.flagged
        == (fitted.predict_proba(table[["risk", "amount"]].to_numpy())[:, 1] >= 0.1).sum()
    )
    with pytest.raises(cutline.InputError, match="features="):
        check(table, model=fitted)


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ([{"column": "amount"}], {}, "exactly one change"),
        ([{"column": "amount", "split": 2, "blank": True}], {}, "exactly one change"),
        ([{"column": "amount", "split": 1}], {}, "2 or more"),
        ([SPLIT, SPLIT], {}, "both called"),
        ([{"column": "amont", "scale": 2}], {}, 'Did you mean "amount"'),
        ([{"column": "channel", "scale": 2}], {}, "needs numbers"),
        ([{"column": "amount", "set": "0"}], {}, "kind of value"),
        ([SPLIT], {"score": "noise"}, "differs from the model"),
        ([], {"predicted": "fraud", "threshold": None}, "needs scores"),
        ([], {"model": None, "score": "risk", "features": ["risk"]}, "Give model="),
        (
            [],
            {"model": None, "score": "risk", "stress": {"fraud": [2], "risk": [0], "amount": [1]}},
            "Spell them alike",
        ),
    ],
)
def test_bad_input_is_explained(table, rules, options, message):
    with pytest.raises(cutline.InputError, match=message):
        check(table, *rules, **options)
