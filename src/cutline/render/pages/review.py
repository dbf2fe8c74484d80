"""The page of `review`: what is on the sheet, or what the filled sheet says of the labels."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Banner, Block, Cell, Page, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell, interval, rate, reading_notes
from cutline.render.pages.parts.verdict import findings_section
from cutline.schema.review import ReviewResult


def page(result: ReviewResult, say: Translator) -> Page:
    blocks = _filled(result, say) if result.label_errors else _written(result, say)
    title = say("review.title_of", name=result.data.name) if result.data.name else say("review.title")
    return Page(say.language, title, " · ".join(reading_notes(result.data, say)), blocks)


def _written(result: ReviewResult, say: Translator) -> list[Block]:
    decided = "predicted" if result.threshold is None else result.rule
    headline = say("review.written", rows=result.rows, sheet=result.sheet)
    reasons = [say(f"review.decided.{decided}", threshold=result.threshold)]
    rows: list[list[str | Cell]] = [
        [
            say(f"review.part.{name}"),
            *(cell(count or 0, "count", say) for count in (part.listed, part.among)),
            say(f"review.purpose.{name}"),
        ]
        for name, part in result.parts.items()
        if part.listed
    ]
    header = ["", *(say(f"review.table.{name}") for name in ("listed", "among", "purpose"))]
    steps = [
        Text(say("review.how", labels=[result.data.positive, result.data.negative])),
        Text(say("review.then", sheet=result.sheet)),
    ]
    return [
        Banner("neutral", say("review.badge.written"), headline, reasons),
        TableBlock("parts", header, rows),
        Text(say("review.once"), quiet=True),
        Section(say("gate.advice.next"), steps),
    ]


def _filled(result: ReviewResult, say: Translator) -> list[Block]:
    found = [(getattr(result.data, side), side, errors) for side, errors in result.label_errors.items()]
    shares = [
        say("review.share", label=label, rate=errors.rate.value)
        for label, _, errors in found
        if errors.checked
    ]
    headline = (
        say("review.estimate", shares=say("review.and").join(shares)) if shares else say("review.unknown")
    )
    rates: list[list[str | Cell]] = [
        [
            say(f"check.matrix.{side}", name=label),
            rate(errors.wrong, errors.checked, say),
            interval(errors.rate, "percent", say),
        ]
        for label, side, errors in found
    ]
    header = [say("review.table.given"), say("review.table.wrong")]
    targeted: list[list[str | Cell]] = [
        [say(f"review.part.{name}"), cell(part.listed, "count", say), rate(part.corrected, part.checked, say)]
        for name, part in result.parts.items()
        if part.listed and not name.startswith("random")
    ]
    others: list[Block] = [
        TableBlock("parts", ["", say("review.table.listed"), say("review.table.wrong")], targeted),
        Text(say("review.targeted"), quiet=True),
    ]
    return [
        Banner(
            "neutral",
            say("review.badge.filled"),
            headline,
            [say("review.from_sample"), *[say("review.weighted")] * result.weighted],
        ),
        TableBlock(
            "label_errors", [*header, say("metric.interval", confidence=result.policy.confidence)], rates
        ),
        Text(say("review.large_class"), quiet=True),
        *findings_section(result, say),
        *([Section(say("review.other_parts"), others)] if targeted else []),
    ]
