"""From the user's data to rows that have a truth and a score for each of several labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from cutline.errors import InputError, did_you_mean
from cutline.io.arguments import by_name, is_pair, named_by_role, pair_roles, score_columns
from cutline.io.cells.categories import zeros_and_ones
from cutline.io.classes import name_readings, some
from cutline.io.dataset import Census, Reader, TableDataset, Validated, open_roles
from cutline.io.headers import fitting
from cutline.io.labels import read_late_labels
from cutline.io.opening import is_name
from cutline.io.raw_table import RowError
from cutline.io.repeats import with_repeats_found
from cutline.io.role_reader import RoleReader
from cutline.io.roles import Column, Data, Reading, Roles
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables
from cutline.schema.result import Origin
from cutline.stats.arrays import Bools
from cutline.stats.labels import ClassNames
from cutline.stats.multilabel import LabelCases
from cutline.stats.rows import class_key

MOST_LABELS = 1000  # each takes a thread while streamed rows pick its threshold
TRANSPOSED_CELLS = 1 << 15  # of a matrix at a time, so that they stay in the cache
LABEL = "label"

# A pattern, or each column under its title. The columns of a bare matrix have their positions as titles.
Columns: TypeAlias = str | Mapping[str | int, Column]


def _is_pattern(given: Any) -> bool:
    return isinstance(given, str) and "*" in given


def columns_of(given: Any, role: str) -> Columns:
    """From a pattern, names, a dict, a data frame, a matrix, or a list of rows or of `predict_proba`s."""
    if isinstance(given, list | tuple) and len(given) == 1 and _is_pattern(given[0]):
        given = given[0]
    if _is_pattern(given):
        if given.count("*") > 1:
            raise InputError("multilabel.error.two_stars", pattern=given)
        return str(given)
    if hasattr(given, "toarray"):
        given = given.toarray()
    elif isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple | np.ndarray):
        if len({np.shape(one) for one in given}) > 1:
            raise InputError("multilabel.error.ragged", option=role)
        is_pairs = np.shape(given[0])[1:] == (2,)  # as scikit-learn's multi-output classifiers give them
        given = np.array([one[:, 1] for one in given]).T if is_pairs else np.array(given)
    columns = score_columns(_by_column(given) if type(given) is np.ndarray and given.ndim == 2 else given)
    if not columns:
        raise InputError("multilabel.error.no_columns", option=role)
    if any(title is None for title, _ in columns):
        return {place: column for place, (_, column) in enumerate(columns)}
    titled: dict[Any, Column] = by_name(((str(title), column) for title, column in columns), role)
    return titled


def _by_column(matrix: Any) -> Any:
    """With each column in one piece of memory. In blocks this is several times faster."""
    if matrix.flags.f_contiguous:
        return matrix
    copy, step = np.empty_like(matrix, order="F"), max(TRANSPOSED_CELLS // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        copy[start : start + step] = matrix[start : start + step]
    return copy


@dataclass(frozen=True)
class LabelReader(Reader[LabelCases]):
    """Its roles are `label NAME` and, for each model, `score NAME` or `score MODEL NAME`."""

    roles: Roles
    names: tuple[str, ...]
    models: Sequence[str]
    columns: dict[str, str]  # by role
    pattern: str | None = None  # of the labels

    def read(self, table: Table) -> Validated[LabelCases]:
        table = replace(table, roles=table.roles | self.columns)
        read, positive, labelled = RoleReader(table), [], np.ones(len(table), np.bool_)
        for role in (f"{LABEL} {name}" for name in self.names):
            truths, known = _truths(table, role)
            positive.append(truths)
            if known is not None and self.roles.is_live:
                labelled &= known
            elif known is not None:
                read.gaps[role] = ~known
        scores = {
            model: tuple(read.numbers(f"{_side(model)} {name}") for name in self.names)
            for model in self.models
        }
        shared: dict[str, Any] = read.shared(self.roles) | {
            "labelled": labelled if self.roles.is_live else None
        }
        cases = LabelCases(tuple(positive), (), **shared)
        return read.validated({model: replace(cases, scores=own) for model, own in scores.items()})

    def complete(self, origin: Origin, head: Table, census: Census) -> Origin:
        named = {role: column for role, column in self.columns.items() if column not in head.unnamed}
        scores = {
            role.removeprefix("score "): one for role, one in named.items() if role.startswith("score ")
        }
        truths = [one for role, one in named.items() if role.startswith(LABEL)]
        label = {LABEL: self.pattern or ", ".join(some(truths))} if truths else {}
        return replace(origin, columns=label | origin.columns, scores=scores)

    def label_column(self, name: str, head: Table) -> str | None:
        column = self.columns.get(f"{LABEL} {name}")
        return None if column in head.unnamed else column


def _side(model: str) -> str:
    return f"score {model}" if model else "score"


def _truths(table: Table, role: str) -> tuple[Bools, Bools | None]:
    """Which rows have the label, and which are known unless all are.

    Only yes and no are read, so that a batch, which may hold no positive, needs no others to be understood.
    """
    name = table.roles.get(role)
    if name and (ones := zeros_and_ones(column := table.column(name))) is not None and column.min() == 0:
        return ones, None
    try:
        own = replace(table, roles={LABEL: name} if name else {}, schema=None)
        return read_late_labels(own, ClassNames("1", "0"))
    except RowError as error:
        raise RowError(replace(error.rows, key="multilabel.error.not_yes_or_no", values={})) from None


def load_labels(
    data: Data,
    roles: Roles,
    label: Columns,
    models: Mapping[str, Columns],
    reading: Reading,
    names: Sequence[str] = (),
) -> TableDataset[LabelCases]:
    """A single model is named "". `names` are the labels, where they are known beforehand.

    Live data may lack all the columns that `label` names.
    """
    if reading.labels:
        raise InputError("multilabel.error.labels_file")
    sides = {LABEL: label} | {_side(model): one for model, one in models.items()}
    patterns = {side: one for side, one in sides.items() if isinstance(one, str)}
    listed = {side: one for side, one in sides.items() if not isinstance(one, str)}
    own = {f"{side} {title}": column for side, one in listed.items() for title, column in one.items()}
    late = {
        role: one for role, one in own.items() if roles.is_live and role.startswith(LABEL) and is_name(one)
    }
    needed = {role: column for role, column in own.items() if role not in late}
    roles = replace(roles.without_costs(), label=None, own=needed, optional={**roles.optional, **late})
    tables, roles = open_roles(data, roles, reading, patterns=list(patterns.values()))
    head = tables.head
    if late.keys() & head.roles.keys():
        for column in late.values():
            head.resolve(column)
    found: dict[str, Mapping[Any, str | None]] = {
        side: {title: head.roles.get(f"{side} {title}") for title in one} for side, one in listed.items()
    }
    found |= _matches(tables, patterns)
    names, paired = _paired({side: found[side] for side in sides}, names)
    columns = {role: column for role, column in paired.items() if column}
    for role, column in columns.items():
        if not role.startswith(LABEL) and column in found[LABEL].values():
            raise InputError("data.column.two_roles", name=column, one=LABEL, other="score")
    tables = with_repeats_found(tables, head.roles | columns, roles.weights_are_counts)
    return TableDataset(tables, LabelReader(roles, names, list(models), columns, patterns.get(LABEL)), roles)


def load_earlier(
    validation: Data, main: TableDataset[LabelCases], roles: Roles, reading: Reading
) -> TableDataset[LabelCases]:
    """Validation data has the main data's columns, or is a pair of labels and scores."""
    reader, roles = reader_of(main), named_by_role(roles)
    reading = reading.for_other_rows(main.origin.formats)
    if is_pair(validation):
        label, scores = validation
        given = (
            [scores]
            if len(reader.models) == 1
            else list(scores.values() if isinstance(scores, Mapping) else scores)
        )
        if len(given) != len(reader.models) or (
            given[1:] and isinstance(scores, Mapping) and list(scores) != reader.models
        ):
            raise InputError("multilabel.error.other_models", names=reader.models)
        models = {model: columns_of(one, "score") for model, one in zip(reader.models, given, strict=True)}
        return load_labels(
            None, pair_roles(roles, None), columns_of(label, LABEL), models, reading, reader.names
        )
    if main.head.unnamed.keys() & reader.columns.values():
        raise InputError("multilabel.error.validation_pair")

    def like(side: str) -> Columns:
        return {name: reader.columns[f"{side} {name}"] for name in reader.names}

    models = {model: like(_side(model)) for model in reader.models}
    return load_labels(validation, roles, like(LABEL), models, reading, reader.names)


def reader_of(dataset: TableDataset[LabelCases]) -> LabelReader:
    assert isinstance(dataset.reader, LabelReader)
    return dataset.reader


def _matches(tables: Tables, patterns: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Each pattern's columns, by what `*` stands for. A column that fits two goes to the longer pattern."""
    head, found = tables.head, {}
    free = [name for name in head.columns if name not in head.roles.values()]
    for side, pattern in sorted(patterns.items(), key=lambda one: -len(one[1])):
        start, end = map(len, pattern.strip().split("*"))
        columns = [one for one in fitting(pattern, free) if len(one.strip()) > start + end]
        if not columns:
            every = tables.wide if isinstance(tables, OneTable) else head
            raise InputError("multiclass.error.no_match", pattern=pattern, columns=some(every.columns))
        found[side] = by_name(((one.strip()[start : -end or None], one) for one in columns), pattern)
        free = [name for name in free if name not in columns]
    return found


def _paired(
    sides: Mapping[str, Mapping[Any, str | None]], known: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, str | None]]:
    """The labels' names, and the column of each role. Titles pair by name, and bare matrices by position."""
    if (count := len(sides[LABEL])) > MOST_LABELS:
        raise InputError("multilabel.error.too_many", count=count, most=MOST_LABELS)
    by_name(((class_key(name), name) for name in known), "classes")
    titled = {side: list(one) for side, one in sides.items() if 0 not in one}
    names = list(known) or _names(list(titled.values())) or [str(place) for place in range(count)]
    columns: dict[str, str | None] = {}
    for side, own in sides.items():
        if side not in titled and len(own) != len(names):
            raise InputError(
                "multilabel.error.widths", option=side.split()[0], count=len(own), labels=len(names)
            )
        titles = _closest([names], list(_readings(titled[side])))[1] if side in titled else names
        by_key, wanted = (
            dict(zip(map(class_key, titles), own.values(), strict=True)),
            set(map(class_key, names)),
        )
        kind = side.split()[0]
        if lacking := [name for name in names if class_key(name) not in by_key]:
            hint = did_you_mean(lacking[0], [one for one in titles if class_key(one) not in wanted])
            raise InputError(
                f"multilabel.error.no_{kind}", names=some(lacking), hint=hint, known=some(titles)
            )
        if extra := [
            title
            for title, name in zip(titled.get(side, titles), titles, strict=True)
            if class_key(name) not in wanted
        ]:
            raise InputError(f"multilabel.error.extra_{kind}", names=some(extra), known=some(names))
        columns |= {f"{side} {name}": by_key[class_key(name)] for name in names}
    return tuple(names), columns


def _names(titled: Sequence[list[str]]) -> list[str]:
    """The first side's titles, without what sets them apart from the second's, such as `y_` beside `p_`."""
    if len(titled) < 2:
        return titled[0] if titled else []
    return _closest(_readings(titled[0]), _readings(titled[1]))[0]


def _readings(titles: list[str]) -> list[list[str]]:
    stripped = ([name.strip("_-. ") for name in one] for one in name_readings(titles))
    return [titles, *(one for one in stripped if all(one) and len(set(map(class_key, one))) == len(one))]


def _closest(ones: Sequence[list[str]], others: Sequence[list[str]]) -> tuple[list[str], list[str]]:
    """The first two readings that share the most names."""
    return max(
        product(ones, others), key=lambda pair: len({*map(class_key, pair[0])} & {*map(class_key, pair[1])})
    )
