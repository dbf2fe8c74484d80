"""Which group columns are read as bins, and at which edges."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cutline.errors import InputError
from cutline.io.cells.inference import present
from cutline.io.roles import Roles
from cutline.io.table import Table
from cutline.io.tables import Tables
from cutline.language.numbers import parse_number
from cutline.language.text import normalise
from cutline.stats.additive import NamedSummaries
from cutline.stats.bins import ValueHistogram
from cutline.stats.groups import MOST_GROUPS

MOST_SPELLINGS = 10  # of one value, on average; a column with more spellings surely has too many values


def with_bins(roles: Roles, tables: Tables) -> Roles:
    """With edges for every group column: those given, else the earlier data's, else its own, or none."""
    head = tables.head
    known = {
        normalise(name): edges for name, edges in (*head.reading.formats.edges.items(), *roles.bins.items())
    }
    numeric = [name for name in roles.by if normalise(name) not in known and _may_be_numbers(head, name)]
    for name in roles.by:  # so that a column of text is refused at its first rows
        if known.get(normalise(name)) and not _may_be_numbers(head, name):
            head.numbers(head.group_column(name))
    found = tables.aggregate(partial(_histograms, numeric)).parts if numeric else {}
    known |= {normalise(name): one.edges() for name, one in found.items() if one}
    return replace(roles, bins={name: known.get(normalise(name), ()) for name in roles.by})


def _may_be_numbers(head: Table, name: str) -> bool:
    """The first rows of a streamed column may all be blank."""
    column = head.group_column(name)
    return head.holds(column) == "numbers" or present(head.column(column).drop_nulls().head(1000)).is_empty()


def _histograms(names: Sequence[str], table: Table) -> NamedSummaries:
    """Of the columns that have too many values in the whole data."""
    found = {}
    for name in names:
        spellings = len(table.value_counts(column := table.group_column(name)))
        is_many = spellings > MOST_GROUPS * MOST_SPELLINGS or (
            spellings > MOST_GROUPS and len(table.levels(column).names) > MOST_GROUPS
        )
        found[name] = ValueHistogram.of(table.numbers(column)) if is_many else None
    return NamedSummaries(found)


def written_edges(given: Any) -> list[tuple[str, Any]]:
    """Each column with its edges, from a dict or from texts such as `age=25,40,60`."""
    if isinstance(given, Mapping):
        return [(str(name), np.ravel(np.array(edges, object)).tolist()) for name, edges in given.items()]
    found = []
    for text in given if isinstance(given, list | tuple) else [given]:
        name, _, edges = str(text).rpartition("=")
        parts = re.split("[,，]", edges)
        try:
            found.append((name.strip(), list(map(parse_number, parts))))
        except ValueError:
            name = ""
        if not name or any(re.match(r"0\d", part) for part in parts):  # as in 10,000
            raise InputError("groups.error.bad_bins", text=text)
    return found
