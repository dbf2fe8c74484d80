"""Reads a column of text as numbers, and says how it was written."""

import polars as pl

from cutline.io.cells import numbers
from cutline.io.cells.categories import as_text
from cutline.io.cells.inference import Currencies, DecimalMarks, FirstValues, StatisticKinds, present
from cutline.io.raw_table import RawTable
from cutline.schema.formats import ColumnFormat, Mark


def number_statistics(head: RawTable, name: str) -> StatisticKinds:
    """What reading this text may ask of the whole column. Any row may bring a currency."""
    kinds: StatisticKinds = [Currencies]
    if not (head.reading.decimal or any(_head_votes(head, name).values())):
        kinds.append(DecimalMarks)
    return [*kinds, FirstValues] if present(head.head(name)).is_empty() else kinds


def read_text_numbers(table: RawTable, name: str) -> pl.Series:
    text = as_text(table.column(name))
    mark = table.reading.decimal or _shown_mark(table, name) or _likely_mark(table, name, text)
    parsed, unread, has_currency = numbers.parse_numbers(text, mark)
    if unread is not None and unread.any():
        other = any(numbers.votes(numbers.bare(text.filter(unread).head(1))).values())
        table.refuse(name, unread, "data.cell.other_mark" if other else "data.cell.not_number", mark=mark)
    if has_currency:
        seen = [table.format_of(name).currency, *table.statistic(Currencies, name).signs]
        kept, others = numbers.one_currency([sign for sign in seen if sign])
        if others:
            table.refuse(name, numbers.currencies(text).is_in(others), "data.cell.currency", currency=kept)
    return parsed


def number_format(table: RawTable, name: str) -> ColumnFormat:
    """Plain numbers such as 0.5 tell nothing of how to read 1,234, unless semicolons part the cells."""
    told, missing = table.reading.decimal, table.format_of(name).missing
    if table.column(name).dtype != pl.String:
        return ColumnFormat(told, missing=missing)
    head = table.first_values(name)
    if numbers.plainly_points(head):
        return ColumnFormat(told or ("point" if table.separator == ";" else None), missing=missing)
    mark = told or _shown_mark(table, name)
    if not mark and head.str.contains("," if table.separator == "," else "[.,]").any():
        mark = _likely_mark(table, name, head)
    return ColumnFormat(mark, next(iter(numbers.currencies(head).drop_nulls()), None), missing=missing)


def _shown_mark(table: RawTable, name: str) -> Mark | None:
    """The mark that the column's own values prove, as 0,5 and 1,234.50 do."""
    votes = _head_votes(table, name)
    if not any(votes.values()) and as_text(table.column(name)).str.contains("[.,．，]").any():
        votes = table.statistic(DecimalMarks, name).votes
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _head_votes(table: RawTable, name: str) -> dict[Mark, int]:
    head = as_text(table.head(name))
    if numbers.plainly_points(head):
        return {"point": 1}
    are_whole = head.cast(pl.Int64, strict=False).null_count() == head.null_count()
    return {} if are_whole else numbers.votes(numbers.bare(head))


def _likely_mark(table: RawTable, name: str, text: pl.Series) -> Mark:
    """Where all values are like 1.234: the mark of the earlier data, or that of the other columns."""
    if not text.str.contains("[.,．，]").any():
        return "point"
    text = numbers.bare(text)
    unclear = text.str.contains("[.,]") & numbers.fits(text, "point")
    if not unclear.any():
        return "point"
    shown, learned = table.decimal_marks, table.reading.formats.marks
    earlier = table.format_of(name).decimal or (next(iter(learned)) if len(learned) == 1 else None)
    # Unless both the other columns and the separator show that the file was saved in the other convention.
    usual: Mark = "comma" if table.separator == ";" else "point"
    if earlier and not (shown == {usual} and usual not in learned):
        return earlier
    if shown == {"point"}:
        return "point"
    if shown == {"comma"} and table.separator != ",":
        return "comma"
    if shown or table.separator == ";" or table.statistic(DecimalMarks, name).commas:
        table.refuse(name, unclear, "data.cell.decimal")
    return "point"
