"""Commands other than `check` on streamed files."""

import pytest

import cutline
from tests.io.large_samples import (
    ROLES,
    assert_same,
    error_of,
    several_classes,
    streaming,
    synthetic,
    with_cells,
)

SCORES = ["p_cat", "p_dog", "p_owl"]


def same_report(command, path, **options):
    expected = command(path, **options)
    with streaming():
        assert_same(command(path, **options), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"predicted": "guess", "entity": "home"},
        {"score": SCORES, "weight": "p_cat"},
        {"score": "p_*", "positive": "owl", "min_recall": 0.5},
    ],
)
def test_multiclass(tmp_path, options):
    with_cells(several_classes(), y={7: None, 3990: "OWL"}).write_csv(tmp_path / "rows.csv")
    same_report(cutline.multiclass, tmp_path / "rows.csv", label="y", drop_missing=True, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"label": "y", "predicted": "guess"},
        {"label": "guess", "score": SCORES},
        {"label": "y", "score": "q_*"},
    ],
)
def test_multiclass_errors(tmp_path, options):
    with_cells(several_classes(), guess={2500: "dgo", 3900: "bat"}).write_parquet(
        path := tmp_path / "rows.parquet"
    )
    expected = error_of(path, cutline.multiclass, **options)
    with streaming():
        assert error_of(path, cutline.multiclass, **options) == expected


def test_compare(tmp_path):
    rows = synthetic(4000)
    rows = with_cells(rows.with_columns(q=rows["p"] + rows["w"] / 50), q={3000: None})
    rows.write_csv(path := tmp_path / "rows.csv")
    same_report(cutline.compare, path, label="y", score=["p", "q"], drop_missing=True)


def test_review(tmp_path):
    synthetic(4000).write_csv(path := tmp_path / "rows.csv")
    cutline.review(path, **ROLES, threshold=0.3, output=tmp_path / "memory.csv")
    with streaming():
        cutline.review(path, **ROLES, threshold=0.3, output=tmp_path / "streamed.csv")
    assert (tmp_path / "streamed.csv").read_bytes() == (tmp_path / "memory.csv").read_bytes()
