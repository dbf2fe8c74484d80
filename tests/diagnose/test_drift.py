import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cutline
from benchmarks.simulation import segments as simulation
from cutline.api.synthetic import payments
from cutline.diagnose.drift import find_drift
from cutline.diagnose.profile import profile_of
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from cutline.schema.diagnosis import Profile
from cutline.schema.records import from_plain
from cutline.stats.two_samples import p_share_changed, psi
from tests.samples import draw_sample

OPTIONS = {"label": "label", "score": "score", "threshold": 0.5}


def sample_of(data, **roles):
    return draw_sample(load(data, Roles("label", "score", **roles), Reading()), 0.5)


def with_column(values):
    return sample_of({"label": np.arange(len(values)) % 2, "score": np.ones(len(values)), "x": values})


def compare(before, after):
    shifts = find_drift(profile_of(with_column(before), saved=False), with_column(after), 0.05)
    return {shift.kind: shift for shift in shifts if shift.column == "x"}


def table(seed, rows=6000, **options):
    return simulation.table(seed, rows // 10, rows=rows, **options)


def found(data, earlier, **options):
    report = cutline.check(data, validation=earlier, **OPTIONS | options)
    return {(one.code, one.case): one for one in report.findings}


def codes(data, earlier, **options):
    return {code for code, _ in found(data, earlier, **options)}


def test_missing_values_are_compared_apart():
    shifts = compare([1.0, 2, 3, 4], [3.0, 4, 5, np.nan])
    assert shifts["numbers"].distance == 0.5
    assert (shifts["missing"].before, shifts["missing"].after) == (0, 0.25)


def test_an_empty_bin_leaves_psi_finite():
    expected = 0.1 * np.log(1.2) + 0.1 * np.log(4 / 3) + (0.2 - 1e-4) * np.log(0.2 / 1e-4)
    assert psi(np.array([0.5, 0.3, 0.2]), np.array([0.6, 0.4, 0])) == pytest.approx(expected)
    levels = compare(list("aaaaabbbcc") * 10, list("aaabb") * 20)["levels"]
    assert (levels.psi, levels.distance, levels.level) == (pytest.approx(expected), pytest.approx(0.2), "c")


@given(*[st.lists(st.integers(-8, 8).map(lambda n: n / 2), min_size=2, max_size=60)] * 2)
def test_ks_is_that_of_scipy(before, after):
    (shift,) = compare(before, after).values()
    assert shift.distance == pytest.approx(stats.ks_2samp(before, after, method="asymp").statistic, abs=2e-6)


@given(st.integers(0, 30), st.integers(0, 30))
def test_the_test_of_rare_shares_is_near_fishers(before, after):
    one_sided = [
        stats.fisher_exact([[before, 5000 - before], [after, 9000 - after]], side).pvalue
        for side in ("less", "greater")
    ]
    p = p_share_changed(before / 5000, 5000, after / 9000, 9000)
    assert p == pytest.approx(min(2 * min(one_sided), 1), rel=0.1)
    assert p_share_changed(1 - before / 5000, 5000, 1 - after / 9000, 9000) == pytest.approx(p)


def test_drift_is_ranked_by_its_bearing_on_the_errors():
    earlier, data = table(0), table(1, shift=2)
    data["age"] += 6
    for one in (earlier, data):
        one["score"][~one["label"] & (one["age"] > 55)] = 0.9
    assert found(data, earlier)["drift", None].evidence["columns"] == ["age", "amount"]


def test_more_alerts_are_found_though_ks_is_small():
    earlier, data = table(0, 40_000), table(1, 40_000)
    data["score"][(data["score"] > 0.475) & (data["score"] < 0.5)] = 0.5
    assert [one["kind"] for one in found(data, earlier)["drift", "score"].evidence["shifts"]] == [
        "alert_rate"
    ]


def test_new_levels_missing_values_and_words_are_drift():
    assert compare(list("ab") * 500, list("ab") * 480 + ["c"] * 40)["unseen"].drifted
    assert compare([1.5, 2.5] * 500, [np.nan] * 1000)["missing"].drifted
    assert compare([1.5, 2.5] * 500, ["low", "high"] * 500)["unseen"].drifted
    assert compare([0.0] * 900 + [1.0] * 100, [0.0] * 700 + [1.0] * 300)["tail"].drifted


def test_ids_and_times_are_not_drift():
    extra = [pl.int_range(pl.len()).alias("row"), pl.col("time").dt.date().cast(pl.String).alias("day")]
    earlier, data = (payments(month).with_columns(extra).gather_every(6 - month) for month in (0, 1))
    data = data.with_columns(pl.col("row") + 60_000, stamp=pl.col("time").dt.epoch("s"))
    earlier = earlier.with_columns(stamp=pl.col("time").dt.epoch("s"))
    unwanted = {"drift", "shared_rows", "overlapping_times", "validation_gap", "refitted_preprocessing"}
    assert not codes(data, earlier, label="is_fraud", time="time") & unwanted


def test_a_saved_profile_tests_new_rows():
    saved = cutline.check(table(0), **OPTIONS).to_dict()["explanation"]["profile"]
    profile, moved = from_plain(Profile, saved, ""), table(1, shift=0.5)
    assert not any(shift.drifted for shift in find_drift(profile, sample_of(table(1)), 0.05))
    (shift,) = (one for one in find_drift(profile, sample_of(moved), 1e-4, labelled=False) if one.drifted)
    assert shift.column == "amount"
    assert shift.distance == pytest.approx(
        stats.ks_2samp(table(0)["amount"], moved["amount"]).statistic, abs=0.01
    )


def test_a_saved_profile_shows_no_single_row():
    assert profile_of(with_column(np.arange(15) / 7)).columns["x"].quantiles == []
    assert profile_of(with_column(["a"] * 10 + ["b"] * 9)).columns["x"].levels.keys() == {"a"}


def test_weights_undo_sampled_negatives():
    earlier, data = table(0, 20_000), table(1, 20_000)
    kept = data["label"] | (np.arange(20_000) % 5 == 0)
    data = {name: column[kept] for name, column in data.items()}
    assert "unseen_positive_rate" in codes(data, earlier)
    data["w"], earlier["w"] = np.where(data["label"], 1, 5), np.ones(20_000)
    assert not codes(data, earlier, weight="w") & {"unseen_positive_rate", "drift", "validation_gap"}


def test_a_gap_points_to_what_was_found():
    earlier, data = table(0), table(1, shift=1)
    data["score"][data["label"] & (data["amount"] > 4)] = 0.1
    evidence = found(data, earlier)["validation_gap", None].evidence
    assert {"roc_auc", "recall"} <= {fall["kind"] for fall in evidence["falls"]}
    assert {"kind": "drift"} in evidence["leads"]
    assert "validation_gap" not in codes(earlier, data)


def test_shared_rows_block_green():
    earlier, data = table(0), table(1)
    for name in data:
        data[name][:40] = earlier[name][100:140]
    assert found(data, earlier)["shared_rows", None].evidence["rows"] == 40
    assert cutline.check(data, validation=earlier, min_recall=0.5, **OPTIONS).verdict == "yellow"
    assert cutline.check(table(1), validation=earlier, min_recall=0.5, **OPTIONS).verdict == "green"


def test_an_identifier_proves_even_one_shared_row():
    earlier, data = (table(seed) | {"id": np.arange(6000) + 6000 * seed} for seed in (0, 1))
    for name in data:
        data[name][0] = earlier[name][7]
    assert found(data, earlier)["shared_rows", None].evidence["rows"] == 1


@pytest.mark.parametrize("digits", [0, 1, 2, 3, 4, 6])
@pytest.mark.parametrize("numbered", ["no", "yes", "after sorting"])
def test_rows_that_are_equal_by_chance_are_not_shared(digits, numbered):
    def narrow(seed):
        data = pl.DataFrame(table(seed)).select("label", pl.col("score").round(digits))
        data = data.sort("score") if numbered == "after sorting" else data
        return data if numbered == "no" else data.with_row_index()

    assert "shared_rows" not in codes(narrow(1), narrow(0))


def test_the_same_data_twice_is_caught():
    data = pl.DataFrame(table(0))
    tied = data.select("label", pl.col("score").round())
    assert ("shared_rows", "same") in found(tied, tied)
    assert ("shared_rows", "same") in found(data, data.reverse())


def test_entities_times_and_scaling_are_found_and_shown_again_when_saved(tmp_path):
    earlier, data = table(0), table(1, shift=1, planted=True)
    for start, one in ((0, earlier), (50, data)):
        one["card"] = np.arange(6000) % 3000 + 58 * start
        one["when"] = np.datetime64("2026-01-01") + np.arange(6000) % 60 + start
    earlier["z"], data["z"] = earlier["amount"], stats.zscore(data["amount"])
    data["refund"] = np.where(data["label"], 1.0, np.nan)
    options = {"entity": "card", "time": "when", "fp_cost": 1, "fn_cost": "amount"}
    findings = found(data, earlier, **options)
    assert findings["shared_entities", None].evidence["entities"] == 100
    assert findings["overlapping_times", None].evidence["first"] == "2026-02-20"
    assert findings["refitted_preprocessing", None].evidence["columns"] == ["z"]
    for lang in ("en", "zh"):
        report = cutline.check(data, validation=earlier, lang=lang, **OPTIONS, **options)
        report.save(tmp_path / f"{lang}.json")
        again = cutline.show(tmp_path / f"{lang}.json", lang=lang)
        assert (again.to_json(), again.to_html()) == (report.to_json(), report.to_html())


def test_false_drift_is_within_its_band():
    assert simulation.two_files(100, 100, ["drift", "unseen_positive_rate", "shared_rows"]) <= 0.05
    assert simulation.two_files(20, 1000, ["drift"], shift=0.5) >= 0.95
