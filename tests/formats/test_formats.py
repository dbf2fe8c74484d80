"""Files of format 1, from synthetic data. Every later version must open them: never write them again."""

import json
import tomllib
from pathlib import Path

import polars as pl
import pytest

import cutline

FOLDER = Path(__file__).parent / "1"
ROWS = FOLDER / "run/test.csv"


def assert_holds(now, then):
    """Later versions may add keys, and lose none."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then or (now["green"], now["red"]) == (then, None)  # a lone number is a green line


@pytest.mark.parametrize(
    "path", [*sorted(FOLDER.glob("*.json")), FOLDER / "run/report.json"], ids=lambda path: path.name
)
def test_a_saved_report_opens_whole(path):
    report, saved = cutline.show(path), json.loads(path.read_text("utf-8"))
    assert_holds(report.to_dict() | {"schema": 1}, saved)
    assert all(f'lang="{lang}' in report.to_html(lang) for lang in ("en", "zh"))


def test_a_policy_opens_whole_and_the_data_keeps_its_fingerprint():
    report = cutline.check(ROWS, label="y", score="score", time="time", policy=FOLDER / "policy.toml")
    assert_holds(report.to_dict()["policy"], tomllib.loads((FOLDER / "policy.toml").read_text()))
    assert report.data.fingerprint == cutline.show(FOLDER / "check.json").data.fingerprint


@pytest.mark.parametrize("saved", ["check.json", "run"])
def test_a_saved_decision_flags_the_same_rows(saved):
    alerts = sum(period.alerts for period in cutline.monitor(FOLDER / saved, ROWS).periods)
    assert alerts == cutline.show(FOLDER / saved).counts.flagged


def test_a_run_predicts_what_it_did():
    then = pl.read_csv(ROWS)
    now = cutline.predict(FOLDER / "run", then.drop("score", "flagged", "expected_loss", strict=False))
    assert now["score"].to_list() == pytest.approx(then["score"].to_list(), abs=1e-9)
    assert now["flagged"].to_list() == then["flagged"].to_list()


def arrays_in(value):
    """Each list of numbers in a report, and of a list of records the first one's."""
    if isinstance(value, dict):
        for item in value.values():
            yield from arrays_in(item)
    elif isinstance(value, list) and value:
        yield from [value] if isinstance(value[0], int | float) else arrays_in(value[0])


@pytest.mark.parametrize("name", ["check", "compare"])
def test_a_shortened_array_is_damage(name):
    saved = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    arrays = list(arrays_in({key: part for key, part in saved.items() if key not in ("findings", "policy")}))
    assert arrays
    for array in arrays:
        last = array.pop()
        with pytest.raises(cutline.InputError, match="damaged"):
            cutline.show(saved)
        if name == "check" and not any(array is drawn for drawn in saved["histogram"].values()):
            with pytest.raises(cutline.InputError, match="damaged"):
                cutline.monitor(saved, ROWS)
        array.append(last)


@pytest.mark.parametrize(
    "change", [{"confidence": -1}, {"tiers": {"column": "amount", "edges": [1], "weights": [1]}}]
)
def test_a_saved_policy_that_cannot_hold_is_damage(change):
    saved = json.loads((FOLDER / "check.json").read_text("utf-8"))
    with pytest.raises(cutline.InputError, match="damaged"):
        cutline.monitor(saved | {"policy": saved["policy"] | change}, ROWS)
