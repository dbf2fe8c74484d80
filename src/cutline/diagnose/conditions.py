"""The plain conditions that segments are made of, such as `channel is "phone"` or `amount < 120`."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from cutline.schema.diagnosis import Condition
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.rows import Levels
from cutline.stats.sample import FEWEST_ROWS, Sample, level_sizes, missing_in

MOST_LEVELS = 100  # of one column, the commonest first
FEW_NUMBERS = 12  # a column with no more values than these may hold codes
HOURS = 6  # in a window, and one begins every three hours


class ConditionSpace:
    """Some rows of a sample, which conditions are proposed for and tried on."""

    def __init__(self, sample: Sample, rows: Ints | slice = slice(None)) -> None:
        self.sample = sample = sample[rows]
        time = sample.cases.time
        hours = np.zeros(0, int) if time is None else time.astype("datetime64[h]").astype(np.int64)
        self._hour, self._weekday = hours % 24, (hours // 24 + 3) % 7

    def meeting(self, condition: Condition) -> Bools:
        value, column = condition.value, self.sample.columns.get(condition.column)
        found: Bools
        match condition.kind, column, value:
            case "hours", _, int(first):
                found = ((np.arange(24) - first) % 24 < HOURS)[self._hour]
            case "weekday", _, _:
                found = self._weekday == value
            case "weekend", _, _:
                found = self._weekday >= 5
            case "value", Levels(codes, names), str(name):
                found = codes == names.index(name)
            case "equals" | "below" | "from", np.ndarray() as numbers, float(edge):
                compare = {"equals": np.equal, "below": np.less, "from": np.greater_equal}[condition.kind]
                found = compare(numbers, edge)
            case _:
                found = missing_in(self.sample.columns[condition.column])
        return found

    def conditions(self) -> tuple[list[Condition], Bools]:
        """Those that split these rows, and for each a row of which rows meet it."""
        size = len(self.sample)
        tried = ((one, self.meeting(one)) for one in chain(self._of_columns(), self._of_time()))
        kept = [(one, rows) for one, rows in tried if FEWEST_ROWS <= np.count_nonzero(rows) < size]
        members = np.array([rows for _, rows in kept], np.bool_).reshape(len(kept), size)
        return [one for one, _ in kept], members

    def _of_columns(self) -> Iterator[Condition]:
        for name, column in self.sample.columns.items():
            yield Condition("missing", name)
            if isinstance(column, Levels):
                commonest = np.argsort(-level_sizes(column), kind="stable")[:MOST_LEVELS]
                yield from (Condition("value", name, column.names[code]) for code in commonest)
            elif isinstance(column, np.ndarray):
                yield from _of_numbers(name, np.sort(column[~np.isnan(column)]))

    def _of_time(self) -> Iterator[Condition]:
        if name := self.sample.roles.get("time"):
            yield from (Condition("hours", name, hour, (hour + HOURS) % 24) for hour in range(0, 24, 3))
            yield from (Condition("weekday", name, day) for day in range(7))
            yield Condition("weekend", name)


def _of_numbers(name: str, ordered: Floats) -> Iterator[Condition]:
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= FEW_NUMBERS:
        yield from (Condition("equals", name, float(str(value))) for value in distinct)
    if len(distinct) <= 2:
        return
    # A quintile at the lowest value moves up to the next, so that a mostly zero column still splits.
    quintiles = np.maximum(ordered[np.arange(1, 5) * len(ordered) // 5], distinct[1])
    spread = float(quintiles[-1]) - float(quintiles[0]) or float(distinct[1]) - float(distinct[0])
    digits = 2 - math.floor(math.log10(min(spread, abs(float(quintiles[0])) or spread)))
    for edge in dict.fromkeys(round(float(quintile), digits) for quintile in quintiles):
        yield from (Condition("below", name, edge), Condition("from", name, edge))
