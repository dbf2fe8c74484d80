"""The tables of `monitor`: requirements, periods and drift."""

from collections.abc import Sequence
from typing import cast

from cutline.analysis.monitoring.result import MonitorResult, Period, Standing
from cutline.language.catalog import Voice
from cutline.render.blocks import Block, Cell, Gauge, Gauges, Section, Spelling, Table, Text, Tone
from cutline.render.pages.parts.explanation import drift_blocks
from cutline.render.pages.parts.figures import cell, interval, line_words, metric_name, spelling_of, subject
from cutline.render.pages.parts.verdict import MOST_SCOPED

LATEST = 10  # periods in the short table
_TONES: dict[str, Tone] = {"broken": "red", "holds": "green"}
_BLANK = Cell("")


def standings_section(result: MonitorResult, say: Voice) -> list[Block]:
    if not result.standings:
        return []
    hidden = [one for one in result.standings if one.scope][MOST_SCOPED:]
    rows = [_gauge(one, result.every, say) for one in result.standings if one not in hidden]
    header = [say(f"monitor.column.{name}") for name in ("requirement", "recent", "line", "over", "state")]
    notes = [say("monitor.standings.note")]
    if any(one.held_to == "red" for one in result.standings):
        notes.append(say("monitor.standings.approved", name=result.reference.approved_by))
    if any(one.spelling == "money" for one in result.standings):
        notes.append(say("monitor.standings.money", rows=result.reference.rows))
    if hidden:
        notes.append(say("monitor.standings.more", count=len(hidden)))
    blocks: list[Block] = [
        Gauges("requirements", header, rows),
        Text(say("common.space").join(notes), quiet=True),
    ]
    return [Section(say("gate.requirements"), blocks)]


def _gauge(one: Standing, every: str, say: Voice) -> Gauge:
    state = "short" if one.state == "holds" and one.is_short else one.state
    sign = ">" if one.implied_by else "≥" if one.higher_is_better else "≤"
    cells: list[str | Cell] = [
        say(f"gate.{one.implied_by}.name") if one.implied_by else subject(one.metric, one.scope, say),
        cell(one.recent.value, one.spelling, say) if one.pooled else _BLANK,
        f"{sign} {line_words(one.line, one.spelling, say)}",
        say(f"monitor.length.{every}", count=one.pooled) if one.pooled else "",
        say(f"monitor.state.{state}", since=one.since),
    ]
    seen, tone = one.recent, _TONES.get(state, "neutral")
    green, red = (one.line, None) if one.held_to == "green" else (None, one.line)
    spelling = cast(Spelling, one.spelling)
    return Gauge(cells, seen.value, seen.low, seen.high, tone, green, red, one.higher_is_better, spelling)


def periods_sections(result: MonitorResult, say: Voice) -> list[Block]:
    latest = result.periods[-LATEST:]
    names = [name for name in ("recall", "precision", "cost") if name in latest[0].metrics]
    header = [say(f"monitor.column.{name}") for name in ("period", "rows", "alerts")]
    tail = [say(f"monitor.column.{name}") for name in ("labels", "verdict")]

    def row(period: Period, middle: Sequence[str | Cell]) -> list[str | Cell]:
        sizes = (cell(size, "count", say) for size in (period.rows, period.alerts))
        verdict = say(f"gate.verdict.{period.verdict}") if period.verdict else say("monitor.not_judged")
        return [
            period.start + "*" * period.partial,
            *sizes,
            *middle,
            say(f"monitor.maturity.{period.maturity}"),
            verdict,
        ]

    brief = [row(one, [_value(one, name, say) for name in names]) for one in latest]
    full = [row(one, [x for name in names for x in _with_interval(one, name, say)]) for one in result.periods]
    titles = [metric_name(name, say) for name in names]
    limits = say("metric.interval", confidence=result.policy.confidence)
    return [
        Section(
            say("monitor.periods.latest"),
            [Table("latest_periods", [*header, *titles, *tail], brief), *_legend(latest, say)],
        ),
        Section(
            say("monitor.periods.all"),
            [
                Table("periods", [*header, *(x for title in titles for x in (title, limits)), *tail], full),
                *_legend(result.periods, say),
            ],
            detail=True,
        ),
    ]


def _is_estimated(period: Period, name: str) -> bool:
    return period.metrics[name].reason == period.maturity and name in period.estimates


def _value(period: Period, name: str, say: Voice) -> Cell:
    """An estimate is shown, but does not go into data frames as if it had been observed."""
    if _is_estimated(period, name) and period.estimates[name].value >= 0:
        return Cell("≈ " + say.spell(period.estimates[name].value, "percent"))
    seen = period.metrics[name]
    return Cell("–") if seen.reason else cell(seen.value, spelling_of(name), say)


def _with_interval(period: Period, name: str, say: Voice) -> list[str | Cell]:
    return [_value(period, name, say), interval(period.metrics[name], spelling_of(name), say)]


def _legend(periods: Sequence[Period], say: Voice) -> list[Block]:
    uses = {
        "estimate": any(_is_estimated(one, "recall") for one in periods),
        "partial": any(one.partial for one in periods),
    }
    return [Text(say(f"monitor.periods.{name}"), quiet=True) for name, used in uses.items() if used]


def drift_section(result: MonitorResult, say: Voice) -> list[Block]:
    """Of the period that the findings speak of, or else of the last."""
    told = next((one.evidence["period"] for one in result.findings if "period" in one.evidence), None)
    period = next((one for one in result.periods if one.start == told), result.periods[-1])
    if not period.drift:
        return []
    return [
        Section(say("monitor.drift.title", period=period.start), drift_blocks(period.drift, say), detail=True)
    ]
