"""Lays a chart out, so that its template has only to write the shapes down."""

import math
from dataclasses import dataclass

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Chart, Marker, ReferenceLine, Region
from cutline.render.html import labels
from cutline.render.html.labels import HEIGHT, WIDTHS, Board, Spot
from cutline.render.html.scale import Scale, fit_scale
from cutline.render.html.series import Trace, extent, traces
from cutline.render.html.ticks import Tick, ticks


@dataclass
class Note:
    """A marker, rule or region, between two corners. Without a spot, its label goes in the legend."""

    kind: str
    look: str
    label: str
    left: float
    right: float
    bottom: float
    top: float
    spot: Spot | None = None


@dataclass(frozen=True)
class Drawing:
    x_ticks: dict[str, list[Tick]]  # for each width of the plot
    y_ticks: list[Tick]
    traces: list[Trace]
    notes: list[Note]
    cursor: list[float]
    height: int = HEIGHT

    @property
    def margins(self) -> tuple[int, int]:
        """The pixels that tick labels need to the left and to the right of the plot."""
        left = [labels.pixels(tick.text) + 8 for tick in self.y_ticks]
        right = [8.0]
        for width, found in zip(WIDTHS, self.x_ticks.values(), strict=True):
            left += [labels.pixels(tick.text) / 2 - tick.at * width for tick in found]
            right += [labels.pixels(tick.text) / 2 - (1 - tick.at) * width for tick in found]
        return math.ceil(max([40, *left])), math.ceil(max(right))


def draw_chart(chart: Chart, say: Translator) -> Drawing:
    across, up = _scales(chart)
    board = Board()
    drawn = list(traces(chart.series, across, up, board))
    items: list[Marker | ReferenceLine | Region] = [*chart.markers, *chart.rules, *chart.regions]
    notes = [_note(item, across, up) for item in items]
    notes = [note for note in notes if not math.isnan(note.left + note.right + note.bottom + note.top)]
    _label(notes, board)
    sizes = zip(("narrow", "medium", "wide"), WIDTHS, strict=True)
    return Drawing(
        x_ticks={name: ticks(across, width, say) for name, width in sizes},
        y_ticks=ticks(up, HEIGHT, say, upright=True),
        traces=drawn,
        notes=notes,
        cursor=across(chart.slider_x).tolist(),
    )


def _scales(chart: Chart) -> tuple[Scale, Scale]:
    x, y = extent(chart.series)
    x = np.append(x, [mark.x for mark in chart.markers] + [r.at for r in chart.rules if r.axis == "x"])
    y = np.append(y, [mark.y for mark in chart.markers] + [r.at for r in chart.rules if r.axis == "y"])
    return fit_scale(chart.x, x), fit_scale(chart.y, y, rounded=True)


def _note(item: Marker | ReferenceLine | Region, across: Scale, up: Scale) -> Note:
    if isinstance(item, Marker):
        x, y = across.at(item.x), up.at(item.y)
        return Note("marker", "main" if item.main else "other", item.label, x, x, y, y)
    if isinstance(item, Region):
        return Note("region", item.tone, item.label, *sorted(across(item.x)), *sorted(up(item.y)))
    if item.axis == "x":
        return Note("rule", item.tone, item.label, across.at(item.at), across.at(item.at), 0, 1)
    return Note("rule", item.tone, item.label, 0, 1, up.at(item.at), up.at(item.at))


def _label(notes: list[Note], board: Board) -> None:
    uprights = [note.left for note in notes if note.kind == "rule" and note.left == note.right]
    for note in notes:
        if note.kind == "marker":
            board.reserve(note.left, note.top)
        elif note.kind == "rule":
            board.draw(np.array([note.left, note.right]), np.array([note.bottom, note.top]))
    for note in notes:
        if note.kind == "marker":
            note.spot = board.place(note.label, labels.around(note.left, note.top))
        elif note.kind == "rule" and note.left == note.right:
            note.spot = board.place(note.label, labels.beside_upright(note.left, uprights))
        elif note.kind == "rule":
            note.spot = board.place(note.label, labels.beside_level(note.top))
