"""The expected-loss rule, written out for whoever has to implement it."""

from cutline.language.catalog import Translator
from cutline.render.blocks import Block, Facts, Section, TableBlock, Text
from cutline.render.pages.parts.figures import cell
from cutline.schema.check import CheckResult

_PLACES = {"linear": "{score}", "log": "ln({score})", "logit": "ln({score} / (1 - {score}))"}


def rule_section(result: CheckResult, say: Translator) -> list[Block]:
    calibrator, costs, columns = result.calibrator, result.policy.cost, result.data.columns
    if result.rule == "score" or calibrator is None:
        return []
    alarm, miss = (
        columns.get(role) or (cost if isinstance(cost, str) else say.spell(cost, "exact"))
        for role, cost in (("fp_cost", costs.false_positive), ("fn_cost", costs.false_negative))
    )
    is_net = "fp_cost" in columns or isinstance(costs.false_positive, str)
    steps = [
        "x = " + _PLACES[calibrator.scale].format(score=columns.get("score", "score")),
        say("check.rule.interpolate"),
        "p = 1 / (1 + exp(-z))",
        say("check.rule.loss", formula=f"p × ({miss} + {alarm})" + f" - {alarm}" * is_net),
        say("check.rule.flag", threshold=result.threshold),
    ]
    knots = zip(calibrator.knots, calibrator.log_odds, strict=True)
    blocks: list[Block] = [
        Text(say("check.rule.about")),
        Facts([(str(number), step) for number, step in enumerate(steps, 1)]),
        TableBlock(
            "calibrator", ["x", "z"], [[cell(value, "exact", say) for value in knot] for knot in knots]
        ),
        Text(say("check.rule.even", even="0" if is_net else alarm), quiet=True),
    ]
    return [Section(say("check.rule.title"), blocks)]
