"""The `train` extra, which only the code that fits models needs."""

from importlib.util import find_spec

from cutline.errors import InputError


def require(*libraries: str) -> None:
    """Says what to install, unless all of `libraries` can be imported."""
    if any(find_spec(library) is None for library in libraries):
        raise InputError("model.error.install")
