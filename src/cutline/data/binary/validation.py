"""From a table to the validated cases of a binary problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cutline.core.arrays import Bools, Floats
from cutline.core.cases import Cases, merging_case
from cutline.core.errors import InputError
from cutline.core.labels import Classes
from cutline.data.binary.labels import Labels, read_predictions, read_two_classes
from cutline.data.cells.formats import Formats
from cutline.data.gaps import gaps_in, kept_rows
from cutline.data.headers import describe
from cutline.data.number_columns import number_format
from cutline.data.roles import Roles
from cutline.data.table import Table
from cutline.data.time_columns import read_times


@dataclass(frozen=True)
class Validated:
    cases: Cases
    classes: Classes
    kept: Bools | None  # which of the table's rows became cases, unless all did
    dropped: int  # for a missing value
    merged_case: tuple[str, ...] = ()  # the columns that write a class or group in several letter cases
    formats: Formats = field(default_factory=Formats)


def validate(
    table: Table,
    roles: Roles,
    costs: Mapping[str, float],
    *,
    one_class_ok: bool = False,
    labels: Labels | None = None,
) -> Validated:
    """Reads the columns in `table.roles`. `costs` holds the costs that are one number for all rows.

    `labels` that are already read take the place of the column of labels.
    """
    column = table.roles
    positive, classes, unlabelled, merges = labels or read_two_classes(table, roles.positive, one_class_ok)
    scored = "score" if "score" in column else "predicted"
    score = table.numbers(column["score"]) if scored == "score" else read_predictions(table, classes)
    _refuse_lost_digits(table, column[scored], score)
    numbers = {
        role: table.numbers(column[role])
        for role in ("weight", "fp_cost", "fn_cost", "tier")
        if role in column
    }
    formats = {
        name: number_format(table, name)
        for role, name in column.items()
        if role in numbers or role.startswith("score")
    }
    time = None
    if "time" in column:
        times, formats[column["time"]] = read_times(table, column["time"])
        time = times.to_numpy()

    gaps = {"label": unlabelled, scored: gaps_in(table, scored, score)}
    for role, values in numbers.items():
        gaps[role] = gaps_in(table, role, values)
        if role != "tier":
            numbers[role] = values.astype(np.float64, copy=False)
            table.refuse(column[role], values < 0, "data.cell.negative", role=role)
    for role, applies in (("fp_cost", False), ("fn_cost", True)):
        if (blank := gaps.get(role)) is not None:
            numbers[role], gaps[role] = np.where(blank, 0.0, numbers[role]), blank & (positive == applies)
    gaps["time"] = None if time is None else np.isnat(time)
    kept, dropped = kept_rows(table, gaps, numbers.get("weight"))

    cases = Cases(
        positive,
        score,
        weight=numbers.get("weight"),
        weights_are_counts=roles.weights_are_counts,
        entity=table.entities(),
        time=time,
        fp_cost=numbers.get("fp_cost", costs.get("fp_cost")),
        fn_cost=numbers.get("fn_cost", costs.get("fn_cost")),
        tier=numbers.get("tier"),
        groups={
            name if name in roles.by_values else table.resolve(name): table.levels(table.group_column(name))
            for name in roles.by
        },
    )
    merged = (*([column["label"]] if merges else []), *merging_case(cases.groups))
    valid = Validated(
        cases if kept is None else cases[kept],
        classes,
        kept,
        dropped,
        merged,
        Formats.of(formats, table.reading.missing),
    )
    if kept is not None and not table.whole:
        check_left(
            table, classes, len(valid.cases), int(np.count_nonzero(valid.cases.positive)), one_class_ok
        )
    return valid


def _refuse_lost_digits(table: Table, name: str, score: Floats) -> None:
    """Floats hold whole numbers up to 2**53. Past that, scores that differ by little would become ties."""
    is_long = len(score) and abs(float(score[0])) > 2**53
    if is_long and len(np.unique(score)) < 0.99 * table.column(name).drop_nulls().n_unique():
        raise InputError("data.column.long_scores", place=table.place(name))


def check_left(table: Table, classes: Classes, rows: int, positives: int, one_class_ok: bool) -> None:
    """Whether enough is left of the whole data, once rows have been left out."""
    if not rows:
        raise InputError("data.file.none_left", source=describe(table.name))
    if not one_class_ok and positives in (0, rows):
        left = classes.positive if positives else classes.negative
        raise InputError("data.label.one_left", place=table.place(table.roles["label"]), name=left)
