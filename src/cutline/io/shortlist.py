"""A few rows kept out of many, the same ones however the rows arrive in batches."""

import os
import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutline.io.cells.categories import as_text
from cutline.io.dataset import Batch
from cutline.io.table import Table
from cutline.stats.arrays import Bools, Floats, mix_bits
from cutline.stats.rows import Cases


@dataclass(frozen=True)
class SourceRow:
    file: str  # empty unless there are several
    number: int
    positive: bool
    cells: dict[str, str]
    weight: float | None = None


@dataclass(frozen=True)
class Shortlist:
    """The `size` rows with the smallest keys, out of `among`."""

    size: int
    among: int
    keyed: list[tuple[float, SourceRow]]

    @classmethod
    def of(cls, batch: Batch[Cases], eligible: Bools, keys: Floats, size: int) -> Self:
        places = np.flatnonzero(eligible)
        among, keys = len(places), keys[places]
        if among > size:
            near = keys <= np.partition(keys, size)[size]
            places, keys = places[near], keys[near]
        order = np.argsort(keys, kind="stable")[:size]
        table = batch.table[places[order]]
        columns = [as_text(table.column(name)).fill_null("").to_list() for name in table.columns]
        files = [table.files.names[code] for code in table.files.codes] if table.files else [""] * len(order)
        labels = batch.cases.positive[places[order]].tolist()
        weights = (
            [None] * len(order) if batch.cases.weight is None else batch.cases.weight[places[order]].tolist()
        )
        rows = [
            SourceRow(file, number, positive, dict(zip(table.columns, cells, strict=True)), weight)
            for file, number, positive, weight, *cells in zip(
                files, table.row_numbers.tolist(), labels, weights, *columns, strict=True
            )
        ]
        return cls(size, among, list(zip(keys[order].tolist(), rows, strict=True)))

    def __add__(self, other: Self) -> Self:
        keyed = sorted(self.keyed + other.keyed, key=lambda one: (one[0], one[1].file, one[1].number))
        return replace(self, among=self.among + other.among, keyed=keyed[: self.size])


def uniform_draws(table: Table, seed: int) -> Floats:
    """A random number in [0, 1) for each row, which depends only on its file and number.

    It is the output of SplitMix64 (Steele, Lea and Flood 2014, OOPSLA).
    """
    bits = table.row_numbers.astype(np.uint64) + np.uint64(seed << 40)
    if table.files:
        salts = [zlib.crc32(os.fsencode(name)) << 32 for name in table.files.names]
        bits += np.array(salts, dtype=np.uint64)[table.files.codes]
    bits *= np.uint64(0x9E3779B97F4A7C15)
    mix_bits(bits, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)))
    return (bits >> np.uint64(11)) / 2.0**53
