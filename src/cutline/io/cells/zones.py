"""Time zones. Days, weeks and hours are those of the data's own clock."""

import re

import polars as pl

from cutline.errors import InputError

UTC = "UTC"
SUMMER_SHIFT = 60  # minutes by which summer time moves the clocks

_OFFSET = re.compile(r"(?i)(?:z|utc|gmt)?(?:([-+])([01]?[0-9])(?::?([0-5][0-9]))?)?")


def offset_of(zone: str) -> int | None:
    """The minutes by which `+08:00`, `GMT+8` or `Z` is ahead of UTC. None for a named zone."""
    if not zone or not (found := _OFFSET.fullmatch(zone)):
        return None
    minutes = int(found[2] or 0) * 60 + int(found[3] or 0)
    return -minutes if found[1] == "-" else minutes


def zone_of(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"


def checked_zone(zone: object) -> str:
    """A zone that the user names, as reports keep it. `UTC+08:00` is exact, where `+08:00` was only seen."""
    name = str(zone).strip()
    if (offset := offset_of(name)) is not None:
        return UTC + zone_of(offset)
    if not is_zone(name):
        raise InputError("data.time.zone", name=name)
    return name


def is_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        return name[:1].isupper() and name != "Factory" and bool(ZoneInfo(name))  # Polars lacks the others
    except (KeyError, ValueError, OSError):
        return False


def on_clock(utc: pl.Series, zone: str) -> pl.Series:
    """What the clocks of `zone` show at these times."""
    if (offset := offset_of(zone)) is not None:
        return shifted(utc, offset)
    return utc.dt.replace_time_zone(UTC).dt.convert_time_zone(zone).dt.replace_time_zone(None)


def shifted(times: pl.Series, minutes: pl.Series | int) -> pl.Series:
    return (times.cast(pl.Int64) + minutes * 60_000_000).cast(times.dtype)


def offsets_in(clock: pl.Series, zone: str) -> pl.Series:
    """The offset in minutes that `zone` has when its clocks show these times."""
    utc = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return (clock.cast(pl.Int64) - utc.cast(pl.Int64)) // 60_000_000


def to_one_clock(clock: pl.Series, offsets: pl.Series, zone: str, *, in_utc: bool) -> pl.Series:
    """Times that each have their offset, on the clocks of `zone`. Those with no offset stand as they are.

    So do those within an hour of an offset that was only seen in the data, since summer time may have begun
    or ended. That does not hold between UTC and a local offset; `in_utc` says which these times are.
    """
    stands = offsets.is_null()
    if zone == UTC if in_utc else zone[0] in "+-":
        stands = ((offsets - (offset_of(zone) or 0)).abs() <= SUMMER_SHIFT).fill_null(True)
    return clock if stands.all() else clock.zip_with(stands, on_clock(shifted(clock, -offsets), zone))
