"""From a table of scored items, and perhaps one of the truth, to validated lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.cells.categories import parse_ids, separate_missing
from cutline.io.gaps import complete_rows, read_numbers
from cutline.io.headers import describe, shorten
from cutline.io.opening import open_table
from cutline.io.roles import Column, Data, Reading, group_roles
from cutline.io.table import Table
from cutline.schema.result import Origin
from cutline.stats.arrays import Bools, Floats, Ints, order_by_key
from cutline.stats.lists import Lists
from cutline.stats.rows import Levels, merging_case

Gain: TypeAlias = Literal["linear", "exponential"]
HIGHEST_GRADE = {"linear": 1e100, "exponential": 100}


@dataclass(frozen=True)
class ListRoles:
    query: Column
    item: Column
    relevance: Column
    gain: Gain
    by: tuple[str, ...] = ()
    by_values: Mapping[str, Column] = field(default_factory=dict)


@dataclass(frozen=True)
class _Pairs:
    """The rows whose query, item and relevance are known."""

    query: Ints
    item: Ints | None
    gain: Floats
    kept: Bools | slice


def load_lists(
    data: Data, roles: ListRoles, scores: Mapping[str, Column], truth: Data, reading: Reading
) -> tuple[Lists, Origin, Origin | None]:
    """The lists, and where they and the truth came from."""
    if truth is None and roles.relevance is None:
        raise InputError("rank.error.no_relevance")
    if truth is not None and roles.item is None:
        raise InputError("rank.error.no_item")
    if truth is not None and reading.labels:
        raise InputError("data.join.with_truth")
    wanted = {
        "query": roles.query,
        "item": roles.item,
        "relevance": roles.relevance if truth is None else None,
        **group_roles(roles.by, roles.by_values),
    }
    table = open_table(
        data, wanted | {f"score {m}": one for m, one in scores.items()}, reading, all_columns=False
    )
    pairs = _pairs(table, roles.gain)
    parsed = {model: read_numbers(table, f"score {model}") for model in scores}
    scored, _ = complete_rows(table, {f"score {model}": gaps for model, (_, gaps) in parsed.items()})
    truth_table = None if truth is None else _open_truth(truth, roles, table, reading)
    judged = pairs if truth_table is None else _pairs(truth_table, roles.gain)
    gain = pairs.gain if truth_table is None else _looked_up(pairs, judged)
    # A relevant item that is dropped for want of a score still counts, as one that was not retrieved.
    listed = slice(None) if scored is None else scored[pairs.kept]
    columns = {model: values[pairs.kept][listed] for model, (values, _) in parsed.items()}
    lists, queries = _grouped(pairs.query[listed], gain[listed], columns, judged, table)
    groups = {name: _query_levels(table, table.group_column(name), pairs, queries) for name in roles.by}
    lists = replace(lists, groups=groups)
    truth_origin = None if truth_table is None else _origin(truth_table, len(judged.query))
    origin = replace(_origin(table, len(lists.gain)), merged_case=tuple(merging_case(lists.groups)))
    return lists, origin, truth_origin


def _open_truth(truth: Data, roles: ListRoles, run: Table, reading: Reading) -> Table:
    """Its columns are named like the run's. Without relevance, it must have no other column."""
    names = {role: role if run.roles[role] in run.unnamed else run.roles[role] for role in ("query", "item")}
    table = open_table(
        truth, names | {"relevance": roles.relevance}, reading, all_columns=roles.relevance is None
    )
    if roles.relevance is None and (others := [c for c in table.columns if c not in table.roles.values()]):
        raise InputError("rank.error.which_relevance", source=describe(table.name), columns=others[:12])
    return table


def _pairs(table: Table, kind: Gain) -> _Pairs:
    parsed = {role: _ids(table, role) for role in ("query", "item") if role in table.roles}
    gaps: dict[str, Bools | None] = {
        role: one.is_null().to_numpy() if one.has_nulls() else None for role, one in parsed.items()
    }
    ids = {role: separate_missing(one, role).to_numpy() for role, one in parsed.items()}
    gain: Floats = np.ones(len(table))
    if "relevance" in table.roles:
        grades, gaps["relevance"] = read_numbers(table, "relevance")
        grades = np.maximum(grades, 0, dtype=np.float64)
        most = HIGHEST_GRADE[kind]
        table.refuse(table.roles["relevance"], grades > most, "rank.error.high_grade", most=most, gain=kind)
        gain = grades if kind == "linear" else np.exp2(grades) - 1
    complete, _ = complete_rows(table, gaps)
    if "item" in ids:
        _refuse_repeats(table, ids["query"], ids["item"])
    kept = slice(None) if complete is None else complete
    return _Pairs(ids["query"][kept], ids["item"][kept] if "item" in ids else None, gain[kept], kept)


def _ids(table: Table, role: str) -> pl.Series:
    """Null where missing. Parsing is the larger part of the work, so a run of one query is parsed once."""
    column = table.column(table.roles[role])
    if column.dtype == pl.String and column.str.contains("E+", literal=True).any():
        table.ids(table.roles[role])  # refuses identifiers that a spreadsheet has rounded
    if role != "query" or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return parse_ids(column)
    runs = column.rle_id()
    return parse_ids(column.gather(_starts(runs.to_numpy()))).gather(runs)


def _refuse_repeats(table: Table, query: Ints, item: Ints) -> None:
    keys = query * np.int64(0x2545F4914F6CDD1D) + item
    keys.sort()
    if (keys[1:] == keys[:-1]).any():  # equal keys are rare, so only then are the pairs themselves compared
        repeats = ~pl.DataFrame({"query": query, "item": item}).to_struct().is_first_distinct().to_numpy()
        name = shorten(table.column(table.roles["query"])[int(repeats.argmax())])
        table.refuse(table.roles["item"], repeats, "rank.error.repeated", query=name)


def _looked_up(pairs: _Pairs, truth: _Pairs) -> Floats:
    relevant = pl.DataFrame({"query": truth.query, "item": truth.item, "gain": truth.gain}).filter(
        pl.col("gain") > 0
    )
    listed = pl.DataFrame({"query": pairs.query, "item": pairs.item}).lazy().with_row_index("row")
    hits, gain = (
        listed.join(relevant.lazy(), on=["query", "item"]).select("row", "gain").collect(),
        np.zeros(len(pairs.query)),
    )
    gain[hits["row"].to_numpy()] = hits["gain"].to_numpy()
    return gain


def _grouped(
    query: Ints, gain: Floats, scores: dict[str, Floats], judged: _Pairs, table: Table
) -> tuple[Lists, pl.Series]:
    """The lists, and the query of each."""
    if not len(query):
        raise InputError("data.file.none_left", source=describe(table.name))
    starts = _starts(query)
    if pl.Series(query[starts]).n_unique() < len(starts):
        order = order_by_key(query)
        query, gain, scores = query[order], gain[order], {m: one[order] for m, one in scores.items()}
        starts = _starts(query)
    relevant = np.flatnonzero(judged.gain > 0)
    if not len(relevant):
        raise InputError("rank.error.nothing_relevant")
    listed, wanted = pl.Series(query[starts]), pl.Series(judged.query[relevant])
    queries = pl.concat([listed, wanted]).unique(maintain_order=True)
    places = wanted.replace_strict(queries, np.arange(len(queries))).to_numpy()
    if places.min() >= len(listed):
        raise InputError("rank.error.no_shared_query", place=table.place(table.roles["query"]))
    sizes = np.pad(np.diff(starts, append=len(query)), (0, len(queries) - len(listed)))
    order = np.argsort(places, kind="stable")
    return Lists(sizes, gain, scores, places[order], judged.gain[relevant[order]]), queries


def _query_levels(table: Table, name: str, pairs: _Pairs, queries: pl.Series) -> Levels:
    """Each query's value in a column. It is missing for a query that only the truth has."""
    levels, query = table.levels(name)[pairs.kept], pl.Series(pairs.query)
    firsts = query.arg_unique().to_numpy()

    def codes(of: pl.Series) -> Ints:
        return of.replace_strict(pairs.query[firsts], levels.codes[firsts], default=-1).to_numpy()

    differs = np.zeros(len(table), np.bool_)
    differs[pairs.kept] = codes(query) != levels.codes
    if differs.any():
        which = shorten(table.column(table.roles["query"])[int(differs.argmax())])
        table.refuse(name, differs, "rank.error.varies", query=which)
    return replace(levels, codes=codes(queries))


def _starts(query: Ints) -> Ints:
    return np.append(0, np.flatnonzero(query[1:] != query[:-1]) + 1)


def _origin(table: Table, rows: int) -> Origin:
    named = {
        role: name for role, name in table.roles.items() if " " not in role and name not in table.unnamed
    }
    return Origin(table.name, named, encoding=table.encoding, dropped=len(table) - rows, labels=table.joined)
