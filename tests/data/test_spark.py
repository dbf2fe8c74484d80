"""Two real executors give the report, or the error, that the same rows give in memory."""

import json
import subprocess
import sys

import polars as pl
import pytest

import cutline
from cutline.data import tables
from cutline.data.roles import Reading
from cutline.data.spark import partitions
from tests.data.large_samples import (
    EVERYTHING,
    ROLES,
    assert_same,
    error_of,
    several_classes,
    synthetic,
    with_cells,
)
from tests.data.spark_samples import MASTER, spread

pytestmark = [pytest.mark.xdist_group("spark"), pytest.mark.filterwarnings("ignore:PySpark does not yet")]


@pytest.fixture(scope="module")
def rows():
    return with_cells(synthetic(), y={5: None}, p={9: None, 2000: float("nan")}, card={3: None, 2999: None})


def test_nulls_and_nan_in_empty_and_skewed_partitions(spark, rows, monkeypatch):
    monkeypatch.setattr(partitions, "FAN_IN", 3)  # so that summaries are merged in a tree
    frame = spread(spark, rows, 0, 2, 0, 2900)
    assert frame.rdd.glom().map(len).collect() == [0, 2, 0, 2900, 98]
    report = cutline.check(frame, **EVERYTHING)
    assert_same(report, cutline.check(rows, **EVERYTHING))
    assert (report.to_dict()["data"]["dropped"], report.verdict is None) == (3, False)


def test_entities(spark, rows):
    options = {**ROLES, "entity": "card", "drop_missing": True, "min_recall": 0.5}
    assert_same(cutline.check(spread(spark, rows, 1000), **options), cutline.check(rows, **options))


def test_validation_data_whose_task_fails_once(spark, rows, tmp_path):
    def flaky(batches):
        from pyspark import TaskContext

        yield from batches
        if TaskContext.get().partitionId() == 1 and not TaskContext.get().attemptNumber():
            (tmp_path / "failed").touch()
            raise RuntimeError("the executor was lost")

    earlier = synthetic(seed=1).select("y", "p", **{"odd.`name": "g"})
    frame = spread(spark, earlier.rename({"odd.`name": "g"}), 1000)
    frame = frame.mapInArrow(flaky, frame.schema).toDF(*earlier.columns)
    options = {**ROLES, "drop_missing": True, "min_recall": 0.5}
    expected = cutline.check(rows, **options, validation=earlier)
    assert_same(cutline.check(rows, **options, validation=frame), expected)
    assert (tmp_path / "failed").exists()


def test_multiclass(spark):
    classes = several_classes()
    options = {"label": "y", "score": "p_*"}
    assert_same(
        cutline.multiclass(spread(spark, classes, 10), **options), cutline.multiclass(classes, **options)
    )


def test_executors_errors_arrive_as_input_errors(spark, rows):
    bad = with_cells(rows, y={5: 0})
    message = error_of(spread(spark, bad, 5, 1000), **ROLES, lang="zh")
    assert message == error_of(bad, **ROLES, lang="zh")
    assert "第 10 行" in message


def test_what_is_refused_before_counting(spark, rows):
    frame = spread(spark, rows)
    assert error_of(frame, label="y", score="pp") == error_of(rows, label="y", score="pp")
    assert error_of(frame.limit(0), **ROLES) == error_of(rows.clear(), **ROLES)
    assert "name of a column" in error_of(frame, label="y", score=rows["p"])
    assert "batch DataFrame" in error_of(spark.readStream.format("rate").load(), **ROLES)
    assert "already running" in error_of("rows.csv", **ROLES, spark="local[1]")
    assert "no data files or table" in error_of("nowhere/rows.csv", **ROLES, spark=MASTER)


def test_paths_and_tables(spark, rows, tmp_path):
    def total(data):
        found = tables.open_tables(data, {"w": "w"}, Reading(spark=MASTER))
        return found.fold(lambda table: table.numbers("w").sum())

    rows.write_csv(tmp_path / "rows.csv", separator=";")
    spread(spark, rows).createOrReplaceTempView("scores")
    assert total(tmp_path / "rows.csv") == total("scores") == rows["w"].sum()

    (tmp_path / "ragged.csv").write_text("y,p,g\n1,0.5,a\n0,0.1,b,c\n")
    assert "Spark could not read" in error_of(tmp_path / "ragged.csv", **ROLES, spark=MASTER)
    (tmp_path / "delta" / "_delta_log").mkdir(parents=True)
    (tmp_path / "delta" / "_delta_log" / "0.json").write_text("{}")
    rows.write_parquet(tmp_path / "delta" / "old.parquet")
    assert "delta" in error_of(tmp_path / "delta", **ROLES, spark=MASTER)


@pytest.mark.usefixtures("java")
def test_the_command_line_prints_nothing_but_the_report(tmp_path):
    synthetic().write_parquet(tmp_path / "rows.parquet")
    program = [sys.executable, "-c", "from cutline.cli.app import main; main()"]
    arguments = ["check", "rows.parquet", "--label", "y", "--score", "p", "--json", "--spark", "local[1]"]
    done = subprocess.run([*program, *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    expected = cutline.check(pl.read_parquet(tmp_path / "rows.parquet"), **ROLES).to_dict()
    assert json.loads(done.stdout)["counts"] == expected["counts"]
    assert [path.name for path in tmp_path.iterdir()] == ["rows.parquet"]


@pytest.mark.usefixtures("java")
def test_looking_a_table_up_leaves_nothing_behind(tmp_path):
    arguments = ["check", "scores", "--label", "y", "--score", "p", "--spark", "local[1]"]
    done = subprocess.run(
        [sys.executable, "-m", "cutline", *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert "no data files or table" in done.stderr
    assert not list(tmp_path.iterdir())


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    hint = 'the extra cutline[spark]. In the cutline checkout, run: pip install ".[spark]"'
    assert hint in error_of("rows.csv", **ROLES, spark="local")
