"""Columns of two classes: the labels, and hard predictions."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cutline.core.arrays import Bools, Floats
from cutline.core.cases import Levels
from cutline.core.errors import InputError
from cutline.core.labels import NO, YES, Classes, fold, missing_labels, pick_classes, same_label
from cutline.data.cells.categories import level_name, parse_levels, zeros_and_ones
from cutline.data.cells.clues import MOST_VALUES
from cutline.data.table import Table


class Labels(NamedTuple):
    positive: Bools
    classes: Classes
    missing: Bools | None = None
    merges_case: bool = False


def read_two_classes(table: Table, positive: object, one_class_ok: bool) -> Labels:
    name = table.roles["label"]
    if two := _two_labels(table, name):
        rows, counts = two
        classes = pick_classes(counts, positive, table.place(name))
        return Labels(rows if classes.positive == next(iter(counts)) else ~rows, classes)
    seen = table.value_counts(name)
    if table.whole and len(seen) > MOST_VALUES:
        raise InputError("data.large.many_labels", place=table.place(name), most=MOST_VALUES)
    levels, counts = table.classes(name), _class_sizes(seen)
    missing = levels.codes < 0
    if not table.reading.drop_missing or not levels.names:
        table.refuse(name, missing, "data.cell.missing", role="label")
    if len(counts) == 3:
        rarest, *others = sorted(counts, key=counts.__getitem__)
        few = max(int(seen["count"].sum()) / 100, 1)
        if counts[rarest] <= few < counts[others[0]]:  # more likely a slip than a class
            table.refuse(name, _rows_of(levels, rarest), "data.label.third", others=others)
    classes = pick_classes(counts, positive, table.place(name), one_class_ok=one_class_ok)
    return Labels(_rows_of(levels, classes.positive), classes, missing, levels.merges_case)


def _two_labels(table: Table, name: str) -> tuple[Bools, dict[str, int]] | None:
    """The short way for a full column of two spellings: the rows of the first, and the size of each."""
    column = table.column(name)
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    if column.has_nulls() or not (is_text or column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return None
    if table.whole:
        seen = table.value_counts(name).sort("value", descending=True)
        if len(seen) != 2 or seen["value"].has_nulls():
            return None
        (marked, size), (other, rest) = seen.rows()
        rows = (column == marked).to_numpy()
    else:
        found = _not_the_first(column) if is_text else zeros_and_ones(column)
        if found is None:
            return None
        rows, size = found, int(np.count_nonzero(found))
        marked, other, rest = column[int(rows.argmax())], column[int(rows.argmin())], len(rows) - size
    keys = {fold(marked), fold(other)}
    if len(keys - missing_labels(keys)) < 2:
        return None
    return rows, {level_name(marked): size, level_name(other): rest}


def _not_the_first(column: pl.Series) -> Bools | None:
    """The rows that differ from the first, provided that they are all alike."""
    rows: Bools = (column != column[0]).to_numpy()
    return rows if (column == column[int(rows.argmax())]).sum() == np.count_nonzero(rows) else None


def _class_sizes(seen: pl.DataFrame) -> dict[str, int]:
    levels = parse_levels(seen["value"], seen, labels=True)
    sizes = np.bincount(levels.codes + 1, seen["count"].to_numpy(), len(levels.names) + 1)[1:]
    return dict(zip(levels.names, sizes.astype(np.int64).tolist(), strict=True))


def _rows_of(levels: Levels, name: str) -> Bools:
    return np.equal(levels.codes, levels.names.index(name) if name in levels.names else len(levels.names))


def read_predictions(table: Table, classes: Classes) -> Floats:
    """Hard predictions as scores: 1 for the positive class, 0 for the other, NaN where missing."""
    name = table.roles["predicted"]
    levels = table.classes(name)
    # 1 and 0 mean flagged and not, unless the labels use such words the other way round.
    # -1 is left out: outlier detectors write it for the rows that they flag.
    words = fold(classes.positive) not in NO and fold(classes.negative) not in YES
    scores = {}
    for value in levels.names:
        if same_label(value, classes.positive) or (words and fold(value) in YES):
            scores[value] = 1.0
        elif same_label(value, classes.negative) or (words and fold(value) in NO - {"-1"}):
            scores[value] = 0.0
    unknown = [value for value in levels.names if value not in scores]
    if len(unknown) == 1 and not classes.negative and 0.0 not in scores.values():
        scores[unknown.pop()] = 0.0
    bad = np.array([value not in scores for value in levels.names] + [False])[levels.codes]
    table.refuse(name, bad, "data.cell.not_prediction", labels=[classes.positive, classes.negative])
    return np.array([scores[value] for value in levels.names] + [np.nan])[levels.codes]
