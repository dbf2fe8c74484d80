"""Is this classifier useful, where do I cut its scores, may it ship, and if not, why not?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutline.commands.check import check
    from cutline.commands.compare import compare
    from cutline.commands.demo import demo
    from cutline.commands.importance import importance
    from cutline.commands.init import init
    from cutline.commands.monitor import monitor
    from cutline.commands.multiclass import multiclass
    from cutline.commands.predict import predict
    from cutline.commands.rank import rank
    from cutline.commands.report import Report
    from cutline.commands.review import review
    from cutline.commands.show import show
    from cutline.commands.train import train
    from cutline.core.curve import curve
    from cutline.core.errors import InputError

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

_HOMES = {"InputError": "core.errors", "Report": "commands.report", "curve": "core.curve"}


def __getattr__(name: str) -> Any:
    """Imports each name on first use, so that `curve` never waits for Polars or scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'cutline' has no attribute {name!r}")
    module = import_module(f"cutline.{_HOMES.get(name, f'commands.{name}')}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
