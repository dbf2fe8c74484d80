"""Arrow's rarer types stop nothing where they are not needed, and read as shown where they are."""

import os
import sys
from contextlib import nullcontext
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cutline
from cutline.io.opening import open_table
from cutline.io.roles import Reading
from tests.io.large_samples import ROLES, error_of, streaming, synthetic

ROWS = synthetic(400).select("y", "p")
COUNTS = cutline.check(ROWS, **ROLES, threshold=0.3).counts
PLACES = np.arange(len(ROWS))
WIDE = pa.array([Decimal(str(score)) for score in ROWS["p"]], pa.decimal256(76, 38))


def from_pandas(values):
    return pa.Table.from_pandas(pd.DataFrame({"x": values}))["x"]


RARE = {
    "decimal256": WIDE,
    "list of decimal256": pa.ListArray.from_arrays(np.arange(len(ROWS) + 1), WIDE),
    "offset": pa.array(PLACES, pa.timestamp("us", "+05:30")),
    "java's zone": pa.array(PLACES, pa.timestamp("ms", "GMT+8")),
    "list of offsets": pa.array(PLACES[:, None].tolist(), pa.list_(pa.timestamp("us", "-03:30"))),
    "period": from_pandas(pd.period_range("2026-01", periods=len(ROWS), freq="M")),
    "interval": from_pandas(pd.interval_range(0, len(ROWS))),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((len(ROWS), 2, 2))),
}


@pytest.fixture
def saved(tmp_path):
    def saved(column):
        pq.write_table(ROWS.to_arrow().append_column("x", column), tmp_path / "a.parquet", row_group_size=150)
        return tmp_path / "a.parquet"

    return saved


@pytest.mark.parametrize("name", RARE)
def test_an_unused_column_stops_nothing(saved, name):
    path, table = saved(RARE[name]), ROWS.to_arrow().append_column("x", RARE[name])
    for data, engine in ((path, nullcontext()), (path, streaming(1000)), (table, nullcontext())):
        with engine:
            assert cutline.check(data, **ROLES, threshold=0.3).counts == COUNTS


def test_the_environment_is_left_as_it_was(saved, monkeypatch):
    monkeypatch.setenv("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
    before = dict(os.environ)
    cutline.check(saved(RARE["offset"]), **ROLES)
    assert dict(os.environ) == before
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in before


def test_an_unused_column_of_calendar_intervals():
    table = ROWS.to_arrow().append_column(
        "x", pa.array([(1, 1, 1)] * len(ROWS), pa.month_day_nano_interval())
    )
    assert cutline.check(table, **ROLES, threshold=0.3).counts == COUNTS


def test_wide_decimals(saved, monkeypatch):
    path = saved(WIDE)
    with streaming(1000):
        assert cutline.check(path, label="y", score="x", threshold=0.3).counts == COUNTS
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert cutline.check(path, **ROLES, threshold=0.3).counts == COUNTS
    assert "installing pyarrow" in error_of(path, label="y", score="x")


def test_times_and_periods_read_as_shown(saved):
    times = open_table(saved(RARE["offset"]), ["x"], Reading()).times("x")
    assert times[0] == np.datetime64("1970-01-01T05:30")
    for frequency in "YQMD":
        periods = pd.period_range("1960", periods=len(ROWS), freq=frequency)
        read = open_table(saved(from_pandas(periods)), ["x"], Reading()).column("x").cast(pl.String)
        assert read.str.head(10).to_list() == list(map(str, periods))


def test_a_pair_of_probabilities_is_a_score():
    pairs = pl.concat_list(1 - pl.col("p"), "p")
    vector = pl.struct(type=1, size=pl.lit(None, pl.Int32), indices=None, values=pairs)
    for column in (pairs, pairs.list.to_array(2), vector):
        assert cutline.check(ROWS.with_columns(p=column), **ROLES, threshold=0.3).counts == COUNTS
    assert "a column of its own" in error_of(ROWS.with_columns(p=pl.concat_list("p", "p", "p")), **ROLES)


@pytest.mark.parametrize("engine", [nullcontext, streaming])
def test_an_unused_column_may_differ_between_files(tmp_path, engine):
    ROWS[:100].with_columns(x=pl.concat_list("p", "p")).write_parquet(tmp_path / "a.parquet")
    ROWS[100:].with_columns(x=pl.struct("p")).write_parquet(tmp_path / "b.parquet")
    with engine():
        assert cutline.check(tmp_path, **ROLES, threshold=0.3).counts == COUNTS
        assert '"x" types that cannot be combined' in error_of(tmp_path, label="y", score="x")


@pytest.mark.parametrize(
    "values",
    [np.zeros((len(ROWS), 3)), ["\ud83d", "a", "b", "c"] * 100, pa.array([2**62] * 400, pa.timestamp("us"))],
    ids=["matrix", "half an emoji", "infinite time"],
)
def test_odd_columns_in_memory(values):
    columns = ROWS.to_dict() | {"x": values, "card": PLACES}
    assert cutline.check(columns, **ROLES, entity="card", threshold=0.3).counts == COUNTS
