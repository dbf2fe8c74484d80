"""What analyses may ask of rows, wherever the rows are."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, Self, TypeVar

from cutline.core.cases import Cases
from cutline.data.cells.formats import Formats

if TYPE_CHECKING:
    from cutline.data.table import Table


class Additive(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Additive)


@dataclass(frozen=True)
class Joined:
    """How a file of labels met the rows."""

    name: str
    labels: int
    repeated: int  # rows that say again what an earlier row said
    unknown: int  # IDs that no row has


@dataclass(frozen=True)
class Repeats:
    """Rows that repeat with their identifier, which then counts as the entity."""

    column: str
    rows: int  # in all
    distinct: int


@dataclass(frozen=True)
class Origin:
    """Where rows came from and how they were read."""

    name: str  # a file's name without its folder; empty for data in memory
    columns: dict[str, str] = field(default_factory=dict)  # role: the column as the data spells it
    positive: str = ""
    negative: str = ""
    encoding: str | None = None  # where it is not UTF-8
    dropped: int = 0  # rows left out for a missing value
    fingerprint: str = ""  # of labels and scores, whatever the format, row order or batches
    labels: Joined | None = None  # where they came from a second table
    repeats: Repeats | None = None
    formats: Formats = field(default_factory=Formats)
    merged_case: tuple[str, ...] = ()  # the columns that write a class or group in several letter cases


@dataclass(frozen=True)
class Batch:
    """Validated cases and, row for row, the table that they came from."""

    cases: Cases
    table: "Table"


class Source(Protocol):
    @property
    def origin(self) -> Origin:
        """Complete once the rows have been folded."""

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        """The sum of every batch's summary, in one pass. No entity is split between batches.

        Tables may hold the role columns alone unless `all_columns` is set.
        """
