"""A Parquet file of 100 million synthetic rows, 0.5% of them positive.

Each side runs as a program of its own, start-up included, and prints its peak memory on standard error.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import special

from benchmarks.harness import Job

ROWS = 100_000_000
ROW_GROUP = 1_000_000

OURS = "import cutline; cutline.check(path, label='y', score='p', min_recall=0.8).to_json()"
SCORS = """
import polars, scors
frame = polars.read_parquet(path)
y, p = frame['y'].to_numpy().view('uint8'), frame['p'].to_numpy()
scors.roc_auc(y, p), scors.average_precision(y, p)
"""
PEAK = "next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM'))"


def write_scores(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    schema = pa.schema([("y", pa.int8()), ("p", pa.float64())])
    with parquet.ParquetWriter(path, schema, use_dictionary=["y"]) as writer:
        for _ in range(rows // ROW_GROUP):
            y = (rng.random(ROW_GROUP) < 0.005).astype(np.int8)
            writer.write_table(pa.table({"y": y, "p": special.expit(rng.normal(3.0 * y - 5))}))


def run(name: str, code: str, path: Path) -> None:
    program = f"import sys; path = sys.argv[1]\n{code}\nprint({PEAK})"
    kilobytes = int(subprocess.check_output([sys.executable, "-c", program, path]))
    print(f"{name}: at most {kilobytes * 1024 / 1e6:.0f} MB", file=sys.stderr)


def jobs() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.parquet")
        write_scores(path, ROWS)
        yield Job(
            "the whole check, 100M rows of Parquet",
            partial(run, "cutline", OURS, path),
            {"Polars + scors (ROC-AUC and AP)": partial(run, "Polars + scors", SCORS, path)},
            target=5,
        )
