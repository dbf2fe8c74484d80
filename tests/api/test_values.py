"""Classes, missing values and numbers, as the commands read them. All rows are synthetic."""

import json
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cutline
from cutline import InputError
from cutline.cli.app import main
from cutline.stats.cuts import shortest_decimal

ROWS = {"y": [1, 0, 1, 0] * 10, "p": [0.9, 0.2, 0.4, 0.5] * 10}


def check(rows=ROWS, **options):
    return cutline.check(rows, **{"label": "y", "score": "p"} | options)


@pytest.mark.parametrize(
    "names", [["a", "A", "b", "B"], ["us", "US", "it", "IT"], ["Aaa", "AAA", "Bb", "BB"]]
)
def test_classes_that_differ_in_letter_case_never_score_as_one(names):
    rows = {"y": names * 30, "guess": [names[place] for place in (1, 0, 3, 2)] * 30}
    with pytest.raises(InputError, match="only in letter case"):
        cutline.multiclass(rows, label="y", predicted="guess")


def test_a_word_in_several_letter_cases_is_one_class_and_the_report_says_so():
    rows = {"y": ["Cat", "cat", "dog", "DOG", "eel"] * 8, "guess": ["cat", "CAT", "dog\0", "eel", "eel"] * 8}
    report = cutline.multiclass(rows, label="y", predicted="guess")
    assert report.metrics["accuracy"].value == 0.8
    assert "letter case ignored" in " ".join(str(report).split())
    report = check(ROWS | {"y": ["Fraud", "ok", "fraud", "ok"] * 10}, positive="fraud")
    assert report.data.merged_case == ("y",)


def test_groups_that_are_codes_stay_apart():
    rows = ROWS | {"grade": ["a"] * 20 + ["A"] * 20, "channel": ["web", "Web"] * 20}
    policy = {"require_each": {"grade": {"recall": 0.1}}}
    report = check(rows, threshold=0.5, policy=policy, by="channel")
    assert {one.scope[0]["value"] for one in report.requirements if one.scope} == {"a", "A"}
    assert report.data.merged_case == ("channel",)


@pytest.mark.parametrize("blank", [".", "?", ".a", "#DIV/0!", "#NULL!"])
def test_a_placeholder_is_no_class(blank):
    rows = {"y": ["cat", "dog", "eel", blank] * 10, "guess": ["cat", "dog", "cat", "cat"] * 10}
    with pytest.raises(InputError, match=r"row 4.*label is missing"):
        cutline.multiclass(rows, label="y", predicted="guess")
    assert cutline.multiclass(rows, label="y", predicted="guess", drop_missing=True).data.dropped == 10
    assert check(ROWS | {"y": ["1", "0", blank, "0"] * 10}, drop_missing=True).data.dropped == 10


def test_a_repeated_header_is_no_class_but_a_class_may_share_its_columns_name():
    rows = {"y": ["cat", "dog", "y", "eel"], "guess": ["cat", "dog", "guess", "eel"]}
    with pytest.raises(InputError, match=r"row 3.*repeats the header"):
        cutline.multiclass(rows, label="y", predicted="guess")
    rows["guess"][2] = "y"
    assert cutline.multiclass(rows, label="y", predicted="guess").metrics["accuracy"].value == 1


@pytest.mark.parametrize("score", [-999, -999.0, "-999", " -999.00", "Unknown"])
def test_missing_names_one_more_spelling(score):
    scores = [type(score)(value) for value in (9, 2, 4, 5)] * 10
    rows = {"y": [*ROWS["y"], 1], "p": [*scores, score]}
    with pytest.raises(InputError, match=r"row 41.*score is missing"):
        check(rows, missing=[-999, "unknown"])
    report = check(rows, missing=[-999, "unknown"], drop_missing=True)
    assert (report.data.dropped, report.metrics["roc_auc"].value) == (1, 0.75)


@pytest.mark.parametrize(
    "options",
    [
        {"require": ["recall=0.9", "Recall=0.1"]},
        {"require": ["recall=0.9", "recall=0.1"]},
        {"require": ["recall=0.1"], "min_recall": 0.9},
        {"policy": {"require": {"recall": 0.9, "RECALL": 0.1}}},
        {"policy": {"require": {"recall": 0.9}, "Require": {"f1": 0.1}}},
        {"policy": {"require_each": {"y": {"recall": 0.9, "Recall": 0.1}}}},
    ],
)
def test_a_requirement_given_twice_is_refused(options):
    with pytest.raises(InputError, match="given twice"):
        check(**options)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_policy_that_requires_nothing_is_refused(tmp_path, lang):
    path = cutline.init(tmp_path / "policy.toml", lang=lang)
    with pytest.raises(InputError, match="requires nothing"):
        check(policy=path)
    path.write_text(path.read_text("utf-8").replace("= 0.95", "= 0.9"), "utf-8")
    with pytest.raises(InputError, match="requires nothing"):
        check(policy=path)
    assert check(policy=path, min_recall=0.1).policy.confidence == 0.9


def test_one_column_cannot_play_two_parts():
    for options in ({"score": "Y"}, {"score": None, "predicted": "y"}, {"weight": "y"}, {"entity": "y"}):
        with pytest.raises(InputError, match='"y" cannot be both label='):
            check(**options)
    with pytest.raises(InputError, match="cannot be both"):
        cutline.compare(ROWS, label="y", score=["p", "y"])
    with pytest.raises(InputError, match="cannot be both"):
        cutline.rank(ROWS | {"q": [1, 2] * 20}, query="q", relevance="y", score="y")
    with pytest.raises(InputError, match="cannot be both"):
        cutline.check(label=ROWS["y"], score=ROWS["y"])
    assert check(fp_cost=1, fn_cost="p").metrics["roc_auc"].value == 0.75


def test_options_and_policies_take_percent_and_wan(tmp_path, capsys):
    pl.DataFrame(ROWS).write_csv(path := tmp_path / "rows.csv")
    (tmp_path / "policy.toml").write_text('[require]\nprecision = { green = "12.3%", red = "5%" }')
    options = (
        "--label y --score p --min-recall 80% --require f1=50%,40% --fp-cost $5 --fn-cost 1.5万元 --json"
    )
    with pytest.raises(SystemExit):
        main(["check", str(path), "--policy", str(tmp_path / "policy.toml"), *options.split()])
    policy = json.loads(capsys.readouterr().out)["policy"]
    lines = {name: (one["green"], one["red"]) for name, one in policy["require"].items()}
    assert lines == {"precision": (0.123, 0.05), "recall": (0.8, None), "f1": (0.5, 0.4)}
    assert (policy["cost"]["false_positive"], policy["cost"]["false_negative"]) == (5, 15_000)


def test_true_and_false_are_grades_of_relevance():
    rows = {"q": [1, 1, 2, 2], "p": [0.9, 0.1, 0.2, 0.8], "r": ["True", "False", "TRUE", "false"]}
    assert cutline.rank(rows, query="q", score="p", relevance="r").metrics["mrr"].value == 0.75


@settings(derandomize=True)
@given(st.sampled_from([np.float16, np.float32, np.float64]), st.floats(-6e4, 6e4), st.integers(1, 40))
def test_a_threshold_parts_neighbouring_scores_of_any_precision(kind, value, steps):
    scores = [kind(value)]
    for _ in range(steps):
        scores.append(np.nextafter(scores[-1], kind(np.inf)))
    scores = np.array(scores)
    for read in (float, lambda score: float(str(score))):
        flags = scores >= shortest_decimal(read(scores[0]), read(scores[-1]))
        assert (flags[0], flags[-1]) == (False, True)


@pytest.mark.parametrize("suffix", ["", "csv", "parquet"])
@pytest.mark.parametrize("kind", ["float16", "float32", "decimal", "int64"])
def test_the_threshold_flags_the_same_rows_in_numpy(tmp_path, kind, suffix):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.3
    p = 0.7 + (rng.normal(size=3000) + 2 * y) * (1e-2 if kind == "float16" else 1e-6)
    if kind == "decimal":
        column = pl.Series([Decimal(f"{one:.17f}") for one in p], dtype=pl.Decimal(38, 18))
        p = np.array([float(one) for one in column])
    else:
        column = pl.Series(p := (p * 2**62 if kind == "int64" else p).astype(kind))
    rows = pl.DataFrame({"y": y, "p": column})
    if suffix:
        getattr(rows, f"write_{suffix}")(rows := tmp_path / f"rows.{suffix}")
    report = check(rows, optimize="f1")
    flags = p >= report.threshold
    assert (flags.sum(), (flags & y).sum()) == (report.counts.flagged, report.counts.tp)


@pytest.mark.parametrize(
    ("one", "other"), [("$5", "¥5"), ("5 EUR", "£5"), ("US$5", "HK$5"), ("5元", "5 JPY")]
)
def test_two_currencies_are_not_added_up(one, other):
    with pytest.raises(InputError, match=r"row 40.*another currency"):
        check(ROWS | {"cost": [one] * 39 + [other]}, fp_cost=1, fn_cost="cost")
    report = check(
        ROWS | {"cost": [one] * 40, "ts": ["2026-03-01"] * 40}, fp_cost=1, fn_cost="cost", time="ts"
    )
    with pytest.raises(InputError, match="another currency"):
        cutline.monitor(report, ROWS | {"cost": [other] * 40, "ts": ["2026-04-01"] * 40})


def test_one_currency_may_be_spelled_in_several_ways():
    costs = ["¥5", "5元", "CNY 5", "5", "￥5"] * 8
    assert check(ROWS | {"cost": costs}, fp_cost=1, fn_cost="cost", threshold=0.5).metrics["cost"].value == 60


def test_validation_and_live_data_take_the_main_datas_decimal_mark_and_missing_values():
    main = ROWS | {"cost": ["1.234,50"] * 40, "ts": ["2026-03-01"] * 40}
    other = ROWS | {"cost": ["2.000"] * 40, "ts": ["2026-04-01"] * 40}
    options = {"fp_cost": 100, "fn_cost": "cost", "time": "ts"}
    assert check(main, validation=other, **options).threshold <= 0.4  # a miss costs 2,000, not 2
    report = check(main, threshold=0.5, missing="-1", **options)
    assert cutline.monitor(report, other).periods[0].metrics["cost"].value == 10 * 2000 + 10 * 100
    with pytest.raises(InputError, match="score is missing"):
        cutline.monitor(report, other | {"p": [-1.0] * 40})


def with_side_columns(seed, **spellings):
    rng = np.random.default_rng(seed)
    y = rng.random(3000) < 0.1
    rows = {"y": y, "p": rng.normal(2 * y), "ts": [f"2026-0{seed}-01"] * 3000}
    return rows | {name: rng.choice(values, 3000).tolist() for name, values in spellings.items()}


@pytest.mark.parametrize(
    ("checked", "later"),
    [
        (["web", "app", ""], ["WEB", "app ", "NA"]),
        (["web", "app", ""], ["web", "app", "\\N"]),
        (["web", "app", "None"], ["web", "app", ""]),
        (["001", "002", "010"], [1, 2, 10]),
        ([1, 2, 10], ["001", "002", "010"]),
        ([True, False], ["t", "f"]),
        ([1, 0], ["True", "False"]),
        (["a", "A", "A"], ["a", "A", "A"]),
    ],
)
def test_another_spelling_of_a_column_is_no_drift_but_a_change_in_it_is(checked, later):
    main, options = with_side_columns(1, x=checked), {"time": "ts", "threshold": 1}
    report = check(main, **options)
    for values, drifts in ((later, False), ([*later, *later[:1] * 3], True)):
        other = with_side_columns(2, x=values)
        shifts = cutline.monitor(report, other).periods[0].drift
        assert any(one.drifted and one.column == "x" for one in shifts) == drifts
        shifts = check(main, validation=other, time="ts").explanation.drift
        assert any(one.drifted and one.column == "x" for one in shifts) == drifts


def test_whole_scores_that_floats_would_tie_are_refused():
    with pytest.raises(InputError, match="15th digit"):
        check(ROWS | {"p": 2**60 + np.arange(40)})
