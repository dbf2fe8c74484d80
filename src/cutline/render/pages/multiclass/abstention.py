"""Where the model abstains, and what that buys."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Figure, Section, TableBlock, Text
from cutline.render.pages.parts.figures import rate, threshold_story
from cutline.render.pages.parts.wording import contenders_table
from cutline.schema.multiclass import MulticlassResult

MOST_CLASSES = 10  # that are listed, the least often decided first


def coverage_figure(result: MulticlassResult, say: Translator) -> list[Figure]:
    if result.abstain_below is None:
        return []
    note = say("multiclass.abstain.from", threshold=result.abstain_below)
    return [Figure(say("multiclass.abstain.decided"), rate(result.decided, result.weight, say).text, note)]


def abstention_section(result: MulticlassResult, say: Translator) -> list[Block]:
    if (found := result.abstention) is None or result.abstain_below is None:
        return []
    story = threshold_story(result.abstain_below, found.selection, result.metrics, result.policy, say)
    contenders = [
        (say("multiclass.abstain.decided_rows"), {name: one.value for name, one in result.metrics.items()}),
        (
            say("multiclass.abstain.all_rows"),
            {"coverage": 1.0} | {n: e.value for n, e in found.metrics.items()},
        ),
    ]
    shares = {
        name: rate(result.classes[name].counts.positives, actual, say)
        for name, actual in found.actual.items()
        if actual
    }
    names = sorted(shares, key=lambda name: shares[name].value or 0)
    rows: list[list[str | Cell]] = [[name, shares[name]] for name in names[:MOST_CLASSES]]
    blocks: list[Block] = [
        Text(say("common.space").join(story)),
        contenders_table("abstention", contenders, ["coverage", *found.metrics], say),
        TableBlock("coverage", [say("multiclass.column.actual"), say("multiclass.abstain.decided")], rows),
    ]
    if len(names) > MOST_CLASSES:
        blocks.append(Text(say("multiclass.more_classes", count=len(names) - MOST_CLASSES), quiet=True))
    return [Section(say("multiclass.abstain.title"), blocks)]
