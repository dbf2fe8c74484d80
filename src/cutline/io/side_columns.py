"""Reads any column as numbers, categories or opaque identifiers. No content is an error here."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import UNSEEN, as_text, count_values, match_levels, parse_ids, parse_levels
from cutline.io.cells.inference import HEAD_ROWS
from cutline.io.headers import words_of
from cutline.io.table import Table
from cutline.io.threads import on_all_cores
from cutline.language.text import normalise
from cutline.stats.arrays import Floats
from cutline.stats.rows import Levels
from cutline.stats.sample import KnownColumn, Opaque, SideColumn, count_distinct

LARGEST = 1e30  # infinities keep their place in the order, and no sum overflows
_BEGINS_AS_NUMBER = re.compile(r"\W*(?:[A-Za-z]{2,9}\W+|[A-Z]{3})?\d")  # or as a date, or money
_LEADING_ZERO = re.compile("^0[0-9]+$", re.MULTILINE)

MOST_LEVELS = 10_000  # a column with more distinct values is taken for an identifier
MANY_CODES = 100  # fewer, such as store_12, are categories
FEW_VALUES = 50  # no more than these are categories, unless they look personal
FEW_KINDS = 12  # a column `card` with no more values than these holds kinds of card
LONGEST_LEVEL = 60  # characters, on average; longer is free text
LONG_NUMBER = 10_000_000  # eight digits, as account numbers have and few quantities do
DIGIT_DATES = (19_000_101, 20_991_231)  # numbers in this range may be dates such as 20260301
_CARD_NUMBER = 10**13  # these come in several widths

ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|no)$|^(?:row.?)?index$|^id[\W_]|^unnamed)|[a-z]I[dD]$|号$|ID$"
)
# These two are matched against `words_of` a name. Its last word says what it is: `card_type` is no card.
_PERSONAL_NAME = re.compile(
    r"""(?x)
    \b(?:e?mail|(?:tele|cell)?phone|mobile|tel|account|acct|card|iban|ssn|passport|ip
        |customer|cust|client|user|member|patient)
    (?:\ ?(?:number|num|nbr|nr|no|id|code|hash|address|addr|name))?(?:\ ?\d)?$
    | ^name$ | \b(?:first|last|full|given|family|sur|nick|holder|contact|employee)\ ?name$
    | (?:[账帐][号户]|手机|电话|号码|邮箱|姓名|身份证|银行卡|客户|用户)(?:名|名称|地址)?$"""
)
_MEASURE_NAME = re.compile(
    r"\b(?:per|since|n|count|total|sum|mean|avg|age|tenure|time|years|months|weeks|days|hours|minutes"
    r"|amount|amt|price|cost|value|balance|income|salary|spend|calls|visits"
    r"|revenue|sales|bytes|population)\b|^num(?:ber)?\b|额|价|收入|数$"
)
_ADDRESS = r"[^\s@]@[^\s@]+\.\w|^\d{1,3}(?:\.\d{1,3}){3}$|^\+\d(?:[ ()-]*\d){7,}$"  # email, IP or phone
_DIGITS = r"^[+(]?\d(?:[ ()*-]*\d){6,}[Xx]?$"
_CODE = r"^[A-Za-z0-9_:-]{5,}$"


def side_columns(
    table: Table, names: Iterable[str], known: Mapping[str, KnownColumn] = {}
) -> dict[str, SideColumn]:
    """`known` is by folded name."""
    names = list(names)
    read = on_all_cores(lambda name: _read_as(table, name, known.get(normalise(name))), names, len(table))
    return dict(zip(names, read, strict=True))


def _read_as(table: Table, name: str, known: KnownColumn | None) -> SideColumn:
    column = table.column(name)
    if known is None or column.dtype.is_nested():
        return _read(table, name)
    if known.is_number:
        with suppress(InputError):  # drift reports words where there were numbers
            return _bounded(table.numbers(name))
    elif len(counts := count_values(column)) <= MOST_LEVELS:
        return _respelled(parse_levels(column, counts, known=known.levels), known)
    return _read(table, name)


def _respelled(levels: Levels, known: KnownColumn) -> Levels:
    """Each level under its known name, and missing values as the other rows wrote them."""
    if not known.levels and (not known.has_missing or (levels.codes < 0).any()):
        return levels  # `NA` may have been a level of its own
    places = match_levels(levels.names, known.levels, known.has_missing)
    names = [
        own if place == UNSEEN else None if place < 0 else known.levels[place]
        for own, place in zip((*levels.names, None), places, strict=True)
    ]
    if not (levels.codes < 0).any():
        names[-1] = None
    codes = {name: code for code, name in enumerate(dict.fromkeys(filter(None, names)))}
    return Levels(
        np.array([codes.get(name or "", -1) for name in names], np.int32)[levels.codes], tuple(codes)
    )


def _read(table: Table, name: str) -> SideColumn:
    column = table.column(name)
    if column.dtype.is_nested():
        return Opaque(column.hash(0).to_numpy().view(np.int64), column.is_null().to_numpy())
    holds = _holds(table, name)
    if holds == "numbers":
        with suppress(InputError):  # a word further down makes it text
            values = _bounded(table.numbers(name))
            return _opaque(column) if numbers_identify(name, values) else values
    text = column if column.dtype in (pl.String, pl.Categorical, pl.Enum) else as_text(column)
    if holds == "times" or text.head(2 * MOST_LEVELS).drop_nulls().n_unique() > MOST_LEVELS:
        return _opaque(text)
    counts = count_values(column)
    return _opaque(text) if text_identifies(name, counts.drop_nulls()) else parse_levels(column, counts)


def _holds(table: Table, name: str) -> str:
    """What the first cells suggest. Plain words and plain numbers are told without the full grammar."""
    column = table.column(name)
    if column.dtype != pl.String:
        return table.holds(name)
    head = (column.drop_nulls() if column.has_nulls() else column).slice(0, HEAD_ROWS)
    cells = head.to_list()
    if not any(map(_BEGINS_AS_NUMBER.match, cells)):
        return "text"
    if not head.cast(pl.Float64, strict=False).has_nulls():
        return "text" if _LEADING_ZERO.search("\n".join(cells)) else "numbers"
    return Table(head.to_frame("cells"), reading=table.reading).holds("cells")


def _bounded(values: Floats) -> Floats:
    """Most columns need no copy."""
    is_within = np.fmin.reduce(values, initial=0) >= -LARGEST and np.fmax.reduce(values, initial=0) <= LARGEST
    return values if is_within else np.clip(values, -LARGEST, LARGEST)


def _opaque(column: pl.Series) -> Opaque:
    ids = parse_ids(column)
    return Opaque(ids.fill_null(0).to_numpy(), ids.is_null().to_numpy())


def numbers_identify(name: str, values: Floats) -> bool:
    """Whole numbers that are named as an identifier, are very long, count up, or avoid repeating."""
    if (values[:HEAD_ROWS] > np.floor(values[:HEAD_ROWS])).any():  # a fraction, without reading them all
        return False
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.rint(present)).any():
        return False
    distinct, is_long = count_distinct(present), present.min() >= LONG_NUMBER
    if _is_personal(name) and (distinct > FEW_KINDS or is_long):
        return True
    if distinct > FEW_KINDS and are_serial_numbers(name, present):
        return True
    if distinct <= FEW_VALUES:
        return False
    return bool(ID_NAME.search(name) or present.min() >= 1e9) or avoid_repeating(present, distinct)


def text_identifies(name: str, counts: pl.DataFrame) -> bool:
    """Addresses, long digit strings, many codes, free text, or many values under a telling name."""
    distinct, rows = len(counts), int(counts["count"].sum())
    if distinct > MOST_LEVELS:
        return True
    values = as_text(counts["value"]).str.strip_chars()
    if are_contacts(values):
        return True
    if _is_personal(name) and (distinct > FEW_KINDS or _mostly(values.str.contains(_DIGITS))):
        return True
    if distinct <= FEW_VALUES and distinct < max(rows, 2):
        return False
    return bool(ID_NAME.search(name)) or are_codes_or_prose(values, rows)


def avoid_repeating(values: Floats, distinct: int) -> bool:
    """Whole numbers that all differ, and either count up or would repeat by chance."""
    chance_repeats = len(values) ** 2 / (2 * float(np.ptp(values)) + 1)
    return distinct == len(values) and bool(chance_repeats > 10 or (np.diff(values) > 0).all())


def are_serial_numbers(name: str, values: Floats) -> bool:
    """Long and of one width, and neither dates, round sums nor named as a quantity."""
    low, high = int(values.min()), int(values.max())
    is_alike = low >= LONG_NUMBER and (len(str(low)) == len(str(high)) or low >= _CARD_NUMBER)
    if not is_alike or DIGIT_DATES[0] <= low <= high <= DIGIT_DATES[1]:
        return False
    return bool(np.mean(values % 100 == 0) < 0.5) and not is_named_as_quantity(name)


def are_contacts(values: pl.Series) -> bool:
    """Mostly addresses, or many long digit strings such as phone numbers. A few may be ranges of amounts."""
    return _mostly(values.str.contains(f"{_DIGITS}|{_ADDRESS}" if len(values) > FEW_KINDS else _ADDRESS))


def are_codes_or_prose(values: pl.Series, rows: int) -> bool:
    """Whether the distinct `values` of so many rows hardly recur, are many codes, or are free text."""
    if len(values) > rows / 2:
        return True
    is_code = values.str.contains(_CODE) & values.str.contains("[0-9]") & values.str.contains("[A-Za-z]")
    is_prose = values.str.len_chars().sum() > LONGEST_LEVEL * len(values)
    return is_prose or (len(values) > MANY_CODES and _mostly(is_code))


def is_named_as_identifier(name: str) -> bool:
    return bool(ID_NAME.search(name)) or _is_personal(name)


def is_named_as_quantity(name: str) -> bool:
    return bool(_MEASURE_NAME.search(words_of(name)))


def _is_personal(name: str) -> bool:
    return bool(_PERSONAL_NAME.search(words_of(name))) and not is_named_as_quantity(name)


def _mostly(fits: pl.Series) -> bool:
    return 2 * int(fits.sum()) > len(fits)
