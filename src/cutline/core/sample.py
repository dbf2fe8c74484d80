"""The bounded set of rows that the searches over side columns work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cutline.core.arrays import Bools, Floats, Ints, Values, ratio
from cutline.core.cases import Cases
from cutline.core.side_columns import FEWEST_ROWS, SideColumn, count_distinct


@dataclass(frozen=True)
class Sample:
    cases: Cases
    flagged: Bools
    columns: dict[str, SideColumn]
    stands_for: Floats | None = None  # how many rows of the data each row represents, unless all are here
    roles: dict[str, str] = field(default_factory=dict)  # role: column
    private: frozenset[str] = frozenset()  # columns whose values no report may name
    counters: frozenset[str] = frozenset()  # columns that merely count time

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Sample":
        return replace(
            self,
            cases=self.cases[rows],
            flagged=self.flagged[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
            stands_for=None if self.stands_for is None else self.stands_for[rows],
        )

    @cached_property
    def weight(self) -> Floats | None:
        """What each row counts for in a total over all the data."""
        if self.cases.weight is None or self.stands_for is None:
            return self.stands_for if self.cases.weight is None else self.cases.weight
        return self.cases.weight * self.stands_for

    def total(self, rows: Bools) -> float:
        return float(np.count_nonzero(rows) if self.weight is None else np.einsum("i,i", self.weight, rows))

    def share(self, rows: Bools) -> float:
        return float(ratio(self.total(rows), len(self) if self.weight is None else self.weight.sum()))

    def is_shared(self, rows: Bools) -> bool:
        """Whether these are enough rows, or entities, for a value that they have to be no one's own."""
        entity = self.cases.entity
        return bool(
            (np.count_nonzero(rows) if entity is None else count_distinct(entity[rows])) >= FEWEST_ROWS
        )

    @cached_property
    def effective_rows(self) -> float:
        """How many independent rows these are worth, were the rows of each entity all alike."""
        weight: Values = np.ones(len(self)) if self.weight is None else self.weight
        if self.cases.entity is not None:
            weight = unit = np.bincount(np.unique(self.cases.entity, return_inverse=True)[1], weight)
        elif self.cases.weights_are_counts and self.cases.weight is not None:
            unit = weight / self.cases.weight
        else:
            unit = weight
        return float(ratio(weight.sum() ** 2, np.einsum("i,i", weight, unit)))
