"""From a Spark DataFrame, or from `--spark MASTER` and a path, to its partitions."""

import atexit
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING

import polars as pl

from cutline.errors import InputError
from cutline.io.headers import Request
from cutline.io.roles import Data, Reading
from cutline.io.streaming.batches import Batches
from cutline.io.table import Table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SETTINGS = {
    "spark.log.level": "OFF",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "100000",
    "spark.sql.csv.parser.columnPruning.enabled": "false",  # or a row of the wrong length goes unnoticed
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # `shop=007` is not 7
}
_ZONE = "spark.sql.session.timeZone"
_LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}


def open_spark(data: Data, request: Request, roles: Mapping[str, str], reading: Reading) -> Batches:
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise InputError("data.spark.not_installed")
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from cutline.io.spark.partitions import Partitions
    from cutline.io.spark.reading import read_with_spark

    if isinstance(data, str | os.PathLike):
        frame, like = read_with_spark(session_on(reading.spark or ""), os.fspath(data), request, reading)
        return Partitions(frame, like, request, roles)
    if data.isStreaming:
        raise InputError("data.spark.streaming")
    return Partitions(data, Table(pl.DataFrame(), reading=reading), request, roles)


def session_on(master: str) -> "SparkSession":
    """The running session, or a quiet new one that ends with this program."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        if running.conf.get("spark.master") != master:
            raise InputError(
                "data.spark.other_master", running=running.conf.get("spark.master"), master=master
            )
        return running
    builder = SparkSession.builder.master(master).appName("cutline").config(map=dict(_SETTINGS))
    # Nothing is written there, but looking a table up would create `spark-warehouse` in the user's folder.
    builder = builder.config("spark.sql.warehouse.dir", Path(tempfile.gettempdir()).as_uri())
    if master.startswith("local"):
        builder = builder.config(map=dict(_LOCAL_SETTINGS))
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("SPARK_SCALA_VERSION", "2.13")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with tempfile.TemporaryFile() as log:
        try:
            with _output_to(log):
                session = builder.getOrCreate()
        except (PySparkException, Py4JError, OSError) as error:
            log.seek(0)
            lines = [*log.read().decode(errors="replace").splitlines(), *str(error).splitlines()]
            reason = next((line for line in lines if "Exception" in line or "JAVA" in line), lines[-1])
            raise InputError("data.spark.no_start", master=master, reason=reason.strip(": .")) from None
    if not session.sparkContext.getConf().contains(_ZONE):
        session.conf.set(_ZONE, "UTC")  # or the days would depend on the machine
    atexit.register(session.stop)
    return session


@contextmanager
def _output_to(log: IO[bytes]) -> Iterator[None]:
    """Java inherits these streams as it starts, and so writes to `log` from then on."""
    sys.stdout.flush()
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in originals:
            os.dup2(log.fileno(), stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
