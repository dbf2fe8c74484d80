"""Is this classifier useful, where do I cut its scores, may it ship, and if not, why not?"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutline.api.check import check
    from cutline.api.compare import compare
    from cutline.api.demo import demo
    from cutline.api.importance import importance
    from cutline.api.init import init
    from cutline.api.monitor import monitor
    from cutline.api.multiclass import multiclass
    from cutline.api.predict import predict
    from cutline.api.rank import rank
    from cutline.api.report import Report
    from cutline.api.review import review
    from cutline.api.show import show
    from cutline.api.train import train
    from cutline.errors import InputError
    from cutline.stats.curve import curve

__all__ = [
    "InputError",
    "Report",
    "check",
    "compare",
    "curve",
    "demo",
    "importance",
    "init",
    "monitor",
    "multiclass",
    "predict",
    "rank",
    "review",
    "show",
    "train",
]
__version__ = "0.1.0"

_HOMES = {"InputError": "errors", "Report": "api.report", "curve": "stats.curve"}


def __getattr__(name: str) -> Any:
    """Imports each name on first use, so that `curve` never waits for Polars or scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'cutline' has no attribute {name!r}")
    module = import_module(f"cutline.{_HOMES.get(name, f'api.{name}')}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing the subpackage `train` would otherwise put it in the place of the function `train`."""
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
