"""Lays out the little drawing in each row of a table of gauges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Gauge, Gauges
from cutline.render.html.scale import Scale, fit_scale


class Limit(NamedTuple):
    """A green or red line. Its zone and its label lie on the side away from the other line."""

    tone: str
    at: float
    rightward: bool
    text: str


class Dial(NamedTuple):
    value: float
    low: float
    high: float
    zero: float  # NaN unless the rows share a scale
    limits: list[Limit]


def draw_gauges(gauges: Gauges, say: Translator) -> list[Dial]:
    shared = _scale(gauges.rows, [0]) if gauges.shared_scale else None
    dials = []
    for gauge in gauges.rows:
        scale = shared or _scale([gauge], [])
        limits = [
            Limit(tone, scale.at(at), gauge.higher_is_better == (tone == "green"), _text(gauge, at, say))
            for tone, at in (("green", gauge.green), ("red", gauge.red))
            if at is not None and not math.isnan(at)
        ]
        value, low, high = scale([gauge.value, gauge.low, gauge.high]).tolist()
        dials.append(Dial(value, low, high, shared.at(0) if shared else math.nan, limits))
    return dials


def _scale(gauges: Sequence[Gauge], more: Sequence[float]) -> Scale:
    """Spans the values and their lines, with room at each end for a line's label."""
    lines = [at for gauge in gauges for at in (gauge.green, gauge.red) if at is not None]
    values = [value for gauge in gauges for value in (gauge.value, gauge.low, gauge.high)]
    tight = fit_scale(Axis(""), [*values, *lines, *more])
    margin = (tight.high - tight.low) * (0.4 if lines else 0.03)
    return Scale(tight.axis, tight.low - margin, tight.high + margin)


def _text(gauge: Gauge, at: float, say: Translator) -> str:
    if gauge.spelling is None:
        return ""
    return say.spell(at, {"percent": "line", "number": "exact"}.get(gauge.spelling, gauge.spelling))
