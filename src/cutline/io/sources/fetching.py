"""Reads each of a command's sources once, and puts a frame, its bytes or a local file in its place."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from cutline.errors import InputError
from cutline.io.formats.files import Pipe, is_pipe
from cutline.io.formats.listing import local_path
from cutline.io.roles import Data
from cutline.io.sources.databases import is_database, is_sqlite_file, read_database
from cutline.io.sources.failures import explained, require_extra, shown
from cutline.io.sources.spool import Spool
from cutline.io.sources.streams import batches_of, is_stream

TABLES = ("data", "X", "validation", "stress", "labels", "truth", "filled")  # the arguments that hold rows
_NEVER_ON_SPARK = ("labels", "truth", "filled")
_BUCKETS = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "adl")
_SCHEME = re.compile(r"([a-z][\w+.:-]+)://", re.IGNORECASE)
_QUERY = re.compile(r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*(select|with|table)\s", re.IGNORECASE | re.DOTALL)


@contextmanager
def fetched(arguments: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The same arguments, with local data that lasts as long as the context."""
    given = {name: _plain(arguments[name]) for name in TABLES if arguments.get(name) is not None}
    queries = _queries(given, arguments.get("sql"))
    if arguments.get("spark") is not None:
        if queries.keys() - _NEVER_ON_SPARK:
            raise InputError("data.source.spark")
        given = {name: data for name, data in given.items() if name in _NEVER_ON_SPARK}
    with Spool() as spool:
        local: dict[str, Data] = {}
        known: dict[object, Data] = {}  # a source that is given twice is read once
        for name, data in given.items():
            if (key := data if isinstance(data, str) else id(data)) not in known:
                if name in queries:
                    uri, sql, suffix = queries[name]
                    known[key] = explained(partial(read_database, uri, sql, spool, suffix), uri)
                else:
                    known[key] = _fetch(data, spool)
            if known[key] is not data:
                local[name] = known[key]
        yield {**arguments, **local}


def _plain(data: Data) -> Data:
    return os.fspath(data) if isinstance(data, os.PathLike) else data


def _queries(given: Mapping[str, Data], sql: str | None) -> dict[str, tuple[str, str, str]]:
    """Each argument's database, query, and suffix to its name. A query in place of a path is one more."""
    texts = {name: text for name, text in given.items() if isinstance(text, str)}
    uris = {name: text for name, text in texts.items() if is_database(text) or is_sqlite_file(text)}
    if not uris:
        if sql is not None and not any(_scheme(text) not in (None, *_BUCKETS) for text in texts.values()):
            raise InputError("data.source.no_database")
        return {}
    first = next(iter(uris.values()))
    if not (sql and sql.strip()):
        raise InputError("data.source.no_sql", source=shown(first))
    others = {name: (first, text, f" ({name})") for name, text in texts.items() if _is_query(text)}
    return others | {name: (uri, sql, "") for name, uri in uris.items()}


def _is_query(text: str) -> bool:
    return bool(_QUERY.match(text)) and not os.path.lexists(text)


def _scheme(text: str) -> str | None:
    found = _SCHEME.match(text)
    return found[1].lower() if found else None


def _fetch(data: Data, spool: Spool) -> Data:
    if not isinstance(data, str):
        return explained(lambda: spool.keep(batches_of(data), "")) if is_stream(data) else data
    if scheme := _scheme(data):
        if scheme not in (*_BUCKETS, "http", "https"):
            raise InputError("data.source.scheme", scheme=scheme)
        return explained(lambda: _remote(data, spool), data)
    if is_pipe(data):
        return Pipe(data)
    path = local_path(data)
    if data and os.path.isdir(path / "_delta_log"):  # noqa: PTH112 (Path.is_dir raises on a long name)
        return explained(lambda: _delta(str(path.absolute()), spool), data)
    return data


def _remote(uri: str, spool: Spool) -> Data:
    from cutline.io.sources.buckets import Bucket, download

    if _scheme(uri) not in _BUCKETS:
        return download(uri, spool.folder())
    bucket = Bucket(uri)
    return _delta(uri, spool) if bucket.is_delta else bucket.copy_to(spool.folder())


def _delta(table: str, spool: Spool) -> Data:
    """The log says which files, and which of their rows, belong to the current version."""
    require_extra("delta", "deltalake")
    return spool.keep(batches_of(pl.scan_delta(table)), re.split(r"[/\\]", table.rstrip("/"))[-1])
