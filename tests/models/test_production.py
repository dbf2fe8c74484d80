"""One invariant: a model is judged on the scores and the decisions that it gives itself."""

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
import xgboost as xgb
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

import cutline
from cutline.io.roles import Reading, Roles
from cutline.models.inputs import decision_of, inputs_of, score_rows
from cutline.models.model import Model
from cutline.sklearn import CostClassifier, PolicyThresholdClassifier, Scorer

TAKES_POLARS = not sklearn.__version__.startswith("1.7.")  # which takes Polars 2 for an array
CATEGORIES = ["branch", "region", "postcode"]


def synthetic(rows, seed):
    """Every column bears on the label, so that misreading any of them changes the scores."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "risk score": rng.normal(size=rows).round(3),
            "abroad": rng.random(rows) < 0.3,
            "branch": rng.choice([30, 7, 112], rows),
            "region": rng.choice(["NA", "EU", "APAC"], rows),
            "postcode": rng.choice(["01067", "04109"], rows),
        }
    )
    risky = X[["abroad", *CATEGORIES]] == [True, 7, "NA", "01067"]
    return X, (rng.logistic(size=rows) < X["risk score"] + 2 * risky.sum(axis=1) - 5.5).astype(int)


(TRAIN, TRAIN_Y), (TEST, Y) = synthetic(600, 0), synthetic(300, 1)


def plain(X):
    return X


def categorical(X):
    """In an order that is not the sorted one."""
    return X.astype({name: pd.CategoricalDtype(sorted(set(TRAIN[name]))[::-1]) for name in CATEGORIES})


def numbers(X):
    return X[["risk score", "abroad", "branch"]]


def arrays(X):
    return numbers(X).to_numpy(float)


def unpadded(X):
    return X.drop(columns="postcode")


def with_gaps(X):
    """As pandas reads a file with empty cells."""
    return X.astype({"abroad": object}).apply(lambda cells: cells.mask(X.index % 9 == len(cells.name) % 9))


def arrow(X):
    return X.astype(
        {
            "region": "string[pyarrow]",
            "postcode": pd.ArrowDtype(pa.string()),
            "branch": "Int64",
        }
    )


def encoded(final, *before):
    encoder = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    parts = [(encoder, [name]) for name in ("abroad", *CATEGORIES)]
    return make_pipeline(make_column_transformer(*parts, remainder=SimpleImputer()), final)


def xgboost(**options):
    return xgb.XGBClassifier(n_estimators=8, max_depth=3, enable_categorical=True, **options)


def lightgbm(**options):
    return lgb.LGBMClassifier(
        n_estimators=15, num_leaves=6, learning_rate=0.3, n_jobs=1, verbose=-1, **options
    )


def cat(*columns):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return catboost.CatBoostClassifier(15, learning_rate=0.5, depth=3, cat_features=columns or None, **quiet)


def loaded(X, y, folder):
    model = cat("branch", "region").fit(X, y)
    model.set_probability_threshold(0.2)
    model.save_model(folder / "model.cbm")
    return catboost.CatBoostClassifier().load_model(folder / "model.cbm")


def stopped_booster(X, y, _):
    data, other = xgb.DMatrix(X, y), xgb.DMatrix(X, 1 - y)
    options = {"evals": [(other, "other")], "early_stopping_rounds": 8, "verbose_eval": False}
    return xgb.train({"objective": "binary:logistic"}, data, 30, **options)


def stopped_wrapper(X, y, _):
    return xgboost(early_stopping_rounds=5).fit(X, y, eval_set=[(X, 1 - y)], verbose=False)


def low(estimator, threshold=0.1, **options):
    return FixedThresholdClassifier(estimator, threshold=threshold, **options)


def coded(final):
    parts = (OrdinalEncoder(), ["region", "postcode"])
    steps = make_column_transformer(parts, remainder="passthrough", verbose_feature_names_out=False)
    return make_pipeline(steps.set_output(transform="pandas"), final)


def passing(final):
    steps = make_column_transformer((StandardScaler(), ["risk score"]), remainder="passthrough")
    return make_pipeline(steps.set_output(transform="pandas"), final)


# Each is an estimator or a function that fits one, and how the user prepares the rows for it.
MODELS = {
    "encoder": (encoded(LogisticRegression()), plain),
    "imputer": (encoded(LogisticRegression(), SimpleImputer(strategy="most_frequent")), with_gaps),
    "missing as a level": (encoded(LogisticRegression()), with_gaps),
    "arrow types": (encoded(xgboost()), arrow),
    "margins": (encoded(LinearSVC()), plain),
    "tied votes": (RandomForestClassifier(4, random_state=0), numbers),
    "arrays": (LogisticRegression(), arrays),
    "histograms": (HistGradientBoostingClassifier(max_iter=10, learning_rate=0.5), categorical),
    "threshold outside": (low(encoded(LogisticRegression())), plain),
    "threshold inside": (encoded(low(LogisticRegression())), plain),
    "threshold on margins": (low(LogisticRegression(), -2.0, response_method="decision_function"), numbers),
    "threshold of the other class": (low(LogisticRegression(), 0.9, pos_label=0), numbers),
    "threshold in a search": (GridSearchCV(low(LogisticRegression()), {"threshold": [0.2]}, cv=2), numbers),
    "tuned": (encoded(TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=9)), plain),
    "frozen": (lambda X, y, _: low(FrozenEstimator(lightgbm().fit(X, y))).fit(X, y), categorical),
    "policy inside": (encoded(PolicyThresholdClassifier(LogisticRegression(), min_recall=0.8, cv=2)), plain),
    "costs": (CostClassifier(lightgbm(), fn_cost=5), categorical),
    "sampler": (make_sampling_pipeline(RandomOverSampler(random_state=0), lightgbm()), categorical),
    "calibrated": (CalibratedClassifierCV(lightgbm(), cv=2), categorical),
    "voting": (
        VotingClassifier([("a", lightgbm()), ("b", encoded(LogisticRegression()))], voting="soft"),
        categorical,
    ),
    "xgboost on an encoder's codes": (coded(xgboost(feature_types=["c", "c", "q", "q", "q"])), plain),
    "xgboost": (xgboost(), categorical),
    "xgboost linear": (xgb.XGBClassifier(n_estimators=8, booster="gblinear", n_jobs=1), numbers),
    "xgboost vector leaves": (xgboost(multi_strategy="multi_output_tree"), numbers),
    "xgboost stopped": (stopped_wrapper, numbers),
    "xgboost booster stopped": (stopped_booster, numbers),
    "xgboost softmax": (
        lambda X, y, _: xgb.train({"objective": "multi:softmax", "num_class": 2}, xgb.DMatrix(X, y)),
        numbers,
    ),
    "lightgbm": (lightgbm(), categorical),
    "lightgbm passed through": (passing(lightgbm()), categorical),
    "lightgbm linear": (lightgbm(linear_tree=True), numbers),
    "lightgbm booster": (
        lambda X, y, _: lgb.Booster(model_str=lightgbm().fit(X, y).booster_.model_to_string()),
        categorical,
    ),
    "catboost": (cat("branch", "region", "abroad"), unpadded),
    "catboost loaded": (loaded, unpadded),
    "catboost arrays": (cat(), arrays),
    "catboost in a search": (GridSearchCV(cat(), {"depth": [2]}, cv=2), numbers),
}


def own_answers(model, X):
    if isinstance(model, xgb.Booster | lgb.Booster):
        scores = model.predict(xgb.DMatrix(X) if isinstance(model, xgb.Booster) else X)
        return scores, scores >= 0.5
    if isinstance(final := getattr(model, "steps", [[None]])[-1][-1], PolicyThresholdClassifier):
        return final.predict_score(model[:-1].transform(X)), model.predict(X) == 1
    scores = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.decision_function(X)
    return scores, model.predict(X) == 1


def sources(X, folder):
    """The same rows in each form. Named columns come in another order, among others."""
    if isinstance(X, np.ndarray):
        table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)
    else:
        table = X[X.columns[::-1]].assign(y=Y, memo="unused")
    table.to_csv(folder / "rows.csv", index=False)
    table.to_parquet(folder / "rows.parquet")
    forms = {"pandas": table, "csv": folder / "rows.csv", "parquet": folder / "rows.parquet"}
    return forms | (
        {} if table.isna().any(axis=None) or not TAKES_POLARS else {"polars": pl.from_pandas(table)}
    )


def knows_only_codes(model):
    is_categorical = isinstance(model, xgb.XGBClassifier) and "c" in model.get_booster().feature_types
    return is_categorical and not hasattr(xgb.Booster, "get_categories")


@pytest.mark.parametrize("name", MODELS)
def test_scores_and_decisions_are_the_model_s_own(name, tmp_path):
    make, prepare = MODELS[name]
    X = prepare(TEST)
    model = (
        make.fit(prepare(TRAIN), TRAIN_Y) if hasattr(make, "fit") else make(prepare(TRAIN), TRAIN_Y, tmp_path)
    )
    scores, flagged = own_answers(model, X)
    forms = sources(X, tmp_path)
    if knows_only_codes(model):
        forms = {"pandas": forms["pandas"]}
    for form, data in forms.items():
        roles = Roles(label="y")
        scored = score_rows(inputs_of(Model.of(model), data, roles, Reading()), data, roles, Reading())
        assert scored.every_score == pytest.approx(scores, abs=1e-6), form
        cut, _ = decision_of(scored.inputs.model, scored.inputs.features, scored.every_score, None, "recall")
        assert np.array_equal(scored.cases.flagged(cut), flagged), form

    data, recall = forms.get("csv", forms["pandas"]), metrics.recall_score(Y, flagged)
    assert Scorer("recall")(model, X, Y) == pytest.approx(recall)
    assert cutline.importance(model, data, "y", metric="recall", repeats=1).baseline == pytest.approx(recall)
    report = cutline.check(forms["pandas"], label="y", model=model)
    assert report.metrics["roc_auc"].value == pytest.approx(metrics.roc_auc_score(Y, scores))
    if name.startswith(("threshold", "tuned", "frozen", "policy", "catboost loaded")):
        assert (report.counts.tp, report.counts.fp) == (sum(flagged & (Y == 1)), sum(flagged & (Y == 0)))


def test_a_threshold_is_picked_afresh_for_the_scores_alone():
    model = low(LogisticRegression()).fit(numbers(TRAIN), TRAIN_Y)
    picked = cutline.check(label=Y, score=model.predict_proba(numbers(TEST))[:, 1]).threshold
    found = [cutline.check(TEST, label=Y, model=one).threshold for one in (model, model.predict_proba)]
    assert found == [0.1, picked]


def test_decisions_that_follow_no_threshold_are_still_the_model_s():
    class WithRule(LogisticRegression):
        threshold = 0.5

        def predict(self, X):
            return super().predict(X) | (X["branch"] == 30).to_numpy()

    model, X = WithRule().fit(numbers(TRAIN), TRAIN_Y), numbers(TEST)
    expected = metrics.precision_score(Y, model.predict(X))
    report = cutline.importance(model, X, Y, metric="precision")
    assert (report.baseline, Scorer("precision")(model, X, Y)) == pytest.approx((expected, expected))
    with pytest.raises(cutline.InputError, match="No threshold on this model's scores"):
        cutline.check(X, label=Y, model=model)


def test_a_model_fitted_on_what_pandas_read_scores_the_file_alike(tmp_path):
    def features(X):
        hour = X["time"].str[11:13].astype(int)
        return np.c_[hour, X["abroad"].eq(True), X["share"].str.rstrip("%").astype(float), X["note"].isna()]

    times = pd.date_range("2026-01-01", periods=300, freq="h", tz="+08:00")
    notes = np.where(Y, "NULL", "seen")
    TEST.assign(y=Y, time=times, share=(TEST["branch"].astype(str) + "%"), note=notes).to_csv(
        path := tmp_path / "rows.csv"
    )
    read = pd.read_csv(path)[["time", "abroad", "share", "note"]]
    model = make_pipeline(FunctionTransformer(features), LogisticRegression()).fit(read, Y)
    assert inputs_of(Model.of(model), path, Roles(label="y"), Reading()).scores() == pytest.approx(
        model.predict_proba(read)[:, 1]
    )


def test_a_type_that_the_file_does_not_settle_is_refused(tmp_path):
    model, forms = cat(*CATEGORIES).fit(TRAIN, TRAIN_Y), sources(TEST, tmp_path)
    with pytest.raises(cutline.InputError, match='whether "postcode" is read as text'):
        cutline.check(forms["csv"], label="y", model=model)


def test_xgboost_without_its_categories_names_takes_only_categories(tmp_path):
    """Fitted on codes, a model of any version is like one that XGBoost 3.0 saved."""
    train, X = categorical(TRAIN), categorical(TEST)
    codes = train.assign(**{name: train[name].cat.codes for name in CATEGORIES})
    data = xgb.DMatrix(codes, TRAIN_Y, feature_types=["float", "i", "c", "c", "c"], enable_categorical=True)
    model, forms = xgb.train({"objective": "binary:logistic"}, data), sources(X, tmp_path)
    expected = metrics.roc_auc_score(Y, model.predict(xgb.DMatrix(X, enable_categorical=True)))
    assert cutline.check(X, label=Y, model=model).metrics["roc_auc"].value == pytest.approx(expected)
    for data in (forms["csv"], forms["parquet"], TEST.assign(y=Y)):
        with pytest.raises(cutline.InputError, match="only by their positions"):
            cutline.check(data, label="y", model=model)


@pytest.mark.parametrize("kind", [object, "string[pyarrow]", pd.ArrowDtype(pa.string())], ids=str)
def test_a_booster_gets_its_categories_back_from_any_text(kind):
    model, new = lightgbm().fit(categorical(TRAIN), TRAIN_Y), TEST[TEST["region"] != "APAC"]
    new = new.assign(branch=new["branch"].replace(30, 31))  # which it has not seen
    given = new.astype({"region": kind, "postcode": kind})
    expected = model.predict_proba(new.astype(dict.fromkeys(CATEGORIES, "category")))[:, 1]
    assert inputs_of(Model.of(model), given, Roles(label=None), Reading()).scores() == pytest.approx(expected)
    assert cutline.importance(model, given, Y[new.index], repeats=1).features["region"].distinct == 2
