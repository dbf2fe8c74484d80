"""Verdicts on data as teams have it, each beside its power. A wrong verdict has its line at the truth."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell
from benchmarks.simulation._populations import plateau, with_precision
from benchmarks.simulation._worlds import DESIGNS, Lognormal, Pareto, World
from benchmarks.simulation.requirements import BAND, decided, sign

HEAVY = {"lognormal": Lognormal(2), "Pareto": Pareto(1.5)}


def share(runs: int, trial: Callable[[np.random.Generator], object]) -> np.ndarray:
    rng = np.random.default_rng(1)
    return np.mean([trial(rng) for _ in range(runs)], axis=0)


def at_lines(
    runs: int, title: str, world: World, metric: str, easier: float, least: float = -np.inf
) -> Iterator[Cell]:
    """At a given threshold: a line at the truth, and one `easier` times as large."""
    threshold = world.threshold_at("recall", 0.78 if world.blind else 0.8)
    line = world.at(threshold, metric)

    def trial(rng):
        one = decided(world, world.sample(rng), threshold, require={metric: line}).judgements[0]
        worst = one.low if one.higher_is_better else one.high
        return one.status == "met", one.status == "ruled_out", sign(metric) * (worst - easier * line) >= 0

    met, ruled_out, power = share(runs, trial)
    yield Cell(f"{title}: {metric} wrongly met", met, at_most=BAND)
    yield Cell(f"{title}: {metric} wrongly ruled out", ruled_out, at_most=BAND)
    yield Cell(f"{title}: {metric} met at {easier:g} times the truth", power, at_least=least)


def sampled_labels(runs: int) -> Iterator[Cell]:
    for one_in in (20, 100):
        world = World(separation=2.8, labelled=((0.04, one_in),))
        yield from at_lines(runs, f"low scores labelled 1 in {one_in}", world, "recall", 0.6)
    world = World(separation=2, **DESIGNS["labelled in five strata"])
    threshold = world.threshold_at("flagged_share", 0.1)

    def trial(rng):
        one = decided(world, world.sample(rng), threshold, require={"precision": 0.1}).judgements[0]
        return one.value, one.high - one.low

    values, widths = np.array([trial(rng) for rng in np.random.default_rng(1).spawn(runs)]).T
    ideal = -2 * special.ndtri(0.05) * values.std()
    yield Cell(
        "labelled in five strata: precision's interval over the ideal width",
        widths.mean() / ideal,
        at_most=1.3,
    )


def days(runs: int) -> Iterator[Cell]:
    for volume in (0, 0.15, 0.3):
        world = World(separation=2.2, days=28, volume=volume)
        yield from at_lines(
            runs, f"daily volume varies by {volume:.0%}", world, "alerts_per_day", 1.12 + volume / 2, 0.85
        )
    for design in ("independent rows", "even days", "a day effect", "rings of four"):
        yield from at_lines(runs, design, World(**DESIGNS[design]), "recall", 0.86)


def entities(runs: int) -> Iterator[Cell]:
    for effect in (0, 0.3, 0.9):
        world = World(positives=1000, rate=0.1, entity_rows=10, entity_effect=effect)
        title = f"10 rows an entity, correlation {effect}"
        yield from at_lines(runs, title, world, "recall", 0.92, -np.inf if effect else 0.95)


def heavy_tails(runs: int) -> Iterator[Cell]:
    for name, amounts in HEAVY.items():
        for positives in (60, 300):
            world = World(positives=positives, amounts=amounts, blind=True, fp_cost=0.02)
            for metric in ("cost", "money_missed"):
                yield from at_lines(
                    runs, f"{name} amounts, blind to the top, {positives}", world, metric, 2, 0.11
                )


def strong_models(runs: int) -> Iterator[Cell]:
    for auc in (0.98, 0.998):
        world = World(positives=150, rate=0.015, separation=np.sqrt(2) * special.ndtri(auc))
        for metric in ("lift", "lift@2%", "precision@200"):
            yield from at_lines(runs, f"ROC-AUC {auc}", world, metric, 0.75, 0.85)


def sparse_parts(runs: int) -> Iterator[Cell]:
    """The model finds nothing among the largest 1% of amounts, where two positives are expected."""
    world = World(separation=5)

    def trial(rng, policy):
        table = world.sample(rng)
        table["large"] = table["amount"] > world.amounts.quantile(0.99)
        table["score"] -= world.separation * (table["large"] & table["label"])
        return (
            cutline.check(table, label="label", score="score", threshold=3, policy=policy).verdict == "green"
        )

    tiers = {"column": "amount", "edges": [float(world.amounts.quantile(0.99))]}
    for name, policy in {
        "group": {"require_each": {"large": {"recall": 0.5}}},
        "tier": {"require": {"tiered_f1": 0.6}, "tiers": tiers},
    }.items():
        green = share(runs, lambda rng, policy=policy: trial(rng, policy))
        yield Cell(f"a failing {name} with 2 expected positives: green", green, at_most=BAND)


def dearer_challengers(runs: int) -> Iterator[Cell]:
    """The challenger raises fewer false alarms, and is blind to large amounts that just outweigh them."""
    for name, amounts in HEAVY.items():
        for positives in (60, 300):
            old = World(positives=positives, separation=2.5, amounts=amounts)
            new = replace(old, separation=4, blind=True)
            cuts = [old.threshold_at("recall", 0.75), new.threshold_at("recall", 0.75)]
            missed, raised = (
                new.at(cuts[1], metric) - old.at(cuts[0], metric)
                for metric in ("money_missed", "specificity")
            )
            even = missed / (raised * (old.rows - positives))

            def trial(rng, fp_cost, old=old, new=new, cuts=cuts):
                seed = rng.integers(2**32)
                first, second = (one.sample(np.random.default_rng(seed)) for one in (old, new))
                scores, costs = (
                    [first["score"], second["score"]],
                    {"fp_cost": fp_cost, "fn_cost": first["amount"]},
                )
                report = cutline.compare(
                    label=first["label"], score=scores, threshold=cuts, margin=["cost=0"], **costs
                )
                return any(one.metric == "cost_lead" and one.status == "met" for one in report.requirements)

            title = f"compare on cost, {name} amounts, {positives}"
            yield Cell(
                f"{title}: a dearer challenger leads", share(runs, partial(trial, fp_cost=even)), at_most=BAND
            )
            yield Cell(f"{title}: a cheaper one leads", share(runs // 4, partial(trial, fp_cost=4 * even)))


def cheap_thresholds(runs: int) -> Iterator[Cell]:
    for positives, most in ((60, 0.06), (300, 0.02)):
        world = World(positives=positives, rate=0.01, separation=2.5, amounts=Lognormal(2), fp_cost=0.05)
        least = world.truth["cost"].min()
        over = (
            share(
                runs, lambda rng, world=world: world.at(decided(world, world.sample(rng)).threshold, "cost")
            )
            / least
        )
        yield Cell(f"lognormal amounts, {positives}: the pick's cost over the least", over - 1, at_most=most)
        saver = replace(world, separation=3.1, fp_cost=0.02)
        green = share(
            runs,
            lambda rng, world=saver: all(
                one.status == "met" for one in decided(world, world.sample(rng)).judgements
            ),
        )
        title = f"a model that saves {saver.truth['savings'].max():.0%}, {positives}: green"
        yield Cell(title, green, at_least=0.8 if positives == 300 else 0.43)


def searches(runs: int) -> Iterator[Cell]:
    def outcomes(population, require, validation=None, positives=100):
        def trial(rng):
            earlier = validation.sample(rng, positives) if validation else None
            report = cutline.check(**population.sample(rng, positives), require=require, validation=earlier)
            is_missed = any(population.at(report.threshold, name) < line for name, line in require.items())
            return report.verdict == "green", report.verdict == "green" and is_missed

        return share(runs, trial)

    good, fair = with_precision(0.85, 0.8), with_precision(0.595, 0.8)
    yield Cell("F1 with a recall floor: green", outcomes(good, {"recall": 0.75, "f1": 0.7})[0], at_least=0.75)
    for recall in (0.4, 0.7):
        line = float(fair.truth["f1"][fair.truth["recall"] >= recall].max()) + 1e-4
        for name, validation in (("", None), (", with validation", fair)):
            wrong = outcomes(fair, {"recall": recall, "f1": line}, validation)[1]
            yield Cell(f"F1 with a recall floor of {recall}{name}: wrong green", wrong, at_most=BAND)
    for require in ({"recall": 0.8, "precision": 0.6}, {"precision": 0.9}, {"f1": 0.72}):
        without = outcomes(good, require)[0]
        title = f"{' and '.join(require)}: green with validation, over the {without:.0%} without"
        yield Cell(title, outcomes(good, require, good)[0] - without, at_least=-2 * np.sqrt(0.5 / runs))
    for population in (fair, plateau(0.595)):
        for name, validation in (("like it", population), ("that flatters", plateau(0.9))):
            for require in ({"precision": 0.6}, {"recall": 0.8, "precision": 0.6}):
                title = f"{' and '.join(require)}, {population.name}, validation {name}: wrong green"
                yield Cell(title, outcomes(population, require, validation)[1], at_most=BAND)


def calibration(runs: int) -> Iterator[Cell]:
    def trial(rng, slope):
        log_odds = rng.normal(-2.5, 1.2, 1000)
        label, score = rng.random(1000) < special.expit(log_odds), special.expit(-2 + (log_odds + 2) / slope)
        return any(
            one.code in ("miscalibrated", "resampled_rate")
            for one in cutline.check(label=label, score=score, threshold=0.2).findings
        )

    yield Cell("calibrated scores, 1,000 rows: a finding", share(runs, partial(trial, slope=1)), at_most=0.05)
    yield Cell(
        "calibration slope 0.6, 1,000 rows: a finding", share(runs, partial(trial, slope=0.6)), at_least=0.8
    )


def cells(runs: int) -> Iterator[Cell]:
    for study in (sampled_labels, days, entities, heavy_tails, strong_models, sparse_parts):
        yield from study(runs)
    for study in (dearer_challengers, cheap_thresholds, searches, calibration):
        yield from study(runs // 2)
