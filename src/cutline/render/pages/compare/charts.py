"""The models' curves, laid over each other."""

from collections.abc import Callable

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Chart, Marker, Section, Series
from cutline.schema.compare import ComparedModel, CompareResult
from cutline.stats.arrays import Values
from cutline.stats.curve import Confusion

SHARE = (0.0, 1.0)
MOST_CURVES = 6  # as many as can be told apart


def charts_section(result: CompareResult, say: Translator) -> Section:
    names = list(dict.fromkeys([result.incumbent, result.challenger, *result.models]))[:MOST_CURVES]
    models = {name: result.models[name] for name in names}
    recall, precision, raised = (
        Axis(say(f"chart.axis.{name}"), number_format="percent", limits=SHARE)
        for name in ("recall", "precision", "false_alarm_rate")
    )

    def chart(
        key: str, x: Axis, y: Axis, points: Callable[[ComparedModel, Confusion], Values], *chance: float
    ) -> Chart:
        series, markers = [], []
        for name, model in models.items():
            across, up = points(model, _counts(model))
            series.append(Series(name, across.tolist(), up.tolist()))
            stop = model.sweep.thresholds.index(model.threshold)
            if name in names[:2] and np.isfinite([across[stop], up[stop]]).all():
                markers.append(Marker(across[stop], up[stop], name, main=name == result.challenger))
        series += [Series(say("chart.chance"), SHARE, chance, "reference")] * bool(chance)
        title, caption = (say(f"compare.chart.{key}.{part}") for part in ("title", "caption"))
        return Chart(title, caption, x, y, series, markers=markers)

    prevalence = result.counts.positives / result.counts.total
    alerts = Axis(say("compare.chart.alerts.axis"), "log", "count")
    charts = [
        chart("pr", recall, precision, lambda _, c: (c.recall, c.precision), prevalence, prevalence),
        chart("alerts", alerts, recall, lambda _, c: (np.where(c.flagged > 0, c.flagged, np.nan), c.recall)),
        chart("roc", raised, recall, lambda _, c: (1 - c.specificity, c.recall), *SHARE),
    ]
    if all(model.higher_threshold for model in models.values()):
        x = Axis(say("check.threshold.column"), limits=SHARE)
        charts.append(chart("threshold", x, recall, lambda m, c: (np.array(m.sweep.thresholds), c.recall)))
    return Section(say("compare.chart.title"), charts)


def _counts(model: ComparedModel) -> Confusion:
    tp, fp, total = np.array(model.sweep.tp), np.array(model.sweep.fp), model.counts
    return Confusion(tp, fp, np.maximum(total.positives - tp, 0), np.maximum(total.negatives - fp, 0))
