"""Two thresholds, and abstaining."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell
from cutline.evaluate.decision import decide
from cutline.io.binary import load
from cutline.io.policy import policy_of
from cutline.io.roles import Reading, Roles

ROWS, DAYS = 4000, 28
SCORES = np.linspace(1, 0, 20_001)[1:].round(5)  # equally likely, so the top tenth is a tenth of the rows
TOP = 1 - SCORES
# The chance of a positive at each score.
POPULATIONS = {
    "smooth": special.expit(-2.2 * special.ndtri(TOP - 2.5e-5) - 3.2),
    # Blocking and reviewing each have a stretch whose precision is just under its line.
    "level": np.select([TOP <= 0.06, TOP <= 0.3], [0.799, 0.199], 0.005),
    "sure, then level": np.select([TOP <= 0.04, TOP <= 0.3], [0.99, 0.199], 0.005),
    "useless": np.full(len(SCORES), 0.1),
}
# Blocking is nearly free and reviewing dear, so cost drives both edges against their lines.
PRESSING = {"cost": {"false_positive": 4, "false_negative": 10}, "block": {"false_positive": 1}}
# Here cost asks for more reviews than the lines allow.
GREEDY = {"cost": {"false_positive": 1, "false_negative": 7}, "block": {"false_positive": 3}}


def independent(rng, chance):
    place = rng.integers(len(SCORES), size=ROWS)
    return {"label": rng.random(ROWS) < chance[place], "score": SCORES[place]}


def dated(rng, chance):
    return independent(rng, chance) | {"time": np.datetime64("2026-01-05") + rng.integers(DAYS, size=ROWS)}


def clustered(rng, chance):
    """An entity's rows mostly repeat its score and label. Days differ in their scores and in their labels."""
    day = rng.integers(DAYS, size=ROWS // 2)
    # Each day shifts two normal variables whose laws over all days stay standard.
    score, luck = (
        special.ndtr(np.sqrt(0.99) * rng.normal(size=len(day)) + 0.1 * rng.normal(size=DAYS)[day])
        for _ in range(2)
    )
    entity = rng.integers(len(day), size=ROWS)
    is_fresh = rng.random(ROWS) < 0.2
    score, luck = (np.where(is_fresh, rng.random(ROWS), one[entity]) for one in (score, luck))
    place = (score * len(SCORES)).astype(int)
    time = np.datetime64("2026-01-05") + day[entity]
    return {"label": luck < chance[place], "score": SCORES[place], "entity": entity, "time": time}


def truth(chance: np.ndarray, policy: dict, review: float, block: float) -> dict[str, float]:
    """Written out apart from cutline's own formulas."""
    blocked, flagged = block <= SCORES, review <= SCORES
    band = flagged & ~blocked
    found = {
        "recall": chance[flagged].sum() / chance.sum(),
        "precision": chance[band].mean() if band.any() else 0,
        "alerts_per_day": band.mean() * ROWS / DAYS,
        "blocked precision": chance[blocked].mean() if blocked.any() else 0,
    }
    if costs := policy.get("cost"):
        allow, check = costs["false_negative"] * chance, costs["false_positive"] * (1 - chance)
        cost = np.select([blocked, band], [policy["block"]["false_positive"] * (1 - chance), check], allow)
        found["savings"] = 1 - cost.sum() / min(allow.sum(), check.sum())
    return found


def verdicts(population: str, policy: dict, runs: int, design: Callable, validated=False) -> dict:
    """The shares of runs that are green, and green although a requirement is truly missed."""
    rng, chance, outcomes = np.random.default_rng(0), POPULATIONS[population], []
    lines = policy.get("require", {}) | {"savings": 1e-9} if "cost" in policy else policy.get("require", {})
    lines = lines | {f"blocked {name}": line for name, line in policy["block"].get("require", {}).items()}
    parsed = policy_of({"policy": policy})

    def draw():
        return load(None, Roles(**design(rng, chance), **parsed.cost.terms._asdict()), Reading())

    for _ in range(runs):
        decision = decide(draw(), parsed, validation=draw() if validated else None)
        true = truth(chance, policy, decision.threshold, decision.block_threshold)
        leads = [
            (true[name] - line) * (-1 if name == "alerts_per_day" else 1) for name, line in lines.items()
        ]
        is_green = all(one.status == "met" for one in decision.judgements)
        outcomes.append((is_green, is_green and min(leads) < 0))
    return dict(zip(("green", "wrong"), np.mean(outcomes, axis=0), strict=True))


def requiring(costs: dict, blocked: float | None, **require: float) -> dict:
    block = costs.get("block", {}) | ({"require": {"precision": blocked}} if blocked else {})
    return costs | {"require": require, "block": block}


def at_the_line() -> dict[str, tuple[str, dict]]:
    """Cost presses the pick against the lines, or no pair quite meets them."""
    corner = truth(POPULATIONS["smooth"], {}, 0.75, 0.95)
    capacity = {"recall": corner["recall"], "alerts_per_day": 0.999 * corner["alerts_per_day"]}
    return {
        "recall and blocked precision bind": ("smooth", requiring(PRESSING, 0.6, recall=0.75)),
        "capacity binds": ("smooth", requiring(GREEDY, None, alerts_per_day=15)),
        "capacity and blocked precision bind": ("smooth", requiring(GREEDY, 0.6, alerts_per_day=15)),
        "reviewed precision binds": ("smooth", requiring(GREEDY, None, precision=0.5)),
        "no pair quite fits": ("smooth", requiring({}, corner["blocked precision"], **capacity)),
        "blocked precision is level": ("level", requiring(PRESSING, 0.8)),
        "reviewed precision is level": ("sure, then level", requiring({}, 0.8, precision=0.2)),
        "nothing is saved": (
            "useless",
            {"cost": {"false_positive": 1, "false_negative": 9}, "block": {"false_positive": 1}},
        ),
    }


def two_thresholds(runs: int, designs: dict[str, Callable], validated: bool = False) -> Iterator[Cell]:
    for name, (population, policy) in at_the_line().items():
        for design_name, design in designs.items():
            needs_days = design is independent and "alerts_per_day" in policy.get("require", {})
            found = verdicts(population, policy, runs, dated if needs_days else design, validated)
            label = f"{name}, {design_name} (green in {found['green']:.0%})"
            yield Cell(f"wrong green: {label}", found["wrong"], at_most=0.065)


def power(runs: int) -> Iterator[Cell]:
    """With 33 reviews a day and a blocked precision of 0.7, the population has a recall of 0.84."""
    policy = requiring(GREEDY, 0.55, recall=0.72, alerts_per_day=33)
    for name, design, least in (("independent", dated, 0.9), ("entities and days", clustered, 0.4)):
        yield Cell(f"green with room, {name}", verdicts("smooth", policy, runs, design)["green"], least)


def other_commands(runs: int) -> Iterator[Cell]:
    rng, chance, policy = (
        np.random.default_rng(0),
        POPULATIONS["smooth"],
        requiring(PRESSING, 0.6, recall=0.7),
    )
    winners = []
    for _ in range(runs):
        label = rng.random(ROWS) < 0.1
        scores = {name: rng.normal(2.5 * label) for name in ("old", "new")}
        winners.append(cutline.compare(label, scores, policy=policy).outcome != "too_close")
    yield Cell("compare: a winner between equal models", np.mean(winners), at_most=0.065)
    true, pair = truth(chance, {}, 0.75, 0.95), {"threshold": 0.75, "block_threshold": 0.95}
    lines = {name: true[name] for name in ("recall", "precision", "alerts_per_day")}
    first, policy = clustered(rng, chance), requiring({}, true["blocked precision"], **lines)
    saved = cutline.check(first, **{role: role for role in first}, **pair, policy=policy)
    reds = [cutline.monitor(saved, clustered(rng, chance)).verdict == "red" for _ in range(runs)]
    yield Cell("monitor: red with every band at its line", np.mean(reds), at_most=0.065)


def abstaining(runs: int, accuracy: float, coverage: float, is_clustered: bool = False) -> dict:
    """The top score is even between 0.5 and 1, and is the chance of being right."""
    rng, outcomes, rows = np.random.default_rng(0), [], 1000
    for _ in range(runs):
        entity = rng.integers(rows // 2, size=rows) if is_clustered else np.arange(rows)
        top, luck, guess = (rng.random(rows)[entity] for _ in range(3))
        top, guess = (1 + top) / 2, (3 * guess).astype(int)
        scores = np.where(np.eye(3, dtype=bool)[guess], top[:, None], (1 - top[:, None]) / 2)
        report = cutline.multiclass(
            label=np.where(luck < top, guess, (guess + 1) % 3),
            score=scores,
            classes=range(3),
            entity=entity if is_clustered else None,
            require={"accuracy": accuracy, "coverage": coverage},
        )
        edge, is_green = max(report.abstain_below, 0.5), report.verdict == "green"
        outcomes.append((is_green, is_green and ((1 + edge) / 2 < accuracy or 2 * (1 - edge) < coverage)))
    return dict(zip(("green", "wrong"), np.mean(outcomes, axis=0), strict=True))


def abstentions(runs: int) -> Iterator[Cell]:
    for name, is_clustered in (("independent", False), ("entities", True)):
        for case, coverage in (("accuracy binds", 0.3), ("no threshold quite fits", 0.601)):
            found = abstaining(runs, 0.85, coverage, is_clustered)
            label = f"abstaining, {case}, {name} (green in {found['green']:.0%})"
            yield Cell(f"wrong green: {label}", found["wrong"], at_most=0.065)


def cells(runs: int) -> Iterator[Cell]:
    runs = min(runs, 1000)
    yield from two_thresholds(runs, {"independent": independent, "entities and days": clustered})
    yield from two_thresholds(runs, {"picked on validation data": independent}, validated=True)
    yield from power(runs)
    yield from other_commands(runs)
    yield from abstentions(runs)
