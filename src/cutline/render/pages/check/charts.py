"""The charts that follow the threshold slider."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Block, Chart, Marker, ReferenceLine, Region, Section, Series
from cutline.render.pages.check.slider import counts_along, slider, threshold_label
from cutline.render.pages.parts.figures import metric_name
from cutline.schema.check import CheckResult, Histogram, Sweep
from cutline.schema.policy import Limits
from cutline.stats.arrays import Values
from cutline.stats.curve import Confusion

SHARE = (0.0, 1.0)
AXES = {
    "pr": ("recall", "precision"),
    "roc": ("false_alarm_rate", "recall"),
    "gain": ("flagged_share", "recall"),
}


def charts_section(result: CheckResult, say: Translator) -> list[Block]:
    sweep, bins = result.sweep, result.histogram
    if sweep is None or bins is None or result.threshold is None:
        return []
    pick = sweep.thresholds.index(result.threshold)
    draw = _Drawing(result, sweep, bins, counts_along(sweep, result.counts), pick, say)
    charts = [draw.precision_recall(), draw.tradeoff(), *draw.cost(), draw.scores(), draw.roc(), draw.gain()]
    return [Section(say("chart.title"), [slider(result, sweep, pick, say), *charts])]


@dataclass(frozen=True)
class _Drawing:
    result: CheckResult
    sweep: Sweep
    bins: Histogram
    counts: Confusion
    pick: int
    say: Translator

    def precision_recall(self) -> Chart:
        recall, precision = (self.result.policy.require.get(name) for name in ("recall", "precision"))
        rules = self._rules("x", recall) + self._rules("y", precision)
        left, bottom = (lines.green if lines else 0 for lines in (recall, precision))
        regions = [Region((left, 1), (bottom, 1), self.say("chart.feasible"))] if rules else []
        chance = SHARE, [self._prevalence] * 2
        chart = self._curve("pr", self.counts.recall, self.counts.precision, chance)
        return replace(chart, rules=rules, regions=regions)

    def roc(self) -> Chart:
        raised, caught = np.append(1 - self.counts.specificity, 0), np.append(self.counts.recall, 0)
        return self._curve("roc", raised, caught, (SHARE, SHARE))

    def gain(self) -> Chart:
        """With rare positives all of it happens in the first few percent, so that axis is logarithmic."""
        reviewed, caught = self.counts.flagged_share, self.counts.recall
        if self._prevalence >= 0.05:
            return self._curve("gain", np.append(reviewed, 0), np.append(caught, 0), (SHARE, SHARE))
        shares = np.geomspace(self._prevalence / 10, 1, 40).tolist()
        chart = self._curve(
            "gain", np.where(reviewed < shares[0], np.nan, reviewed), caught, (shares, shares)
        )
        return replace(chart, x=replace(chart.x, scale="log", limits=(shares[0], 1)))

    def tradeoff(self) -> Chart:
        series = [self._along(name, getattr(self.counts, name)) for name in ("recall", "precision")]
        return self._by_threshold("tradeoff", Axis("", spelling="percent", limits=SHARE), series)

    def cost(self) -> list[Chart]:
        if not self.sweep.cost:
            return []
        baseline = min(self.result.baselines[name]["cost"] for name in ("always_negative", "always_positive"))
        # Low thresholds can cost so much that they would flatten the part that matters.
        ceiling = min(max(self.sweep.cost), 2 * max(baseline, self.sweep.cost[self.pick]))
        costs = np.where(np.less_equal(self.sweep.cost, ceiling), self.sweep.cost, np.nan)
        flat = Series(self.say("chart.no_model"), self._limits, [baseline] * 2, "reference")
        limits = 0, 1.05 * max(ceiling, baseline) or 1
        axis = Axis(metric_name("cost", self.say), spelling="money", limits=limits)
        return [self._by_threshold("cost", axis, [self._along("cost", costs), flat])]

    def scores(self) -> Chart:
        say, key, series = self.say, "scores" if self.result.rule == "score" else "losses", []
        for side, rows in (("positive", self.bins.positives), ("negative", self.bins.negatives)):
            label = say(f"check.matrix.{side}", name=getattr(self.result.data, side))
            series.append(Series(label, self.bins.edges, np.divide(rows, sum(rows)).tolist(), "histogram"))
        chart = self._by_threshold(key, Axis(say("chart.share_of_class"), spelling="percent"), series)
        return replace(chart, x=replace(chart.x, label=say(f"chart.axis.{key}")))

    @property
    def _prevalence(self) -> float:
        return float(self.result.counts.positives / self.result.counts.total)

    @property
    def _limits(self) -> tuple[float, float]:
        return self.bins.edges[0], self.bins.edges[-1]

    @property
    def _marks(self) -> dict[int, str]:
        """The stops to point out: 0.5 where scores are probabilities, and the threshold in use."""
        default = {self.sweep.thresholds.index(0.5): "0.5"} if "default" in self.result.alternatives else {}
        return default | {self.pick: self.say("check.threshold.row.pick")}

    def _rules(self, axis: Literal["x", "y"], lines: Limits | None) -> list[ReferenceLine]:
        if lines is None:
            return []
        green = ReferenceLine(axis, lines.green, self.say("chart.green", value=lines.green), "green")
        if lines.red is None:
            return [green]
        return [green, ReferenceLine(axis, lines.red, self.say("chart.red", value=lines.red), "red")]

    def _along(self, name: str, values: Values) -> Series:
        label = metric_name(name, self.say)
        return Series(label, self.sweep.thresholds, values.tolist(), follows_slider=True)

    def _by_threshold(self, key: str, y: Axis, series: list[Series]) -> Chart:
        thresholds, (low, high) = self.sweep.thresholds, self._limits
        x = Axis(threshold_label(self.result, self.say), self.bins.scale, limits=self._limits)
        marks = {thresholds[stop]: label for stop, label in self._marks.items()}
        rules = [ReferenceLine("x", at, label) for at, label in marks.items() if low <= at <= high]
        return Chart(*self._titles(key), x, y, series, rules, slider_x=thresholds)

    def _curve(self, key: str, x: Values, y: Values, chance: tuple[Values, Values]) -> Chart:
        say = self.say
        across, up = (Axis(say(f"chart.axis.{name}"), spelling="percent", limits=SHARE) for name in AXES[key])
        series = [
            Series(say("check.baseline.model"), x.tolist(), y.tolist(), follows_slider=True),
            Series(say("chart.chance"), *chance, "reference"),
        ]
        markers = [
            Marker(x[stop], y[stop], label, main=stop == self.pick)
            for stop, label in self._marks.items()
            if not np.isnan(x[stop] + y[stop])
        ]
        return Chart(*self._titles(key), across, up, series, markers=markers)

    def _titles(self, key: str) -> tuple[str, str]:
        return self.say(f"chart.{key}.title"), self.say(f"chart.{key}.caption")
