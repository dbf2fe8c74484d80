"""The decision curve: at which risks acting on the model beats acting on everyone and on no one."""

import math

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Block, Cell, Chart, Section, Series, TableBlock, Text
from cutline.render.pages.parts.figures import cell
from cutline.schema.check import CheckResult

LINES = ("model", "treat_all", "treat_none")
TABLED = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
DEPTH = 0.25  # of the positive rate: how far the chart reaches under 0, past which treating all only plunges
LOG_BELOW = 0.02  # with rarer positives, all that happens would be crowded at the left edge


def decision_curve_section(result: CheckResult, say: Translator) -> list[Block]:
    """It is folded away unless the policy speaks of net benefit."""
    if (curve := result.decision_curve) is None:
        return []
    rate, lines = result.counts.positives / result.counts.total, [getattr(curve, name) for name in LINES]
    names = [say(f"decision_curve.{name}") for name in LINES]
    series = [
        Series(name, curve.risks, [one if one >= -DEPTH * rate else math.nan for one in line])
        for name, line in zip(names[:2], lines, strict=False)
    ]
    series.append(Series(names[2], curve.risks, lines[2], "reference"))
    is_rare = rate < LOG_BELOW
    x = Axis(
        say("decision_curve.risk"), "log" if is_rare else "linear", "percent", (is_rare * curve.risks[0], 1)
    )
    y = Axis(say("decision_curve.benefit"), limits=(-DEPTH * rate, 1.05 * rate))
    rows: list[list[str | Cell]] = [
        [cell(risk, "line", say), *(cell(one, "number", say) for one in values)]
        for risk, *values in zip(curve.risks, *lines, strict=True)
        if risk in TABLED
    ]
    blocks: list[Block] = [
        Text(
            _best_range(
                curve.risks, np.greater(curve.model, np.maximum(curve.treat_all, 0) + 1e-12).tolist(), say
            )
        ),
        Chart(say("decision_curve.chart"), say("decision_curve.caption"), x, y, series),
        TableBlock("decision_curve", [say("decision_curve.risk"), *names], rows),
    ]
    is_asked = any(name.startswith("net_benefit") for name in result.policy.metrics)
    return [Section(say("decision_curve.title"), blocks, detail=not is_asked)]


def _best_range(risks: list[float], is_ahead: list[bool], say: Translator) -> str:
    """The longest unbroken one."""
    runs = np.flatnonzero(np.diff([False, *is_ahead, False])).reshape(-1, 2)
    if not len(runs):
        return say("decision_curve.never")
    first, end = runs[np.diff(runs).argmax()]
    return say("decision_curve.ahead", low=risks[first], high=risks[end - 1])
