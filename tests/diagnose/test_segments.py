import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cutline
from benchmarks.simulation import segments as simulation
from cutline.api.synthetic import payments
from cutline.diagnose.segments import find_segments
from cutline.diagnose.subgroups import HypergeometricTail, SubgroupSearch, stands_out
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from tests.samples import draw_sample

DEMO = {"label": "is_fraud", "score": "score", "time": "time", "threshold": 0.0868}


@pytest.fixture(scope="module")
def demo():
    return payments(1)


def weak(data, **options):
    findings = cutline.check(data, **options).to_dict()["findings"]
    return [one for one in findings if one["code"] == "weak_segment"]


def planted(data, **options):
    return weak(data, label="label", score="score", threshold=0.5, **options)


@given(st.data())
def test_tails_are_hypergeometric(data):
    total = data.draw(st.integers(20, 3000))
    errors, rows = data.draw(st.integers(1, total - 1)), data.draw(st.integers(1, total // 2))
    hits = np.arange(max(0, rows + errors - total), min(rows, errors) + 1)
    found = HypergeometricTail(total)(hits, np.full(len(hits), rows), errors, total, 0)
    tested = stands_out(hits, rows, errors, total)
    assert found[tested] == pytest.approx(
        stats.hypergeom.logsf(hits - 1, total, errors, rows)[tested], abs=1e-8
    )
    assert not found[~tested].any()


def test_the_best_conjunction_is_that_of_brute_force():
    rng = np.random.default_rng(1)
    members = rng.random((12, 600)) < 0.4
    wrong = rng.random(600) < np.where(members[3] & members[7], 0.7, 0.15)
    p = {
        (i, j): stats.hypergeom.logsf((rows & wrong).sum() - 1, 600, wrong.sum(), rows.sum())
        for i in range(12)
        for j in range(i, 12)
        for rows in [members[i] & members[j]]
    }
    search = SubgroupSearch(np.packbits(members, axis=1), wrong, 0.025)
    (found,) = search.run(np.zeros(len(search.sizes), bool), rng)
    assert found.conditions == min(p, key=p.get) == (3, 7)
    assert found.log_p == pytest.approx(p[3, 7])


def test_the_demo_has_one_blind_spot_with_exact_figures(demo):
    (finding,) = weak(demo, **DEMO, fp_cost=25, fn_cost="amount")
    missed = demo.filter(pl.col("is_fraud") == 1, pl.col("score") < 0.0868)
    here = missed.filter(channel="phone", region="west")
    evidence = finding["evidence"]
    assert evidence["columns"] == ["channel", "region"]
    assert evidence["errors"] == len(here)
    assert evidence["cases"] == len(demo.filter(channel="phone", region="west", is_fraud=1))
    assert evidence["error_share"] == pytest.approx(len(here) / len(missed))
    assert evidence["money"][0]["share"] == pytest.approx(here["amount"].sum() / missed["amount"].sum())


@pytest.mark.parametrize("noise", [0, 1, 4, 8])
@pytest.mark.parametrize("form", ["probability", "input", "grade"])
def test_restating_the_score_does_not_bury_the_blind_spot(demo, noise, form):
    score = demo["score"].to_numpy().clip(1e-9, 1 - 1e-9)
    margin = np.log(score / (1 - score)) + np.random.default_rng(0).normal(0, noise, len(score))
    extra = {
        "probability": 1 / (1 + np.exp(-margin)),
        "input": np.round(50 - 3 * margin),
        "grade": np.array(list("ABCD"))[np.digitize(margin, [-10, -3, 3])],
    }[form]
    first, *others = weak(demo.with_columns(extra=extra), **DEMO)
    assert first["evidence"]["columns"] == ["channel", "region"]
    assert [one["severity"] for one in others] in ([], ["info"])


def test_hours_and_missing_values_are_searched():
    data = simulation.table(0, 400, rows=8000)
    hour = np.arange(8000) % 24
    data["when"] = np.datetime64("2026-01-01T00") + np.arange(8000)
    data["score"][data["label"] & ((hour >= 21) | (hour < 3))] = 0.1
    data["score"][~data["label"] & np.isnan(data["age"]) & (np.arange(8000) % 5 == 0)] = 0.9
    found = {one["evidence"]["error"]: one["evidence"]["conditions"] for one in planted(data, time="when")}
    assert found["miss"] == [{"kind": "hours", "column": "when", "value": 21, "until": 3}]
    assert [(one["kind"], one["column"]) for one in found["false_alarm"]] == [("missing", "age")]


def test_weekdays_are_named_rightly():
    data = simulation.table(0, 400, rows=8000)
    data["when"] = np.datetime64("2026-01-01") + np.arange(8000) % 70
    data["score"][data["label"] & np.is_busday(data["when"], "Tue")] = 0.1
    assert (
        "when is on a Tuesday"
        in cutline.check(data, label="label", score="score", time="when", threshold=0.5).to_markdown()
    )


def test_only_weights_that_are_counts_add_evidence():
    data = {"label": [1, 1, 1, 1, 0, 0], "score": [0.9, 0.1] * 3, "shop": list("aabbaa")}
    data["n"] = [20, 80, 190, 10, 50, 5000]
    (finding,) = planted(data, weight="n", weights_are_counts=True)
    assert (finding["evidence"]["errors"], finding["evidence"]["cases"]) == (80, 100)
    assert not planted(data, weight="n")


def test_few_positives_are_too_few_to_tell():
    report = cutline.check(simulation.table(0, 12), label="label", score="score", threshold=0.5)
    assert "too few positives" in report.to_markdown()


def test_a_subset_is_searched_at_a_given_level():
    sample = draw_sample(
        load(simulation.table(0, 2000, planted=True, rows=9000), Roles("label", "score"), Reading()), 0.5
    )
    assert {
        one.column for one in find_segments(sample[sample.file_order[:4000]], 1e-4).found[0].conditions
    } == {
        "channel",
        "region",
    }
    assert not find_segments(sample[sample.file_order[:4000]], 1e-200).found
    assert not find_segments(sample[:0], 0.05).found


def test_a_wide_table_keeps_its_blind_spot():
    data = simulation.table(0, 1500, planted=True, rows=4000)
    data |= {f"x{i}": column for i, column in enumerate(np.random.default_rng(5).random((80, 4000)))}
    assert [one["evidence"]["columns"] for one in planted(data)] == [["channel", "region"]]


def test_messy_columns_neither_stop_the_check_nor_reach_the_report():
    rows = 3000
    data = simulation.table(0, 600, planted=True, rows=rows) | {
        "note": [f"SECRET call number {i}" for i in range(rows)],
        "customer_id": 77_000_000 + np.arange(rows) % 100,
        "blank": [None] * rows,
        "nan": np.full(rows, np.nan),
        "mixed": [1.5, "two", None] * (rows // 3),
        "late_word": [*map(str, range(rows - 1)), "SECRET"],
        "rare": ["SECRET"] * 9 + ["plain"] * (rows - 9),
        "nested": pl.Series([[i, 2] for i in range(rows)]),
        "record": pl.Series([{"a": i} for i in range(rows)]),
        "bytes": [b"\xff\x00", b"a", b""] * (rows // 3),
        "objects": [object()] * rows,
        "span": np.arange(rows).astype("timedelta64[s]"),
        "extreme": [np.inf, -1e308, 1e308, 5e-324, 0.0, 1.0] * (rows // 6),
        "^.*$": ["{x}", "<b>"] * (rows // 2),
        "constant": np.ones(rows),
    }
    earlier = {name: column[::-1][:1500] for name, column in data.items()} | {"amount": ["free"] * 1500}
    report = cutline.check(data, label="label", score="score", threshold=0.5, validation=earlier)
    assert ["channel", "region"] in [one.evidence.get("columns") for one in report.findings]
    assert "SECRET" not in report.to_json()
    assert json.loads(report.to_json())["explanation"]["profile"]["columns"]["customer_id"]["quantiles"] == []


def test_false_findings_and_power_are_within_their_bands():
    assert simulation.false_segments(200, 85, rows=2000) <= 0.07
    assert simulation.false_segments_with_entities(60, 60) <= 0.07
    assert simulation.power(60, 300, rows=3000) >= 0.7


def test_small_losses_that_the_rule_passes_over_are_no_blind_spot():
    def customers(seed, rows=4000):
        rng = np.random.default_rng(seed)
        value, risk, plan = rng.lognormal(5, 1, rows), rng.beta(1, 6, rows), rng.choice([*"abcde"], rows)
        table = {"value": value, "plan": plan, "left": rng.random(rows) < risk}
        return pl.DataFrame(table | {"risk": np.where(plan == "a", risk / 100, risk)})

    options = {"label": "left", "score": "risk", "fn_cost": "value", "fp_cost": 30, "rule": "expected-loss"}
    found = weak(customers(0), validation=customers(1), threshold=40, **options)
    assert {name for one in found for name in one["evidence"]["columns"]} == {"plan"}
