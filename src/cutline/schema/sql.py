"""The pieces from which a rule prints itself as standard SQL."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import ClassVar

from cutline.errors import InputError

LARGEST = 1e308  # a little under the largest double, which an engine might round up to infinity
EXACT_WHOLE = (
    2**24
)  # up to here an engine may turn an integer into a single-precision float, and lose nothing

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True)
class Sql:
    """A number for each row. Arithmetic on it prints itself, so a formula serves both arrays and SQL.

    >>> print(2 * (Sql("a") + 0.5))
    (2 * (a + 0.5e0))
    """

    ndim: ClassVar[int] = 1  # so that `np.ndim` takes it for a column

    text: str

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: "Sql | float") -> "Sql":
        return _operation(self, "+", other)

    def __radd__(self, other: float) -> "Sql":
        return _operation(other, "+", self)

    def __sub__(self, other: "Sql | float") -> "Sql":
        return _operation(self, "-", other)

    def __mul__(self, other: "Sql | float") -> "Sql":
        return _operation(self, "*", other)

    def __rmul__(self, other: float) -> "Sql":
        return _operation(other, "*", self)

    def as_double(self) -> "Sql":
        """Engines name that type differently, but all of them widen to it."""
        return Sql(f"({self} * 1e0)")

    def between(self, low: float = -LARGEST, high: float = LARGEST) -> str:
        """Never true of NULL, NaN or text, which some engines put above every number.

        The plus sign keeps SQLite from comparing a column of text with the limits as text.
        """
        return f"+{self} BETWEEN {number(low)} AND {number(high)}"


def _operation(left: Sql | float, sign: str, right: Sql | float) -> Sql:
    first, second = (one if isinstance(one, Sql) else number(one) for one in (left, right))
    return Sql(f"({first} {sign} {second})")


def number(value: float) -> str:
    """An exponent makes it a double, where `0.1` alone would be a decimal."""
    if float(value).is_integer() and abs(value) <= EXACT_WHOLE:
        return str(int(value))
    digits = repr(float(value))
    return digits if "e" in digits else digits + "e0"


def column(name: str) -> Sql:
    return Sql(_quoted(name, '"'))


def string(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:  # where some engines stop reading
        raise InputError("predict.error.sql_name", name=text.replace("\0", "\\0"))
    return mark + text.replace(mark, 2 * mark) + mark


def case(branches: Iterable[tuple[str, object]], otherwise: object = None) -> Sql:
    """NULL where no condition holds, unless there is an `otherwise`."""
    parts = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    if not parts:
        return Sql("NULL" if otherwise is None else str(otherwise))
    return Sql(" ".join(["CASE", *parts, *[f"ELSE {otherwise}"] * (otherwise is not None), "END"]))


def is_one_of(cell: Sql, words: Iterable[str]) -> str:
    """Whatever the column's type, letter case and outer spaces. SQLite lowers only ASCII letters."""
    spellings = {one for word in words for one in (word.lower(), word.translate(_ASCII_LOWER))}
    spellings |= {f"{one}.0" for one in spellings if one.removeprefix("-").isdigit()}
    return f"LOWER(TRIM(CAST({cell} AS VARCHAR))) IN ({', '.join(map(string, sorted(spellings)))})"
