"""Finding columns by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cutline.errors import InputError, did_you_mean
from cutline.language.catalog import Translator
from cutline.language.text import normalise

_LISTED = 20  # columns in an error; more would bury the message


@dataclass(frozen=True)
class Request:
    """The columns that a reader is asked for. It may always bring more."""

    names: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # names, or patterns such as `p_*`
    all_columns: bool = True
    no_header: bool = False

    def found_in(self, cells: Iterable[object]) -> int:
        """How many of the needed names are among these cells."""
        keys = {normalise(cell) for cell in cells}
        return sum(normalise(name) in keys for name in self.names)

    def columns_of(self, roles: Mapping[str, str], header: Sequence[str], source: str) -> dict[str, str]:
        """Each role's column. A role is left out if its column is absent and not needed."""
        return {
            role: resolve(name, header, source)
            for role, name in roles.items()
            if name in self.names or matches(name, header)
        }

    def pick(self, header: Sequence[str], source: str) -> list[str]:
        """The columns to read. A needed one that is absent or doubled is an error."""
        chosen = {resolve(name, header, source) for name in self.names}
        chosen.update(column for name in self.optional for column in matches(name, header))
        chosen.update(column for name in self.optional for column in fitting(name, header))
        return [column for column in header if self.all_columns or not chosen or column in chosen]


def matches(name: str, header: Sequence[str]) -> list[str]:
    """The columns spelled exactly so or, failing that, so but for spaces and letter case."""
    key = normalise(name)
    exact = [column for column in header if column == name]
    return exact or [column for column in header if normalise(column) == key]


def fitting(pattern: str, header: Sequence[str]) -> list[str]:
    """As `matches`, for a pattern such as `p_*`."""
    exact = [column for column in header if fnmatchcase(column, pattern)]
    return exact or [column for column in header if fnmatchcase(normalise(column), normalise(pattern))]


def selected(patterns: Iterable[str], header: Sequence[str]) -> set[str]:
    """The columns that any of these names or patterns stands for."""
    return {column for one in patterns for column in matches(one, header) or fitting(one, header)}


def require_matches(patterns: Iterable[str], header: Sequence[str], source: str) -> None:
    for pattern in patterns:
        if not selected([pattern], header):
            resolve(pattern, header, source)


def resolve(name: str, header: Sequence[str], source: str) -> str:
    found = matches(name, header)
    if len(found) > 1:
        raise InputError("data.column.doubled", source=describe(source), name=name, count=len(found))
    if not found:
        listed = [shorten(column) for column in header[:_LISTED]] + ["…"] * (len(header) > _LISTED)
        hint = did_you_mean(name, header)
        raise InputError("data.column.unknown", source=describe(source), name=name, hint=hint, columns=listed)
    return found[0]


def unique_names(header: Sequence[object], request: Request, source: str) -> list[str]:
    """A name of its own for every column. Only columns that nobody asked for may be renamed."""
    cells = ["" if cell is None else str(cell).strip() for cell in header]
    spelled = [cell or f"column_{place}" for place, cell in enumerate(cells, 1)]
    request.pick(spelled, source)
    names: dict[str, None] = {}
    for place, name in enumerate(spelled, 1):
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def words_of(name: str) -> str:
    """`cardType` and `CARD_TYPE` as `card type`."""
    return " ".join(re.sub(r"[\W_]|(?<=[a-z])(?=[A-Z])", " ", name).lower().split())


def describe(source: str) -> str:
    """A file's name, or words for data that has none."""
    return source or Translator()("data.place.memory")


def shorten(value: object) -> str:
    """Users' text, fit to stand in a one-line message."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[:61])
    return text if len(text) <= 60 else text[:59] + "…"
