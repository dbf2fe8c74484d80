"""The stress section: each rule's figures beside those without stress."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell, change, interval, metric_name, spelling_of
from cutline.schema.check import StressResult, Trial


def stress_sections(stress: StressResult | None, say: Translator, confidence: float) -> list[Block]:
    if stress is None:
        return []
    names = list(stress.before)
    header = [say("stress.rule"), *(metric_name(name, say) for name in names)]
    before = [cell(stress.before[name].value, spelling_of(name), say) for name in names]
    rows: list[list[str | Cell]] = [[say("stress.none"), *before]]
    details: list[list[str | Cell]] = []
    for trial in stress.trials:
        limits = [interval(trial.metrics[name], spelling_of(name), say) for name in names]
        rows.append([trial.name, *(_moved(trial, name, say) for name in names)])
        details.append([trial.name, *limits, cell(trial.changed_recall.value, "percent", say)])
    note = Text(say("stress.how", share=stress.share), quiet=True)
    more = TableBlock("stress_intervals", [*header, say("stress.changed_recall")], details)
    return [
        Section(say("stress.title"), [TableBlock("stress", header, rows, strong=[0]), note]),
        Section(say("stress.details", confidence=confidence), [more], detail=True),
    ]


def _moved(trial: Trial, name: str, say: Translator) -> Cell:
    value = cell(trial.metrics[name].value, spelling_of(name), say)
    if not abs(trial.changes[name]) > 0:
        return value
    difference = change(trial.changes[name], spelling_of(name), say).text
    return Cell(say("stress.moved", value=value.text, change=difference), value.value)
