"""The decision under another positive rate or other costs."""

from cutline.evaluate.what_if import NEAR
from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell, interval, metric_name, spelling_of
from cutline.schema.check import AtCosts, CheckResult, WhatIf


def what_if_section(result: CheckResult, say: Translator) -> list[Block]:
    found = result.what_if
    if not found.rates:
        return []
    blocks: list[Block] = [Text(say("what_if.rates")), _rates_table(result, say)]
    if found.costs:
        unit = "" if found.ratio else say("common.space") + say("what_if.unit")
        blocks += [Text(say("what_if.costs") + unit), _costs_table(result, say)]
        if result.threshold is None or not result.policy.cost.given:  # otherwise it stands with the threshold
            blocks.append(Text(near_best(found, say)))
    if not found.asked:
        blocks.append(Text(say("what_if.ask"), quiet=True))
    return [Section(say("what_if.title"), blocks, detail=not found.asked)]


def near_best(found: WhatIf, say: Translator) -> str:
    low, high = found.near_best_from, found.near_best_to
    if low is None:
        return say("what_if.near.never", near=NEAR)
    case = ("between" if low else "below") if high else "above" if low else "always"
    told = say(f"what_if.near.{case}", near=NEAR, low=_times(low, say), high=_times(high or 0, say))
    now = [say("what_if.near.now", ratio=_times(found.ratio, say))] if found.ratio else []
    return say("common.space").join([told, *now])


def _times(ratio: float, say: Translator) -> str:
    return say.spell(ratio, "count")


def _rates_table(result: CheckResult, say: Translator) -> TableBlock:
    now = result.what_if.rates[0]
    names = [name for name in ("f1", "flagged_share", "alerts_per_day", "cost") if name in now.metrics]
    ordered = sorted(result.what_if.rates, key=lambda one: one.positive_rate)
    rows: list[list[str | Cell]] = [
        [
            _marked(cell(one.positive_rate, "percent", say), one is now, say),
            cell(one.precision.value, "percent", say),
            interval(one.precision, "percent", say),
            *(cell(one.metrics[name], spelling_of(name), say) for name in names),
        ]
        for one in ordered
    ]
    header = [say("what_if.rate"), metric_name("precision", say), say("check.parts.precision_interval")]
    header += [metric_name(name, say) for name in names]
    return TableBlock("what_if_rates", header, rows, [ordered.index(now)])


def _costs_table(result: CheckResult, say: Translator) -> TableBlock:
    found = result.what_if
    now = found.costs[0] if found.ratio else None
    ordered = sorted(found.costs, key=lambda one: one.ratio)

    def row(one: AtCosts) -> list[str | Cell]:
        ratio = _marked(Cell(_times(one.ratio, say), one.ratio), one is now, say)
        costs = [cell(cost, "money", say) for cost in (one.cost, one.least_cost)]
        if result.threshold is None:
            return [ratio, *costs]
        return [
            ratio,
            *costs,
            Cell(say("what_if.nothing")) if one.best is None else cell(one.best, "exact", say),
        ]

    rows = [row(one) for one in ordered]
    header = [say(f"what_if.column.{name}") for name in ("ratio", "cost", "least", "best")][: len(rows[0])]
    return TableBlock("what_if_costs", header, rows, [ordered.index(now)] if now else [])


def _marked(figure: Cell, is_now: bool, say: Translator) -> Cell:
    return Cell(say("what_if.now", value=figure.text), figure.value) if is_now else figure
