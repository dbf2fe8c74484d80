"""Tells true blind spots from segments that only restate the score.

Misses gather wherever scores are low: under a main input's low values, or another model's low scores. But
so do the negatives that score the same. Only in a blind spot do the misses outnumber those look-alikes,
which shows that the segment knows something that the score does not. False alarms mirror this.
"""

import numpy as np

from cutline.core.arrays import Floats, Ints, ratio, sort_with_order

DRAWS = 2_000
UNEXPLAINED = 1 / 3  # of a segment's excess of errors, for it to be a blind spot
_WINDOW = 1 / 4  # of the other rows, at most, that count as scoring the same


def look_alikes(score: Floats, errors: Ints, others: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
    """Rows drawn from `others` to score as the `errors` do, and how many independent rows they are worth."""
    ordered, order = sort_with_order(score[others])
    wanted = np.resize(score[rng.permutation(errors)], DRAWS)
    first, last = ordered.searchsorted(wanted), ordered.searchsorted(wanted, side="right")
    width = np.maximum(last - first, max(min(2 * len(errors), int(_WINDOW * len(others))), 1))
    places = np.clip((first + last - width) // 2, 0, len(others) - width) + rng.integers(width)
    return others[order[places]], DRAWS**2 / float((np.unique(places, return_counts=True)[1] ** 2).sum())


def surprise(of_errors: Floats, of_correct: Floats, of_alikes: Floats, errors: int, alikes: float) -> Floats:
    """From each segment's share of three sets of rows: by how many standard errors it is a blind spot."""
    pooled = (of_errors * errors + of_alikes * alikes) / (errors + alikes)
    z = ratio(of_errors - of_alikes, np.sqrt(pooled * np.abs(1 - pooled) * (1 / errors + 1 / alikes)))
    return np.where(of_errors - of_alikes > UNEXPLAINED * (of_errors - of_correct), z, 0)
