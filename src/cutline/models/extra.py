"""The `train` extra, which only the code that fits models needs."""

from importlib.util import find_spec

from cutline.core.errors import InputError


def require(*libraries: str) -> None:
    """Says what to install, unless all of `libraries` can be imported."""
    if missing := [library for library in libraries if find_spec(library) is None]:
        raise InputError("model.error.install", libraries=missing)


def library_of(value: object) -> set[str]:
    """The packages that define `value`'s class and its bases. Nothing is imported to tell."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
