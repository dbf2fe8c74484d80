"""How a threshold came to be chosen, in words."""

from collections.abc import Mapping

from cutline.language.catalog import Translator
from cutline.render.pages.parts.figures import metric_words, spelling_of
from cutline.schema.check import Selection
from cutline.schema.policy import Policy
from cutline.stats.distributions import Estimate


def threshold_story(
    threshold: float, selection: Selection, metrics: Mapping[str, Estimate], policy: Policy, say: Translator
) -> list[str]:
    objective = selection.objective
    origin: str = "break_even" if objective and not selection.basis else selection.origin
    origin = origin if selection.set_aside is None else "set_aside"
    story = [say(f"check.threshold.origin.{origin}", threshold=threshold, set_aside=selection.set_aside)]
    metric = metric_words(objective, say, policy.beta) if objective else ""
    if selection.basis:
        basis = "best_qualified" if selection.basis == "qualified" and objective else selection.basis
        story.append(say(f"check.threshold.basis.{basis}", metric=metric))
    if selection.chance_of_passing is not None:
        chance = min(max(round(selection.chance_of_passing, 2), 0.01), 0.99)
        story.append(say("check.threshold.headroom", chance=chance))
    if objective and selection.corrected is not None:
        seen, expected = (
            say.spell(one, spelling_of(objective)) for one in (metrics[objective].value, selection.corrected)
        )
        story.append(say("check.threshold.corrected", metric=metric, seen=seen, expected=expected))
    return story
