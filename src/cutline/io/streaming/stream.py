"""Large files, globs and partitioned folders, a few batches at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import TypeAlias

import numpy as np
import polars as pl

from cutline.io.cells.inference import HEAD_ROWS, InferredSchema, NotInferredError
from cutline.io.formats.files import (
    concatenate,
    is_one_file,
    name_files,
    partition_of,
    request_of,
    respellings,
    with_partition,
)
from cutline.io.formats.listing import local_path
from cutline.io.headers import Request
from cutline.io.parts import KeptRows, ReadRows, SpilledRows, regrouped
from cutline.io.raw_table import FILE_STRIDE
from cutline.io.roles import Reading
from cutline.io.streaming.batches import (
    NARROW,
    Batches,
    BatchJob,
    BatchOutcome,
    Scan,
    batch_rows,
    partition_keys,
)
from cutline.io.streaming.pieces import ROW, Piece, pieces_of
from cutline.io.streaming.spill import Spill
from cutline.io.table import Table, statistics_expected
from cutline.io.threads import added_up, in_threads
from cutline.progress import track
from cutline.stats.additive import NamedSummaries, Summary
from cutline.stats.arrays import Ints, even_count
from cutline.stats.rows import AnyRows, Levels

_FILE = "\0file"
_SPARE = 8  # times less than a full batch is read, since the wanted rows may crowd together
_STEPS = 100  # of the progress bar

Load: TypeAlias = Callable[[], Table]


@dataclass(frozen=True)
class LocatedPiece:
    """A piece, with what its place among the files adds to it."""

    piece: Piece
    file: int
    partition: Mapping[str, str | None]
    renamed: Mapping[str, str]

    def read(self, columns: Sequence[str], start: int, length: int, only: Ints | None = None) -> pl.DataFrame:
        """With `ROW`, where the rows are not an unbroken run. `only` are the numbers of the rows to read."""
        piece, own = self.piece, self.piece.like.columns
        chosen = [name for name in own if self.renamed.get(name, name) in columns] or own[:1]
        first = int(piece.like.rows) + start
        if not length:
            frame = piece.like.frame
        elif only is None:
            frame = piece.read(chosen, start, length)
        elif piece.take:
            only = _between(only, np.array([first, first + length - 1]))
            frame = piece.take(chosen, only - piece.like.rows) if len(only) else piece.like.frame
            frame = frame.with_columns(pl.Series(ROW, only))
        else:
            frame = piece.read(chosen, start, length)
            numbers = frame[ROW].to_numpy() if ROW in frame else np.arange(first, first + length)
            rows = np.flatnonzero(np.isin(numbers, _between(only, numbers), kind="table"))
            frame = frame[rows].with_columns(pl.Series(ROW, numbers[rows]))
        return with_partition(frame, self.partition).rename(self.renamed, strict=False)


def _between(rising: Ints, ends: Ints) -> Ints:
    """Those from the first of `ends` to the last."""
    return rising[rising.searchsorted(ends[0]) : rising.searchsorted(ends[-1], side="right")]


Run: TypeAlias = tuple[LocatedPiece, int, int]  # start and length


def open_stream(given: str, request: Request, roles: Mapping[str, str], reading: Reading) -> "Stream":
    path, is_one = local_path(given), is_one_file(given)
    files = name_files(given)
    spill = cache(Spill)
    work = (
        make
        for file, source in files.items()
        for make in pieces_of(file, source, request if is_one else request_of(file, request), reading, spill)
    )
    pieces = _with_progress(in_threads(lambda make: make(), work), sum(file.stat().st_size for file in files))
    pieces = [piece for piece in pieces if piece.size] or pieces[:1]
    partitions = [{} if is_one else partition_of(one.file, one.like.columns) for one in pieces]
    renames = respellings([*one.like.columns, *added] for one, added in zip(pieces, partitions, strict=True))
    places = {file: place for place, file in enumerate(files)}
    placed = list(map(LocatedPiece, pieces, (places[piece.file] for piece in pieces), partitions, renames))
    name = path.absolute().name
    like = Table(
        concatenate([one.read([], 0, 0) for one in placed], name, request.names),
        name,
        reading,
        files=None if is_one else Levels(np.empty(0, np.int32), tuple(files.values())),
        encoding=next((piece.like.encoding for piece in pieces if piece.like.encoding), None),
        separator=pieces[0].like.separator,
    )
    return Stream(placed, like, request, roles)


def _with_progress(pieces: Iterator[Piece], size: int) -> list[Piece]:
    """Shows progress by bytes, since the number of pieces is not known beforehand."""
    found, done = [], 0
    for step in track(range(1, _STEPS + 1), "data.large.reading", _STEPS):
        while done * _STEPS < step * size and (piece := next(pieces, None)):
            found.append(piece)
            done += piece.progress
    return [*found, *pieces]


class Stream(Batches):
    def __init__(
        self, pieces: list[LocatedPiece], like: Table, request: Request, roles: Mapping[str, str]
    ) -> None:
        self._pieces, self.head = pieces, like
        self._groups: dict[tuple[str, ...], list[Load]] = {}
        head = self._read(next(self._runs(HEAD_ROWS), []), like.columns)
        super().__init__(head, sum(one.piece.size for one in pieces), request, roles)

    def aggregate(self, summarise: Callable[[Table], Summary], scan: Scan = NARROW) -> Summary:
        """Starts again if a later row shows that the first ones were plainer than their column."""
        try:
            return super().aggregate(summarise, scan)
        except NotInferredError:
            super()._inferred_schema()
            return super().aggregate(summarise, scan)

    def _inferred_schema(self) -> InferredSchema:
        return self._with_statistics(statistics_expected(self.head, self._asked))

    def keep(self, read: ReadRows[AnyRows, Summary], grouped: bool) -> tuple[KeptRows[AnyRows], Summary]:
        spill = Spill()

        def spilled(table: Table) -> NamedSummaries:
            rows, summary = read(table)
            kept = SpilledRows.of(rows, spill, splits_entities=not grouped)
            return NamedSummaries({"spilled": [kept], "summary": summary})

        found = self.aggregate(spilled, Scan(grouped=grouped)).parts
        batches = regrouped(found["spilled"])
        return lambda summarise: added_up(lambda one: summarise(one.load()), batches), found["summary"]

    def _run(self, task: BatchJob, columns: list[str], key: str | None, only: Ints | None) -> BatchOutcome:
        longest = batch_rows(self._empty(columns).schema)
        if only is not None:  # longer runs then do, and Parquet's row groups are cut less often
            longest *= max(self.rows // max(len(only), 1) // _SPARE, 1)
        size = math.ceil(self.rows / even_count(self.rows, longest))
        loads: list[Load] = [partial(self._read, runs, columns, only) for runs in self._runs(size)]
        if key and len(loads) > 1:
            if (key, *columns) not in self._groups:
                self._groups[key, *columns] = self._grouped(loads, key, math.ceil(self.rows / size))
            loads = self._groups[key, *columns]
        return added_up(lambda load: task(load()), loads)

    def _runs(self, size: int) -> Iterator[list[Run]]:
        """Batches of up to `size` rows: large pieces are cut, and small ones joined."""
        batch: list[Run] = []
        rows = 0
        for placed in self._pieces:
            for start in range(0, placed.piece.size, size):
                length = min(size, placed.piece.size - start)
                if rows + length > size:
                    yield batch
                    batch, rows = [], 0
                batch.append((placed, start, length))
                rows += length
        yield batch

    def _empty(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(schema={name: self.head.frame[name].dtype for name in columns})

    def _read(self, runs: list[Run], columns: list[str], only: Ints | None = None) -> Table:
        frames, numbers = [], []
        for placed, start, length in runs:
            own = None if only is None else only - placed.file * FILE_STRIDE * bool(self.head.files)
            frames.append(placed.read(columns, start, length, own))
            numbers.append(
                frames[-1][ROW].to_numpy() if ROW in frames[-1] else placed.piece.like.rows + start
            )
        frame = concatenate([self._empty(columns), *frames], self.head.name)
        if len(runs) == 1:
            rows = numbers[0]
        else:
            parts = zip(frames, numbers, strict=True)
            rows = np.concatenate(
                [np.empty(0, np.int64), *(Table(one, rows=at).row_numbers for one, at in parts)]
            )
        files = self.head.files
        if files:
            places = np.array([placed.file for placed, *_ in runs], np.int32)
            files = Levels(places.repeat(list(map(len, frames))), files.names)
        return replace(self.head, frame=frame.select(pl.selectors.by_name(columns)), rows=rows, files=files)

    def _grouped(self, loads: list[Load], key: str, groups: int) -> list[Load]:
        """Hash-partitions the rows on disk by their key, in one pass however many there are."""
        spill = Spill()

        def partition(load: Load) -> dict[str | None, Callable[[], pl.DataFrame]]:
            table = load()
            marks = {ROW: table.row_numbers, **({_FILE: table.files.codes} if table.files else {})}
            frame = pl.DataFrame(table.frame.to_dict() | marks).rechunk()
            parts = Levels(partition_keys(table, key) % groups, tuple(map(str, range(groups)))).members()
            return {group: partial(spill.keep(frame[rows]), frame.columns) for group, rows in parts}

        def collect(group: str | None) -> Table:
            frame = pl.concat([parts[group]() for parts in spilled if group in parts], rechunk=True)
            files = self.head.files and Levels(frame.drop_in_place(_FILE).to_numpy(), self.head.files.names)
            return replace(self.head, rows=frame.drop_in_place(ROW).to_numpy(), frame=frame, files=files)

        spilled = list(track(in_threads(partition, loads), "data.large.grouping", len(loads)))
        return [partial(collect, group) for group in dict.fromkeys(chain(*spilled))]
