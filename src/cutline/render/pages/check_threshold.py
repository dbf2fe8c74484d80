"""Why this threshold, and what its neighbours would give."""

from cutline.analysis.check_result import CheckResult
from cutline.analysis.operating import Nearest, Operating
from cutline.language.catalog import Voice
from cutline.render.blocks import Block, Cell, Section, Table, Text
from cutline.render.pages.check_what_if import near_best
from cutline.render.pages.figures import cell, change, metric_name, metric_words, spelling_of


def threshold_section(result: CheckResult, say: Voice) -> list[Block]:
    if result.threshold is None:
        return []
    blocks: list[Block] = [Text(say("common.space").join(_story(result, say)))]
    blocks += [Text(_nearest(nearest, say)) for nearest in result.nearest]
    values = {name: estimate.value for name, estimate in result.metrics.items()}
    pick = Operating(result.threshold, result.counts, values)
    others = dict(result.alternatives)
    if (plain := result.selection.plain_optimum) and plain.counts != pick.counts:
        others["plain"] = plain
    points = sorted({"pick": pick, **others}.items(), key=lambda item: -item[1].threshold)
    last = "cost" if "cost" in values else "f1"
    header = ["", say("check.threshold.column"), say("check.figure.caught"), say("check.figure.false_alarms")]
    rows = [_row(name, point, pick, last, say) for name, point in points]
    strong = [[name for name, _ in points].index("pick")]
    blocks.append(Table("thresholds", [*header, metric_name(last, say)], rows, strong))
    if result.what_if.costs:
        blocks.append(Text(near_best(result.what_if, say), quiet=True))
    return [Section(say("check.threshold.title"), blocks)]


def _story(result: CheckResult, say: Voice) -> list[str]:
    selection, objective = result.selection, result.selection.objective
    origin = "break_even" if objective and not selection.basis else selection.origin
    story = [say(f"check.threshold.origin.{origin}", threshold=result.threshold)]
    metric = metric_words(objective, say, result.policy.beta) if objective else ""
    if selection.basis:
        basis = "best_qualified" if selection.basis == "qualified" and objective else selection.basis
        story.append(say(f"check.threshold.basis.{basis}", metric=metric))
    if selection.chance_of_passing is not None:
        story.append(say("check.threshold.headroom", chance=min(round(selection.chance_of_passing, 2), 0.99)))
    if objective and selection.corrected is not None:
        seen, expected = (
            say.spell(one, spelling_of(objective))
            for one in (result.metrics[objective].value, selection.corrected)
        )
        story.append(say("check.threshold.corrected", metric=metric, seen=seen, expected=expected))
    return story


def _nearest(nearest: Nearest, say: Voice) -> str:
    return say(
        "check.threshold.nearest_holding" if nearest.holding else "check.threshold.nearest",
        metric=metric_words(nearest.metric, say),
        holding=[metric_words(name, say) for name in nearest.holding],
        value=say.spell(nearest.value, spelling_of(nearest.metric)),
        threshold=nearest.point.threshold,
    )


def _row(name: str, point: Operating, pick: Operating, last: str, say: Voice) -> list[str | Cell]:
    def beside_pick(value: float, picked: float, spelling: str) -> Cell:
        shown = cell(value, spelling, say)
        return (
            shown
            if point is pick
            else Cell(f"{shown.text} ({change(value - picked, spelling, say).text})", value)
        )

    return [
        say(f"check.threshold.row.{name}"),
        cell(point.threshold, "exact", say),
        beside_pick(point.counts.tp, pick.counts.tp, "count"),
        beside_pick(point.counts.fp, pick.counts.fp, "count"),
        beside_pick(point.metrics[last], pick.metrics[last], "money")
        if last == "cost"
        else cell(point.metrics[last], "number", say),
    ]
