"""Where a value falls along an axis, and the ticks that label the axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, NumberFormat
from cutline.render.plain import harmless, text_width

Coordinates: TypeAlias = NDArray[np.float64]  # 0 at the start of an axis, 1 at its end, NaN for a gap

# The values that each scale can show, and the limits of an axis without any.
DOMAINS = {"linear": (-1e300, 1e300), "log": (1e-200, 1e300), "logit": (1e-200, 1 - 1e-10)}
BLANK = {"linear": (0.0, 1.0), "log": (0.1, 1.0), "logit": (0.01, 0.99)}

LONGEST_NAME = 16  # characters, so that a narrow plot has room for two labels
STRIDES = (1, 2, 3, 4, 5, 10, 20, 50, 100, 200)  # between labelled powers of ten, enough for all of DOMAINS


@dataclass(frozen=True)
class Scale:
    axis: Axis
    low: float
    high: float

    def __call__(self, values: ArrayLike) -> Coordinates:
        """Values past the limits are drawn at them."""
        start, end = self._transform(np.array([self.low, self.high]))
        inside = np.clip(np.asarray(values, dtype=float), self.low, self.high)
        return np.asarray((self._transform(inside) - start) / (end - start))

    def at(self, value: float) -> float:
        return float(self(value))

    def _transform(self, values: Coordinates) -> Coordinates:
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
    return bottom, min(top, 1) if axis.number_format == "percent" and high <= 1 else top


class Tick(NamedTuple):
    at: float
    text: str


def ticks(scale: Scale, room: float, say: Translator, *, vertical: bool = False) -> list[Tick]:
    """The densest round values whose labels stay apart on an axis `room` pixels long."""
    found: list[Tick] = []
    for values in _candidates(scale):
        found = list(map(Tick, scale(values).tolist(), _labels(scale, values, say)))
        if all(_clear(one, other, room, vertical) for one, other in pairwise(found)):
            return found
    return found[:1]


def _tick_text(value: float, number_format: NumberFormat, say: Translator, *, short: bool = False) -> str:
    """A round number with no padding zeros; if `short`, in the language's units, such as 20k or 2万."""
    if number_format == "percent":
        return f"{_plain(value * 100)}%"
    unit, size = "", int(say("page.units.size"))
    for name in say("page.units.names").split():
        if short and abs(value) >= size:
            value, unit = value / size, name
    return _plain(value) + unit


def _plain(value: float) -> str:
    if 1e-6 <= abs(value) < 1e-4:
        return f"{value:.15f}".rstrip("0")
    return f"{value + 0.0:,.12g}".replace("e-0", "e-").replace("-", "−")


def _clear(one: Tick, other: Tick, room: float, vertical: bool) -> bool:
    needed = 30 if vertical else max((pixels(one.text) + pixels(other.text)) / 2 + 12, 42)
    return (other.at - one.at) * room >= needed


def _labels(scale: Scale, values: Sequence[float], say: Translator) -> list[str]:
    if scale.axis.names:
        names = (scale.axis.names[int(value)] for value in values)
        return [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names]
    short = max(map(abs, values), default=0) >= 20_000
    return [_tick_text(value, scale.axis.number_format, say, short=short) for value in values]


def _candidates(scale: Scale) -> Iterator[Sequence[float]]:
    """Sets of values, from dense to sparse."""
    if count := len(scale.axis.names):
        least = math.ceil(count / 30)
        yield from (_within(scale, range(0, count, stride)) for stride in range(least, 31 * least, least))
        return
    if scale.axis.scale != "linear":
        sets = [values for values in _by_powers(scale) if len(values) >= 2]
        yield from (values for values in sets if len(sets[0]) >= 3)
    step = round_step((scale.high - scale.low) / 11)
    if scale.axis.number_format == "count" and scale.high >= 2:
        step = max(step, 1)
    for _ in range(5):
        multiples = range(math.floor(scale.low / step), math.ceil(scale.high / step) + 1)
        yield _within(scale, [multiple * step for multiple in multiples])
        step = round_step(step * 1.5)


def _by_powers(scale: Scale) -> Iterator[list[float]]:
    """Powers of ten; on a logit axis they are mirrored about one half, as in 0.01, 0.1, 0.5, 0.9, 0.99."""
    logit = scale.axis.scale == "logit"
    first = math.floor(math.log10(min(scale.low, 1 - scale.high) if logit else scale.low))
    powers = range(first, 0 if logit else math.ceil(math.log10(scale.high)) + 1)
    sets = [[digit * 10.0**power for power in powers for digit in (1, 2, 5)]]
    sets += [[10.0**power for power in powers if power % stride == 0] for stride in STRIDES]
    for values in sets:
        yield _within(scale, sorted({*values, 0.5, *(1 - value for value in values)}) if logit else values)


def _within(scale: Scale, values: Sequence[float]) -> list[float]:
    low, high = scale.low - abs(scale.low) * 1e-12, scale.high + abs(scale.high) * 1e-12
    return [value for value in values if low <= value <= high]


def pixels(text: str) -> float:
    """A generous guess at the width of a chart's text, whatever font the reader has."""
    text = harmless(text)
    return 6.6 * text_width(text) + sum(4 * (char in "%@MWmw") - 2.5 * (char in " .,:il") for char in text)
