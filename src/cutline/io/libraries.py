"""Tells which library an object comes from, without importing it."""


def library_of(value: object) -> set[str]:
    """The packages that define `value`'s class and its bases."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
