"""Picks the top score under which a model of several classes abstains."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutline.evaluate.gate import alpha_of
from cutline.evaluate.threshold.certify import CandidateTests
from cutline.evaluate.threshold.search import preference_among, qualifying, resized
from cutline.io.dataset import Dataset
from cutline.schema.check import Selection
from cutline.schema.policy import Policy
from cutline.stats.additive import NamedSummaries
from cutline.stats.arrays import Floats
from cutline.stats.rows import ClassCases
from cutline.tasks.abstaining import COVERAGE, AbstainingTask, top_scores
from cutline.tasks.binary import BinaryTask
from cutline.tasks.measurement import Measurement
from cutline.tasks.multiclass import MOST_CELLS, ClassEvidence
from cutline.tasks.parity import MeasuredParity
from cutline.tasks.requirements import Requirement

STEPS = 40  # from the least coverage that is allowed to all rows; each takes a confusion matrix of its own
FIRST_SHARE = 0.5  # of the error rate. The rest lets the sequence start again where more rows are decided


@dataclass(frozen=True)
class AbstentionPick:
    threshold: float
    selection: Selection
    # For each stated requirement, where the same rows picked: its level, and whether it was certified.
    searched: Sequence[tuple[float, bool]] = ()


def pick_abstention(
    task: AbstainingTask, dataset: Dataset[ClassCases], whole: ClassEvidence, growth: float | None = None
) -> AbstentionPick:
    """The most coverage at which the requirements are shown or, if coverage is the only one, the least.

    `whole` is of all the rows. `growth` is the main file's size over theirs, where they are validation data.
    """
    policy, thresholds = task.policy, _thresholds(dataset, task.policy)
    needs = [resized(need, growth) for need in task.requirements(whole) if not need.implied_by]
    seen = np.array(list(_at_each(task, dataset, whole, needs, thresholds)))
    tested = [_tests(need, seen[:, place], policy) for place, need in enumerate(needs)]
    levels = np.full((len(needs), len(thresholds)), policy.alpha)
    if alpha_of(policy) and growth is None:
        start = int(np.argmax(np.all([one.passes for one in tested if one.need.metric is COVERAGE], axis=0)))
        for place, one in enumerate(tested):
            if one.need.metric is not COVERAGE:
                levels[place] = _fallback_levels(one.p_missed, start, policy.alpha)
                tested[place] = replace(one, passes=one.passes & (one.p_missed <= levels[place]))
    allowed, basis, chance = qualifying(tested, policy, growth, np.ones(len(thresholds), np.bool_))
    depth = np.arange(len(thresholds)) * (-1 if all(need.metric is COVERAGE for need in needs) else 1)
    preference = depth if basis == "qualified" else preference_among(tested, basis, chance)
    choice = np.lexsort((-depth, -preference, ~allowed))[0]
    objective = "coverage" if basis == "qualified" and depth[-1] > 0 else None
    if chance is not None:
        selection = Selection("validation", basis, objective, chance_of_passing=float(chance[choice]))
        return AbstentionPick(thresholds[choice], selection)
    searched = [
        (level, bool(one.passes[choice])) for level, one in zip(levels[:, choice], tested, strict=True)
    ]
    return AbstentionPick(thresholds[choice], Selection("same_data", basis, objective), searched)


def _thresholds(dataset: Dataset[ClassCases], policy: Policy) -> list[float]:
    """Highest first, in even steps of coverage. No label has a say in them."""
    scores = BinaryTask(Policy(), charted=False).gather(dataset.map_cases(top_scores))
    least = policy.require["coverage"].green if "coverage" in policy.require else 0
    wanted = np.linspace(max(least, 1 / STEPS), 1, STEPS + 1) * scores.ranking.positives
    places = np.unique(np.searchsorted(scores.ranking.tp[:-1], wanted))
    return [scores.threshold(index) for index in scores.candidates[places]]


def _at_each(
    task: AbstainingTask,
    dataset: Dataset[ClassCases],
    whole: ClassEvidence,
    needs: Sequence[Requirement[Any]],
    thresholds: Sequence[float],
) -> Iterator[list[tuple[float, float, bool]]]:
    """One pass counts at as many thresholds as memory allows, and one more measures their design."""
    summary, columns = whole.summary, task.policy.judged_columns
    if not any(getattr(need.components[0].metric, "needs", None) == "scores" for need in needs):
        summary = replace(summary, scores={})  # so that no ranking is counted
    most = max(MOST_CELLS // (whole.sums.matrix.sums.size * (1 + len(whole.by_value))), 1)
    for first in range(0, len(thresholds), most):
        tasks = [replace(task, abstain_below=one) for one in thresholds[first : first + most]]
        found = dataset.aggregate(
            lambda batch, tasks=tasks: NamedSummaries(  # type: ignore[misc]
                {place: one.summed(summary, batch.cases, columns) for place, one in enumerate(tasks)}
            )
        )
        measured = []
        for place, one in enumerate(tasks):
            own = found.parts[place].parts
            evidence = one.evidence(summary, own["sums"], sampling=whole.sampling, by_value=own["by_value"])
            measured.append(one.measure_all(evidence, needs))
        for own in measured:
            yield [_seen(need, one, task.policy) for need, one in zip(needs, own, strict=True)]


def _seen(
    need: Requirement[Any], measured: Measurement | MeasuredParity, policy: Policy
) -> tuple[float, float, bool]:
    """Its value, the p-value of its being missed, and whether it is red."""
    if not math.isfinite(value := measured.value):
        return math.nan, 1.0, False
    distribution = measured.distribution
    return value, float(need.p_missed(distribution)), bool(need.fails(value, distribution, alpha_of(policy)))


def _tests(need: Requirement[Any], seen: Floats, policy: Policy) -> CandidateTests:
    value, p_missed, fails = seen.T
    passes = need.reaches(value, need.limits.green) & (p_missed <= (alpha_of(policy) or 1))
    return CandidateTests(need, value, p_missed, fails > 0, policy.alpha, passes)


def _fallback_levels(p_values: Floats, start: int, alpha: float) -> Floats:
    """The fallback procedure (Wiens 2003, Pharmaceutical Statistics), a fixed-sequence Bonferroni test.

    Each threshold has a share of `alpha`, and one that passes hands its level on to the next.
    """
    levels = np.full(len(p_values), (1 - FIRST_SHARE) * alpha / len(p_values))
    levels[start] += FIRST_SHARE * alpha
    for step in range(1, len(levels)):
        if p_values[step - 1] <= levels[step - 1]:
            levels[step] += levels[step - 1]
    return levels
