"""Every metric that a policy can name, on every design.

Each line lies at the truth, so a requirement that is met is wrongly met. Power is the share of samples that
would meet a line 3.5 of the value's standard deviations inside the truth; a test that knew them has 97%.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._worlds import DESIGNS, MODELS, World
from cutline.evaluate.decision import decide
from cutline.io.arguments import roles_of
from cutline.io.binary import load
from cutline.io.policy import policy_of
from cutline.io.roles import Reading
from cutline.stats.metrics import AMONG_TOP, METRICS, OF_FLAGGED, OF_PASSED, TWO_SIDED, find_metric
from cutline.tasks.operating import Decision

# A metric that is added to the table is simulated from then on, and fails here until `World.truth` has it.
NAMES = [*METRICS, *(f"{name}@{size}" for name in AMONG_TOP for size in ("200", "1%", "2%"))]
NAMES += ["net_benefit@10%", "partial_auc@1%"]
OF_ONE_SAMPLE = [name for name in NAMES if find_metric(name).needs != "reference"]
BAND, MARGIN, RECALL = 0.065, 3.5, 0.75
CORE = (
    "independent rows",
    "low scores labelled 1 in 20",
    "a day effect",
    "entities, errors together",
    "lognormal amounts, blind to the top",
    "coarse scores",
)


def worlds(
    designs: Sequence[str] = tuple(DESIGNS), models: Sequence[str] = tuple(MODELS)
) -> Iterator[tuple[str, World]]:
    for design in designs:
        for model in models:
            yield f"{design}, {model} model", World(**DESIGNS[design], **MODELS[model])


def sign(name: str) -> int:
    return 1 if find_metric(name).higher_is_better else -1


def sides(name: str) -> list[str]:
    """As a policy requires it."""
    return [f"min_{name}", f"max_{name}"] if name in TWO_SIDED else [name]


def lines(world: World, threshold: float, names: Sequence[str] = OF_ONE_SAMPLE) -> dict[str, float]:
    truth = {name: float(np.clip(world.at(threshold, name), *find_metric(name).range)) for name in names}
    return {side: line for name, line in truth.items() for side in sides(name)}


def as_probabilities(world: World, table: dict) -> dict:
    return table | {"score": world.probability(table["score"])}


def rates(title: str, scope: str | None, outcomes: Sequence) -> Iterator[Cell]:
    judgements = list(chain.from_iterable(outcomes))
    for metric, name in ((one, side) for one in NAMES for side in sides(one)):
        own = [one for one in judgements if one.metric == metric and not one.implied_by]
        own = [one for one in own if one.higher_is_better == (sign(name) > 0)]
        own = [one for one in own if (name, one.green) != ("savings", 0)]  # the implied line, under stress
        own = [one for one in own if (one.scope[-1]["kind"] if one.scope else None) == scope]
        if not own:
            continue
        values, worst = np.array(
            [(one.value, one.low if one.higher_is_better else one.high) for one in own]
        ).T
        for status, words in (("met", "wrongly met"), ("ruled_out", "wrongly ruled out")):
            yield Cell(
                f"{title}: {name} {words}", np.mean([one.status == status for one in own]), at_most=BAND
            )
        power = np.mean(sign(name) * (worst - own[0].green) >= -MARGIN * np.nanstd(values))
        yield Cell(f"{title}: {name} power", power)


def decided(
    world: World, table: dict, threshold: float | None = None, validation: dict | None = None, **policy
) -> Decision:
    """The part of `check` that judges. Its findings can only turn a green yellow, and are slow."""
    options = world.options(table, **policy)
    rules = policy_of(options)
    if any(find_metric(name).needs in ("probabilities", "risk") for name in rules.metrics):
        table, threshold = as_probabilities(world, table), float(world.probability(threshold))
    roles = roles_of(options, rules, label="label", score="score")
    source, earlier = (one and load(one, roles, Reading()) for one in (table, validation))
    return decide(source, rules, threshold=threshold, validation=earlier)


def settled(
    runs: int, trial: Callable[[np.random.Generator], Any], summary: Callable[[list], Iterator[Cell]]
) -> list[Cell]:
    """Among so many cells some miss by chance, so a study that misses goes on, up to five times as long."""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(5):
        outcomes += [trial(rng) for _ in range(runs)]
        if all(cell.holds for cell in summary(outcomes)):
            break
    return list(summary(outcomes))


def overall(world: World, threshold: float, rng: np.random.Generator) -> Sequence:
    return decided(world, world.sample(rng), threshold, require=lines(world, threshold)).judgements


def grouped(world: World, threshold: float, rng: np.random.Generator) -> Sequence:
    """Two groups that do not differ."""
    each = {"group": lines(world.halved, threshold)}
    return decided(world, world.sample(rng), threshold, require_each=each).judgements


def drifted(world: World, threshold: float, rng: np.random.Generator) -> Sequence:
    table, earlier = world.sample(rng), world.earlier(rng)
    return decided(world, table, threshold, earlier, require=lines(world, threshold, ["psi"])).judgements


def stressed(world: World, threshold: float, rng: np.random.Generator) -> Sequence:
    """A third of the positives score 1 lower."""
    table, changed = world.sample(rng), _evading(world, 1).sample(rng)
    stress = {name: column[changed["label"]] for name, column in changed.items()}
    required = lines(_evading(world, 1 / 3), threshold)
    options = world.options(table, require=required, stress={"required": True, "share": 1 / 3})
    table, stress, threshold = (
        as_probabilities(world, table),
        as_probabilities(world, stress),
        float(world.probability(threshold)),
    )
    return cutline.check(table, threshold=threshold, stress=stress, **options).requirements


@cache
def _evading(world: World, share: float) -> World:
    return replace(world, evading=share)


def given_threshold(
    runs: int, trial: Callable = overall, scope: str | None = None, **chosen
) -> Iterator[Cell]:
    for title, world in worlds(**chosen):
        once = partial(trial, world, world.threshold_at("recall", RECALL))
        yield from settled(runs, once, partial(rates, f"{title}, {trial.__name__}", scope))


def picked_threshold(
    runs: int, designs: Sequence[str] = CORE, names: Sequence[str] = NAMES, **chosen
) -> Iterator[Cell]:
    """A line that moves one way lies at a recall of 75%, and one that peaks lies at its peak."""
    for title, world in worlds(designs, **chosen):
        for name in names:
            if (metric := METRICS[name]).best_at == "any" or metric.needs == "risk":
                continue
            line = lines(world, world.threshold_at("recall", RECALL))[name]
            if metric.best_at == "between" and name not in (*OF_FLAGGED, *OF_PASSED):
                line = float(sign(name) * np.nanmax(sign(name) * world.truth[name]))

            def trial(rng, world=world, name=name, line=line):
                decision = decided(world, world.sample(rng), require={name: line})
                is_met = decision.judgements[0].status == "met"
                return is_met and sign(name) * (world.at(decision.threshold, name) - line) < 0

            cell = partial(Cell, f"{title}, threshold picked: {name} wrongly met", at_most=BAND)
            yield from settled(runs, trial, lambda wrong, cell=cell: [cell(np.mean(wrong))])


def cells(runs: int) -> Iterator[Cell]:
    runs //= 4  # each sample answers for all the metrics, and `settled` adds more
    yield from given_threshold(runs)
    yield from given_threshold(runs // 2, drifted, models=["strong"])
    yield from given_threshold(runs // 2, grouped, "value", designs=CORE)
    yield from given_threshold(runs // 3, stressed, "stress", designs=CORE)
    yield from picked_threshold(runs // 5)
