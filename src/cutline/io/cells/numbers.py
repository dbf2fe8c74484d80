"""Numbers as people write them. Each function takes a column of text, whole or a batch of it."""

import re
from collections.abc import Sequence

import polars as pl

from cutline.language.numbers import POWERS
from cutline.language.text import INVISIBLE, NO_VALUE
from cutline.schema.formats import Mark
from cutline.stats.labels import AS_DIGIT

_NO_VALUE = sorted(NO_VALUE)
_CURRENCY = r"(?:US|HK|NT|[ACRS])?\p{Sc}|USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|HKD|INR|元"
# The currencies that a sign may stand for.
_CODES = {
    "$": "USD CAD AUD HKD TWD SGD BRL", "¥": "CNY JPY", "元": "CNY TWD HKD", "RMB": "CNY",
    "US$": "USD", "C$": "CAD", "A$": "AUD", "HK$": "HKD", "NT$": "TWD", "S$": "SGD", "R$": "BRL",
    "€": "EUR", "£": "GBP", "₹": "INR",
}  # fmt: skip
_UNIT = f"[{''.join(POWERS)}]$"
_SURE_POINT = re.compile(r"-?(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")
_QUERIED_FROM = 250_000  # cells; a query uses all cores, but has a fixed cost
_SIGNS: dict[Mark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def second_elements(column: pl.Series) -> pl.Series | None:
    """The positive class's part of pairs of probabilities, as in Spark ML. None for anything else."""
    if isinstance(column.dtype, pl.Struct) and column.struct.fields == ["type", "size", "indices", "values"]:
        if column.struct.field("size").count():  # a sparse vector
            return None
        column = column.struct.field("values")
    if not isinstance(column.dtype, pl.List | pl.Array) or not column.dtype.inner.is_numeric():
        return None
    pairs = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    return pairs.list.get(1) if (pairs.list.len() == 2).all() else None


def as_floats(column: pl.Series) -> pl.Series:
    """Decimals go through their digits, since casting them can miss the nearest float."""
    if column.dtype in (pl.Float16, pl.Float32):
        return column.cast(pl.Float32)
    return (column.cast(pl.String) if column.dtype.is_decimal() else column).cast(pl.Float64)


def tidy(text: pl.Series) -> pl.Series:
    """Plain characters with no outer spaces; null for a blank and for words such as `NA`."""
    plain = text.str.normalize("NFKC").str.replace_all(f"[{INVISIBLE}]", "").str.strip_chars()
    return plain.set(plain.str.to_lowercase().is_in(_NO_VALUE), None)


def bare(text: pl.Series) -> pl.Series:
    """Tidy text without currency or a spreadsheet's guards, and with a minus for `(12)` and `12-`."""
    return (
        tidy(text)
        .str.replace(rf"^(?:=\"|')?([-+−(]?) *(?:{_CURRENCY})? *", "$1")
        .str.replace(rf" *(?:{_CURRENCY})?\"?$", "")
        .str.replace(r"^(?:\((.+)\)|([^-]+)-|[−–](.+))$", "-$1$2$3")
        .str.replace(r" ([^0-9])$", "$1")
    )


def fits(text: pl.Series, mark: Mark) -> pl.Series:
    """Whether each bare text is a number with this decimal mark."""
    decimal, group = _SIGNS[mark]
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    digits = rf"(?:(?:{thousands}|{lakhs}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return text.str.contains(rf"^[-+]?(?:{digits}(?:[eE][-+]?[0-9]+$|$|{_UNIT})|(?i:inf|infinity)$)")


def votes(text: pl.Series) -> dict[Mark, int]:
    """For each decimal mark, how many bare texts can be read with it alone."""
    point, comma = fits(text, "point"), fits(text, "comma")
    return {"point": int((point & ~comma).sum()), "comma": int((comma & ~point).sum())}


def plainly_points(text: pl.Series) -> bool:
    """A quick yes for clean columns: all are plain numbers, and one cannot have a point for its thousands."""
    is_plain = text.cast(pl.Float64, strict=False).null_count() == text.null_count()
    return is_plain and any(map(_SURE_POINT.fullmatch, filter(None, text.to_list())))


def parse_numbers(text: pl.Series, mark: Mark) -> tuple[pl.Series, pl.Series | None, bool]:
    """Text as floats, null where it is missing or no number; where it is no number; and if any is money.

    The second is None where all are plain numbers.
    """
    parsed = _plain_numbers(text, mark)
    if parsed.null_count() == text.null_count():
        return parsed, None, False
    unread = parsed.is_null() & text.is_not_null()
    rows = unread.arg_true()  # only these need the slow way
    rest = bare(text.gather(rows)).str.to_lowercase().replace(AS_DIGIT)
    decimal, group = _SIGNS[mark]
    # Units become exponents: 12.3% must be the float 0.123, which 12.3 / 100 is not.
    swaps = {decimal: ".", **dict.fromkeys(f"{group} '’", ""), **{u: f"e{n}" for u, n in POWERS.items()}}
    values = rest.set(~fits(rest, mark), None).str.replace_many(swaps).cast(pl.Float64, strict=False)
    is_money = bool(text.gather(rows).str.contains(_CURRENCY).any())
    return parsed.scatter(rows, values), unread.scatter(rows, values.is_null() & rest.is_not_null()), is_money


def _plain_numbers(text: pl.Series, mark: Mark) -> pl.Series:
    if mark == "point" and len(text) < _QUERIED_FROM:
        return text.cast(pl.Float64, strict=False)
    cell = pl.col("text")
    if mark == "comma":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
    return text.to_frame("text").lazy().select(cell.cast(pl.Float64, strict=False)).collect().to_series()


def currencies(text: pl.Series) -> pl.Series:
    """Each cell's currency sign or code, if it has one."""
    return text.str.extract(f"({_CURRENCY})").str.normalize("NFKC")


def one_currency(signs: Sequence[str]) -> tuple[str, list[str]]:
    """The sign that says most of the first currency, and those that cannot stand for it."""
    kept, possible, others = signs[0], set(_CODES.get(signs[0], signs[0]).split()), []
    for sign in signs:
        shared = possible.intersection(_CODES.get(sign, sign).split())
        if not shared:
            others.append(sign)
        elif shared < possible:
            kept, possible = sign, shared
    return kept, others
