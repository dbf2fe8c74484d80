"""What a batch must know of the whole data, so that no spelling is decided batch by batch.

A clue is a function from a column to an additive summary of it. A batch that needs one which has not
been gathered raises `UnknownError`; the fold then gathers it over all batches and starts again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import polars as pl

Found = TypeVar("Found")
Question: TypeAlias = tuple[Callable[..., Any], str]  # a clue, and the column to gather it from

HEAD_ROWS = 200


class UnknownError(Exception):
    """Its one argument is the question."""


@dataclass
class InferredSchema:
    """True only while its batch is being summarised. Rows that are kept for later stand by themselves."""

    head: pl.DataFrame = field(default_factory=pl.DataFrame)
    answers: dict[Question, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.head.width > 0

    def answer(self, clue: Callable[..., Found], column: str) -> Found:
        if (clue, column) not in self.answers:
            raise UnknownError((clue, column))
        found: Found = self.answers[clue, column]
        return found

    def close(self) -> None:
        self.head, self.answers = pl.DataFrame(), {}
