"""A path or a table's name as a Spark DataFrame."""

import os
import re
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from cutline.core.errors import InputError
from cutline.data.formats.layout import HEAD_ROWS, sniff
from cutline.data.headers import Request
from cutline.data.roles import Reading
from cutline.data.spark.errors import explained
from cutline.data.table import Table

_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ""), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".orc": "orc",
    ".avro": "avro",
}
# Read as plain files, these tables would show old versions of their rows too.
_VERSIONED = {"_delta_log/*": "delta", ".hoodie/*": "hudi", "metadata/*.avro": "iceberg"}
_COMPRESSED = re.compile(r"\.(gz|bz2|zst|lz4|snappy|deflate)$")
_TABLE_NAME = re.compile(r"\w+(\.\w+){0,2}")


def read_with_spark(
    session: SparkSession, given: str, request: Request, reading: Reading
) -> tuple[DataFrame, Table]:
    """The rows, and an empty table that says how they were read."""
    path = os.path.expanduser(given).rstrip("/")  # noqa: PTH111 (Path would break the // of an address)
    like = Table(pl.DataFrame(), PurePosixPath(path).name, reading)
    with explained():
        if not (files := _files(session, path)):
            if _TABLE_NAME.fullmatch(given) and session.catalog.tableExists(given):
                return session.table(given), like
            raise InputError("data.spark.not_found", source=given)
        for marker, kind in _VERSIONED.items():
            if _files(session, f"{path}/{marker}"):
                return session.read.format(kind).load(path), like
        suffixes = sorted({PurePosixPath(_COMPRESSED.sub("", file.lower())).suffix for file in files})
        kind, *others = {_FORMATS.get(suffix, "") for suffix in suffixes}
        if others or not kind:
            raise InputError("data.spark.format", source=given, kinds=suffixes)
        reader = session.read.format(kind).options(mode="FAILFAST", mergeSchema=True)
        if kind != "csv":
            return reader.load(path), like
        reader = reader.options(encoding=reading.encoding or "UTF-8", escape='"')
        lines = session.read.text(files[0]).limit(HEAD_ROWS).collect()
        separator = sniff("\n".join(line[0] for line in lines).encode(), request, like.name).separator
        frame = reader.options(header=True, enforceSchema=False, sep=separator).load(path)
        return frame, replace(like, rows=2, separator=separator, encoding=reading.encoding)


def _files(session: SparkSession, pattern: str) -> list[str]:
    try:
        return sorted(session.read.format("binaryFile").load(pattern).inputFiles())
    except AnalysisException:
        return []
