"""A path, a glob or a partitioned folder, as one table."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import as_text
from cutline.io.formats.listing import list_files, local_path
from cutline.io.formats.recognition import read_file, read_stdin
from cutline.io.headers import Request, matches
from cutline.io.roles import Reading
from cutline.io.table import Table
from cutline.stats.rows import Levels


def read_paths(given: str, request: Request, reading: Reading) -> Table:
    if given == "-":
        return read_stdin(request, reading)
    path = local_path(given)
    if is_one_file(given):
        return read_file(path, path.name, request, reading)
    parts = []
    for file, source in name_files(given).items():
        table = read_file(file, source, request_of(file, request), reading)
        parts.append(replace(table, frame=with_partition(table.frame, partition_of(file, table.columns))))
    return _stack(parts, path.absolute().name, request)


def is_one_file(given: str) -> bool:
    path = local_path(given)
    return os.path.lexists(path) and not path.is_dir()


def name_files(given: str) -> dict[Path, str]:
    """Each file, with the name that messages give it."""
    files = [local_path(given)] if is_one_file(given) else list_files(given)
    root = os.path.commonpath([file.parent for file in files])
    return {file: os.path.relpath(file, root) for file in files}


def partition_of(file: Path, columns: Sequence[str] = ()) -> dict[str, str | None]:
    """The columns that a path such as `month=3/part-0.parquet` stands for, besides the file's `columns`."""
    pairs = (unquote(part).partition("=") for part in file.parent.parts if "=" in part[1:])
    return {
        name: None if value == "__HIVE_DEFAULT_PARTITION__" else value
        for name, _, value in pairs
        if not matches(name, columns)
    }


def with_partition(frame: pl.DataFrame, partition: Mapping[str, str | None]) -> pl.DataFrame:
    return frame.with_columns(**{name: pl.lit(value, pl.String) for name, value in partition.items()})


def request_of(file: Path, request: Request) -> Request:
    """A file need not hold the columns that its path stands for."""
    in_path = tuple(name for name in request.names if matches(name, list(partition_of(file))))
    names = tuple(name for name in request.names if name not in in_path)
    return replace(request, names=names, optional=request.optional + in_path)


def respellings(headers: Iterable[Sequence[str]]) -> Iterator[dict[str, str]]:
    """How to rename each file's columns: they are matched by name, and take the first file's spelling."""
    known: list[str] = []
    for header in headers:
        free = [name for name in known if name not in header]
        renamed = {
            name: free.pop(free.index(same[0]))
            for name in header
            if name not in known and (same := matches(name, free))
        }
        known += [name for name in header if name not in known and name not in renamed]
        yield renamed


def concatenate(frames: Sequence[pl.DataFrame], source: str, needed: Sequence[str] = ()) -> pl.DataFrame:
    """A column whose types cannot be combined becomes text, unless it is needed."""
    with suppress(pl.exceptions.PolarsError):
        return pl.concat(frames, how="diagonal_relaxed")
    tables = [frame.to_dict() for frame in frames]
    for name in dict.fromkeys(chain(*tables)):
        holders = [table for table in tables if name in table]
        try:
            pl.concat([table[name].to_frame() for table in holders], how="vertical_relaxed")
        except pl.exceptions.PolarsError:
            if matches(name, needed):
                raise InputError("data.file.types_differ", source=source, name=name) from None
            for table in holders:
                table[name] = as_text(table[name])
    return pl.concat(map(pl.DataFrame, tables), how="diagonal_relaxed")


def _stack(parts: list[Table], source: str, request: Request) -> Table:
    parts = [part for part in parts if len(part)] or parts[:1]
    renamed = zip(parts, respellings(part.columns for part in parts), strict=True)
    frame = concatenate([part.frame.rename(names) for part, names in renamed], source, request.names)
    codes = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    return Table(
        frame,
        source,
        rows=np.concatenate([part.row_numbers for part in parts]),
        files=Levels(codes, tuple(part.name for part in parts)),
        encoding=next((part.encoding for part in parts if part.encoding), None),
        separator=parts[0].separator,
        complete=all(part.complete for part in parts),
    )
