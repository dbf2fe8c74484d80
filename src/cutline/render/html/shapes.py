"""SVG paths through places on two axes.

A plot has a fixed height and takes the width that it is given. Paths stretch with it, while text and
dots are set at percentages and keep their size, so that a chart is as legible on a phone as on a wall.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cutline.render.html.scale import Places

GRID = 1000  # units across and down a plot
COLUMNS = 500  # a curve shows no finer detail across than this


def along(place: float) -> str | None:
    return None if math.isnan(place) else f"{round(place * 100, 1):g}%"


def down(place: float) -> str | None:
    return along(1 - place)


def runs(*columns: Places) -> Iterator[list[Places]]:
    """The stretches in which no column has a gap."""
    known = ~np.isnan(columns).any(axis=0)
    edges = np.flatnonzero(np.diff(known, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        yield [column[start:end] for column in columns]


def line(x: Places, y: Places) -> str:
    return "".join(_path(*_thinned(*run)) for run in runs(x, y))


def band(x: Places, low: Places, high: Places) -> str:
    outlines = (
        np.hstack([_thinned(across, below), _thinned(across[::-1], above[::-1])])
        for across, below, above in runs(x, low, high)
    )
    return "".join(_path(*outline) + "z" for outline in outlines)


def whiskers(x: Places, low: Places, high: Places) -> str:
    return line(np.repeat(x, 3), np.column_stack([low, high, np.full(len(x), np.nan)]).ravel())


def bars(left: Places, right: Places, y: Places, base: float) -> str:
    ground, gap = np.full(len(y), base), np.full(len(y), np.nan)
    across = np.column_stack([left, left, right, right, gap])
    return line(across.ravel(), np.column_stack([ground, y, y, ground, gap]).ravel())


def steps(edges: Places, y: Places, base: float) -> tuple[Places, Places]:
    """The outline of a histogram."""
    return np.repeat(edges, 2), np.concatenate([[base], np.repeat(np.nan_to_num(y, nan=base), 2), [base]])


def _thinned(x: Places, y: Places) -> tuple[Places, Places]:
    """Of neighbours in one narrow column, only the first, lowest, highest and last can be seen."""
    if len(x) <= COLUMNS:
        return x, y
    edges = [0, *(np.flatnonzero(np.diff(np.floor(x * COLUMNS))) + 1), len(x)]
    seen = [(a, a + y[a:b].argmin(), a + y[a:b].argmax(), b - 1) for a, b in pairwise(edges)]
    kept = np.unique(np.array(seen))
    return x[kept], y[kept]


def _path(x: Places, y: Places) -> str:
    points = np.rint(np.column_stack([x, 1 - y]) * GRID).astype(int)
    moves = " ".join(f"{dx} {dy}" for dx, dy in np.diff(points, axis=0).tolist() if dx or dy)
    return f"M{points[0, 0]} {points[0, 1]}l{moves or '0 0'}"
