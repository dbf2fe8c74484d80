"""A path, a glob or a partitioned folder, as one table."""

import glob
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from cutline.core.cases import Levels
from cutline.core.errors import InputError, did_you_mean
from cutline.data.formats import read_file, read_stdin
from cutline.data.headers import Request, matches
from cutline.data.roles import Reading
from cutline.data.table import Table

_SUFFIXES = {
    ".csv",
    ".tsv",
    ".parquet",
    ".pq",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
}
_NOT_DATA = (".", "_", "~$")  # hidden files, Spark's markers and Excel's locks


def read_paths(given: str, request: Request, reading: Reading) -> Table:
    if given == "-":
        return read_stdin(request, reading)
    path = Path(given).expanduser()
    if os.path.lexists(path) and not path.is_dir():
        return read_file(path, path.name, request, reading)
    files = list_files(given)
    root = os.path.commonpath([file.parent for file in files])
    parts = [_read_part(file, os.path.relpath(file, root), request, reading) for file in files]
    return _stack(parts, path.absolute().name)


def list_files(given: str) -> list[Path]:
    """The data files in a folder or matched by a glob, in order, without the empty ones."""
    path = Path(given).expanduser()
    if given and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        files = _files_under(path)
    elif glob.escape(given) != given:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        found = [match for match in found if not match.name.startswith(_NOT_DATA) or path.name[0] == "_"]
        files = [file for match in found for file in (_files_under(match) if match.is_dir() else [match])]
    else:
        hint = did_you_mean(path.name, (near.name for near in path.parent.glob("*")))
        raise InputError("data.file.not_found", source=given, hint=hint)
    files = sorted({file for file in files if file.is_file() and file.stat().st_size})
    if not files:
        raise InputError("data.file.no_files", source=given)
    return files


def _files_under(folder: Path) -> list[Path]:
    if (
        (folder / "_delta_log").exists()
        or (folder / ".hoodie").exists()
        or any(folder.glob("metadata/*.avro"))
    ):
        raise InputError("data.file.versioned", source=folder)
    kinds = {
        file: Path(file.name.lower().removesuffix(".gz")).suffix
        for file in folder.rglob("*")
        if not any(part.startswith(_NOT_DATA) and "=" not in part for part in file.relative_to(folder).parts)
    }
    files = [file for file, kind in kinds.items() if kind in _SUFFIXES and file.is_file()]
    suffixes = sorted({kinds[file] for file in files})
    if len(suffixes) > 1:  # likely the same rows twice
        raise InputError("data.file.mixed", source=folder, kinds=suffixes, example=folder / f"*{suffixes[0]}")
    return files


def partition_of(file: Path) -> dict[str, str | None]:
    """The columns that a path such as `month=3/part-0.parquet` stands for."""
    pairs = (unquote(part).partition("=") for part in file.parent.parts if "=" in part[1:])
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, _, value in pairs}


def _read_part(file: Path, source: str, request: Request, reading: Reading) -> Table:
    partition = partition_of(file)
    in_path = tuple(name for name in request.names if matches(name, list(partition)))
    names = tuple(name for name in request.names if name not in in_path)
    table = read_file(
        file, source, replace(request, names=names, optional=request.optional + in_path), reading
    )
    added = {
        name: pl.lit(value, pl.String)
        for name, value in partition.items()
        if not matches(name, table.columns)
    }
    return replace(table, frame=table.frame.with_columns(**added))


def _stack(parts: list[Table], source: str) -> Table:
    """Columns are matched by name, and take the first file's spelling."""
    parts = [part for part in parts if len(part)] or parts[:1]
    header: list[str] = []
    frames = []
    for part in parts:
        free = [name for name in header if name not in part.frame]
        renamed = {
            name: free.pop(free.index(same[0]))
            for name in part.columns
            if name not in header and (same := matches(name, free))
        }
        frames.append(part.frame.rename(renamed))
        header += [name for name in frames[-1].columns if name not in header]
    try:
        frame = pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError:
        raise InputError("data.file.types_differ", source=source) from None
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
