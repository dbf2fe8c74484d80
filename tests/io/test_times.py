"""Zones, units and the dates that spreadsheets damage. All rows are synthetic."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutline
from cutline import InputError
from cutline.io.arguments import reading_of
from cutline.io.opening import open_table
from tests.io.large_samples import assert_same, error_of, streaming

MONDAY = datetime(2026, 3, 2)
WEEK = [MONDAY + timedelta(hours=hour) for hour in range(168)]
EAST, SHANGHAI = timezone(timedelta(hours=8)), ZoneInfo("Asia/Shanghai")
IN_UTC = [(one - timedelta(hours=8)).replace(tzinfo=UTC) for one in WEEK]


def read(values, name="ts", **options):
    return open_table({name: values}, [name], reading_of(options)).times(name).tolist()


def rows(times):
    y = np.arange(len(times)) % 4 == 0
    return {"ts": times, "y": y, "p": 0.5 * y + np.arange(len(times)) % 7 / 10}


def check(times, **options):
    return cutline.check(rows(times), label="y", score="p", time="ts", threshold=0.5, **options)


def days(report, times, **options):
    return [
        (one.start, one.rows) for one in cutline.monitor(report, rows(times), every="day", **options).periods
    ]


WHOLE_DAYS = [(f"2026-03-0{day}", 24) for day in range(2, 9)]
ZONED = {
    "offset": [f"{one.isoformat()}+08:00" for one in WEEK],
    "words": [f"{one:%d %b %Y %H:%M} GMT+8" for one in WEEK],
    "region": [f"{one} Asia/Shanghai" for one in WEEK],
    "objects": [one.replace(tzinfo=EAST) for one in WEEK],
    "polars": pl.Series(WEEK).dt.replace_time_zone("Asia/Shanghai"),
    "pandas": pd.Series(WEEK).dt.tz_localize(SHANGHAI),
    "pandas offset": pd.Series(WEEK).dt.tz_localize(EAST),
}


@pytest.mark.parametrize("spelling", ZONED)
def test_a_week_is_seven_of_the_datas_own_days_and_later_data_follows(spelling):
    report = check(ZONED[spelling])
    assert days(report, ZONED[spelling]) == WHOLE_DAYS
    for times in (
        [one.isoformat() for one in IN_UTC],
        pl.Series(IN_UTC),
        [one.timestamp() for one in IN_UTC],
        WEEK,
    ):
        assert days(report, times) == WHOLE_DAYS


def test_a_check_in_utc_leaves_live_times_their_zone_unless_one_was_named():
    assert days(check(pl.Series(IN_UTC)), ZONED["offset"]) == WHOLE_DAYS
    assert len(days(check(pl.Series(IN_UTC), time_zone="UTC"), ZONED["offset"])) == 8
    assert days(check(pl.Series(IN_UTC), time_zone="Asia/Shanghai"), pl.Series(IN_UTC)) == WHOLE_DAYS
    with pytest.raises(InputError, match="no time zone"):
        check(WEEK, time_zone="Asia/Shangai")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "America/New_York", "Asia/Kolkata"])
def test_summer_time_keeps_the_clock(zone):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    moments = [(start + timedelta(hours=7 * step)).astimezone(ZoneInfo(zone)) for step in range(1200)]
    clock = [one.replace(tzinfo=None) for one in moments]
    assert read([one.isoformat() for one in moments]) == clock
    assert read([one.timestamp() for one in moments], time_zone=zone) == clock


def test_mixed_offsets_go_on_the_commonest_ones_clock():
    times = [
        "2026-03-02T09:00:00+08:00",
        "2026-03-02T01:00:00Z",
        "2026-03-01 20:00 -05:00",
        "2026-03-02T09:00+08:00",
    ]
    assert read(times) == [datetime(2026, 3, 2, 9)] * 4
    assert read(times, time_zone="-5") == [datetime(2026, 3, 1, 20)] * 4


def test_rows_shared_with_validation_data_in_another_zone_are_found():
    report = cutline.check(
        rows(ZONED["offset"]), validation=rows(pl.Series(IN_UTC)), label="y", score="p", time="ts"
    )
    same = cutline.check(rows(WEEK), validation=rows(WEEK), label="y", score="p", time="ts")
    assert report.findings == same.findings


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("step", range(30_000, 30_600)),
        ("step", np.repeat(np.arange(45_000, 45_010), 300)),
        ("time", range(45_000, 45_600)),
        ("Time", range(30_000, 70_000, 7)),
        ("ts", range(200_000, 200_600)),
        ("ts", ["1", "2", "3"]),
    ],
)
def test_a_counter_needs_its_unit(name, values):
    with pytest.raises(InputError, match="time_unit="):
        read(list(values), name)


def test_a_counters_unit_gives_the_days_and_holds_for_monitor():
    steps = list(range(30_000, 30_600))
    report = check(steps, time_unit="hours")
    assert report.metrics["alerts_per_day"].value == pytest.approx(report.counts.flagged / 25)
    assert [size for _, size in days(report, list(range(48_000, 48_048)))] == [24, 24]


def test_excels_days_need_no_unit_where_they_look_like_dates():
    assert read([46_083, 46_084], "order_date") == [MONDAY, WEEK[24]]
    assert read([46_083, 46_083, 46_084], "ts")[2] == read([46_083.5, 46_084], "x")[1] == WEEK[24]


def test_sas_datetimes_are_not_taken_for_unix_times():
    now = datetime(2021, 1, 4, 9, 30)
    seconds = [int((now - datetime(1960, 1, 1)).total_seconds())]
    with pytest.raises(InputError, match='time_unit="sas"'):
        read(seconds)
    assert read(seconds, time_unit="sas") == [now]
    assert read([1_924_991_999]) == [datetime(2030, 12, 31, 23, 59, 59)]
    assert read([24_167], time_unit="sas-date") == [MONDAY]


@pytest.mark.parametrize("month", ["2026-03", "2026/3", "202603", 202603, "2026年3月", "Mar 2026", "03/2026"])
def test_a_month_is_its_first_day(month):
    assert read([month]) == [datetime(2026, 3, 1)]


@pytest.mark.parametrize("length", [31, 365])
def test_dates_that_a_spreadsheet_half_converted_are_refused(tmp_path, length):
    dates = [datetime(2026, 3, 1) + timedelta(step) for step in range(length)]
    cells = [
        one.replace(month=one.day, day=one.month) if one.day <= 12 else f"{one:%d/%m/%Y}" for one in dates
    ]
    pd.DataFrame(rows(cells)).to_excel(path := tmp_path / "rows.xlsx", index=False)
    with pytest.raises(InputError, match="day and month swapped"):
        cutline.check(path, label="y", score="p", time="ts")


def test_two_spellings_that_meet_on_the_thirteenth_are_read():
    dates = [datetime(2026, 3, day) for day in range(1, 32)]
    assert read([f"{one:%Y-%m-%d}" if one.day <= 12 else f"{one:%d/%m/%Y}" for one in dates]) == dates


def test_the_checked_date_order_holds_for_a_short_file():
    report = check([f"03/{day}/2026" for day in range(1, 29)])
    assert days(report, ["04/01/2026"] * 8) == [("2026-04-01", 8)]
    assert days(report, ["13/04/2026"] * 8) == [("2026-04-13", 8)]


MANY = [MONDAY + timedelta(minutes=37 * step) for step in range(3000)]


@pytest.mark.parametrize(
    "times",
    [
        [
            f"{one}{'+01:00' if step < 1500 else '+02:00' if step % 2 else '-05:00'}"
            for step, one in enumerate(MANY)
        ],
        [f"{one}{'' if step < 1500 else '+08:00' if step % 3 else 'Z'}" for step, one in enumerate(MANY)],
        [46_083 + step // 400 for step in range(3000)],
    ],
)
def test_batches_read_times_as_the_whole_file_does(tmp_path, times):
    pl.DataFrame(rows(times)).write_csv(path := tmp_path / "rows.csv")
    expected = cutline.check(path, label="y", score="p", time="ts")
    with streaming():
        assert_same(cutline.check(path, label="y", score="p", time="ts"), expected)


@pytest.mark.parametrize(
    ("role", "cells"),
    [
        ("time", [45_000 + step // 400 for step in range(3000)]),
        ("time", ["2026-01-03"] * 1500 + ["2026-02-03"] * 1400 + ["25/03/2026"] * 100),
        ("weight", ["5"] * 1000 + ["$5"] * 1000 + ["¥5"] * 1000),
    ],
)
def test_batches_refuse_what_the_whole_file_does(tmp_path, role, cells):
    pl.DataFrame(rows(cells)).rename({"ts": "x"}).write_csv(path := tmp_path / "rows.csv")
    expected = error_of(path, label="y", score="p", **{role: "x"})
    with streaming():
        assert error_of(path, label="y", score="p", **{role: "x"}) == expected
