import pickle

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.simulation.models import cost_ratio
from cutline import InputError
from cutline.sklearn import CostClassifier, CostObjective

ESTIMATORS = [
    xgb.XGBClassifier(n_estimators=15, max_depth=3),
    lgb.LGBMClassifier(n_estimators=15, n_jobs=1, max_depth=3, verbose=-1),
]
NATIVE = [(xgb.DMatrix, {"max_depth": 3}), (lgb.Dataset, {"max_depth": 3, "verbose": -1})]
FOLDING = [(xgb.DMatrix, xgb.DMatrix.slice), (lgb.Dataset, lambda data, rows: data.subset(rows).construct())]
COSTS = {"fp_cost": 5, "fn_cost": "amount"}
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=["xgboost", "lightgbm"])


@pytest.fixture
def rows(payments):
    X, y = payments(1500)
    return X.drop(columns="channel"), y


@given(st.integers(0, 10_000))
def test_gradients_are_the_slopes_of_the_loss(seed):
    rng = np.random.default_rng(seed)
    y, margin, weight = np.arange(6) % 2, rng.normal(0, 3, 6), rng.uniform(0.1, 3, 6)
    objective = CostObjective(rng.uniform(1, 9, 6), rng.uniform(1, 99, 6), *rng.uniform(0.5, 2, 2))
    steps = 1e-3 * np.eye(6)
    up, here, down = (
        np.array([objective.loss(y, margin + sign * step, sample_weight=weight) for step in steps])
        for sign in (1, 0, -1)
    )
    slope, curvature = objective.gradients(y, margin, sample_weight=weight)
    assert slope == pytest.approx((up - down) / 2e-3, abs=1e-5)
    assert curvature == pytest.approx((up - 2 * here + down) / 1e-6, abs=1e-5)


def test_errors_weigh_as_alpha_and_beta_times_their_costs():
    weights = CostObjective(5, [np.nan, 10, 40], alpha=2, beta=3).weights([0, 1, 1], sample_weight=[1, 2, 1])
    assert weights == pytest.approx(np.array([10, 60, 120]) * 4 / 190)


def test_both_libraries_follow_those_gradients_from_the_weighted_prevalence(rows):
    (X, y), objective = rows, CostObjective(**COSTS)
    start = np.full(len(y), special.logit(np.average(y, weights=objective.weights(y, X))))

    def custom(margin, _):
        return objective.gradients(y, margin, X)

    (_, xgb_params), (_, lgb_params) = NATIVE
    plain = xgb.DMatrix(X, y, weight=objective.weights(y, X), base_margin=start)
    expected = xgb.train(xgb_params, plain, 5, obj=custom).predict(plain, output_margin=True)
    booster = objective.train(xgb_params, objective.dataset(xgb.DMatrix, X, y), 5)
    assert booster.predict(xgb.DMatrix(X)) == pytest.approx(special.expit(expected), abs=1e-4)

    expected = lgb.train(lgb_params | {"objective": custom}, lgb.Dataset(X, y, init_score=start), 5).predict(
        X
    )
    booster = objective.train(lgb_params, objective.dataset(lgb.Dataset, X, y), 5)
    assert booster.predict(X) == pytest.approx(special.expit(start + expected), abs=1e-4)


@pytest.mark.parametrize(("kind", "params"), NATIVE)
def test_native_training_cross_validates_and_refuses_the_traps(rows, kind, params):
    objective = pickle.loads(pickle.dumps(CostObjective(**COSTS)))
    history = objective.cv(params, objective.dataset(kind, *rows), 8, nfold=3)
    losses = list(history["test-logloss-mean" if kind is xgb.DMatrix else "valid binary_logloss-mean"])
    assert losses[-1] < losses[0]
    with pytest.raises(InputError, match="dataset method"):
        objective.train(params, kind(*rows))
    with pytest.raises(InputError, match="second time"):
        objective.train(params | {"scale_pos_weight": 9}, objective.dataset(kind, *rows))


def margins_from_zero(interface, objective, X, y, weight):
    """Five rounds from a margin of 0, with `objective` or else the library's own."""
    (_, xgb_params), (_, lgb_params) = NATIVE
    xgb_params = xgb_params | {"tree_method": "exact"}  # histograms are cut by weight
    lgb_params = lgb_params | {"objective": objective or "binary", "boost_from_average": False, "n_jobs": 1}
    if interface == "xgboost.train":
        params = xgb_params | ({} if objective else {"objective": "binary:logistic"})
        data = xgb.DMatrix(X, y, weight=weight, base_margin=np.zeros(len(y)))
        return xgb.train(params, data, 5, obj=objective).predict(data, output_margin=True)
    if interface == "XGBClassifier":
        own = {"objective": objective} if objective else {"base_score": 0.5}
        model = xgb.XGBClassifier(n_estimators=5, **xgb_params, **own).fit(X, y, sample_weight=weight)
        return special.logit(pickle.loads(pickle.dumps(model)).predict_proba(X)[:, 1])
    if interface == "lightgbm.train":
        return lgb.train(lgb_params, lgb.Dataset(X, y, weight=weight), 5).predict(X, raw_score=True)
    model = clone(lgb.LGBMClassifier(n_estimators=5, **lgb_params)).fit(X, y, sample_weight=weight)
    return pickle.loads(pickle.dumps(model)).predict(X, raw_score=True)


@pytest.mark.parametrize("interface", ["xgboost.train", "XGBClassifier", "lightgbm.train", "LGBMClassifier"])
@pytest.mark.parametrize("weighted", [False, True])
def test_as_a_custom_objective_it_grows_the_trees_of_the_weighted_logistic_loss(rows, interface, weighted):
    X, y = rows
    weight, amount = np.arange(len(y)) % 3 + 1.0, X["amount"].to_numpy()
    costs = np.where(y, amount, 5) * (weight if weighted else 1)
    expected = margins_from_zero(interface, None, X, y, costs / costs.mean() * (2 if weighted else 1))
    found = margins_from_zero(interface, CostObjective(5, amount), X, y, weight if weighted else None)
    assert found == pytest.approx(expected, abs=1e-3)


def test_costs_that_the_data_carries_count_once_in_every_fold(rows):
    objective = CostObjective(**COSTS)
    for data, cut in ((objective.dataset(kind, *rows), cut) for kind, cut in FOLDING):
        fold = cut(data, list(range(0, 1500, 2)))
        _, curvature = objective(np.zeros(750), fold)
        assert 4 * curvature == pytest.approx(objective.weights(rows[1], rows[0])[::2], rel=1e-5)


def test_a_custom_objective_does_not_guess_that_the_commoner_class_is_positive(rows):
    X, y = rows
    named, model = np.where(y, "fraud", "ok"), ESTIMATORS[1]
    with pytest.raises(InputError, match="positive=0"):
        clone(model).set_params(objective=CostObjective(1, 9)).fit(X, named)
    first = clone(model).set_params(objective=CostObjective(1, 9, positive=0)).fit(X, named)
    second = clone(model).set_params(objective=CostObjective(1, 9)).fit(X, y)
    assert first.predict(X, raw_score=True) == pytest.approx(-second.predict(X, raw_score=True), abs=1e-4)


@each_estimator
def test_it_lowers_the_test_cost(estimator):
    assert cost_ratio(clone(estimator).set_params(n_estimators=50, learning_rate=0.1), 1, 10_000) < 0.8


@each_estimator
def test_it_clones_pickles_and_gives_probabilities_for_any_labels(rows, estimator):
    X, y = rows
    numbered = clone(CostClassifier(estimator, **COSTS)).fit(X, y)
    named = CostClassifier(estimator, **COSTS, positive="fraud").fit(X, np.where(y, "fraud", "ok"))
    named = pickle.loads(pickle.dumps(named))
    assert named.predict_proba(X)[:, 0] == pytest.approx(numbered.predict_proba(X)[:, 1], abs=1e-4)
    assert np.array_equal(named.predict(X) == "fraud", numbered.predict_proba(X)[:, 1] > 0.5)


@each_estimator
def test_weights_multiply_the_costs_and_the_currency_does_not_matter(rows, estimator):
    X, y = rows
    weighted = CostClassifier(estimator, fp_cost=1, fn_cost=4).fit(
        X, y, np.where(y, 3, 1) / np.where(y, 3, 1).mean()
    )
    in_cents = CostClassifier(estimator, fp_cost=100, fn_cost=1200).fit(X, y)
    assert weighted.predict_proba(X) == pytest.approx(in_cents.predict_proba(X), abs=1e-4)


@each_estimator
@pytest.mark.parametrize("routing", [False, True])
def test_costs_stay_with_their_rows_in_every_fold(rows, estimator, routing):
    (X, y), folds = rows, KFold(3, shuffle=True, random_state=0)
    expected = np.zeros(len(y))
    for train, test in folds.split(X):
        cost = np.where(y[train], X["amount"][train], 5)
        fitted = clone(estimator).fit(X.iloc[train], y[train], sample_weight=cost / cost.mean())
        expected[test] = fitted.predict_proba(X.iloc[test])[:, 1]
    ways = [(COSTS, None), ({"fp_cost": 5}, {"fn_cost": X["amount"].to_numpy()})]
    for costs, params in ways:
        with config_context(enable_metadata_routing=routing):
            model = CostClassifier(estimator, **costs)
            found = cross_val_predict(model, X, y, cv=folds, params=params, method="predict_proba")
        assert found[:, 1] == pytest.approx(expected, abs=1e-5)


@each_estimator
def test_early_stopping_watches_the_cost_weighted_loss_through_a_pipeline(payments, estimator):
    (X, y), (new, actual) = payments(), payments(seed=1)
    steps = make_column_transformer((OneHotEncoder(), ["channel"]), remainder="passthrough")
    model = CostClassifier(make_pipeline(steps, estimator), **COSTS).fit(X, y, eval_set=[(new, actual)])
    ((losses,),) = (one.values() for one in model.estimator_[-1].evals_result_.values())
    margin = special.logit(model.predict_proba(new)[:, 1])
    assert losses[-1] == pytest.approx(CostObjective(**COSTS).loss(actual, margin, new) / len(new), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CostClassifier(ESTIMATORS[0], fn_cost=np.ones(1500)), "would not split"),
        (CostClassifier(ESTIMATORS[0], fn_cost="amont"), 'Did you mean "amount"'),
        (CostClassifier(ESTIMATORS[0], fn_cost="risk"), "none negative"),
        (CostClassifier(ESTIMATORS[0], fn_cost=0), "nothing to learn"),
        (CostClassifier(lgb.LGBMClassifier(class_weight="balanced")), "second time"),
        (CostClassifier(xgb.XGBClassifier(objective="binary:hinge")), "logistic objective"),
        (xgb.XGBClassifier(objective=CostObjective(1, "amount")), "sees no columns"),
        (xgb.XGBClassifier(objective=CostObjective(1, np.ones(2000))), "no folds"),
        (lgb.LGBMClassifier(objective=CostObjective(positive="fraud"), verbose=-1), "positive=1"),
    ],
)
def test_misuse_is_refused(rows, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*rows)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    check_estimator(CostClassifier(LogisticRegression(), fn_cost=2))
