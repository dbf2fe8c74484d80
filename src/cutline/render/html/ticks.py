"""Round values to label an axis with, as many as there is room for."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cutline.language.catalog import Translator
from cutline.render.blocks import Spelling
from cutline.render.html.labels import pixels
from cutline.render.html.scale import Scale, round_step

LONGEST_NAME = 16
STRIDES = (1, 2, 3, 4, 5, 10, 20, 50, 100, 200)


class Tick(NamedTuple):
    at: float
    text: str


def ticks(scale: Scale, room: float, say: Translator, *, upright: bool = False) -> list[Tick]:
    """The densest round values whose labels stay apart on an axis `room` pixels long."""
    found: list[Tick] = []
    for values in _candidates(scale):
        found = list(map(Tick, scale(values).tolist(), _labels(scale, values, say)))
        if all(_clear(one, other, room, upright) for one, other in pairwise(found)):
            return found
    return found[:1]


def _spell(value: float, spelling: Spelling, say: Translator, *, short: bool = False) -> str:
    """A round number with no padding zeros; if `short`, in the language's units, such as 20k or 2万."""
    if spelling == "percent":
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


def _clear(one: Tick, other: Tick, room: float, upright: bool) -> bool:
    needed = 30 if upright else max((pixels(one.text) + pixels(other.text)) / 2 + 12, 42)
    return (other.at - one.at) * room >= needed


def _labels(scale: Scale, values: Sequence[float], say: Translator) -> list[str]:
    if scale.axis.names:
        names = (scale.axis.names[int(value)] for value in values)
        return [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names]
    short = max(map(abs, values), default=0) >= 20_000
    return [_spell(value, scale.axis.spelling, say, short=short) for value in values]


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
    if scale.axis.spelling == "count" and scale.high >= 2:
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
