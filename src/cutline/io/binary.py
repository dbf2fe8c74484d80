"""From a table to the validated cases of a binary problem."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.dataset import Batch, Dataset, Summary
from cutline.io.gaps import gaps_in, kept_rows, read_numbers
from cutline.io.headers import describe, require_matches
from cutline.io.labels import BinaryLabels, read_predictions, read_two_classes
from cutline.io.number_columns import number_format
from cutline.io.repeats import with_repeats_found
from cutline.io.roles import Column, Data, Reading, Roles, group_roles, numeric_costs
from cutline.io.table import Table
from cutline.io.tables import OneTable, Tables, open_in_memory, open_tables
from cutline.io.time_columns import read_times
from cutline.schema.formats import Formats
from cutline.schema.result import Origin
from cutline.stats.additive import Mergeable, MergedBy, NamedSummaries, same
from cutline.stats.arrays import BLOCK_ROWS, Bools, Floats, mix_bits
from cutline.stats.labels import ClassNames
from cutline.stats.rows import Cases, merging_case

COLUMN_ROLES = ("label", "score", "predicted", "weight", "time", "entity", "fp_cost", "fn_cost", "tier")


@dataclass(frozen=True)
class Validated:
    cases: Cases
    classes: ClassNames
    kept: Bools | None  # which of the table's rows became cases, unless all did
    dropped: int  # for a missing value
    merged_case: tuple[str, ...] = ()  # the columns that write a class or group in several letter cases
    formats: Formats = field(default_factory=Formats)


def validate(
    table: Table,
    roles: Roles,
    costs: Mapping[str, float],
    *,
    one_class_ok: bool = False,
    labels: BinaryLabels | None = None,
) -> Validated:
    """Reads the columns in `table.roles`. `costs` holds the costs that are one number for all rows.

    `labels` that are already read take the place of the column of labels.
    """
    column = table.roles
    positive, classes, unlabelled, merges = labels or read_two_classes(table, roles.positive, one_class_ok)
    scored = "score" if "score" in column else "predicted"
    score = table.numbers(column["score"]) if scored == "score" else read_predictions(table, classes)
    _refuse_lost_digits(table, column[scored], score)
    numbers = {
        role: table.numbers(column[role])
        for role in ("weight", "fp_cost", "fn_cost", "tier")
        if role in column
    }
    formats = {
        name: number_format(table, name)
        for role, name in column.items()
        if role in numbers or role.startswith("score")
    }
    time = None
    if "time" in column:
        times, formats[column["time"]] = read_times(table, column["time"])
        time = times.to_numpy()

    gaps = {"label": unlabelled, scored: gaps_in(table, scored, score)}
    for role, values in numbers.items():
        gaps[role] = gaps_in(table, role, values)
        if role != "tier":
            numbers[role] = values.astype(np.float64, copy=False)
            table.refuse(column[role], values < 0, "data.cell.negative", role=role)
    for role, applies in (("fp_cost", False), ("fn_cost", True)):
        if (blank := gaps.get(role)) is not None:
            numbers[role], gaps[role] = np.where(blank, 0.0, numbers[role]), blank & (positive == applies)
    gaps["time"] = None if time is None else np.isnat(time)
    kept, dropped = kept_rows(table, gaps, numbers.get("weight"))

    cases = Cases(
        positive,
        score,
        weight=numbers.get("weight"),
        weights_are_counts=roles.weights_are_counts,
        entity=table.entities(),
        time=time,
        fp_cost=numbers.get("fp_cost", costs.get("fp_cost")),
        fn_cost=numbers.get("fn_cost", costs.get("fn_cost")),
        tier=numbers.get("tier"),
        groups={
            name if name in roles.by_values else table.resolve(name): table.levels(table.group_column(name))
            for name in roles.by
        },
    )
    merged = (*([column["label"]] if merges else []), *merging_case(cases.groups))
    valid = Validated(
        cases if kept is None else cases[kept],
        classes,
        kept,
        dropped,
        merged,
        Formats.of(formats, table.reading.missing),
    )
    if kept is not None and not table.is_batch:
        check_left(
            table, classes, len(valid.cases), int(np.count_nonzero(valid.cases.positive)), one_class_ok
        )
    return valid


def _refuse_lost_digits(table: Table, name: str, score: Floats) -> None:
    """Floats hold whole numbers up to 2**53. Past that, scores that differ by little would become ties."""
    is_long = len(score) and abs(float(score[0])) > 2**53
    if is_long and len(np.unique(score)) < 0.99 * table.column(name).drop_nulls().n_unique():
        raise InputError("data.column.long_scores", place=table.place(name))


def check_left(table: Table, classes: ClassNames, rows: int, positives: int, one_class_ok: bool) -> None:
    """Whether enough is left of the whole data, once rows have been left out."""
    if not rows:
        raise InputError("data.file.none_left", source=describe(table.name))
    if not one_class_ok and positives in (0, rows):
        left = classes.positive if positives else classes.negative
        raise InputError("data.label.one_left", place=table.place(table.roles["label"]), name=left)


@dataclass(frozen=True)
class Rules:
    """How a table becomes cases. It travels to Spark's executors, so it holds no rows."""

    columns: dict[str, str]
    roles: Roles
    costs: Mapping[str, float]
    one_class_ok: bool

    def validate(self, table: Table) -> Validated:
        return validate(
            replace(table, roles=self.columns), self.roles, self.costs, one_class_ok=self.one_class_ok
        )

    def batch(self, table: Table, valid: Validated) -> Batch:
        table = replace(table, roles=self.columns)
        return Batch(valid.cases, table if valid.kept is None else table[valid.kept])


@dataclass(frozen=True)
class Fingerprint:
    """The sum of each row's hash, so row order and batches do not matter. It is no cryptographic seal.

    Saved reports hold these: the arithmetic must never change.
    """

    total: int = 0

    @classmethod
    def of(cls, cases: Cases) -> Self:
        total = 0
        for start in range(0, len(cases), BLOCK_ROWS):
            # Single precision makes the hash the same after a trip through text or a spreadsheet.
            with np.errstate(over="ignore"):
                score = cases.score[start : start + BLOCK_ROWS].astype(np.float32)
            score += 0  # turns -0.0 into 0.0
            bits = score.view(np.uint32)
            bits += cases.positive[start : start + BLOCK_ROWS] * np.uint32(0x9E3779B9)
            mix_bits(bits, ((16, 0x85EBCA6B), (13, 0xC2B2AE35)))
            total += int(bits.sum(dtype=np.uint64)) + len(bits)
        return cls(total)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.total + other.total)

    def __str__(self) -> str:
        return f"{self.total * 0x9E3779B97F4A7C15 % 2**64:016x}"


@dataclass(frozen=True)
class _Census(Mergeable):
    classes: Annotated[ClassNames, MergedBy(same)]
    rows: int
    positives: int
    dropped: int
    fingerprint: Fingerprint
    formats: Formats
    merged_case: Annotated[tuple[str, ...], MergedBy(same)]

    @staticmethod
    def of(valid: Validated) -> "_Census":
        positives = int(np.count_nonzero(valid.cases.positive))
        return _Census(
            valid.classes,
            len(valid.cases),
            positives,
            valid.dropped,
            Fingerprint.of(valid.cases),
            valid.formats,
            valid.merged_case,
        )

    def origin(self, table: Table, columns: Mapping[str, str]) -> Origin:
        return Origin(
            name=table.name,
            columns={
                r: name for r, name in columns.items() if r in COLUMN_ROLES and name not in table.unnamed
            },
            positive=self.classes.positive,
            negative=self.classes.negative,
            encoding=table.encoding,
            dropped=self.dropped,
            fingerprint=str(self.fingerprint),
            labels=table.joined,
            repeats=table.repeats,
            formats=self.formats,
            merged_case=self.merged_case,
        )


class InMemory:
    """A source of one batch, validated once."""

    def __init__(self, tables: OneTable, rules: Rules) -> None:
        self._tables, self._rules = tables, rules
        self.valid = rules.validate(tables.head)

    @cached_property
    def origin(self) -> Origin:
        return _Census.of(self.valid).origin(self._tables.head, self._rules.columns)

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        return summarise(self._wide if all_columns and not self._tables.head.complete else self._narrow)

    @cached_property
    def _narrow(self) -> Batch:
        return self._rules.batch(self._tables.head, self.valid)

    @cached_property
    def _wide(self) -> Batch:
        return self._rules.batch(self._tables.wide, self.valid)


class InBatches:
    """A source of many batches, validated as they pass. The first pass also takes the fingerprint."""

    def __init__(self, tables: Tables, rules: Rules) -> None:
        self._tables, self._rules = tables, rules
        self._census: _Census | None = None

    @property
    def origin(self) -> Origin:
        if self._census is None:
            self.aggregate(lambda batch: 0)
        assert self._census
        return self._census.origin(self._tables.head, self._rules.columns)

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        work = partial(_summarise_batch, self._rules, summarise, self._census is None)
        found = self._tables.aggregate(work, all_columns=all_columns).parts
        if census := found["census"]:
            check_left(
                self._tables.head, census.classes, census.rows, census.positives, self._rules.one_class_ok
            )
            self._census = census
        summary: Summary = found["summary"]
        return summary


def _summarise_batch(
    rules: Rules, summarise: Callable[[Batch], Any], is_first: bool, table: Table
) -> NamedSummaries:
    valid = rules.validate(table)
    summary = summarise(rules.batch(table, valid)) if len(valid.cases) else None
    return NamedSummaries({"summary": summary, "census": _Census.of(valid) if is_first else None})


def load(data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False) -> Dataset:
    """Data in memory is validated here. Large files and Spark's rows are validated by the first fold."""
    wanted, optional = _scored_columns(roles)
    tables = open_tables(data, wanted, reading, optional_roles=optional, all_columns=True)
    return source_over(tables, _rules(tables, roles, one_class_ok))


def load_in_memory(data: Data, roles: Roles, reading: Reading, *, one_class_ok: bool = False) -> InMemory:
    """For callers that need all the cases at once."""
    wanted, optional = _scored_columns(roles)
    tables = open_in_memory(data, wanted, reading, optional_roles=optional, all_columns=True)
    tables = with_repeats_found(tables, tables.head.roles, roles.weights_are_counts)
    return InMemory(tables, _rules(tables, roles, one_class_ok))


def source_over(tables: Tables, rules: Rules) -> Dataset:
    tables = with_repeats_found(tables, rules.columns, rules.roles.weights_are_counts)
    return InMemory(tables, rules) if isinstance(tables, OneTable) else InBatches(tables, rules)


def columns_wanted(roles: Roles) -> tuple[dict[str, Column], dict[str, str]]:
    """The roles that need a column, and the costs such as "5" that are a number unless they name one."""
    if roles.label is None:
        raise InputError("data.column.no_label")
    numeric = numeric_costs(roles)
    wanted = {role: getattr(roles, role) for role in COLUMN_ROLES if role not in numeric}
    optional = {role: cost for role in numeric if isinstance(cost := getattr(roles, role), str)}
    return wanted | group_roles(roles.by, roles.by_values), optional


def fixed_costs(roles: Roles, columns: Mapping[str, str]) -> dict[str, float]:
    """The costs that are one number for all rows, once it is known which roles have `columns`."""
    costs = {role: cost for role, cost in numeric_costs(roles).items() if role not in columns}
    for role, cost in costs.items():
        if not (math.isfinite(cost) and cost >= 0):
            raise InputError("data.column.bad_cost", role=role, value=cost)
    return costs


def _scored_columns(roles: Roles) -> tuple[dict[str, Column], dict[str, str]]:
    columns = columns_wanted(roles)
    if (roles.score is None) == (roles.predicted is None):
        raise InputError("data.column.score_or_predicted")
    return columns


def _rules(tables: Tables, roles: Roles, one_class_ok: bool) -> Rules:
    require_matches(roles.mentioned, tables.head.columns, tables.head.name)
    return Rules(tables.head.roles, roles, fixed_costs(roles, tables.head.roles), one_class_ok)


@dataclass(frozen=True)
class Rivals:
    """The rows that every model has scored."""

    source: Dataset
    columns: dict[str, str]  # by model, the incumbent first

    def aggregate(self, summarise: Callable[[dict[str, Cases]], Summary]) -> Summary:
        """Each batch comes once for every model, row for row."""
        columns = self.columns
        return self.source.aggregate(
            lambda batch: summarise({m: _scored(batch, c) for m, c in columns.items()})
        )

    def of(self, model: str) -> Dataset:
        return _OneModel(self, self.columns[model])


@dataclass(frozen=True)
class _OneModel:
    rivals: Rivals
    column: str

    @property
    def origin(self) -> Origin:
        return self.rivals.source.origin

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        others = set(self.rivals.columns.values()) - {self.column}
        work = partial(_summarise_one, summarise, self.column, others)
        return self.rivals.source.aggregate(work, all_columns=all_columns)


def _summarise_one(
    summarise: Callable[[Batch], Summary], column: str, others: set[str], batch: Batch
) -> Summary:
    table = batch.table
    frame = pl.DataFrame([series for series in table.frame if series.name not in others])
    return summarise(
        Batch(_scored(batch, column), replace(table, frame=frame, roles=table.roles | {"score": column}))
    )


def _scored(batch: Batch, column: str) -> Cases:
    return replace(batch.cases, score=batch.table.frame[column].to_numpy())


class _RivalRules(Rules):
    """Each model's scores have the role `score <model>`, and the incumbent's are also `score`."""

    def validate(self, table: Table) -> Validated:
        table = replace(table, roles=self.columns)
        gaps = {role: rows for role in self._scores[1:] if (rows := read_numbers(table, role)[1]) is not None}
        if not gaps:
            return super().validate(table)
        for role in gaps:  # refuses the gaps, unless their rows may be left out
            Rules.validate(replace(self, columns=self.columns | {"score": self.columns[role]}), table)
        own = self.columns["score"]
        blanked = np.where(np.any(list(gaps.values()), axis=0), np.nan, table.numbers(own))
        return super().validate(replace(table, frame=table.frame.with_columns(pl.Series(own, blanked))))

    def batch(self, table: Table, valid: Validated) -> Batch:
        parsed = (pl.Series(name, table.numbers(name)) for name in {self.columns[r] for r in self._scores})
        return super().batch(replace(table, frame=table.frame.with_columns(parsed)), valid)

    @property
    def _scores(self) -> list[str]:
        return [role for role in self.columns if role.startswith("score ")]


def load_rivals(data: Data, roles: Roles, scores: Mapping[str, Column], reading: Reading) -> Rivals:
    wanted, optional = columns_wanted(roles)
    wanted |= {f"score {model}": column for model, column in scores.items()}
    tables = open_tables(data, wanted, reading, optional_roles=optional, all_columns=bool(roles.mentioned))
    require_matches(roles.mentioned, tables.head.columns, tables.head.name)
    found = tables.head.roles
    columns = {model: found[f"score {model}"] for model in scores}
    # Roles come back with names before arrays, and the incumbent must stay first.
    by_role = {f"score {model}": column for model, column in columns.items()} | found
    by_role["score"] = next(iter(columns.values()))
    rules = _RivalRules(by_role, roles, fixed_costs(roles, found), one_class_ok=False)
    return Rivals(source_over(tables, rules), columns)
