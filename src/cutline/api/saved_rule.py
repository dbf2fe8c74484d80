"""The decision of a saved `check` or `multilabel`, applied to a table or printed as SQL."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cutline.errors import InputError
from cutline.io.labels import read_predictions
from cutline.io.role_reader import RoleReader
from cutline.io.table import Table
from cutline.schema import sql
from cutline.schema.check import CheckResult
from cutline.schema.multilabel import MultilabelResult
from cutline.schema.result import Result
from cutline.schema.rules import Rule
from cutline.stats.arrays import Values
from cutline.stats.labels import AS_DIGIT, ClassNames, prediction_words, same_label


@dataclass(frozen=True)
class SavedRule:
    saved: CheckResult
    inputs: Mapping[str, str | float | None]  # as in `CheckResult.rule_inputs`

    @staticmethod
    def of(saved: Result, score: str | None = None, predicted: str | None = None) -> "SavedRule":
        """`score` or `predicted` names the model's column, where it is not the report's."""
        if not isinstance(saved, CheckResult):
            raise InputError("predict.error.no_rule", command=saved.command.removesuffix("_classes"))
        inputs = saved.rule_inputs
        for role, name in (("score", score), ("predicted", predicted)):
            if name is not None:
                if role not in inputs:
                    raise InputError(f"monitor.error.not_{role}")
                inputs[role] = str(name)
        return SavedRule(saved, inputs)

    @property
    def needed(self) -> dict[str, str]:
        """The columns that it reads, by role."""
        return {role: name for role, name in self.inputs.items() if isinstance(name, str)}

    def columns(self, table: Table) -> dict[str, pl.Series]:
        """A row that lacks a value gets no decision."""
        read = _reader(table, self.needed)
        values: list[Values] = [
            self._read(role, read) if role in self.needed else given for role, given in self.inputs.items()
        ]
        lacking = pl.Series(np.any([np.isnan(one) for one in values if np.ndim(one)], axis=0))
        added = self.saved.decision_rule.columns(*values)
        return {name: pl.Series(column).set(lacking, None) for name, column in added.items()}

    def _read(self, role: str, read: RoleReader) -> Values:
        if role == "predicted":
            return read_predictions(read.table, self._classes)
        if role == "score":
            return read.numbers(role)
        amounts: Values = read.amounts(role)
        if role == "recovered":
            read.table.refuse(read.table.roles[role], amounts > 1, "data.cell.recovered")
        return amounts

    def to_sql(self) -> str:
        (role, name), *_ = self.needed.items()
        if role == "predicted":
            return str(self._prediction_in_sql(sql.column(name)))
        _, *costs = (sql.column(one) if isinstance(one, str) else one for one in self.inputs.values())
        return str(self.saved.decision_rule.to_sql(sql.column(name), *costs))

    def _prediction_in_sql(self, cell: sql.Sql) -> sql.Sql:
        classes, branches = self._classes, []
        labels = classes.positive, classes.negative
        for flag, label, words in zip((1, 0), labels, prediction_words(classes), strict=True):
            alike = (one for pair in AS_DIGIT.items() for one in pair if same_label(one, label))
            branches.append((sql.is_one_of(cell, [label, *alike, *words]), flag))
        return sql.case(branches)

    @property
    def _classes(self) -> ClassNames:
        return ClassNames(self.saved.data.positive, self.saved.data.negative)


@dataclass(frozen=True)
class SavedLabelRules:
    """A flag for each label, and `flagged` for any. One flag settles that, even where a score is missing."""

    saved: MultilabelResult
    needed: dict[str, str]  # the columns of scores by role, in the labels' order

    @staticmethod
    def of(saved: MultilabelResult, pattern: str | None, predicted: str | None) -> "SavedLabelRules":
        """Scores that came as arrays are named like their labels."""
        if predicted is not None:
            raise InputError("monitor.error.not_predicted")
        if pattern is not None and str(pattern).count("*") != 1:
            raise InputError("multilabel.error.two_stars", pattern=str(pattern))
        known = {name: pattern.replace("*", name) for name in saved.labels} if pattern else saved.data.scores
        return SavedLabelRules(saved, {f"score {name}": known.get(name, name) for name in saved.labels})

    def columns(self, table: Table) -> dict[str, pl.Series]:
        read, flags = _reader(table, self.needed), {}
        for (name, rule), role in zip(self._rules.items(), self.needed, strict=True):
            score = read.numbers(role)
            flags[name] = pl.Series(rule.columns(score)["flagged"]).set(pl.Series(np.isnan(score)), None)
        return flags | {"flagged": pl.select(pl.any_horizontal(*flags.values())).to_series().cast(pl.Int8)}

    def to_sql(self) -> str:
        """The `columns`, as the list of a SELECT."""
        pairs = zip(self._rules.items(), self.needed.values(), strict=True)
        flags = {name: rule.to_sql(sql.column(score)) for (name, rule), score in pairs}
        every = ", ".join(map(str, flags.values()))
        flags["flagged"] = sql.case([(f"1 IN ({every})", 1), (f"1 NOT IN ({every})", 0)])
        return ",\n".join(f"{flag} AS {sql.column(name)}" for name, flag in flags.items())

    @property
    def _rules(self) -> dict[str, Rule]:
        return {f"flagged_{name}": one.decision_rule for name, one in self.saved.labels.items()}


def saved_rule(saved: Result, score: str | None, predicted: str | None) -> SavedRule | SavedLabelRules:
    if isinstance(saved, MultilabelResult):
        return SavedLabelRules.of(saved, score, predicted)
    return SavedRule.of(saved, score, predicted)


def _reader(table: Table, needed: Mapping[str, str]) -> RoleReader:
    return RoleReader(replace(table, roles={role: table.resolve(name) for role, name in needed.items()}))
