"""A run's model on disk: JSON only, so that loading it runs no code."""

import hashlib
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
from cutline.schema.rules import Calibrator
from cutline.schema.run import MODEL, REPORT, TREES
from cutline.stats.arrays import Floats
from cutline.train.predictor import Formula, Predictor, Trees

FORMAT = 1


@dataclass(frozen=True)
class Flagging:
    """From scores to decisions, and the names of the columns that hold them."""

    prefix: str = ""  # where the table has columns of these names already
    threshold: float | None = None
    positive: int = 1  # the class that the threshold is for
    calibrator: Calibrator | None = None  # under the expected-loss rule only, as are the costs
    costs: list[float | str] = field(default_factory=list)  # of a false alarm and of a miss


@dataclass(frozen=True)
class Run:
    predictor: Predictor
    flagging: Flagging
    formats: Formats = field(default_factory=Formats)  # how the training table was written
    encoding: str | None = None

    def columns(self, table: Table, scores: Floats | None = None) -> dict[str, pl.Series]:
        """The scores and decisions for the table's rows."""
        formula, flagging = self.predictor.formula, self.flagging
        scores = self.predictor.scores(table) if scores is None else scores
        ranked = scores[:, flagging.positive]
        columns: dict[str, Any] = {"score": ranked}
        if formula.leaning:
            columns = {f"score_{name}": scores[:, place] for place, name in enumerate(formula.classes)}
            columns["predicted"] = pl.Series(formula.classes)[(scores * formula.leaning).argmax(axis=1)]
        if flagging.calibrator:
            from cutline.schema.rules import expected_loss

            costs = (_cost(table, cost) for cost in flagging.costs)
            columns["expected_loss"] = ranked = expected_loss(flagging.calibrator(ranked), *costs)
        if flagging.threshold is not None:
            columns["flagged"] = (ranked >= flagging.threshold).astype(np.int8)
        return {flagging.prefix + name: pl.Series(values) for name, values in columns.items()}

    def save(self, folder: Path) -> None:
        trees = self.predictor.trees
        record = to_plain(
            {
                "formula": self.predictor.formula,
                "flagging": self.flagging,
                "formats": self.formats,
                "encoding": self.encoding,
            }
        )
        record = {"format": FORMAT, "checksum": _checksum(record, trees.saved if trees else b""), **record}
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
            formula = from_plain(Formula, record["formula"], MODEL)
            saved = (folder / TREES).read_bytes() if formula.tree_weight else b""
            if checksum == _checksum(record, saved):
                predictor = Predictor(formula, Trees(saved) if saved else None)
                formats = from_plain(Formats, record.get("formats", {}), MODEL)
                return Run(
                    predictor,
                    from_plain(Flagging, record["flagging"], MODEL),
                    formats,
                    record.get("encoding"),
                )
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


def _checksum(record: dict[str, Any], trees: bytes) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode() + trees).hexdigest()


def _cost(table: Table, cost: float | str) -> Floats | float:
    if not isinstance(cost, str):
        return cost
    values = table.numbers(cost).astype(np.float64)
    table.refuse(cost, ~(np.isfinite(values) & (values >= 0)), "predict.error.cost")
    return values
