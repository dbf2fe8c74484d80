"""JSON Lines: one object a line."""

import io
import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.frames import read_frame
from cutline.io.headers import Request
from cutline.io.table import Table


def read_json_lines(content: bytes, source: str, request: Request) -> Table:
    """A table from UTF-8 text. Rows are numbered by their lines."""
    content = content.rstrip()
    if content.endswith(b"]"):
        with suppress(json.JSONDecodeError, RecursionError):  # one array of objects does as well
            return read_frame(json.loads(content), request, source)
    try:
        frame = pl.read_ndjson(content, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return _line_by_line(content, source, request)
    if frame.height != content.count(b"\n") + 1:
        return _line_by_line(content, source, request)
    return read_frame(frame, request, source)


def _line_by_line(content: bytes, source: str, request: Request) -> Table:
    """Copes with NaN and blank lines, or names the line that is broken."""
    records = {}
    for row, line in enumerate(io.BytesIO(content), 1):
        if line.strip():
            try:
                records[row] = json.loads(line)
            except (ValueError, RecursionError):
                records[row] = None
            if not isinstance(records[row], dict):
                raise InputError("data.file.json", source=source, row=row)
    return replace(read_frame(list(records.values()), request, source), rows=np.array(list(records)))
