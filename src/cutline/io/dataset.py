"""Validated rows of any task, wherever they are: in memory, in streamed files or on Spark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.bins import with_bins
from cutline.io.headers import describe, require_matches
from cutline.io.parts import KeptRows, RowsByModel, in_parts, runs_of
from cutline.io.roles import Data, Reading, Roles, group_roles, numeric_costs
from cutline.io.sample_sheet import refuse_misweighted, state_as_data
from cutline.io.streaming.batches import Scan
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables, open_in_memory, open_tables
from cutline.io.threads import on_all_cores
from cutline.schema.formats import Formats
from cutline.schema.result import Origin
from cutline.stats.additive import Mergeable, MergedBy, NamedSummaries, Summary, same
from cutline.stats.arrays import Bools, Ints
from cutline.stats.costs import COSTS
from cutline.stats.rows import AnyRows, taken

Held = TypeVar("Held", bound=Sized)
Mapped = TypeVar("Mapped", bound=Sized)
# What the tables of a pass hold: no rows, the role columns at least, or all columns.
Cells: TypeAlias = Literal["none", "roles", "all"]
_NOTHING = NamedSummaries({"summary": None})


@dataclass(frozen=True)
class Batch(Generic[Held]):
    """Validated rows, and their table: row for row, if its cells were asked for and rows are not queries."""

    cases: Held
    table: Table
    models: Mapping[str, Held] = field(default_factory=dict)  # the same rows with each model's output

    def where(self: "Batch[AnyRows]", kept: Bools) -> "Batch[AnyRows]":
        """Some of the main rows."""
        table = self.table[kept] if len(self.table) == len(kept) else self.table[:0]
        return Batch(self.cases[np.flatnonzero(kept)], table)


class Dataset(ABC, Generic[Held]):
    """All that an evaluation may ask of rows."""

    @property
    @abstractmethod
    def origin(self) -> Origin: ...

    @abstractmethod
    def in_memory(self, cells: Cells = "none") -> list[Batch[Held]] | None:
        """All the batches, unless they are streamed."""

    @abstractmethod
    def _streamed(
        self, summarise: Callable[[Batch[Held]], NamedSummaries], cells: Cells, only: Ints | None
    ) -> NamedSummaries: ...

    def aggregate(
        self, summarise: Callable[[Batch[Held]], Summary], cells: Cells = "none", only: Ints | None = None
    ) -> Summary:
        """The sum of every batch's summary, in one pass. No batch is empty.

        Without `cells`, nothing is read again, rows may come in any order, and no entity is split.
        With them, rows whose `place` is not among `only` may be left unread.
        `summarise` may run in several threads or on other machines, so it must not refer to the dataset.
        """
        work, batches = partial(_summary_of, summarise), self.in_memory(cells)
        found = (
            self._streamed(work, cells, only)
            if batches is None
            else reduce(add, on_all_cores(work, batches), _NOTHING)
        )
        summary: Summary = found.parts["summary"]
        return summary

    def map(self, change: Callable[[Batch[Held]], Batch[Mapped]]) -> "Dataset[Mapped]":
        return _Mapped(self, change)

    def map_cases(self, change: Callable[[Held], Mapped]) -> "Dataset[Mapped]":
        """`change` keeps the rows and their order."""
        return self.map(lambda batch: Batch(change(batch.cases), batch.table))

    def of_model(self, model: str) -> "Dataset[Held]":
        """With one model's output. The other models' scores are no features, so its tables lack them."""
        return self.map(partial(_of_model, model))


def _summary_of(summarise: Callable[[Batch[Held]], Any], batch: Batch[Held]) -> NamedSummaries:
    return NamedSummaries({"summary": summarise(batch) if len(batch.cases) else None})


def _of_model(model: str, batch: Batch[Held]) -> Batch[Held]:
    table = batch.table
    if own := table.roles.get(f"score {model}"):
        others = {table.roles[f"score {other}"] for other in batch.models} - {own}
        frame = pl.DataFrame([series for series in table.frame if series.name not in others])
        table = replace(table, frame=frame, roles=table.roles | {"score": own})
    return Batch(batch.models[model], table)


class _Mapped(Dataset[Mapped]):
    def __init__(self, base: Dataset[Held], change: Callable[[Batch[Held]], Batch[Mapped]]) -> None:
        self._base: Dataset[Any] = base
        self._change: Callable[[Batch[Any]], Batch[Mapped]] = change
        self._kept: dict[Cells, list[Batch[Mapped]]] = {}

    @property
    def origin(self) -> Origin:
        return self._base.origin

    def in_memory(self, cells: Cells = "none") -> list[Batch[Mapped]] | None:
        if (batches := self._base.in_memory(cells)) is None:
            return None
        if cells not in self._kept:
            self._kept[cells] = on_all_cores(self._change, [batch for batch in batches if len(batch.cases)])
        return self._kept[cells]

    def _streamed(
        self, summarise: Callable[[Batch[Mapped]], NamedSummaries], cells: Cells, only: Ints | None
    ) -> NamedSummaries:
        change = self._change
        return self._base._streamed(
            lambda batch: summarise(change(batch)) if len(batch.cases) else _NOTHING, cells, only
        )


@dataclass(frozen=True)
class Census(Mergeable):
    """What reading showed of the data."""

    rows: int
    dropped: int  # for a missing value
    formats: Formats
    merged_case: Annotated[tuple[str, ...], MergedBy(same)]
    own: Any = None  # the reader's


@dataclass(frozen=True)
class Validated(Generic[AnyRows]):
    cases: AnyRows
    models: Mapping[str, AnyRows]
    kept: Bools | None  # which of the table's rows count, unless all do
    census: Census

    def batch(self, table: Table) -> Batch[AnyRows]:
        return Batch(self.cases, table if self.kept is None else table[self.kept], self.models)


class Reader(ABC, Generic[AnyRows]):
    """How a task's columns become rows. It travels to Spark's executors, so it holds no rows of the data."""

    needs_whole_groups: ClassVar[bool] = False  # whether a table must hold all the rows of its queries

    @abstractmethod
    def read(self, table: Table) -> Validated[AnyRows]: ...

    def census(self, valid: Validated[AnyRows]) -> Census:
        """Taken in the first pass alone, so it may cost some time."""
        return valid.census

    def complete(self, origin: Origin, head: Table, census: Census) -> Origin:
        """Checks what only the whole data shows, and adds it to the record."""
        return origin

    def remainder(self, census: Census) -> Validated[AnyRows] | None:
        """Rows that count although no table has them."""
        return None


class TableDataset(Dataset[AnyRows]):
    """A table in memory is validated at once. Others are validated in their first pass, and kept."""

    def __init__(self, tables: Tables, reader: Reader[AnyRows], roles: Roles) -> None:
        self._tables, self.reader, self.roles = tables, reader, roles
        self._census: Census | None = None
        self._batches: dict[Cells, list[Batch[AnyRows]]] = {}
        self._valid = reader.read(tables.head) if isinstance(tables, OneTable) else None
        if self._valid:
            self._record(reader.census(self._valid))

    @property
    def head(self) -> Table:
        return self._tables.head

    @property
    def valid(self) -> Validated[AnyRows]:
        """Of a table in memory."""
        assert self._valid
        return self._valid

    @property
    def origin(self) -> Origin:
        if self._census is None:
            self.aggregate(lambda batch: 0)
        return self._origin

    def in_memory(self, cells: Cells = "none") -> list[Batch[AnyRows]] | None:
        if not isinstance(self._tables, OneTable):
            return None
        if cells not in self._batches:
            valid, rows = self.valid, (self.valid.cases, dict(self.valid.models))
            if cells == "none":
                batches = [_bare(self._empty, part) for part in in_parts(rows)]
            else:
                whole = valid.batch(self._tables.wide if cells == "all" else self.head)
                parts = runs_of(valid.cases)
                batches = (
                    [_bare(whole.table[run], taken(rows, run)) for run in parts] if parts[1:] else [whole]
                )
            self._batches[cells] = [*batches, *self._remainder]
        return self._batches[cells]

    @cached_property
    def _empty(self) -> Table:
        return self.head[:0]

    def _streamed(
        self, summarise: Callable[[Batch[AnyRows]], NamedSummaries], cells: Cells, only: Ints | None
    ) -> NamedSummaries:
        if cells == "none":
            empty = replace(self._empty, labels=None)  # which may be many, and would travel with each pass
            found = self._kept(lambda rows: summarise(_bare(empty, rows)))
        else:
            work = partial(_read_and_use, self.reader, summarise, self._census is None)
            found = self._tables.aggregate(work, Scan(cells == "all", self.reader.needs_whole_groups, only))
            if self._census is None:
                self._record(found.parts["census"])
        return reduce(add, map(summarise, self._remainder), found)

    @cached_property
    def _kept(self) -> KeptRows[AnyRows]:
        is_placed = not set(self.head.roles.values()) >= set(self.head.columns)  # there is more to read later
        read = partial(_read_to_keep, self.reader, is_placed, self._census is None)
        kept, found = self._tables.keep(read, self.reader.needs_whole_groups)
        if self._census is None:
            self._record(found.parts["census"])
        return kept

    def _record(self, census: Census) -> None:
        head = self.head
        if not census.rows:
            raise InputError("data.file.none_left", source=describe(head.name))
        origin = origin_of(head, census.dropped)
        origin = replace(origin, formats=census.formats, merged_case=census.merged_case)
        origin = replace(origin, sheet=state_as_data(head, census.rows))
        self._origin, self._census = self.reader.complete(origin, head, census), census
        rest = self.reader.remainder(census)
        self._remainder = [rest.batch(head[:0])] if rest else []


def _bare(table: Table, rows: RowsByModel[AnyRows]) -> Batch[AnyRows]:
    return Batch(rows[0], table, rows[1])


def _read_and_use(
    reader: Reader[AnyRows],
    summarise: Callable[[Batch[AnyRows]], NamedSummaries],
    is_first: bool,
    table: Table,
) -> NamedSummaries:
    valid = reader.read(table)
    return summarise(valid.batch(table)) + NamedSummaries(
        {"census": reader.census(valid) if is_first else None}
    )


def _read_to_keep(
    reader: Reader[AnyRows], is_placed: bool, is_first: bool, table: Table
) -> tuple[RowsByModel[AnyRows], NamedSummaries]:
    valid = reader.read(table)
    cases = valid.cases
    if is_placed and cases.is_divisible:
        places = table.places if valid.kept is None else table.places[valid.kept]
        cases = replace(cases, place=places.astype(np.uint32) if places.max(initial=0) < 2**32 else places)
    models = {name: replace(one, place=cases.place) for name, one in valid.models.items()}
    return (cases, models), NamedSummaries({"census": reader.census(valid) if is_first else None})


def origin_of(table: Table, dropped: int) -> Origin:
    named = {role: name for role, name in table.roles.items() if name not in table.unnamed}
    return Origin(
        table.name,
        {role: name for role, name in named.items() if " " not in role and role != "id"},
        encoding=table.encoding,
        dropped=dropped,
        labels=table.joined,
        repeats=table.repeats,
        scores={
            role.removeprefix("score "): name for role, name in named.items() if role.startswith("score ")
        },
    )


COLUMN_ROLES = ("label", "score", "predicted", "weight", "time", "entity", *COSTS, "tier")


def open_roles(
    data: Data,
    roles: Roles,
    reading: Reading,
    *,
    all_columns: bool = False,
    in_memory: bool = False,
    patterns: Sequence[str] = (),
) -> tuple[Tables, Roles]:
    """The tables, and `roles` without the optional groups that they lack, and with the edges of bins.

    A cost such as "5" is a number, unless it names a column. Columns that fit `patterns` are read too.
    """
    if roles.unreported:  # the reader of two classes has taken it off
        raise InputError("data.unreported.two_classes")
    numeric = numeric_costs(roles)
    wanted = {role: getattr(roles, role) for role in COLUMN_ROLES if role not in numeric} | dict(roles.own)
    wanted |= group_roles([name for name in roles.by if f"by {name}" not in roles.optional], roles.by_values)
    optional = {role: cost for role in numeric if isinstance(cost := getattr(roles, role), str)} | dict(
        roles.optional
    )
    opener = open_in_memory if in_memory else open_tables
    tables = opener(
        data,
        wanted,
        reading,
        optional=patterns,
        optional_roles=optional,
        all_columns=all_columns or bool(roles.mentioned),
    )
    if roles.is_live:  # it may lack a column that its saved report has
        roles = replace(roles, weights_are_counts=roles.weights_are_counts and "weight" in tables.head.roles)
    else:
        require_matches(roles.mentioned, tables.head.columns, tables.head.name)
        refuse_misweighted(tables.head, roles)
    roles = replace(roles, by=tuple(name for name in roles.by if f"by {name}" in tables.head.roles))
    return tables, with_bins(roles, tables)
