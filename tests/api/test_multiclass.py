import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import cutline
from benchmarks.simulation.multiclass import POPULATIONS, coverage
from cutline import InputError
from cutline.stats.multiclass import ClassMatrix
from cutline.stats.rows import ClassCases

NAMES = ["cat", "dog", "fox"]


def values(report):
    return {name: one.value for name, one in report.metrics.items()}


def animals(rows=3000, seed=0, separation=2.5):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=[0.7, 0.24, 0.06])
    odds = np.exp(2 * (rng.normal(size=(rows, 3)) + separation * np.eye(3)[y])) * [0.7, 0.24, 0.06]
    scores = odds / odds.sum(axis=1, keepdims=True)
    columns = {"y": np.take(NAMES, y), "guess": np.take(NAMES, scores.argmax(axis=1))}
    return pl.DataFrame(columns | {f"p_{name}": scores[:, i] for i, name in enumerate(NAMES)})


def test_yardstick_answers(reference):
    report = cutline.multiclass(reference / "hpc_cv.csv", label="obs", score=["M", "VF", "L", "F"])
    published = {"macro_f1": 0.57045121, "micro_f1": 0.70868186, "weighted_f1": 0.68579868}
    published |= {"mcc": 0.51530814, "roc_auc": 0.86926363, "log_loss": 0.80213675}
    assert {name: values(report)[name] for name in published} == pytest.approx(published, abs=1e-8)
    assert [(one.code, one.evidence["classes"]) for one in report.findings] == [("hidden_class", ["M"])]
    hard = cutline.multiclass(reference / "hpc_cv.csv", label="obs", predicted="pred")
    assert hard.confusion == report.confusion
    assert hard.to_dict()["metrics"]["roc_auc"] == {
        "value": None,
        "low": None,
        "high": None,
        "reason": "no_scores",
    }


def test_two_classes_give_the_binary_answers(reference):
    path, roles = reference / "two_class_example.csv", {"label": "truth", "predicted": "predicted"}
    report = cutline.multiclass(path, **roles, score=["Class2", "Class1"], weight="weight")
    assert report.metrics["mcc"].value == pytest.approx(0.66981062)
    own = {name: one.value for name, one in report.classes["Class1"].metrics.items()}
    assert [own["f1"], own["roc_auc"], own["average_precision"]] == pytest.approx(
        [0.84685494, 0.93244052, 0.94220317]
    )


def test_a_class_never_predicted_counts_as_zero():
    report = cutline.multiclass(label=list("aabc"), predicted=list("aabb"))
    assert [values(report)["macro_f1"], values(report)["micro_f1"]] == pytest.approx([5 / 9, 0.75])
    assert report.classes["c"].metrics["precision"].reason == "nothing_flagged"


@pytest.mark.parametrize("pattern", ["{}", "p_{}", "prob_{}", "{}_score", "P({})", ".pred_{}"])
def test_scores_are_matched_by_name(pattern):
    y = ["low", "mid", "high"]
    data = {"y": y} | {pattern.format(name): [0.8 if one == name else 0.1 for one in y] for name in sorted(y)}
    assert values(cutline.multiclass(data, label="y", score=list(data)[1:]))["log_loss"] == pytest.approx(
        0.223144, abs=1e-6
    )


def test_scores_come_in_every_form():
    data = animals(300)
    frame = data.select("p_fox", "p_cat", "p_dog")
    forms = [
        {"score": "p_*"},
        {"score": frame},
        {"score": frame.to_pandas()},
        {"score": frame.to_pandas().columns},
        {"score": {name: data[f"p_{name}"].to_numpy() for name in NAMES}},
        {"score": {"dog": "p_dog", "cat": "p_cat", "fox": "p_fox"}},
        {"score": frame.to_numpy(), "classes": np.array(["fox", "cat", "dog"])},
    ]
    for form in forms:
        expected = sk.log_loss(data["y"], frame.select(sorted(frame.columns)).to_numpy())
        assert values(cutline.multiclass(data, label="y", **form))["log_loss"] == pytest.approx(expected)


def test_numbered_columns_are_not_split_within_a_number():
    scores = {"p1": [0.9, 0.1], "p11": [0.1, 0.9]}
    assert values(cutline.multiclass(label=[1, 11], score=scores))["accuracy"] == 1
    with pytest.raises(InputError, match="no score column"):
        cutline.multiclass(label=[0, 1], score={"p_10": [0.9, 0.1], "p_11": [0.1, 0.9]})


@given(st.integers(0, 10_000), st.integers(2, 6), st.booleans())
def test_agrees_with_scikit_learn(seed, classes, weighted):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=30))
    scores = rng.integers(1, 5, (len(y), classes)) + np.eye(classes)[y]
    scores /= scores.sum(axis=1, keepdims=True)
    weight, guess = rng.uniform(0.1, 3, len(y)) if weighted else None, scores.argmax(axis=1)
    found = values(cutline.multiclass(label=y, score=scores, classes=range(classes), weight=weight))
    by = {"sample_weight": weight}
    expected = {
        f"{way}_f1": sk.f1_score(y, guess, average=way, **by) for way in ("macro", "micro", "weighted")
    }
    expected["roc_auc"] = sk.roc_auc_score(np.eye(classes)[y], scores, **by)
    expected["average_precision"] = sk.average_precision_score(np.eye(classes)[y], scores, **by)
    expected |= {"mcc": sk.matthews_corrcoef(y, guess, **by), "log_loss": sk.log_loss(y, scores, **by)}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_margins_have_no_log_loss():
    report = cutline.multiclass(label=list("abab"), score={"a": [2, -1, 3, 0], "b": [0, 1, -2, 4]})
    assert (values(report)["roc_auc"], report.metrics["log_loss"].reason) == (1, "not_probabilities")


def test_business_weights_and_costs():
    y, guess = list("aaaabbbc"), list("aaabbbaa")
    options = {"class_weight": ["a=0", "B=3"], "class_cost": ["c:a=10", "a:b=0.5"]}
    report = cutline.multiclass(label=y, predicted=guess, **options)
    assert values(report)["business_f1"] == pytest.approx(3 * (2 / 3) / 4)
    assert values(report)["cost"] == 11.5
    assert [(one.actual, one.predicted, one.cost) for one in report.costliest] == [
        ("c", "a", 10),
        ("b", "a", 1),
        ("a", "b", 0.5),
    ]
    assert report.baselines["cheapest"]["cost"] == 3  # always b
    assert values(report)["savings"] == pytest.approx(1 - 11.5 / 3)
    assert report.baselines["majority"]["macro_f1"] == pytest.approx(
        sk.f1_score(y, ["a"] * 8, average="macro")
    )
    assert report.baselines["stratified"]["accuracy"] == pytest.approx((16 + 9 + 1) / 64)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, None),
        ({"require": ["macro_f1=0.8"]}, "green"),
        ({"require": ["macro_f1=0.99"]}, "red"),
        ({"require": ["macro_f1=0.99,0.8"]}, "yellow"),
        ({"require": ["cat.recall=0.95"]}, "green"),
        ({"min_recall": 0.95}, "red"),
        ({"min_recall": 0.95, "class_weight": {"dog": 0, "fox": 0}}, "green"),
        ({"policy": {"classes": {"require": {"Fox": {"recall": 0.95}}}}}, "red"),
        ({"class_cost": {"fox": {"cat": 2}}}, "green"),
        ({"class_cost": {"fox": {"cat": 5000}}}, "red"),
    ],
)
def test_verdicts(options, verdict):
    assert cutline.multiclass(animals(), label="y", predicted="guess", **options).verdict == verdict


def test_guessing_is_never_green():
    data = animals().with_columns(guess=pl.lit("cat"))
    report = cutline.multiclass(data, label="y", predicted="guess", require=["accuracy=0.6"])
    assert (report.verdict, report.requirements[0].implied_by) == ("red", "chance")


@pytest.mark.parametrize("validated", [False, True])
def test_one_class_gets_the_threshold_of_check(validated):
    data, earlier = (animals(seed=seed).with_columns(fox=pl.col("y") == "fox") for seed in (0, 1))
    options = {"min_recall": 0.9, "validation": earlier if validated else None}
    report = cutline.multiclass(data, label="y", score=["p_cat", "p_dog", "p_fox"], positive="fox", **options)
    binary = cutline.check(data, label="fox", score="p_fox", **options)
    assert (report.threshold, report.singled_out.counts) == (binary.threshold, binary.counts)
    assert report.requirements[0].low == binary.requirements[0].low


def test_validating_on_the_same_rows_blocks_green():
    data = animals()
    report = cutline.multiclass(data, label="y", score="p_*", positive="fox", min_recall=0.5, validation=data)
    assert (report.verdict, report.findings[0].code) == ("yellow", "shared_rows")


def test_repeats_add_evidence_only_as_counts():
    data = animals(400).with_row_index("id").with_columns(w=5)

    def width(rows, **options):
        one = cutline.multiclass(rows, label="y", predicted="guess", **options).metrics["macro_f1"]
        return one.high - one.low

    repeated = pl.concat([data] * 5)
    assert width(data, weight="w") == pytest.approx(width(data)) == width(repeated, entity="id")
    assert width(data, weight="w", weights_are_counts=True) == pytest.approx(width(repeated.drop("id")))
    assert width(repeated) == width(repeated, entity="id")


def test_matrices_add_up_by_name():
    def matrix(names, actual, predicted):
        return ClassMatrix.of(ClassCases(names, np.array(actual), np.array(predicted)))

    total = matrix(("a", "b"), [0, 1], [1, 1]) + matrix(("c", "A"), [0, 1], [1, 1])
    assert (total.names, total.sums.tolist()) == (("a", "b", "c"), [[1, 1, 0], [0, 1, 0], [1, 0, 0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predicted": "typo"}, r'row 3: the prediction "dgo" is not a known class. Did you mean "dog"'),
        ({"score": ["cat"]}, r'row 3: the class "dog" has no score column'),
        ({"score": ["cat", "dog"]}, r'column "dog", row 4: the score is missing.*drop_missing=True'),
        ({"score": ["cat", "cat"]}, "name the same class"),
        ({"score": np.ones((3, 2))}, "order is never guessed"),
        ({}, "Give predicted="),
        ({"predicted": "guess", "class_weight": ["dgo=2"]}, 'There is no class "dgo"'),
        ({"predicted": "guess", "class_cost": ["cat=2"]}, "as in cat:dog=10"),
        ({"predicted": "guess", "require": ["log_loss=0.5"]}, "log_loss needs probabilities"),
        ({"predicted": "guess", "fp_cost": 1, "fn_cost": 2}, "threshold of one class"),
        ({"predicted": "guess", "policy": {"margin": {"f1": 0}}}, r"cannot judge the policy's \[margin\]"),
    ],
)
def test_bad_input(tmp_path, options, message):
    path = tmp_path / "pets.csv"
    path.write_text("y,guess,typo,cat,dog\ncat,cat,cat,0.9,0.1\ndog,cat,dgo,0.2,0.8\ndog,dog,dog,0.3,\n")
    with pytest.raises(InputError, match=message):
        cutline.multiclass(path, label="y", **options)


def test_declared_classes_and_dropped_rows():
    data = pd.DataFrame({"y": ["a", "b", "b", None], "guess": ["a", "b", "c", "a"]})
    report = cutline.multiclass(data, label="y", predicted="guess", classes=["c"], drop_missing=True)
    assert (report.rows, report.data.dropped, report.findings[0].code) == (3, 1, "absent_class")
    assert values(report)["macro_f1"] == pytest.approx(sk.f1_score(list("abb"), list("abc"), average="macro"))
    assert math.isnan(report.classes["c"].metrics["recall"].value)


def test_identifiers_are_refused_as_classes():
    with pytest.raises(InputError, match="too many to be classes"):
        cutline.multiclass(label=np.arange(20_000), predicted=np.arange(20_000))


def test_a_thousand_classes_give_a_bounded_page():
    rng = np.random.default_rng(0)
    y = rng.integers(1000, size=40_000)
    guess = np.where(rng.random(len(y)) < 0.8, y, rng.integers(1000, size=len(y)))
    report = cutline.multiclass(label=y, predicted=guess)
    assert values(report)["macro_f1"] == pytest.approx(sk.f1_score(y, guess, average="macro"))
    assert len(report.classes) == 1000
    assert len(repr(report).splitlines()) < 120
    assert not report.findings


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_saved_report_shows_the_same(lang):
    options = {"positive": "fox", "min_recall": 0.9, "class_weight": ["fox=3"], "class_cost": ["fox:cat=9"]}
    report = cutline.multiclass(animals(300), label="y", score="p_*", lang=lang, **options)
    shown = cutline.show(json.loads(report.to_json()), lang=lang)
    assert (shown.to_json(), shown.to_html(), repr(shown)) == (
        report.to_json(),
        report.to_html(),
        repr(report),
    )


def test_intervals_cover():
    covered = coverage(120, *POPULATIONS["4 classes, one of 1%, 600 rows"], population=200_000)
    assert min(covered.values()) >= 0.92
