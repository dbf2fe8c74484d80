"""The threshold slider and the charts that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutline.analysis.check_result import CheckResult
from cutline.analysis.operating import Histogram, Sweep
from cutline.core.arrays import Values
from cutline.core.curve import Confusion
from cutline.language.catalog import Voice
from cutline.render.blocks import Axis, Block, Chart, Marker, Region, Rule, Section, Series, Slider
from cutline.render.pages.figures import metric_name, rate

SHARE = (0.0, 1.0)


def charts_section(result: CheckResult, say: Voice) -> list[Block]:
    sweep, bins, total = result.sweep, result.histogram, result.counts
    if sweep is None or bins is None or result.threshold is None:
        return []
    tp, fp = np.array(sweep.tp), np.array(sweep.fp)
    counts = Confusion(tp, fp, np.maximum(total.positives - tp, 0), np.maximum(total.negatives - fp, 0))
    draw = _Drawing(result, sweep, bins, counts, sweep.thresholds.index(result.threshold), say)
    charts = [
        draw.precision_recall(),
        draw.against_threshold(),
        *draw.cost(),
        draw.scores(),
        draw.roc(),
        draw.gain(),
    ]
    return [Section(say("chart.title"), [draw.slider(), *charts])]


@dataclass(frozen=True)
class _Drawing:
    result: CheckResult
    sweep: Sweep
    bins: Histogram
    counts: Confusion
    pick: int
    say: Voice

    def slider(self) -> Slider:
        say, counts, sweep, days = self.say, self.counts, self.sweep, self.result.days

        def spelled(values: Values, spelling: str) -> list[str]:
            return [say.spell(value, spelling) for value in values]

        readouts: dict[str, tuple[str, Sequence[str]]] = {
            "tp": (
                say("check.figure.caught"),
                [rate(tp, self.result.counts.positives, say).text for tp in sweep.tp],
            ),
            "fn": (say("check.figure.missed"), spelled(counts.fn, "count")),
            "fp": (say("check.figure.false_alarms"), spelled(counts.fp, "count")),
            "precision": (metric_name("precision", say), spelled(counts.precision, "percent")),
        }
        if days:
            readouts["alerts_per_day"] = (
                metric_name("alerts_per_day", say),
                spelled(counts.flagged / days, "count"),
            )
        for name in ("money_missed", "cost") if sweep.cost else ():
            readouts[name] = (metric_name(name, say), spelled(getattr(sweep, name), "money"))
        stops = spelled(sweep.thresholds, "exact")
        return Slider(self._threshold_label, stops, self.pick, say("chart.reset"), readouts)

    def precision_recall(self) -> Chart:
        say, require, total = self.say, self.result.policy.require, self.result.counts
        recall, precision = (require.get(name) for name in ("recall", "precision"))
        rules = [
            Rule(axis, at, say(f"chart.{tone}", value=at), tone)  # type: ignore[arg-type]
            for axis, lines in (("x", recall), ("y", precision))
            if lines
            for tone, at in (("green", lines.green), ("red", lines.red))
            if at is not None
        ]
        corner = [lines.green if lines else 0 for lines in (recall, precision)]
        regions = [Region((corner[0], 1), (corner[1], 1), say("chart.feasible"))] if rules else []
        chance = [total.positives / total.total] * 2
        curve = self._curve(
            "pr", ("recall", self.counts.recall), ("precision", self.counts.precision), chance
        )
        return replace(curve, rules=rules, regions=regions)

    def roc(self) -> Chart:
        return self._curve(
            "roc", ("false_alarm_rate", 1 - self.counts.specificity), ("recall", self.counts.recall)
        )

    def gain(self) -> Chart:
        return self._curve(
            "gain", ("flagged_share", self.counts.flagged_share), ("recall", self.counts.recall)
        )

    def against_threshold(self) -> Chart:
        series = [self._along(name, getattr(self.counts, name)) for name in ("recall", "precision")]
        return self._by_score("tradeoff", Axis("", spelling="percent", limits=SHARE), series)

    def cost(self) -> list[Chart]:
        if not self.sweep.cost:
            return []
        baseline = min(self.result.baselines[name]["cost"] for name in ("always_negative", "always_positive"))
        # Low thresholds can cost so much that they would flatten the part that matters.
        ceiling = min(max(self.sweep.cost), 2 * max(baseline, self.sweep.cost[self.pick]))
        costs = np.where(np.less_equal(self.sweep.cost, ceiling), self.sweep.cost, np.nan)
        flat = Series(self.say("chart.no_model"), self._limits, [baseline] * 2, "reference")
        axis = Axis(
            metric_name("cost", self.say), spelling="money", limits=(0, 1.05 * max(ceiling, baseline) or 1)
        )
        return [self._by_score("cost", axis, [self._along("cost", costs), flat])]

    def scores(self) -> Chart:
        series = [
            Series(
                self.say(f"check.matrix.{side}", name=name),
                self.bins.edges,
                [n / sum(rows) for n in rows],
                "histogram",
            )
            for side, name, rows in (
                ("positive", self.result.data.positive, self.bins.positives),
                ("negative", self.result.data.negative, self.bins.negatives),
            )
        ]
        return self._by_score(
            self._ranked, Axis(self.say("chart.share_of_class"), spelling="percent"), series
        )

    @property
    def _ranked(self) -> str:
        return "scores" if self.result.rule == "score" else "losses"

    @property
    def _threshold_label(self) -> str:
        return self.say(
            "check.threshold.column" if self.result.rule == "score" else "check.threshold.loss_column"
        )

    @property
    def _limits(self) -> tuple[float, float]:
        return self.bins.edges[0], self.bins.edges[-1]

    @property
    def _marks(self) -> dict[int, str]:
        """The stops to point out: 0.5 where scores are probabilities, and the threshold in use."""
        default = {self.sweep.thresholds.index(0.5): "0.5"} if "default" in self.result.alternatives else {}
        return default | {self.pick: self.say("chart.pick", threshold=self.result.threshold)}

    def _along(self, name: str, values: Values) -> Series:
        return Series(
            metric_name(name, self.say), self.sweep.thresholds, values.tolist(), follows_slider=True
        )

    def _by_score(self, key: str, y: Axis, series: list[Series]) -> Chart:
        say, thresholds, (low, high) = self.say, self.sweep.thresholds, self._limits
        x = Axis(
            say(f"chart.axis.{key}") if key == self._ranked else self._threshold_label,
            self.bins.scale,
            limits=self._limits,
        )
        rules = [
            Rule("x", thresholds[stop], label)
            for stop, label in self._marks.items()
            if low <= thresholds[stop] <= high
        ]
        return Chart(
            say(f"chart.{key}.title"), say(f"chart.{key}.caption"), x, y, series, rules, slider_x=thresholds
        )

    def _curve(self, key: str, x: tuple[str, Values], y: tuple[str, Values], chance: Values = SHARE) -> Chart:
        say = self.say
        axes = [Axis(say(f"chart.axis.{name}"), spelling="percent", limits=SHARE) for name, _ in (x, y)]
        series = [
            Series(say("check.baseline.model"), x[1].tolist(), y[1].tolist(), follows_slider=True),
            Series(say("chart.chance"), SHARE, chance, "reference"),
        ]
        markers = [
            Marker(x[1][stop], y[1][stop], label, main=stop == self.pick)
            for stop, label in self._marks.items()
            if not np.isnan(y[1][stop])
        ]
        return Chart(
            say(f"chart.{key}.title"), say(f"chart.{key}.caption"), axes[0], axes[1], series, markers=markers
        )
