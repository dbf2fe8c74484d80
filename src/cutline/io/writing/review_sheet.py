"""The review sheet: writing it for a person, and reading what they made of it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from cutline.errors import InputError
from cutline.io.formats.listing import local_path
from cutline.io.headers import describe, matches
from cutline.io.opening import open_table
from cutline.io.roles import Data, Reading
from cutline.io.shortlist import SourceRow
from cutline.io.table import Table
from cutline.io.writing.replacing import write_table
from cutline.io.writing.spreadsheet import to_csv, to_workbook
from cutline.language.catalog import LANGUAGES, Translator
from cutline.language.text import normalise
from cutline.schema.result import Origin
from cutline.stats.arrays import Bools, Floats
from cutline.stats.labels import same_label

Texts: TypeAlias = NDArray[np.str_]
PartName: TypeAlias = Literal["random_positive", "random_negative", "suspect", "false_alarm", "miss"]

FORMATS = (".csv", ".xlsx")
UNSURE = "?"
_OWN = ("item", "row", "why", "given", "corrected", "comment")
_NEEDED = ("item", "why", "given", "corrected")


@dataclass(frozen=True)
class SheetRow:
    row: SourceRow
    parts: list[PartName]
    weight: float | None = None  # what a row of a weighted random sample stands for


@dataclass(frozen=True)
class Filled:
    """One value per row of the sheet."""

    origin: Origin
    items: Floats
    parts: dict[PartName, Bools]
    confirmed: Bools
    corrected: Bools
    blank: Bools  # what is none of these three was marked unsure
    weight: Floats | None = None


def write_sheet(path: str | os.PathLike[str], entries: Sequence[SheetRow], origin: Origin) -> None:
    say = Translator()
    optional = {"file": entries[0].row.file, "weight": entries[0].weight}
    own = [say(f"review.column.{name}") for name in (*_OWN, *filter(optional.get, optional))]
    reserved = {
        normalise(Translator(code)(f"review.column.{name}"))
        for code in LANGUAGES
        for name in (*_OWN, *optional)
    }
    first = origin.columns.get("score") or origin.columns.get("predicted")
    others = [name for name in entries[0].row.cells if name != origin.columns.get("label", "<label>")]
    others.sort(key=lambda name: name != first)
    rows = [own + [say("review.column.clash", name=n) if normalise(n) in reserved else n for n in others]]
    for item, entry in enumerate(entries, 1):
        row, why = entry.row, " + ".join(say(f"review.part.{part}") for part in entry.parts)
        label = origin.positive if row.positive else origin.negative
        cells = [str(item), str(row.number), why, label, "", ""]
        cells += [row.file] * bool(optional["file"])
        cells += [f"{entry.weight:.6g}" if entry.weight else ""] * bool(optional["weight"])
        rows.append(cells + [row.cells.get(name, "") for name in others])
    if Path(path).suffix.lower() == ".csv":
        write_table(path, to_csv(rows))
    else:
        choices = [origin.positive, origin.negative, UNSURE]
        write_table(path, to_workbook(rows, _OWN.index("corrected"), choices, say("review.prompt")))


def refuse_to_overwrite(path: str | os.PathLike[str]) -> None:
    """Refuses a filled sheet or another table before the work. Writing finds any other change."""
    target = local_path(path)
    if not (target.is_file() and target.stat().st_size):
        return
    try:
        table = _open(target, Reading(), (*_NEEDED, "comment"))
    except InputError:
        raise InputError("review.error.other_file", path=path) from None
    if any(table.levels(table.roles[name]).names for name in ("corrected", "comment")):
        raise InputError("review.error.over_filled", path=path)


def read_filled(sheet: Data, reading: Reading) -> Filled:
    table = _open(sheet, reading, _NEEDED)
    why, given, answer = (_texts(table, name) for name in ("why", "given", "corrected"))
    parts = {part: _naming(part, why) for part in get_args(PartName)}
    table.refuse(table.roles["why"], ~np.any(list(parts.values()), axis=0), "review.error.unknown_part")
    items = table.numbers(table.roles["item"])
    repeated = np.ones(len(items), dtype=bool)
    repeated[np.unique(items, return_index=True)[1]] = False
    table.refuse(table.roles["item"], repeated | np.isnan(items), "review.error.item")

    names, labelled = [], np.zeros(len(table), dtype=bool)
    for rows in (parts["random_positive"] | parts["miss"], parts["random_negative"] | parts["false_alarm"]):
        spellings, counts = np.unique(given[rows], return_counts=True)
        names.append(str(spellings[counts.argmax()]) if rows.any() else "")
        table.refuse(table.roles["given"], rows & ~_spelling(names[-1], given), "review.error.label_edited")
        labelled |= _spelling(names[-1], answer)
    blank = answer == ""
    known = labelled | blank | _spelling(UNSURE, answer)
    table.refuse(table.roles["corrected"], ~known, "review.error.answer", labels=names, unsure=UNSURE)
    agrees = np.array([same_label(*pair) for pair in zip(given, answer, strict=True)])
    origin = Origin(table.name, positive=names[0], negative=names[1], encoding=table.encoding)
    answered, weight = labelled & ~blank, _weights(table, parts["random_positive"] | parts["random_negative"])
    return Filled(origin, items, parts, answered & agrees, answered & ~agrees, blank, weight)


def _weights(table: Table, random: Bools) -> Floats | None:
    for language in LANGUAGES:
        for column in matches(Translator(language)("review.column.weight"), table.columns):
            weight = table.numbers(column)
            table.refuse(column, random & ~(np.isfinite(weight) & (weight > 0)), "review.error.weight")
            return weight
    return None


def _open(sheet: Data, reading: Reading, names: Sequence[str]) -> Table:
    """In whichever language it was written."""
    for language in LANGUAGES:
        try:
            return open_table(
                sheet, {name: Translator(language)(f"review.column.{name}") for name in names}, reading
            )
        except InputError as error:
            if error.key != "data.column.unknown":
                raise
            source = error.values["source"]
    columns = [Translator()(f"review.column.{name}") for name in names]
    raise InputError("review.error.not_a_sheet", source=describe(source), columns=columns)


def _texts(table: Table, role: str) -> Texts:
    """Without the apostrophe that kept a label such as `+` from becoming a formula."""
    levels = table.levels(table.roles[role])
    return np.array([name.removeprefix("'") for name in (*levels.names, "")])[levels.codes]


def _naming(part: str, reasons: Texts) -> Bools:
    words = [normalise(Translator(language)(f"review.part.{part}")) for language in LANGUAGES]
    return np.array([any(word in map(normalise, reason.split("+")) for word in words) for reason in reasons])


def _spelling(label: str, texts: Texts) -> Bools:
    return np.array([same_label(text, label) for text in texts])
