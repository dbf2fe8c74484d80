"""Dates and times as people write them. Each function takes a column, whole or a batch of it."""

from typing import Literal, TypeAlias

import polars as pl

Order: TypeAlias = Literal["dmy", "mdy"]

_TIME = pl.Datetime("us")
_ISO = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M")
_ISO_FRACTIONS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")
_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103; smaller numbers are more likely counters than dates
EXCEL_DAYS, _EXCEL_1970 = (29_221, 73_051), 25_569  # 1980 to 2100
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_COMPACT = "^([0-9]{4})([0-9]{2})([0-9]{2})[t ]([0-9]{2}):?([0-9]{2})"
_SPELLING = rf"""(?x)^
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.\ ]+)?
    (?<first>[0-9]{{1,4}}|{_MONTH}) (?:st|nd|rd|th)? [-/.,年\ ]+
    (?<second>[0-9]{{1,2}}|{_MONTH}) (?:st|nd|rd|th)? (?:[-/.,月\ ]+ (?<third>[0-9]{{1,4}}))? \ ?[月日号.]?
    (?:\ ?(?:星期|周).)?
    (?:
        (?:[t,\ _]+|\ at\ )? (?<daypart>上午|下午)? \ ?
        (?<hour>[0-9]{{1,2}}) [:时点] (?<minute>[0-9]{{1,2}}) 分?
        (?::? (?<seconds>[0-9]{{1,2}}) (?:[.,](?<fraction>[0-9]+))? 秒?)?
        \ ? (?:(?<half>[ap])\.?m\.?)?
        \ ? (?:z|utc|gmt)? (?:(?<sign>[-+]) (?<zone_hours>[0-9]{{1,2}}) :? (?<zone_minutes>[0-9]{{2}})?)?
    )?$"""


def typed_times(column: pl.Series, sample: pl.Series | None = None) -> pl.Series:
    """Dates, or numbers: digits such as 20260301, epoch times or Excel's days. Null where they are none.

    `sample` shows which, where the column is a batch.
    """
    if not column.dtype.is_numeric():
        return column.cast(_TIME)
    values = column.cast(pl.Float64).fill_nan(None)
    sample = values if sample is None else sample.cast(pl.Float64)
    middle = sample.quantile(0.5, "lower")
    if not isinstance(middle, float):
        return values.cast(_TIME)
    spelling = _DIGITS.get(len(f"{middle:.0f}"), "")
    if spelling and f"{middle:.0f}"[:2] in ("19", "20"):
        padding = "0101000000"[len(f"{middle:.0f}") - 4 :]
        if "H" not in spelling or _from_digits(sample, padding).null_count() == sample.null_count():
            return _from_digits(values, padding)
    if EXCEL_DAYS[0] <= middle < EXCEL_DAYS[1]:
        milliseconds = ((_within(values, *EXCEL_DAYS) - _EXCEL_1970) * 86_400_000).round()
        return (milliseconds * 1000).cast(pl.Int64).cast(_TIME)
    low, high = _EPOCH_SECONDS
    unit = next((unit for unit in (1e3, 1e6, 1e9) if low * unit <= middle < high * unit), 1.0)
    return (_within(values, low * unit, high * unit) * (1e6 / unit)).round().cast(pl.Int64).cast(_TIME)


def _from_digits(values: pl.Series, padding: str) -> pl.Series:
    digits = values.cast(pl.Int64, strict=False).cast(pl.String) + padding
    return digits.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)


def as_numbers(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".").cast(pl.Float64, strict=False)


def _within(values: pl.Series, low: float, high: float) -> pl.Series:
    return values.set(~values.is_between(low, high), None)


def plain_times(text: pl.Series) -> pl.Series | None:
    """The short way for a column in one ISO 8601 spelling."""
    head = text.drop_nulls().head(20)
    if not head.str.contains("^[0-9]{4}-").all():
        return None
    for spelling in (*_ISO, *_ISO_FRACTIONS):
        if not head.str.to_datetime(spelling, strict=False).has_nulls():
            parsed = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if parsed.null_count() == text.null_count():
                return parsed.cast(_TIME)
    return None


def split_times(text: pl.Series) -> pl.DataFrame:
    """The parts of each date and time, one column a part; null where the text is none."""
    spellings = text.unique().to_frame("text")
    spelled_out = pl.col("text").str.to_lowercase().str.replace(_COMPACT, "$1-$2-$3 $4:$5")
    parts = spelled_out.str.extract_groups(_SPELLING).struct.unnest()
    found = spellings.with_columns(parts)
    return text.to_frame("text").join(found, on="text", how="left", maintain_order="left")


def look_like_times(text: pl.Series) -> bool:
    parts = split_times(text)
    return bool((parts["third"].is_not_null() | (parts["first"].str.len_chars() == 4)).fill_null(False).all())


def _part(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


_YEAR_FIRST = pl.col("first").str.contains("^[0-9]{4}$") | pl.col("text").str.contains("年")
_UNORDERED = ~_YEAR_FIRST & _part("first").is_not_null() & (_part("second") + _part("third")).is_not_null()


def order_matters(parts: pl.DataFrame) -> pl.Series:
    """Where day first and month first give different dates."""
    return parts.select(_UNORDERED & (_part("first") != _part("second"))).to_series()


def unordered_dates(parts: pl.DataFrame) -> pl.DataFrame:
    return parts.filter(_UNORDERED).select("first", "second", "third").unique()


def date_order(dates: pl.DataFrame) -> Order | None:
    """The order that the unordered dates themselves prove, as 25/03/2026 does."""
    day_first, month_first = dates.select((_part(name) > 12).sum() for name in ("first", "second")).row(0)
    short_years = dates["third"].str.len_chars().lt(3).all()
    if short_years and not month_first and dates["first"].n_unique() <= dates["third"].n_unique():
        return None  # 26/03/01 may begin with its year
    return None if not day_first + month_first else "dmy" if day_first >= month_first else "mdy"


def parse_times(parts: pl.DataFrame, order: Order) -> pl.Series:
    """The parts of text as times; null where it is none."""
    first, second, third = (_number_or_month(name) for name in ("first", "second", "third"))
    month_first = ~_YEAR_FIRST & (_part("first").is_null() | (_UNORDERED & (order == "mdy")))
    year = pl.when(_YEAR_FIRST).then(first).otherwise(third)
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).when(year > 999).then(year)
    month = pl.when(month_first).then(first).otherwise(second)
    day = pl.when(_YEAR_FIRST).then(third.fill_null(1)).when(month_first).then(second).otherwise(first)
    half = pl.coalesce("half", pl.col("daypart").replace({"上午": "a", "下午": "p"}))
    hour = pl.when(half == "p").then(_part("hour") % 12 + 12).when(half == "a").then(_part("hour") % 12)
    clock = (pl.coalesce(hour, _part("hour"), 0), _part("minute").fill_null(0), _part("seconds").fill_null(0))
    local = pl.format("{}-{}-{} {}:{}:{}", year, month, day, *clock)
    zone = _part("zone_hours").fill_null(0) * 60 + _part("zone_minutes").fill_null(0)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    shift = pl.duration(
        minutes=pl.when(pl.col("sign") == "-").then(zone).otherwise(-zone), microseconds=fraction
    )
    moment = local.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False) + shift
    return parts.lazy().select(moment).collect().to_series()


def _number_or_month(name: str) -> pl.Expr:
    month = (
        pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    )
    return pl.coalesce(_part(name), month)
