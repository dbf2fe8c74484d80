"""Numbers that stand for times: digits such as 20260301, or a count of some unit since an epoch."""

import polars as pl

from cutline.schema.formats import TimeUnit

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
