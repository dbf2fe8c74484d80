"""Costs that are paid for every alert, and losses that acting saves only in part."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import cutline
from benchmarks.simulation.costs import given_threshold
from cutline import InputError
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from cutline.language.catalog import Translator, sentences
from cutline.schema.policy import Policy
from cutline.sklearn import CostClassifier, CostObjective, PolicyThresholdClassifier, Scorer
from cutline.stats.counts import Total
from cutline.stats.metrics import METRICS
from cutline.tasks.binary import gather
from tests.io.large_samples import streaming

COLUMNS = {"label": "y", "score": "p"}
NUMBERS = {"fp_cost": 1, "fn_cost": 200, "per_alert": 8, "recovered": 0.3}
MIXED = NUMBERS | {"fn_cost": "value"}
ALL_COLUMNS = {"fp_cost": "harm", "fn_cost": "value", "per_alert": "offer", "recovered": "share"}
each_costs = pytest.mark.parametrize(
    "costs", [NUMBERS, MIXED, ALL_COLUMNS, NUMBERS | {"per_alert": "offer"}], ids=range(4)
)


def customers(rows=3000, seed=0):
    """Synthetic churn. An offer costs more than it can save on a fifth of the customers."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    p = 1 / (1 + np.exp(3 - 1.8 * x))
    return pl.DataFrame(
        {
            "y": (rng.random(rows) < p).astype(int),
            "p": p.round(4),
            "old": (1 / (1 + np.exp(3 - x - rng.normal(size=rows)))).round(4),
            "x": x,
            "value": rng.lognormal(4.5, 1.2, rows).round(2),
            "harm": rng.uniform(0, 2, rows).round(2),
            "offer": rng.uniform(4, 12, rows).round(2),
            "share": rng.uniform(0.1, 0.5, rows).round(2),
            "w": rng.integers(1, 4, rows),
            "who": rng.integers(0, rows // 2, rows),
            "day": np.datetime64("2026-01-05") + rng.integers(0, 56, rows),
        }
    )


ROWS = customers()


def paid(rows, flagged, costs, loss_times=1):
    """By each row, straight from the definitions."""
    harm, loss, fee, share = (
        rows[cost].to_numpy() if isinstance(cost, str) else cost for cost in map(costs.get, NUMBERS)
    )
    y = rows["y"].to_numpy()
    return flagged * (fee + (1 - y) * harm) + y * loss_times * loss * (1 - flagged * share)


def savings(rows, flagged, costs, weight=1):
    cost, *baselines = (np.sum(weight * paid(rows, one, costs)) for one in (flagged, 0, 1))
    return 1 - cost / min(baselines)


@each_costs
@pytest.mark.parametrize("weight", [None, "w"])
def test_every_figure_of_money_follows_the_cost_matrix(costs, weight):
    report = cutline.check(ROWS, **COLUMNS, **costs, weight=weight, what_if_cost_ratio=[50])
    w, p = ROWS[weight].to_numpy() if weight else np.ones(len(ROWS)), ROWS["p"].to_numpy()
    flagged, figures = p >= report.threshold, report.metrics
    assert figures["cost"].value == pytest.approx(w @ paid(ROWS, flagged, costs))
    assert figures["savings"].value == pytest.approx(savings(ROWS, flagged, costs, w))
    assert figures["money_missed"].value == pytest.approx(w @ (paid(ROWS, 0, costs) * ~flagged))
    for name, share in {"always_negative": 0, "always_positive": 1, "uniform": 0.5}.items():
        assert report.baselines[name]["cost"] == pytest.approx(w @ paid(ROWS, share, costs))
    assert report.sweep.cost == pytest.approx(
        [w @ paid(ROWS, p >= t, costs) for t in report.sweep.thresholds]
    )
    cuts = np.append(np.unique(p[ROWS["y"] == 1]), 2)
    assert figures["cost"].value < 1.02 * min(w @ paid(ROWS, p >= t, costs) for t in cuts)
    now, then = report.what_if.costs
    times = then.ratio / now.ratio
    assert then.cost == pytest.approx(w @ paid(ROWS, flagged, costs, times))
    assert then.least_cost == pytest.approx(min(w @ paid(ROWS, p >= t, costs, times) for t in cuts))
    y, rate = ROWS["y"].to_numpy(), report.what_if.rates[1]
    moved = w * np.where(y, rate.positive_rate / (w @ y), (1 - rate.positive_rate) / (w @ (1 - y))) * w.sum()
    assert rate.metrics["cost"] == pytest.approx(moved @ paid(ROWS, flagged, costs))


def test_the_defaults_change_nothing_and_a_false_alarm_need_do_no_further_harm():
    plain = cutline.check(ROWS, **COLUMNS, fp_cost=9, fn_cost="value")
    assert cutline.check(ROWS, **COLUMNS, fp_cost=9, fn_cost="value", per_alert=0, recovered=1).metrics == (
        plain.metrics
    )
    policy = {"cost": {"false_negative": "value", "per_alert": 8, "recovered": "30%"}}
    assert cutline.check(ROWS, **COLUMNS, policy=policy).metrics == (
        cutline.check(ROWS, **COLUMNS, **MIXED | {"fp_cost": 0}).metrics
    )


@pytest.mark.parametrize("metric", ["cost", "savings"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_design_sees_both_costs_of_a_positive(metric, weight):
    roles = Roles("y", "p", weight=weight, entity="who", time="day", **ALL_COLUMNS)
    evidence = gather(load(ROWS, roles, Reading()), Policy(), [0.2])
    at, w = evidence.at(int(evidence.index(0.2))), ROWS[weight].to_numpy() if weight else np.ones(len(ROWS))
    influence = paid(ROWS, ROWS["p"].to_numpy() >= 0.2, ALL_COLUMNS)
    if metric == "savings":
        nothing = paid(ROWS, 0, ALL_COLUMNS)
        influence = (nothing * (w @ influence) / (w @ nothing) - influence) / (w @ nothing)
    by_entity = np.bincount(ROWS["who"], w * (influence - w @ influence / w.sum()))
    found = METRICS[metric].moments(at)
    assert found.rows == pytest.approx(np.sum((w * influence) ** 2), rel=1e-5)
    assert found.entities == pytest.approx(by_entity @ by_entity, rel=1e-5)


@given(st.integers(0, 10_000))
def test_netting_keeps_the_difference_and_never_understates_its_variance(seed):
    rng = np.random.default_rng(seed)
    loss = rng.lognormal(0, 1, rng.integers(1, 30))
    caught = rng.uniform(0, 1) * loss + rng.integers(0, 2) * rng.uniform(0, 2)
    first, second = (Total(one.sum(), one @ one, one.max()) for one in (loss, caught))
    left, right = first.net_of(second, loss @ caught / np.sqrt(first.squares * second.squares))
    exact = np.sum((loss - caught) ** 2)
    assert left.sum - right.sum == pytest.approx(loss.sum() - caught.sum())
    assert min(left.sum, right.sum) >= 0
    assert left.squares + right.squares >= exact * (1 - 1e-6)
    if min(left.sum, right.sum) > 0:
        assert left.squares + right.squares == pytest.approx(exact, rel=1e-5)


@each_costs
def test_a_streamed_file_gives_the_same(costs, tmp_path):
    options = COLUMNS | costs | {"weight": "w", "time": "day"}
    whole = cutline.check(ROWS, **options)
    ROWS.write_parquet(tmp_path / "rows.parquet")
    with streaming():
        streamed = cutline.check(tmp_path / "rows.parquet", **options)
    for name in ("cost", "savings"):
        assert vars(streamed.metrics[name]) == pytest.approx(vars(whole.metrics[name]))


@pytest.mark.parametrize("costs", [MIXED, ALL_COLUMNS], ids=range(2))
def test_the_expected_loss_rule_flags_where_that_is_cheaper(costs):
    report = cutline.check(ROWS, **COLUMNS, **costs, validation=customers(seed=1), rule="expected-loss")
    chance = report.calibrator(ROWS["p"])
    gain = sum(
        share * (paid(rows, 0, costs) - paid(rows, 1, costs))
        for share, rows in ((chance, ROWS.with_columns(y=1)), (1 - chance, ROWS.with_columns(y=0)))
    )
    columns = {role: ROWS[cost].to_numpy() for role, cost in costs.items() if isinstance(cost, str)}
    assert report.rank_values(ROWS["p"].to_numpy(), **columns) - report.threshold == pytest.approx(gain)
    assert report.metrics["cost"].value == pytest.approx(paid(ROWS, gain >= 0, costs).sum())


def test_compare_and_monitor_use_the_same_matrix():
    both = cutline.compare(ROWS, label="y", score=["old", "p"], threshold=0.2, **ALL_COLUMNS)
    old, new = (paid(ROWS, ROWS[name].to_numpy() >= 0.2, ALL_COLUMNS).sum() for name in ("old", "p"))
    (difference,) = (one for one in both.differences if one.metric == "cost")
    assert difference.value == pytest.approx(new - old)
    saved = cutline.check(ROWS, **COLUMNS, **ALL_COLUMNS, time="day", entity="who", threshold=0.2)
    (standing,) = (one for one in cutline.monitor(saved, ROWS).standings if one.metric == "savings")
    recent = ROWS.filter(pl.col("day") >= np.datetime64("2026-03-02") - 7 * standing.pooled)
    same = cutline.check(recent, **COLUMNS, **ALL_COLUMNS, time="day", entity="who", threshold=0.2)
    assert standing.recent.value == pytest.approx(same.metrics["savings"].value)
    assert vars(standing.recent) == pytest.approx(vars(same.metrics["savings"]), abs=0.02)


def test_a_run_folder_applies_all_four_costs(tmp_path):
    rows = ROWS.select("y", "x", "value", "offer")
    costs = MIXED | {"per_alert": "offer"}
    report = cutline.train(rows, label="y", **costs, rule="expected-loss", out=tmp_path / "run")
    found = cutline.predict(tmp_path / "run", rows)
    gain = report.calibrator(found["score"]) * (0.3 * rows["value"] + 1).to_numpy() - rows["offer"].to_numpy()
    assert found["expected_loss"].to_numpy() == pytest.approx(gain)
    assert savings(rows, found["flagged"].to_numpy(), costs) > savings(
        rows, ROWS["p"].to_numpy() > 0.2, costs
    )


def test_a_positive_that_is_not_worth_catching_is_learnt_as_one_to_pass():
    objective = CostObjective(1, [0, 100, 10], per_alert=5, recovered=0.3)
    flagged, weights = objective.targets([0, 1, 1])
    assert flagged.tolist() == [False, True, False]
    assert weights == pytest.approx(np.array([6, 25, 2]) * 3 / 33)
    assert objective.weights([0, 1, 1]) == pytest.approx(np.array([6, 25, 0]) * 3 / 33)
    # With no feature to go by, the score is the share of flagging's gain in all that is at stake.
    model = CostClassifier(LogisticRegression(tol=1e-9), fp_cost=1, per_alert=5, recovered=0.3, positive=1)
    model.fit(np.zeros((3, 1)), [0, 1, 1], fn_cost=[0, 100, 10])
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(25 / 33, rel=1e-4)


def test_the_scorer_and_the_threshold_classifier():
    X, y = ROWS.select("x", *ALL_COLUMNS.values()).to_pandas(), ROWS["y"].to_numpy()
    model = LogisticRegression(max_iter=500).fit(X, y)
    cut = PolicyThresholdClassifier(model, cv="prefit", **ALL_COLUMNS).fit(X, y)
    same = cutline.check(ROWS.with_columns(p=model.predict_proba(X)[:, 1]), **COLUMNS, **ALL_COLUMNS)
    assert cut.threshold_ == same.threshold
    assert Scorer("savings", **ALL_COLUMNS)(cut, X, y) == pytest.approx(
        savings(ROWS, cut.predict(X), ALL_COLUMNS)
    )


@pytest.mark.parametrize("change", [{"per_alert": 70}, {"recovered": 0}])
def test_alerts_that_cannot_pay_are_named(change):
    report = cutline.check(ROWS, **COLUMNS, **NUMBERS | change)
    assert report.verdict != "green"
    assert "alerts_do_not_pay" in [one.code for one in report.findings]
    with pytest.raises(InputError, match="no positive is worth catching"):
        cutline.train(ROWS.select("y", "x"), label="y", **NUMBERS | change)


def test_the_page_does_not_call_a_flagged_loss_saved():
    assert all(Translator("en").knows(key.split(".", 2)[2]) for key in sentences("en", "costs"))
    assert "Loss flagged" in str(cutline.check(ROWS, **COLUMNS, **NUMBERS))
    assert "Money caught" in str(cutline.check(ROWS, **COLUMNS, fp_cost=9, fn_cost=200))


def test_stress_keeps_the_matrix():
    costs = NUMBERS | {"threshold": 0.2}
    hidden = ROWS.filter(y=1).with_columns(p=pl.col("p") / 2)
    (trial,) = cutline.check(ROWS, **COLUMNS, **costs, stress=hidden).stress.trials
    tp, fp, fn, _ = trial.counts
    assert trial.metrics["cost"].value == pytest.approx(8 * (tp + fp) + fp + 200 * (fn + 0.7 * tp))


def test_cost_and_savings_keep_their_promise():
    assert [
        cell for cell in given_threshold(100, ["independent rows"], ["a dear offer"]) if not cell.holds
    ] == []


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (NUMBERS | {"recovered": 30}, "cannot be above 1, and 30 is"),
        (NUMBERS | {"recovered": "offer"}, "offer.*cannot be above 1"),
        (NUMBERS | {"recovered": -0.1}, "cost.recovered should be between 0 and 1"),
        (NUMBERS | {"per_alert": -1}, "cost.per_alert should be between 0"),
        (NUMBERS | {"per_alert": "x"}, "cost per alert should be 0 or more"),
        ({"per_alert": 5}, "cost.per_alert is given, but not the loss"),
        ({"fn_cost": 5, "recovered": 0.5}, "Give cost.false_positive too"),
    ],
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(InputError, match=message):
        cutline.check(ROWS, **COLUMNS, **costs)
