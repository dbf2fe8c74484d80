"""Which score column belongs to which class: by name, never by order."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from cutline.core.class_cases import class_key
from cutline.core.errors import InputError


def classes_of_columns(columns: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The class that each column names: its own name, or that without what all names share, such as `p_`.

    The reading that gives the most `labels` a column wins, and a tie between two readings is an error.
    """
    wanted = {class_key(label) for label in labels}
    readings = {tuple(map(class_key, names)): names for names in _readings(columns)}
    found = {keys: len(wanted.intersection(keys)) for keys in readings}
    best, *others = (keys for keys in readings if found[keys] == max(found.values()))
    if others and found[best] == len(wanted) and readings[best] != list(columns):
        raise InputError("multiclass.error.unclear_columns", columns=columns[:8])
    if len(set(best)) < len(best):
        twice = next(key for key in best if best.count(key) > 1)
        doubled = [column for column, key in zip(columns, best, strict=True) if key == twice]
        raise InputError("multiclass.error.two_columns", columns=doubled)
    return readings[best]


def _readings(columns: Sequence[str]) -> Iterator[list[str]]:
    backwards = [column[::-1] for column in columns]
    for start in range(_shared(columns) + 1):
        for end in range(_shared(backwards) + 1):
            if all(start < len(c) - end and _parts(c, start) and _parts(c, len(c) - end) for c in columns):
                yield [column[start : len(column) - end] for column in columns]


def _shared(names: Sequence[str]) -> int:
    """How many letters all names begin with."""
    pairs = zip(min(names), max(names), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _parts(name: str, at: int) -> bool:
    """Whether a cut before position `at` leaves words and numbers whole."""
    if at in (0, len(name)):
        return True
    pair = name[at - 1 : at + 1]
    in_word = pair.isascii() and pair.isalpha() and not (pair[0].islower() and pair[1].isupper())
    return not (in_word or pair.isdigit())
