"""Picks the two thresholds of `[block]` together, and certifies them together.

A requirement on one edge is tested along that edge, as it is for a single threshold. With two edges to move,
two requirements can bind at once, so each gets half of the error rate, by Bonferroni's rule. The treatment of
those that both edges bear on is our own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from cutline.errors import InputError
from cutline.evaluate.gate import judge_measured
from cutline.evaluate.threshold.certify import CandidateTests, corrected, plain_tests, tests_at
from cutline.evaluate.threshold.search import (
    Needs,
    Pick,
    grid_of,
    movable_among,
    objective_of,
    preference_among,
    qualifying,
    resized,
    sets_aim,
    useful_candidates,
)
from cutline.schema.check import Basis
from cutline.schema.result import Judgement
from cutline.stats.arrays import Bools, Floats, Ints
from cutline.stats.metrics import Metric
from cutline.tasks.binary import BinaryEvidence
from cutline.tasks.block import BlockTask, has_both_edges
from cutline.tasks.requirements import Requirement

NOTHING = 0  # the cut at infinity, which blocks no row
BINDING = 2  # requirements can hold a pair in place, one for each edge
MOST_TESTED, MOST_MEASURED = 60, 30  # stretches of each edge; the work grows with their square
MOST_VALUED = 120  # likewise, where only values are needed and no tests
# With entities or days each round takes a pass. The first refine the grid, and the rest measure the pick.
MOST_REFINED, MOST_PASSES = 2, 8


@dataclass(frozen=True)
class _Pairs:
    """Every pair of some review cuts and block cuts in which blocking starts no lower than reviewing."""

    review: Ints
    block: Ints
    across: Ints  # each pair's place in `review`
    down: Ints  # and in `block`

    @staticmethod
    def of(review: Ints, block: Ints) -> "_Pairs":
        down, across = np.nonzero(block[:, None] <= review)
        return _Pairs(review, block, across, down)

    @property
    def edges(self) -> tuple[Ints, Ints]:
        return self.review[self.across], self.block[self.down]


def block_threshold_at(evidence: BinaryEvidence, index: int) -> float:
    return math.inf if index == NOTHING else evidence.threshold(index)


def pick_pair(evidence: BinaryEvidence, growth: float | None = None) -> Pick:
    """`evidence` has a cut at infinity. `growth` is as for `pick_threshold`."""
    task, policy = BlockTask(evidence.policy), evidence.policy
    if not (policy.cost.given or task.block.require):
        raise InputError("block.error.no_goal")
    needs = task.judgeable(evidence)
    movable = movable_among(evidence, [resized(need, growth) for need in needs])
    objective = objective_of(evidence, any(sets_aim(need) for need in movable if not need.part))
    goals = [name for name in dict.fromkeys((objective, "cost" if policy.cost.given else None)) if name]
    cuts = evidence.candidates, np.append(NOTHING, evidence.candidates)
    # Each edge's merit with the other out of the way, so that the grid holds the unconstrained optimum.
    alone = (cuts[0], np.full_like(cuts[0], NOTHING)), (np.full_like(cuts[1], cuts[0][-1]), cuts[1])
    merits = [_merit(evidence, goals[0], edges) if goals else np.zeros(len(edges[0])) for edges in alone]
    most, is_useful = MOST_MEASURED if evidence.sampling else MOST_TESTED, useful_candidates(evidence)
    places, pilots = [grid_of(one, most) for one in merits], list[BlockTask]()
    for rounds in count(1):
        pairs = _Pairs.of(cuts[0][places[0]], cuts[1][places[1]])
        tested = _tests(evidence, movable, pairs, pilots, is_shared=growth is None)
        useful = is_useful[places[0]][pairs.across]
        if task.block.require:
            useful &= np.append(True, is_useful)[places[1]][pairs.down]
        pick, choice = _choose(evidence, tested, pairs, goals, growth, useful)
        closer, picked = places, _task_at(evidence, pick.index, int(pairs.edges[1][choice]))
        if not evidence.sampling or rounds <= MOST_REFINED:
            chosen = pairs.across[choice], pairs.down[choice]
            closer = [_around(*one, most) for one in zip(places, chosen, merits, strict=True)]
        if rounds == 1 and goals and pick.basis == "qualified" and len(places[0]) < len(cuts[0]):
            rival = _best_alike(
                evidence, tested, goals[0], cuts, [grid_of(one, MOST_VALUED) for one in merits]
            )
            near = [int(np.searchsorted(*pair)) for pair in zip(places, rival, strict=True)]
            for edge, one in enumerate(zip(places, near, merits, strict=True)):
                closer[edge] = np.union1d(closer[edge], [*_around(*one, most), rival[edge]])
        is_measured = not evidence.sampling or picked in pilots or rounds >= MOST_PASSES
        if is_measured and sum(map(len, closer)) == sum(map(len, places)):
            break
        # Pilots from coarser grids may lie far from the pick, so they are dropped.
        places = closer
        pilots = [*(pilots if rounds > MOST_REFINED else []), picked] if evidence.sampling else []
    pick = replace(pick, objective=objective if pick.basis in ("optimum", "qualified") else None)
    return pick if growth else replace(pick, judgements=_judgements(picked, evidence, needs, tested, choice))


def judge_searched_pair(task: BlockTask, evidence: BinaryEvidence) -> list[Judgement]:
    """At one pair, as sternly as if a search of these rows had led to it."""
    needs, pairs = task.judgeable(evidence), _Pairs.of(*np.array(task.edges(evidence))[:, None])
    tested = _tests(evidence, movable_among(evidence, needs), pairs, [task], is_shared=True)
    return _judgements(task, evidence, needs, tested, 0)


def _task_at(evidence: BinaryEvidence, review: int, block: int) -> BlockTask:
    return BlockTask(
        evidence.policy, evidence.threshold(review), block_threshold=block_threshold_at(evidence, block)
    )


def _around(places: Ints, chosen: int, merits: Floats, most: int) -> Ints:
    start, stop = places[max(chosen - 1, 0)], places[min(chosen + 1, len(places) - 1)] + 1
    return np.union1d(places, start + grid_of(merits[start:stop], most))


def _best_alike(
    evidence: BinaryEvidence,
    tested: list[CandidateTests],
    goal: str,
    cuts: Sequence[Ints],
    places: Sequence[Ints],
) -> tuple[int, int]:
    """The places of the best pair whose values are no worse than some that passed.

    Along the limit of capacity, one edge can make up for the other far from where a coarse grid is best.
    """
    pairs, task = _Pairs.of(cuts[0][places[0]], cuts[1][places[1]]), BlockTask(evidence.policy)
    merit, measure = _merit(evidence, goal, pairs.edges), partial(task.measure, edges=pairs.edges)
    for one in tested:
        if not one.need.implied_by:
            lead = one.need.lead(evidence.measure_need(one.need, measure).value, 0)
            merit[~(lead >= one.need.lead(one.value[one.passes], 0).min(initial=np.inf))] = -np.inf
    best = merit.argmax()
    return places[0][pairs.across[best]], places[1][pairs.down[best]]


def _merit(evidence: BinaryEvidence, name: str, edges: tuple[Ints, Ints]) -> Floats:
    """The metric, turned so that more is better and undefined is worst."""
    task = BlockTask(evidence.policy)
    measured = task.measure(evidence, task.quantity(name), edges)
    value = measured.value if measured.metric.higher_is_better else -measured.value
    return np.where(np.isnan(value), -np.inf, value)


def _tests(
    evidence: BinaryEvidence, needs: Needs, pairs: _Pairs, pilots: Sequence[BlockTask], *, is_shared: bool
) -> list[CandidateTests]:
    """Of each requirement at each pair. One on both edges must pass with every pilot pair's design effect."""
    if is_shared:
        evidence = replace(
            evidence, policy=replace(evidence.policy, confidence=1 - evidence.policy.alpha / BINDING)
        )
    of_both = [need for need in needs if has_both_edges(need)]
    own_pairs = [one for pilot in pilots for one in pilot.measure_all(evidence, of_both)]
    found: dict[int, CandidateTests] = {}
    for is_blocked, cuts, place in ((False, pairs.review, pairs.across), (True, pairs.block, pairs.down)):
        own = [need for need in needs if bool(need.part) == is_blocked and not has_both_edges(need)]
        found |= {id(one.need): one[place] for one in tests_at(evidence, own, cuts)}
    for measured in own_pairs:  # so that the design is measured at the pilots, and only read for the others
        _ = measured.distribution
    found |= {id(need): _of_both_edges(evidence, need, pairs, pilots) for need in of_both}
    return [found[id(need)] for need in needs]


def _of_both_edges(
    evidence: BinaryEvidence, need: Requirement[Metric], pairs: _Pairs, pilots: Sequence[BlockTask]
) -> CandidateTests:
    policy, rows = evidence.policy, evidence if pilots else replace(evidence, sampling=None)
    each = []
    for task in pilots or [BlockTask(policy)]:
        measured = rows.measure_need(need, partial(task.measure, edges=pairs.edges))
        each.append(plain_tests(need, measured, policy))
    p_missed, passes = np.max([one.p_missed for one in each], 0), np.all([one.passes for one in each], 0)
    tests = replace(each[-1], p_missed=p_missed, passes=passes)
    if policy.evidence == "observed" or need.metric.best_at != "between":
        return tests
    tests = corrected(tests, evidence, None)  # for the search along the review edge
    if need.name != "precision":
        return tests
    # Blocking takes the surest rows out of review, so along that edge the test is a fixed sequence.
    table = np.ones((len(pairs.block), len(pairs.review)), np.bool_)
    table[pairs.down, pairs.across] = tests.passes
    return replace(tests, passes=np.logical_and.accumulate(table)[pairs.down, pairs.across])


def _choose(
    evidence: BinaryEvidence,
    tested: list[CandidateTests],
    pairs: _Pairs,
    goals: Sequence[str],
    growth: float | None,
    is_useful: Bools,
) -> tuple[Pick, int]:
    """Where no goal decides, the requirements of `[block]` set its edge, and then the others set theirs."""
    keys = [_merit(evidence, name, pairs.edges) for name in goals]
    basis: Basis
    if not (stated := [one for one in tested if not one.need.implied_by]):
        allowed, basis, chance = np.ones_like(is_useful), "optimum", None
    else:
        allowed, basis, chance = qualifying(tested, evidence.policy, growth, is_useful)
    if basis == "qualified":
        for is_blocked, depth in ((True, pairs.down), (False, pairs.across)):
            if own := [one for one in stated if bool(one.need.part) == is_blocked and sets_aim(one.need)]:
                keys.append(preference_among(own, basis, chance, depth))
    elif basis != "optimum":
        keys[:0] = preference_among(tested, basis, chance), np.sum([one.passes for one in tested], axis=0)
    choice = int(np.lexsort((*(-key for key in keys[::-1]), ~allowed))[0])
    review, block = (int(one[choice]) for one in pairs.edges)
    pick = Pick(review, basis, chance=None if chance is None else float(chance[choice]), block_index=block)
    return pick, choice


def _judgements(
    task: BlockTask, evidence: BinaryEvidence, needs: Needs, tested: list[CandidateTests], choice: int
) -> list[Judgement]:
    searched = {id(one.need): (one.level, bool(one.passes[choice])) for one in tested}
    return [
        judge_measured(need, one, task.policy, task.size(evidence), *searched.get(id(need), (None, True)))
        for need, one in zip(needs, task.measure_all(evidence, needs), strict=True)
    ]
