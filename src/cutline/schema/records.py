"""Between typed records and the plain values of JSON and TOML, where undefined is `null`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from cutline.errors import InputError, did_you_mean

Record = TypeVar("Record")

_hints = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {item.name: to_plain(getattr(value, item.name)) for item in fields(value)}
    return value


def are_parallel(*arrays: Sequence[float]) -> bool:
    return len(set(map(len, arrays))) == 1


def are_rising(edges: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise((-math.inf, *edges, math.inf)))


def from_plain(kind: type[Record], value: Any, source: str) -> Record:
    """Builds `kind` from plain values, or names the key of `source` that does not fit.

    A record with a `shorthand` field name may be given as that field's value alone. One with an
    `is_consistent` property is refused where that is false.
    """
    record: Record = _build(kind, value, source, ())
    return record


def _build(kind: Any, value: Any, source: str, path: tuple[str, ...]) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any or (origin is Literal and value in parts):
        return value
    if origin in (Union, UnionType):
        return _build_either(parts, value, source, path)
    if is_dataclass(kind):
        return _build_record(kind, value, source, path)
    if origin is dict and isinstance(value, Mapping):
        return {str(key): _build(parts[1], item, source, (*path, str(key))) for key, item in value.items()}
    if origin in (list, tuple):
        items = value if isinstance(value, list | tuple) else [value]
        kinds = parts if origin is tuple and parts[-1] is not ... else parts[:1] * len(items)
        if len(kinds) == len(items):
            return origin(_build(part, item, source, path) for part, item in zip(kinds, items, strict=True))
    elif kind is float and value is None:
        return math.nan
    elif type(value) is kind or (kind is float and type(value) is int):
        return value
    raise _mismatch(kind, value, source, path)


def _build_either(options: tuple[Any, ...], value: Any, source: str, path: tuple[str, ...]) -> Any:
    if value is None and NoneType in options:
        return None
    errors = []
    for option in options:
        try:
            return _build(option, value, source, path)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _build_record(kind: Any, value: Any, source: str, path: tuple[str, ...]) -> Any:
    if not isinstance(value, Mapping):
        if not hasattr(kind, "shorthand"):
            raise _mismatch(dict, value, source, path)
        value = {kind.shorthand: value}
    known = {item.name: item for item in fields(kind)}
    given = {}
    for written, item in value.items():
        if (name := str(written).strip().lower()) in given:
            raise InputError("record.twice", source=source, key=".".join((*path, name)))
        given[name] = item
    for name in sorted(given.keys() - known.keys()):
        key, hint = ".".join((*path, name)), did_you_mean(name, known)
        raise InputError("record.unknown_key", source=source, key=key, hint=hint, known=list(known))
    for name, item in known.items():
        if name not in given and item.default is MISSING and item.default_factory is MISSING:
            raise InputError("record.missing_key", source=source, key=".".join((*path, name)))
    record = kind(**{name: _build(_hints(kind)[name], given[name], source, (*path, name)) for name in given})
    if not getattr(record, "is_consistent", True):
        raise InputError("record.inconsistent", source=source, key=".".join(path))
    return record


def _mismatch(kind: Any, value: Any, source: str, path: tuple[str, ...]) -> InputError:
    place = {"source": source, "key": ".".join(path), "value": repr(value)[:60]}
    if get_origin(kind) is Literal:
        return InputError("record.not_a_choice", choices=get_args(kind), **place)
    return InputError("record.wrong_type", kind=(get_origin(kind) or kind).__name__, **place)
