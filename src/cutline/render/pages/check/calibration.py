"""Whether the scores are probabilities that can be believed."""

from collections.abc import Sequence

from cutline.language.catalog import Translator
from cutline.render.blocks import Axis, Block, Cell, Chart, Section, Series, TableBlock, Text
from cutline.render.pages.parts.figures import cell, interval, rate
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Bin

RARE = 0.02  # a bin's probability that linear axes would crowd against zero
FLOOR = 1e-6


def calibration_section(result: CheckResult, say: Translator) -> list[Block]:
    found, counts = result.calibration, result.counts
    if found is None:
        return []
    if found.reason:
        note = say("calibration.not_probabilities", low=found.lowest, high=found.highest)
        return [Section(say("calibration.title"), [Text(note)])]
    summary = say("calibration.mean", mean=found.mean_probability, rate=counts.positives / counts.total)
    rows: list[list[str | Cell]] = [
        [say(f"calibration.metric.{name}"), *(cell(value, "number", say) for value in values)]
        for name, *values in (
            ("brier", found.brier, found.base_rate_brier),
            ("log_loss", found.log_loss, found.base_rate_log_loss),
            ("ece", found.ece, 0),
        )
    ]
    header = [say("calibration.lower"), say("check.baseline.model"), say("calibration.base_rate")]
    meanings: list[Block] = [
        Text(say("calibration.meanings")),
        _bins_table(found.bins, result.policy.confidence, say),
    ]
    blocks: list[Block] = [
        Text(summary),
        TableBlock("calibration", header, rows),
        _reliability_chart(found.bins, say),
        Section(say("calibration.bins"), meanings, detail=True),
    ]
    return [Section(say("calibration.title"), blocks)]


def _bins_table(bins: Sequence[Bin], confidence: float, say: Translator) -> TableBlock:
    header = [say("calibration.predicted"), say("calibration.observed")]
    rows: list[list[str | Cell]] = [
        [
            cell(one.predicted, "percent", say),
            rate(one.positives, one.rows, say),
            interval(one.observed, "percent", say),
        ]
        for one in bins
    ]
    return TableBlock("reliability", [*header, say("metric.interval", confidence=confidence)], rows)


def _reliability_chart(bins: Sequence[Bin], say: Translator) -> Chart:
    predicted, observed = [one.predicted for one in bins], [one.observed for one in bins]
    is_rare = predicted[0] < RARE
    least = min(share for share in (*predicted, *(one.value for one in observed)) if share > 0)
    limits = (max(least / 3, FLOOR) if is_rare else 0, 1.0)
    x, y = (
        Axis(say(f"calibration.{name}"), "log" if is_rare else "linear", "percent", limits)
        for name in ("predicted", "observed")
    )
    values, low, high = ([getattr(one, part) for one in observed] for part in ("value", "low", "high"))
    series = [
        Series(say("check.baseline.model"), predicted, values, "dots", low, high),
        Series(say("calibration.perfect"), limits, limits, "reference"),
    ]
    return Chart(say("calibration.chart"), say("calibration.caption"), x, y, series)
