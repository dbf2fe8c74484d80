"""Tells true blind spots from segments that only restate the score.

Misses gather wherever scores are low: under a main input's low values, or another model's low scores. But
so do the negatives that score the same. Only in a blind spot do the misses outnumber those look-alikes,
which shows that the segment knows something that the score does not. False alarms mirror this.
"""

from collections.abc import Sequence

import numpy as np

from cutline.diagnose.conditions import ConditionSpace
from cutline.diagnose.conjunctions import Search
from cutline.schema.diagnosis import Condition
from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, ratio, sort_with_order
from cutline.stats.sample import Sample

UNEXPLAINED = 1 / 3  # of a segment's excess of errors, for it to be a blind spot
LEVEL = 0.05  # of the test for that, shared among the significant segments
_DRAWS = 2_000
_NEIGHBOURS = 8  # that count as scoring the same, for each error
_WINDOW = 1 / 4  # of the other rows, at most


def restating(
    search: Search, conditions: Sequence[Condition], sample: Sample, errors: Ints, others: Ints
) -> Bools:
    """For each conjunction. `others` are the other class's rows on the same side of the threshold."""
    if not len(others):
        return np.zeros(len(search.sizes), np.bool_)
    drawn, worth = _look_alikes(sample.cases.score, errors, others)
    alikes = ConditionSpace(sample, drawn)
    of_alikes = search.count(np.array([alikes.meeting(one) for one in conditions], np.float32).T) / _DRAWS
    of_errors = search.errors / len(errors)
    of_correct = (search.sizes - search.errors) / (len(search.wrong) - len(errors))
    explained = of_errors - of_alikes <= UNEXPLAINED * (of_errors - of_correct)

    pooled = (search.errors + of_alikes * worth) / (len(errors) + worth)
    z = ratio(of_errors - of_alikes, np.sqrt(pooled * np.abs(1 - pooled) * (1 / len(errors) + 1 / worth)))
    sure = search.log_p < search.bonferroni
    unproven = z < -special.ndtri(LEVEL / max(int(sure.sum()), 1))

    # A pair may owe its errors to a condition that restates the score, and its surprise to the other.
    single = search.first == search.second
    crutches = {_family(conditions[index]) for index in search.first[single & sure & explained]}
    leans = np.array([_family(one) in crutches for one in conditions])
    found: Bools = explained | unproven | leans[search.first] | leans[search.second]
    return found


def _family(condition: Condition) -> object:
    """All cuts of one column in one direction stand or fall together."""
    return (condition.column, condition.kind) if condition.kind in ("below", "from") else condition


def _look_alikes(score: Floats, errors: Ints, others: Ints) -> tuple[Ints, float]:
    """Rows drawn from `others` to score as the `errors` do, and how many independent rows they are worth."""
    rng = np.random.default_rng(0)
    ordered, order = sort_with_order(score[others])
    wanted = np.resize(score[rng.permutation(errors)], _DRAWS)
    first, last = ordered.searchsorted(wanted), ordered.searchsorted(wanted, side="right")
    _, spot, crowd = np.unique(first, return_inverse=True, return_counts=True)
    reach = _NEIGHBOURS * crowd[spot] * len(errors) // _DRAWS  # wider where errors crowd at one score
    width = np.maximum(last - first, np.clip(reach, 1, max(int(_WINDOW * len(others)), 1)))
    places = np.clip((first + last - width) // 2, 0, len(others) - width) + rng.integers(width)
    return others[order[places]], _DRAWS**2 / float((np.unique(places, return_counts=True)[1] ** 2).sum())
