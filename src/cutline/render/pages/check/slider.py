"""The threshold slider, with every readout finished in advance."""

from collections.abc import Sequence

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Slider
from cutline.render.pages.parts.figures import metric_name, rate
from cutline.schema.check import CheckResult, Sweep
from cutline.stats.arrays import Values
from cutline.stats.counts import Counts
from cutline.stats.curve import Confusion


def counts_along(sweep: Sweep, total: Counts) -> Confusion:
    tp, fp = np.array(sweep.tp), np.array(sweep.fp)
    return Confusion(tp, fp, np.maximum(total.positives - tp, 0), np.maximum(total.negatives - fp, 0))


def threshold_label(result: CheckResult, say: Translator) -> str:
    return say("check.threshold.column" if result.rule == "score" else "check.threshold.loss_column")


def slider(result: CheckResult, sweep: Sweep, start: int, say: Translator) -> Slider:
    counts = counts_along(sweep, result.counts)

    def spelled(values: Values, spelling: str) -> list[str]:
        return [say.spell(value, spelling) for value in values]

    caught = [rate(tp, result.counts.positives, say).text for tp in sweep.tp]
    readouts: dict[str, tuple[str, Sequence[str]]] = {
        "tp": (say("check.figure.caught"), caught),
        "fn": (say("check.figure.missed"), spelled(counts.fn, "count")),
        "fp": (say("check.figure.false_alarms"), spelled(counts.fp, "count")),
    }
    metrics = {"precision": spelled(counts.precision, "percent")}
    if result.days:
        metrics["alerts_per_day"] = spelled(counts.flagged / (result.mean_days or result.days), "count")
    if sweep.cost:
        metrics |= {
            "money_missed": spelled(sweep.money_missed, "money"),
            "cost": spelled(sweep.cost, "money"),
        }
    readouts |= {name: (metric_name(name, say), texts) for name, texts in metrics.items()}
    stops = spelled(sweep.thresholds, "exact")
    return Slider(threshold_label(result, say), stops, start, say("chart.reset"), readouts)
