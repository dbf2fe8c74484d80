"""Finds each label of a chart a position clear of the others, the frame and, if it can, the curves."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cutline.render.html.axes import Coordinates, pixels

HEIGHT = 232  # of a plot, in pixels
WIDTHS = np.array([260, 370, 700])  # the least width of a narrow, a medium and a wide plot; see charts.css
HEADROOM = 18  # above a plot, for labels
ASCENT, DESCENT = 11, 3  # pixels of a label above and below its baseline


class LabelPosition(NamedTuple):
    """A place in the plot, and the pixels from there, right and down, to the text's baseline."""

    x: float
    y: float
    dx: int
    dy: int
    anchor: Literal["start", "middle", "end"]


def around(x: float, y: float) -> Iterator[LabelPosition]:
    """Close to a marker, but not above the plot, where a label would be taken for a rule's."""
    for dx, dy in ((9, -8), (11, 4), (9, 17), (0, -11), (0, 21), (6, -22), (6, 31)):
        if (1 - y) * HEIGHT + dy >= ASCENT:
            yield LabelPosition(x, y, dx, dy, "start" if dx else "middle")
            yield LabelPosition(x, y, -dx, dy, "end" if dx else "middle")


def beside_vertical(x: float, neighbours: Sequence[float]) -> Iterator[LabelPosition]:
    """Above the plot, leaning away from the other vertical rules; failing that, down its sides."""
    leftward, rightward = LabelPosition(x, 1, 3, -6, "end"), LabelPosition(x, 1, -3, -6, "start")
    left, right = any(at < x for at in neighbours), any(at > x for at in neighbours)
    if left != right:
        yield rightward if left else leftward
    yield from (LabelPosition(x, 1, 0, -6, "middle"), leftward, rightward)
    for drop in range(0, HEIGHT // 2, 16):
        for y, dy in ((1, 13 + drop), (0, -6 - drop)):
            yield LabelPosition(x, y, 5, dy, "start")
            yield LabelPosition(x, y, -5, dy, "end")


def beside_horizontal(y: float) -> Iterator[LabelPosition]:
    for x in (0, 0.15, 0.3, 0.45):
        for dy in (-5, 14):
            yield LabelPosition(x, y, 5, dy, "start")
            yield LabelPosition(1 - x, y, -5, dy, "end")


class LabelPlacer:
    """What a plot already holds. Boxes are kept at each of `WIDTHS`, since labels do not stretch."""

    def __init__(self) -> None:
        self._boxes: list[Coordinates] = []
        self._curve_points = np.empty((2, 0))

    def draw(self, x: Coordinates, y: Coordinates) -> None:
        """Notes a line, as points a few pixels apart."""
        lengths = np.hypot(np.diff(x) * WIDTHS[0], np.diff(y) * HEIGHT)
        distance = np.append(0, np.cumsum(lengths))
        marks = np.linspace(0, distance[-1], min(int(distance[-1] / 4) + 1, 400))
        self._curve_points = np.hstack(
            [self._curve_points, [np.interp(marks, distance, x), np.interp(marks, distance, y)]]
        )

    def reserve(self, x: float, y: float) -> None:
        """Keeps labels off a marker."""
        self._boxes.append(_box(LabelPosition(x, y, 0, 4, "middle"), 10))

    def place(self, text: str, positions: Iterable[LabelPosition]) -> LabelPosition | None:
        """The free position that hides least, the earlier the better; None if no position is free."""
        boxes = {position: _box(position, pixels(text)) for position in positions}
        free = [position for position, box in boxes.items() if self._is_free(box)]
        best = min(free, key=lambda position: self._hidden(boxes[position]), default=None)
        if best:
            self._boxes.append(boxes[best])
        return best

    def _is_free(self, box: Coordinates) -> bool:
        left, right, top, bottom = box
        framed = (left >= 0) & (right <= WIDTHS) & (top >= -HEADROOM) & (bottom <= HEIGHT)
        return bool(framed.all()) and not any(
            top[0] < other[3, 0] and other[2, 0] < bottom[0]
            # Clear on the same side at every width, and so at the widths between.
            and not ((right + 3 <= other[0]).all() or (other[1] + 3 <= left).all())
            for other in self._boxes
        )  # fmt: skip

    def _hidden(self, box: Coordinates) -> int:
        left, right, top, bottom = box[:, :, None]
        x, y = self._curve_points[0] * WIDTHS[:, None], (1 - self._curve_points[1]) * HEIGHT
        return int(((left - 2 < x) & (x < right + 2) & (top - 1 < y) & (y < bottom + 1)).sum())


def _box(position: LabelPosition, width: float) -> Coordinates:
    """Left, right, top and bottom in pixels, at each width of the plot."""
    left = position.x * WIDTHS + position.dx - width * {"start": 0, "middle": 0.5, "end": 1}[position.anchor]
    baseline = np.full(len(WIDTHS), (1 - position.y) * HEIGHT + position.dy)
    return np.array([left, left + width, baseline - ASCENT, baseline + DESCENT])
