"""Standard input and named pipes give what a file gives, however often a command reads them."""

import gzip
import io
import os
import sys
import threading

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import recall_score

import cutline
from tests.io.large_samples import ROLES
from tests.io.sources.samples import ROWS, assert_reads, fetched_rows, refusal


@pytest.fixture(params=["standard input", "named pipe"])
def piped(request, tmp_path, monkeypatch):
    def pipe(rows):
        content = gzip.compress(rows.write_csv().encode())
        if request.param == "standard input":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
            return "-"
        os.mkfifo(path := tmp_path / request.param)
        threading.Thread(target=path.write_bytes, args=(content,), daemon=True).start()
        return path

    pipe.name = request.param
    return pipe


def test_it_is_read_and_named(piped):
    assert assert_reads(piped(ROWS)).data.name == piped.name


def test_every_column_comes_back(piped):
    assert fetched_rows(piped(ROWS)).write_csv() == ROWS.write_csv()


def test_an_error_names_it(piped):
    assert f"{piped.name} has no rows" in refusal(piped(ROWS.clear()))


def test_weights_that_only_the_labels_have(piped):
    labels = ROWS.select("id", "y", w=1 + pl.col("id") % 3)
    report = cutline.check(piped(ROWS.drop("y")), **ROLES, labels=labels, id="id", weight="w", threshold=0.3)
    expected = recall_score(ROWS["y"], ROWS["p"] >= 0.3, sample_weight=labels["w"])
    assert report.metrics["recall"].value == pytest.approx(expected)


def test_validation_rows_whose_labels_are_in_the_second_table(piped):
    main, earlier = ROWS.drop("y").gather_every(2), ROWS.drop("y").gather_every(2, 1)
    options = ROLES | {"labels": ROWS.select("id", "y"), "id": "id", "min_recall": 0.5}
    expected = cutline.check(main, validation=earlier, **options)
    assert cutline.check(main, validation=piped(earlier), **options).counts == expected.counts


def test_a_list_of_the_positives(piped):
    options = ROLES | {"id": "id", "unreported": "negative", "threshold": 0.3}
    report = cutline.check(ROWS.drop("y"), labels=piped(ROWS.filter(y=1).select("id")), **options)
    assert report.counts == assert_reads(ROWS).counts


def test_monitor_takes_the_weights_of_a_sheet(piped):
    dated = ROWS.with_columns(day=np.datetime64("2026-03-01") + np.arange(len(ROWS)) % 28)
    sheet = cutline.sample(
        dated.drop("y"), score="p", id="id", threshold=0.3, size=600, keep="day"
    ).to_frame()
    sheet = sheet.with_columns(label=ROWS["y"].gather(sheet["id"]))
    saved = cutline.check(sheet, label="label", score="p", weight="weight", time="day", threshold=0.3)
    (month,) = cutline.monitor(saved, piped(sheet), every="month").periods
    expected = recall_score(sheet["label"], sheet["p"] >= 0.3, sample_weight=sheet["weight"])
    assert month.metrics["recall"].value == pytest.approx(expected)
