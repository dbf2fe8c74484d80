"""Differences between models in words and as a table."""

import math
from collections.abc import Mapping, Sequence

from cutline.language.catalog import Translator
from cutline.render.blocks import Cell, TableBlock
from cutline.render.pages.parts.figures import cell, change, interval, metric_words, number_format_of
from cutline.render.pages.parts.wording import short_name
from cutline.schema.compare import Difference, Outcome
from cutline.stats.distributions import Estimate

_Metrics = Mapping[str, Estimate]
_SIGNS: dict[Outcome, str] = {"better": "▲ ", "worse": "▼ ", "too_close": ""}


def outcome_sentence(one: Difference, incumbent: str, say: Translator) -> str:
    return say(f"compare.outcome.{one.outcome}", challenger=one.challenger, incumbent=incumbent)


def evidence_sentence(
    one: Difference, old: _Metrics, new: _Metrics, confidence: float, say: Translator
) -> str:
    spelling = number_format_of(one.metric)
    return say(
        "compare.no_evidence" if math.isnan(one.low) else "compare.evidence",
        metric=metric_words(one.metric, say),
        old=say.spell(old[one.metric].value, spelling),
        new=say.spell(new[one.metric].value, spelling),
        change=change(one.value, spelling, say).text,
        range=_range(one, say),
        confidence=confidence,
    )


def differences_table(
    name: str, found: Sequence[Difference], incumbent: str, models: Mapping[str, _Metrics], say: Translator
) -> TableBlock:
    """One challenger's differences."""
    challenger = found[0].challenger
    rows: list[list[str | Cell]] = [
        [
            short_name(one.metric, say),
            *(
                cell(models[m][one.metric].value, number_format_of(one.metric), say)
                for m in (incumbent, challenger)
            ),
            change(one.value, number_format_of(one.metric), say),
            _range(one, say),
            cell(one.adjusted_p_value, "p_value", say),
            _SIGNS[one.outcome] + say(f"compare.short.{one.outcome}"),
        ]
        for one in found
    ]
    titles = [say(f"compare.column.{title}") for title in ("difference", "range", "p", "outcome")]
    return TableBlock(name, ["", incumbent, challenger, *titles], rows)


def _range(one: Difference, say: Translator) -> str:
    return interval(Estimate(one.value, one.low, one.high), number_format_of(one.metric), say)
