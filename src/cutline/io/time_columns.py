"""Reads a column as times, and says how it was written."""

import re

import polars as pl

from cutline.io.cells import numbers, times, zones
from cutline.io.cells.categories import as_text
from cutline.io.cells.inference import (
    DistinctDates,
    FirstOffset,
    FirstValues,
    NumberRange,
    StatisticKinds,
    present,
)
from cutline.io.headers import words_of
from cutline.io.raw_table import RawTable
from cutline.schema.formats import ColumnFormat, Order, TimeUnit

DAY_NAME = re.compile(r"(?:date|\bday|\bdt|日期?)$|^date\b")
TIME_NAME = re.compile(rf"{DAY_NAME.pattern}|(?:time|stamp|\b(?:ts|at|on|month|week|when)|时间)$")


def time_statistics(head: RawTable, name: str) -> StatisticKinds:
    """What `read_times` may ask of the whole column. Any row of text may bring another spelling."""
    column = head.head(name)
    if column.dtype in (pl.Date, pl.Datetime):
        return []
    sample = present(column)
    if sample.is_empty():
        of_text: StatisticKinds = [] if column.dtype.is_numeric() else [DistinctDates, FirstOffset]
        return [FirstValues, NumberRange, *of_text]
    if _spells_dates(sample):
        has_offset = len(_offsets(sample, "dmy")) and len(_offsets(sample, "mdy"))
        return [DistinctDates] if has_offset else [DistinctDates, FirstOffset]
    middle = times.as_numbers(sample).quantile(0.5, "lower")
    is_told = head.reading.time_unit or head.format_of(name).time_unit or DAY_NAME.search(words_of(name))
    return [NumberRange] if not is_told and isinstance(middle, float) and _may_be_excel(middle) else []


def read_times(table: RawTable, name: str) -> tuple[pl.Series, ColumnFormat]:
    """Times on one clock: that of `--time-zone`, else of the earlier data, else of the first rows."""
    column = table.column(name)
    if column.dtype in (pl.Date, pl.Datetime):
        return _from_typed(table, name, column)
    sample = table.first_values(name)
    if column.dtype.is_numeric():
        return _from_numbers(table, name, column.cast(pl.Float64).fill_nan(None), sample)
    if _spells_dates(sample):
        return _from_text(table, name, as_text(column), sample)
    text = numbers.tidy(as_text(column))
    values = times.as_numbers(text)
    table.refuse(name, values.is_null() & text.is_not_null(), "data.cell.not_time")
    return _from_numbers(table, name, values, times.as_numbers(sample))


def holds_months(table: RawTable, name: str, written: ColumnFormat) -> bool:
    """Whether the times that `read_times` found to be so `written` stand for whole months."""
    is_spelled = not (written.time_unit or table.column(name).dtype.is_temporal())
    return is_spelled and times.are_months(table.first_values(name))


def _spells_dates(sample: pl.Series) -> bool:
    return sample.dtype == pl.String and times.split_times(sample)["first"].is_not_null().any()


def _from_typed(table: RawTable, name: str, column: pl.Series) -> tuple[pl.Series, ColumnFormat]:
    stamps, own = (
        column.cast(times.TIME),
        getattr(column.dtype, "time_zone", None),
    )  # in UTC, if it has a zone
    zone = table.reading.time_zone or table.format_of(name).time_zone or own
    if own is None or zone is None:
        return stamps, _format(table, zone=zone)
    if own == zone or zones.offset_of(own) == 0:
        return zones.on_clock(stamps, zone), _format(table, zone=zone)
    clock = zones.on_clock(stamps, own)
    offsets = (clock - stamps).dt.total_minutes()
    return zones.to_one_clock(clock, offsets, zone, in_utc=False), _format(table, zone=zone)


def _from_text(
    table: RawTable, name: str, text: pl.Series, sample: pl.Series
) -> tuple[pl.Series, ColumnFormat]:
    order = None
    if plain := times.plain_times(text):
        clock, offsets = plain
    else:
        text = numbers.tidy(text)
        parts = times.split_times(text)
        order = _date_order(table, name, parts)
        clock, offsets = times.parse_times(parts, order or "dmy")
        table.refuse(name, clock.is_null() & text.is_not_null(), "data.cell.not_time")
    if offsets is None or not offsets.count():
        return clock, _format(table, order)
    first = _offsets(sample, order or "dmy")
    own = int(first.mode().sort()[0]) if len(first) else table.statistic(FirstOffset, name).minutes
    zone = (
        table.reading.time_zone
        or table.format_of(name).time_zone
        or (zones.zone_of(own) if own else zones.UTC)
    )
    return zones.to_one_clock(clock, offsets, zone, in_utc=own == 0), _format(table, order, zone)


def _offsets(text: pl.Series, order: Order) -> pl.Series:
    return times.parse_times(times.split_times(text), order)[1].drop_nulls()


def _date_order(table: RawTable, name: str, parts: pl.DataFrame) -> Order | None:
    dates = table.statistic(DistinctDates, name).parts if table.is_batch else times.distinct_dates(parts)
    if times.half_converted(dates):
        table.refuse(name, times.unordered(parts), "data.cell.swapped_date")
    order = table.reading.date_order or times.date_order(dates) or table.format_of(name).date_order
    if order is None:
        table.refuse(name, times.order_matters(parts), "data.cell.date_order")
    return order


def _from_numbers(
    table: RawTable, name: str, values: pl.Series, first_values: pl.Series
) -> tuple[pl.Series, ColumnFormat]:
    sample, present = first_values.cast(pl.Float64), values.is_not_null()
    middle = sample.quantile(0.5, "lower")
    if not isinstance(middle, float):
        return values.cast(times.TIME), _format(table)
    known = table.format_of(name)
    unit = table.reading.time_unit
    if not unit and known.time_unit and times.from_count(sample, known.time_unit, stated=True).count():
        unit = known.time_unit
    if unit:
        parsed = times.from_count(values, unit, stated=True)
    elif (padding := times.digit_padding(sample, middle)) is not None:
        parsed = times.from_digits(values, padding)
    elif guess := _evident_unit(table, name, middle):
        if guess != "excel" and times.is_far_ahead(middle, guess):
            year = times.from_count(pl.Series([middle]), guess, stated=True).dt.year()[0]
            table.refuse(name, present, "data.cell.epoch", year=year, unit=guess)
        parsed, unit = times.from_count(values, guess, stated=False), guess
    else:
        table.refuse(name, present, "data.cell.time_unit")
        parsed = values.cast(times.TIME)
    table.refuse(name, parsed.is_null() & present, "data.cell.not_time")
    if unit not in times.UNIX_UNITS:
        return parsed, _format(table, unit=unit)
    zone = table.reading.time_zone or known.time_zone  # their size tells Unix units apart in any data
    return zones.on_clock(parsed, zone or zones.UTC), _format(table)


def _may_be_excel(value: float) -> bool:
    return times.EXCEL_DAYS[0] <= value < times.EXCEL_DAYS[1]


def _evident_unit(table: RawTable, name: str, middle: float) -> TimeUnit | None:
    """Excel's days are numbers like any counter's, so they need the column's name or shape on their side."""
    if not _may_be_excel(middle):
        return times.unix_unit(middle)
    if DAY_NAME.search(words_of(name)):
        return "excel"
    span = table.statistic(NumberRange, name)
    steps = span.high - span.low
    may_count = steps > 0 and not span.fractions
    counts = may_count and (span.count == steps + 1 or not TIME_NAME.search(words_of(name)))
    return "excel" if times.are_recent_excel_days(span.low, span.high) and not counts else None


def _format(
    table: RawTable, order: Order | None = None, zone: str | None = None, unit: TimeUnit | None = None
) -> ColumnFormat:
    told = table.reading
    return ColumnFormat(
        date_order=told.date_order or order,
        time_zone=told.time_zone or zone,
        time_unit=told.time_unit or unit,
    )
