"""A year of looking at synthetic live data after every period. Each run draws its own reference sample."""

from collections.abc import Iterator

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell

THRESHOLD = 0.5
MONDAY = np.datetime64("2026-01-05")
POSITIVES, NEGATIVES = 100, 900  # in a week
FALSE_ALARM_RATE = 0.03


def weeks(seed, recalls, *, positives=POSITIVES, negatives=NEGATIVES):
    """One week for each true recall. Scores are binormal, and the side columns mean nothing."""
    rng, size = np.random.default_rng(seed), positives + negatives
    week, label = np.repeat(np.arange(len(recalls)), size), np.tile(np.arange(size) < positives, len(recalls))
    flagged_share = np.where(label, np.repeat(recalls, size), FALSE_ALARM_RATE)
    return {
        "y": label,
        "p": special.expit(rng.normal(special.ndtri(flagged_share))),
        "ts": MONDAY + (7 * week + rng.integers(7, size=len(week))),
        "channel": rng.integers(4, size=len(week)),
        "amount": rng.lognormal(4, 1, len(week)),
    }


def independent(seed, recalls):
    return weeks(seed, recalls)


def weighted(seed, recalls):
    """Sampling weights that differ widely."""
    table = weeks(seed, recalls)
    return table | {"w": np.random.default_rng((*seed, 1)).lognormal(0, 1, len(table["y"]))}


def repeated(seed, recalls):
    """Each entity has four rows in a week, all alike."""
    table = weeks(seed, recalls, positives=POSITIVES // 4, negatives=NEGATIVES // 4)
    table["card"] = np.arange(len(table["y"]))
    return {name: column.repeat(4) for name, column in table.items()}


def returning(seed, recalls):
    """The same entities come back every week, and the model always treats them alike."""
    table = weeks(seed, recalls[:1])
    table["card"] = np.arange(len(table["y"]))
    table = {name: np.tile(column, len(recalls)) for name, column in table.items()}
    return table | {"ts": table["ts"] + 7 * np.repeat(np.arange(len(recalls)), POSITIVES + NEGATIVES)}


def verdicts(run, recalls, design=independent, every="week", **policy):
    """What a look after each period says. The reference is five weeks like the first."""
    earlier = design((run, 0), [recalls[0]] * 5)
    roles = {role: name for role, name in (("weight", "w"), ("entity", "card")) if name in earlier}
    policy = policy or {"min_recall": 0.8}
    report = cutline.check(earlier, label="y", score="p", time="ts", threshold=THRESHOLD, **roles, **policy)
    return [one.verdict for one in cutline.monitor(report, design((run, 1), recalls), every=every).periods]


def ever(runs, colours, recall, **options):
    """The share of steady years in which some look shows one of `colours`."""
    return np.mean([bool({*colours} & {*verdicts(run, [recall] * 52, **options)}) for run in range(runs)])


def red_within(runs, good, bad, recall=0.65, **options):
    """The share of runs that are red after `good` weeks at 0.85 and then `bad` weeks at `recall`."""
    return np.mean(
        [verdicts(run, [0.85] * good + [recall] * bad, **options)[-1] == "red" for run in range(runs)]
    )


def still_red(runs, later):
    recalls = [0.85] * 4 + [0.6] * 4 + [0.85] * later
    return np.mean([verdicts(run, recalls)[-1] == "red" for run in range(runs)])


def lines_at_the_truth():
    """Requirements of each kind, drawn exactly at the true values where recall is 0.8."""
    tp, fn, fp = 0.8 * POSITIVES, 0.2 * POSITIVES, FALSE_ALARM_RATE * NEGATIVES
    tn, separation = NEGATIVES - fp, special.ndtri(0.8) - special.ndtri(FALSE_ALARM_RATE)
    return {
        "precision": tp / (tp + fp),
        "alerts_per_day": (tp + fp) / 7,
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tn + fn) * POSITIVES * NEGATIVES),
        "roc_auc": special.ndtr(separation / np.sqrt(2)),
    }


def cells(runs) -> Iterator[Cell]:
    some = max(runs // 4, 1)
    yield Cell("Any alarm in a year, recall 0.85", ever(runs, ["red", "yellow"], 0.85), at_most=0.05)
    yield Cell("Red in a year, recall at its floor of 0.8", ever(runs, ["red"], 0.8), at_most=0.05)
    for red in (0.7, 0.79):
        alarmed = ever(
            some, ["red", "yellow"], 0.85, policy={"require": {"recall": {"green": 0.8, "red": red}}}
        )
        yield Cell(f"Any alarm in a year, recall 0.85, red line at {red}", alarmed, at_most=0.05)
    for good in (1, 40):
        yield Cell(
            f"Red two weeks into a fall to 0.65, from week {good + 1}",
            red_within(runs, good, 2),
            at_least=0.9,
        )
    both = {"min_recall": 0.8, "min_precision": 0.6}
    yield Cell("The same with a precision floor too", red_within(runs, 4, 2, **both))
    yield Cell("The same by day", red_within(some, 4, 2, every="day"))
    yield Cell("Red ten weeks into a fall to 0.75", red_within(some, 4, 10, recall=0.75))
    yield Cell("Still red four weeks after a recovery", still_red(some, 4), at_most=0.05)
    for design in (weighted, repeated, returning):
        alarmed = ever(some, ["red", "yellow"], 0.8, design=design)
        yield Cell(f"Any alarm in a year at the floor, {design.__name__} rows", alarmed, at_most=0.065)
    for every in ("day", "month"):
        alarmed = ever(some, ["red", "yellow"], 0.8, every=every)
        yield Cell(f"Any alarm in a year at the floor, by {every}", alarmed, at_most=0.065)
    weekly_cost = 20 * FALSE_ALARM_RATE * NEGATIVES + 0.2 * POSITIVES * np.exp(4.5)
    alarmed = ever(some, ["red"], 0.8, require={"cost": 5 * weekly_cost}, fp_cost=20, fn_cost="amount")
    yield Cell("Red in a year, a skewed cost at its line", alarmed, at_most=0.065)
    for name, line in lines_at_the_truth().items():
        alarmed = ever(some, ["red"], 0.8, require={name: float(line)})
        yield Cell(f"Red in a year, {name} at its line", alarmed, at_most=0.065)
