"""Every metric of a binary decision, once: its formula, direction, range and uncertainty."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from cutline.language.numbers import parse_number
from cutline.stats import calibration
from cutline.stats.arrays import Values, dot, ratio
from cutline.stats.counts import Counts, Total
from cutline.stats.design import DesignEffect, Statistic, UnseenEntity, undefined
from cutline.stats.distributions import (
    Affine,
    ClopperPearson,
    ConfidenceDistribution,
    Estimate,
    Folded,
    GammaTotal,
    Mover,
    SplitLimits,
)
from cutline.stats.moments import Moments
from cutline.stats.money import Money, SavingsDistribution
from cutline.stats.points import Points
from cutline.stats.probabilities import NO_PROBABILITIES
from cutline.stats.ranking import KolmogorovSmirnov, LogitDeLong, Ranking, Wilson
from cutline.stats.stability import stability_index

DAYS_PER_MONTH = 30  # fixed, so that a monthly figure does not hang on which months the data covers
RANKING = ("roc_auc", "average_precision")  # the metrics whose influence is a placement
AMONG_TOP = ("precision", "recall", "lift")
# How pure the flagged rows are, which tends to gain from a higher threshold, and how pure the others are.
OF_FLAGGED, OF_PASSED = ("precision", "lift", "lr_positive"), ("npv", "bad_rate", "lr_negative")
PARTIAL_FPR = 0.1  # up to which a plain `partial_auc` runs; the range that pROC's own tests begin with

Formula: TypeAlias = Callable[[Points], Values]


@dataclass(frozen=True)
class Metric:
    value: Formula
    independent: Callable[[Points], ConfidenceDistribution]  # its uncertainty, were the rows independent
    higher_is_better: bool = True
    range: tuple[float, float] = (0, 1)
    number_format: Literal["percent", "number", "money", "count"] = "percent"
    # Where it is best: at `low` or `high` thresholds, somewhere `between`, or the same at `any`.
    best_at: Literal["low", "high", "between", "any"] = "between"
    needs: Literal["scores", "costs", "time", "tiers", "probabilities", "risk", "reference"] | None = None
    trials: Callable[[Counts], Values] | None = None  # of a rate that one failing entity can pull down
    # A metric of the ranking has an influence by this name, or is a formula of the cells at a cut of its own.
    influence: str | None = None
    own_cut: Callable[[Ranking], tuple[float, Formula]] | None = None
    restates: tuple["Metric", float, float] | None = None  # another metric, with a scale and a shift
    statistic: Callable[[Any], Statistic] | None = None  # of one that is `Linearised` over sums of its own
    is_bagged: bool = True  # whether its best threshold is steadied by resampling
    ideal: float | None = None  # of one that is best at a value, and not at an end of its range

    def distribution(self, at: Points) -> ConfidenceDistribution:
        """Its uncertainty under the sampling design. Every interval and test of a metric comes from here."""
        if self.restates:
            base, scale, shift = self.restates
            return Affine(base.distribution(at), scale, shift)
        distribution = self.design_effect(at).widen(self.independent(at))
        if not (at.design and self.trials and (cells := at.design.cells()).entities is not None):
            return distribution
        return UnseenEntity(distribution, cells.entity_count(np.sign(self.trials(Counts(*np.eye(4))))))

    def design_effect(self, at: Points, *, for_alarm: bool = False) -> DesignEffect:
        if at.design is None:
            return DesignEffect()
        moments = self.moments(at)
        cluster_size = 1.0 if moments.entities is None else at.entity_sizes[0]
        return DesignEffect.of(moments, at.design.calendar, cluster_size=cluster_size, for_alarm=for_alarm)

    def moments(self, at: Points) -> Moments:
        assert at.design
        if self.restates:
            return self.restates[0].moments(at).scaled(self.restates[1])
        if self.influence:
            return at.design.influence(self.influence)
        threshold, formula = self.own_cut(_ranking(at)) if self.own_cut else (None, self.value)
        cells = at.design.cells(threshold)
        return cells.along(at.gradient(formula, cells.sums))


def proportion(
    hits: Callable[[Counts], Values], rest: Callable[[Counts], Values], /, **traits: Any
) -> Metric:
    """`hits / (hits + rest)`. The same two formulas run on numbers for the value and on totals for limits."""
    return Metric(
        lambda at: ratio(hits(at.counts), hits(at.counts) + rest(at.counts)),
        lambda at: ClopperPearson(hits(at.cells), rest(at.cells)),
        trials=None if traits.get("best_at") == "high" else lambda cells: hits(cells) + rest(cells),
        **traits,
    )


def of_total(total: Callable[[Points], Total], /, **traits: Any) -> Metric:
    """A sum of cases or money, of which less is better."""
    return Metric(lambda at: total(at).sum, lambda at: GammaTotal(total(at)), False, (0, math.inf), **traits)


def of_counts(formula: Callable[[Counts], Values], /, **traits: Any) -> Metric:
    """Any other function of the four counts."""
    return Metric(
        lambda at: formula(at.counts),
        lambda at: Mover(lambda *sums: formula(Counts(*sums)), list(at.cells)),
        **traits,
    )


def of_ranking(
    value: Callable[[Ranking], float], distribution: Callable[[Points], ConfidenceDistribution], **traits: Any
) -> Metric:
    traits |= {"number_format": "number", "best_at": "any", "needs": "scores"}
    return Metric(lambda at: value(_ranking(at)), distribution, **traits)


def of_probabilities(statistic: Callable[[Any], Statistic], /, **traits: Any) -> Metric:
    """A function of `ProbabilitySums`. Less is better, unless it has an `ideal`."""
    return Metric(
        lambda at: statistic(at.probabilities or NO_PROBABILITIES).value,
        lambda at: statistic(at.probabilities or NO_PROBABILITIES).distribution(),
        higher_is_better=False,
        number_format="number",
        best_at="any",
        needs="probabilities",
        statistic=statistic,
        **traits,
    )


def restated(base: Metric, scale: float, shift: float, /, **traits: Any) -> Metric:
    """`shift + scale * base`. It takes the other's interval, so that the two can never disagree."""
    low, high = sorted(shift + scale * end for end in base.range)
    return replace(
        base,
        value=lambda at: shift + scale * base.value(at),
        independent=lambda at: Affine(base.independent(at), scale, shift),
        higher_is_better=base.higher_is_better == (scale > 0),
        range=(low, high),
        restates=(base, scale, shift),
        **traits,
    )


def _fbeta(beta: float) -> Metric:
    return proportion(lambda c: (1 + beta**2) * c.tp, lambda c: beta**2 * c.fn + c.fp, number_format="number")


def _mcc(c: Counts) -> Values:
    """The Matthews correlation coefficient, which is the phi coefficient of the confusion matrix."""
    return ratio(c.tp * c.tn - c.fp * c.fn, np.sqrt(c.flagged * (c.fn + c.tn) * c.positives * c.negatives))


def _youden(c: Counts) -> Values:
    """Youden's J, which scikit-learn has as `balanced_accuracy_score(adjusted=True)`."""
    return ratio(c.tp, c.positives) - ratio(c.fp, c.negatives)


def _likelihood_ratio(positives: Callable[[Counts], Values], negatives: Callable[[Counts], Values]) -> Metric:
    """Of a decision, as in scikit-learn's `class_likelihood_ratios`: undefined where no negative gets it."""

    def formula(c: Counts) -> Values:
        below = negatives(c) * c.positives
        return ratio(positives(c) * c.negatives, np.where(below > 0, below, np.nan))

    return of_counts(formula, range=(0, math.inf), number_format="number")


def _net_benefit(risk: float | None) -> Metric:
    """As in the package dcurves: positives caught per row, less false alarms at the odds of a `risk`.

    Without one, the threshold is the risk.
    """

    def formula(at: Points, *sums: Values) -> Values:
        c, own = Counts(*sums), at.risk if risk is None else risk
        return ratio(c.tp - c.fp * ratio(own, np.where(own < 1, 1 - own, np.nan)), c.total)

    return Metric(
        lambda at: formula(at, *at.counts),
        lambda at: Mover(partial(formula, at), list(at.cells)),
        range=(-math.inf, 1),
        number_format="number",
        needs="risk" if risk is None else None,
    )


def _partial_auc(fpr: float) -> Metric:
    """Standardised as by scikit-learn's `roc_auc_score(max_fpr=...)`: chance is 0.5, and perfect is 1."""
    scale, shift = 1 / (2 - fpr), (1 - fpr) / (2 - fpr)

    def distribution(at: Points) -> ConfidenceDistribution:
        mean, *_ = _ranking(at).partial_placements(fpr)
        variances = _ranking(at).partial_variances(fpr, at.ranking_squares)
        own = LogitDeLong(mean, variances, at.effective_rows, at.unseen_share, fpr)
        return Affine(own, scale, shift)

    return of_ranking(
        lambda ranking: shift + scale * ranking.partial_placements(fpr)[0],
        distribution,
        influence=f"partial_auc@{np.format_float_positional(fpr)}",
    )


def _gap(base: Metric) -> Metric:
    """How far a metric is from its ideal."""
    formula, ideal = base.statistic, base.ideal
    assert formula
    assert ideal is not None

    def statistic(sums: Any) -> Statistic:
        own = formula(sums)
        influence, sign = own.influence, math.copysign(1, own.value - ideal)
        return replace(
            own,
            value=abs(own.value - ideal),
            distribution=lambda: Folded(own.distribution(), ideal),
            influence=lambda rows: sign * influence(rows),
            is_smooth=False,
        )

    return of_probabilities(statistic, range=(0, math.inf))


def _tiered_f1(at: Points) -> Values:
    """Our own metric: a weighted mean of F1 within the tiers of an amount."""
    return _mean_f1(at, *(cell.sum for _, cells in at.tiers for cell in cells))


def _mean_f1(at: Points, *sums: Values) -> Values:
    """Over the tiers that have positives. One that has none joins when its counts move to their limits."""
    weighted, weights = 0, 0
    for place, (weight, _) in enumerate(at.tiers):
        tp, fp, fn, _ = sums[4 * place : 4 * place + 4]
        counted = weight * (tp + fn > 0)
        weighted = weighted + counted * np.nan_to_num(ratio(2 * tp, 2 * tp + fp + fn))
        weights = weights + counted
    return ratio(weighted, weights)


def _tiered_f1_distribution(at: Points) -> ConfidenceDistribution:
    return Mover(partial(_mean_f1, at), [cell for _, cells in at.tiers for cell in cells])


def auc_variance(at: Points) -> float:
    """DeLong's, times the design effect."""
    return float(_auc_distribution(at).variance * METRICS["roc_auc"].design_effect(at).factor)


def _auc_distribution(at: Points) -> LogitDeLong:
    ranking = _ranking(at)
    placements = ranking.placement_variances(at.ranking_squares)
    return LogitDeLong(ranking.roc_auc, placements, at.effective_rows, at.unseen_share)


def _ks_cut(ranking: Ranking) -> tuple[float, Formula]:
    gaps = ranking.tp / ranking.positives - ranking.fp / ranking.negatives
    threshold = float(ranking.thresholds[np.argmax(np.abs(gaps))])
    return threshold, lambda at: METRICS["recall"].value(at) + METRICS["specificity"].value(at)


def _average_precision_distribution(at: Points) -> ConfidenceDistribution:
    ranking, (positives, negatives) = _ranking(at), at.effective_rows
    # Sampled negatives weigh more than positives, and add noise as far as precision is high.
    heavier = (ranking.negatives / negatives) / (ranking.positives / positives) - 1
    inflation = 1 + ranking.average_precision * max(heavier, 0)
    bias = dot(ranking.gained, (ranking.fp - ranking.tied) / (ranking.tp + ranking.fp) ** 2) / positives
    return Wilson(ranking.average_precision, positives / inflation, float(bias), at.unseen_share)


def _ranking(at: Points) -> Ranking:
    assert at.ranking
    return at.ranking


def _money(at: Points) -> Money:
    assert at.money
    return at.money


class _Table(dict[str, Metric]):
    def __missing__(self, name: str) -> Metric:
        """Those that are made from their names, such as `net_benefit@10%`, can be looked up too."""
        if (metric := find_metric(name)) is None:
            raise KeyError(name)
        return metric


METRICS = _Table()
METRICS |= {
    "recall": proportion(lambda c: c.tp, lambda c: c.fn, best_at="low"),
    "precision": proportion(lambda c: c.tp, lambda c: c.fp),
    "f1": _fbeta(1),
    "fbeta": replace(
        _fbeta(1),
        value=lambda at: _fbeta(at.beta).value(at),
        independent=lambda at: _fbeta(at.beta).independent(at),
    ),
    "tiered_f1": Metric(_tiered_f1, _tiered_f1_distribution, number_format="number", needs="tiers"),
    "mcc": of_counts(_mcc, range=(-1, 1), number_format="number"),
    "lift": of_counts(
        lambda c: ratio(c.tp * c.total, c.positives * c.flagged), range=(0, math.inf), number_format="number"
    ),
    "specificity": proportion(lambda c: c.tn, lambda c: c.fp, best_at="high"),
    "accuracy": proportion(lambda c: c.tp + c.tn, lambda c: c.fp + c.fn),
    "flagged_share": proportion(
        lambda c: c.flagged, lambda c: c.fn + c.tn, higher_is_better=False, best_at="high"
    ),
    "alerts_per_day": of_total(
        lambda at: (1 / at.days) * at.cells.flagged, number_format="count", best_at="high", needs="time"
    ),
    "misses_per_month": of_total(
        lambda at: (DAYS_PER_MONTH / at.days) * at.cells.fn,
        number_format="count",
        best_at="low",
        needs="time",
    ),
    "cost": of_total(lambda at: _money(at).cost, number_format="money", needs="costs"),
    "money_missed": of_total(
        lambda at: _money(at).wrong.fn, number_format="money", best_at="low", needs="costs"
    ),
    "savings": Metric(
        lambda at: _money(at).savings,
        lambda at: SavingsDistribution(_money(at)),
        range=(-math.inf, 1),
        needs="costs",
    ),
    "average_precision": of_ranking(
        lambda ranking: ranking.average_precision,
        _average_precision_distribution,
        influence="average_precision",
    ),
    "roc_auc": of_ranking(lambda ranking: ranking.roc_auc, _auc_distribution, influence="roc_auc"),
    "ks": of_ranking(
        lambda ranking: ranking.ks,
        lambda at: KolmogorovSmirnov(_ranking(at).ks, *at.effective_rows, at.unseen_share),
        own_cut=_ks_cut,
    ),
    "npv": proportion(lambda c: c.tn, lambda c: c.fn),
    # "Youden's cut" means the sample's own best one, which readers check against other tools.
    "youden": of_counts(_youden, range=(-1, 1), number_format="number", is_bagged=False),
    "lr_positive": _likelihood_ratio(lambda c: c.tp, lambda c: c.fp),
    "lr_negative": replace(_likelihood_ratio(lambda c: c.fn, lambda c: c.tn), higher_is_better=False),
}
METRICS |= {
    "fpr": restated(METRICS["specificity"], -1, 1),
    "balanced_accuracy": restated(METRICS["youden"], 0.5, 0.5, number_format="percent"),
    "approval_rate": restated(METRICS["flagged_share"], -1, 1),
    "bad_rate": restated(METRICS["npv"], -1, 1),
    "gini": restated(METRICS["roc_auc"], 2, -1),
    "partial_auc": _partial_auc(PARTIAL_FPR),
    "net_benefit": _net_benefit(None),
    "brier": of_probabilities(calibration.brier),
    "log_loss": of_probabilities(calibration.log_loss, range=(0, math.inf)),
    "ece": of_probabilities(calibration.ece),
    "calibration_slope": of_probabilities(
        calibration.calibration_slope, range=(-math.inf, math.inf), ideal=1
    ),
    "calibration_intercept": of_probabilities(
        calibration.calibration_intercept, range=(-math.inf, math.inf), ideal=0
    ),
    "observed_expected": of_probabilities(calibration.observed_expected, range=(0, math.inf), ideal=1),
    # It rests on other rows too, so points alone do not tell it.
    "psi": replace(
        of_probabilities(lambda _: undefined("no_reference"), range=(0, math.inf)),
        needs="reference",
        statistic=stability_index,
    ),
}
TWO_SIDED = tuple(name for name, metric in METRICS.items() if metric.ideal is not None)
# A policy bounds each of those from below and from above, and as an objective its gap from the ideal counts.
_ONE_SIDED = {
    form: metric
    for name in TWO_SIDED
    for form, metric in (
        (f"min_{name}", replace(METRICS[name], higher_is_better=True, ideal=None)),
        (f"max_{name}", replace(METRICS[name], ideal=None)),
        (f"{name}_gap", _gap(METRICS[name])),
    )
}
# What drift is tested on.
RATES = {
    "score": METRICS["flagged_share"],  # at the median score
    "alert_rate": METRICS["flagged_share"],
    "positive_rate": proportion(lambda c: c.positives, lambda c: c.negatives),
}


def as_objective(name: str) -> str:
    """The name of what to make small or large, for this metric to be good."""
    return f"{name}_gap" if name in TWO_SIDED else name


def find_metric(name: str) -> Metric | None:
    """A metric of the table, or one with a number: `precision@100`, `net_benefit@10%`, `partial_auc@0.2`."""
    base, at, size = name.partition("@")
    if not at:
        return METRICS.get(name) or _ONE_SIDED.get(name)
    if base in AMONG_TOP:
        return _among_top(METRICS[base], size) if re.fullmatch(r"\d+|\d*\.?\d+%", size) else None
    share = parse_number(size) if re.fullmatch(r"[0-9]*\.?[0-9]+%?", size) else 0
    if base == "partial_auc" and 0 < share <= 1:
        return _partial_auc(share)
    return _net_benefit(share) if base == "net_benefit" and 0 < share < 1 else None


def _among_top(base: Metric, written: str) -> Metric | None:
    """The intervals are our own: MOVER, with a cut that keeps as many rows flagged."""
    size, is_share = float(written.rstrip("%")), written.endswith("%")
    if size == 0 or (is_share and size > 100):
        return None

    def rows(total: Values) -> Values:
        return size / 100 * total if is_share else np.minimum(size, total)

    def among_top(at: Points) -> Points:
        return at.top(rows(_ranking(at).total))

    def refilled(above: float, below: float, *sums: Values) -> Values:
        """The cut moves to keep as many rows flagged. Those that cross it are positive at these rates."""
        c = Counts(*sums)
        flagged = rows(c.total)
        crossing = flagged - c.flagged
        tp = np.clip(
            c.tp + np.where(crossing > 0, below, above) * crossing, 0, np.minimum(flagged, c.positives)
        )
        return base.value(Points.of(Counts(tp, flagged - tp, c.positives - tp, c.negatives - flagged + tp)))

    def own_cut(ranking: Ranking) -> tuple[float, Formula]:
        threshold, rates = ranking.edge_of_top(rows(ranking.total))
        return threshold, lambda at: refilled(rates.mean(), rates.mean(), *at.counts)

    def independent(at: Points) -> ConfidenceDistribution:
        """The curve bends at the edge, which makes a loss larger than a straight line would."""
        _, rates = _ranking(at).edge_of_top(rows(_ranking(at).total))
        totals = list(among_top(at).cells)
        bent, straight = partial(refilled, *rates), partial(refilled, *[rates.mean()] * 2)
        if rates[0] <= rates[1]:
            return Mover(straight, totals)
        return SplitLimits(Mover(bent, totals), Mover(straight, totals))

    return replace(
        base,
        value=lambda at: base.value(among_top(at)),
        independent=independent,
        best_at="any",
        needs="scores",
        trials=None,
        own_cut=own_cut,
    )


def estimate(metric: Metric, at: Points, confidence: float) -> Estimate:
    """`metric` at one point, with its two-sided interval."""
    if metric.needs == "scores" and at.ranking is None:
        return Estimate(math.nan, reason="no_scores")
    value = metric.value(at)
    if math.isfinite(value):
        return Estimate.within(value, metric.distribution(at), confidence, metric.range)
    counts = at.counts
    causes = {
        "no_positives": counts.positives == 0,
        "no_negatives": counts.negatives == 0,
        "not_a_risk": metric.needs == "risk",
        "free_baseline": metric.needs == "costs",
        "nothing_flagged": counts.flagged == 0,
        "everything_flagged": counts.fn + counts.tn == 0,
        "no_false_alarms": counts.fp == 0,
    }
    return Estimate(math.nan, reason=next(filter(causes.__getitem__, causes), "all_negatives_flagged"))
