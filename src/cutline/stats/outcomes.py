"""What each row adds to the cells of the confusion matrix, at several thresholds at once."""

from dataclasses import replace

import numpy as np

from cutline.stats.arrays import Bools, Floats, Ints, Values, dot
from cutline.stats.clusters import Outcomes, Terms, TrueNegatives
from cutline.stats.rows import Cases


def outcomes_of(cases: Cases, rising: Floats, tier_edges: tuple[float, ...] = ()) -> Outcomes:
    """At the `rising` thresholds, highest first. Tiers have columns of their own, so all rows are listed."""
    is_listed = cases.positive | (cases.score >= (-np.inf if tier_edges else rising[0]))
    rows = np.flatnonzero(is_listed)
    listed = replace(cases, entity=None, time=None, groups={}, place=None)[rows]
    amounts, step = _amounts(listed, tier_edges), _thresholds_missed(rising, listed.score)
    rest = _true_negatives(cases, ~is_listed, sum(one.width for one in amounts))
    return Outcomes(is_listed, rows, step, len(rising), amounts, rest)


def _thresholds_missed(rising: Floats, score: Floats) -> Ints:
    """How many of the thresholds each score falls short of. Comparing beats searching up to a few hundred."""
    missed = np.zeros(len(score), np.min_scalar_type(len(rising)))
    for threshold in rising:
        missed += (score < threshold).view(np.uint8)
    return missed


def _amounts(cases: Cases, edges: tuple[float, ...]) -> list[Terms]:
    """What each row adds to the totals of `Points`."""
    negative, weight = (~cases.positive).view(np.uint8), cases.weight
    unit = None if cases.weights_are_counts else weight
    amounts = [Terms(negative, 2, weight, unit)]
    matrix = cases.costs
    for cost in (matrix.if_wrong(cases.positive), matrix.if_right(cases.positive)) if matrix else ():
        if cost is not None:
            money = cost if weight is None else weight * cost
            each = cost if cases.weights_are_counts else money
            amounts.append(Terms(negative, 2, money, each, is_money=True))
    if edges and cases.tier is not None:
        amounts.append(Terms(2 * cases.tiers(edges) + negative, 2 * len(edges) + 2, weight, unit))
    return amounts


def _true_negatives(cases: Cases, are_chosen: Bools, columns: int) -> TrueNegatives:
    """Their weight goes to the second column, and what flagging them would cost to the fourth."""
    weight = are_chosen.astype(np.float64)
    if cases.weight is not None:
        weight *= cases.weight
    squared = weight * cases.unit if np.ndim(cases.unit) else weight
    price: Values = matrix.fp if (matrix := cases.costs) else None
    terms: list[Floats] = [weight, weight * price] if np.ndim(price) else [weight]
    factors, squares = np.zeros((len(terms), columns)), np.zeros(columns)
    factors[0, 1], squares[1] = 1, squared.sum()
    if np.ndim(price):
        factors[1, 3], squares[3] = 1, dot(squared * price, price)
    elif price is not None:
        factors[0, 3], squares[3] = price, price**2 * squares[1]
    return TrueNegatives(terms, factors, squares)
