"""`scipy.special`, imported on first use: values need only NumPy, and just their intervals need SciPy."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    globals()[name] = getattr(import_module("scipy.special"), name)
    return globals()[name]
