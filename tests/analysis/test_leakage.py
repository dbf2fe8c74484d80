import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import cutline
from cutline.analysis.explanation.leakage import find_leakage
from cutline.data.opening import open_table
from cutline.data.roles import Reading
from cutline.data.side_columns import side_columns

ROWS = 8000
rng = np.random.default_rng(0)
LABEL = rng.random(ROWS) < 0.03
NOISE, LUCK = rng.normal(size=ROWS), rng.random(ROWS)
MARGIN = 3 * LABEL + rng.normal(size=ROWS)


def leaks(column, name="x", **options):
    report = cutline.check({"y": LABEL, "s": MARGIN, name: column}, label="y", score="s", **options)
    return [one for one in report.result.findings if one.code == "leakage"]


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
