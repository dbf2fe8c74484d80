"""What `train` and `multiclass` say of several classes, and the options that depend on their number."""

import numpy as np
import polars as pl
import pytest

import cutline
from cutline import InputError
from cutline.cli.app import main
from cutline.training.selection import best_adjustment
from tests.training.tables import payments, train


def reviews(shares=(0.3, 0.06, 0.64)):
    """Synthetic. `refund` gives the negative ones away, and the neutral ones are hard to tell."""
    rng = np.random.default_rng(0)
    place = rng.choice(3, 3000, p=shares)
    names = np.array(["negative", "neutral", "positive"])
    return pl.DataFrame({"tone": rng.normal(0.8 * place), "refund": place == 0, "y": names[place]})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes") / "run"
    return folder, train(reviews(), out=folder)


def test_leakage_names_the_class(trained):
    assert 'of the class "negative"' in trained[1].to_markdown("en").replace("\\", "")
    assert "类别“negative”" in trained[1].to_markdown("zh")
    mostly_negative = train(reviews((0.7, 0.15, 0.15))).to_markdown("en")
    assert 'rows that are not "negative"' in mostly_negative.replace("\\", "")


def test_each_page_says_how_classes_were_decided(trained):
    folder, report = trained
    by_score = cutline.multiclass(folder / "test.csv", label="y", score="score_*")
    given = cutline.multiclass(folder / "test.csv", label="y", score="score_*", predicted="predicted")
    assert given.confusion == report.confusion != by_score.confusion
    told = {report: "leans towards", by_score: "is the one with the highest", given: "given predictions"}
    for one, words in told.items():
        assert words in cutline.show(one.to_dict()).to_markdown("en")
    assert "向稀有类别倾斜" in report.to_markdown("zh")


def test_selection_and_importance_measure_the_macro_f1_of_the_report(trained):
    folder, report = trained
    assert report.importance.baseline == pytest.approx(report.metrics["macro_f1"].value)
    rows = pl.read_csv(folder / "test.csv")
    names, actual = np.unique(rows["y"].to_numpy(), return_inverse=True)
    scores = rows.select(f"score_{name}" for name in names).to_numpy()
    weight = np.random.default_rng(1).uniform(0.5, 3, len(rows))
    value, factors = best_adjustment(actual, scores, weight, "macro_f1")
    decided = {"y": rows["y"], "said": names[(scores * factors).argmax(axis=1)], "w": weight}
    again = cutline.multiclass(decided, label="y", predicted="said", weight="w")
    assert value == pytest.approx(again.metrics["macro_f1"].value)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_first_screen_is_the_positive_class_at_its_threshold(trained, lang):
    options = {"label": "y", "score": "score_*", "validation": trained[0] / "validation.csv"}
    report = cutline.multiclass(trained[0] / "test.csv", positive="neutral", min_recall=0.5, **options)
    own, (banner, figures, *_) = report.singled_out, report.page(lang).blocks
    assert own.counts.tp > report.classes["neutral"].counts.tp
    assert str(report.threshold) in str(banner)
    threshold, found, precision = (item.value for item in figures.items)
    assert float(threshold) == report.threshold
    assert f"{own.counts.tp:.0f}" in found
    assert float(precision.rstrip("%")) == pytest.approx(100 * own.metrics["precision"].value, abs=0.5)
    assert "--positive" not in report.to_markdown(lang)


def test_a_score_pattern_ignores_letter_case(trained, tmp_path):
    pl.read_csv(trained[0] / "test.csv").rename(str.upper).write_csv(tmp_path / "upper.csv")
    paths = (tmp_path / "upper.csv", trained[0] / "test.csv")
    upper, lower = (cutline.multiclass(path, label="y", score="score_*") for path in paths)
    assert upper.metrics["roc_auc"] == lower.metrics["roc_auc"]


def test_review_refuses_several_classes_in_plain_words(trained, tmp_path):
    with pytest.raises(InputError, match="several classes, and review works on two"):
        cutline.review(trained[0] / "test.csv", report=trained[1], output=tmp_path / "sheet.csv")


@pytest.mark.parametrize("policy", [{"margin": {"recall": 0.1}}, {"classes": {"weights": {"1": 3}}}])
def test_two_classes_refuse_what_they_cannot_judge(policy):
    with pytest.raises(
        InputError, match=rf"`cutline train` cannot judge the policy's \[{next(iter(policy))}"
    ):
        train(policy=policy)


def test_top_is_for_two_classes():
    assert "precision@37" in train(payments(1000), top=37).to_json()
    with pytest.raises(InputError, match="top="):
        train(reviews(), top=37)


@pytest.mark.parametrize(
    ("lang", "words"), [("en", ["FOLDER", "FILE"]), ("zh", ["保存模型的文件夹", "训练权重"])]
)
def test_the_help_tells_the_folder_from_the_file(lang, words, capsys):
    with pytest.raises(SystemExit):
        main(["train", "--lang", lang, "--help"])
    printed = capsys.readouterr().out
    assert all(word in printed for word in words)


def test_importance_is_a_drop_in_chinese(trained):
    assert "降幅" in trained[1].to_html("zh")
