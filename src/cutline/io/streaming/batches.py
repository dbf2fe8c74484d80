"""When data is split into batches, and how they are read and refused as one table would be."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import parse_ids
from cutline.io.cells.inference import ColumnStatistic, InferredSchema, StatisticKinds
from cutline.io.formats.arrow import Parquet
from cutline.io.formats.files import PARQUET, compression_of, name_files, reading_file
from cutline.io.headers import Request, describe
from cutline.io.label_file import LabelFile
from cutline.io.parts import KeptRows, ReadRows
from cutline.io.raw_table import BadRows, LabelIndex, RowError
from cutline.io.roles import check_roles
from cutline.io.table import Table, statistics_needed
from cutline.language.catalog import current_language, speaking
from cutline.stats.additive import Mergeable, MergedBy, NamedSummaries, Summary, same
from cutline.stats.arrays import Ints
from cutline.stats.rows import AnyRows

STREAM_ABOVE = 32_000_000  # cells; fewer take a few hundred MB, and are read faster at once
BATCH_CELLS = 12_000_000  # 2 million rows of a label and a score: few merges, and little memory

_BYTES_A_CELL = 8  # of text, such as 0.12345 and its separator
_WORKING_CELLS = 4  # what counting adds to each row
_COMPRESSION_RATIO = 5  # a guess at how far text shrinks, since few formats record it


class Scan(NamedTuple):
    """What one pass reads."""

    all_columns: bool = False  # or at least those that were asked for
    grouped: bool = True  # whether no entity is split between tables
    only: Ints | None = None  # the rising `places` of the rows that must be read


NARROW, WIDE = Scan(), Scan(all_columns=True, grouped=False)


@dataclass(frozen=True)
class BatchOutcome(Mergeable):
    """What came of some batches. Errors travel as values, so that no engine retries or wraps them."""

    rows: int = 0
    summary: Any = None
    bad_rows: dict[tuple[str, str], BadRows] = field(default_factory=dict)  # by check
    error: Annotated[InputError | None, MergedBy(same)] = None


@dataclass(frozen=True)
class BatchJob:
    """The work to do on each batch, wherever that is."""

    summarise: Callable[[Table], Any]
    schema: InferredSchema
    language: str
    labels: LabelIndex | None = None

    def __call__(self, table: Table) -> BatchOutcome:
        if not len(table):
            return BatchOutcome()
        return replace(outcome_of(self.language, self._summary, table), rows=len(table))

    def _summary(self, table: Table) -> Any:
        return self.summarise(replace(self.labels.join(table) if self.labels else table, schema=self.schema))


def outcome_of(language: str, summarise: Callable[[Any], Any], batch: object) -> BatchOutcome:
    try:
        with speaking(language):
            return BatchOutcome(summary=summarise(batch))
    except RowError as error:
        return BatchOutcome(bad_rows={error.rows.check: error.rows})
    except InputError as error:
        return BatchOutcome(error=error)


class Batches(ABC):
    """`Tables` that are too large for memory. `head` has every column."""

    def __init__(self, head: Table, rows: int, request: Request, roles: Mapping[str, str]) -> None:
        self.head = replace(head, roles=request.columns_of(roles, head.columns, head.name))
        check_roles(self.head.roles)
        if not rows:
            raise InputError("data.file.no_rows", source=describe(head.name))
        self.rows = rows
        self._key = self.head.roles.get("entity")  # the column whose values are not split between batches
        self._asked = replace(request, all_columns=False).pick(head.columns, head.name)
        self._statistics: dict[tuple[str, type[ColumnStatistic]], Any] = {}

    @abstractmethod
    def _run(self, task: BatchJob, columns: list[str], key: str | None, only: Ints | None) -> BatchOutcome:
        """The sum of the task's outcomes on batches of these columns: in order, or grouped by `key`."""

    @abstractmethod
    def keep(self, read: ReadRows[AnyRows, Summary], grouped: bool) -> tuple[KeptRows[AnyRows], Summary]: ...

    def aggregate(self, summarise: Callable[[Table], Summary], scan: Scan = NARROW) -> Summary:
        task, columns, key = self._job(summarise, scan)
        summary: Summary = self._checked(self._run(task, columns, key, scan.only), task, scan.only)
        return summary

    def grouped_by(self, column: str) -> "Batches":
        grouped = copy.copy(self)
        grouped._key = column
        return grouped

    def join(self, labels: Table, role: str) -> "Batches":
        """From here on, each batch gets its labels as it passes."""
        file = LabelFile(labels, role, self.head, self.rows)
        schema = InferredSchema(self.head.frame)  # identifiers need no statistics
        index = file.checked(self._aggregate(file.index.count_matches, schema, [file.index.id_column]))
        self.head, self._asked = index.join(self.head), list(dict.fromkeys([*self._asked, *index.columns]))
        return self

    def _inferred_schema(self) -> InferredSchema:
        return self._with_statistics(statistics_needed(self.head, self._asked))

    def _with_statistics(self, wanted: Mapping[str, StatisticKinds]) -> InferredSchema:
        """Those that are not yet known take one pass over their columns. Grouped copies share the result."""
        schema, known = InferredSchema(self.head.frame, self._statistics), self._statistics
        left = {name: [kind for kind in kinds if (name, kind) not in known] for name, kinds in wanted.items()}
        if lacking := {name: kinds for name, kinds in left.items() if kinds}:
            known.update(self._aggregate(partial(_column_statistics, lacking), schema, list(lacking)).parts)
        return schema

    def _job(self, summarise: Callable[[Table], Any], scan: Scan) -> tuple[BatchJob, list[str], str | None]:
        """With the columns to read, and the one to group by."""
        narrow = list(dict.fromkeys([*self._asked, *filter(None, [self._key])]))
        columns, key = self.head.columns if scan.all_columns else narrow, self._key if scan.grouped else None
        return *self._with_labels(summarise, self._inferred_schema(), columns), key

    def _aggregate(
        self, summarise: Callable[[Table], Any], schema: InferredSchema, columns: list[str]
    ) -> Any:
        task, columns = self._with_labels(summarise, schema, columns)
        return self._checked(self._run(task, columns, None, None), task)

    def _with_labels(
        self, summarise: Callable[[Table], Any], schema: InferredSchema, columns: list[str]
    ) -> tuple[BatchJob, list[str]]:
        index = self.head.labels if self.head.labels and {*self.head.labels.columns} & {*columns} else None
        if index:
            columns = [
                name for name in dict.fromkeys([*columns, index.id_column]) if name not in index.columns
            ]
        return BatchJob(summarise, schema, current_language(), index), columns

    def _checked(self, outcome: BatchOutcome, task: BatchJob, only: Ints | None = None) -> Any:
        if outcome.bad_rows:  # a batch gets as far as any other error only where its rows are good
            raise RowError(_first_check(outcome.bad_rows, task))
        if outcome.error:
            raise outcome.error
        if not (self.rows if only is None else len(only)) <= outcome.rows <= self.rows:
            raise InputError("data.file.changed", source=describe(self.head.name))
        return outcome.summary


def _column_statistics(needed: Mapping[str, StatisticKinds], table: Table) -> NamedSummaries:
    cells = {name: table.column(name) for name in needed}
    return NamedSummaries(
        {(name, kind): kind.of(cells[name]) for name, kinds in needed.items() for kind in kinds}
    )


def _first_check(found: dict[tuple[str, str], BadRows], task: BatchJob) -> BadRows:
    """Each batch stops at its own first fault. A table of one row of each shows which check comes first."""
    faults = sorted(found.values(), key=lambda rows: rows.position)
    examples = replace(
        faults[0].first, frame=pl.concat([rows.first.frame for rows in faults]), rows=1, files=None
    )
    first = task(cast(Table, examples)).bad_rows
    return next((rows for rows in faults if rows.check in first), faults[0])


def partition_keys(table: Table, key: str) -> Ints:
    """Well-spread numbers, equal for the rows that share a value. A row with none goes by its number."""
    ids = parse_ids(table.column(key))
    ids = ids.fill_null(pl.Series(table.places)) if ids.has_nulls() else ids
    keys: Ints = (ids.hash(0).to_numpy() >> 33).astype(np.int32)
    return keys


def are_large(given: str) -> bool:
    files = name_files(given)
    return sum(map(_cells, files, files.values())) > STREAM_ABOVE


def batch_rows(schema: pl.Schema) -> int:
    """Text takes several times the memory of a number."""
    width = sum(4 if kind == pl.String or kind.is_nested() else 1 for kind in schema.values())
    return math.ceil(BATCH_CELLS / (width + _WORKING_CELLS))


def is_parquet(file: Path) -> bool:
    with reading_file(file), file.open("rb") as opened:
        return opened.read(len(PARQUET)) == PARQUET


def _cells(file: Path, source: str) -> float:
    if is_parquet(file):
        parquet = Parquet(file, source)
        return parquet.rows * len(parquet.schema)
    with reading_file(file), file.open("rb") as opened:
        return file.stat().st_size * (_COMPRESSION_RATIO if compression_of(opened) else 1) / _BYTES_A_CELL
