"""From a table to the validated cases of a problem with several classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.cases import Levels, merging_case
from cutline.core.class_cases import ClassCases, class_key
from cutline.core.errors import InputError, did_you_mean
from cutline.core.labels import spelling
from cutline.data.cells.categories import as_text
from cutline.data.gaps import complete_rows, read_numbers
from cutline.data.headers import describe, shorten
from cutline.data.multiclass.columns import classes_of_columns
from cutline.data.table import Table

MOST_CLASSES = 5000
_LISTED = 12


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
    spellings = len(table.value_counts(name)) if table.whole else column.head(20 * MOST_CLASSES).n_unique()
    if spellings <= 2 * MOST_CLASSES:
        numbered = column.dtype.is_signed_integer() and not (column.has_nulls() or table.whole)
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
        {text: spelling(text) for text in as_text(table.value_counts(one)["value"]).drop_nulls()}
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
