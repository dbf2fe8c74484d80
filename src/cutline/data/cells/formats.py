"""How columns were written in the data that a decision was made on. Later data is read the same way."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cutline.core.labels import fold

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

    @staticmethod
    def of(columns: dict[str, ColumnFormat], missing: tuple[str, ...]) -> "Formats":
        return Formats({name: one for name, one in columns.items() if one != ColumnFormat()}, missing)

    def __getitem__(self, name: str) -> ColumnFormat:
        found = (one for column, one in self.columns.items() if fold(column) == fold(name))
        return self.columns.get(name) or next(found, ColumnFormat())

    @property
    def marks(self) -> set[Mark]:
        return {one.decimal for one in self.columns.values() if one.decimal}
