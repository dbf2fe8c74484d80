"""Whether two samples differ, and by how much. Sizes may be effective ones, and so not whole."""

import math

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Floats, Values

SMALLEST_SHARE = 1e-4  # stands in for an empty bin, whose PSI would be infinite


def p_share_fell(before: Values, rows_before: float, after: Values, rows_after: float) -> Values:
    """One-sided and exact for rare events: how the rarer outcome splits between the two samples.

    This is the conditional binomial test of Przyborowski and Wilenski (1940, Biometrika).
    """
    rare = before * rows_before + after * rows_after <= (rows_before + rows_after) / 2
    many = np.where(rare, before * rows_before, (1 - after) * rows_after)
    few = np.where(rare, after * rows_after, (1 - before) * rows_before)
    chance = np.where(rare, rows_before, rows_after) / (rows_before + rows_after)
    return np.where(many > 0, special.betainc(many, few + 1, chance), 1.0)


def p_share_changed(before: Values, rows_before: float, after: Values, rows_after: float) -> Values:
    """Two-sided, by doubling the smaller tail."""
    fell = p_share_fell(before, rows_before, after, rows_after)
    return np.minimum(2 * np.minimum(fell, p_share_fell(after, rows_after, before, rows_before)), 1)


def p_of_ks(distance: float, rows_before: float, rows_after: float) -> float:
    """The asymptotic two-sample Kolmogorov-Smirnov test (see Hodges 1958, Arkiv för Matematik)."""
    return float(
        special.kolmogorov(distance * math.sqrt(rows_before * rows_after / (rows_before + rows_after)))
    )


def psi(before: Floats, after: Floats) -> float:
    """The population stability index of two sets of shares (see Yurdakul 2018, a dissertation on it)."""
    before, after = np.maximum(before, SMALLEST_SHARE), np.maximum(after, SMALLEST_SHARE)
    return float((after - before) @ np.log(after / before))
