"""The marks that stand for each series of a chart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cutline.render.blocks import Series
from cutline.render.html import shapes
from cutline.render.html.labels import Board
from cutline.render.html.scale import Places, Scale

LOOKS = 6  # colours, each with a dash and a dot of its own; see charts.css
FEW_PERIODS = 32  # up to here, a timeline has a dot on every period


@dataclass
class Trace:
    series: Series
    look: int
    path: str = ""
    band: str = ""
    whiskers: str = ""
    dots: list[tuple[float, float]] = field(default_factory=list)
    stops: list[tuple[float, float]] = field(default_factory=list)  # where the slider's dot goes


def extent(all_series: Sequence[Series]) -> tuple[Places, Places]:
    """The values that the axes must reach."""
    x: list[Sequence[float]] = [[]]
    y: list[Sequence[float]] = [[]]
    for series in all_series:
        x.append(series.x)
        y += [series.y, series.low, series.high]
        if series.style in ("bars", "histogram"):
            y.append([0])
        if series.style == "bars" and len(series.x):
            x.append([min(series.x) - _pitch(series) / 2, max(series.x) + _pitch(series) / 2])
    return np.concatenate(x, dtype=float), np.concatenate(y, dtype=float)


def traces(all_series: Sequence[Series], across: Scale, up: Scale, board: Board) -> Iterator[Trace]:
    styles = [series.style for series in all_series]
    for index, series in enumerate(all_series):
        references = styles[:index].count("reference")
        trace = Trace(series, (references if series.style == "reference" else index - references) % LOOKS)
        x, y = across(series.x), up(series.y)
        if not len(y):
            continue
        if series.style == "bars":
            width = 0.76 * _pitch(series) / styles.count("bars")
            left = np.asarray(series.x) + width * (styles[:index].count("bars") - styles.count("bars") / 2)
            trace.path = shapes.bars(across(left + width * 0.06), across(left + width * 0.94), y, up.at(0))
            x = across(left + width / 2)
        elif series.style == "histogram":
            x, y = shapes.steps(x, y, up.at(0))
        if series.style not in ("bars", "dots"):
            trace.path = shapes.line(x, y)
        if len(series.low) and series.style != "histogram":
            _add_interval(trace, x, up(series.low), up(series.high))
        _add_dots(trace, x, y, every=bool(across.axis.names) and len(x) <= FEW_PERIODS)
        for run in shapes.runs(x, y):
            board.draw(*run)
        yield trace


def _pitch(series: Series) -> float:
    """The distance between neighbouring bars."""
    gaps = np.diff(np.unique(np.extract(np.isfinite(series.x), series.x)))
    return float(gaps.min()) if len(gaps) else 1


def _add_interval(trace: Trace, x: Places, low: Places, high: Places) -> None:
    if trace.series.style == "line":
        trace.band = shapes.band(x, low, high)
        lone = (run for run in shapes.runs(x, low, high) if len(run[0]) == 1)
        trace.whiskers = "".join(shapes.whiskers(*run) for run in lone)
    else:
        trace.whiskers = shapes.whiskers(x, low, high)


def _add_dots(trace: Trace, x: Places, y: Places, *, every: bool) -> None:
    """A line has dots too where a point between two gaps would not be seen."""
    style = trace.series.style
    for across, up in shapes.runs(x, y):
        if style == "dots" or (style == "line" and (every or len(across) == 1)):
            trace.dots += zip(across.tolist(), up.tolist(), strict=True)
    if trace.series.follows_slider:
        trace.stops = list(zip(x.tolist(), y.tolist(), strict=True))
