"""Tells a sheet of `sample` from other tables, so that its weights are not forgotten. Our own tests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.headers import describe, matches, selected
from cutline.io.roles import Roles
from cutline.io.table import Table
from cutline.language.text import without_guard
from cutline.schema.result import SheetState
from cutline.stats.arrays import Floats

WEIGHT, LABEL = "weight", "label"  # the sheet's third and fourth columns, in every language
DECIMALS = 6  # of a weight; a spreadsheet keeps them all when it saves a CSV file
_TRIED_ROWS = 5_000  # enough to show the steps, and quick beside any evaluation
_ROUNDING = 0.005  # of a weight that a spreadsheet saved with two decimals
_CHANCE = 3  # standard errors by which the weights of a random sample may fall short of its population


def is_sheet(table: Table, scores: Iterable[str]) -> bool:
    """Whether its column `weight` holds sampling weights that depend on one of these columns of scores."""
    if not (found := matches(WEIGHT, table.columns)):
        return False
    some = table[np.arange(0, len(table), len(table) // _TRIED_ROWS + 1)]  # it may have been sorted
    if some.holds(found[0]) != "numbers":
        return False
    weight, names = some.numbers(found[0]), [one for name in scores for one in matches(name, some.columns)]
    if not 1 <= np.fmin.reduce(weight, initial=np.inf) < np.fmax.reduce(weight, initial=0):
        return False
    if _has_layout(table):
        if table.complete and table.columns[1] in names:
            return True
        names.append(table.columns[1])
    columns = (some.numbers(name) for name in names if name != found[0] and some.holds(name) == "numbers")
    # Rows that had labels beforehand weigh 1 wherever they lie.
    return any(
        _is_stepped(weight, one) or _is_stepped(weight[weight > 1], one[weight > 1]) for one in columns
    )


def is_even_sheet(table: Table, scores: Iterable[str]) -> bool:
    """Whether it is laid out as a sheet and gives all rows one weight, as a uniform sample does."""
    if not (_has_layout(table) and table.columns[1] in scores and table.holds(WEIGHT) == "numbers"):
        return False
    weight = table.numbers(WEIGHT)
    return bool(1 < weight.min() == weight.max())


def _has_layout(table: Table) -> bool:
    return table.columns[2:4] == [WEIGHT, LABEL]


def _is_stepped(weight: Floats, score: Floats) -> bool:
    """Whether each weight keeps to its own range of scores. Those of joined sheets overlap a little."""
    steps = pl.DataFrame({"weight": weight, "score": score}).select(
        "weight", low=pl.col("score").rank("min"), high=pl.col("score").rank("max")
    )
    spans = steps.group_by("weight").agg(rows=pl.max("high") - pl.min("low") + 1)["rows"].to_numpy()
    return 2 <= len(spans) <= len(weight) / 3 and spans.sum() <= len(weight) * max(len(spans) / 4, 1)


def stands_for(table: Table, rows: int) -> bool:
    """Whether it has a column `weight` that adds up to about these many more rows."""
    found = matches(WEIGHT, table.columns)
    if not found or len(table) >= rows or table.holds(found[0]) != "numbers":
        return False
    weight = table.numbers(found[0])
    return bool(weight.min() >= 1 and abs(weight.sum() - rows) <= _leeway(weight))


def _leeway(weight: Floats) -> float:
    """From the variance of a Horvitz-Thompson total under Poisson sampling."""
    return float(_CHANCE * np.sqrt(weight @ np.maximum(weight - 1, 0)) + _ROUNDING * len(weight))


def falls_short(weight: Floats, rows: int) -> bool:
    return bool(weight.sum() < rows - _leeway(weight))


def lacks_rows(weight: Floats) -> bool:
    """In our own sheet, the rows of each weight stand for a whole number of rows, until some are lost."""
    values, counts = np.unique(weight, return_counts=True)
    error = np.abs(values * counts - np.round(values * counts))
    return bool((error > counts * rounding_of(values)).any())


def rounding_of(weight: Floats) -> float:
    """How far each may be off. A spreadsheet may have saved them with two decimals."""
    return _ROUNDING if (weight == weight.round(2)).all() else 10.0 ** (1 - DECIMALS)


def is_own_sheet(table: Table) -> bool:
    return _has_layout(table) and is_sheet(table, table.columns[1:2])


def state_as_data(table: Table, rows: int) -> SheetState | None:
    """Of the `rows` that are evaluated, of which `table` may hold only the first."""
    if table.labels and table.labels.weight_column:
        return table.labels.state
    name = table.roles.get("weight")
    if name not in matches(WEIGHT, table.columns) or not is_sheet(table, score_columns_of(table)):
        return None
    return (
        "cut" if _has_layout(table) and len(table) >= rows and lacks_rows(table.numbers(WEIGHT)) else "whole"
    )


def refuse_misweighted(table: Table, roles: Roles) -> None:
    """Without its weights, a sheet overstates recall. Taken as counts, they overstate the evidence."""
    if roles.weights_are_counts and (_sampling_weights(table) % 1).any():
        raise InputError("data.sheet.not_counts")
    if column := forgotten_weights(table, roles.mentioned):
        raise InputError("data.sheet.unweighted", source=describe(table.name), column=column)


def forgotten_weights(table: Table, mentioned: Sequence[str]) -> str | None:
    """A sheet's column of weights, if it has no role and is not among the `mentioned` columns."""
    if "weight" in table.roles or not (found := matches(WEIGHT, table.columns)):
        return None
    is_accounted_for = found[0] in {*table.roles.values(), *selected(mentioned, found)}
    return found[0] if not is_accounted_for and is_sheet(table, score_columns_of(table)) else None


def split_label_weight(table: Table) -> tuple[Table, Floats | None]:
    """Live rows count whether they were sampled or not, so a sample's weights are for its labels alone."""
    if not (column := table.labels and table.labels.weight_column):
        return table, None
    roles = {role: name for role, name in table.roles.items() if name != column}
    return replace(table, roles=roles), table.numbers(column)


def _sampling_weights(table: Table) -> Floats:
    """Those of a sheet, as the data or as its labels."""
    if table.labels and table.labels.weight_column:
        return table.labels.weights
    return (
        table.numbers(WEIGHT) if table.roles.get("weight") == WEIGHT and is_own_sheet(table) else np.zeros(0)
    )


def score_columns_of(table: Table) -> list[str]:
    return [name for role, name in table.roles.items() if role.partition(" ")[0] == "score"]


def unguarded(ids: pl.Series) -> pl.Series:
    """Without the apostrophe that kept an ID such as `-xK3` from becoming a formula."""
    if ids.dtype != pl.String:
        return ids
    guarded = ids.filter(ids.str.contains("'", literal=True)).unique().to_list()
    return ids.replace(guarded, [*map(without_guard, guarded)]) if guarded else ids
