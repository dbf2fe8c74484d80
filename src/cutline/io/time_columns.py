"""Reads a column as times, and says how it was written."""

import re
from typing import TYPE_CHECKING

import polars as pl

from cutline.io.cells import numbers, times, zones
from cutline.io.cells.categories import as_text
from cutline.io.cells.inference import Dates, Leading, Span, present
from cutline.io.cells.times import (
    EXCEL_DAYS,
    UNIX_UNITS,
    are_recent_excel_days,
    digit_padding,
    from_count,
    from_digits,
    is_far_ahead,
    unix_unit,
)
from cutline.io.headers import words_of
from cutline.schema.formats import ColumnFormat, Order, TimeUnit

if TYPE_CHECKING:
    from cutline.io.table import Table

DAY_NAME = re.compile(r"(?:date|\bday|\bdt|日期?)$|^date\b")
TIME_NAME = re.compile(rf"{DAY_NAME.pattern}|(?:time|stamp|\b(?:ts|at|on|month|week|when)|时间)$")


def read_times(table: "Table", name: str) -> tuple[pl.Series, ColumnFormat]:
    """Times on one clock: that of `--time-zone`, else of the earlier data, else of the first rows."""
    column = table.column(name)
    if column.dtype in (pl.Date, pl.Datetime):
        return _from_typed(table, name, column)
    if column.dtype.is_numeric():
        return _from_numbers(table, name, column.cast(pl.Float64).fill_nan(None), table.leading(name))
    sample = table.leading(name)
    if times.split_times(sample)["first"].is_not_null().any():
        return _from_text(table, name, as_text(column), sample)
    text = numbers.tidy(as_text(column))
    values = times.as_numbers(text)
    table.refuse(name, values.is_null() & text.is_not_null(), "data.cell.not_time")
    return _from_numbers(table, name, values, times.as_numbers(sample))


def _from_typed(table: "Table", name: str, column: pl.Series) -> tuple[pl.Series, ColumnFormat]:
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
    table: "Table", name: str, text: pl.Series, sample: pl.Series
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
    first = times.parse_times(times.split_times(sample), order or "dmy")[1].drop_nulls()
    own = int((first if len(first) else table.clue(_first_offsets, name).cells).mode().sort()[0])
    zone = (
        table.reading.time_zone
        or table.format_of(name).time_zone
        or (zones.zone_of(own) if own else zones.UTC)
    )
    return zones.to_one_clock(clock, offsets, zone, in_utc=own == 0), _format(table, order, zone)


def _first_offsets(table: "Table", name: str) -> Leading:
    parts = times.split_times(present(table.column(name)))
    return Leading(times.parse_times(parts, "dmy")[1].drop_nulls().head(1))


def _date_order(table: "Table", name: str, parts: pl.DataFrame) -> Order | None:
    dates = table.clue(Dates.of, name).parts if table.is_batch else times.distinct_dates(parts)
    if times.half_converted(dates):
        table.refuse(name, times.unordered(parts), "data.cell.swapped_date")
    order = table.reading.date_order or times.date_order(dates) or table.format_of(name).date_order
    if order is None:
        table.refuse(name, times.order_matters(parts), "data.cell.date_order")
    return order


def _from_numbers(
    table: "Table", name: str, values: pl.Series, leading: pl.Series
) -> tuple[pl.Series, ColumnFormat]:
    sample, present = leading.cast(pl.Float64), values.is_not_null()
    middle = sample.quantile(0.5, "lower")
    if not isinstance(middle, float):
        return values.cast(times.TIME), _format(table)
    known = table.format_of(name)
    unit = table.reading.time_unit
    if not unit and known.time_unit and from_count(sample, known.time_unit, stated=True).count():
        unit = known.time_unit
    if unit:
        parsed = from_count(values, unit, stated=True)
    elif (padding := digit_padding(sample, middle)) is not None:
        parsed = from_digits(values, padding)
    elif guess := _evident_unit(table, name, middle):
        if guess != "excel" and is_far_ahead(middle, guess):
            year = from_count(pl.Series([middle]), guess, stated=True).dt.year()[0]
            table.refuse(name, present, "data.cell.epoch", year=year, unit=guess)
        parsed, unit = from_count(values, guess, stated=False), guess
    else:
        table.refuse(name, present, "data.cell.time_unit")
        parsed = values.cast(times.TIME)
    table.refuse(name, parsed.is_null() & present, "data.cell.not_time")
    if unit not in UNIX_UNITS:
        return parsed, _format(table, unit=unit)
    zone = table.reading.time_zone or known.time_zone  # their size tells Unix units apart in any data
    return zones.on_clock(parsed, zone or zones.UTC), _format(table)


def _evident_unit(table: "Table", name: str, middle: float) -> TimeUnit | None:
    """Excel's days are numbers like any counter's, so they need the column's name or shape on their side."""
    if not EXCEL_DAYS[0] <= middle < EXCEL_DAYS[1]:
        return unix_unit(middle)
    if DAY_NAME.search(words_of(name)):
        return "excel"
    span = table.clue(Span.of, name)
    steps = span.high - span.low
    may_count = steps > 0 and not span.fractions
    counts = may_count and (span.count == steps + 1 or not TIME_NAME.search(words_of(name)))
    return "excel" if are_recent_excel_days(span.low, span.high) and not counts else None


def _format(
    table: "Table", order: Order | None = None, zone: str | None = None, unit: TimeUnit | None = None
) -> ColumnFormat:
    told = table.reading
    return ColumnFormat(
        date_order=told.date_order or order,
        time_zone=told.time_zone or zone,
        time_unit=told.time_unit or unit,
    )
