import math
import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from cutline.language.catalog import Translator
from cutline.render import blocks as b
from cutline.render.html import series as shapes
from cutline.render.html import to_html
from cutline.render.html.axes import fit_scale, ticks
from cutline.render.html.chart import draw_chart, draw_gauges
from tests.render.samples import page_of

SAY = Translator("en")
SCALES = st.sampled_from(["linear", "log", "logit"])
STYLES = st.sampled_from(["line", "dots", "bars", "histogram", "reference"])
VALUES = st.floats(-1e18, 1e18) | st.floats(0, 1) | st.sampled_from([math.nan, math.inf, -math.inf])


def points(path):
    numbers = np.array(re.findall(r"-?\d+", path), dtype=int).reshape(-1, 2)
    return np.cumsum(numbers, axis=0)


def chart_of(*series, **more):
    return b.Chart("Title", "Caption", b.Axis("x", limits=(0, 1)), b.Axis("y", limits=(0, 1)), series, **more)


@pytest.mark.parametrize(("kind", "straighten"), [("linear", np.array), ("log", np.log), ("logit", logit)])
def test_places_are_even_on_the_scale(kind, straighten):
    values = [0.001, 0.02, 0.5, 0.99]
    straight = straighten(values)
    expected = (straight - straight[0]) / np.ptp(straight)
    assert fit_scale(b.Axis("", kind), values)(values) == pytest.approx(expected)


def test_values_at_or_past_the_limits_are_drawn_at_them():
    scale = fit_scale(b.Axis("", "logit", limits=(0, 1)), [0, 0.01, 0.9, 1])
    assert scale([-math.inf, 0, 0.01, 1, 7]).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("axis", "values", "language", "expected"),
    [
        (b.Axis("", number_format="percent"), [0, 1], "en", "0% 20% 40% 60% 80% 100%"),
        (b.Axis("", number_format="money"), [0, 4e6], "en", "0 1M 2M 3M 4M"),
        (b.Axis("", number_format="money"), [0, 3e6], "zh", "0 100万 200万 300万"),
        (b.Axis("", number_format="count"), [0, 2], "en", "0 1 2"),
        (b.Axis(""), [-0.2, 0.2], "en", "−0.2 −0.1 0 0.1 0.2"),
        (b.Axis("", "log"), [0.001, 10], "en", "0.001 0.01 0.1 1 10"),
        (b.Axis("", "log"), [31, 34], "en", "31 32 33 34"),
        (b.Axis("", "logit"), [0.001, 0.99], "en", "0.001 0.01 0.1 0.5 0.9 0.99"),
        (b.Axis("", "logit"), [1e-5, 2e-3], "en", "0.00001 0.0001 0.001"),
        (b.Axis("", names=["May", "June"]), [0, 1], "en", "May June"),
    ],
)
def test_ticks_are_round_numbers(axis, values, language, expected):
    assert (
        " ".join(tick.text for tick in ticks(fit_scale(axis, values), 260, Translator(language))) == expected
    )


@given(SCALES, st.lists(VALUES, max_size=4), st.booleans())
@settings(max_examples=400)
def test_any_axis_has_distinct_ticks_in_order(kind, values, rounded):
    found = ticks(fit_scale(b.Axis("", kind), values, rounded=rounded), 260, SAY)
    assert found
    assert all(0 <= one.at < other.at <= 1 and one.text != other.text for one, other in pairwise(found))


@given(SCALES, SCALES, STYLES, st.lists(st.tuples(VALUES, VALUES), max_size=5), VALUES)
@settings(max_examples=200)
def test_any_numbers_give_finite_geometry(across, up, style, pairs, at):
    x, y = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    series = b.Series("s", [*x, 1] if style == "histogram" else x, y, style, y, y)
    notes = [b.ReferenceLine("x", at, "r")], [b.Marker(at, at, "m")], [b.Region((at, 1), (0, at), "g")]
    html = to_html(page_of(b.Chart("t", "c", b.Axis("x", across), b.Axis("y", up), [series], *notes)))
    assert not re.search(r"\b(nan|inf|None)\b", html.partition("<main")[2])


def test_nan_leaves_a_gap_and_a_lone_point_gets_a_dot():
    series = b.Series("s", [0, 0.2, 0.4, 0.6, 0.8], [0, 0.5, math.nan, 1, math.nan])
    (trace,) = draw_chart(chart_of(series), SAY).traces
    assert trace.path == "M0 1000l200 -500M600 0l0 0"
    assert trace.dots == [(0.6, 1)]


def test_a_long_curve_is_thinned_but_keeps_its_spikes():
    x, y = np.linspace(0, 1, 200_000), np.random.default_rng(0).uniform(0.4, 0.6, 200_000)
    y[[777, 123_456]] = 1, 0
    drawn = points(shapes.line(x, y))
    assert len(drawn) <= 2004
    assert {(4, 0), (617, 1000)} <= set(map(tuple, drawn.tolist()))


def test_a_label_with_no_room_goes_to_the_legend():
    long = "a label far too long to fit inside any plot on a phone"
    chart = chart_of(rules=[b.ReferenceLine("y", 0.5, "short"), b.ReferenceLine("y", 0.6, long)])
    assert [note.position is not None for note in draw_chart(chart, SAY).notes] == [True, False]
    assert f"{long}</li>" in to_html(page_of(chart))


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_gauge_shades_the_good_and_bad_sides(higher_is_better):
    green, red = (0.8, 0.6) if higher_is_better else (0.6, 0.8)
    gauge = b.Gauge(["m"], 0.7, 0.65, 0.9, "yellow", green, red, higher_is_better, "percent")
    (dial,) = draw_gauges(b.Gauges("g", ["m"], [gauge]), SAY)
    left, right = sorted(dial.limits, key=lambda limit: limit.at)
    assert 0 < left.at < dial.low < dial.value < right.at < dial.high < 1
    assert (left.text, left.rightward, right.text, right.rightward) == ("60%", False, "80%", True)
    assert right.tone == ("green" if higher_is_better else "red")


def test_a_shared_scale_is_proportional_from_zero():
    rows = [b.Gauge(["m"], value, math.nan, math.nan) for value in (1, 3)]
    one, three = draw_gauges(b.Gauges("g", ["m"], rows, shared_scale=True), SAY)
    assert three.value - three.zero == pytest.approx(3 * (one.value - one.zero))
