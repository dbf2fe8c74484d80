"""From a table to the validated cases of a binary problem."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from cutline.core.arrays import Bools, Floats
from cutline.core.cases import Cases, Levels
from cutline.core.errors import InputError
from cutline.core.labels import MISSING, NO, YES, Classes, fold, pick_classes, same_label
from cutline.data.categories import level_name, parse_levels, zeros_and_ones
from cutline.data.clues import MOST_VALUES
from cutline.data.headers import describe
from cutline.data.roles import Roles
from cutline.data.table import Table


@dataclass(frozen=True)
class Validated:
    cases: Cases
    classes: Classes
    kept: Bools | None  # which of the table's rows became cases, unless all did
    dropped: int  # for a missing value


def validate(
    table: Table, roles: Roles, costs: Mapping[str, float], *, one_class_ok: bool = False
) -> Validated:
    """Reads the columns in `table.roles`. `costs` holds the costs that are one number for all rows."""
    column = table.roles
    positive, classes, unlabelled = _labels(table, roles.positive, one_class_ok)
    scored = "score" if "score" in column else "predicted"
    score = table.numbers(column["score"]) if scored == "score" else _predictions(table, classes)
    numbers = {
        role: table.numbers(column[role])
        for role in ("weight", "fp_cost", "fn_cost", "tier")
        if role in column
    }
    time = table.times(column["time"]) if "time" in column else None

    gaps = {"label": unlabelled, scored: _gaps(table, scored, score)}
    for role, values in numbers.items():
        gaps[role] = _gaps(table, role, values)
        if role != "tier":
            numbers[role] = values.astype(np.float64, copy=False)
            table.refuse(column[role], values < 0, "data.cell.negative", role=role)
    for role, applies in (("fp_cost", False), ("fn_cost", True)):
        if (blank := gaps.get(role)) is not None:
            numbers[role], gaps[role] = np.where(blank, 0.0, numbers[role]), blank & (positive == applies)
    gaps["time"] = None if time is None else np.isnat(time)
    kept, dropped = _keep(table, gaps, numbers.get("weight"))

    cases = Cases(
        positive,
        score,
        weight=numbers.get("weight"),
        weights_are_counts=roles.weights_are_counts,
        entity=table.ids(column["entity"]) if "entity" in column else None,
        time=time,
        fp_cost=numbers.get("fp_cost", costs.get("fp_cost")),
        fn_cost=numbers.get("fn_cost", costs.get("fn_cost")),
        tier=numbers.get("tier"),
        groups={table.resolve(name): table.levels(name) for name in roles.by},
    )
    valid = Validated(cases if kept is None else cases[kept], classes, kept, dropped)
    if kept is not None and not table.whole:
        check_left(
            table, classes, len(valid.cases), int(np.count_nonzero(valid.cases.positive)), one_class_ok
        )
    return valid


def check_left(table: Table, classes: Classes, rows: int, positives: int, one_class_ok: bool) -> None:
    """Whether enough is left of the whole data, once rows have been left out."""
    if not rows:
        raise InputError("data.file.none_left", source=describe(table.name))
    if not one_class_ok and positives in (0, rows):
        left = classes.positive if positives else classes.negative
        raise InputError("data.label.one_left", place=table.place(table.roles["label"]), name=left)


def _labels(table: Table, positive: object, one_class_ok: bool) -> tuple[Bools, Classes, Bools | None]:
    """The positives, the classes' names, and the rows with no label."""
    name = table.roles["label"]
    if two := _two_labels(table, name):
        rows, counts = two
        classes = pick_classes(counts, positive, table.place(name))
        return rows if classes.positive == next(iter(counts)) else ~rows, classes, None
    seen = table.value_counts(name)
    if table.whole and len(seen) > MOST_VALUES:
        raise InputError("data.large.many_labels", place=table.place(name), most=MOST_VALUES)
    levels, counts = parse_levels(table.column(name), MISSING, seen), _class_sizes(seen)
    missing = levels.codes < 0
    if not table.reading.drop_missing or not levels.names:
        table.refuse(name, missing, "data.cell.missing", role="label")
    if len(counts) == 3:
        rarest, *others = sorted(counts, key=counts.__getitem__)
        few = max(int(seen["count"].sum()) / 100, 1)
        if counts[rarest] <= few < counts[others[0]]:  # more likely a slip than a class
            table.refuse(name, _rows_of(levels, rarest), "data.label.third", others=others)
    classes = pick_classes(counts, positive, table.place(name), one_class_ok=one_class_ok)
    return _rows_of(levels, classes.positive), classes, missing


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
    if len({fold(marked), fold(other)} - MISSING) < 2:
        return None
    return rows, {level_name(marked): size, level_name(other): rest}


def _not_the_first(column: pl.Series) -> Bools | None:
    """The rows that differ from the first, provided that they are all alike."""
    rows: Bools = (column != column[0]).to_numpy()
    return rows if (column == column[int(rows.argmax())]).sum() == np.count_nonzero(rows) else None


def _class_sizes(seen: pl.DataFrame) -> dict[str, int]:
    levels = parse_levels(seen["value"], MISSING, seen)
    sizes = np.bincount(levels.codes + 1, seen["count"].to_numpy(), len(levels.names) + 1)[1:]
    return dict(zip(levels.names, sizes.astype(np.int64).tolist(), strict=True))


def _rows_of(levels: Levels, name: str) -> Bools:
    return np.equal(levels.codes, levels.names.index(name) if name in levels.names else len(levels.names))


def _predictions(table: Table, classes: Classes) -> Floats:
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


def _gaps(table: Table, role: str, values: Floats) -> Bools | None:
    """The rows with no value, if there are any. An infinite value is an error."""
    if np.isfinite(values).all():
        return None
    table.refuse(table.roles[role], np.isinf(values), "data.cell.infinite", role=role)
    return np.isnan(values)


def _keep(table: Table, gaps: Mapping[str, Bools | None], weight: Floats | None) -> tuple[Bools | None, int]:
    """The rows that count, unless all do, and how many were dropped for a missing value."""
    found = {role: rows for role, rows in gaps.items() if rows is not None and rows.any()}
    if not found and (weight is None or weight.all()):
        return None, 0
    counted = np.ones(len(table), np.bool_) if weight is None else weight != 0
    kept = counted.copy()
    for role, rows in found.items():
        if not table.reading.drop_missing:
            table.refuse(table.roles[role], rows & counted, "data.cell.missing", role=role)
        kept &= ~rows
    return kept, int(np.count_nonzero(counted) - np.count_nonzero(kept))
