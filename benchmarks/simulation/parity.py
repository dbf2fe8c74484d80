"""The verdicts of `[parity]` under each design, at a given threshold, after a search and in `monitor`.

All rows are synthetic. The groups are alike, but for a share of one group's rows whose scores are pushed far
out. So the true ratio is the same at every threshold, which is the hardest case for a search.
"""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell
from cutline.evaluate.decision import decide
from cutline.io.binary import load
from cutline.io.roles import Reading, Roles
from cutline.schema.policy import Limits, Policy

DESIGNS = ("independent", "weights", "entities", "shared days", "opposed days")
LINE, THRESHOLD, FAR = 0.8, 1.0, 100
ENTITY_ROWS = 8
PUSH = {"approval_rate": FAR, "recall": -FAR}  # the direction that lowers each rate


def sample(rng, metric, ratio, design="independent", groups=2, rows=1000, days=28):
    """`rows` are those of each group, and a fifth of them are positive. `ratio` may differ by day."""
    group = np.arange(groups * rows) // rows
    y, shared, chance = rng.random(len(group)) < 0.2, 0.0, rng.random(len(group))
    day, roles = rng.integers(0, days, len(group)), {}
    if design == "entities":
        roles["entity"] = entity = np.arange(len(group)) // ENTITY_ROWS
        shared, chance = rng.normal(0, 0.7, len(group))[entity], chance[entity]
    elif design.endswith("days"):
        roles["time"] = np.datetime64("2026-01-05") + day
        shared = rng.normal(0, 0.4, days)[day]
        shared *= np.where(group % 2, -1, 1) if design == "opposed days" else 1
    is_pushed = (group == 0) & (chance >= np.broadcast_to(ratio, days)[day])
    score = 2 * y + shared + rng.normal(size=len(group)) + PUSH[metric] * is_pushed
    columns = {"label": y, "score": score, **roles}
    if design == "weights":  # low scores are sampled a quarter as often
        weight = np.where(score < 0.5, 4.0, 1.0)
        kept = rng.random(len(group)) < 1 / weight
        return group[kept], {role: one[kept] for role, one in (columns | {"weight": weight}).items()}
    return group, columns


def status(drawn, metric, threshold=THRESHOLD, red=None):
    """A threshold beyond the pushed scores makes the groups equal, so a green there is right."""
    group, columns = drawn
    rows = load({"group": group}, Roles(**columns, by=("group",)), Reading())
    decision = decide(rows, Policy(parity={"group": {metric: Limits(LINE, red)}}), threshold=threshold)
    return decision.judgements[0].status if abs(decision.threshold) < FAR / 2 else "equal"


def share(runs, wanted, metric, ratio, *, threshold=THRESHOLD, red=None, **world):
    rng = np.random.default_rng(0)
    found = [status(sample(rng, metric, ratio, **world), metric, threshold, red) for _ in range(runs)]
    return float(np.isin(found, wanted).mean())


def gate_cells(runs, designs=DESIGNS):
    reds = ["ruled_out", "past_red_line"]
    for design in designs:
        for metric in PUSH:
            name, world = f"{metric}, {design}", {"design": design}
            yield Cell(f"{name}: green at the line", share(runs, "met", metric, LINE, **world), at_most=0.065)
            yield Cell(f"{name}: red at the line", share(runs, reds, metric, LINE, **world), at_most=0.065)
            yield Cell(f"{name}: green between equals", share(runs // 4, "met", metric, 1, **world))
            yield Cell(f"{name}: red at a ratio of 0.6", share(runs // 4, reds, metric, 0.6, **world))


def many_group_cells(runs):
    """Each group has about 20 positives, so that the observed ratio is often past the red line."""
    reds = ["ruled_out", "past_red_line"]
    for groups in (2, 10):
        for ratio, told in ((1, "equal groups"), (LINE, "groups, one at the line")):
            found = share(runs, reds, "recall", ratio, red=0.75, groups=groups, rows=100)
            yield Cell(f"recall, {groups} small {told}: red", found, at_most=0.065)
    yield Cell(
        "recall, 10 groups: green at the line", share(runs, "met", "recall", LINE, groups=10), at_most=0.065
    )
    yield Cell("recall, 10 groups: green between equals", share(runs // 4, "met", "recall", 1, groups=10))
    yield Cell("recall, 10 groups: red at a ratio of 0.6", share(runs // 4, reds, "recall", 0.6, groups=10))


def search_cells(runs):
    for metric in PUSH:
        found = share(runs, "met", metric, LINE, threshold=None)
        yield Cell(f"{metric}, searched: green at the line", found, at_most=0.065)
        yield Cell(
            f"{metric}, searched: green between equals", share(runs // 4, "met", metric, 1, threshold=None)
        )


def monitor_cells(runs):
    """Each week has 500 rows of each group."""
    rng, policy = np.random.default_rng(1), {"parity": {"group": {"approval_rate": LINE}}}

    def drawn(ratio, weeks):
        group, columns = sample(rng, "approval_rate", ratio, "shared days", rows=500 * weeks, days=7 * weeks)
        return {"group": group, **columns}

    def standing(ratio, weeks):
        roles = {role: role for role in ("label", "score", "time")}
        saved = cutline.check(drawn(LINE, 4), **roles, threshold=THRESHOLD, policy=policy)
        return next(one for one in cutline.monitor(saved, drawn(ratio, weeks)).standings if one.scope)

    reds = [bool(standing(LINE, 52).red_periods) for _ in range(runs)]
    yield Cell("monitor, shared days: red in a year at the line", float(np.mean(reds)), at_most=0.065)
    caught = [standing(np.repeat([LINE, 0.5], [56, 14]), 10).state == "broken" for _ in range(runs)]
    yield Cell("monitor, shared days: red within two weeks of a ratio of 0.5", float(np.mean(caught)))


def cells(runs: int) -> Iterator[Cell]:
    yield from gate_cells(runs)
    yield from many_group_cells(runs)
    yield from search_cells(runs // 2)
    yield from monitor_cells(min(runs // 10, 200))
