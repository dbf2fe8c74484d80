"""Labels that may not have arrived: a column with gaps."""

from dataclasses import replace

import numpy as np
import polars as pl

from cutline.core.arrays import Bools
from cutline.core.labels import Classes, same_label
from cutline.data.binary.labels import read_predictions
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
