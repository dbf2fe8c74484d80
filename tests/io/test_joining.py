"""Labels from a second file give what a column of labels gives."""

from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

import cutline
from tests.io.large_samples import ROLES, error_of, flat, several_classes, streaming, synthetic, with_cells

ENGINES = pytest.mark.parametrize("engine", [nullcontext, streaming])


@pytest.fixture
def apart(tmp_path):
    """Writes the labels to a file of their own, in another order."""

    def apart(rows, labels=None):
        rows = rows.with_columns(key=pl.format("K{}", pl.int_range(pl.len())))
        rows.drop("y").write_csv(tmp_path / "scores.csv")
        (rows.select("key", "y").reverse() if labels is None else labels).write_csv(tmp_path / "labels.csv")
        return {"data": tmp_path / "scores.csv", "labels": tmp_path / "labels.csv", "id": "key"}

    return apart


@ENGINES
@pytest.mark.parametrize(
    ("command", "rows", "options", "compared"),
    [
        (cutline.check, synthetic(), {**ROLES, "entity": "card", "by": "g"}, "metrics"),
        (cutline.compare, synthetic(), {"label": "y", "score": ["p", "amount"]}, "models"),
        (cutline.multiclass, several_classes(), {"label": "y", "score": "p_*"}, "metrics"),
        (cutline.rank, synthetic(), {**ROLES, "query": "card"}, "models"),
    ],
)
def test_every_command_joins(apart, engine, command, rows, options, compared):
    with engine():
        report = command(**apart(rows), **options)
    found = report.to_dict()
    assert all("labels.csv" in report.to_markdown(language) for language in ("en", "zh"))
    assert flat(found[compared]) == pytest.approx(flat(command(rows, **options).to_dict()[compared]))
    assert found["data"]["labels"] == {"name": "labels.csv", "labels": len(rows), "repeated": 0, "unknown": 0}


def test_train_joins_and_takes_no_id_for_a_feature(tmp_path):
    rows = synthetic(1200).select("y", "p", key=np.random.default_rng(0).permutation(1200) * 7)
    found = cutline.train(rows.drop("y"), label="y", labels=rows.drop("p").reverse(), id="key")
    assert found.counts == cutline.train(rows.drop("key"), label="y").counts
    assert found.to_html("zh")


@ENGINES
def test_rows_without_a_label_and_labels_without_a_row(apart, engine):
    rows = synthetic()
    labels = rows.select(key=pl.format("K{}", pl.int_range(pl.len())), y="y")
    given = apart(rows, with_cells(labels, key={1500: "other", 2900: "another"}))
    with engine():
        message = error_of(**given, **ROLES)
        report = cutline.check(**given, **ROLES, drop_missing=True)
    assert 'scores.csv, column "key", row 1502: labels.csv has no label for the ID "K1500" (and 1' in message
    assert (report.rows, report.data.labels.unknown) == (2998, 2)
    assert "2 labels match no row" in report.to_markdown()


@ENGINES
def test_a_bad_label_is_blamed_on_its_own_file(apart, engine):
    with engine():
        message = error_of(**apart(with_cells(synthetic(), y={2990: 7})), **ROLES)
    assert 'labels.csv, column "y", row 11: "7" is a third label' in message


def test_validation_rows_are_joined_unless_they_have_labels():
    rows = synthetic().with_row_index("key")
    main, earlier = rows[:1500], rows[1500:]
    options = {**ROLES, "min_recall": 0.6}
    expected = cutline.check(main, **options, validation=earlier).threshold
    for validation in (earlier.drop("y"), earlier.drop("key"), (earlier["y"], earlier["p"])):
        found = cutline.check(main.drop("y"), **options, validation=validation, labels=rows, id="key")
        assert found.threshold == expected


def test_labels_named_like_the_scores():
    scores, labels = {"1": ["a", "b", "c"], "2": [0.9, 0.2, 0.1]}, {"1": ["c", "b", "a"], "2": [0, 0, 1]}
    report = cutline.check(scores, label="2", score="2", labels=labels, id="1", threshold=0.5)
    assert (report.counts.tp, report.counts.tn) == (1, 2)


def test_the_encoding_of_a_second_file_is_stated(apart):
    given = apart(synthetic().with_columns(pl.col("y").replace_strict({1: "欺诈交易", 0: "正常交易"})))
    given["labels"].write_bytes(given["labels"].read_text("utf-8").encode("gbk"))
    with pytest.warns(UserWarning, match="labels.csv is not UTF-8, and was read as gb18030"):
        assert cutline.check(**given, **ROLES, positive="欺诈交易").data.negative == "正常交易"
