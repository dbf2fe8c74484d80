"""Why this threshold, and what its neighbours would give."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Section, TableBlock, Text
from cutline.render.pages.check.what_if import near_best
from cutline.render.pages.parts.figures import cell, change, metric_name, metric_words, spelling_of
from cutline.render.pages.parts.selection import threshold_story
from cutline.schema.check import CheckResult, Nearest, Operating


def threshold_section(result: CheckResult, say: Translator) -> list[Block]:
    if result.threshold is None:
        return []
    story = threshold_story(result.threshold, result.selection, result.metrics, result.policy, say)
    blocks: list[Block] = [Text(say("common.space").join(story))]
    blocks += [Text(_nearest(nearest, say)) for nearest in result.nearest]
    blocks.append(_neighbours(result, result.threshold, say))
    if result.what_if.costs and result.policy.cost.given:
        blocks.append(Text(near_best(result.what_if, say), quiet=True))
    return [Section(say("check.threshold.title"), blocks)]


def _nearest(nearest: Nearest, say: Translator) -> str:
    return say(
        "check.threshold.nearest_holding" if nearest.holding else "check.threshold.nearest",
        metric=metric_words(nearest.metric, say),
        holding=say("common.also").join(metric_words(name, say) for name in nearest.holding),
        value=say.spell(nearest.value, spelling_of(nearest.metric)),
        threshold=nearest.point.threshold,
    )


def _neighbours(result: CheckResult, threshold: float, say: Translator) -> TableBlock:
    """Each figure is followed by its change from the threshold in use."""
    pick = Operating(threshold, result.counts, {name: one.value for name, one in result.metrics.items()})
    points = {"pick": pick} | {
        name: one for name, one in result.alternatives.items() if one.threshold != threshold
    }
    if (plain := result.selection.plain_optimum) and plain.counts != pick.counts:
        points["plain"] = plain
    last = "cost" if "cost" in pick.metrics else "f1"

    def figures(point: Operating) -> list[tuple[float, str]]:
        return [
            (point.counts.tp, "count"),
            (point.counts.fp, "count"),
            (point.metrics[last], spelling_of(last)),
        ]

    names = sorted(points, key=lambda name: -points[name].threshold)
    rows = []
    for name in names:
        row: list[str | Cell] = [
            say(f"check.threshold.row.{name}"),
            cell(points[name].threshold, "exact", say),
        ]
        for (value, spelling), (picked, _) in zip(figures(points[name]), figures(pick), strict=True):
            row += [
                cell(value, spelling, say),
                Cell("") if name == "pick" else change(value - picked, spelling, say),
            ]
        rows.append(row)
    header = [say("check.threshold.row.column"), say("check.threshold.column")]
    for title in (say("check.figure.caught"), say("check.figure.false_alarms"), metric_name(last, say)):
        header += [title, say("check.threshold.change")]
    return TableBlock("thresholds", header, rows, strong=[names.index("pick")])
