"""The SVG marks that stand for each series of a chart.

A plot has a fixed height and takes the width that it is given. Paths stretch with it, while text and
dots are set at percentages and keep their size, so that a chart is as legible on a phone as on a wall.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from cutline.render.blocks import Series
from cutline.render.html.axes import Coordinates, Scale
from cutline.render.html.labels import LabelPlacer

LOOKS = 6  # colours, each with a dash and a dot of its own; see charts.css
FEW_PERIODS = 32  # up to here, a timeline has a dot on every period

GRID = 1000  # units across and down a plot
COLUMNS = 500  # a curve shows no finer detail across than this


def band(x: Coordinates, low: Coordinates, high: Coordinates) -> str:
    outlines = (
        np.hstack([_thinned(across, below), _thinned(across[::-1], above[::-1])])
        for across, below, above in runs(x, low, high)
    )
    return "".join(_path(*outline) + "z" for outline in outlines)


def whiskers(x: Coordinates, low: Coordinates, high: Coordinates) -> str:
    return line(np.repeat(x, 3), np.column_stack([low, high, np.full(len(x), np.nan)]).ravel())


@dataclass
class Trace:
    series: Series
    look: int
    path: str = ""
    band: str = ""
    whiskers: str = ""
    dots: list[tuple[float, float]] = field(default_factory=list)
    stops: list[tuple[float, float]] = field(default_factory=list)  # where the slider's dot goes


def extent(all_series: Sequence[Series]) -> tuple[Coordinates, Coordinates]:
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


def traces(all_series: Sequence[Series], across: Scale, up: Scale, placer: LabelPlacer) -> Iterator[Trace]:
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
            trace.path = bars(across(left + width * 0.06), across(left + width * 0.94), y, up.at(0))
            x = across(left + width / 2)
        elif series.style == "histogram":
            x, y = steps(x, y, up.at(0))
        if series.style not in ("bars", "dots"):
            trace.path = line(x, y)
        if len(series.low) and series.style != "histogram":
            _add_interval(trace, x, up(series.low), up(series.high))
        _add_dots(trace, x, y, every=bool(across.axis.names) and len(x) <= FEW_PERIODS)
        for run in runs(x, y):
            placer.draw(*run)
        yield trace


def _pitch(series: Series) -> float:
    """The distance between neighbouring bars."""
    gaps = np.diff(np.unique(np.extract(np.isfinite(series.x), series.x)))
    return float(gaps.min()) if len(gaps) else 1


def _add_interval(trace: Trace, x: Coordinates, low: Coordinates, high: Coordinates) -> None:
    if trace.series.style == "line":
        trace.band = band(x, low, high)
        lone = (run for run in runs(x, low, high) if len(run[0]) == 1)
        trace.whiskers = "".join(whiskers(*run) for run in lone)
    else:
        trace.whiskers = whiskers(x, low, high)


def _add_dots(trace: Trace, x: Coordinates, y: Coordinates, *, every: bool) -> None:
    """A line has dots too where a point between two gaps would not be seen."""
    style = trace.series.style
    for across, up in runs(x, y):
        if style == "dots" or (style == "line" and (every or len(across) == 1)):
            trace.dots += zip(across.tolist(), up.tolist(), strict=True)
    if trace.series.follows_slider:
        trace.stops = list(zip(x.tolist(), y.tolist(), strict=True))


def along(place: float) -> str | None:
    return None if math.isnan(place) else f"{round(place * 100, 1):g}%"


def down(place: float) -> str | None:
    return along(1 - place)


def runs(*columns: Coordinates) -> Iterator[list[Coordinates]]:
    """The stretches in which no column has a gap."""
    known = ~np.isnan(columns).any(axis=0)
    edges = np.flatnonzero(np.diff(known, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        yield [column[start:end] for column in columns]


def line(x: Coordinates, y: Coordinates) -> str:
    return "".join(_path(*_thinned(*run)) for run in runs(x, y))


def bars(left: Coordinates, right: Coordinates, y: Coordinates, base: float) -> str:
    ground, gap = np.full(len(y), base), np.full(len(y), np.nan)
    across = np.column_stack([left, left, right, right, gap])
    return line(across.ravel(), np.column_stack([ground, y, y, ground, gap]).ravel())


def steps(edges: Coordinates, y: Coordinates, base: float) -> tuple[Coordinates, Coordinates]:
    """The outline of a histogram."""
    return np.repeat(edges, 2), np.concatenate([[base], np.repeat(np.nan_to_num(y, nan=base), 2), [base]])


def _thinned(x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
    """M4 aggregation (Jugel et al. 2014): a narrow column shows only its first, lowest, highest and last."""
    if len(x) <= COLUMNS:
        return x, y
    edges = [0, *(np.flatnonzero(np.diff(np.floor(x * COLUMNS))) + 1), len(x)]
    seen = [(a, a + y[a:b].argmin(), a + y[a:b].argmax(), b - 1) for a, b in pairwise(edges)]
    kept = np.unique(np.array(seen))
    return x[kept], y[kept]


def _path(x: Coordinates, y: Coordinates) -> str:
    points = np.rint(np.column_stack([x, 1 - y]) * GRID).astype(int)
    moves = " ".join(f"{dx} {dy}" for dx, dy in np.diff(points, axis=0).tolist() if dx or dy)
    return f"M{points[0, 0]} {points[0, 1]}l{moves or '0 0'}"
