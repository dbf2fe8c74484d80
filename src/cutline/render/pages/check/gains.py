"""The gains table, and the table of round thresholds."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell, metric_name, number_format_of
from cutline.schema.check import CheckResult
from cutline.schema.gains import Band
from cutline.stats.groups import SMALLEST_GROUP

OWN = {"rows": "count", "positives": "count", "rate": "percent", "lift": "number"}
CUMULATIVE = ("recall", "precision", "f1", "ks", "approval_rate", "bad_rate")
AT_THRESHOLDS = ("recall", "precision", "f1", "alerts_per_day", "cost")


def gains_sections(result: CheckResult, say: Translator) -> list[Block]:
    return [*_bands_section(result, say), *_thresholds_section(result, say)]


def _bands_section(result: CheckResult, say: Translator) -> list[Block]:
    bands, asked = result.bands, result.band_thresholds
    if not bands:
        return []
    digits = _digits({*asked, *(score for band in bands for score in (band.lowest, band.highest))})
    own = [
        [_range(band, digits, say), *(cell(getattr(band, name), kind, say) for name, kind in OWN.items())]
        for band in bands
    ]
    cumulative: list[list[str | Cell]] = [
        [
            Cell(
                f"{'≤' if result.lower_is_positive else '≥'} {say.spell(band.threshold, 'exact')}",
                band.threshold,
            ),
            *(cell(getattr(band, name), number_format_of(name), say) for name in CUMULATIVE),
        ]
        for band in bands
    ]
    notes = [say("gains.joined", least=SMALLEST_GROUP)] * (len(bands) <= len(asked))
    notes += [say("gains.weighted")] * ("weight" in result.data.columns)
    notes += _unlike_the_rule(result, say)
    blocks: list[Block] = [
        Text(say("gains.about")),
        TableBlock("bands", [say(f"gains.column.{name}") for name in ("scores", *OWN)], own),
        Text(say("gains.cumulative")),
        TableBlock(
            "bands_cumulative",
            [say("gains.column.flagging"), *(metric_name(name, say) for name in CUMULATIVE)],
            cumulative,
        ),
        Text(
            say("common.space").join([*notes, say("gains.counted"), *[say("gains.ask")] * (not asked)]),
            quiet=True,
        ),
    ]
    return [Section(say("gains.title"), blocks, detail=not asked)]


def _unlike_the_rule(result: CheckResult, say: Translator) -> list[str]:
    differs = {"of_scores": not result.keeps_scores, "one_threshold": result.policy.block}
    return [say(f"gains.{note}") for note, applies in differs.items() if applies]


def _digits(ends: set[float]) -> int:
    """The fewest significant digits, from 3, that keep whole scores whole and the bands' ends apart."""
    least = min(max(3, len(f"{max(map(abs, ends)):.0f}")), 17)
    return next(
        digits for digits in range(least, 18) if len({f"{one:.{digits}g}" for one in ends}) == len(ends)
    )


def _range(band: Band, digits: int, say: Translator) -> str | Cell:
    low, high = (say.spell(float(f"{one:.{digits}g}"), "exact") for one in (band.lowest, band.highest))
    return low if low == high else say("common.range", low=low, high=high)


def _thresholds_section(result: CheckResult, say: Translator) -> list[Block]:
    if not result.threshold_table:
        return []
    names = [name for name in AT_THRESHOLDS if name in result.threshold_table[0].metrics]
    rows: list[list[str | Cell]] = [
        [
            cell(one.threshold, "exact", say),
            *(cell(count, "count", say) for count in (one.counts.tp, one.counts.fp, one.counts.fn)),
            *(cell(one.metrics[name], number_format_of(name), say) for name in names),
        ]
        for one in result.threshold_table
    ]
    header = [say("check.threshold.column")]
    header += [say(f"check.figure.{name}") for name in ("caught", "false_alarms", "missed")]
    blocks: list[Block] = [
        TableBlock("threshold_table", [*header, *(metric_name(name, say) for name in names)], rows),
        *(Text(note, quiet=True) for note in _unlike_the_rule(result, say)),
    ]
    return [Section(say("gains.thresholds"), blocks, detail=True)]
