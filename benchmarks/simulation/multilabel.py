"""The joint verdict of `multilabel` and the limits of its means, on synthetic populations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

import cutline
from benchmarks.harness import Cell
from cutline.stats.counts import Counts
from cutline.stats.metrics import METRICS
from cutline.stats.multilabel import OPTIMISM, LabelCounts, LabelMean
from cutline.stats.points import Points

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
THRESHOLD = 1.7  # at which recall is 79%


@dataclass(frozen=True)
class Population:
    """One normal factor ties a row's labels together, and another its scores' errors."""

    labels: int
    correlation: float = 0.0
    rows: int = 1500
    rate: float = 0.04
    separation: float = 2.5

    def sample(self, rng):
        def normal():
            shared, own = rng.standard_normal((self.rows, 1)), rng.standard_normal((self.rows, self.labels))
            return self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * own

        y = normal() < ndtri(self.rate)
        return y, normal() + self.separation * y

    def recall(self, thresholds):
        return ndtr(self.separation - thresholds)

    def truth(self, thresholds):
        tp, fp = self.rate * self.recall(thresholds), (1 - self.rate) * ndtr(-thresholds)
        found = {"roc_auc": ndtr(self.separation / 2**0.5), "flagged_share": self.load(thresholds)}
        for kind, (hits, false_alarms) in {"macro": (tp, fp), "micro": (tp.mean(), fp.mean())}.items():
            found[f"{kind}_recall"] = np.mean(hits / self.rate)
            found[f"{kind}_precision"] = np.mean(hits / (hits + false_alarms))
            found[f"{kind}_f1"] = np.mean(2 * hits / (hits + false_alarms + self.rate))
        return found

    def load(self, thresholds):
        """The labels are independent given the two factors, which are integrated out."""

        def under(limit, factor):
            return ndtr((limit - self.correlation**0.5 * factor) / (1 - self.correlation) ** 0.5)

        chance, noise = under(ndtri(self.rate), NODES[:, None, None]), NODES[:, None]
        passed = chance * under(thresholds - self.separation, noise) + (1 - chance) * under(thresholds, noise)
        return 1 - NODE_WEIGHTS @ passed.prod(axis=-1) @ NODE_WEIGHTS / NODE_WEIGHTS.sum() ** 2


def thresholds_of(report):
    return np.array([one.threshold for one in report.labels.values()])


def verdict_share(population, runs, wanted, **options):
    rng = np.random.default_rng(population.labels)
    reports = (cutline.multilabel(*population.sample(rng), **options) for _ in range(runs))
    return float(np.mean([one.verdict == wanted for one in reports]))


def given_cells(population, runs):
    name, true = f"{population.labels} labels", float(population.recall(THRESHOLD))

    def share(wanted, others, first):
        return verdict_share(
            population, runs, wanted, threshold=THRESHOLD, require={"recall": others, "0.recall": first}
        )

    with_red = {"green": true, "red": true - 0.1}
    yield Cell(f"{name}: green, one label at its line", share("green", 0.3, true), at_most=0.065)
    yield Cell(f"{name}: green, all with 0.25 to spare", share("green", true - 0.25, true - 0.25))
    yield Cell(f"{name}: red, all at their lines", share("red", true, true), at_most=0.065)
    yield Cell(
        f"{name}: red, all at their lines, with red lines", share("red", with_red, with_red), at_most=0.065
    )
    yield Cell(f"{name}: red, one label 0.15 short", share("red", 0.3, true + 0.15))


def picked_cells(population, runs):
    """Lines that one threshold just meets, so that any red is wrong, and lines with room."""
    truth, rng = population.truth(np.array([THRESHOLD])), np.random.default_rng(0)
    name = f"{population.labels} labels, picked"
    for room in (0, 0.15):
        recall, precision = truth["macro_recall"] - room, truth["macro_precision"] - room
        outcomes = []
        for _ in range(runs):
            report = cutline.multilabel(*population.sample(rng), min_recall=recall, min_precision=precision)
            truths = [population.truth(one[None]) for one in thresholds_of(report)]
            holds = all(
                one["macro_recall"] >= recall and one["macro_precision"] >= precision for one in truths
            )
            outcomes.append(
                (report.verdict == "green" and not holds, report.verdict == "red", report.verdict == "green")
            )
        wrong, red, green = map(float, np.mean(outcomes, axis=0))
        yield Cell(f"{name}, {room} to spare: wrong green", wrong, at_most=0.065)
        yield Cell(f"{name}, {room} to spare: red", red, at_most=0.065)
        yield Cell(f"{name}, {room} to spare: green", green)


PICKS = {
    "given": {"threshold": THRESHOLD},
    "picked for F1": {},
    "picked for recall": {"min_recall": 0.7},
    "picked for precision": {"min_precision": 0.5},
}


def mean_cells(population, pick, runs):
    """A line at the true value is green where the one-sided 95% limit is on the wrong side of it."""
    rng, wrong, reach = np.random.default_rng(1), [], []
    lines = dict.fromkeys(population.truth(np.zeros(1)), 0.5)
    for _ in range(runs):
        report = cutline.multilabel(*population.sample(rng), **PICKS[pick], require=lines)
        truth = population.truth(thresholds_of(report))
        judged = {one.metric: one for one in report.requirements if not (one.scope or one.implied_by)}
        wrong.append(
            [
                judged[name].low > true if judged[name].higher_is_better else judged[name].high < true
                for name, true in truth.items()
            ]
        )
        reach.append(truth["macro_f1"] - judged["macro_f1"].low)
    name = f"{population.labels} labels, correlation {population.correlation}, {pick}"
    for metric, share in zip(lines, np.mean(wrong, axis=0), strict=True):
        yield Cell(f"{name}: {metric} green at the line", float(share), at_most=0.065)
    yield Cell(
        f"{name}: room that macro F1 needs to be green 80% of the time", float(np.quantile(reach, 0.8))
    )


def bias_cells(population, pick):
    """One sample of many independent labels shows how far a pick flatters each, in standard errors."""
    report = cutline.multilabel(*population.sample(np.random.default_rng(2)), **PICKS[pick])
    truth, counts = (
        population.truth(thresholds_of(report)),
        np.array([list(one.counts) for one in report.labels.values()]),
    )
    cells = Points.of(Counts(*counts.T)).cells
    for metric in ("recall", "precision", "f1"):
        mean = LabelMean(METRICS[metric], LabelCounts(cells, None), np.ones(population.labels), 0.05)
        error = mean.optimism(np.full(population.labels, True)) / OPTIMISM
        name = (
            f"{population.rows * population.rate:.0f} positives, separation {population.separation}, {pick}"
        )
        yield Cell(
            f"{name}: bias of {metric}", (mean.value - truth[f"macro_{metric}"]) / error, at_most=OPTIMISM
        )


def cells(runs: int) -> Iterator[Cell]:
    runs = min(runs, 1000)
    for labels in (2, 20):
        yield from given_cells(Population(labels), runs)
    yield from picked_cells(Population(10, rows=5000), runs)
    for correlation in (0.0, 0.9):
        for pick in PICKS:
            yield from mean_cells(Population(20, correlation), pick, runs)

    for rows, separation in ((300, 2.5), (1500, 1.2), (1500, 2.5), (10_000, 2.5)):
        for pick in list(PICKS)[1:]:
            yield from bias_cells(Population(200, rows=rows, separation=separation), pick)
