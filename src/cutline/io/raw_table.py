"""An error about rows, which adds up over batches to the error that the whole data would give."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from cutline.errors import InputError
from cutline.io.headers import describe, shorten
from cutline.language.catalog import Translator

if TYPE_CHECKING:
    from cutline.io.table import Table

_SAME_CHECK = {"data.cell.other_mark": "data.cell.not_number"}  # one check, worded after its first row


@dataclass(frozen=True)
class BadRows:
    first: "Table"  # of one row
    count: int
    column: str
    key: str
    values: dict[str, Any]

    def __add__(self, other: Self) -> Self:
        return replace(min(self, other, key=lambda rows: rows.position), count=self.count + other.count)

    @property
    def check(self) -> tuple[str, str]:
        return self.column, _SAME_CHECK.get(self.key, self.key)

    @property
    def position(self) -> int:
        return int(self.first.places[0])


class RowError(InputError):
    def __init__(self, rows: BadRows) -> None:
        self.rows, rows = rows, _at_its_source(rows)
        table, row, say = rows.first, int(rows.first.row_numbers[0]), Translator()
        place = table.place(rows.column, table.files.names[table.files.codes[0]] if table.files else None)
        where = say(
            "data.place.row" if table.name else "data.place.position", place=place, row=row, at=row - 1
        )
        more = say("data.place.more", count=rows.count - 1) if rows.count > 1 else ""
        value = shorten(table.column(rows.column)[0])
        super().__init__(rows.key, where=where, value=value, more=more, **rows.values)


def _at_its_source(rows: BadRows) -> BadRows:
    """A bad label that was joined is at fault in the table of labels. One that is absent is its ID's."""
    index = rows.first.labels
    if index is None or rows.column != index.column:
        return rows
    if (place := int(index.places(rows.first)[0])) < 0:
        values = {"labels": describe(index.table.name)}
        return replace(rows, column=index.id_column, key="data.join.no_label", values=values)
    first = index.table[place : place + 1]
    return replace(rows, first=first, column=first.columns[0])
