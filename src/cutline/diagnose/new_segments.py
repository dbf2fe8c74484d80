"""Weak segments that the model did not have when it was checked."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np

from cutline.diagnose.conditions import ConditionSpace
from cutline.diagnose.segments import find_segments
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Condition, Segment, Segments
from cutline.stats.arrays import Bools
from cutline.stats.rows import Levels
from cutline.stats.sample import Sample
from cutline.stats.two_samples import p_share_fell

GROWN_P = 0.001  # under this, a value has too many errors to be the one that the saved report found


def new_segments(saved: CheckResult, sample: Sample, alpha: float) -> Segments:
    """Searches, and counts on, the rows outside the segments that the saved report names."""
    rows, known = ConditionSpace(sample), np.zeros(len(sample), np.bool_)
    for segment in saved.explanation.segments.found:
        conditions = [_as_spelled(condition, sample) for condition in segment.conditions]
        if all(_applies(condition, sample) for condition in conditions):
            named = (rows.meeting(one) for one in conditions if one.kind != "private")
            inside = reduce(np.logical_and, named, sample.cases.positive == (segment.error == "miss"))
            known |= _likeliest(segment, sample, inside & ~known)
    if known.all():
        return Segments()
    search = find_segments(sample[~known], alpha)
    return replace(search, found=[one for one in search.found if _is_new(one, saved, search.tried)])


def _likeliest(segment: Segment, sample: Sample, inside: Bools) -> Bools:
    """The rows that a segment's unnamed values likely stand for: the weakest that are no worse than it."""
    columns = [sample.columns[one.column] for one in segment.conditions if one.kind == "private"]
    if not columns:
        return inside
    keys = np.zeros(len(sample), np.int64)
    for column in columns:
        assert isinstance(column, Levels)
        keys, inside = keys * len(column.names) + column.codes, inside & (column.codes >= 0)
    if not inside.any():
        return inside
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    wrong = weight * (sample.flagged != sample.cases.positive)
    values, places = np.unique(keys[inside], return_inverse=True)
    errors, cases = (np.bincount(places, one[inside]) for one in (wrong, weight))
    then, own = segment.cases + segment.rest_cases, sample.cases.positive == (segment.error == "miss")
    now = sample.total(own)
    p_grew = p_share_fell(errors / now, min(now, float(own.sum())), segment.errors / then, then)
    excess = np.where(p_grew > GROWN_P, errors - cases * segment.rest_errors / segment.rest_cases, -np.inf)
    likeliest: Bools = inside & (keys == values[excess.argmax()]) & (excess.max() > 0)
    return likeliest


def _as_spelled(condition: Condition, sample: Sample) -> Condition:
    """`Phone` in the live data is the report's `phone`, as it is for drift."""
    column = sample.columns.get(condition.column)
    if condition.kind != "value" or not isinstance(column, Levels) or condition.value in column.names:
        return condition
    names = {normalise(name): name for name in column.names}
    return replace(condition, value=names.get(normalise(condition.value), condition.value))


def _applies(condition: Condition, sample: Sample) -> bool:
    column = sample.columns.get(condition.column)
    if condition.kind in ("value", "private"):
        return isinstance(column, Levels) and condition.value in (None, *column.names)
    if condition.kind in ("equals", "below", "from"):
        return isinstance(column, np.ndarray)
    return condition.kind != "missing" or column is not None


def _is_new(segment: Segment, saved: CheckResult, tried: int) -> bool:
    """More rows show up weaknesses that were always there. So errors of this kind must have become commoner,
    or else the saved report, which found no such segment, must have had the rows to find this one."""
    counts, profile, alpha = saved.counts, saved.explanation.profile, saved.policy.alpha
    overall = (counts.fn, counts.positives) if segment.error == "miss" else (counts.fp, counts.negatives)
    named = [one for one in saved.explanation.segments.found if one.error == segment.error]
    outside = [overall, *((one.rest_errors, one.rest_cases) for one in named)]
    errors, cases = min(outside, key=lambda part: part[0] / part[1])
    now_errors, now_cases = segment.errors + segment.rest_errors, segment.cases + segment.rest_cases
    worth = profile.effective_rows / counts.total if profile else 1  # of a unit of weight, in rows
    if p_share_fell(now_errors / now_cases, now_cases * worth, errors / cases, cases * worth) <= alpha:
        return True
    return not named and segment.log_p * min(cases / now_cases, 1) < math.log(alpha / tried)
