"""Several models' scores on the same rows, read and validated once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from cutline.core.cases import Cases
from cutline.data.binary.load import columns_wanted, fixed_costs, source_over
from cutline.data.binary.sources import Rules
from cutline.data.binary.validation import Validated
from cutline.data.gaps import read_numbers
from cutline.data.headers import require_matches
from cutline.data.roles import Column, Data, Reading, Roles
from cutline.data.source import Batch, Origin, Source, Summary
from cutline.data.table import Table
from cutline.data.tables import open_tables


@dataclass(frozen=True)
class Rivals:
    """The rows that every model has scored."""

    source: Source
    columns: dict[str, str]  # by model, the incumbent first

    def fold(self, summarise: Callable[[dict[str, Cases]], Summary]) -> Summary:
        """Each batch comes once for every model, row for row."""
        columns = self.columns
        return self.source.fold(lambda batch: summarise({m: _scored(batch, c) for m, c in columns.items()}))

    def of(self, model: str) -> Source:
        return _OneModel(self, self.columns[model])


@dataclass(frozen=True)
class _OneModel:
    rivals: Rivals
    column: str

    @property
    def origin(self) -> Origin:
        return self.rivals.source.origin

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        others = set(self.rivals.columns.values()) - {self.column}
        work = partial(_summarise_one, summarise, self.column, others)
        return self.rivals.source.fold(work, all_columns=all_columns)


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
