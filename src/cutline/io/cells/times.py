"""Dates and times as people write them: as text, as digits such as 20260301, or as a count since an epoch.

Each function takes a column, whole or a batch of it.
"""

import re

import polars as pl

from cutline.io.cells import zones
from cutline.schema.formats import Order, TimeUnit

TIME = pl.Datetime("us")
_ISO = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M")
# Polars reads a fixed number of digits six times as fast as any number of them.
_ISO_FRACTIONS = tuple(f"%Y-%m-%d{gap}%H:%M:%S{part}" for part in (".%3f", ".%6f", "%.f") for gap in " T")
_ISO_OFFSET = re.compile(r":[0-9.]+(Z|[-+][0-9]{2}(?::?[0-9]{2})?)$")
_REGION = r"([A-Z][A-Za-z]+/[A-Z][A-Za-z0-9_/+-]+)\]?$"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_RESPELLED = {
    "^([0-9]{4})([0-9]{2})([0-9]{2})[t ]([0-9]{2}):?([0-9]{2})": "$1-$2-$3 $4:$5",
    f"^([0-9]{{1,2}})({_MONTH})([0-9]{{2}})": "$1-$2-$3",  # 01MAR2026, as SAS and Stata write it
    f"^({_MONTH}|[0-9]{{1,2}})[-/., ]*\\b([0-9]{{4}})$": "$2-$1",  # a month
}
_SPELLING = rf"""(?x)^
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.\ ]+)?
    (?<first>[0-9]{{1,4}}|{_MONTH}) (?:st|nd|rd|th)? [-/.,年\ ]+
    (?<second>[0-9]{{1,2}}|{_MONTH}) (?:st|nd|rd|th)? (?:[-/.,月\ ]+ (?<third>[0-9]{{1,4}}))? \ ?[月日号.]?
    (?:\ ?(?:星期|周).)?
    (?:
        (?:[t,:\ _]+|\ at\ )? (?<daypart>上午|下午)? \ ?
        (?<hour>[0-9]{{1,2}}) [:时点] (?<minute>[0-9]{{1,2}}) 分?
        (?::? (?<seconds>[0-9]{{1,2}}) (?:[.,](?<fraction>[0-9]+))? 秒?)?
        \ ? (?:(?<half>[ap])\.?m\.?)?
        \ ? (?<utc>z|utc|gmt)? (?:(?<sign>[-+]) (?<zone_hours>[01]?[0-9]) :? (?<zone_minutes>[0-5][0-9])?)?
        (?:[\ \[][a-z]+/[a-z0-9_/+-]+\]?)?
    )?$"""

_YEAR_FIRST = pl.col("first").str.contains("^[0-9]{4}$") | pl.col("text").str.contains("年")

EXCEL_DAYS = (29_221, 73_051)  # 1980 to 2100
_EXCEL_2000 = 36_526
_EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103; smaller numbers are more likely counters than dates
_DAY = 86_400e6  # microseconds
_YEAR_9999 = 2_932_896 * _DAY
_YEAR_2031 = 22_280 * _DAY  # later times are more likely SAS's, which count from 1960
# Each unit's length in microseconds, and its count on 1 January 1970.
_UNITS: dict[TimeUnit, tuple[float, float]] = {
    "weeks": (7 * _DAY, 0),
    "days": (_DAY, 0),
    "hours": (3600e6, 0),
    "minutes": (60e6, 0),
    "seconds": (1e6, 0),
    "milliseconds": (1e3, 0),
    "microseconds": (1, 0),
    "nanoseconds": (1e-3, 0),
    "excel": (_DAY, 25_569),
    "sas": (1e6, 3653 * 86_400),
    "sas-date": (_DAY, 3653),
}
UNIX_UNITS: tuple[TimeUnit, ...] = ("seconds", "milliseconds", "microseconds", "nanoseconds")


def as_numbers(cells: pl.Series) -> pl.Series:
    plain = cells if cells.dtype.is_numeric() else cells.str.replace(",", ".")
    return plain.cast(pl.Float64, strict=False)


def cut_iso_times(text: pl.Series) -> pl.Series:
    """The cells with those in ISO 8601 reduced to their distinct dates, which are far fewer to parse."""
    starts = text.str.head(len("2026-03-01"))
    dates = starts.unique()
    dates = dates.filter(dates.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}$"))
    return pl.concat([dates, text.filter(~starts.is_in(dates.implode()))])


def may_name_zone(text: pl.Series) -> pl.Series:
    """A quick no for cells that hold only a date and a time in digits."""
    return ~text.str.contains("^[0-9/.-]+(?:[ T][0-9:.]+)?$")


def plain_times(text: pl.Series) -> tuple[pl.Series, pl.Series | None] | None:
    """The short way for a column in one ISO 8601 spelling: the times as written, and any offsets."""
    head, offsets = text.drop_nulls().head(20), None
    if not head.str.contains("^[0-9]{4}-").all():
        return None
    if len(head) and (found := _ISO_OFFSET.search(head[0])):
        endings, text, head = (
            text.str.tail(len(found[1])),
            *(one.str.head(-len(found[1])) for one in (text, head)),
        )
        minutes = {ending: zones.offset_of(ending) for ending in endings.drop_nulls().unique()}
        if None in minutes.values():
            return None
        offsets = endings.replace_strict(minutes, default=None, return_dtype=pl.Int64)
    for spelling in (*_ISO, *_ISO_FRACTIONS):
        if not head.str.to_datetime(spelling, strict=False).has_nulls():
            parsed = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if parsed.null_count() == text.null_count():
                return parsed.cast(TIME), offsets
    return None


def split_times(text: pl.Series) -> pl.DataFrame:
    """The parts of each date and time, one column a part; null where the text is none."""
    spellings = text.unique().to_frame("text")
    spelled_out = pl.col("text").str.to_lowercase()
    for pattern, plain in _RESPELLED.items():
        spelled_out = spelled_out.str.replace(pattern, plain)
    parts = pl.col("parts").struct.unnest()
    found = spellings.with_columns(parts=spelled_out.str.extract_groups(_SPELLING)).select("text", parts)
    return text.to_frame("text").join(found, on="text", how="left", maintain_order="left")


def look_like_times(text: pl.Series) -> bool:
    parts = split_times(text)
    return bool((parts["third"].is_not_null() | (parts["first"].str.len_chars() == 4)).fill_null(False).all())


def are_months(cells: pl.Series) -> bool:
    """Whether times are written without a day, as 2026-03 and 202603 are."""
    text = cells.cast(pl.String)
    if text.str.contains("^(?:19|20)[0-9]{4}(?:[.,]0+)?$").all():
        return True
    parts = split_times(text)
    return not (parts["first"].has_nulls() or parts["third"].count())


def _part(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


_UNORDERED = ~_YEAR_FIRST & _part("first").is_not_null() & (_part("second") + _part("third")).is_not_null()


def order_matters(parts: pl.DataFrame) -> pl.Series:
    """Where day first and month first give different dates."""
    return parts.select(_UNORDERED & (_part("first") != _part("second"))).to_series()


def unordered(parts: pl.DataFrame) -> pl.Series:
    """Where a date is in digits and does not begin with its year."""
    return parts.select(_UNORDERED).to_series()


def distinct_dates(parts: pl.DataFrame) -> pl.DataFrame:
    in_digits = _UNORDERED | (_YEAR_FIRST & (_part("second") + _part("third")).is_not_null())
    return parts.filter(in_digits).select("first", "second", "third", year_first=_YEAR_FIRST).unique()


def half_converted(dates: pl.DataFrame) -> bool:
    """Whether a spreadsheet that expects the other order has read the dates that it could, and left the rest.

    Those that it read then have no day above 12, and those that it left have no other.
    """
    numbers = dates.select("year_first", *map(_part, ("first", "second", "third")))
    read, left = numbers.filter("year_first"), numbers.filter(~pl.col("year_first"))
    if (
        read.is_empty()
        or left.is_empty()
        or (read["third"] > 12).any()
        or (read["third"] == read["second"]).all()
    ):
        return False
    # Two sources may meet by chance on the 13th. Their dates then lie closer as they are than swapped.
    lie_closer = read["second"].n_unique() < read["third"].n_unique()
    return not lie_closer and bool(((left["first"] > 12) | (left["second"] > 12)).all())


def date_order(dates: pl.DataFrame) -> Order | None:
    """The order that the dates themselves prove, as 25/03/2026 does."""
    dates = dates.filter(~pl.col("year_first"))
    day_first, month_first = dates.select((_part(name) > 12).sum() for name in ("first", "second")).row(0)
    short_years = dates["third"].str.len_chars().lt(3).all()
    if short_years and not month_first and dates["first"].n_unique() <= dates["third"].n_unique():
        return None  # 26/03/01 may begin with its year
    return None if not day_first + month_first else "dmy" if day_first >= month_first else "mdy"


def parse_times(parts: pl.DataFrame, order: Order) -> tuple[pl.Series, pl.Series]:
    """The times as written, null where the text is none; and the offsets that they name, in minutes."""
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
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    moment = local.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    minutes = _part("zone_hours") * 60 + _part("zone_minutes").fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-minutes).when(pl.col("sign") == "+").then(minutes)
    offset = offset.when(pl.col("utc").is_not_null()).then(0)
    region = pl.when(offset.is_null() & pl.col("hour").is_not_null()).then(
        pl.col("text").str.extract(_REGION)
    )
    read = parts.lazy().select(time=moment + pl.duration(microseconds=fraction), offset=offset, region=region)
    written, offsets, regions = read.collect().get_columns()
    for name in regions.drop_nulls().unique():
        rows = regions.eq_missing(name)
        if zones.is_zone(name):
            offsets = zones.offsets_in(written, name).zip_with(rows, offsets)
        else:
            written = written.scatter(rows.arg_true(), None)
    return written, offsets


def _number_or_month(name: str) -> pl.Expr:
    month = (
        pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    )
    return pl.coalesce(_part(name), month)


def from_count(values: pl.Series, unit: TimeUnit, *, stated: bool) -> pl.Series:
    """Null outside the years 1980 to 2100 or, where the unit is `stated`, outside the calendar."""
    length, epoch = _UNITS[unit]
    ticks = (values - epoch) * length
    if length >= _DAY:  # a fraction of a day is no finer than milliseconds
        ticks = (ticks / 1000).round() * 1000
    low, high = (-70 * 365 * _DAY, _YEAR_9999) if stated else (one * 1e6 for one in _EPOCH_SECONDS)
    return ticks.set(~ticks.is_between(low, high), None).round().cast(pl.Int64).cast(pl.Datetime("us"))


def digit_padding(sample: pl.Series, middle: float) -> str | None:
    """What completes digits such as 202603 to 20260301000000, if the numbers are such."""
    digits = f"{middle:.0f}"
    if len(digits) not in (6, 8, 10, 12, 14) or digits[:2] not in ("19", "20"):
        return None
    padding = "0101000000"[len(digits) - 4 :]
    read = from_digits(sample, padding).count()
    return padding if read == sample.count() or (len(digits) < 10 and 2 * read > sample.count()) else None


def from_digits(values: pl.Series, padding: str) -> pl.Series:
    digits = values.cast(pl.Int64, strict=False).cast(pl.String) + padding
    return digits.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)


def unix_unit(value: float) -> TimeUnit | None:
    low, high = _EPOCH_SECONDS
    return next((unit for unit in UNIX_UNITS if low <= value * _UNITS[unit][0] / 1e6 < high), None)


def is_far_ahead(value: float, unit: TimeUnit) -> bool:
    length, epoch = _UNITS[unit]
    return (value - epoch) * length >= _YEAR_2031


def are_recent_excel_days(low: float, high: float) -> bool:
    return low >= _EXCEL_2000 and not is_far_ahead(high, "excel")
