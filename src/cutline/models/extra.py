"""The `train` extra, which only the code that fits models needs."""

from importlib.util import find_spec

from cutline.core.errors import InputError


def require(*libraries: str) -> None:
    """Says what to install, unless all of `libraries` can be imported."""
    if missing := [library for library in libraries if find_spec(library) is None]:
        raise InputError("model.error.install", libraries=missing)
