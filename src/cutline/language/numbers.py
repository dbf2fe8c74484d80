"""Numbers as people read and type them. Every format takes a finite number."""

import math
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

POWERS = {"%": -2, "‰": -3, "万": 4, "亿": 8}
_WITH_UNIT = re.compile(rf"[$¥€£]?([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)) ?([{''.join(POWERS)}]?)元?")


def parse_number(text: str) -> float:
    """As `float`, and also `80%`, `1万` or `$5`."""
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip())
    return float(f"{found[1]}e{POWERS.get(found[2], 0)}" if found else text)


def count(value: float) -> str:
    """Whole cases; small weighted or per-day counts keep a decimal."""
    if abs(value) >= 100 or abs(value - round(value)) < 1e-9:
        return f"{round(value):,}"
    return f"{value:.1f}" if abs(value) >= 0.95 else f"{value:.2g}"


def percent(value: float) -> str:
    """A share, with enough digits that only an exact 0% or 100% reads as one."""
    gap = round(min(abs(value), abs(1 - value)) * 100, 10)
    if gap == 0:
        return f"{abs(value):.0%}"
    digits = 1 if gap >= 2 else 2 if gap >= 0.1 else min(1 - math.floor(math.log10(gap)), 8)
    return f"{value:,.{digits}%}"


def number(value: float) -> str:
    if abs(value) >= 1000 or value == 0:
        return count(value)
    if abs(value) >= 10:
        return f"{value:.1f}"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"


def money(value: float) -> str:
    return count(value) if abs(value) >= 100 or value == round(value) else f"{value:.2f}"


def exact(value: float) -> str:
    """Every digit, so that the number can be pasted into code."""
    text = repr(float(value))
    return (f"{Decimal(text):f}" if 1e-9 <= abs(value) < 1 else text).removesuffix(".0")


def line(value: float) -> str:
    """A share that someone chose, such as 95%, with no padding zeros."""
    return f"{value * 100:.6g}%"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


NUMBER_FORMATS: dict[str, Callable[[float], str]] = {
    spell.__name__: spell for spell in (count, percent, number, money, exact, line, p_value)
}
