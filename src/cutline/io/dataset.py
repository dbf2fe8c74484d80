"""What analyses may ask of rows, wherever the rows are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from cutline.schema.result import Origin
from cutline.stats.rows import Cases

if TYPE_CHECKING:
    from cutline.io.table import Table


class Additive(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Additive)


@dataclass(frozen=True)
class Batch:
    """Validated cases and, row for row, the table that they came from."""

    cases: Cases
    table: "Table"


class Dataset(Protocol):
    @property
    def origin(self) -> Origin:
        """Complete once the rows have been folded."""

    def aggregate(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        """The sum of every batch's summary, in one pass. No entity is split between batches.

        Tables may hold the role columns alone unless `all_columns` is set.
        """
