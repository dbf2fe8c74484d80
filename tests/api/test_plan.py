import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cutline
from benchmarks.simulation import planning
from benchmarks.simulation._worlds import World
from cutline.cli.app import main
from tests.samples import rows_with_counts

RECALL = {"require": "recall=0.8", "expect": "recall=0.88", "rate": 0.01}
BOTH = {"require": {"recall": 0.8, "precision": 0.6}, "expect": {"recall": 0.88, "ppv": "70%"}, "rate": 0.01}


def exact_power(sizes, line, truth, alpha=0.05):
    return stats.binom.sf(stats.binom.isf(alpha, sizes, line), sizes, truth)


def words(report):
    return " ".join(str(report).split())


@cache
def yellow():
    rows = rows_with_counts(44, 6, 20, 2000)
    return cutline.check(**rows, threshold=0.5, min_recall=0.8, min_precision=0.6)


def test_the_command_line_gives_positives_and_rows(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["plan", "--require", "recall=0.8", "--expect", "recall=0.88", "--rate", "1%", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (stopped.value.code, found["positives"], found["rows"], found["days"]) == (0, 153, 15_300, None)


@settings(max_examples=8, deadline=None)
@given(
    st.floats(0.3, 0.99), st.floats(0.2, 0.9), st.sampled_from([0.6, 0.8, 0.95]), st.sampled_from([0.9, 0.99])
)
def test_the_size_is_past_the_last_tooth_of_the_exact_test(line, gain, power, confidence):
    truth = round(line + gain * (1 - line), 4)
    size = cutline.plan(
        min_recall=line, expect={"recall": truth}, rate=0.1, power=power, confidence=confidence
    ).positives
    exact = exact_power(np.arange(1, 4 * size + 50), line, truth, 1 - confidence)
    assert exact[size - 1 :].min() > power - 0.005
    assert exact[int(0.98 * size) - 2 : size].min() < power + 0.005


def test_the_curve_is_the_exact_tests_power():
    sizes, chances = cutline.plan(**RECALL).frames["curve"]["positives", "chance"]
    assert chances.to_numpy() == pytest.approx(exact_power(sizes.to_numpy(), 0.8, 0.88), abs=0.002)


def test_the_joint_chance_agrees_with_brute_force():
    plan, rng = cutline.plan(**BOTH), np.random.default_rng(0)
    size, fpr = plan.positives, 0.88 * (0.3 / 0.7) / 99
    tp = rng.binomial(size, 0.88, 20_000)
    fp = rng.binomial(rng.negative_binomial(size, 0.01, 20_000), fpr)
    green = (stats.binom.sf(tp - 1, size, 0.8) <= 0.05) & (stats.binom.sf(tp - 1, tp + fp, 0.6) <= 0.05)
    assert plan.chance == pytest.approx(green.mean(), abs=0.015)
    assert size > max(one.positives for one in plan.planned)


def test_check_confirms_the_chance():
    """So few runs are good to 7 points."""
    cell = planning.confirmed("recall and precision", 30)
    assert cell.at_least - 0.1 <= cell.value <= cell.at_most + 0.1


def test_days_follow_the_volume_and_daily_lines_need_it():
    plan = cutline.plan(**BOTH, rows_per_day=1000, max_alerts_per_day=20)
    assert plan.days == np.ceil(plan.rows / 1000)
    assert {one.metric: one.expected for one in plan.planned}["alerts_per_day"] == pytest.approx(8.8 / 0.7)


def test_a_design_effect_multiplies_the_size():
    assert cutline.plan(**RECALL, design_effect=3).positives == pytest.approx(3 * 153, abs=3)


def test_observed_evidence_needs_less():
    sizes = np.arange(1, 200)
    chance = stats.binom.sf(np.ceil(0.8 * sizes - 1e-9) - 1, sizes, 0.88)
    assert cutline.plan(**RECALL, evidence="observed").positives == sizes[chance < 0.8].max() + 1


@pytest.mark.parametrize(
    ("truth", "told"), [(0.7, "does not beat"), (0.8, "does not beat"), (0.8001, "so near")]
)
def test_it_says_when_no_size_will_do(truth, told):
    plan = cutline.plan(**RECALL | {"expect": {"recall": truth}})
    assert (plan.positives, plan.rows, plan.chance, plan.exit_code) == (None, None, None, 0)
    assert told in words(plan)


def test_a_model_that_loses_money_has_no_size():
    plan = cutline.plan(**BOTH, fp_cost=10, fn_cost=1)
    assert (plan.positives, plan.planned[0].metric) == (None, "savings")
    assert plan.planned[0].expected == pytest.approx(0.88 - 10 * 0.88 * 0.3 / 0.7)


@pytest.mark.parametrize(
    ("design", "options"),
    [
        ({}, {"threshold": None, "require": {"precision": 0.8, "recall": 0.75}}),
        ({"negatives_kept": 0.2}, {"weight": "weight"}),
        ({"days": 14, "day_effect": (0.5, 0)}, {"time": "time", "fp_cost": 0.1, "fn_cost": "amount"}),
        ({"entity_rows": 3, "entity_effect": 0.5}, {"entity": "entity", "require": {"recall": 0.8}}),
        ({}, {"policy": {"require_each": {"group": {"recall": 0.6}}}}),
        ({}, {"policy": {"block": {"require": {"precision": 0.8}}}, "block_threshold": 3.0}),
    ],
)
def test_a_yellows_advice_is_the_plan_of_its_saved_report(design, options, tmp_path):
    table = World(3.0, 60, 0.1, **design).sample(np.random.default_rng(1))
    options = {"threshold": 1.6, "require": {"recall": 0.88}} | options
    report = cutline.check(table, label="label", score="score", output=tmp_path / "r.json", **options)
    plan, more = cutline.plan(tmp_path / "r.json"), report.requirements[0].more_positives
    assert (plan.more_positives, plan.positives) == (more, report.positives + more)
    assert plan.rows == pytest.approx(plan.positives * report.rows / report.positives, abs=1)
    assert (plan.days is None) == ("time" not in options)


def test_a_report_plans_as_its_values_would():
    options = {"require": {"recall": 0.75, "precision": 0.5, "f1": 0.7}, "rate": 0.02, "confidence": 0.9}
    with_report = cutline.plan(yellow(), expect="recall=0.85", **options)
    precision = 0.85 / (0.85 + 49 * 20 / 2020)
    without = cutline.plan(expect={"recall": 0.85, "precision": precision}, **options)
    assert with_report.positives == pytest.approx(without.positives, rel=0.02)


def test_an_early_report_plans_alike():
    early = yellow().to_dict()
    for one in early["requirements"]:
        del one["pilot"]
    assert cutline.plan(early).positives == cutline.plan(yellow()).positives


def test_a_plan_is_saved_and_shown_in_both_languages(tmp_path):
    plan = cutline.plan(yellow(), output=[tmp_path / "p.json", tmp_path / "p.html"])
    shown = cutline.show(tmp_path / "p.json", lang="zh")
    assert shown.to_dict() == plan.to_dict()
    assert f"需要 {plan.positives} 个正例" in shown.to_markdown()
    assert plan.flat_metrics()["positives"] == plan.positives


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"require": None}, "nothing to plan"),
        ({"rate": None}, "share of positives is missing"),
        ({"rate": 5}, "0.05"),
        ({"power": 1}, "power"),
        ({"expect": None}, "expect of recall"),
        ({"expect": "recall"}, "no expected value"),
        ({"expect": "recall=high"}, "must be a number"),
        ({"expect": "recal=0.9"}, "recall"),
        ({"expect": ["recall=0.9", "tpr=0.8"]}, "twice"),
        ({"expect": ["recall=0.9", "precision=0.9", "f1=0.5"]}, "No model"),
        ({"require": "precision=0.6", "expect": "precision=0.7"}, "expect of recall"),
        ({"require": "roc_auc=0.9"}, "expect of roc_auc"),
        ({"require": "brier=0.1"}, "saved report"),
        ({"require": "precision@100=0.5"}, "fixed number"),
        ({"max_alerts_per_day": 5}, "rows_per_day"),
        ({"fp_cost": 1, "fn_cost": "amount"}, "costs that are numbers"),
        ({"policy": {"require_each": {"sex": {"recall": 0.7}}}}, "require_each"),
        ({"policy": {"margin": {"recall": 0}}}, "margin"),
    ],
)
def test_what_cannot_be_planned_is_refused(options, told):
    with pytest.raises(cutline.InputError, match=told):
        cutline.plan(**RECALL | options)


def test_a_weighted_sample_says_how_many_rows_a_day_are_labelled():
    label = np.arange(1000) % 10 == 0
    rows = {
        "y": label,
        "p": np.where(label & (np.arange(1000) % 70 > 0), 0.9, 0.1),
        "w": np.where(label, 1, 9.5),
        "day": np.datetime64("2026-01-05") + np.arange(1000) // 50,
    }
    report = cutline.check(rows, label="y", score="p", weight="w", time="day", threshold=0.5, min_recall=0.8)
    found = cutline.plan(report)
    assert found.labelled_per_day / found.rows_per_day == pytest.approx(1000 / rows["w"].sum())
    assert found.days == pytest.approx(found.rows / found.labelled_per_day, abs=1)
    assert "labelled a day" in words(found)
    assert cutline.plan(**RECALL, rows_per_day=100).labelled_per_day is None


def test_the_whole_partial_auc_is_no_fixed_top():
    """It is the area up to a false-positive rate of 1, which is ROC-AUC."""
    whole, plain = (
        cutline.plan(require={name: 0.8}, expect={name: 0.9}, rate=0.1)
        for name in ("partial_auc@1", "roc_auc")
    )
    assert whole.positives == plain.positives
    rows = rows_with_counts(44, 6, 20, 2000)
    report = cutline.check(**rows, threshold=0.5, require={"partial_auc@1": 0.9})
    assert report.verdict == "yellow"
    assert cutline.plan(report).positives > 50
