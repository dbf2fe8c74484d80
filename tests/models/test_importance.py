import json
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import cutline
from benchmarks.simulation import models as simulation
from cutline.models.jackknife import JackknifeBlocks, binary_values, class_values
from cutline.schema.policy import Policy
from cutline.sklearn import Scorer
from cutline.stats.metrics import METRICS, find_metric
from cutline.stats.rows import Cases

NUMBERS = ["amount", "risk", "noise"]


def by_risk(X):
    return 1 / (1 + np.exp(3 - 2 * np.asarray(X["risk"])))


def codes(report):
    return [finding.code for finding in report.findings]


def test_built_in_importance_praises_noise_and_shuffling_does_not():
    rng = np.random.default_rng(202)
    X = pd.DataFrame(
        {"signal": rng.integers(0, 2, 5000), "uniform": rng.random(5000), "id": rng.integers(0, 1000, 5000)}
    )
    y = X["signal"] ^ (rng.random(5000) < 0.25)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    forest = RandomForestClassifier(300, random_state=0).fit(X_train, y_train)
    found = cutline.importance(forest, X_test, y_test, metric="accuracy", repeats=20).to_dict()
    features = found["features"]
    assert [features[name]["built_in"] for name in X] == pytest.approx([0.25, 0.40, 0.35], abs=0.01)
    assert features["signal"]["value"] == pytest.approx(0.20, abs=0.01)
    assert features["signal"]["distinct"] == 2
    for name in ("uniform", "id"):
        assert features[name]["value"] < 0.01
        assert features[name]["low"] <= 0 <= features[name]["high"]
    assert found["baseline"] == pytest.approx(0.70, abs=0.01)
    (finding,) = found["findings"]
    assert (finding["code"], finding["evidence"]["columns"]) == ("cardinality_bias", ["uniform", "id"])
    assert "training_rows" in codes(cutline.importance(forest, X_train[:500], y_train[:500], repeats=1))


@pytest.mark.parametrize("rows", [2000, 60_000])
def test_agrees_with_scikit_learn_whether_or_not_it_samples(rows):
    X, y = simulation.population(rows, np.random.default_rng(1))
    model = LogisticRegression().fit(*simulation.population(5000, np.random.default_rng(2)))
    theirs = permutation_importance(model, X, y, scoring="average_precision", n_repeats=10, random_state=0)
    ours = cutline.importance(model, X, y, repeats=10)
    assert ours.baseline == pytest.approx(metrics.average_precision_score(y, model.predict_proba(X)[:, 1]))
    for column, value in enumerate(theirs.importances_mean):
        assert ours.features[str(column)].low <= value <= ours.features[str(column)].high
        assert ours.features[str(column)].value == pytest.approx(value, abs=0.01 if rows > 2000 else 0.04)


def test_intervals_hold_the_population_value():
    truth = simulation.true_importance("average_precision", 500_000)
    assert simulation.coverage("average_precision", 4250, 60, truth).mean() >= 0.9


def test_blocks_left_out_match_scikit_learn():
    rng = np.random.default_rng(0)
    y, score, weight = rng.random(300) < 0.3, rng.random(300).round(1), rng.uniform(0.5, 2, 300)
    blocks = JackknifeBlocks(np.arange(300) % 4, weight, 4)
    kept = [blocks.block != left_out for left_out in range(-1, 4)]
    references = {
        "average_precision": metrics.average_precision_score,
        "roc_auc": metrics.roc_auc_score,
        "mcc": lambda y, score, **weight: metrics.matthews_corrcoef(y, score >= 0.5, **weight),
    }
    for name, reference in references.items():
        expected = [reference(y[rows], score[rows], sample_weight=weight[rows]) for rows in kept]
        assert binary_values(METRICS[name], Cases(y, score), blocks, 0.5, Policy(), None) == pytest.approx(
            expected
        )
    actual, chosen = rng.integers(4, size=300), rng.integers(3, size=300)
    expected = [
        metrics.f1_score(actual[i], chosen[i], average="macro", sample_weight=weight[i]) for i in kept
    ]
    assert class_values("macro_f1", actual, chosen, blocks) == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric", [*(name for name in METRICS if name != "psi"), "precision@100", "recall@5%"]
)
def test_every_metric_starts_from_the_value_that_its_scorer_gives(payments, metric):
    X, y = payments(1500)
    X["day"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(1500), "h")
    policy = {
        "cost": {"false_positive": 5, "false_negative": "amount"},
        "tiers": {"column": "amount", "edges": [100], "weights": [1, 3]},
    }
    shared = {"policy": policy, "threshold": 0.3, "time": "day"}
    found = cutline.importance(by_risk, X, y, metric=metric, repeats=2, **shared)
    scorer = Scorer(metric, **shared)
    sign = 1 if find_metric(metric).higher_is_better else -1
    assert found.baseline == pytest.approx(sign * scorer(by_risk, X, y))
    assert (found.features["noise"].value, found.features["noise"].high) == (0, 0)
    if metric not in (
        "flagged_share",
        "approval_rate",
        "alerts_per_day",
        "observed_expected",
        "calibration_intercept",
    ):  # which shuffling leaves as they are
        assert found.features["risk"].value > 0


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_function_gets_the_type_given_and_the_data_is_left_alone(payments, kind):
    X, y = payments(400)
    given, seen = kind(X.to_dict("list")), set()
    untouched = kind(X.to_dict("list"))

    def model(rows):
        seen.add((type(rows), tuple(rows.columns), tuple(map(str, rows.dtypes))))
        return by_risk(rows)

    assert next(iter(cutline.importance(model, given, y.to_numpy()).features)) == "risk"
    assert seen == {(kind, tuple(X.columns), tuple(map(str, given.dtypes)))}
    assert given.equals(untouched)


def test_columns_are_matched_by_name_in_any_form(payments, tmp_path):
    X, y = payments(600)
    model = LogisticRegression().fit(X[NUMBERS], y)
    expected = cutline.importance(model, X[NUMBERS], y).to_dict()["features"]
    table = X[X.columns[::-1]].assign(fraud=y)
    table.to_csv(tmp_path / "rows.csv", index=False)
    forms = [(table, "fraud"), (pl.from_pandas(table), "fraud"), (tmp_path / "rows.csv", "fraud")]
    for data, label in [*forms, (X[NUMBERS].to_numpy(), y), (table.to_dict("list"), "fraud")]:
        found = cutline.importance(model, data, label).to_dict()["features"]
        assert [found[name]["value"] for name in NUMBERS] == pytest.approx(
            [expected[name]["value"] for name in NUMBERS]
        )


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_the_positive_class_may_come_first(payments, kind):
    X, y = payments(600)
    X, words = X[["risk", "noise"]], np.where(y, "fraud", "ok")
    for metric in ("roc_auc", "recall"):
        named = cutline.importance(kind().fit(X, words), X, words, positive="fraud", metric=metric)
        assert named.baseline == pytest.approx(
            cutline.importance(kind().fit(X, y), X, y, metric=metric).baseline
        )
    with pytest.raises(cutline.InputError, match="not among the model's classes"):
        cutline.importance(kind().fit(X, y), X, words, positive="fraud")


def test_two_columns_of_scores_need_a_known_order(payments):
    X, y = payments(600)
    X, words = X[["risk", "noise"]], np.where(y, "fraud", "ok")
    model = LogisticRegression().fit(X, words)
    assert (
        cutline.importance(model.predict_proba, X, words, positive="fraud", metric="roc_auc").baseline > 0.8
    )
    with pytest.raises(cutline.InputError, match="not among the model's classes"):
        cutline.importance(lambda rows: model.predict_proba(rows), X, words, positive="fraud")


def test_categories_and_text_are_traced_through_a_pipeline(payments):
    def with_text(X, y):
        return X.assign(note=np.where(y & (X["noise"] > 0), "urgent gift card", "monthly bill")), y

    steps = ColumnTransformer(
        [("words", CountVectorizer(), "note"), ("levels", OneHotEncoder(), ["channel"])],
        remainder=StandardScaler(),
    )
    model = make_pipeline(steps, xgb.XGBClassifier(n_estimators=20, max_depth=3)).fit(*with_text(*payments()))
    features = cutline.importance(model, *with_text(*payments(seed=1))).features
    assert features["note"].low > 0
    assert sum(feature.built_in for feature in features.values()) == pytest.approx(1)
    assert max(features, key=lambda name: features[name].built_in) == "note"
    assert all(feature.shap > 0 for feature in features.values())


def test_mixed_columns_leave_built_in_importance_undefined(payments):
    X, y = payments(300)
    model = make_pipeline(PCA(2), GradientBoostingClassifier(n_estimators=5)).fit(X[NUMBERS], y)
    assert cutline.importance(model, X, y).to_dict()["features"]["risk"]["built_in"] is None


BOOSTERS = {
    "xgboost": lambda X, y: xgb.XGBClassifier(n_estimators=30, max_depth=4, enable_categorical=True).fit(
        X, y
    ),
    "lightgbm": lambda X, y: lgb.LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1).fit(X, y),
    "native xgboost": lambda X, y: xgb.train(
        {"objective": "binary:logistic"}, xgb.DMatrix(X, y, enable_categorical=True), 20
    ),
    "native lightgbm": lambda X, y: lgb.train({"objective": "binary", "verbose": -1}, lgb.Dataset(X, y), 30),
}


@pytest.mark.parametrize("name", BOOSTERS)
def test_boosters_give_shap_values_and_know_their_training_rows(payments, name):
    (X, y), (new, actual) = payments(), payments(2000, seed=1)
    X, new = (one.rename(columns={"risk": "risk score"}) for one in (X, new))
    X, new = (one.astype({"channel": "category"}) for one in (X, new))
    model = BOOSTERS[name](X, y)
    found = cutline.importance(model, new, actual, repeats=2)
    assert max(found.features, key=lambda name: found.features[name].shap) == "risk score"
    assert found.missed > 0
    assert "training_rows" not in codes(found)
    assert cutline.importance(model, X, y, repeats=1).findings[0].case == "same_size"


def test_shap_values_are_the_librarys_own(payments):
    model = xgb.XGBClassifier(n_estimators=10).fit(payments()[0][NUMBERS], payments()[1])
    X, y = payments(40, seed=3)
    exact = model.get_booster().predict(xgb.DMatrix(X[NUMBERS]), pred_contribs=True)[:, :-1]
    missed = (y == 1) & (model.predict_proba(X[NUMBERS])[:, 1] < 0.9)
    features = cutline.importance(model, X, y, threshold=0.9).features
    assert [features[name].shap for name in NUMBERS] == pytest.approx(np.abs(exact).mean(axis=0), rel=1e-5)
    assert [features[name].shap_missed for name in NUMBERS] == pytest.approx(
        exact[missed].mean(axis=0), rel=1e-4
    )


def test_twins_are_pointed_out_and_matter_as_a_group(payments):
    X, y = payments()
    X["twin"] = X["risk"] ** 3

    def model(rows):
        return rows["risk"] + np.cbrt(rows["twin"])

    alone = cutline.importance(model, X, y)
    assert [finding.evidence for finding in alone.findings] == [{"columns": ["risk", "twin"]}]
    together = cutline.importance(model, X, y, groups={"both": ["risk", "twin"]})
    assert set(together.features) == {"both", "amount", "channel", "noise"}
    assert together.features["both"].value > alone.features["risk"].high
    assert not together.findings


def test_copies_of_an_entity_do_not_narrow_the_interval(payments):
    X, y = payments(1000)
    rows = np.repeat(np.arange(1000), 10)
    copies = X.iloc[rows].reset_index(drop=True), y.to_numpy()[rows]
    naive, known = (cutline.importance(by_risk, *copies, entity=one).features["risk"] for one in (None, rows))
    assert known.high - known.low > 2 * (naive.high - naive.low)


def test_weights_count_and_rows_of_weight_zero_do_not(payments):
    X, y = payments(900)
    weight = np.arange(900) % 3
    expected = metrics.average_precision_score(y, by_risk(X), sample_weight=weight)
    found = cutline.importance(by_risk, X, y, weight=weight)
    assert (found.rows, found.baseline) == (600, pytest.approx(expected))


def test_several_classes_are_judged_by_macro_f1(payments):
    X, _ = payments(900)
    X, y = (
        X[["risk", "noise"]],
        np.array(["low", "mid", "high"])[np.digitize(X["risk"] + X["noise"] / 9, [0, 1])],
    )
    model = LogisticRegression().fit(X, y)
    found = cutline.importance(model, X, y)
    theirs = permutation_importance(model, X, y, scoring="f1_macro", random_state=0).importances_mean[0]
    assert found.baseline == pytest.approx(metrics.f1_score(y, model.predict(X), average="macro"))
    assert found.features["risk"].low <= theirs <= found.features["risk"].high
    assert "macro F1" in repr(found)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_saved_report_opens_unchanged(payments, tmp_path, lang):
    X, y = payments(600)
    X = X[NUMBERS].assign(twin=X["risk"] * 2)
    model = lgb.LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1).fit(X, y)
    report = cutline.importance(model, X, y, lang=lang, output=tmp_path / "saved.json")
    again = cutline.show(tmp_path / "saved.json", lang=lang)
    assert (again.to_json(), again.to_html(), repr(again)) == (
        report.to_json(),
        report.to_html(),
        repr(report),
    )
    assert cutline.importance(model, X, y).to_json() == report.to_json()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("model.json", {}, "not a str"),
        (LogisticRegression(), {}, "could not score"),
        (CatBoostClassifier(), {}, "could not score"),
        (KMeans(), {}, "not a KMeans"),
        (lambda X: [0.5], {}, "one score for each"),
        (lambda X: X["risk"].where(X["risk"] < 1), {}, "missing or infinite"),
        (lambda X: X["risk"], {"metric": "f1"}, "Give threshold="),
        (by_risk, {"metric": "recal"}, 'Did you mean "recall"'),
        (by_risk, {"metric": "cost"}, "needs costs"),
        (by_risk, {"repeats": 0}, "whole number"),
        (by_risk, {"groups": {"g": ["rsk"]}}, 'Did you mean "risk"'),
        (by_risk, {"groups": ["risk", "noise"]}, "each group its columns"),
        (by_risk, {"groups": {"risk": ["noise"]}}, "both called"),
        (by_risk, {"features": ["risk", "nose"]}, 'Did you mean "noise"'),
    ],
)
def test_bad_input_is_explained(payments, model, options, message):
    with pytest.raises(cutline.InputError, match=message):
        cutline.importance(model, *payments(200), **options)


def test_without_the_extra_a_function_works_and_the_rest_says_what_to_install():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "xgboost", "lightgbm", "pandas", "pyarrow"]))
import cutline
print(cutline.importance(lambda X: X["a"], {"a": range(40), "y": [0] * 30 + [1] * 10}, "y").to_json())
try:
    import cutline.sklearn
except cutline.InputError as error:
    print(error, file=sys.stderr)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["features"]["a"]["value"] > 0.3
    assert 'the extra cutline[train]. In the cutline checkout, run: pip install ".[train]"' in ran.stderr


@pytest.mark.parametrize("method", [None, "score_samples", "predict"])
def test_an_outlier_detector_flags_its_anomalies(method):
    rng = np.random.default_rng(0)
    y = np.arange(500) < 25
    X = rng.normal(size=(500, 2)) * np.where(y, 8, 1)[:, None]
    model = make_pipeline(StandardScaler(), IsolationForest(n_estimators=20, random_state=0)).fit(X)
    given, anomalous = getattr(model, method) if method else model, model.predict(X) == -1
    expected = metrics.roc_auc_score(y, anomalous if method == "predict" else -model.score_samples(X))
    assert cutline.check(X, label=y, model=given).metrics["roc_auc"].value == pytest.approx(expected)
    assert Scorer("f1")(given, X, y) == pytest.approx(metrics.f1_score(y, anomalous))
    assert expected > 0.9


def test_a_booster_that_predicts_classes_is_judged_on_them(payments):
    X = payments(600)[0][NUMBERS]
    y = np.digitize(X["risk"] + X["noise"], [0, 1])
    model = xgb.train({"objective": "multi:softmax", "num_class": 3, "max_depth": 2}, xgb.DMatrix(X, y), 3)
    expected = metrics.f1_score(y, model.predict(xgb.DMatrix(X)), average="macro")
    assert cutline.importance(model, X, y, repeats=1).baseline == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "weighted"), [(2000, False), (2000, True), (20_000, False), (20_000, True)])
def test_mean_shap_values_are_within_three_percent(payments, rows, weighted):
    (X, y), (new, actual) = payments(), payments(rows, seed=1)
    X, new = (one[NUMBERS].assign(rare=one["noise"] > 2) for one in (X, new))
    model = xgb.XGBClassifier(n_estimators=15, max_depth=3).fit(X, y | X["rare"])
    weight = np.where(new["risk"] > 0, 1, 9) if weighted else None
    values = model.get_booster().predict(xgb.DMatrix(new), pred_contribs=True)[:, :-1]
    exact = np.average(np.abs(values), axis=0, weights=weight)
    for seed in range(3):
        features = cutline.importance(model, new, actual, weight=weight, repeats=1, seed=seed).features
        assert [features[name].shap for name in new] == pytest.approx(exact, rel=0.03)


def test_a_function_that_ranks_the_rows_sees_them_all(payments):
    X, y = payments(3000)
    ranked, alone = (
        cutline.importance(model, X, y, metric="roc_auc").features
        for model in (lambda rows: rows["risk"].rank(), lambda rows: rows["risk"])
    )
    assert ranked["risk"].value == pytest.approx(alone["risk"].value, abs=0.03)
    assert ranked["noise"].value == 0
    policy = {"stress": {"rules": [{"column": "risk", "shift": -1}]}}
    with pytest.raises(cutline.InputError, match="differently among other rows"):
        cutline.check(X, label=y, model=lambda rows: rows["risk"].rank(), policy=policy)
