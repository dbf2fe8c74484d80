"""The model's name and version, and cutline's own, on every report."""

import json
from pathlib import Path

import numpy as np
import pytest

import cutline
from cutline.errors import InputError

MODEL = {"name": "<b>card-fraud</b>", "version": "2026.10"}
POLICY = {"policy": {"model": MODEL}}
RNG = np.random.default_rng(0)
Y = np.arange(200) % 4 == 0
P, Q = RNG.normal(2 * Y), RNG.normal(Y)

COMMANDS = {
    "check": lambda: cutline.check(Y, P, **POLICY),
    "compare": lambda: cutline.compare(Y, [P, Q], **POLICY),
    "multiclass": lambda: cutline.multiclass(
        label=np.arange(200) % 3, predicted=np.arange(200) % 2, **POLICY
    ),
    "multilabel": lambda: cutline.multilabel(label=np.c_[Y, ~Y], score=np.c_[P, -Q], **POLICY),
    "rank": lambda: cutline.rank(query=np.arange(200) // 10, relevance=Y, score=P, **POLICY),
    "monitor": lambda: cutline.monitor(COMMANDS["check"](), label=Y, score=P, time=["2026-06-01"] * 200),
    "review": lambda: cutline.review(Y, P, report=COMMANDS["check"](), output="sheet.csv"),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_report_names_the_model_and_cutline(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = json.loads(COMMANDS[command]().to_json())
    assert (saved["policy"]["model"], saved["cutline_version"]) == (MODEL, cutline.__version__)
    page = cutline.show(saved).to_html()
    assert "Model &lt;b&gt;card-fraud&lt;/b&gt; · version 2026.10" in page
    assert f"Made with cutline {cutline.__version__}." in page


def test_a_report_keeps_the_version_that_made_it():
    saved = cutline.check(Y, P).to_dict() | {"cutline_version": "0.0.9"}
    assert "cutline 0.0.9" in repr(cutline.show(saved))
    early = cutline.show(Path(__file__).parents[1] / "formats/1/check.json")
    assert early.cutline_version is None
    assert "Made with" not in repr(early)


def test_a_version_that_toml_reads_as_a_fraction_is_refused(tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[model]\nversion = 2026.10")
    with pytest.raises(InputError, match="should be text in quotation marks"):
        cutline.check(Y, P, policy=policy, min_recall=0.5)
    assert "version 3" in repr(cutline.check(Y, P, policy={"model": {"version": 3}}))


def test_a_policy_file_that_only_names_the_model_gates_nothing(tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[model]\nname = "a"')
    with pytest.raises(InputError) as refusal:
        cutline.check(Y, P, policy=policy)
    assert refusal.value.key == "policy.empty"
    assert cutline.check(Y, P, policy=policy, min_recall=0.5).policy.model.name == "a"
