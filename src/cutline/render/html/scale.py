"""Where a value falls along an axis."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutline.render.blocks import Axis

Places: TypeAlias = NDArray[np.float64]  # 0 at the start of an axis, 1 at its end, NaN for a gap

# The values that each scale can show, and the limits of an axis without any.
DOMAINS = {"linear": (-1e300, 1e300), "log": (1e-200, 1e300), "logit": (1e-200, 1 - 1e-10)}
BLANK = {"linear": (0.0, 1.0), "log": (0.1, 1.0), "logit": (0.01, 0.99)}


@dataclass(frozen=True)
class Scale:
    axis: Axis
    low: float
    high: float

    def __call__(self, values: ArrayLike) -> Places:
        """Values past the limits are drawn at them."""
        start, end = self._straighten(np.array([self.low, self.high]))
        inside = np.clip(np.asarray(values, dtype=float), self.low, self.high)
        return np.asarray((self._straighten(inside) - start) / (end - start))

    def at(self, value: float) -> float:
        return float(self(value))

    def _straighten(self, values: Places) -> Places:
        if self.axis.scale == "linear":
            return values
        return np.log(values) - (np.log1p(-values) if self.axis.scale == "logit" else 0)


def fit_scale(axis: Axis, values: ArrayLike, *, rounded: bool = False) -> Scale:
    """The axis's own limits where its scale can show them, else those of the values."""
    if axis.names and not axis.limits:
        return Scale(axis, -0.5, len(axis.names) - 0.5)
    floor, ceiling = DOMAINS[axis.scale]
    given = axis.limits or (math.nan, math.nan)
    known = np.append(np.asarray(values, dtype=float), given)
    known = known[(known > floor) & (known < ceiling)]
    low, high = _apart(axis, float(known.min()), float(known.max())) if len(known) else BLANK[axis.scale]
    if rounded:
        low, high = _rounded(axis, low, high)
    low = given[0] if floor < given[0] < ceiling else low
    high = given[1] if floor < given[1] < ceiling else high
    return Scale(axis, *_apart(axis, *sorted((low, high))))


def round_step(least: float) -> float:
    """The first of ... 1, 2, 5, 10, 20 ... that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))


def _apart(axis: Axis, low: float, high: float) -> tuple[float, float]:
    """Gives an axis of a single value some length."""
    if not math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-250):
        return low, high
    if axis.scale == "linear":
        return (low - abs(low) / 2, high + abs(high) / 2) if abs(low) > 1e-200 else BLANK["linear"]
    return low / 2, high * 2 / (1 + high) if axis.scale == "logit" else high * 2


def _rounded(axis: Axis, low: float, high: float) -> tuple[float, float]:
    """Limits moved out to round numbers, so that the data stay clear of the frame."""
    if axis.scale == "logit":
        return low, high
    if axis.scale == "log":
        bottom, top = low / 1.2, high * 1.2
    else:
        step = round_step((high - low) / 6)
        bottom, top = math.floor(low / step) * step, math.ceil(high / step) * step
    return bottom, min(top, 1) if axis.spelling == "percent" and high <= 1 else top
