"""Calendar days, weeks from Monday, and months. A period is known by its first day."""

from typing import Literal, TypeAlias

import numpy as np

from cutline.errors import InputError
from cutline.stats.arrays import Ints, Times
from cutline.stats.rows import Levels

Every: TypeAlias = Literal["day", "week", "month"]

MOST_PERIODS = 1_500
DAY = np.timedelta64(1, "D")
_A_MONDAY = np.datetime64("1970-01-05")


def period_edges(first: np.datetime64, last: np.datetime64, every: Every) -> Times:
    """The start of each period from `first`'s to `last`'s, and then the start of the next."""
    unit = "datetime64[M]" if every == "month" else "datetime64[D]"
    start, stop, step = first.astype(unit), last.astype(unit), 7 if every == "week" else 1
    if every == "week":
        start -= (start - _A_MONDAY) % (7 * DAY)
    count = int((stop - start).astype(np.int64)) // step + 1
    if count > MOST_PERIODS:
        ends = {"first": first.astype("datetime64[D]"), "last": last.astype("datetime64[D]")}
        raise InputError("monitor.error.many_periods", most=MOST_PERIODS, **ends)
    length = np.timedelta64(step, "M" if every == "month" else "D")
    edges: Times = (start + length * np.arange(count + 1)).astype("datetime64[D]")
    return edges


def rows_by_period(time: Times, every: Every) -> dict[str, Ints | slice]:
    """The rows of each period that has any. Rows in order of time need no copying."""
    if not len(time):
        return {}
    ticks = time.view(np.int64)  # compared far faster than times, which may be NaT
    in_order = bool((ticks[1:] >= ticks[:-1]).all())
    first, last = (0, -1) if in_order else (ticks.argmin(), ticks.argmax())
    edges = period_edges(time[first], time[last], every)
    names, bounds = tuple(map(str, edges[:-1])), edges.astype(time.dtype).view(np.int64)
    if in_order:
        places = ticks.searchsorted(bounds).tolist()
        runs = zip(names, places, places[1:], strict=False)
        return {name: slice(start, stop) for name, start, stop in runs if stop > start}
    days = np.diff(edges) // DAY
    period_of_day = np.repeat(np.arange(len(names), dtype=np.int16), days)
    codes = period_of_day.take((ticks - bounds[0]) // ((bounds[1] - bounds[0]) // days[0]))
    return {name: rows for name, rows in Levels(codes, names).members() if name}
