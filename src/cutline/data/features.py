"""From a table's columns to the numbers that a trained model takes, by rules that are plain data."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from cutline.core.arrays import Floats, Ints
from cutline.core.cases import Levels
from cutline.core.class_cases import class_key
from cutline.core.side_columns import Opaque, SideColumn, level_sizes, missing_in
from cutline.data.cells.times import EXCEL_DAYS
from cutline.data.identifiers import DIGIT_DATES, ID_NAME, words_of
from cutline.data.side_columns import LARGEST, side_columns
from cutline.data.table import Table, refuses

MOST_LEVELS = 100  # of one column; the rarer ones count as unseen
FEWEST_ROWS = 5  # of a level
MOSTLY = 0.9
SIZEABLE = 30  # rows; fewer may all be strange by chance
NOTABLY_MORE = 0.3  # of the rows
_DATE_NAME = re.compile(r"(?:date|\bday|time|stamp|\b(?:dt|ts|at|on|month|week)|日期?|时间)$|^date\b")


@dataclass(frozen=True)
class Feature:
    """A number becomes asinh((x - centre) / scale), or 0 where missing. Each level becomes 0 or 1."""

    column: str
    kind: Literal["number", "category"]
    centre: float = 0
    scale: float = 1
    levels: list[str] = field(default_factory=list)
    marks_missing: bool = False  # whether a further 0 or 1 says so
    unknown: float = 0  # the share of the training rows that were missing, or of no level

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
            lines[: len(self.levels)] = self._places(values) == np.arange(len(self.levels))[:, None]
        else:
            lines[0] = np.nan_to_num(np.arcsinh((values.astype(np.float64) - self.centre) / self.scale))
        if self.marks_missing:
            lines[-1] = missing_in(values)

    def share_unknown(self, values: Floats | Levels) -> float:
        return float(np.mean(self._places(values) < 0 if isinstance(values, Levels) else np.isnan(values)))

    def _places(self, values: Levels) -> Ints:
        """-1 for no level. Spreadsheets save 001 as 1, which is that level unless it could be another."""
        known = {level: place for place, level in enumerate(self.levels)}
        bare = Counter(map(_without_zeros, known))
        known |= {short: at for level, at in known.items() if bare[short := _without_zeros(level)] == 1}
        return np.array([*(known.get(_key(name), -1) for name in values.names), -1])[values.codes]


def unfamiliar(features: Sequence[Feature], table: Table) -> list[tuple[Feature, float]]:
    """The features that are mostly missing or unseen here, unlike in training, each with that share."""
    if len(table) < SIZEABLE:
        return []
    shares = ((feature, feature.share_unknown(feature.read(table))) for feature in features)
    return [(one, share) for one, share in shares if share > max(0.5, one.unknown + NOTABLY_MORE)]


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
            features.append(replace(feature, unknown=round(feature.share_unknown(column), 4)))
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


def _without_zeros(level: str) -> str:
    return (level.lstrip("0") or "0") if level.isdecimal() else level


def _share_of_numbers(table: Table, name: str) -> float:
    column = table.column(name).drop_nulls()
    if column.dtype != pl.String:
        return float(column.dtype.is_numeric())
    return column.str.strip_chars().cast(pl.Float64, strict=False).count() / max(len(column), 1)


def _spells_dates(table: Table, name: str, column: SideColumn) -> bool:
    """Numbers such as 20260301, or Excel's count of days under a name that speaks of a date."""
    if not isinstance(column, np.ndarray) or np.isnan(column).all():
        return False
    spans = [DIGIT_DATES, EXCEL_DAYS] if _DATE_NAME.search(words_of(name)) else [DIGIT_DATES]
    in_range = any(low <= np.nanmin(column) <= np.nanmax(column) <= high for low, high in spans)
    return in_range and not refuses(table.times, name)


def _why_opaque(table: Table, name: str) -> str:
    holds = table.holds(name)
    if holds == "times":
        return "date"
    if holds == "numbers" and not ID_NAME.search(name):
        numbers = table.numbers(name)
        is_epoch = 1.0e9 <= np.nanmedian(numbers) < 2.2e9 and "time" in name.lower()
        return "date" if is_epoch or _spells_dates(table, name, numbers) else "identifier"
    is_stray = MOSTLY < _share_of_numbers(table, name) < 1 and not ID_NAME.search(name)
    return "stray_text" if is_stray else "identifier"
