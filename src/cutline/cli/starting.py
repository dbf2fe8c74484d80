"""Imports a command as quickly as it can be, since that takes most of a short run."""

import gc
import os
import sys
from collections.abc import Callable
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

import cutline

# SciPy's `from numpy import *` loads these, which takes a twelfth of a short run. No command uses them.
_UNUSED_BY_COMMANDS = ("f2py", "testing")


def import_command(name: str) -> Callable[..., Any]:
    """Modules are never garbage, and looking through them for it would take another tenth."""
    # Idle threads of NumPy's and SciPy's OpenBLAS would each hold a core for 2²⁸ cycles, also as they start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    gc.disable()
    try:
        _defer_unused_parts_of_numpy()
        command: Callable[..., Any] = getattr(cutline, name)
    finally:
        gc.freeze()
        gc.enable()
    return command


def _defer_unused_parts_of_numpy() -> None:
    """The recipe for a lazy import in the documentation of `importlib`."""
    import numpy as np

    for name in _UNUSED_BY_COMMANDS:
        if name not in vars(np) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            vars(np)[name] = sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
