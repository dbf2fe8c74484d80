"""How columns were written in the data that a decision was made on. Later data is read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from cutline.language.text import normalise
from cutline.schema.records import are_rising

Mark: TypeAlias = Literal["point", "comma"]
Order: TypeAlias = Literal["dmy", "mdy"]
TimeUnit: TypeAlias = Literal[
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "milliseconds",
    "microseconds",
    "nanoseconds",
    "excel",
    "sas",
    "sas-date",
]


@dataclass(frozen=True)
class ColumnFormat:
    """Each is None where the column showed nothing of it."""

    decimal: Mark | None = None
    currency: str | None = None
    date_order: Order | None = None
    time_zone: str | None = None  # a name, or an offset such as +08:00
    time_unit: TimeUnit | None = None
    missing: tuple[str, ...] = ()  # words that stand for no value in this column alone


@dataclass(frozen=True)
class Formats:
    columns: dict[str, ColumnFormat] = field(default_factory=dict)
    missing: tuple[str, ...] = ()  # in any column
    # Of each group column's bins. There are none where each value is a group.
    edges: dict[str, tuple[float, ...]] = field(default_factory=dict)

    @staticmethod
    def of(
        columns: dict[str, ColumnFormat],
        missing: tuple[str, ...],
        edges: Mapping[str, tuple[float, ...]] = {},
    ) -> "Formats":
        return Formats(
            {name: one for name, one in columns.items() if one != ColumnFormat()}, missing, dict(edges)
        )

    @property
    def is_consistent(self) -> bool:
        return all(map(are_rising, self.edges.values()))

    def __add__(self, other: "Formats") -> "Formats":
        """Batches agree on what they show, but some show nothing."""
        return replace(self, columns=other.columns | self.columns)

    def __getitem__(self, name: str) -> ColumnFormat:
        found = (one for column, one in self.columns.items() if normalise(column) == normalise(name))
        return self.columns.get(name) or next(found, ColumnFormat())

    def with_zones(self, zones: Mapping[str, str]) -> "Formats":
        """With these time zones for the columns that have none yet."""
        added = {
            name: replace(self[name], time_zone=self[name].time_zone or zone) for name, zone in zones.items()
        }
        return replace(self, columns=self.columns | added)

    @property
    def marks(self) -> set[Mark]:
        return {one.decimal for one in self.columns.values() if one.decimal}
