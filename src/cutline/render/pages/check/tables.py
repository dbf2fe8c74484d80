"""The confusion matrix, every metric, and the results by tier and by group."""

from collections.abc import Sequence

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Facts, Matrix, MatrixCell, Section, TableBlock, Text
from cutline.render.pages.check.summary import ranking_metrics
from cutline.render.pages.parts.figures import cell, interval, metric_name, metrics_table, rate
from cutline.render.pages.parts.groups import group_label, group_sections
from cutline.schema.check import CheckResult, Part
from cutline.stats.arrays import ratio
from cutline.stats.counts import Counts


def confusion_section(result: CheckResult, say: Translator) -> Section:
    names = [
        say(f"check.matrix.{side}", name=getattr(result.data, side)) for side in ("positive", "negative")
    ]
    return Section(say("check.matrix.title"), [confusion_matrix(result.counts, names, say)])


def confusion_matrix(counts: Counts, names: Sequence[str], say: Translator) -> Matrix:
    def entry(name: str, of: float) -> MatrixCell:
        count = getattr(counts, name)
        share = float(ratio(count, of))
        return MatrixCell(cell(count, "count", say), share, say(f"check.matrix.{name}", share=share))

    cells = [
        [entry("tp", counts.positives), entry("fn", counts.positives)],
        [entry("fp", counts.negatives), entry("tn", counts.negatives)],
    ]
    return Matrix("confusion", "", names, [say("check.matrix.flagged"), say("check.matrix.passed")], cells)


def metrics_section(result: CheckResult, say: Translator) -> Section:
    order = dict.fromkeys([*ranking_metrics(result), *result.metrics])
    metrics = {name: result.metrics[name] for name in order if result.metrics[name].reason != "no_scores"}
    meanings = [
        (metric_name(name, say, result.policy.beta), say(f"metric.meaning.{name}"))
        for name in metrics
        if say.knows(f"metric.meaning.{name}")
    ]
    table = metrics_table(metrics, result.policy.confidence, say, beta=result.policy.beta)
    bound = result.approximation
    notes = [Text(say("data.large.approximation", **vars(bound)), quiet=True)] if bound else []
    glossary = Section(say("metric.meanings"), [Facts(meanings)], detail=True)
    return Section(say("metric.title"), [table, *notes, glossary])


def parts_sections(result: CheckResult, say: Translator) -> list[Block]:
    sections: list[Block] = []
    if result.tiers and result.policy.tiers:
        weights = [part.scope["weight"] for part in result.tiers]
        note = say(
            "check.parts.tiered_f1",
            value=result.metrics["tiered_f1"].value,
            weights=[f"{w:g}" for w in weights],
        )
        blocks: list[Block] = [_parts_table("tiers", result.tiers, say), Text(note, quiet=True)]
        sections.append(Section(say("check.parts.tiers", column=result.policy.tiers.column), blocks))
    return sections + group_sections(result.groups, lambda name, parts: _parts_table(name, parts, say), say)


def _parts_table(name: str, parts: Sequence[Part], say: Translator) -> TableBlock:
    shown = {"f1": "number"} if name == "tiers" else {"precision": "percent"}
    shown |= {"money_missed": "money"} if "money_missed" in parts[0].metrics else {}
    header = ["", say("check.figure.caught"), say("check.parts.interval"), say("check.figure.missed")]
    rows: list[list[str | Cell]] = []
    for part in parts:
        counts, metrics = part.counts, part.metrics
        label = group_label(part.scope, say)
        caught: list[str | Cell] = [
            rate(counts.tp, counts.positives, say),
            interval(metrics["recall"], "percent", say),
        ]
        rest = [cell(metrics[key].value, spelling, say) for key, spelling in shown.items()]
        if "precision" in shown:
            rest.insert(1, Cell(interval(metrics["precision"], "percent", say)))
        rows.append([label, *caught, cell(counts.fn, "count", say), *rest])
    titles = [metric_name(key, say) for key in shown]
    if "precision" in shown:
        titles.insert(1, say("check.parts.precision_interval"))
    return TableBlock(name, [*header, *titles], rows)
