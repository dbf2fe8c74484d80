"""What a column is to a model: numbers, categories, or something that it must not learn from."""

import re
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from cutline.io.cells import epochs, numbers
from cutline.io.cells.categories import as_text
from cutline.io.cells.times import look_like_times
from cutline.io.headers import words_of
from cutline.io.identifiers import (
    DIGIT_DATES,
    FEW_VALUES,
    are_codes_or_prose,
    are_contacts,
    are_serial_numbers,
    avoid_repeating,
)
from cutline.io.table import Table, refuses
from cutline.io.time_columns import TIME_NAME
from cutline.stats.arrays import Floats
from cutline.stats.sample import count_distinct

Kind: TypeAlias = Literal["number", "category", "date", "identifier", "stray_text"]

MOST_WORDS = 20  # different ones among numbers, which are then read as missing
_SAMPLE = 1000
# A name counts only where it says that the values are keys: `risk_index` and `card_age` do not.
_KEY_NAME = re.compile(
    r"\b(?:id|uuid|guid|key|no)$|^id\b|号$|^(?:index|level 0|index level \d+)$"
    r"|^(?:account|card|client|customer|member|patient|phone|user)(?: ?(?:id|name|num|number))?$"
)


def kind_of(table: Table, name: str) -> Kind:
    column = table.column(name)
    if column.dtype.is_temporal():
        return "date" if column.dtype in (pl.Date, pl.Datetime) else "identifier"
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return "identifier"
    if column.dtype.is_numeric():
        return "number"
    values = as_text(column).drop_nulls().unique(maintain_order=True)
    sample = numbers.tidy(values.head(_SAMPLE)).drop_nulls()
    if column.dtype == pl.String and len(sample) and not sample.str.contains("^0[0-9]+$").any():
        share = 1 - len(words_among(sample)) / len(sample)
        words = len(words_among(values)) if share > 2 / 3 else None
        if words == 0 and len(values) <= MOST_WORDS and refuses(table.numbers, name):
            return "category"  # as such, a few values need no decimal mark
        if words == 0 or (words and words <= MOST_WORDS < len(values) - words):
            return "number"
        if share > 0.9 and len(values) > FEW_VALUES and not _KEY_NAME.search(words_of(name)):
            return "stray_text"
    if len(sample) and look_like_times(sample):
        return "date"
    return "identifier" if _text_identifies(name, values, column.count()) else "category"


def words_among(text: pl.Series) -> list[str]:
    """The different cells that are neither a number nor missing."""
    rest = text.filter(text.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique(maintain_order=True)
    bare = numbers.bare(rest)
    return rest.filter(~(numbers.fits(bare, "point") | numbers.fits(bare, "comma"))).to_list()


def kind_of_numbers(table: Table, name: str, values: Floats) -> Kind:
    """`values` are the column's, in the order of the rows."""
    present, words = values[np.isfinite(values)].astype(np.float64), words_of(name)
    if not len(present):
        return "number"
    if _are_dates(present, named=bool(TIME_NAME.search(words))):
        return "date"
    if (present != np.rint(present)).any():
        return "number"
    is_first, distinct = name == table.columns[0], count_distinct(present)
    if re.fullmatch(r"unnamed \d+(?: \d+)?", words) or (is_first and name == "column_1"):
        return "identifier"  # a saved index has no name
    if distinct <= FEW_VALUES:
        return "number"
    steps = np.diff(present)
    is_index = is_first and np.mean(steps > 0) > 0.9 and np.median(steps) <= 3  # also one that starts again
    is_key = avoid_repeating(present, distinct) or are_serial_numbers(name, present)
    identifies = is_index or is_key or _KEY_NAME.search(words)
    return "identifier" if identifies else "number"


def _are_dates(values: Floats, *, named: bool) -> bool:
    """Digits such as 20260301 or, under a name that speaks of time, Excel's days and Unix times."""
    low, high = float(values.min()), float(values.max())
    if DIGIT_DATES[0] <= low <= high <= DIGIT_DATES[1]:
        return not epochs.from_digits(pl.Series(values), "000000").has_nulls()
    is_unix = epochs.unix_unit(low) is not None and epochs.unix_unit(low) == epochs.unix_unit(high)
    return named and (is_unix or epochs.EXCEL_DAYS[0] <= low <= high <= epochs.EXCEL_DAYS[1])


def _text_identifies(name: str, values: pl.Series, rows: int) -> bool:
    values = values.str.strip_chars()
    if are_contacts(values.head(_SAMPLE)):
        return True
    if len(values) <= FEW_VALUES:
        return len(values) == rows > 1
    return bool(_KEY_NAME.search(words_of(name))) or are_codes_or_prose(values, rows)
