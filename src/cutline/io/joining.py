"""Labels from a second table, joined to the data on an ID."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.headers import describe, matches, shorten
from cutline.io.table import Table
from cutline.schema.result import Joined
from cutline.stats.arrays import Ints


@dataclass(frozen=True, eq=False)
class LabelIndex:
    """One label for each ID, in order of ID. It travels to Spark's executors."""

    ids: Ints
    table: Table  # the labels as they were read, row for row
    repeated: int
    role: str
    id_column: str  # in the data
    column: str  # the name that the labels take in the data
    joined: Joined | None = None  # once the matches are counted

    def places(self, table: Table) -> Ints:
        """Where each row's label is in this index, or -1."""
        ids = table.ids(self.id_column)
        if not len(self.ids):
            return np.full(len(ids), -1)
        order, places = np.argsort(ids), np.empty(len(ids), np.intp)  # sorted queries stay in the cache
        places[order] = np.minimum(self.ids.searchsorted(ids[order]), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, places, -1)

    def count_matches(self, table: Table) -> Ints:
        """How many rows each label goes to."""
        return np.bincount(self.places(table) + 1, minlength=len(self.ids) + 1)[1:].astype(np.int32)

    def join(self, table: Table) -> Table:
        """Adds the labels, with null for a row that has none."""
        places = pl.Series(self.places(table))
        labels = self.table.frame.to_series().gather(places.set(places < 0, None))
        frame = table.frame.with_columns(labels.alias(self.column))
        return replace(table, frame=frame, roles=table.roles | {self.role: self.column}, labels=self)


class LabelFile:
    """`table` has the roles `id` and `label`. `data` has the role `id`, and is to get `role`."""

    def __init__(self, table: Table, role: str, data: Table) -> None:
        self._table, self._id, self._data = table, table.roles["id"], describe(data.name)
        label = table.roles["label"]
        codes = table.classes(label).codes
        table.refuse(self._id, table.missing(self._id) & (codes >= 0), "data.join.no_id")
        rows = np.flatnonzero(codes >= 0)
        ids, first, place = np.unique(table.ids(self._id)[rows], return_index=True, return_inverse=True)
        self._rows = rows[first]
        self._refuse(rows[codes[rows] != codes[self._rows][place]], "data.join.two_labels")
        # They replace a column of the same name, unless it has another role.
        column = next(iter(matches(label, data.columns)), label)
        column = f"{column} ({role})" if column in data.roles.values() else column
        labels = replace(table, frame=table.column(label).to_frame(label))[self._rows]
        self.index = LabelIndex(ids, labels, len(rows) - len(ids), role, data.roles["id"], column)

    def checked(self, found: Ints) -> LabelIndex:
        """`found` is the index's `count_matches` over the whole data."""
        self._refuse(self._rows[found > 1], "data.join.shared_id", data=self._data)
        if len(found) and not found.any():
            value = shorten(self._table.column(self._id)[int(self._rows.min())])
            place = self._table.place(self._id)
            raise InputError("data.join.no_match", place=place, data=self._data, value=value)
        unknown = int(np.count_nonzero(found == 0))
        return replace(self.index, joined=Joined(self._table.name, len(found), self.index.repeated, unknown))

    def _refuse(self, rows: Ints, key: str, **values: str) -> None:
        bad = np.zeros(len(self._table), np.bool_)
        bad[rows] = True
        self._table.refuse(self._id, bad, key, **values)
