import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import cutline
from benchmarks.simulation import leakage as simulation
from cutline.diagnose.leakage import NOTABLE_AUC, find_leakage
from cutline.io.opening import open_table
from cutline.io.roles import Reading
from cutline.io.side_columns import side_columns

ROWS = 8000
rng = np.random.default_rng(0)
LABEL = rng.random(ROWS) < 0.03
NOISE, LUCK = rng.normal(size=ROWS), rng.random(ROWS)
MARGIN = 3 * LABEL + rng.normal(size=ROWS)


def leaks(column, name="x", **options):
    report = cutline.check({"y": LABEL, "s": MARGIN, name: column}, label="y", score="s", **options)
    return [one for one in report.findings if one.code == "leakage"]


@pytest.mark.parametrize(
    ("column", "through"),
    [
        (LABEL.astype(int), "levels"),
        (np.where(LABEL & (LUCK < 0.95), "closed", "open"), "levels"),
        (np.where(LABEL, -100, 0) + np.round(10 * NOISE), "numbers"),
        ([f"case {i}" if positive else None for i, positive in enumerate(LABEL)], "missing"),
        (np.where(LABEL, np.nan, NOISE), "missing"),
        (np.where(LABEL, np.nan, LUCK), "missing"),
    ],
)
def test_near_certain_leakage_blocks(column, through):
    (finding,) = leaks(column)
    assert (finding.severity, finding.evidence["columns"], finding.evidence["through"]) == (
        "blocker",
        ["x"],
        through,
    )


def test_a_value_that_only_positives_have_is_a_warning():
    assert [one.severity for one in leaks(np.where(LABEL & (LUCK < 0.5), "refunded", "none"))] == ["warning"]


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("x", 1 / (1 + np.exp(3 - 6 * LABEL - NOISE))),
        ("x", MARGIN + 2 * LABEL + NOISE / 2),
        ("old_score", np.round(500 + 100 * (5 * LABEL + NOISE))),
        ("predicted", MARGIN > 2),
        ("x", [f"shop {n}" for n in (LUCK * 3000).astype(int)]),
        ("x", NOISE),
    ],
)
def test_other_models_and_noise_are_no_leak(name, column):
    assert not leaks(column, name)


def test_a_cost_may_be_known_for_positives_alone():
    assert not leaks(np.where(LABEL, 100 * LUCK, np.nan), fn_cost="x", fp_cost=1)


def test_call_duration_is_noted_in_the_raw_bank_table(reference):
    table = open_table(reference / "bank_marketing.csv", ["y"], Reading())
    positive = (table.column("y") == "yes").to_numpy()
    columns = side_columns(table, table.columns[:-1])
    (finding,) = find_leakage(columns, positive)
    assert (finding.severity, finding.evidence["columns"]) == ("info", ["duration"])
    assert finding.evidence["roc_auc"] == pytest.approx(roc_auc_score(positive, columns["duration"]))


CHARGEBACK = np.where(LABEL, "2026-05-01", "")


def test_a_column_that_the_scores_do_not_follow_does_not_block():
    data = {"y": LABEL, "s": 1.2 * LABEL + NOISE, "chargeback_date": CHARGEBACK}
    options = {"label": "y", "score": "s", "threshold": 0, "min_recall": 0.7}
    report = cutline.check(data, **options)
    (finding,) = (one for one in report.findings if one.code == "leakage")
    assert (report.verdict, finding.severity, finding.case) == ("green", "warning", "unfollowed")
    assert cutline.compare(data | {"old": NOISE}, **options | {"score": ["old", "s"]}).verdict == "green"


def test_rows_on_which_the_column_and_the_label_disagree_decide():
    filled = LABEL & (LUCK < 0.85)
    column = np.where(filled, "2026-05-01", "")
    for score, severity in ((5 * LABEL + NOISE, "warning"), (2 * filled + NOISE, "blocker")):
        report = cutline.check({"y": LABEL, "s": score, "x": column}, label="y", score="s")
        assert [one.severity for one in report.findings if one.code == "leakage"] == [severity]


@pytest.mark.parametrize(
    ("inputs", "severity"), [(["margin"], "info"), (["margin", "risk_score"], "blocker")]
)
def test_a_model_at_hand_shows_whether_it_uses_the_column(inputs, severity):
    X = pd.DataFrame({"margin": 3.5 * LABEL + NOISE, "risk_score": LABEL * 1.0})
    model = make_pipeline(make_column_transformer(("passthrough", inputs)), LogisticRegression()).fit(
        X, LABEL
    )
    report = cutline.check(X.assign(y=LABEL), label="y", model=model)
    found = {one.evidence["columns"][0]: one.severity for one in report.findings if one.code == "leakage"}
    assert found["risk_score"] == severity


def test_a_perfect_column_is_reported_under_any_name():
    assert [one.severity for one in leaks(LABEL + LUCK / 2, "risk_score")] == ["warning"]


def test_real_leaks_block_and_unused_columns_do_not():
    for learner in simulation.LEARNERS:
        assert simulation.blocked(4, learner, leaky=True, filled=0.9) == 1
    assert simulation.blocked(10, "logistic regression", leaky=True) == 1
    assert simulation.blocked(10, "logistic regression", leaky=False, separation=2.33) == 0


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("missing", [0, 0.03])
def test_the_screen_of_pairs_passes_what_is_just_notable(sign, missing):
    rng = np.random.default_rng(0)
    rare, weight = rng.random(20_000) < 0.02, rng.lognormal(0, 0.5, 20_000)
    noise = np.where(rng.random(20_000) < missing, np.nan, rng.standard_normal(20_000))
    for shift in np.arange(0.9, 1.6, 0.02):
        column = sign * (noise + shift * rare)
        auc = roc_auc_score(
            rare, sign * np.nan_to_num(column, nan=np.nanmedian(column)), sample_weight=weight
        )
        assert bool(find_leakage({"x": column}, rare, weight)) == (auc >= NOTABLE_AUC)
