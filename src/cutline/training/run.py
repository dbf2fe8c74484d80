"""A run's model on disk: JSON only, so that loading it runs no code."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.formats.listing import local_path
from cutline.io.table import Table
from cutline.io.writing.files import write_atomically
from cutline.schema.formats import Formats
from cutline.schema.records import from_plain, to_plain
from cutline.schema.run import FORMAT, MODEL, REPORT, TREES, Postprocessing, SavedModel, checksum_of
from cutline.stats.arrays import Floats
from cutline.training.predictor import Predictor, Trees


@dataclass(frozen=True)
class Run:
    predictor: Predictor
    postprocessing: Postprocessing
    formats: Formats = field(default_factory=Formats)  # how the training table was written
    encoding: str | None = None

    def columns(self, table: Table, scores: Floats | None = None) -> dict[str, pl.Series]:
        """The scores and decisions for the table's rows."""
        parameters, postprocessing = self.predictor.parameters, self.postprocessing
        scores = self.predictor.scores(table) if scores is None else scores
        ranked = scores[:, postprocessing.positive]
        columns: dict[str, Any] = {"score": ranked}
        if parameters.leaning:
            columns = {f"score_{name}": scores[:, place] for place, name in enumerate(parameters.classes)}
            columns["predicted"] = pl.Series(parameters.classes)[(scores * parameters.leaning).argmax(axis=1)]
        if postprocessing.threshold is not None:
            costs = (_cost(table, cost) for cost in postprocessing.costs)
            columns |= postprocessing.rule.columns(ranked, *costs)
        return {postprocessing.prefix + name: pl.Series(values) for name, values in columns.items()}

    def save(self, folder: Path) -> None:
        trees = self.predictor.trees
        record = to_plain(
            SavedModel(self.predictor.parameters, self.postprocessing, self.formats, self.encoding)
        )
        record = {"format": FORMAT, "checksum": checksum_of(record, trees.saved if trees else b""), **record}
        write_atomically(folder / MODEL, json.dumps(record, ensure_ascii=False, indent=1).encode())
        if trees:
            write_atomically(folder / TREES, trees.saved)


def open_run(path: str | os.PathLike[str]) -> Run:
    folder, name = local_path(path), os.fspath(path)
    if not (folder / MODEL).is_file():
        raise InputError("predict.error.not_a_run", run=name, file=MODEL)
    try:
        record = dict(json.loads((folder / MODEL).read_bytes()))
        version, checksum = record.pop("format"), record.pop("checksum", None)
        if version <= FORMAT:
            model = from_plain(SavedModel, record, MODEL)
            trees = (folder / TREES).read_bytes() if model.formula.tree_weight else b""
            if checksum == checksum_of(record, trees):
                predictor = Predictor(model.formula, Trees(trees) if trees else None)
                return Run(predictor, model.flagging, model.formats, model.encoding)
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        version = FORMAT
    if version > FORMAT:
        raise InputError("predict.error.newer", run=name, format=version, known=FORMAT)
    raise InputError("predict.error.damaged", run=name, files=[MODEL, TREES])


def verdict_of(path: str | os.PathLike[str]) -> str | None:
    """That of the run's report. The model can be applied without one."""
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        verdict: str | None = json.loads((local_path(path) / REPORT).read_bytes())["verdict"]
        return verdict
    return None


def _cost(table: Table, cost: float | str) -> Floats | float:
    if not isinstance(cost, str):
        return cost
    values = table.numbers(cost).astype(np.float64)
    table.refuse(cost, ~(np.isfinite(values) & (values >= 0)), "predict.error.cost")
    return values
