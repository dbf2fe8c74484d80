"""Labels that may not have arrived: in a column with gaps, or in a second file that is joined on an ID."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cutline.core.arrays import Bools, Ints
from cutline.core.errors import InputError
from cutline.core.labels import Classes, same_label
from cutline.data.binary.labels import read_predictions
from cutline.data.headers import describe
from cutline.data.refusal import RowError
from cutline.data.table import Table


def read_labels(table: Table, name: str, classes: Classes) -> tuple[Bools, Bools]:
    """The rows that are known to be positive, and those whose label is known at all."""
    column = table.column(name)
    is_plain = column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean
    if is_plain and same_label(classes.positive, 1) and same_label(classes.negative, 0):
        positive, negative = (column.eq_missing(value).to_numpy() for value in (True, False))
        if ((known := positive | negative) | table.missing(name)).all():
            return positive, known
    try:
        read = read_predictions(replace(table, roles={"predicted": name}), classes)
    except RowError as error:
        values = {"labels": [one for one in (classes.positive, classes.negative) if one]}
        raise RowError(replace(error.rows, key="monitor.error.label", values=values)) from None
    return read == 1, ~np.isnan(read)


@dataclass(frozen=True)
class LabelIndex:
    """One label for each ID, in order of ID. It travels to Spark's executors."""

    ids: Ints
    positive: Bools

    def look_up(self, ids: Ints) -> tuple[Bools, Bools, Ints]:
        """As `read_labels`, and then the place in this index of each known label."""
        if not len(self.ids):
            return np.zeros(len(ids), np.bool_), np.zeros(len(ids), np.bool_), np.zeros(0, np.intp)
        order, places = np.argsort(ids), np.empty(len(ids), np.intp)  # sorted queries stay in the cache
        places[order] = np.minimum(self.ids.searchsorted(ids[order]), len(self.ids) - 1)
        known = self.ids[places] == ids
        return known & self.positive[places], known, places[known]


@dataclass(frozen=True)
class Joined:
    """How a file of labels met the live rows."""

    name: str
    labels: int
    repeated: int  # rows that say again what an earlier row said
    unknown: int  # IDs that no live row has


class LabelFile:
    """`table` has the roles `id` and `label`."""

    def __init__(self, table: Table, classes: Classes) -> None:
        self._table, self._id = table, table.roles["id"]
        positive, known = read_labels(table, table.roles["label"], classes)
        table.refuse(self._id, table.missing(self._id) & known, "monitor.error.no_id")
        ids, rows = table.ids(self._id), np.flatnonzero(known)
        distinct, first, place = np.unique(ids[rows], return_index=True, return_inverse=True)
        self._rows, self._repeated = rows[first], len(rows) - len(first)
        self.index = LabelIndex(distinct, positive[self._rows])
        self._refuse(rows[positive[rows] != self.index.positive[place]], "monitor.error.two_labels")

    def joined(self, matches: Ints, live: str) -> Joined:
        """`matches` counts the live rows that each label went to."""
        self._refuse(self._rows[matches > 1], "monitor.error.shared_id", live=describe(live))
        if len(matches) and not matches.any():
            value = self._table.column(self._id)[int(self._rows.min())]
            place = self._table.place(self._id)
            raise InputError("monitor.error.no_match", place=place, live=describe(live), value=value)
        return Joined(self._table.name, len(matches), self._repeated, int(np.count_nonzero(matches == 0)))

    def _refuse(self, rows: Ints, key: str, **values: str) -> None:
        bad = np.zeros(len(self._table), np.bool_)
        bad[rows] = True
        self._table.refuse(self._id, bad, key, **values)
