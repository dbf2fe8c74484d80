"""Each example runs, and makes the point that it claims to."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys):
    """Runs a script, and returns its variables and what it printed."""
    return lambda name: (runpy.run_path(str(EXAMPLES / name)), capsys.readouterr().out)


def test_an_accurate_model_catches_nothing_and_is_red(run):
    names, printed = run("accuracy_trap.py")
    report = names["report"]
    assert not names["model"].predict(names["X_test"]).any()
    assert names["accuracy"] == pytest.approx(report.baselines["always_negative"]["accuracy"])
    assert "accuracy is 98.58%" in printed
    assert "catches 0 of 85" in printed
    assert report.verdict == "red"
    assert "accuracy_flatters" in {finding.code for finding in report.findings}


def test_a_chosen_threshold_costs_less_than_the_default_on_unseen_rows(run):
    names, printed = run("default_threshold.py")
    label, score = names["y_test"] == 1, names["test"]["score"]
    costs = []
    for flagged in (names["model"].predict(names["X_test"]) == 1, score >= names["chosen"].threshold):
        costs.append(np.sum(flagged & ~label) + 20 * np.sum(~flagged & label))
        assert f"at a cost of {costs[-1]:,}." in printed
    assert names["chosen"].selection.origin == "validation"
    assert costs[1] < 0.9 * costs[0]


def test_shuffling_demotes_the_noise_that_the_forest_ranks_first(run):
    names, printed = run("noise_importance.py")
    report = names["report"]
    assert "own ranking: noise" in printed
    assert "ranks them: signal" in printed
    assert report.features["signal"].low > 0.1
    for column in ("noise", "ticket"):
        assert report.features[column].low < 0 < report.features[column].high
    assert "cardinality_bias" in {finding.code for finding in report.findings}
