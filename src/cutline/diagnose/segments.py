"""Weak segments: where misses concentrate among the positives, and false alarms among the negatives."""

import math
from dataclasses import asdict
from functools import reduce

import numpy as np

from cutline.diagnose.conditions import ConditionSpace
from cutline.diagnose.conjunctions import Conjunction, Search, stands_out
from cutline.diagnose.restating import restating
from cutline.schema.diagnosis import Condition, Error, Segment, Segments
from cutline.schema.result import Finding
from cutline.stats.arrays import Bools, Ints, ratio
from cutline.stats.rows import Cases
from cutline.stats.sample import FEWEST_ROWS, Sample

MOST_FINDINGS = 3
ENOUGH_ROWS, ENOUGH_ERRORS = 150, 10  # with fewer, finding nothing says little
_MOST_ERRORS = 5_000  # that are tested; more add no power that matters
_CORRECT_ROWS = (4_000, 20_000)  # that are tested: ten for each error, within these limits
_OTHER_ROWS = 100_000  # of the other class, among which look-alikes are sought


def find_segments(sample: Sample, alpha: float) -> Segments:
    """Finds a segment in errors that fall at random with a chance of at most `alpha`."""
    if not sample.columns and sample.cases.time is None:
        return Segments()
    parts = [_search(sample, error, alpha / 2) for error in ("miss", "false_alarm")]
    found = sorted(
        (one for part in parts for one in part.found), key=lambda one: (one.follows_score, one.log_p)
    )
    return Segments(found, sum(part.tried for part in parts), [one for part in parts for one in part.too_few])


def _search(sample: Sample, error: Error, alpha: float) -> Segments:
    rng = np.random.default_rng(0)
    own, wrong = sample.cases.positive == (error == "miss"), sample.flagged != sample.cases.positive
    rows = _witnesses(sample.cases, own, wrong, rng)
    errors = int(wrong[rows].sum())
    few = len(rows) < ENOUGH_ROWS or 0 < errors < ENOUGH_ERRORS
    if len(rows) < 2 * FEWEST_ROWS or errors in (0, len(rows)):
        return Segments(too_few=[error] * few)
    conditions, members = ConditionSpace(sample, rows).conditions()
    search, found = Search(members, wrong[rows], alpha), []
    if (search.log_p < math.log(alpha)).any():
        conditions = [conditions[index] for index in search.kept]
        others = _some(sample.cases, np.flatnonzero(~own & ~wrong), _OTHER_ROWS, rng)
        conjunctions = search.run(restating(search, conditions, sample, rows[wrong[rows]], others), rng)
        whole = ConditionSpace(sample, np.flatnonzero(own) if conjunctions else rows[:0])
        found = [measure_segment(whole, error, conditions, one) for one in conjunctions]
    found = [  # tests count rows, so weights have their say here
        one
        for one in found
        if stands_out(one.errors, one.cases, one.errors + one.rest_errors, one.cases + one.rest_cases)
    ]
    return Segments(found, search.tried, [error] * (few and not found))


def _witnesses(cases: Cases, own: Bools, wrong: Bools, rng: np.random.Generator) -> Ints:
    """Independent rows of one class. Thinning the errors or the rest at random leaves the test exact."""
    rows = np.flatnonzero(own)
    if cases.entity is not None:
        rows = rng.permutation(rows)
        firsts = np.unique(cases.entity[rows], return_index=True)[1]
        rows = rows[np.sort(firsts)]  # not in the order of the identifiers, which differ between engines
    errors = _some(cases, rows[wrong[rows]], _MOST_ERRORS, rng)
    correct = _some(cases, rows[~wrong[rows]], int(np.clip(10 * len(errors), *_CORRECT_ROWS)), rng)
    return np.concatenate((errors, correct))


def _some(cases: Cases, rows: Ints, most: int, rng: np.random.Generator) -> Ints:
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
    sample, conditions = rows.sample, [known[index] for index in found.conditions]
    inside = reduce(np.logical_and, map(rows.meeting, conditions))
    wrong = sample.flagged != sample.cases.positive
    money = share = math.nan
    if (cost := sample.cases.fn_cost if error == "miss" else sample.cases.fp_cost) is not None:
        paid = wrong * cost * (1.0 if sample.weight is None else sample.weight)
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
