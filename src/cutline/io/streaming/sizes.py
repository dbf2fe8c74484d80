"""When files are streamed, and in what portions."""

import math
from pathlib import Path

import polars as pl

from cutline.io.formats.compression import compression_of
from cutline.io.formats.parquet import Parquet
from cutline.io.formats.paths import name_files
from cutline.io.formats.recognition import PARQUET, reading_file

STREAM_ABOVE = 32_000_000  # cells
BATCH_CELLS = 18_000_000
BLOCK_BYTES = 8_000_000  # of text, parsed at a time

_BYTES_A_CELL = 8
_WORKING_CELLS = 4  # what counting adds to each row
_COMPRESSION_RATIO = 5


def are_large(given: str) -> bool:
    if given == "-":
        return False
    files = name_files(given)
    return all(map(Path.is_file, files)) and sum(map(_cells, files, files.values())) > STREAM_ABOVE


def batch_rows(schema: pl.Schema) -> int:
    """Text takes several times the memory of a number."""
    width = sum(4 if kind == pl.String or kind.is_nested() else 1 for kind in schema.values())
    return math.ceil(BATCH_CELLS / (width + _WORKING_CELLS))


def is_parquet(file: Path) -> bool:
    with reading_file(file), file.open("rb") as opened:
        return opened.read(len(PARQUET)) == PARQUET


def _cells(file: Path, source: str) -> float:
    if is_parquet(file):
        parquet = Parquet(file, source)
        return parquet.rows * len(parquet.schema)
    with reading_file(file), file.open("rb") as opened:
        return file.stat().st_size * (_COMPRESSION_RATIO if compression_of(opened) else 1) / _BYTES_A_CELL
