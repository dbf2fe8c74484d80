"""What thresholds come to in cases and money: the pick's neighbours, the baselines, and the whole sweep."""

import math
from dataclasses import replace

import numpy as np

from cutline.schema.check import Histogram, Nearest, Operating, Sweep
from cutline.stats.arrays import Floats, Ints, Values, ratio
from cutline.stats.counts import Counts
from cutline.stats.cuts import ScoreScale, bin_edges
from cutline.stats.metrics import METRICS, Metric
from cutline.stats.points import Points
from cutline.tasks.binary import BinaryEvidence, Demand

STEP = 0.05  # of the positives
MOST_STOPS = 200
BRIEF = ("accuracy", "precision", "recall", "f1", "flagged_share")


def brief_metrics(at: Points) -> dict[str, float]:
    names = [
        *BRIEF,
        *(("cost", "money_missed") if at.money else ()),
        *(("alerts_per_day",) if at.days else ()),
    ]
    return {name: float(METRICS[name].value(at)) for name in names}


def operating(evidence: BinaryEvidence, index: int, threshold: float | None = None) -> Operating:
    at = evidence.at(index)
    threshold = evidence.threshold(index) if threshold is None else threshold
    return Operating(threshold, at.counts.plain(), brief_metrics(at))


def alternatives(evidence: BinaryEvidence, index: int) -> dict[str, Operating]:
    """A step `up` and `down` from the pick, each moving about 5% of the positives, and the `default` 0.5."""
    tp, candidates = evidence.ranking.tp, evidence.candidates
    caught, step = evidence.at(index).counts.tp, STEP * evidence.ranking.positives
    up = np.searchsorted(tp, caught - step, side="right") - 1
    down = min(int(np.searchsorted(tp, caught + step)), len(tp) - 1)
    found = {}
    if up >= 0:
        found["up"] = operating(evidence, candidates[up])
    if tp[down] > caught:
        found["down"] = operating(evidence, candidates[down])
    if evidence.has_probabilities:
        found["default"] = operating(evidence, evidence.index(0.5), 0.5)
    return found


def baselines(whole: Points) -> dict[str, dict[str, float]]:
    """What flagging without a model is expected to give."""
    prevalence = float(whole.counts.positives / whole.counts.total)
    ranking = {"roc_auc": 0.5, "average_precision": prevalence}
    shares = {"always_negative": 0.0, "always_positive": 1.0, "stratified": prevalence, "uniform": 0.5}

    def at_random(cells: Counts, share: float) -> Counts:
        positives, negatives = cells.positives, cells.negatives
        return Counts(share * positives, share * negatives, (1 - share) * positives, (1 - share) * negatives)

    def flagging(share: float) -> Points:
        money = whole.money and at_random(whole.money, share)
        return replace(whole, cells=at_random(whole.cells, share), money=money)

    return {name: brief_metrics(flagging(share)) | ranking for name, share in shares.items()}


def nearest_points(evidence: BinaryEvidence, demands: list[Demand]) -> list[Nearest]:
    """Where no threshold reaches all the overall lines: how near each one gets while the others hold."""
    candidates = evidence.candidates
    overall = [one for one in demands if one.metric.best_at != "any" and not one.requirement.scope]
    stated = [one for one in overall if not one.requirement.implied_by]
    at = evidence.at(candidates) if stated else None
    if at is None:
        return []
    needs, values = [one.requirement for one in stated], [one.metric.value(at) for one in stated]
    reached = [need.reaches(value, need.limits.green) for need, value in zip(needs, values, strict=True)]
    if np.all(reached, axis=0).any():
        return []
    nearest = []
    for need, value in zip(needs, values, strict=True):
        holding, allowed = [], ~np.isnan(value)
        for other, meets in zip(needs, reached, strict=True):
            if other is not need and (allowed & meets).any():
                holding.append(other.name)
                allowed &= meets
        best = np.argmax(np.where(allowed, need.lead(value, 0), -np.inf))
        nearest.append(Nearest(need.name, holding, float(value[best]), operating(evidence, candidates[best])))
    return nearest


def sweep(evidence: BinaryEvidence, marked: list[float]) -> Sweep:
    """Stops in even steps of recall and of log alerts, at the bins' edges and at the `marked` thresholds."""
    spaced, alerts = evidence.candidates, evidence.ranking.tp + evidence.ranking.fp
    if len(spaced) > MOST_STOPS:
        by_recall = np.linspace(0, len(spaced) - 1, MOST_STOPS // 2).astype(int)
        by_alerts = np.searchsorted(alerts[:-1], np.geomspace(alerts[0], alerts[-1], MOST_STOPS // 2))
        spaced = spaced[np.union1d(by_recall, by_alerts)]
    edges = evidence.index(np.array(histogram(evidence).edges[:-1]))
    stops = {int(index): evidence.threshold(index) for index in {*spaced, *edges}}
    stops |= {int(evidence.index(threshold)): threshold for threshold in marked}
    flagged = evidence.at(np.array(list(stops))).counts.flagged
    # Of stops that flag the same rows the last is kept, and marked ones are never dropped.
    distinct = dict(zip(flagged, stops, strict=True))
    kept = {stops[index]: index for index in distinct.values()} | {t: int(evidence.index(t)) for t in marked}
    thresholds = sorted(kept)
    at = evidence.at(np.array([kept[threshold] for threshold in thresholds]))
    money: list[Values] = [
        METRICS[name].value(at).tolist() if at.money else [] for name in ("cost", "money_missed")
    ]
    return Sweep(thresholds, at.counts.tp.tolist(), at.counts.fp.tolist(), *money)


def histogram(evidence: BinaryEvidence) -> Histogram:
    """On the linear scale, unless that crowds most rows into its first or last tenth."""
    scales = bin_edges(evidence.summary)

    def binned(scale: ScoreScale) -> Histogram:
        above = evidence.at(np.append(-1, evidence.index(scales[scale][1:-1]))).counts
        positives, negatives = (-np.diff(side, append=0) + 0.0 for side in (above.tp, above.fp))
        return Histogram(scale, scales[scale].tolist(), positives.tolist(), negatives.tolist())

    linear = binned("linear")
    rows: Values = np.add(linear.positives, linear.negatives)
    tenth = math.ceil(len(rows) / 10)
    crowded = ratio(rows[:tenth].sum() + rows[-tenth:].sum(), rows.sum()) > 0.6
    return binned(list(scales)[-1]) if crowded else linear


def merit(metric: Metric, evidence: BinaryEvidence, candidates: Ints) -> Floats:
    """The metric, turned so that more is better and undefined is worst."""
    value = metric.value(evidence.at(candidates))
    merits: Floats = np.where(np.isnan(value), -np.inf, value if metric.higher_is_better else -value)
    return merits
