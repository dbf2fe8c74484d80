from pathlib import Path

import polars as pl

from cutline.data.headers import Request
from cutline.data.roles import Reading
from cutline.data.table import Table


def read_paths(path: str, request: Request, reading: Reading) -> Table:
    if path.endswith(".parquet"):
        return Table(pl.read_parquet(path), Path(path).name)
    return Table(pl.read_csv(path, infer_schema=False), Path(path).name, rows=2)
