"""From a table to the validated cases of a problem with several classes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.io.cells.categories import as_text
from cutline.io.dataset import Batch, Dataset, Summary
from cutline.io.gaps import complete_rows, read_numbers
from cutline.io.headers import describe, fitting, shorten
from cutline.io.number_columns import number_format
from cutline.io.repeats import with_repeats_found
from cutline.io.roles import Column, Data, Reading, Roles, group_roles
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables, open_tables
from cutline.language.text import plain_text
from cutline.schema.formats import Formats
from cutline.schema.result import Origin
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.rows import ClassCases, Levels, class_key, merging_case

MOST_CLASSES = 5000
_LISTED = 12

_ROLES = ("label", "predicted", "weight", "entity")


@dataclass(frozen=True)
class ClassBatch:
    cases: ClassCases
    table: Table  # row for row
    dropped: int  # for a missing value
    merged_case: list[str]  # the columns that write a class or group in several letter cases


@dataclass(frozen=True)
class ClassRules:
    """How a table becomes cases. It travels to Spark's executors, so it holds no rows."""

    columns: dict[str, str]  # by role, each score's being `score <name>`
    declared: Sequence[str]  # classes that may be predicted although no label has them
    weights_are_counts: bool
    by: Sequence[str]

    def validate(self, table: Table) -> ClassBatch:
        table = replace(table, roles=self.columns)
        labels = _levels(table, "label")
        names, score_roles = self._classes(table, labels)
        scores = {role: read_numbers(table, role) for role in score_roles}
        columns = [values for values, _ in scores.values()]
        actual = _places(labels, list(names))
        gaps = {"label": _unnamed(actual), **{role: rows for role, (_, rows) in scores.items()}}
        read = {table.roles["label"]: labels}
        if "predicted" in table.roles:
            guesses = read[table.roles["predicted"]] = _levels(table, "predicted")
            _require_known(table, "predicted", guesses, names)
            predicted = _places(guesses, list(names))
            gaps["predicted"] = _unnamed(predicted)
            _refuse_merged_errors(table, guesses, actual, predicted)
        else:
            predicted = _highest(columns)
        weight = None
        if "weight" in table.roles:
            weight, gaps["weight"] = read_numbers(table, "weight")
            weight = weight.astype(np.float64, copy=False)
            table.refuse(table.roles["weight"], weight < 0, "data.cell.negative", role="weight")
        kept, dropped = complete_rows(table, gaps, weight)
        rows, entity = slice(None) if kept is None else kept, table.entities()
        cases = ClassCases(
            *(tuple(names.values()), actual[rows], predicted[rows], tuple(one[rows] for one in columns)),
            weight=None if weight is None else weight[rows],
            entity=None if entity is None else entity[rows],
            weights_are_counts=self.weights_are_counts,
            groups={name: table.levels(table.group_column(name))[rows] for name in self.by},
        )
        return ClassBatch(
            cases, table if kept is None else table[kept], dropped, merging_case(read | cases.groups)
        )

    def _classes(self, table: Table, labels: Levels) -> tuple[dict[str, str], list[str]]:
        """Each class's name by its key and, in the same order, the roles of their scores."""
        titles = [role.removeprefix("score ") for role in self.columns if role.startswith("score ")]
        scored = classes_of_columns(titles, labels.names) if titles else []
        title_of = dict(zip(map(class_key, scored), titles, strict=True))
        if titles:
            _require_known(table, "label", labels, title_of)
        names: dict[str, str] = {}
        for name in (*labels.names, *sorted(scored or self.declared)):
            if not titles or class_key(name) in title_of:
                names.setdefault(class_key(name), name)
        return names, [f"score {title_of[key]}" for key in names if titles]


def _levels(table: Table, role: str) -> Levels:
    name = table.roles[role]
    column = table.column(name)
    # A column of identifiers or measurements shows itself in its first rows, before all are parsed.
    spellings = len(table.value_counts(name)) if table.is_batch else column.head(20 * MOST_CLASSES).n_unique()
    if spellings <= 2 * MOST_CLASSES:
        numbered = column.dtype.is_signed_integer() and not (column.has_nulls() or table.is_batch)
        levels = (_numbered(column.to_numpy()) if numbered else None) or table.classes(name)
        if len(levels.names) <= MOST_CLASSES:
            return levels
    raise InputError("multiclass.error.too_many", place=table.place(name), most=MOST_CLASSES)


def _numbered(values: Ints) -> Levels | None:
    """The short way for the usual labels: 0, 1, 2 and so on, none of them absent."""
    if not 0 <= np.bitwise_or.reduce(values) < 2 * MOST_CLASSES:
        return None
    size = int(values.max()) + 1
    seen = (np.bincount(rows, minlength=size).all() for rows in (values[: 100 * size + 10_000], values))
    return Levels(values, tuple(map(str, range(size)))) if any(seen) else None


def _require_known(table: Table, role: str, levels: Levels, known: Mapping[str, str]) -> None:
    unknown = [place for place, name in enumerate(levels.names) if class_key(name) not in known]
    if unknown:
        rows = np.isin(levels.codes, unknown)
        hint = did_you_mean(levels.names[levels.codes[rows.argmax()]], known.values())
        key = f"multiclass.error.unknown_{role}"
        table.refuse(table.roles[role], rows, key, hint=hint, known=some(list(known.values())))
        # Those rows are in another batch, whose error comes first.
        raise InputError("data.file.changed", source=describe(table.name))


def _refuse_merged_errors(table: Table, guesses: Levels, actual: Ints, predicted: Ints) -> None:
    """Where both labels and predictions have `us` and `US`, confusing the two is no hit."""
    label, name = table.roles["label"], table.roles["predicted"]
    if not guesses.merges_case:
        return
    spellings = [
        {text: plain_text(text) for text in as_text(table.value_counts(one)["value"]).drop_nulls()}
        for one in (label, name)
    ]
    in_both = list(set(spellings[0].values()) & set(spellings[1].values()))
    truth, said = (
        as_text(table.column(one)).replace(own) for one, own in zip((label, name), spellings, strict=True)
    )
    differs = (truth.is_in(in_both) & said.is_in(in_both) & (truth != said)).fill_null(False).to_numpy()
    table.refuse(name, differs & (actual == predicted) & (actual >= 0), "multiclass.error.two_spellings")


def _places(levels: Levels, keys: Sequence[str]) -> Ints:
    place_of = {key: place for place, key in enumerate(keys)}
    # An unknown level has no row here: it is refused in the batch that holds it.
    places = [place_of.get(class_key(name), -1) for name in levels.names]
    return (
        levels.codes
        if places == list(range(len(places)))
        else np.array([*places, -1], np.int32).take(levels.codes)
    )


def _unnamed(places: Ints) -> Bools | None:
    return places < 0 if places.min() < 0 else None


def _highest(scores: Sequence[Floats]) -> Ints:
    """Each row's best-scoring class. A tie goes to the class whose name sorts first."""
    best, places = scores[0].astype(np.float64), np.zeros(len(scores[0]), np.int16)
    for place, column in enumerate(scores[1:], 1):
        np.maximum(places, (column > best) * np.int16(place), out=places)
        np.maximum(best, column, out=best)
    return places


def some(names: Sequence[str]) -> list[str]:
    return [shorten(name) for name in names[:_LISTED]] + ["…"] * (len(names) > _LISTED)


def classes_of_columns(columns: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The class that each column names: its own name, or that without what all names share, such as `p_`.

    The reading that gives the most `labels` a column wins, and a tie between two readings is an error.
    """
    wanted = {class_key(label) for label in labels}
    readings = {tuple(map(class_key, names)): names for names in _readings(columns)}
    found = {keys: len(wanted.intersection(keys)) for keys in readings}
    best, *others = (keys for keys in readings if found[keys] == max(found.values()))
    if others and found[best] == len(wanted) and readings[best] != list(columns):
        raise InputError("multiclass.error.unclear_columns", columns=columns[:8])
    if len(set(best)) < len(best):
        twice = next(key for key in best if best.count(key) > 1)
        doubled = [column for column, key in zip(columns, best, strict=True) if key == twice]
        raise InputError("multiclass.error.two_columns", columns=doubled)
    return readings[best]


def _readings(columns: Sequence[str]) -> Iterator[list[str]]:
    backwards = [column[::-1] for column in columns]
    for start in range(_shared(columns) + 1):
        for end in range(_shared(backwards) + 1):
            if all(start < len(c) - end and _parts(c, start) and _parts(c, len(c) - end) for c in columns):
                yield [column[start : len(column) - end] for column in columns]


def _shared(names: Sequence[str]) -> int:
    """How many letters all names begin with."""
    pairs = zip(min(names), max(names), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _parts(name: str, at: int) -> bool:
    """Whether a cut before position `at` leaves words and numbers whole."""
    if at in (0, len(name)):
        return True
    pair = name[at - 1 : at + 1]
    in_word = pair.isascii() and pair.isalpha() and not (pair[0].islower() and pair[1].isupper())
    return not (in_word or pair.isdigit())


class ClassSource:
    """A table in memory is validated once, and batches as they pass."""

    def __init__(self, tables: Tables, rules: ClassRules) -> None:
        self._tables, self._rules, self._dropped = tables, rules, 0
        self._merged_case: tuple[str, ...] = ()
        self._only = rules.validate(tables.head) if isinstance(tables, OneTable) else None

    @property
    def origin(self) -> Origin:
        """Complete once the rows have been folded."""
        head, columns = self._tables.head, self._rules.columns
        named = {role: name for role, name in columns.items() if role in _ROLES and name not in head.unnamed}
        numeric = (name for role, name in columns.items() if role.partition(" ")[0] in ("score", "weight"))
        formats = {name: number_format(head, name) for name in numeric}
        return Origin(
            head.name,
            named,
            encoding=head.encoding,
            dropped=self._dropped,
            labels=head.joined,
            repeats=head.repeats,
            merged_case=self._merged_case,
            formats=Formats.of(formats, head.reading.missing),
        )

    @property
    def has_predictions(self) -> bool:
        return "predicted" in self._rules.columns

    @property
    def by(self) -> Sequence[str]:
        return self._rules.by

    @property
    def label_place(self) -> str:
        return self._tables.head.place(self._rules.columns["label"])

    def aggregate(self, summarise: Callable[[ClassCases], Summary]) -> Summary:
        """The sum of every batch's summary, in one pass. No entity is split between batches."""
        return self.aggregate_batches(lambda batch: summarise(batch.cases))

    def aggregate_batches(self, summarise: Callable[[ClassBatch], Summary]) -> Summary:
        if self._only:
            found = _summarise(summarise, self._only)
        else:
            found = self._tables.aggregate(partial(_validate_and_summarise, self._rules, summarise))
        if found.parts["summary"] is None:
            raise InputError("data.file.none_left", source=describe(self._tables.head.name))
        self._dropped, self._merged_case = found.parts["dropped"], tuple(found.parts["merged"])
        summary: Summary = found.parts["summary"]
        return summary

    def against_rest(self, name: str, fp_cost: float | None, fn_cost: float | None) -> Dataset:
        """The binary problem of telling one class from the others by its score."""
        if not self.aggregate(partial(_rows_of, class_key(name))):
            raise InputError("multiclass.error.no_rows_of", place=self.label_place, name=name)
        return _AgainstRest(self, name, (fp_cost, fn_cost))


@dataclass(frozen=True)
class _AgainstRest:
    source: ClassSource
    name: str
    costs: tuple[float | None, float | None]

    @property
    def origin(self) -> Origin:
        return replace(self.source.origin, positive=self.name)

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        key, (fp_cost, fn_cost) = class_key(self.name), self.costs

        def as_binary(batch: ClassBatch) -> Summary:
            cases = batch.cases.against_rest(list(map(class_key, batch.cases.names)).index(key))
            return summarise(Batch(replace(cases, fp_cost=fp_cost, fn_cost=fn_cost), batch.table))

        return self.source.aggregate_batches(as_binary)


def _summarise(summarise: Callable[[ClassBatch], Any], batch: ClassBatch) -> NamedSummaries:
    summary = summarise(batch) if len(batch.table) else None
    return NamedSummaries(
        {"summary": summary, "dropped": batch.dropped, "merged": dict.fromkeys(batch.merged_case)}
    )


def _validate_and_summarise(
    rules: ClassRules, summarise: Callable[[ClassBatch], Any], table: Table
) -> NamedSummaries:
    return _summarise(summarise, rules.validate(table))


def _rows_of(key: str, cases: ClassCases) -> int:
    places = [place for place, name in enumerate(cases.names) if class_key(name) == key]
    return int(np.count_nonzero(np.isin(cases.actual, places)))


def load_classes(
    data: Data, roles: Roles, scores: Mapping[str, Column], declared: Sequence[str], reading: Reading
) -> ClassSource:
    """`scores` are named by their classes, give or take a shared prefix, or are one pattern such as `p_*`."""
    if roles.label is None:
        raise InputError("data.column.no_label")
    if roles.predicted is None and not scores:
        raise InputError("multiclass.error.no_model")
    wanted = {role: getattr(roles, role) for role in _ROLES} | group_roles(roles.by, roles.by_values)
    if len(scores) == 1 and "*" in (pattern := next(iter(scores))):
        tables = open_tables(data, wanted, reading, optional=[pattern])
        columns = tables.head.roles | {f"score {name}": name for name in _matches(tables, pattern)}
    else:
        tables = open_tables(data, wanted | {f"score {name}": one for name, one in scores.items()}, reading)
        columns = tables.head.roles
    tables = with_repeats_found(tables, columns, roles.weights_are_counts)
    return ClassSource(tables, ClassRules(columns, declared, roles.weights_are_counts, roles.by))


def _matches(tables: Tables, pattern: str) -> list[str]:
    head = tables.head
    found = fitting(pattern, [name for name in head.columns if name not in head.roles.values()])
    if not found:
        every = tables.wide if isinstance(tables, OneTable) else head
        raise InputError("multiclass.error.no_match", pattern=pattern, columns=some(every.columns))
    return found
