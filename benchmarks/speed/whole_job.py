"""The whole job: a release check and monitoring on synthetic payments, beside reading their files.

The check has validation data, time, entities, groups, a cost column and two requirements. A ratio of 0.4 is
2.5 times the read. Each check of files also runs as a program of its own, which prints its peak memory.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

import cutline
from benchmarks.harness import Job
from benchmarks.speed._data import payments, release_check
from benchmarks.speed.large import run
from cutline.io.streaming.batches import are_large

TARGET = 1 / 2.5
LONGEST_STEP = 1.3
PYARROW_ROW_GROUP = 1 << 20  # its default, eight times that of Polars


def written(folder: str, rows: int, kind: str) -> list[Path]:
    """The main file, and then the validation data's."""
    paths = [Path(folder, f"{name}.{kind}") for name in ("test", "validation")]
    getattr(payments(rows, 1, "2026-04-06"), f"write_{kind}")(paths[0])
    getattr(payments(rows), f"write_{kind}")(paths[1])
    return paths


def reading(*paths: Path) -> dict:
    read = getattr(pl, f"read_{paths[0].suffix[1:]}")
    return {"Polars, reading alone": lambda: [len(read(path)) for path in paths]}


def checked(rows: int, data, validation):
    return cutline.check(data, validation=validation, **release_check(rows))


def at_size(rows: int, kind: str) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        (test, earlier), size = written(folder, rows, kind), f"{rows // 10**6}M × 26"
        files = f"two {'CSV' if kind == 'csv' else 'Parquet'} files of {size}"
        read = reading(test, earlier)
        yield Job(f"`check`, {files}, streamed", partial(checked, rows, test, earlier), read, TARGET)
        code = f"import cutline; cutline.check(path, validation={str(earlier)!r}, **{release_check(rows)})"
        run(files, code, test)
        if kind == "parquet":
            frames = partial(checked, rows, pl.read_parquet(test), pl.read_parquet(earlier))
            yield Job(f"`check`, the same {size} as frames in memory", frames, read, TARGET)
            del frames
            monitor = partial(cutline.monitor, checked(rows, earlier, None), test, every="week")
            yield Job(f"`monitor`, one Parquet file of {size}, weekly", monitor, reading(test), TARGET)
            for path in (test, earlier):
                pl.read_parquet(path, memory_map=False).write_parquet(path, row_group_size=PYARROW_ROW_GROUP)
            run(f"{files}, in pyarrow's row groups", code, test)


def where_streaming_starts() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        rows, whole = 1_200_000, payments(1_240_000)
        under, over = Path(folder, "under.csv"), Path(folder, "over.csv")
        whole.head(rows).write_csv(under)
        whole.write_csv(over)
        assert (are_large(str(under)), are_large(str(over))) == (False, True)
        sizes = [f"{path.stat().st_size / 1e6:.0f} MB" for path in (under, over)]
        peer = {f"the same on {sizes[0]}, in memory": partial(checked, rows, under, None)}
        yield Job(
            f"`check`, a CSV of {sizes[1]}, streamed",
            partial(checked, rows, over, None),
            peer,
            1 / LONGEST_STEP,
        )


def jobs() -> Iterator[Job]:
    for rows, kind in ((10_000_000, "parquet"), (2_000_000, "parquet"), (2_000_000, "csv")):
        yield from at_size(rows, kind)
    yield from where_streaming_starts()
