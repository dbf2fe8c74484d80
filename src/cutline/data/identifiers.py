"""Tells identifiers from features, by a column's name and by its values."""

import re

import numpy as np
import polars as pl

from cutline.core.arrays import Floats
from cutline.core.side_columns import count_distinct
from cutline.data.headers import words_of

MOST_LEVELS = 10_000
MANY_CODES = 100  # fewer, such as store_12, are categories
FEW_VALUES = 50  # no more than these are categories, unless they look personal
FEW_KINDS = 12  # a column `card` with no more values than these holds kinds of card
LONGEST_LEVEL = 60  # characters, on average; longer is free text
LONG_NUMBER = 10_000_000  # eight digits
DIGIT_DATES = (19_000_101, 20_991_231)
_HEAD = 200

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


def numbers_identify(name: str, values: Floats) -> bool:
    """Whole numbers that are named as an identifier, are very long, count up, or avoid repeating."""
    present = values[~np.isnan(values)]
    if not len(present) or (present != np.rint(present)).any():
        return False
    distinct, is_long = count_distinct(present), present.min() >= LONG_NUMBER
    if _is_personal(name) and (distinct > FEW_KINDS or is_long):
        return True
    if is_long and distinct > FEW_KINDS and _are_serial_numbers(name, present):
        return True
    if distinct <= FEW_VALUES:
        return False
    if ID_NAME.search(name) or present.min() >= 1e9:
        return True
    chance_repeats = len(present) ** 2 / (2 * float(np.ptp(present)) + 1)
    return distinct == len(present) and bool(chance_repeats > 10 or (np.diff(present) > 0).all())


def text_identifies(name: str, text: pl.Series) -> bool:
    """Addresses, long digit strings, many codes, free text, or many values under a telling name."""
    present = text.drop_nulls()
    distinct = present.n_unique()
    if distinct > MOST_LEVELS:
        return True
    values = present.unique().cast(pl.String).str.strip_chars()
    if _mostly(values.str.contains(_ADDRESS)):
        return True
    signs = _is_personal(name), _mostly(values.str.contains(f"{_DIGITS}|{_ADDRESS}"))
    if all(signs) or (any(signs) and distinct > FEW_KINDS):
        return True
    if distinct <= FEW_VALUES and distinct < max(len(present), 2):
        return False
    if distinct > MANY_CODES and _mostly(_are_codes(values)):
        return True
    length = present.head(_HEAD).cast(pl.String).str.len_chars().to_numpy().mean()
    return bool(distinct > len(present) / 2 or length > LONGEST_LEVEL or ID_NAME.search(name))


def is_named_as_identifier(name: str) -> bool:
    return bool(ID_NAME.search(name)) or _is_personal(name)


def is_named_as_quantity(name: str) -> bool:
    return bool(_MEASURE_NAME.search(words_of(name)))


def _is_personal(name: str) -> bool:
    words = words_of(name)
    return bool(_PERSONAL_NAME.search(words)) and not _MEASURE_NAME.search(words)


def _are_serial_numbers(name: str, values: Floats) -> bool:
    """All of one width, and neither dates, round sums nor named as a quantity."""
    low, high = int(values.min()), int(values.max())
    if len(str(low)) != len(str(high)) or DIGIT_DATES[0] <= low <= high <= DIGIT_DATES[1]:
        return False
    return bool(np.mean(values % 100 == 0) < 0.5) and not _MEASURE_NAME.search(words_of(name))


def _are_codes(values: pl.Series) -> pl.Series:
    return values.str.contains(_CODE) & values.str.contains("[0-9]") & values.str.contains("[A-Za-z]")


def _mostly(fits: pl.Series) -> bool:
    return 2 * int(fits.sum()) > len(fits)
