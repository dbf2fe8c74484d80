"""From a table's columns to the numbers that a trained model takes, by rules that are plain data."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.cases import Levels
from cutline.core.class_cases import class_key
from cutline.core.side_columns import Opaque, SideColumn, level_sizes, missing_in
from cutline.data.side_columns import ID_NAME, LARGEST, side_columns
from cutline.data.table import Table, refuses

MOST_LEVELS = 100  # of one column; the rarer ones count as unseen
FEWEST_ROWS = 5  # of a level
MOSTLY = 0.9


@dataclass(frozen=True)
class Feature:
    """A number becomes asinh((x - centre) / scale), or 0 where missing. Each level becomes 0 or 1."""

    column: str
    kind: Literal["number", "category"]
    centre: float = 0
    scale: float = 1
    levels: list[str] = field(default_factory=list)
    marks_missing: bool = False  # whether a further 0 or 1 says so

    @property
    def width(self) -> int:
        return (1 if self.kind == "number" else len(self.levels)) + self.marks_missing

    def read(self, table: Table) -> Floats | Levels:
        """Numbers are cut to single precision, which every file format keeps."""
        if self.kind == "category":
            return table.levels(self.column)
        return np.clip(table.numbers(self.column), -LARGEST, LARGEST).astype(np.float32)

    def fill(self, lines: Floats, values: Floats | Levels) -> None:
        """`lines` are this feature's `width` rows of zeros."""
        if isinstance(values, Levels):
            known = {level: place for place, level in enumerate(self.levels)}
            places = np.array([*(known.get(_key(name), -1) for name in values.names), -1])[values.codes]
            lines[: len(known)] = places == np.arange(len(known))[:, None]
        else:
            lines[0] = np.nan_to_num(np.arcsinh((values.astype(np.float64) - self.centre) / self.scale))
        if self.marks_missing:
            lines[-1] = missing_in(values)


def encode(features: Sequence[Feature], columns: Sequence[Floats | Levels]) -> Floats:
    """One row for each of the columns' rows."""
    ends = np.cumsum([feature.width for feature in features])
    lines = np.zeros((ends[-1], len(missing_in(columns[0]))), np.float32)
    for feature, values, end in zip(features, columns, ends, strict=True):
        feature.fill(lines[end - feature.width : end], values)
    return lines.T


def learn_features(
    table: Table, names: Sequence[str], kept: Sequence[str]
) -> tuple[list[Feature], dict[str, str]]:
    """The usable columns of the training rows, and why each other is not. `kept` are no identifiers."""
    features, left_out = [], {}
    for name, column in side_columns(table, names).items():
        if isinstance(column, Opaque) and name in kept:
            column = table.numbers(name) if _share_of_numbers(table, name) > MOSTLY else table.levels(name)
        if isinstance(column, Opaque):
            left_out[name] = _why_opaque(table, name)
        elif name not in kept and _spells_dates(table, name, column):
            left_out[name] = "date"
        elif feature := _learn(name, column):
            features.append(feature)
        else:
            left_out[name] = "constant"
    return features, left_out


def with_parsed_numbers(table: Table, names: Sequence[str]) -> pl.DataFrame:
    """The table's rows, with numbers in place of text in the columns `names`."""
    columns = table.frame.to_dict()
    for name in map(table.resolve, names):
        if columns[name].dtype == pl.String:
            values = pl.Series(table.numbers(name), nan_to_null=True)
            with suppress(pl.exceptions.InvalidOperationError):
                values = values.cast(pl.Int64) if (values == values.round()).all() else values
            columns[name] = values
    return pl.DataFrame(columns)


def _learn(name: str, column: SideColumn) -> Feature | None:
    missing = missing_in(column)
    marks = bool(missing.any() and not missing.all())
    if isinstance(column, Levels):
        sizes: Counter[str] = Counter()
        for level, size in zip(column.names, level_sizes(column), strict=True):
            sizes[_key(level)] += int(size)
        levels = [
            level for level, size in sizes.most_common(MOST_LEVELS) if FEWEST_ROWS <= size < len(missing)
        ]
        return Feature(name, "category", levels=levels, marks_missing=marks) if levels else None
    assert isinstance(column, np.ndarray)
    values = column[~missing].astype(np.float32).astype(np.float64)
    if not len(values) or not (marks or np.ptp(values)):
        return None
    centre = float(np.median(values))
    away = np.abs(values - centre)
    scale = 1.5 * float(np.median(away[away > 0])) if away.any() else 1.0
    return Feature(name, "number", centre, scale, marks_missing=marks)


def _key(level: str) -> str:
    """Apostrophes are ignored, since writing a CSV puts one before text that looks like a formula."""
    return class_key(level.replace("'", ""))


def _share_of_numbers(table: Table, name: str) -> float:
    column = table.column(name).drop_nulls()
    if column.dtype != pl.String:
        return float(column.dtype.is_numeric())
    return column.str.strip_chars().cast(pl.Float64, strict=False).count() / max(len(column), 1)


def _spells_dates(table: Table, name: str, column: SideColumn) -> bool:
    """Numbers such as 20260301."""
    if not isinstance(column, np.ndarray) or np.isnan(column).all():
        return False
    in_range = 19_000_101 <= np.nanmin(column) <= np.nanmax(column) <= 20_991_231
    return bool(in_range) and not refuses(table.times, name)


def _why_opaque(table: Table, name: str) -> str:
    holds = table.holds(name)
    if holds == "times":
        return "date"
    if holds == "numbers" and not ID_NAME.search(name):
        middle = np.nanmedian(table.numbers(name))
        return "date" if 1.0e9 <= middle < 2.2e9 and "time" in name.lower() else "identifier"
    is_stray = MOSTLY < _share_of_numbers(table, name) < 1 and not ID_NAME.search(name)
    return "stray_text" if is_stray else "identifier"
