"""Lays out charts and gauges, so that their templates have only to write the shapes down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Chart, Gauge, Gauges, Marker, ReferenceLine, Region
from cutline.render.html import labels
from cutline.render.html.axes import Scale, Tick, fit_scale, pixels, ticks
from cutline.render.html.labels import HEIGHT, WIDTHS, LabelPlacer, LabelPosition
from cutline.render.html.series import Trace, extent, traces


@dataclass
class Annotation:
    """A marker, rule or region, between two corners. Without a position, its label goes in the legend."""

    kind: str
    look: str
    label: str
    left: float
    right: float
    bottom: float
    top: float
    position: LabelPosition | None = None


@dataclass(frozen=True)
class ChartLayout:
    x_ticks: dict[str, list[Tick]]  # for each width of the plot
    y_ticks: list[Tick]
    traces: list[Trace]
    notes: list[Annotation]
    cursor: list[float]
    height: int = HEIGHT

    @property
    def margins(self) -> tuple[int, int]:
        """The pixels that tick labels need to the left and to the right of the plot."""
        left = [pixels(tick.text) + 8 for tick in self.y_ticks]
        right = [8.0]
        for width, found in zip(WIDTHS, self.x_ticks.values(), strict=True):
            left += [pixels(tick.text) / 2 - tick.at * width for tick in found]
            right += [pixels(tick.text) / 2 - (1 - tick.at) * width for tick in found]
        return math.ceil(max([40, *left])), math.ceil(max(right))


def draw_chart(chart: Chart, say: Translator) -> ChartLayout:
    across, up = _scales(chart)
    placer = LabelPlacer()
    drawn = list(traces(chart.series, across, up, placer))
    items: list[Marker | ReferenceLine | Region] = [*chart.markers, *chart.rules, *chart.regions]
    notes = [_annotation(item, across, up) for item in items]
    notes = [note for note in notes if not math.isnan(note.left + note.right + note.bottom + note.top)]
    _label(notes, placer)
    sizes = zip(("narrow", "medium", "wide"), WIDTHS, strict=True)
    return ChartLayout(
        x_ticks={name: ticks(across, width, say) for name, width in sizes},
        y_ticks=ticks(up, HEIGHT, say, vertical=True),
        traces=drawn,
        notes=notes,
        cursor=across(chart.slider_x).tolist(),
    )


def _scales(chart: Chart) -> tuple[Scale, Scale]:
    x, y = extent(chart.series)
    x = np.append(x, [mark.x for mark in chart.markers] + [r.at for r in chart.rules if r.axis == "x"])
    y = np.append(y, [mark.y for mark in chart.markers] + [r.at for r in chart.rules if r.axis == "y"])
    return fit_scale(chart.x, x), fit_scale(chart.y, y, rounded=True)


def _annotation(item: Marker | ReferenceLine | Region, across: Scale, up: Scale) -> Annotation:
    if isinstance(item, Marker):
        x, y = across.at(item.x), up.at(item.y)
        return Annotation("marker", "main" if item.main else "other", item.label, x, x, y, y)
    if isinstance(item, Region):
        return Annotation("region", item.tone, item.label, *sorted(across(item.x)), *sorted(up(item.y)))
    if item.axis == "x":
        return Annotation("rule", item.tone, item.label, across.at(item.at), across.at(item.at), 0, 1)
    return Annotation("rule", item.tone, item.label, 0, 1, up.at(item.at), up.at(item.at))


def _label(notes: list[Annotation], placer: LabelPlacer) -> None:
    verticals = [note.left for note in notes if note.kind == "rule" and note.left == note.right]
    for note in notes:
        if note.kind == "marker":
            placer.reserve(note.left, note.top)
        elif note.kind == "rule":
            placer.draw(np.array([note.left, note.right]), np.array([note.bottom, note.top]))
    for note in notes:
        if note.kind == "marker":
            note.position = placer.place(note.label, labels.around(note.left, note.top))
        elif note.kind == "rule" and note.left == note.right:
            note.position = placer.place(note.label, labels.beside_vertical(note.left, verticals))
        elif note.kind == "rule":
            note.position = placer.place(note.label, labels.beside_horizontal(note.top))


class GaugeLine(NamedTuple):
    """A green or red line. Its zone and its label lie on the side away from the other line."""

    tone: str
    at: float
    rightward: bool
    text: str


class GaugeLayout(NamedTuple):
    value: float
    low: float
    high: float
    zero: float  # NaN unless the rows share a scale
    limits: list[GaugeLine]


def draw_gauges(gauges: Gauges, say: Translator) -> list[GaugeLayout]:
    shared = _scale(gauges.rows, [0]) if gauges.shared_scale else None
    layouts = []
    for gauge in gauges.rows:
        scale = shared or _scale([gauge], [])
        limits = [
            GaugeLine(tone, scale.at(at), gauge.higher_is_better == (tone == "green"), _text(gauge, at, say))
            for tone, at in (("green", gauge.green), ("red", gauge.red))
            if at is not None and not math.isnan(at)
        ]
        value, low, high = scale([gauge.value, gauge.low, gauge.high]).tolist()
        layouts.append(GaugeLayout(value, low, high, shared.at(0) if shared else math.nan, limits))
    return layouts


def _scale(gauges: Sequence[Gauge], more: Sequence[float]) -> Scale:
    """Spans the values and their lines, with room at each end for a line's label."""
    lines = [at for gauge in gauges for at in (gauge.green, gauge.red) if at is not None]
    values = [value for gauge in gauges for value in (gauge.value, gauge.low, gauge.high)]
    tight = fit_scale(Axis(""), [*values, *lines, *more])
    margin = (tight.high - tight.low) * (0.4 if lines else 0.03)
    return Scale(tight.axis, tight.low - margin, tight.high + margin)


def _text(gauge: Gauge, at: float, say: Translator) -> str:
    if gauge.number_format is None:
        return ""
    return say.spell(at, {"percent": "line", "number": "exact"}.get(gauge.number_format, gauge.number_format))
