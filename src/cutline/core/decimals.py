"""Numbers that people can read, paste and type."""

import re
import unicodedata
from decimal import ROUND_FLOOR, Decimal

import numpy as np

POWERS = {"%": -2, "‰": -3, "万": 4, "亿": 8}
_WITH_UNIT = re.compile(rf"[$¥€£]?([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)) ?([{''.join(POWERS)}]?)元?")


def parse_number(text: str) -> float:
    """As `float`, and also `80%`, `1万` or `$5`."""
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip())
    return float(f"{found[1]}e{POWERS.get(found[2], 0)}" if found else text)


def shortest_decimal(below: float, cut: float) -> float:
    """The number with the fewest digits in (`below`, `cut`], and of those the nearest to `cut`.

    It flags the same rows as `cut`, also where half- or single-precision scores round it before comparing.
    """
    exact = Decimal(repr(float(cut)))
    with np.errstate(over="ignore"):
        kinds = [kind for kind in (np.float16, np.float32) if _fits(below, kind) and kind(cut) > kind(below)]
        # Half precision is widened when it is read. A number that it rounds up compares alike in both.
        is_half = np.float16 in kinds and float(np.float16(cut)) == cut
        for digits in range(1, 18):
            number = float(exact.quantize(Decimal(1).scaleb(exact.adjusted() + 1 - digits), ROUND_FLOOR))
            is_above = number > below and all(kind(number) > kind(below) for kind in kinds)
            if is_above and not (is_half and float(np.float16(number)) < number):
                return number
    return float(cut)


def _fits(value: float, kind: type[np.floating]) -> bool:
    """Whether it is a number of that precision, widened or written out as text."""
    narrow = kind(value)
    return value in (float(narrow), float(str(narrow)), float(f"{narrow:.9g}"))
