"""Weak segments: where misses concentrate among the positives, and false alarms among the negatives.

The search compares errors with correct rows, as a case-control study does. For live data it looks only for
segments that the saved report did not have.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import reduce

import numpy as np

from cutline.diagnose.subgroups import HOURS, ConditionSpace, Conjunction, SubgroupSearch, stands_out
from cutline.io.threads import on_all_cores
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Condition, Error, Segment, Segments
from cutline.schema.result import Finding
from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, order_by_key, ratio, run_starts, sort_with_order
from cutline.stats.costs import COSTS
from cutline.stats.rows import Cases, Levels
from cutline.stats.sample import FEWEST_ROWS, Sample
from cutline.stats.two_samples import p_share_fell

MOST_FINDINGS = 3  # so that segments do not crowd out other findings
RATE_RATIO = 1.1  # against the rest; near 100%, a large odds ratio can be no difference to act on
ENOUGH_ROWS, ENOUGH_ERRORS = 150, 10  # with fewer, finding nothing says little
_MOST_ERRORS = 5_000  # that are tested; more add no power that matters
_CORRECT_ROWS = (4_000, 20_000)  # ten controls for each error, within these limits; more add little power
_OTHER_ROWS = 100_000  # of the other class, among which controls are sought; it bounds a sort

_UNEXPLAINED_SHARE = 1 / 3  # of a blind spot's excess of errors; coarse matching leaves some in any segment
_BLIND_SPOT_LEVEL = 0.05  # shared among the significant segments; it words findings and gates nothing
_CONTROLS = 2_000  # their shares are then known to about a point
_NEIGHBOURS = 8  # that count as scoring the same, so that no error rests on one control
_WINDOW = 1 / 4  # of the other rows at most, or the controls would no longer score alike

_GROWTH_LEVEL = 0.001  # under this, a value has too many errors to be the one that the saved report found


def find_segments(sample: Sample, alpha: float) -> Segments:
    """Finds a segment in errors that fall at random with a chance of at most `alpha`."""
    if sample.cases.model_score is not None:  # a rule that weighs costs passes over small ones on purpose
        costs = {sample.roles.get(role) for role in COSTS}
        sample = replace(
            sample, columns={name: one for name, one in sample.columns.items() if name not in costs}
        )
    if not sample.columns and sample.cases.time is None:
        return Segments()
    errors: list[Error] = ["miss", "false_alarm"]
    parts = on_all_cores(lambda error: _search(sample, error, alpha / 2), errors, len(sample))
    found = sorted(
        (one for part in parts for one in part.found), key=lambda one: (one.follows_score, one.log_p)
    )
    return Segments(found, sum(part.tried for part in parts), [one for part in parts for one in part.too_few])


def _search(sample: Sample, error: Error, alpha: float) -> Segments:
    rng = np.random.default_rng(0)
    own, wrong = sample.cases.positive == (error == "miss"), sample.flagged != sample.cases.positive
    rows = _independent_rows(sample.cases, own, wrong, rng)
    errors = int(wrong[rows].sum())
    few = len(rows) < ENOUGH_ROWS or 0 < errors < ENOUGH_ERRORS
    if len(rows) < 2 * FEWEST_ROWS or errors in (0, len(rows)):
        return Segments(too_few=[error] * few)
    conditions, packed = ConditionSpace(sample, rows).conditions()
    search, found = SubgroupSearch(packed, wrong[rows], alpha), []
    if (search.log_p < math.log(alpha)).any():
        conditions = [conditions[index] for index in search.kept]
        others = _subsample(sample.cases, np.flatnonzero(~own & ~wrong), _OTHER_ROWS, rng)
        conjunctions = search.run(
            _confounded_by_score(search, conditions, sample, rows[wrong[rows]], others), rng
        )
        whole = ConditionSpace(sample, np.flatnonzero(own) if conjunctions else rows[:0])
        found = [measure_segment(whole, error, conditions, one) for one in conjunctions]
    found = [  # tests count rows, so weights have their say here
        one
        for one in found
        if stands_out(one.errors, one.cases, one.errors + one.rest_errors, one.cases + one.rest_cases)
        and one.errors * one.rest_cases >= RATE_RATIO * one.rest_errors * one.cases
    ]
    return Segments(found, search.tried, [error] * (few and not found))


def _independent_rows(cases: Cases, own: Bools, wrong: Bools, rng: np.random.Generator) -> Ints:
    """Independent rows of one class. Thinning the errors or the rest at random leaves the test exact."""
    rows = np.flatnonzero(own)
    if cases.entity is not None:
        rows = rng.permutation(rows)
        order = order_by_key(entity := cases.entity[rows])
        firsts = order[run_starts(entity[order])]
        rows = rows[np.sort(firsts)]  # not in the order of the identifiers, which differ between engines
    errors = _subsample(cases, rows[wrong[rows]], _MOST_ERRORS, rng)
    correct = _subsample(cases, rows[~wrong[rows]], int(np.clip(10 * len(errors), *_CORRECT_ROWS)), rng)
    return np.concatenate((errors, correct))


def _subsample(cases: Cases, rows: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Up to `most` of `rows`. A row whose weight is a count is there that many times."""
    repeats = None
    if cases.weights_are_counts and cases.weight is not None and cases.entity is None:
        repeats = np.ceil(cases.weight[rows]).astype(np.int64)
    total = len(rows) if repeats is None else int(repeats.sum())
    drawn = np.arange(total) if total <= most else np.sort(rng.choice(total, most, replace=False))
    return rows[drawn if repeats is None else np.cumsum(repeats).searchsorted(drawn, side="right")]


def measure_segment(
    rows: ConditionSpace, error: Error, known: list[Condition], found: Conjunction
) -> Segment:
    sample, conditions = rows.sample, _merged([known[index] for index in found.conditions])
    inside = reduce(np.logical_and, map(rows.meeting, conditions))
    wrong = sample.flagged != sample.cases.positive
    money = share = math.nan
    if costs := sample.cases.costs:
        paid = (
            wrong
            * (costs.fn if error == "miss" else costs.fp)
            * (1.0 if sample.weight is None else sample.weight)
        )
        money = float(paid[inside].sum())
        share = float(ratio(money, paid.sum()))
    parts = {"errors": inside & wrong, "cases": inside, "rest_errors": ~inside & wrong, "rest_cases": ~inside}
    figures = {name: sample.total(part) for name, part in parts.items()}
    if sample.cases.weight is None:  # estimates from a sample are shown as whole cases
        figures = {name: round(count) for name, count in figures.items()}
    figures |= {"money": money, "money_share": share}
    told = [
        Condition("private", one.column) if one.kind == "value" and one.column in sample.private else one
        for one in conditions
    ]
    return Segment(error, told, **figures, log_p=found.log_p, follows_score=found.secondary)


def _merged(conditions: list[Condition]) -> list[Condition]:
    """Two windows of the day that overlap are one window: the hours that both hold."""
    match conditions:
        case [
            Condition("hours", value=int(start)) as one,
            Condition("hours", value=int(other_start)) as other,
        ]:
            earlier, later = (one, other) if (other_start - start) % 24 < HOURS else (other, one)
            return [replace(later, until=earlier.until)]
    return conditions


def segment_findings(segments: Segments) -> list[Finding]:
    """The first few, of which at most one merely follows the score."""
    blind = [one for one in segments.found if not one.follows_score]
    return [_finding(one) for one in segments.found[: min(len(blind) + 1, MOST_FINDINGS)]]


def _finding(segment: Segment) -> Finding:
    priced = {"kind": "priced", "money": segment.money, "share": segment.money_share}
    evidence = {
        "columns": list(dict.fromkeys(condition.column for condition in segment.conditions)),
        "conditions": [asdict(condition) for condition in segment.conditions],
        "error": segment.error,
        "errors": segment.errors,
        "cases": segment.cases,
        "rate": segment.errors / segment.cases,
        "rest_rate": segment.rest_errors / segment.rest_cases,
        "error_share": segment.errors / (segment.errors + segment.rest_errors),
        "money": [priced] if math.isfinite(segment.money_share) else [],
    }
    case = segment.error + "_follows_score" * segment.follows_score
    return Finding("weak_segment", "info" if segment.follows_score else "warning", evidence, case)


def _confounded_by_score(
    search: SubgroupSearch, conditions: Sequence[Condition], sample: Sample, errors: Ints, others: Ints
) -> Bools:
    """For each conjunction, whether it only restates the score: our own test, by matching on the score.

    Misses gather wherever scores are low, such as under a main input's low values. But so do the negatives
    that score the same. Only in a blind spot do the misses outnumber those matched controls, which shows that
    the segment knows something that the score does not. False alarms mirror this. `others` are the other
    class's rows on the same side of the threshold.
    """
    if not len(others):
        return np.zeros(len(search.sizes), np.bool_)
    drawn, effective = _matched_controls(sample.cases.score, errors, others)
    controls = ConditionSpace(sample, drawn)
    of_controls = search.count(np.array([controls.meeting(one) for one in conditions])) / _CONTROLS
    of_errors = search.errors / len(errors)
    of_correct = (search.sizes - search.errors) / (len(search.wrong) - len(errors))
    explained = of_errors - of_controls <= _UNEXPLAINED_SHARE * (of_errors - of_correct)

    pooled = (search.errors + of_controls * effective) / (len(errors) + effective)
    z = ratio(
        of_errors - of_controls, np.sqrt(pooled * np.abs(1 - pooled) * (1 / len(errors) + 1 / effective))
    )
    sure = search.log_p < search.bonferroni
    unproven = z < -special.ndtri(_BLIND_SPOT_LEVEL / max(int(sure.sum()), 1))

    # A pair may owe its errors to a condition that restates the score, and its surprise to the other.
    single = search.first == search.second
    confounders = {_family(conditions[index]) for index in search.first[single & sure & explained]}
    confounded = np.array([_family(one) in confounders for one in conditions])
    found: Bools = explained | unproven | confounded[search.first] | confounded[search.second]
    return found


def _family(condition: Condition) -> object:
    """All cuts of one column in one direction stand or fall together."""
    return (condition.column, condition.kind) if condition.kind in ("below", "from") else condition


def _matched_controls(score: Floats, errors: Ints, others: Ints) -> tuple[Ints, float]:
    """Rows drawn from `others` to score as the `errors` do, and how many independent rows they are worth."""
    rng = np.random.default_rng(0)
    ordered, order = sort_with_order(score[others])
    wanted = np.resize(score[rng.permutation(errors)], _CONTROLS)
    first, last = ordered.searchsorted(wanted), ordered.searchsorted(wanted, side="right")
    _, spot, crowd = np.unique(first, return_inverse=True, return_counts=True)
    reach = _NEIGHBOURS * crowd[spot] * len(errors) // _CONTROLS  # wider where errors crowd at one score
    width = np.maximum(last - first, np.clip(reach, 1, max(int(_WINDOW * len(others)), 1)))
    places = np.clip((first + last - width) // 2, 0, len(others) - width) + rng.integers(width)
    return others[order[places]], _CONTROLS**2 / float((np.unique(places, return_counts=True)[1] ** 2).sum())


def new_segments(saved: CheckResult, sample: Sample, alpha: float) -> Segments:
    """Searches, and counts on, the rows outside the segments that the saved report names."""
    rows, known = ConditionSpace(sample), np.zeros(len(sample), np.bool_)
    for segment in saved.explanation.segments.found:
        conditions = [_with_live_names(condition, sample) for condition in segment.conditions]
        if all(_applies(condition, sample) for condition in conditions):
            named = (rows.meeting(one) for one in conditions if one.kind != "private")
            inside = reduce(np.logical_and, named, sample.cases.positive == (segment.error == "miss"))
            known |= _rows_of_known(segment, sample, inside & ~known)
    if known.all():
        return Segments()
    search = find_segments(sample[~known], alpha)
    return replace(search, found=[one for one in search.found if _is_new(one, saved, search.tried)])


def _rows_of_known(segment: Segment, sample: Sample, inside: Bools) -> Bools:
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
    excess = np.where(
        p_grew > _GROWTH_LEVEL, errors - cases * segment.rest_errors / segment.rest_cases, -np.inf
    )
    likeliest: Bools = inside & (keys == values[excess.argmax()]) & (excess.max() > 0)
    return likeliest


def _with_live_names(condition: Condition, sample: Sample) -> Condition:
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
    """Our own rule, since more rows show up weaknesses that were always there.

    Errors of this kind must have become commoner, or else the saved report, which found no such segment, must
    have had the rows to find this one.
    """
    counts, profile, alpha = saved.counts, saved.explanation.profile, saved.policy.alpha
    overall = (counts.fn, counts.positives) if segment.error == "miss" else (counts.fp, counts.negatives)
    named = [one for one in saved.explanation.segments.found if one.error == segment.error]
    outside = [overall, *((one.rest_errors, one.rest_cases) for one in named)]
    errors, cases = min(outside, key=lambda part: part[0] / part[1])
    now_errors, now_cases = segment.errors + segment.rest_errors, segment.cases + segment.rest_cases
    scale = profile.effective_rows / counts.total if profile else 1  # effective rows to a unit of weight
    if p_share_fell(now_errors / now_cases, now_cases * scale, errors / cases, cases * scale) <= alpha:
        return True
    return not named and segment.log_p * min(cases / now_cases, 1) < math.log(alpha / tried)
