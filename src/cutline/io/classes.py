"""From the user's data to the validated cases of a problem with several classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.io.cells.categories import as_text
from cutline.io.dataset import Census, Reader, TableDataset, Validated, open_roles
from cutline.io.headers import describe, fitting, shorten
from cutline.io.repeats import with_repeats_found
from cutline.io.role_reader import RoleReader
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables
from cutline.language.text import plain_text
from cutline.schema.result import Origin
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.rows import ClassCases, Levels, class_key

MOST_CLASSES = 5000
_LISTED = 12


@dataclass(frozen=True)
class ClassOutput:
    """One model's. `scores` are named by their classes, give or take a shared prefix, or are one pattern."""

    predicted: Column = None
    scores: Mapping[str, Column] = field(default_factory=dict)

    @property
    def pattern(self) -> str | None:
        names = list(self.scores)
        return names[0] if len(names) == 1 and "*" in names[0] else None


def load_classes(
    data: Data, roles: Roles, models: Mapping[str, ClassOutput], declared: Sequence[str], reading: Reading
) -> TableDataset[ClassCases]:
    """A single model is named "". `declared` classes may be predicted although no label has them."""
    if roles.label is None and not roles.is_live:
        raise InputError("data.column.no_label")
    own = {}
    for model, output in models.items():
        if output.predicted is None and not output.scores:
            raise InputError("multiclass.error.no_model")
        own[_role("predicted", model)] = output.predicted
        own |= (
            {}
            if output.pattern
            else {_role("score", model, title): one for title, one in output.scores.items()}
        )
    patterns = {model: output.pattern for model, output in models.items() if output.pattern}
    roles = replace(roles, score=None, predicted=None, tier=None, own=own).without_costs()
    tables, roles = open_roles(data, roles, reading, patterns=list(patterns.values()))
    titles = {
        model: _matches(tables, patterns[model]) if model in patterns else list(one.scores)
        for model, one in models.items()
    }
    matched = {_role("score", model, title): title for model in patterns for title in titles[model]}
    tables = with_repeats_found(tables, tables.head.roles | matched, roles.weights_are_counts)
    return TableDataset(tables, ClassReader(roles, titles, matched, declared), roles)


def _role(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _matches(tables: Tables, pattern: str) -> list[str]:
    head = tables.head
    found = fitting(pattern, [name for name in head.columns if name not in head.roles.values()])
    if not found:
        every = tables.wide if isinstance(tables, OneTable) else head
        raise InputError("multiclass.error.no_match", pattern=pattern, columns=some(every.columns))
    return found


@dataclass(frozen=True)
class ClassReader(Reader[ClassCases]):
    roles: Roles
    titles: Mapping[str, Sequence[str]]  # of each model's score columns
    matched: dict[str, str]  # the roles that a pattern found
    declared: Sequence[str]

    def read(self, table: Table) -> Validated[ClassCases]:
        table = replace(table, roles=table.roles | self.matched)
        read = RoleReader(table)
        labels = _levels(table, "label") if "label" in table.roles else Levels(np.full(len(table), -1), ())
        names, score_roles = self._classes(table, labels)
        actual, labelled = _places(labels, list(names)), None
        read.merged_case += [table.roles["label"]] if labels.merges_case else []
        if self.roles.is_live:
            labelled = actual >= 0
        else:
            read.gaps["label"] = _unnamed(actual)
        outputs = {}
        for model, roles in score_roles.items():
            scores = tuple(map(read.numbers, roles))
            outputs[model] = _predicted(read, _role("predicted", model), names, actual, scores), scores
        shared: dict[str, Any] = read.shared(self.roles) | {"labelled": labelled, "_clusters": []}
        return read.validated(
            {
                model: ClassCases(tuple(names.values()), actual, *one, **shared)
                for model, one in outputs.items()
            }
        )

    def complete(self, origin: Origin, head: Table, census: Census) -> Origin:
        return replace(
            origin,
            scores=origin.scores | {role.removeprefix("score "): name for role, name in self.matched.items()},
        )

    def _classes(self, table: Table, labels: Levels) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Each class's name by its key and, in the same order, the roles of each model's scores."""
        seen = [*labels.names, *self.declared] if self.roles.is_live else labels.names
        scored = {model: classes_of_columns(titles, seen) for model, titles in self.titles.items() if titles}
        title_of = {m: dict(zip(map(class_key, scored[m]), self.titles[m], strict=True)) for m in scored}
        first = next(iter(title_of.values()), {})
        for model, own in title_of.items():
            _require_known(table, "label", labels, own)
            if own.keys() != first.keys():
                raise InputError("compare.error.other_classes", name=model, classes=some(scored[model]))
        names: dict[str, str] = {}
        spelled = self.declared if self.roles.is_live else ()  # as the saved report has them
        for name in (*spelled, *labels.names, *sorted(next(iter(scored.values()), self.declared))):
            if not first or class_key(name) in first:
                names.setdefault(class_key(name), name)
        return names, {
            m: [_role("score", m, title_of[m][key]) for key in names if m in title_of] for m in self.titles
        }


def _predicted(
    read: RoleReader, role: str, names: Mapping[str, str], actual: Ints, scores: Sequence[Floats]
) -> Ints:
    table = read.table
    if role not in table.roles:
        return _highest(scores)
    guesses = _levels(table, role)
    _require_known(table, role, guesses, names)
    predicted = _places(guesses, list(names))
    read.gaps[role] = _unnamed(predicted)
    read.merged_case += [table.roles[role]] * guesses.merges_case
    if "label" in table.roles:
        _refuse_merged_errors(table, role, guesses, actual, predicted)
    return predicted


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
        key = f"multiclass.error.unknown_{role.partition(' ')[0]}"
        table.refuse(table.roles[role], rows, key, hint=hint, known=some(list(known.values())))
        # Those rows are in another batch, whose error comes first.
        raise InputError("data.file.changed", source=describe(table.name))


def _refuse_merged_errors(table: Table, role: str, guesses: Levels, actual: Ints, predicted: Ints) -> None:
    """Where both labels and predictions have `us` and `US`, confusing the two is no hit."""
    label, name = table.roles["label"], table.roles[role]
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
    readings = {tuple(map(class_key, names)): names for names in name_readings(columns)}
    found = {keys: len(wanted.intersection(keys)) for keys in readings}
    best, *others = (keys for keys in readings if found[keys] == max(found.values()))
    if others and found[best] == len(wanted) and readings[best] != list(columns):
        raise InputError("multiclass.error.unclear_columns", columns=columns[:8])
    if len(set(best)) < len(best):
        twice = next(key for key in best if best.count(key) > 1)
        doubled = [column for column, key in zip(columns, best, strict=True) if key == twice]
        raise InputError("multiclass.error.two_columns", columns=doubled)
    return readings[best]


def name_readings(columns: Sequence[str]) -> Iterator[list[str]]:
    """The names as they are, then without more and more of the words that all begin or end with."""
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


def has_scores(dataset: TableDataset[ClassCases]) -> bool:
    """Whether every model has them."""
    assert isinstance(dataset.reader, ClassReader)
    return all(dataset.reader.titles.values())
