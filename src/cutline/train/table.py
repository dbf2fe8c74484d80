"""The table of `train`, validated."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.binary import validate
from cutline.io.gaps import complete_rows
from cutline.io.headers import require_matches
from cutline.io.opening import open_table
from cutline.io.repeats import repeats_among_features
from cutline.io.roles import Data, Reading, Roles, group_roles, numeric_costs
from cutline.io.streaming.batches import STREAM_ABOVE, are_large
from cutline.io.table import Table
from cutline.schema.formats import Formats
from cutline.stats.arrays import Floats, Values
from cutline.stats.rows import Cases, Levels
from cutline.train.features import with_parsed_numbers

MOST_CLASSES = 50
ROLES = ("label", "weight", "time", "entity", "fp_cost", "fn_cost", "tier")


@dataclass(frozen=True)
class Labelled:
    """The rows that count. With two classes, the second is the positive one."""

    table: Table
    roles: Roles  # by name
    labels: Levels
    cases: Cases
    order: Values  # the times, or the numbers of a time column that holds no dates
    dropped: int
    formats: Formats  # how the parsed columns were written

    @property
    def weight(self) -> Floats:
        weight = self.cases.weight
        return np.ones(len(self.table)) if weight is None else weight / weight.mean()


def read_labelled(data: Data, roles: Roles, reading: Reading) -> Labelled:
    if isinstance(data, str | os.PathLike) and reading.spark is None and are_large(os.fspath(data)):
        raise InputError("train.error.too_large", most=STREAM_ABOVE)
    costs = numeric_costs(roles)
    wanted = {role: getattr(roles, role) for role in ROLES if role not in costs}
    table = open_table(data, wanted | group_roles(roles.by, roles.by_values), reading)
    require_matches(roles.mentioned, table.columns, table.name)
    roles = replace(roles, by=tuple(map(table.group_column, roles.by)), by_values={}, mentioned=())
    if len(table) * len(table.columns) > STREAM_ABOVE:
        raise InputError("train.error.too_large", most=STREAM_ABOVE)
    if reading.missing:  # the parts are read again as bare frames
        table = replace(table, frame=pl.DataFrame({name: table.column(name) for name in table.columns}))
    if "label" not in table.roles:
        raise InputError("data.column.no_label")
    if not roles.weights_are_counts and (repeats := repeats_among_features(table)):
        table = replace(table, roles=table.roles | {"entity": repeats.column}, repeats=repeats)
    named: dict[str, Any] = {role: table.roles.get(role, costs.get(role)) for role in ROLES}
    label, order = named["label"], _order(table, named["time"])
    if order is not None and order.dtype.kind != "M":
        table, named["time"] = replace(table, roles=table.roles | {"order": named["time"]}), None
    if table.column(label).head(10_000).n_unique() > 2 * MOST_CLASSES:
        raise InputError("train.error.many_classes", place=table.place(label), most=MOST_CLASSES)
    labels = table.classes(label)
    if len(labels.names) > MOST_CLASSES:
        raise InputError("train.error.many_classes", place=table.place(label), most=MOST_CLASSES)

    # The other roles are validated as for `check`. Several classes stand in as the first against the rest.
    several = len(labels.names) > 2
    stand_ins = {"<score>": pl.zeros(len(table), eager=True), "<first>": pl.Series(labels.codes == 0)}
    columns = {role: name for role, name in table.roles.items() if named.get(role) is not None}
    columns |= {"score": "<score>"} | ({"label": "<first>"} if several else {})
    view = replace(table, frame=table.frame.with_columns(**stand_ins), roles=columns)
    valid = validate(view, replace(roles, positive=None) if several else roles, costs)
    gaps = {"label": labels.codes < 0, "time": None if order is None else np.isnan(order)}
    complete, _ = complete_rows(table, gaps)
    counted = np.arange(len(table)) if valid.kept is None else np.flatnonzero(valid.kept)
    keep = np.ones(len(counted), np.bool_) if complete is None else complete[counted]
    cases, rows = valid.cases[keep], counted[keep]
    if not several:
        labels = Levels(cases.positive.astype(np.int64), (valid.classes.negative, valid.classes.positive))

    numbers = [name for role in ("weight", "fp_cost", "fn_cost", "tier") if (name := table.roles.get(role))]
    frame = with_parsed_numbers(table, numbers)
    if named["time"]:
        frame = frame.with_columns(pl.Series(named["time"], order))
    return Labelled(
        replace(table, frame=frame)[rows],
        replace(roles, **named),
        labels[rows] if several else labels,
        cases,
        None if order is None else order[rows],
        valid.dropped + int(np.count_nonzero(~keep)),
        valid.formats,
    )


def _order(table: Table, name: str | None) -> Values:
    """Numbers that are no dates, such as a step counter, still put the rows in order."""
    if name is None:
        return None
    try:
        return table.times(name)
    except InputError:
        if table.holds(name) != "numbers":
            raise
        return table.numbers(name).astype(np.float64)
