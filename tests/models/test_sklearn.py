import pickle

import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn import config_context, metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

import cutline
from cutline.sklearn import CostClassifier, PolicyThresholdClassifier, Scorer

COSTS = {"fp_cost": 5, "fn_cost": "amount"}


@pytest.fixture
def rows(payments):
    X, y = payments()
    return X.drop(columns="channel"), y


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    check_estimator(PolicyThresholdClassifier(LogisticRegression()))


@pytest.mark.parametrize("policy", [{}, {"min_recall": 0.8}, COSTS])
def test_it_cuts_where_check_cuts_the_out_of_fold_scores(rows, policy):
    X, y = rows
    scores = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")[:, 1]
    expected = cutline.check(X, label=y, score=scores, **policy)
    model = pickle.loads(pickle.dumps(PolicyThresholdClassifier(LogisticRegression(), **policy).fit(X, y)))
    assert (model.threshold_, model.verdict_) == (expected.threshold, expected.verdict)
    refitted = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    assert np.array_equal(model.predict(X), refitted >= expected.threshold)


@pytest.mark.parametrize("estimator", [LinearSVC(), KNeighborsClassifier(25)], ids=["margins", "ties"])
def test_a_positive_that_sorts_first_is_flagged_at_and_above_the_threshold(rows, estimator):
    X, y = rows[0][["risk"]], np.where(rows[1], "fraud", "ok")
    model = PolicyThresholdClassifier(estimator.fit(X, y), min_recall=0.7, positive="fraud", cv="prefit").fit(
        X, y
    )
    assert 0.7 < metrics.recall_score(y, model.predict(X), pos_label="fraud") < 0.9
    assert np.array_equal(model.decision_function(X) > 0, model.predict(X) == "ok")
    assert Scorer("recall")(model, X, y) == metrics.recall_score(y, model.predict(X), pos_label="fraud")


def test_an_unnamed_positive_is_the_rarer_class_and_it_says_so(rows):
    with pytest.warns(UserWarning, match='"fraud", is taken as the positive'):
        PolicyThresholdClassifier(LogisticRegression()).fit(rows[0], np.where(rows[1], "fraud", "ok"))


def test_a_policy_that_nothing_meets_is_red_and_warns(rows):
    with pytest.warns(UserWarning, match="fell short"):
        model = PolicyThresholdClassifier(LogisticRegression(), min_recall=0.99, min_precision=0.99).fit(
            *rows
        )
    assert model.verdict_ == "red"


def test_required_stress_keeps_the_verdict_from_green(rows):
    policy = {"require": {"recall": 0.5}, "stress": {"required": True}}
    assert PolicyThresholdClassifier(LogisticRegression(), policy).fit(*rows).verdict_ == "yellow"


def test_groups_stay_in_one_fold(rows):
    twice = np.tile(np.arange(1000), 2)
    X, y = rows[0][["noise"]].iloc[twice], rows[1].to_numpy()[twice]
    model = PolicyThresholdClassifier(KNeighborsClassifier(1), {"require": {"roc_auc": 0.7}})
    assert model.fit(X, y).verdict_ == "green"  # each row's twin gives its label away
    with pytest.warns(UserWarning, match="fell short"):
        assert model.fit(X, y, groups=twice).verdict_ == "red"


def test_a_time_series_judges_only_the_rows_that_were_held_out(rows):
    model = PolicyThresholdClassifier(XGBClassifier(n_estimators=10), **COSTS, cv=TimeSeriesSplit(3)).fit(
        *rows
    )
    assert model.verdict_ == "green"
    assert np.array_equal(model.decision_function(rows[0]) > 0, model.predict(rows[0]))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("f1", "f1"),
        ("mcc", "matthews_corrcoef"),
        ("roc_auc", "roc_auc"),
        ("average_precision", "average_precision"),
    ],
)
def test_scorers_match_scikit_learns(rows, ours, theirs):
    found, expected = (
        cross_val_score(LogisticRegression(), *rows, scoring=one, cv=3) for one in (Scorer(ours), theirs)
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_by_cost_prefers_the_cheaper_model_and_honours_weights(rows, routing):
    (X, y), weight = rows, 1.0 + np.arange(3000) % 3
    train, test = np.arange(2000), np.arange(2000, 3000)
    with config_context(enable_metadata_routing=routing):
        model = LogisticRegression().set_fit_request(sample_weight=True) if routing else LogisticRegression()
        grid, scorer = (
            {"class_weight": [None, "balanced"]},
            pickle.loads(pickle.dumps(Scorer("cost", **COSTS))),
        )
        search = GridSearchCV(model, grid, scoring=scorer, cv=[(train, test)]).fit(X, y, sample_weight=weight)
    fitted = LogisticRegression(class_weight="balanced").fit(X[:2000], y[:2000], sample_weight=weight[train])
    costs = weight * (fitted.predict(X) != y) * np.where(y, X["amount"], 5)
    assert search.best_score_ == pytest.approx(-costs[test].sum())


def test_a_fold_without_positives_has_no_recall(rows):
    X, y = rows
    assert np.isnan(Scorer("recall")(LogisticRegression().fit(X, y), X[y == 0], y[y == 0]))


def test_a_scorer_is_checked_before_any_fitting():
    with pytest.raises(cutline.InputError, match='Did you mean "recall"'):
        Scorer("recal")
    with pytest.raises(cutline.InputError, match="needs costs"):
        Scorer("savings")


@pytest.mark.parametrize("section", [{"margin": {"recall": 0.1}}, {"classes": {"weights": {"1": 2}}}])
def test_no_entry_point_passes_over_a_section_that_check_refuses(rows, section, tmp_path):
    (X, y), policy = rows, {"require": {"recall": 0.1}, **section}
    scored = {"label": y, "score": X["risk"], "policy": policy}
    for name, call in {
        "check": lambda: cutline.check(**scored),
        "review": lambda: cutline.review(**scored, output=tmp_path / "sheet.csv"),
        "importance": lambda: cutline.importance(LogisticRegression().fit(X, y), X, y, policy=policy),
        "Scorer": lambda: Scorer("recall", policy=policy),
        "Classifier": lambda: PolicyThresholdClassifier(LogisticRegression(), policy).fit(X, y),
    }.items():
        with pytest.raises(cutline.InputError, match=rf"{name}` cannot judge .*\[{next(iter(section))}\]"):
            call()


def cost(y, flagged):
    return np.sum((y != flagged) * np.where(y, 20, 1))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Scorer("mcc"), "matthews_corrcoef"),
        (Scorer("f1", positive=0), metrics.make_scorer(metrics.f1_score, pos_label=0)),
        (Scorer("cost", fp_cost=1, fn_cost=20), metrics.make_scorer(cost, greater_is_better=False)),
    ],
)
def test_scorers_tune_a_threshold_as_scikit_learns_do(rows, ours, theirs):
    found, expected = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=one, cv=2, thresholds=15).fit(*rows)
        for one in (ours, theirs)
    )
    assert (found.best_threshold_, found.best_score_) == pytest.approx(
        (expected.best_threshold_, expected.best_score_)
    )


@pytest.mark.parametrize("scorer", [Scorer("roc_auc"), Scorer("cost", **COSTS)])
def test_tuning_refuses_a_scorer_that_needs_more_than_decisions(rows, scorer):
    with pytest.raises(cutline.InputError, match="Use PolicyThresholdClassifier"):
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer).fit(*rows)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (LGBMClassifier(unbalance=True), "unbalance would weigh"),
        (LGBMClassifier(neg_subsample=0.1, subsample_freq=1), "neg_subsample would weigh"),
        (CatBoostClassifier(auto_class_weights="Balanced"), "auto_class_weights would weigh"),
        (GaussianNB(priors=np.array([0.5, 0.5])), "priors would weigh"),
        (CalibratedClassifierCV(LinearSVC(class_weight="balanced")), "class_weight would weigh"),
        (BalancedRandomForestClassifier(), "sampling_strategy would weigh"),
        (make_pipeline(SMOTE(), LogisticRegression()), "SMOTE changes the balance"),
        (KNeighborsClassifier(), "does not take sample_weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_costs_are_refused_on_top_of_any_other_balancing(rows, estimator, words):
    with pytest.raises(cutline.InputError, match=words):
        CostClassifier(estimator, fn_cost=20).fit(*rows)
