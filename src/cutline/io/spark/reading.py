"""A path on any file system that Spark knows, or a table's name, as a Spark DataFrame."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from operator import or_
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl
from py4j.protocol import Py4JJavaError
from pyarrow import parquet
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession, functions

from cutline.errors import InputError
from cutline.io.formats.files import JSON, PARQUET, WORKBOOKS
from cutline.io.formats.layout import escapes_quotes, sniff
from cutline.io.formats.listing import DISK, Disk, Kind, data_files, format_of, table_format
from cutline.io.formats.sheets import HEADER_SEARCH_ROWS
from cutline.io.formats.text import to_utf8
from cutline.io.headers import Request
from cutline.io.roles import Reading
from cutline.io.table import Table

_STARTS = {"parquet": (PARQUET,), "avro": (b"Obj\x01",), "orc": (b"ORC",), "workbook": WORKBOOKS}
_JAVA_NAMES = {
    "cp932": "ms932",
    "cp949": "ms949",
    "cp950": "ms950",
    "cp874": "ms874",
    "mac-roman": "MacRoman",
}
_TABLE_NAME = re.compile(r"\w+(\.\w+){0,2}")
_SAMPLE_LINES = 2000  # enough to tell an encoding or a way of quoting, and small for the driver

_NO_MODULE = re.compile(r"No module named '(cutline|polars|numpy|scipy|pyarrow|pandas)\b")
_BAD_DATA = re.compile(
    r"\[(?:FAILED_READ_FILE|MALFORMED_|CANNOT_(?:READ|MERGE)|DATA_SOURCE_NOT|CAST_INVALID|CONFLICTING_|INVALID_PARAMETER_VALUE).*"
)


def read_with_spark(
    session: SparkSession, given: str, request: Request, reading: Reading
) -> tuple[DataFrame, Table]:
    """The rows, and an empty table that says how they were read."""
    whole = os.path.expanduser(given).rstrip("/")  # noqa: PTH111 (Path would break the // of an address)
    like = Table(pl.DataFrame(), PurePosixPath(whole).name, reading)
    with explained():
        disk, system, path = locate(session, whole or "/")

        def address(path: Path) -> str:
            return system + re.sub(r"[][*?{}\\]", r"\\\g<0>", path.as_posix())

        if versioned := table_format(path, disk):
            return session.read.format(versioned).load(whole), like
        files = sorted({file for one in _alternatives(str(path)) for file in data_files(Path(one), disk)})
        if not files:
            if _TABLE_NAME.fullmatch(given) and session.catalog.tableExists(given):
                return session.table(given), like
            raise InputError("data.spark.not_found", source=given)
        for file in files:
            if file.name.startswith(("_", ".")) or file.suffix.lower() in (".zip", ".xz"):
                raise InputError("data.spark.format", source=file.as_posix())
        addresses = list(map(address, files))
        kind = _format(session, dict(zip(files, addresses, strict=True)))
        reader = session.read.format(kind).options(mode="FAILFAST", mergeSchema=True)
        if files != [path]:
            reader = reader.options(basePath=system + _above_partitions(path).as_posix())
        if kind == "csv":
            return _read_text(session, reader, addresses, request, like)
        if kind == "parquet" and system.startswith("file:"):
            like = replace(like, reading=reading.like(reading.formats.with_zones(_zones(files[0]))))
        return reader.load(addresses), like


def _zones(file: Path) -> dict[str, str]:
    """The time zones that Arrow has noted in a Parquet file, which Spark overlooks."""
    with suppress(OSError, ValueError):  # Spark will say what is wrong with the file
        schema = parquet.read_schema(file)
        return {one.name: zone for one in schema if (zone := getattr(one.type, "tz", None))}
    return {}


def _alternatives(pattern: str) -> list[str]:
    """Hadoop's patterns may hold `{a,b}`."""
    found = re.search(r"\{([^{}]*,[^{}]*)\}", pattern)
    if not found:
        return [pattern]
    before, after = pattern[: found.start()], pattern[found.end() :]
    return [one for choice in found[1].split(",") for one in _alternatives(before + choice + after)]


def _above_partitions(path: Path) -> Path:
    """The folder below which names such as `month=3` are columns."""
    return Path(*takewhile(lambda part: glob.escape(part) == part and not {"=", "{"} & set(part), path.parts))


def _format(session: SparkSession, addresses: dict[Path, str]) -> str:
    """By suffix or, for one file of each suffix that says nothing, by its start."""
    examples = {format_of(file) or file.suffix: file for file in reversed(addresses)}
    kinds = {}
    for file in examples.values():
        start = b"" if format_of(file) else _lines(session, addresses[file], HEADER_SEARCH_ROWS)
        marked = (kind for kind, marks in _STARTS.items() if start.startswith(marks))
        kinds[format_of(file) or next(marked, "json" if JSON.match(start) else "csv")] = file
    kind, *others = kinds
    if others or kind == "workbook":
        raise InputError("data.spark.format", source=kinds.get("workbook", kinds[kind]).as_posix())
    return kind


def _read_text(
    session: SparkSession, reader: DataFrameReader, addresses: list[str], request: Request, like: Table
) -> tuple[DataFrame, Table]:
    """Spark garbles what is not in the encoding or the quoting that it is told, so both are looked for."""
    start = _lines(session, addresses[0], HEADER_SEARCH_ROWS)
    if b"\0" in start:
        raise InputError("data.spark.layout", source=like.name)
    foreign, escaped, unclosed = _odd_lines(session, addresses)
    encoding = to_utf8(foreign, like.reading.encoding, like.name)[1]
    layout = sniff(to_utf8(start, encoding or "utf-8", like.name)[0], request, like.name)
    is_padded = layout.aligned and re.search(rb"(?m)^ |  |\t| $", start)
    if layout.lines_above or layout.comment or is_padded or (layout.lacking and not request.no_header):
        raise InputError("data.spark.layout", source=like.name)
    if encoding:
        session.conf.set("spark.sql.legacy.javaCharsets", True)
        reader = reader.options(encoding=_JAVA_NAMES.get(encoding, encoding.replace("_", "-")))
    frame = reader.options(
        header=not request.no_header,
        enforceSchema=False,
        sep=layout.separator,
        escape="\\" if escapes_quotes(escaped, layout.separator) else '"',
        multiLine=bool(unclosed),  # only where needed, since a file is then read by one task
    ).load(addresses)
    if request.no_header:
        frame = frame.toDF(*layout.header, *frame.columns[len(layout.header) :])
    return frame, replace(like, rows=layout.first_row, separator=layout.separator, encoding=encoding)


def _odd_lines(session: SparkSession, addresses: list[str]) -> list[bytes]:
    """Some lines that are not UTF-8, some with `\\"`, and some that may end inside a quoted cell."""
    line = functions.col("value")
    quotes = functions.length(line) - functions.length(functions.translate(line, '"', ""))
    tests = [~functions.is_valid_utf8(line), line.contains('\\"'), quotes % 2 == 1]
    if not _lines(session, addresses, 1, reduce(or_, tests)):  # one pass does for plain text
        return [b""] * len(tests)
    return [_lines(session, addresses, _SAMPLE_LINES, test) for test in tests]


def _lines(
    session: SparkSession, addresses: str | list[str], most: int, where: Column | None = None
) -> bytes:
    """Some lines, byte for byte."""
    lines = session.read.text(addresses, recursiveFileLookup=True)
    chosen = (lines if where is None else lines.where(where)).select(lines["value"].cast("binary"))
    return b"".join(bytes(line[0]) + b"\n" for line in chosen.limit(most).collect())


class Hadoop(Disk):
    def __init__(self, system: Any, make_path: Any) -> None:
        self._system, self._path = system, make_path
        self._kinds: dict[Path, Kind | None] = {}

    def names(self, folder: Path) -> list[str]:
        try:
            entries = {one.getPath().getName(): one for one in self._system.listStatus(self._at(folder))}
        except Py4JJavaError as error:
            raise _unreadable(folder, error) from None
        self._kinds |= {folder / name: _kind(status) for name, status in entries.items()}
        return list(entries)

    def kind(self, path: Path) -> Kind | None:
        if path not in self._kinds:
            try:
                at = self._at(path)
                self._kinds[path] = _kind(self._system.getFileStatus(at)) if self._system.exists(at) else None
            except Py4JJavaError as error:
                raise _unreadable(path, error) from None
        return self._kinds[path]

    def exists(self, path: Path) -> bool:
        try:
            return self.kind(path) is not None
        except InputError:
            return False

    def real(self, path: Path) -> Path:
        return path

    def _at(self, path: Path) -> Any:
        return self._path(None, None, path.as_posix())


def locate(session: SparkSession, given: str) -> tuple[Disk, str, Path]:
    """The file system, its address, and the absolute path on it."""
    spark: Any = session
    make_path = spark._jvm.org.apache.hadoop.fs.Path
    system = make_path(given).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    uri = system.makeQualified(make_path(given)).toUri()
    if uri.getScheme() == "file":
        return DISK, "file:", Path(uri.getPath() if given.startswith("file:") else given).absolute()
    return Hadoop(system, make_path), f"{uri.getScheme()}://{uri.getAuthority() or ''}", Path(uri.getPath())


def _kind(status: Any) -> Kind:
    return "folder" if status.isDirectory() else "file" if status.getLen() else "empty"


def _unreadable(path: Path, error: Py4JJavaError) -> InputError:
    return InputError(
        "data.file.unreadable", source=path.as_posix(), reason=error.java_exception.getMessage()
    )


@contextmanager
def explained() -> Iterator[None]:
    """A fault of the cluster or of the user's own functions keeps its traceback."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error)
        if module := _NO_MODULE.search(text):
            raise InputError("data.spark.no_cutline", module=module[1]) from error
        reasons = _BAD_DATA.findall(text) or (
            text.splitlines()[:1] if isinstance(error, AnalysisException) else []
        )
        if not reasons:
            raise
        distinct = list(dict.fromkeys(reason.partition(" SQLSTATE")[0].strip()[:300] for reason in reasons))
        raise InputError("data.spark.failed", reason=" ".join(distinct[:2])) from error
