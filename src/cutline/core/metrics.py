"""Every metric of a binary decision, once: its formula, direction, range and uncertainty."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from cutline.core.arrays import Values, ratio
from cutline.core.counts import Counts
from cutline.core.points import Points
from cutline.core.ranking import Ranking
from cutline.core.ranking_spreads import AucSpread, KsSpread, WilsonSpread
from cutline.core.spreads import DrawSpread, SavingsSpread, ShareSpread, Spread, TotalSpread
from cutline.core.total import Total

DAYS_PER_MONTH = 30


@dataclass(frozen=True)
class Metric:
    value: Callable[[Points], Values]
    spread: Callable[[Points], Spread]
    higher_is_better: bool = True
    range: tuple[float, float] = (0, 1)
    spelling: Literal["percent", "number", "money", "count"] = "percent"
    # Where it is best: at `low` or `high` thresholds, somewhere `between`, or the same at `any`.
    best_at: Literal["low", "high", "between", "any"] = "between"
    needs: Literal["scores", "costs", "time", "tiers"] | None = None
    is_drawn: bool = False


def share(hits: Callable[[Counts], Values], rest: Callable[[Counts], Values], /, **traits: Any) -> Metric:
    """`hits / (hits + rest)`. The same two formulas run on numbers for the value and on totals for limits."""
    return Metric(
        lambda at: ratio(hits(at.counts), hits(at.counts) + rest(at.counts)),
        lambda at: ShareSpread(hits(at.cells), rest(at.cells)),
        **traits,
    )


def burden(total: Callable[[Points], Total], /, **traits: Any) -> Metric:
    """A sum of cases or money, of which less is better."""
    return Metric(lambda at: total(at).sum, lambda at: TotalSpread(total(at)), False, (0, math.inf), **traits)


def drawn(formula: Callable[[Points], Values], /, **traits: Any) -> Metric:
    """Any other function of the counts' proportions."""
    return Metric(formula, lambda at: DrawSpread(formula(at.drawn())), is_drawn=True, **traits)


def of_ranking(value: Callable[[Ranking], float], spread: Callable[[Points], Spread]) -> Metric:
    return Metric(lambda at: value(_ranking(at)), spread, spelling="number", best_at="any", needs="scores")


def _fbeta(beta: float) -> Metric:
    return share(lambda c: (1 + beta**2) * c.tp, lambda c: beta**2 * c.fn + c.fp, spelling="number")


def _mcc(at: Points) -> Values:
    c = at.counts
    return ratio(c.tp * c.tn - c.fp * c.fn, np.sqrt(c.flagged * (c.fn + c.tn) * c.positives * c.negatives))


def _rarity(at: Points) -> Values:
    return ratio(at.counts.total, at.counts.positives)


def _savings(at: Points) -> Values:
    money = _money(at).map(lambda cell: cell.sum)
    baseline = np.minimum(money.positives, money.negatives)
    return 1 - ratio(money.fp + money.fn, np.where(baseline > 0, baseline, np.nan))


def _tiered_f1(at: Points) -> Values:
    weighted = sum(weight * METRICS["f1"].value(tier) for weight, tier in at.tiers)
    return ratio(weighted, sum(weight for weight, _ in at.tiers))


def delong_variance(at: Points) -> float:
    parts = zip(_ranking(at).placement_variances(at.ranking_squares), at.effective_rows, strict=True)
    return sum(variance / (rows - 1) if rows > 1 else math.nan for variance, rows in parts)


def _auc_spread(at: Points) -> Spread:
    return AucSpread(_ranking(at).roc_auc, delong_variance(at), at.effective_rows[0])


def _average_precision_spread(at: Points) -> Spread:
    ranking, (positives, negatives) = _ranking(at), at.effective_rows
    # Sampled negatives weigh more than positives, and add noise as far as precision is high.
    heavier = (ranking.negatives / negatives) / (ranking.positives / positives) - 1
    inflation = 1 + ranking.average_precision * max(heavier, 0)
    return WilsonSpread(ranking.average_precision, positives / inflation)


def _ranking(at: Points) -> Ranking:
    assert at.ranking
    return at.ranking


def _money(at: Points) -> Counts:
    assert at.money
    return at.money


METRICS: dict[str, Metric] = {
    "recall": share(lambda c: c.tp, lambda c: c.fn, best_at="low"),
    "precision": share(lambda c: c.tp, lambda c: c.fp),
    "f1": _fbeta(1),
    "fbeta": Metric(
        lambda at: _fbeta(at.beta).value(at), lambda at: _fbeta(at.beta).spread(at), spelling="number"
    ),
    "tiered_f1": drawn(_tiered_f1, spelling="number", needs="tiers"),
    "mcc": drawn(_mcc, range=(-1, 1), spelling="number"),
    "lift": Metric(
        lambda at: ratio(METRICS["recall"].value(at), METRICS["flagged_share"].value(at)),
        lambda at: ShareSpread(at.cells.tp, at.cells.fp, factor=_rarity(at)),
        range=(0, math.inf),
        spelling="number",
    ),
    "specificity": share(lambda c: c.tn, lambda c: c.fp, best_at="high"),
    "accuracy": share(lambda c: c.tp + c.tn, lambda c: c.fp + c.fn),
    "flagged_share": share(
        lambda c: c.flagged, lambda c: c.fn + c.tn, higher_is_better=False, best_at="high"
    ),
    "alerts_per_day": burden(
        lambda at: (1 / at.days) * at.cells.flagged, spelling="count", best_at="high", needs="time"
    ),
    "misses_per_month": burden(
        lambda at: (DAYS_PER_MONTH / at.days) * at.cells.fn, spelling="count", best_at="low", needs="time"
    ),
    "cost": burden(lambda at: _money(at).fp + _money(at).fn, spelling="money", needs="costs"),
    "money_missed": burden(lambda at: _money(at).fn, spelling="money", best_at="low", needs="costs"),
    "savings": Metric(_savings, lambda at: SavingsSpread(_money(at)), range=(-math.inf, 1), needs="costs"),
    "average_precision": of_ranking(lambda ranking: ranking.average_precision, _average_precision_spread),
    "roc_auc": of_ranking(lambda ranking: ranking.roc_auc, _auc_spread),
    "ks": of_ranking(lambda ranking: ranking.ks, lambda at: KsSpread(_ranking(at).ks, *at.effective_rows)),
}


def find_metric(name: str) -> Metric | None:
    """A metric of the table, or one among the highest scores: `precision@100`, `recall@5%`, `lift@1%`."""
    top = re.fullmatch(r"(precision|recall|lift)@(\d+|\d*\.?\d+%)", name)
    if not top:
        return METRICS.get(name)
    base, size, is_share = METRICS[top[1]], float(top[2].rstrip("%")), top[2].endswith("%")
    if size == 0 or (is_share and size > 100):
        return None

    def among_top(at: Points) -> Points:
        return at.top(size / 100 * (_ranking(at).positives + _ranking(at).negatives) if is_share else size)

    return replace(
        base,
        value=lambda at: base.value(among_top(at)),
        spread=lambda at: base.spread(among_top(at)),
        best_at="any",
        needs="scores",
    )
