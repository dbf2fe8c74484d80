"""`cutline predict`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from cutline.api.command import command
from cutline.api.hints import (
    DataLike,
    PathLike,
)
from cutline.io.arguments import listed, reading_of
from cutline.io.headers import shorten
from cutline.io.opening import open_table
from cutline.io.roles import Data, Reading
from cutline.io.table import Table
from cutline.io.writing.replacing import write_table
from cutline.io.writing.spreadsheet import writer_for
from cutline.language.catalog import Translator
from cutline.language.text import disarmed
from cutline.schema.run import PAGE, Feature
from cutline.training.features import serving_skew, with_parsed_numbers
from cutline.training.run import open_run, verdict_of


@command
def predict(
    run: PathLike,
    data: DataLike,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    missing: Sequence[str | float] | str | float | None = None,
    no_header: bool = False,
    output: Sequence[PathLike] | PathLike | None = None,
    lang: str | None = None,
) -> pl.DataFrame:
    """Scores and flags new rows, exactly as a run of `train` decides.

    It warns of a run whose verdict was red, and of a feature that is missing or unseen clearly more often
    than in training.

    Parameters
    ----------
    run : path
        The folder that `train` wrote to `out`.
    data : path, data frame, dict of columns, list of rows or matrix
        Rows with the run's features.
    output : path or list of paths, optional
        Also write the rows as ``.csv``, ``.parquet`` or ``.xlsx``.

    Returns
    -------
    polars.DataFrame
        The rows of `data`, with their scores and flags.

    Examples
    --------
    >>> import numpy as np, cutline
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> report = cutline.train(X, X[:, 0] + X[:, 1] > 1, min_recall=0.5, out="run")
    >>> cutline.predict("run", X[:5]).columns
    ['0', '1', '2', 'score', 'flagged']
    """
    reading = reading_of(locals())
    saved = open_run(run)
    writers = {path: writer_for(path) for path in listed(output)}
    features = saved.predictor.parameters.features
    costs = [cost for cost in saved.postprocessing.costs if isinstance(cost, str)]
    reading = replace(reading.like(saved.formats), usual_encoding=saved.encoding)
    table = _open(data, [*(one.column for one in features), *costs], reading)
    added = saved.columns(table)
    for caution in _cautions(run, features, table):
        warnings.warn(caution, stacklevel=3)
    given = with_parsed_numbers(table, [one.column for one in features if one.kind == "number"] + costs)
    columns = {}
    for name, column in given.to_dict().items():
        while name in added or name in columns:
            name += "_input"
        columns[name] = column
    scored = pl.DataFrame(columns | added)
    for path, writer in writers.items():
        write_table(path, writer(scored))
    return scored


def _cautions(run: PathLike, features: Sequence[Feature], table: Table) -> list[str]:
    say = Translator()
    red = [say("predict.warning.red", run=run, page=Path(run, PAGE))] * (verdict_of(run) == "red")
    return red + [
        say(
            f"predict.warning.{one.kind}",
            **one._replace(column=shorten(one.column), example=shorten(one.example))._asdict(),
        )
        for one in serving_skew(features, table)
    ]


def _open(data: Data, needed: list[str], reading: Reading) -> Table:
    """Also finds a column such as `+/-` under the name that writing a CSV gave it."""
    guarded = {disarmed(name): name for name in needed if disarmed(name) != name}
    table = open_table(data, [name for name in needed if name not in guarded.values()], reading)
    renamed = {written: name for written, name in guarded.items() if name not in table.columns}
    return replace(table, frame=table.frame.rename(renamed, strict=False))
