"""Synthetic rows, and a comparison of reports, for the tests of streamed files and of Spark."""

import gzip
import io
import zipfile
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.io.streaming import batches, pieces

ROLES = {"label": "y", "score": "p"}
EVERYTHING = {
    **ROLES,
    "weight": "w",
    "time": "t",
    "by": "g",
    "fp_cost": 5,
    "fn_cost": "amount",
    "min_recall": 0.5,
    "drop_missing": True,
}


def synthetic(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.06
    return pl.DataFrame(
        {
            "y": y.astype(np.int64),
            "p": np.round(1 / (1 + np.exp(3 - rng.standard_normal(rows) - 2.5 * y)), 3),
            "w": rng.integers(1, 4, rows).astype(np.float64),
            "t": np.datetime64("2026-03-01", "us") + np.sort(rng.integers(0, 30 * 86_400, rows)) * 10**6,
            "g": rng.choice(["web", "shop", "app"], rows),
            "card": np.char.add("c", rng.integers(0, rows // 5, rows).astype(str)),
            "amount": np.round(rng.lognormal(4, 1, rows), 2),
        }
    )


def several_classes(rows=4000):
    """Sorted by class, so that most batches lack some."""
    rng, names = np.random.default_rng(0), np.array(["cat", "dog", "owl"])
    y = np.sort(rng.choice(3, rows, p=[0.7, 0.25, 0.05]))
    scores = np.exp(rng.standard_normal((3, rows)) + 2 * (np.arange(3)[:, None] == y))
    columns = {f"p_{name}": column for name, column in zip(names, scores / scores.sum(axis=0), strict=True)}
    return pl.DataFrame(
        {"y": names[y], "guess": names[scores.argmax(axis=0)], "home": rng.integers(0, 900, rows), **columns}
    )


def with_cells(frame, **changes):
    """`changes` maps a column to its new values by row."""
    return frame.with_columns(
        frame[name].clone().scatter(list(cells), list(cells.values())) for name, cells in changes.items()
    )


def flat(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, item in items for name, leaf in flat(item, f"{path}/{key}").items()}


def assert_same(report, expected):
    """Sums of fractions may differ in their last digits, as they were added in another order."""
    found, wanted = flat(report.to_dict()), flat(expected.to_dict())
    near = {
        key: pytest.approx(one, rel=1e-7, abs=1e-9) for key, one in wanted.items() if isinstance(one, float)
    }
    wanted |= near
    differing = {key: (one, wanted.get(key)) for key, one in found.items() if one != wanted.get(key)}
    assert not differing, differing
    assert found.keys() == wanted.keys()


def error_of(data, command=cutline.check, **options):
    with pytest.raises(cutline.InputError) as caught:
        command(data, **options)
    return str(caught.value)


@contextmanager
def streaming(cells=12_000, block=9000):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "STREAM_ABOVE", 0)
        patch.setattr(batches, "BATCH_CELLS", cells)
        patch.setattr(pieces, "BLOCK_BYTES", block)
        yield


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def lay_out(folder, files):
    """Writes text or bytes under each relative path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write(frame, folder, kind="csv", **options):
    path = folder / f"rows.{kind}"
    if kind == "parquet":
        frame.write_parquet(path, row_group_size=700)
    elif kind == "csv.gz":
        path.write_bytes(gzip.compress(frame.write_csv().encode()))
    elif kind == "jsonl":
        frame.write_ndjson(path)
    else:
        frame.write_csv(path, **options)
    return path
