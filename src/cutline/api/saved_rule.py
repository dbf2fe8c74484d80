"""The decision of a saved `check`, applied to a table or printed as SQL."""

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
from cutline.schema.result import Result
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
        read = RoleReader(
            replace(table, roles={role: table.resolve(name) for role, name in self.needed.items()})
        )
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
