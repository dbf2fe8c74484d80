import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cutline.errors import InputError
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from cutline.stats.labels import binary_labels


def through_a_table(values, positive=None):
    source = load(None, Roles(values, np.arange(len(values)), positive=positive), Reading())
    return source.aggregate(lambda batch: batch.cases).positive


both_ways = pytest.mark.parametrize("read", [binary_labels, through_a_table])


@both_ways
@pytest.mark.parametrize(
    ("values", "positive"),
    [
        ([1, 0, 0, 1], None),
        ([1.0, -0.0, 0.0, 1.0], None),
        (np.array([1, 0, 0, 1], np.uint16), None),
        (np.array([[1], [0], [0], [1]]), None),
        ([1, -1, -1, 1], None),
        ([True, False, False, True], None),
        ([True, False, False, True], 1),
        ([0, 1, 1, 0], "0"),
        ([2, 1, 1, 2], 2.0),
        (["TRUE", "false", " False", "True "], None),
        (["yes", "No", "no", "YES"], None),
        (["是", "否", "否", "是"], None),
        (["阳性", "阴性", "阴性", "阳性"], None),
        (["Positive", "negative", "NEGATIVE", "positive"], None),
        (["Y", "n", "N", "y"], None),
        ([".", ",", ",", "."], "."),
        (["1.0", "0", "0.000000000000000000e+00", "+1"], None),
        (["fraud", "ok", "ok", "fraud"], " Fraud"),
        (np.array(["fraud", "None", "None", "fraud"], object), "fraud"),
        (["+", "-", "-", "+"], "+"),
        (pd.Series(["b", "a", "a", "b"], dtype="category"), "b"),
    ],
)
def test_spellings_of_two_classes(read, values, positive):
    assert read(values, positive).tolist() == [True, False, False, True]


@both_ways
@pytest.mark.parametrize(
    ("values", "positive", "message"),
    [
        (["fraud", "ok", "ok"], None, r'"ok" \(2 rows\), "fraud" \(1 row\).*positive='),
        ([1, 2, 2], None, "positive="),
        ([0, -1, 0], None, "positive="),
        (["fraud", "ok"], "spam", 'no label is "spam"'),
        ([0, 0, 0], None, "only one class"),
        (["Ok", "ok "], "ok", "only one class"),
        (["a", "A", "b"], "a", '"A", "a" differ only in letter case'),
        (["1", ".", "0"], None, "position 1"),
        (["yes", "?", "yes"], None, "position 1"),
        ([-1, 0, 1], None, "cutline multiclass"),
        ([0, 1, 0.5], None, "cutline multiclass"),
        ([0, 1, np.nan], None, "position 2"),
        ([1, None, 1], None, "position 1"),
        (["yes", "NA", "yes"], None, "position 1"),
        (pd.Series([True, False, None], dtype="boolean"), None, "position 2"),
        (np.ma.array([0, 1, 1], mask=[0, 0, 1]), None, "position 2"),
        (np.eye(2), None, "shape"),
    ],
)
def test_bad_labels(read, values, positive, message):
    with pytest.raises(InputError, match=message):
        read(values, positive)


@both_ways
def test_a_third_label_far_down_is_seen(read):
    labels = np.arange(200_000) % 2
    labels[-1] = 2
    with pytest.raises(InputError, match="cutline multiclass"):
        read(labels)


def test_labels_need_no_polars():
    script = "import sys, cutline.stats.labels; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
