"""Streaming stays within its limits, and stops cleanly."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.io.formats import files
from tests.io.large_samples import ROLES, error_of, streaming, synthetic, write


@pytest.mark.parametrize("start", [b"PK\x03\x04", b'{"y": 1}\n'])
def test_formats_that_cannot_stream_have_a_limit(tmp_path, start):
    with (tmp_path / "large").open("wb") as file:
        file.write(start)
        file.truncate(1 + (files.MOST_WORKBOOK_BYTES if start.startswith(b"PK") else files.MOST_BYTES))
    assert "Parquet or CSV" in error_of(tmp_path / "large", **ROLES)


def test_memory_does_not_grow_with_the_negatives(tmp_path):
    def peak(negatives):
        y = np.arange(negatives + 500) < 500
        path = write(
            pl.DataFrame({"y": y, "p": np.random.default_rng(0).random(len(y))}), tmp_path, "parquet"
        )
        tracemalloc.start()
        with streaming(cells=300_000):
            cutline.check(path, **ROLES, threshold=0.5)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(2_000_000) < 1.3 * peak(500_000)


INTERRUPTED = """
import os, signal, sys
from cutline.cli.app import main
from cutline.stats.cumulative import CumulativeCounter
from cutline.io.streaming import batches

batches.STREAM_ABOVE, batches.BATCH_CELLS, count = 0, 6000, CumulativeCounter.__call__
pressed = iter([True])

def interrupting(self, cases):
    if next(pressed, False):
        os.kill(os.getpid(), signal.SIGINT)
    return count(self, cases)

CumulativeCounter.__call__ = interrupting
signal.signal(signal.SIGINT, signal.default_int_handler)
main(sys.argv[1:])
"""


def test_ctrl_c_leaves_nothing(tmp_path, monkeypatch):
    path = write(synthetic(), tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    arguments = ["check", path, "--label", "y", "--score", "p", "--json", "-o", tmp_path / "report.html"]
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (128 + signal.SIGINT, "")
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == [path]
