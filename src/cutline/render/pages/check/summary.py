"""The first screen of `check`: the verdict, what the threshold catches, and what doing nothing would."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Cell, Figure, Figures, TableBlock, Text
from cutline.render.pages.parts.figures import cell, metric_name, spelling_of
from cutline.render.pages.parts.verdict import banner
from cutline.schema.check import CheckResult


def first_screen(result: CheckResult, say: Translator) -> list[Block]:
    nothing_meets = result.verdict == "red" and result.selection.basis == "nearest"
    case = "predicted" if result.threshold is None else "nearest" if nothing_meets else "threshold"
    if result.rule != "score":
        case = "nearest_loss" if nothing_meets else "loss"
    headline = say(f"check.headline.{result.verdict or 'none'}.{case}", threshold=result.threshold)
    return [
        banner(result, headline, say, _context(result, say)),
        _figures(result, say),
        _baselines(result, say),
        Text(say("check.baseline.legend"), quiet=True),
    ]


def _context(result: CheckResult, say: Translator) -> list[str]:
    if result.verdict:
        return []
    selection = result.selection
    if selection.objective != "f1" or result.policy.optimize:
        return [say("check.no_policy")]
    told = [say("check.assumes_f1")]
    if selection.corrected is not None:
        told.append(say("check.expect_f1", seen=result.metrics["f1"].value, expected=selection.corrected))
    return [say("common.space").join(told), say("check.no_policy")]


def _figures(result: CheckResult, say: Translator) -> Figures:
    counts, value = result.counts, {name: estimate.value for name, estimate in result.metrics.items()}
    timed = result.days is not None
    items = [
        Figure(
            say("check.figure.caught"),
            say.spell(counts.tp, "count"),
            say("check.figure.of_positives", positives=counts.positives, share=value["recall"]),
        ),
        Figure(
            say("check.figure.missed"),
            say.spell(counts.fn, "count"),
            say("check.figure.per_month", count=value["misses_per_month"]) if timed else "",
        ),
        Figure(
            say("check.figure.false_alarms"),
            say.spell(counts.fp, "count"),
            say(
                f"check.figure.alerts{'_per_day' * timed}",
                alerts=counts.flagged,
                daily=value.get("alerts_per_day"),
            ),
        ),
    ]
    if "cost" in value:
        at_stake = result.baselines["always_negative"]["cost"]
        best = min(("always_negative", "always_positive"), key=lambda name: result.baselines[name]["cost"])
        saved = result.baselines[best]["cost"] - value["cost"]
        items += [
            Figure(
                say("check.figure.money_caught"),
                say.spell(at_stake - value["money_missed"], "money"),
                say("check.figure.money_missed", money=value["money_missed"]),
            ),
            Figure(
                say("check.figure.cost"),
                say.spell(value["cost"], "money"),
                say(f"check.figure.{'saves' if saved >= 0 else 'loses'}", money=abs(saved), baseline=best),
            ),
        ]
    return Figures(items)


def _baselines(result: CheckResult, say: Translator) -> TableBlock:
    names = ["recall", "precision", "cost" if "cost" in result.metrics else "f1", "accuracy"]
    if result.threshold is not None:
        names.insert(2, ranking_metrics(result)[0])
    contenders = {"model": {name: result.metrics[name].value for name in names}, **result.baselines}
    rows: list[list[str | Cell]] = [
        [say(f"check.baseline.{who}"), *(cell(values[name], spelling_of(name), say) for name in names)]
        for who, values in contenders.items()
    ]
    short = {"average_precision": say("metric.short.average_precision")}
    header = [say("check.baseline.column"), *(short.get(name) or metric_name(name, say) for name in names)]
    return TableBlock("baselines", header, rows, strong=[0])


def ranking_metrics(result: CheckResult) -> list[str]:
    """Under 5% positives ROC-AUC looks good too easily, so average precision leads."""
    is_rare = result.counts.positives < 0.05 * result.counts.total
    return ["average_precision", "roc_auc"] if is_rare else ["roc_auc", "average_precision"]
