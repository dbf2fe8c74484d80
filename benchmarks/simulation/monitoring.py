"""A year of looking at synthetic live data after every period. Each run draws its own reference sample."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._worlds import Pareto, World
from benchmarks.simulation.requirements import OF_ONE_SAMPLE, lines
from cutline.stats.metrics import find_metric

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


def still_red(runs, later, fall=(0.6,) * 4, recall=0.85):
    recalls = [0.85] * 4 + [*fall] + [recall] * later
    return np.mean([verdicts(run, recalls)[-1] == "red" for run in range(runs)])


def wrongly_cleared(runs, recalls, **options):
    """The shares of runs that leave a red at some look, and that have left it at the last."""
    reds = np.array([verdicts(run, [0.85, *recalls], **options) for run in range(runs)]) == "red"
    left = np.maximum.accumulate(reds, axis=1) & ~reds
    return left.any(axis=1).mean(), left[:, -1].mean()


def recoveries(runs) -> Iterator[Cell]:
    for weeks_after in (2, 4):
        red = still_red(runs, weeks_after)
        yield Cell(
            f"Still red {weeks_after} weeks after a recovery", red, at_most=0.05 if weeks_after > 2 else 1
        )
    yield Cell("Still red 4 weeks after two at 0.65, back at 0.82", still_red(runs, 4, (0.65, 0.65), 0.82))
    for name, recalls, band in (
        ("26 weeks at 0.75", [0.75] * 26, 0.065),
        ("two weeks at 0.5 and 12 at 0.75", [0.5] * 2 + [0.75] * 12, 1),
    ):
        ever_left, has_left = wrongly_cleared(runs, recalls)
        yield Cell(f"A red ends for a time in {name}", ever_left)
        yield Cell(f"A red has ended after {name}", has_left, at_most=band)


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


YEAR = World(days=364, positives=5200, rate=0.1, separation=2.7, fp_cost=0.2)
BUSY = replace(YEAR, separation=1.0, positives=67_000, rate=0.22, volume=0.2)
DAYS = {
    "rings of four": replace(YEAR, ring=4),
    "a day effect": replace(YEAR, day_effect=(0.5, 0), volume=0.2),
    "autocorrelated days": replace(YEAR, day_effect=(0.4, 0.1), volume=0.2, correlation=0.6),
    "quiet weekends": replace(YEAR, weekend=1 / 2.4, volume=0.1),
    "entities that span days": replace(YEAR, day_effect=(0.3, 0), entity_rows=5, entity_effect=0.5),
    "low scores labelled 1 in 5": replace(YEAR, labelled=((0.1, 5),)),
    "Pareto amounts": replace(YEAR, amounts=Pareto(1.5)),
}


def over(world, weeks):
    return replace(world, days=7 * weeks, positives=world.positives * 7 * weeks / world.days)


def year_of(run, world, require, *, every="week", remembered=True, later=None):
    """The report of `monitor`. The reference is four weeks; `later` is a world that follows the first."""
    rng, threshold, before = np.random.default_rng(run), world.threshold_at("recall", 0.85), over(world, 4)
    table = before.sample(rng)
    options = before.options(table, require=require) | {"threshold": threshold}
    if not any(find_metric(name).needs == "costs" for name in require):
        del options["policy"]["cost"]
    report = cutline.check(table, **options).to_dict()
    report["between_days"] = report["between_days"] if remembered else None
    table = world.sample(rng)
    if later:
        after = later.sample(rng)
        after["time"] = after["time"] + np.timedelta64(world.days, "D")
        table = {name: np.concatenate((column, after[name])) for name, column in table.items()}
    return cutline.monitor(report, table, every=every)


def real_days(runs) -> Iterator[Cell]:
    """Each line lies at the truth, unless the cell says otherwise."""

    def red(name, world, metric, slack=1.0, **options):
        line = slack * over(world, 4).at(world.threshold_at("recall", 0.85), metric)
        years = [
            {one.verdict for one in year_of(run, world, {metric: line}, **options).periods}
            for run in range(runs)
        ]
        yield Cell(
            f"Red in a year, {metric}, {name}", np.mean(["red" in one for one in years]), at_most=0.065
        )
        yield Cell(
            f"Yellow in a year, {metric}, {name}", np.mean(["yellow" in one for one in years]), at_most=0.065
        )

    yield from red("505 alerts a day, 10% headroom", BUSY, "alerts_per_day", 1.1)
    yield from red("505 alerts a day", BUSY, "alerts_per_day")
    yield from red("505 alerts a day, a report without days", BUSY, "alerts_per_day", remembered=False)
    yield from red(
        "quiet weekends by day, 10% headroom", DAYS["quiet weekends"], "alerts_per_day", 1.1, every="day"
    )
    yield from red("quiet weekends by month", DAYS["quiet weekends"], "alerts_per_day", every="month")
    yield from red("autocorrelated days", DAYS["autocorrelated days"], "alerts_per_day")
    yield from red("rings of four, a report without days", DAYS["rings of four"], "recall", remembered=False)
    yield from red("Pareto amounts", DAYS["Pareto amounts"], "cost")
    for name, world in DAYS.items():
        yield from red(name, world, "recall")


def every_metric(runs) -> Iterator[Cell]:
    """One policy holds them all, so the cell is the year's error rate over all of them.

    These scores are no probabilities. The module `calibration` monitors the metrics that need those.
    """
    names = [name for name in OF_ONE_SAMPLE if find_metric(name).needs not in ("probabilities", "risk")]
    for name in ("rings of four", "a day effect"):
        world = DAYS[name]
        require = lines(over(world, 4), world.threshold_at("recall", 0.85), names)
        years = [
            any(one.red_periods for one in year_of(run, world, require).standings) for run in range(runs)
        ]
        yield Cell(f"Red in a year, every metric at its line, {name}", np.mean(years), at_most=0.065)


def falls(runs) -> Iterator[Cell]:
    for name in ("a day effect", "rings of four"):
        world = DAYS[name]
        shift = special.ndtri(0.85) - special.ndtri(0.65)
        for weeks_after in (2, 5):
            later = replace(over(world, weeks_after), separation=world.separation - shift)
            found = [
                year_of(run, over(world, 8), {"recall": 0.8}, later=later).verdict for run in range(runs)
            ]
            yield Cell(
                f"Red {weeks_after} weeks into a fall to 0.65, {name}",
                np.mean([one == "red" for one in found]),
            )
    flood = replace(over(BUSY, 2), positives=1.4 * over(BUSY, 2).positives)
    limit = {"alerts_per_day": 1.1 * BUSY.at(BUSY.threshold_at("recall", 0.85), "alerts_per_day")}
    found = [year_of(run, over(BUSY, 8), limit, later=flood).verdict for run in range(runs)]
    yield Cell("Red 2 weeks into 40% more alerts, 10% headroom", np.mean([one == "red" for one in found]))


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
    yield Cell("The same with a precision floor too", red_within(runs, 4, 2, **both), at_least=0.9)
    yield Cell("The same by day", red_within(some, 4, 2, every="day"))
    yield Cell("Red ten weeks into a fall to 0.75", red_within(some, 4, 10, recall=0.75))
    yield from recoveries(runs // 2)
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
    yield from real_days(runs // 2)
    yield from every_metric(some)
    yield from falls(runs)
