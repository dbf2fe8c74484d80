"""The stricter level that pays for trying every threshold.

The best of all cuts is a maximally selected statistic (Miller and Siegmund 1982, Biometrics). The exact
recursion over the first alerts is our own.
"""

import math
from functools import cache

import numpy as np
from scipy import special

EXACT_STEPS = 400  # the exact part's work grows with its square, and by then the binomial law is near normal


@cache
def scan_level(floor: float, positives: float, alpha: float) -> float:
    """The largest level at which a model with precision exactly `floor` passes anywhere with chance `alpha`.

    Such a model's alerts are a Bernoulli(`floor`) sequence, `positives / floor` long. Its first steps
    are followed exactly, for many levels at once, and later ones by Brownian motion's crossing rate.
    """
    floor = min(max(floor, 0.001), 0.999)
    steps = max(math.ceil(positives / floor), 1)
    levels = np.geomspace(alpha, alpha / 60, 96)
    # Row i holds the chance of each number of hits among sequences that have not passed level i.
    # The extra last row never passes, so it is the binomial law itself.
    alive = np.zeros((len(levels) + 1, min(steps, EXACT_STEPS) + 1))
    alive[:, 0] = 1
    for step in range(1, alive.shape[1]):
        reached = alive[:, : step + 1]
        hits = floor * reached[:, :-1]
        reached *= 1 - floor
        reached[:, 1:] += hits
        p_values = np.cumsum(reached[-1, ::-1])[::-1]
        first = np.searchsorted(-p_values, -alpha)
        reached[:-1, first:] *= p_values[first:] > levels[:, None]
    z = -special.ndtri(levels)
    later = z * np.exp(-(z**2) / 2) / math.sqrt(8 * math.pi) * math.log(max(steps / EXACT_STEPS, 1))
    passes = 1 - alive[:-1].sum(axis=1) + later
    return float(levels[passes <= alpha].max(initial=levels[-1]))
