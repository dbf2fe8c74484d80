"""The page of `compare`: better, worse or too close to call, then where the models differ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cutline.language.catalog import Translator
from cutline.render.blocks import Banner, Block, Cell, Facts, Figure, Figures, Page, Section, TableBlock, Text
from cutline.render.pages.compare.charts import charts_section
from cutline.render.pages.parts.differences import differences_table, evidence_sentence, outcome_sentence
from cutline.render.pages.parts.figures import cell, change, metric_name, metric_words, rate, reading_notes
from cutline.render.pages.parts.groups import group_label, group_sections
from cutline.render.pages.parts.verdict import (
    banner,
    findings_section,
    requirements_section,
    sign_off_section,
)
from cutline.render.pages.parts.wording import meanings_section
from cutline.schema.compare import ComparedGroup, CompareResult, Difference, Tightened


def page(result: CompareResult, say: Translator) -> Page:
    blocks = [
        _banner(result, say),
        _figures(result, say),
        *requirements_section(result, say),
        *findings_section(result, say),
        _differences_section(result, say),
        _decisions_section(result, say),
        *group_sections(result.groups, partial(_groups_table, result.incumbent, say), say),
        _tightening_section(result, say),
        charts_section(result, say),
        meanings_section(dict.fromkeys(one.metric for one in result.differences), "metric", say),
        *sign_off_section(result, say),
        _method_section(result, say),
    ]
    counts, name = result.counts, result.data.name
    balance = say("check.balance", rows=result.rows, positives=result.positives, name=result.data.positive)
    key = "check.share" if counts.total == result.rows else "check.weighted_share"
    notes = [balance + say(key, share=counts.positives / counts.total), *reading_notes(result.data, say)]
    title = say("compare.title_of", name=name) if name else say("compare.title")
    return Page(say.language, title, " · ".join(notes), blocks)


def _of(result: CompareResult, challenger: str) -> list[Difference]:
    return [one for one in result.differences if one.challenger == challenger]


def _is_picked(result: CompareResult) -> bool:
    return result.models[result.challenger].selection.origin != "given"


def _banner(result: CompareResult, say: Translator) -> Banner:
    deciding = next(one for one in _of(result, result.challenger) if one.metric == result.metric)
    old = result.models[result.incumbent].metrics
    told = [evidence_sentence(deciding, old, result.metrics, result.policy.confidence, say)]
    for outcome in ("better", "worse"):
        names = [one.metric for one in _of(result, result.challenger) if one.outcome == outcome]
        if names and outcome != result.outcome:
            told.append(say(f"compare.also.{outcome}", metrics=[metric_words(name, say) for name in names]))
    if len(result.exchanges) > 1:
        told.append(say("compare.leading", challenger=result.challenger, count=len(result.exchanges)))
    more = [] if result.verdict else [say("compare.no_policy", metric=result.metric)]
    shown = banner(result, outcome_sentence(deciding, result.incumbent, say), say, more)
    return replace(shown, reasons=[*told, *shown.reasons])


def _figures(result: CompareResult, say: Translator) -> Figures:
    old, new = result.models[result.incumbent], result.models[result.challenger]
    moved = result.exchanges[result.challenger]
    items = [
        Figure(
            say("check.figure.caught"),
            rate(new.counts.tp, new.counts.positives, say).text,
            say("compare.figure.caught", before=old.counts.tp, gained=moved.gained, lost=moved.lost),
        ),
        Figure(
            say("check.figure.false_alarms"),
            say.spell(new.counts.fp, "count"),
            say("compare.figure.before", before=say.spell(old.counts.fp, "count")),
        ),
        Figure(
            say("compare.figure.equal"),
            change(new.at_equal_budget.tp - old.counts.tp, "count", say).text,
            say("compare.figure.alerts", alerts=old.counts.flagged),
        ),
    ]
    if "cost" in new.metrics:
        before, cost = (say.spell(one.metrics["cost"].value, "money") for one in (old, new))
        items.append(Figure(say("check.figure.cost"), cost, say("compare.figure.before", before=before)))
    return Figures(items)


def _differences_section(result: CompareResult, say: Translator) -> Section:
    metrics = {name: model.metrics for name, model in result.models.items()}
    blocks: list[Block] = []
    for challenger in sorted(result.exchanges, key=lambda name: name != result.challenger):
        name = "differences" if challenger == result.challenger else f"differences_{challenger}"
        found = _of(result, challenger)
        strong = [place for place, one in enumerate(found) if one.metric == result.metric]
        blocks.append(replace(differences_table(name, found, result.incumbent, metrics, say), strong=strong))
    notes = [
        say("compare.decides", metric=metric_name(result.metric, say), confidence=result.policy.confidence)
    ]
    notes.append(say("compare.chance", share=result.baselines["uniform"]["average_precision"]))
    notes += [say("compare.confirmed")] * _is_picked(result)
    notes += [say("compare.corrected", count=len(result.exchanges))] * (len(result.exchanges) > 1)
    return Section(say("compare.differences"), [*blocks, Text(say("common.space").join(notes), quiet=True)])


def _decisions_section(result: CompareResult, say: Translator) -> Section:
    own: list[list[str | Cell]] = []
    equal: list[list[str | Cell]] = []
    for name, model in result.models.items():
        one = result.exchanges.get(name)
        moves = (one.gained, one.lost, one.gained_at_equal_budget, one.lost_at_equal_budget) if one else ()
        moved = [cell(count, "count", say) for count in moves] or [Cell("")] * 4
        for rows, counts, pair in ((own, model.counts, moved[:2]), (equal, model.at_equal_budget, moved[2:])):
            rows.append([name, rate(counts.tp, counts.positives, say), *pair, cell(counts.fp, "count", say)])
        own[-1].append(cell(model.threshold, "exact", say))
    header = ["", say("check.figure.caught"), say("compare.column.gained"), say("compare.column.lost")]
    header.append(say("check.figure.false_alarms"))
    blocks: list[Block] = [
        Text(_where_picked(result, say)),
        TableBlock("own_thresholds", [*header, say("check.threshold.column")], own),
        Text(say("compare.equal", alerts=result.models[result.incumbent].counts.flagged)),
        TableBlock("equal_budget", header, equal),
    ]
    return Section(say("compare.decisions"), blocks)


def _where_picked(result: CompareResult, say: Translator) -> str:
    """A pick on validation data may give way for some models and stand for others."""
    origins = {name: model.selection.origin for name, model in result.models.items()}
    if {"validation", "same_data"} <= set(origins.values()):
        return say("compare.own.mixed", names=[name for name, one in origins.items() if one == "same_data"])
    return say(f"compare.own.{origins[result.challenger]}")


def _groups_table(incumbent: str, say: Translator, name: str, groups: Sequence[ComparedGroup]) -> TableBlock:
    rows: list[list[str | Cell]] = []
    for group in groups:
        old, label = group.counts[incumbent], group_label(group.scope, say)
        for model, new in group.counts.items():
            caught, alarms = (
                Cell("") if model == incumbent else change(moved, "count", say)
                for moved in (new.tp - old.tp, new.fp - old.fp)
            )
            rows.append(
                [label, model, rate(new.tp, new.positives, say), caught, cell(new.fp, "count", say), alarms]
            )
    header = [
        "",
        say("compare.column.model"),
        say("check.figure.caught"),
        say("compare.column.caught_change"),
    ]
    return TableBlock(
        name, [*header, say("check.figure.false_alarms"), say("compare.column.alarms_change")], rows
    )


def _tightening_section(result: CompareResult, say: Translator) -> Section:
    blocks: list[Block] = []
    for way in ("fewer_false_alarms", "higher_threshold"):
        falls: dict[str, Tightened] = {name: getattr(model, way) for name, model in result.models.items()}
        if all(falls.values()):
            steps = [say(f"compare.{way}.step", step=step) for step in falls[result.incumbent].steps[1:]]
            rows: list[list[str | Cell]] = [
                [name, *(cell(recall, "percent", say) for recall in one.recall)]
                for name, one in falls.items()
            ]
            blocks += [
                Text(say(f"compare.{way}.about")),
                TableBlock(way, ["", say("compare.column.now"), *steps], rows),
            ]
    return Section(say("compare.tightening"), blocks)


def _method_section(result: CompareResult, say: Translator) -> Section:
    notes = ["paired", *["picked"] * _is_picked(result), *["several"] * (len(result.exchanges) > 1)]
    blocks: list[Block] = [Text(say(f"compare.method.{note}")) for note in notes]
    facts = [
        (say(f"check.role.{role}"), name) for role, name in result.data.columns.items() if role != "score"
    ]
    if result.validation and result.validation.name:
        facts.append((say("check.role.validation"), result.validation.name))
    return Section(say("check.method.title"), [*blocks, *[Facts(facts)] * bool(facts)], detail=True)
