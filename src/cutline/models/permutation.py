"""Permutes feature columns and scores the rows again, asking the model as little as it can."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from typing import Any, Protocol

import numpy as np
import polars as pl

from cutline.io.cells.categories import as_text
from cutline.io.threads import in_threads, on_all_cores
from cutline.models.frame import Frame
from cutline.models.jackknife import BLOCKS, JackknifeBlocks
from cutline.progress import track
from cutline.stats.arrays import Bools, Floats, Ints, ratio, sort_with_order

BATCH_CELLS = 2_000_000  # scored in one call, since a pipeline's overhead is for each call
PROBE_ROWS = 200  # a function that ranks its rows gives itself away on few
ENOUGH_POSITIVES = 2000  # beyond these, each repeat takes a fresh sample of the positives too
# The negatives are cut at these ranks, for each positive. A shuffle seldom lifts the low ones to the top.
STRATUM_EDGES = (0.5, 4, 20)
STRATUM_SIZES = (0.5, 0.75, 1.5, 2.25)  # rows scored, for each positive that is
FEWEST_SAMPLED = 500  # of a stratum; fewer would save no time
# A sampled negative stands for at most a thirtieth of the positives. Coarser steps would flatter precision.
POSITIVES_PER_SAMPLED_ROW = 30

STRONG_CORRELATION = 0.8  # of ranks; from here one column can largely stand in for the other
FEWEST_TO_CORRELATE = 30  # rows; on fewer, some pair among many columns is that strong by luck
MOST_TO_CORRELATE = 5000  # rows, which give a correlation a standard error under 0.015


@dataclass(frozen=True)
class RowStratum:
    rows: Ints
    size: int  # how many of them one repeat scores


class Rescorer(Protocol):
    """For a model that can score rows again without reading the columns that stay as they were."""

    @property
    def columns(self) -> Sequence[int]:
        """The places of those that are worth permuting."""

    def __call__(self, columns: Sequence[int], rows: Ints, donors: Ints) -> Any:
        """The outputs of `rows`, with `columns` taken from the `donors`."""


@dataclass(frozen=True)
class ImportanceTask:
    """How a model's outputs are judged: all that differs between two classes and several."""

    metric: str
    predict: Callable[[Frame], Any]
    outputs: Any
    measure: Callable[[Ints, Any, JackknifeBlocks], Floats]  # the metric of some rows, given their outputs
    sign: int  # -1 where less is better
    strata: list[RowStratum]
    quality: float
    weight: Floats | None = None
    entity: Ints | None = None
    threshold: float | None = None
    missed: Ints | None = None  # `None` with several classes, which get no SHAP values
    scores: Floats | None = None
    rescorer: Rescorer | None = None


@dataclass(frozen=True)
class ColumnRanks:
    keys: Sequence[Floats]  # of each row, in the order of the values; NaN is missing
    levels: Sequence[Floats]  # the distinct keys, rising
    ordered: list[int]  # the places of the columns whose order means something

    @staticmethod
    def of(frame: Frame) -> "ColumnRanks":
        columns = [frame.column(place) for place in range(len(frame.names))]
        ordered = [
            place
            for place, column in enumerate(columns)
            if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean
        ]
        plain = [column if place in ordered else as_text(column) for place, column in enumerate(columns)]
        keys, levels = zip(*on_all_cores(_keys_and_levels, plain, len(frame)), strict=True)
        return ColumnRanks(keys, levels, ordered)

    def differ(self, place: int, rows: Ints, others: Ints) -> Bools:
        bits = self.keys[place].view(np.int64)  # so that a missing value equals another
        found: Bools = bits.take(rows) != bits.take(others)
        return found

    def distinct(self, place: int) -> int:
        return len(self.levels[place])

    def correlated(self, groups: Sequence[Sequence[int]], rng: np.random.Generator) -> list[list[int]]:
        """Sets of strongly correlated columns, unless one of the `groups` already holds the whole set."""
        rows = len(self.keys[0])
        if rows < FEWEST_TO_CORRELATE or len(self.ordered) < 2:
            return []
        sample = rng.choice(rows, min(rows, MOST_TO_CORRELATE), replace=False)
        ranks = np.array([self._ranks(place, sample) for place in self.ordered], dtype=np.float64)
        present = ranks > 0
        means = np.nan_to_num(ratio(ranks.sum(axis=1), present.sum(axis=1)))
        ranks = (ranks - means[:, None]) * present
        products = ranks @ ranks.T
        strong = products**2 > STRONG_CORRELATION**2 * np.outer(np.diag(products), np.diag(products))
        sets = {place: {place} for place in self.ordered}
        for one, other in np.argwhere(np.triu(strong, 1)):
            joined = sets[self.ordered[one]] | sets[self.ordered[other]]
            sets |= dict.fromkeys(joined, joined)
        distinct = sorted({tuple(sorted(places)) for places in sets.values() if len(places) > 1})
        return [list(one) for one in distinct if not any(set(one) <= set(group) for group in groups)]

    def _ranks(self, place: int, rows: Ints) -> Ints:
        """Among the distinct values, from 1; 0 is missing."""
        keys, ranks = self.keys[place][rows], np.zeros(len(rows), np.intp)
        rising = np.argsort(keys)[: np.count_nonzero(~np.isnan(keys))]  # which are found faster
        ranks[rising] = self.levels[place].searchsorted(keys[rising]) + 1
        return ranks


def _keys_and_levels(column: pl.Series) -> tuple[Floats, Floats]:
    """Floats are their own keys, since sorting them is many times faster than ranking them."""
    keys = (column if column.dtype.is_float() else column.rank("dense")).cast(pl.Float64).to_numpy()
    ordered = np.sort(keys)[: len(keys) - column.null_count()]
    return keys, np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def metric_drops(
    frame: Frame,
    task: ImportanceTask,
    columns: ColumnRanks,
    groups: list[list[int]],
    repeats: int,
    rng: np.random.Generator,
) -> Floats:
    """By group: the mean loss over the repeats, on all rows and then without each block."""
    is_rowwise = task.rescorer is not None or scores_rows_alone(task.predict, frame, task.outputs)
    strata = task.strata if is_rowwise else [RowStratum(np.arange(len(frame)), len(frame))]
    draws = draw_permutations(strata, task.weight, task.entity, repeats, rng)
    before = [task.measure(draw.rows, task.outputs[draw.rows], draw.blocks) for draw in draws]
    shuffled: Iterator[Any]
    if task.rescorer:
        shuffled = (task.rescorer(one, draw.rows, draw.donors) for one in groups for draw in draws)
    elif is_rowwise:
        shuffled = shuffled_outputs(task.predict, frame, task.outputs, columns, groups, draws)
    else:
        tables = (frame.take(draw.rows, dict.fromkeys(one, draw.donors)) for one in groups for draw in draws)
        shuffled = map(task.predict, tables)
    after = [
        task.measure(draw.rows, outputs, draw.blocks)
        for outputs, draw in zip(
            track(shuffled, "importance.progress", len(groups) * repeats), draws * len(groups), strict=True
        )
    ]
    drops: Floats = task.sign * (before - np.reshape(after, (len(groups), repeats, -1))).mean(axis=1) + 0.0
    return drops


@dataclass(frozen=True)
class Permutation:
    """One repeat: its rows, the row that lends each its values, and their blocks and weights."""

    rows: Ints
    donors: Ints
    blocks: JackknifeBlocks


def strata_of(positive: Bools, score: Floats) -> list[RowStratum]:
    """Our own design of a stratified sample. Positives and the highest negatives decide every metric."""
    positives, negatives = np.flatnonzero(positive), np.flatnonzero(~positive)
    kept = min(len(positives), max(ENOUGH_POSITIVES, len(positives) // 4))
    ranked = negatives[sort_with_order(score[negatives])[1][::-1]]
    parts = np.split(ranked, [int(edge * len(positives)) for edge in STRATUM_EDGES])
    return [RowStratum(positives, kept)] + [
        RowStratum(rows, max(int(size * kept), len(rows) * POSITIVES_PER_SAMPLED_ROW // kept, FEWEST_SAMPLED))
        for rows, size in zip(parts, STRATUM_SIZES, strict=True)
    ]


def draw_permutations(
    strata: Sequence[RowStratum],
    weight: Floats | None,
    entity: Ints | None,
    repeats: int,
    rng: np.random.Generator,
) -> list[Permutation]:
    """Our own scheme: rows swap values only within a block, so that jackknife blocks stay independent."""
    total = sum(len(stratum.rows) for stratum in strata)
    unit = np.arange(total) if entity is None else np.unique(entity, return_inverse=True)[1]
    units = int(unit.max()) + 1
    count = max(min(BLOCKS, units // 4), 2)
    block = (rng.permutation(units) % count)[unit]
    order = rng.permutation(total)
    order = order[np.argsort(block[order].astype(np.int8), kind="stable")]
    sizes, position = np.bincount(block, minlength=count), np.empty(total, np.intp)
    starts, position[order] = np.cumsum(sizes) - sizes, np.arange(total)

    def draw() -> Permutation:
        parts = [(_sample(stratum, rng), len(stratum.rows)) for stratum in strata if len(stratum.rows)]
        rows = np.concatenate([part for part, _ in parts])
        design_weight = np.concatenate([np.full(len(part), whole / len(part)) for part, whole in parts])
        own, offset = block[rows], rng.integers(1, np.maximum(sizes, 2))
        donors = order[starts[own] + (position[rows] - starts[own] + offset[own]) % sizes[own]]
        return Permutation(
            rows, donors, JackknifeBlocks(own, design_weight * (1 if weight is None else weight[rows]), count)
        )

    return [draw() for _ in range(repeats)]


def _sample(stratum: RowStratum, rng: np.random.Generator) -> Ints:
    if stratum.size >= len(stratum.rows):
        return stratum.rows
    return np.sort(rng.choice(stratum.rows, stratum.size, replace=False, shuffle=False))


@dataclass(frozen=True)
class _Job:
    columns: Sequence[int]
    draw: Permutation
    changed: Ints  # the places in the draw whose donor has another value

    @staticmethod
    def of(columns: Sequence[int], draw: Permutation, ranks: ColumnRanks) -> "_Job":
        differs = np.any([ranks.differ(place, draw.rows, draw.donors) for place in columns], axis=0)
        return _Job(columns, draw, np.flatnonzero(differs))


def scores_rows_alone(predict: Callable[[Frame], Any], frame: Frame, outputs: Any) -> bool:
    """Whether a row's output is the same among other rows. It is not, where a function ranks them."""
    rows = np.random.default_rng(0).permutation(len(frame))[: min(len(frame) // 2 + 1, PROBE_ROWS)]
    return bool(np.allclose(predict(frame.take(rows)), outputs[rows], rtol=1e-4, atol=1e-6))


def shuffled_outputs(
    predict: Callable[[Frame], Any],
    frame: Frame,
    outputs: Any,
    ranks: ColumnRanks,
    groups: Sequence[Sequence[int]],
    draws: Sequence[Permutation],
) -> Iterator[Any]:
    """For each group and then each draw, the model's outputs. Only the caller's thread calls the model."""
    jobs = (_Job.of(columns, draw, ranks) for columns in groups for draw in draws)
    size = math.ceil(BATCH_CELLS / (len(draws[0].rows) * len(frame.names)))
    batches = iter(lambda: list(islice(jobs, size)), [])
    for batch, table in in_threads(lambda batch: (batch, _shuffled_table(batch, frame)), batches, most=1):
        fresh = predict(table) if len(table) else outputs[:0]
        for job, span in zip(batch, _spans(batch), strict=True):
            mixed = outputs[job.draw.rows]
            mixed[job.changed] = fresh[span]
            yield mixed


def _spans(batch: list[_Job]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate((len(job.changed) for job in batch), initial=0))]


def _shuffled_table(batch: list[_Job], frame: Frame) -> Frame:
    rows = np.concatenate([job.draw.rows[job.changed] for job in batch])
    donors = {place: rows.copy() for place in {place for job in batch for place in job.columns}}
    for job, span in zip(batch, _spans(batch), strict=True):
        for place in job.columns:
            donors[place][span] = job.draw.donors[job.changed]
    return frame.take(rows, donors)
