"""A workbook stores a merged cell's value once, and shows it for the whole area."""

import io
import zipfile
from typing import Any, NamedTuple
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Area(NamedTuple):
    """Counted from 0, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


def fill(rows: list[list[Any]], areas: list[Area]) -> None:
    for top, left, bottom, right in areas:
        for row in rows[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = rows[top][left]


def open_document_areas(content: bytes, sheet: str) -> list[Area]:
    """The merged areas of an .ods file, which calamine does not give."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        xml = archive.read("content.xml")
    areas: list[Area] = []
    if b"-spanned=" not in xml:
        return areas

    def count(element: ElementTree.Element, what: str) -> int:
        return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)  # pandas writes 0 for 1

    tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
    top = 0
    for row in next(one for one in tables if one.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                areas.append(Area(top, left, top + height - 1, left + width - 1))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return areas
