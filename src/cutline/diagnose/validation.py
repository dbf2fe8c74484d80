"""The validation data against the main data: what was lost between them, and what they should not share."""

import math
import zlib

import numpy as np

from cutline.io.threads import on_all_cores
from cutline.language.text import normalise
from cutline.schema.result import Finding
from cutline.stats import special
from cutline.stats.arrays import Floats, Ints, hash_rows, run_starts
from cutline.stats.cuts import ScoreSummary
from cutline.stats.distributions import Normal
from cutline.stats.metrics import METRICS, auc_variance
from cutline.stats.points import Points
from cutline.stats.rows import Levels
from cutline.stats.sample import Opaque, Sample, SideColumn, count_distinct, single_precision
from cutline.stats.two_samples import p_share_fell
from cutline.tasks.operating import Decision

# A fall must be this large as well as sure, since a pick on validation flatters a little.
SMALLEST_FALL = {"roc_auc": 0.02, "recall": 0.05, "precision": 0.05}

BY_CHANCE = 1e-4  # the most that chance may explain, since shared rows block green
_ENOUGH_PATTERNS = 20  # for equal sets of rows in another order to be no accident


def validation_gap(decision: Decision, found: list[Finding]) -> list[Finding]:
    """Tests whether the model does worse than on validation, and points to what was `found` to explain it."""
    if (earlier := decision.validation) is None:
        return []
    before, after = earlier.at(earlier.index(decision.threshold)), decision.evidence.at(decision.index)
    names = [name for name in SMALLEST_FALL if after.ranking or not METRICS[name].needs]
    falls = []
    for name in names:
        old, new = (float(METRICS[name].value(at)) for at in (before, after))
        if old - new >= SMALLEST_FALL[name]:
            p = _p_fell(name, old, new, before, after)
            if p * len(names) < decision.evidence.policy.alpha:
                falls.append({"kind": name, "before": old, "after": new, "p": p})
    if not falls:
        return []
    leads = [{"kind": code} for code in dict.fromkeys(finding.code for finding in found)]
    evidence = {"falls": falls, "leads": leads}
    return [Finding("validation_gap", "warning", evidence, None if leads else "unexplained")]


def _p_fell(name: str, old: float, new: float, before: Points, after: Points) -> float:
    """DeLong's variance for ROC-AUC, and the conditional binomial test at the effective sizes for rates."""
    if name == "roc_auc":
        error = math.sqrt(auc_variance(before) + auc_variance(after))
        return float(Normal(old - new, error).p_at_most(0))
    trials = ((at, at.cells.positives if name == "recall" else at.cells.flagged) for at in (before, after))
    rows_before, rows_after = (
        float(total.sum**2 / total.squares / METRICS[name].design_effect(at).factor) for at, total in trials
    )
    return float(p_share_fell(old, rows_before, new, rows_after))


def shared_rows(earlier: Sample, sample: Sample, *, has_inputs: bool = False) -> list[Finding]:
    """Rows that are equal in every column, more often than the data's own repeats explain.

    Our own tests: a sign test on the rows that occur just twice, and a Poisson test on equal identifiers.
    Where the rows hold the model's inputs, the scores add nothing, and cross-fitted ones would hide a copy.
    """
    names = [name for name, one in sample.columns.items() if type(one) is type(earlier.columns.get(name))]
    opaque = [name for name in names if isinstance(sample.columns[name], Opaque)]
    timed = earlier.cases.time is not None and sample.cases.time is not None
    plain = [name for name in names if name not in opaque]
    scored = not (has_inputs and plain)
    old, new = on_all_cores(lambda one: _contents(one, plain, timed, scored), [earlier, sample], len(sample))
    old_counts, new_counts = _value_counts(old, new)
    if np.array_equal(old_counts, new_counts) and (
        len(old_counts) >= _ENOUGH_PATTERNS or np.array_equal(old[earlier.file_order], new[sample.file_order])
    ):
        return [Finding("shared_rows", "blocker", {"rows": len(sample)}, "same")]
    # Of two equal rows among independent ones, at most half the pairs have one in each file.
    twins = old_counts + new_counts == 2
    across, within = (int(np.count_nonzero(twins & side)) for side in (old_counts == 1, old_counts != 1))
    shared = across if across and special.betainc(across, within + 1, 0.5) < BY_CHANCE else 0
    for name in opaque:
        old_ids, new_ids = _as_integers(earlier.columns[name]), _as_integers(sample.columns[name])
        id_pairs = float(np.dot(*_value_counts(old_ids, new_ids)))
        if not id_pairs:
            continue
        matches = int(np.minimum(*_value_counts(_hashed(old, old_ids), _hashed(new, new_ids))).sum())
        by_chance = id_pairs / (len(old) * len(new)) * float(old_counts @ new_counts)
        # Row numbers recur in both files, and where both are sorted they pair tied rows.
        row_numbers = 2 * id_pairs > min(len(old), len(new)) and 4 * len(old_counts) < len(old) + len(new)
        identifies = 2 * matches > id_pairs and not row_numbers
        if identifies and special.gammainc(matches, by_chance) < BY_CHANCE:
            shared = max(shared, matches)
    return [Finding("shared_rows", "blocker", {"rows": shared})] if shared else []


def _contents(sample: Sample, names: list[str], timed: bool, scored: bool) -> Ints:
    cases = sample.cases
    parts = [
        _as_integers(one) for one in (*[cases.score] * scored, *(sample.columns[name] for name in names))
    ]
    if timed and cases.time is not None:
        parts.append(cases.time.view(np.int64))
    return _hashed(*parts, cases.positive.view(np.uint8))


def _as_integers(column: SideColumn) -> Ints:
    if isinstance(column, Opaque):
        return column.ids
    if isinstance(column, Levels):
        return np.array([*(zlib.crc32(normalise(name).encode()) for name in column.names), -1])[column.codes]
    return single_precision(column).view(np.int32)


def _hashed(*columns: Ints) -> Ints:
    return hash_rows(columns).view(np.int64)


def _value_counts(old: Ints, new: Ints) -> tuple[Ints, Ints]:
    """For each value in either, how often each has it. The highest bit makes way for one that tells which."""
    both = np.concatenate((old, new), dtype=np.int64) << 1
    both[len(old) :] |= 1
    both.sort()
    starts = np.flatnonzero(run_starts(both >> 1))
    in_new = np.add.reduceat(both & 1, starts)
    return np.diff(starts, append=len(both)) - in_new, in_new


def shared_entities(earlier: Sample, sample: Sample) -> list[Finding]:
    if "entity" not in sample.roles or earlier.cases.entity is None or sample.cases.entity is None:
        return []
    old, new = _value_counts(earlier.cases.entity, sample.cases.entity)
    shared = int(np.count_nonzero(old * new))
    evidence = {"columns": [sample.roles.get("entity", "")], "entities": shared}
    share = float(new[old > 0].sum() / len(sample))
    return [Finding("shared_entities", "warning", evidence | {"share": share})] if shared else []


def overlapping_times(earlier: ScoreSummary, summary: ScoreSummary) -> list[Finding]:
    if earlier.first is None or earlier.last is None or summary.first is None or summary.last is None:
        return []
    if summary.first >= earlier.last:
        return []
    ends = {"validation_first": earlier.first, "validation_last": earlier.last}
    ends |= {"first": summary.first, "last": summary.last}
    evidence = {name: str(moment.astype("datetime64[D]")) for name, moment in ends.items()}
    return [
        Finding("overlapping_times", "info", evidence, "before" if summary.last <= earlier.first else None)
    ]


def refitted_scaling(earlier: Sample, sample: Sample) -> list[Finding]:
    """A scaler that was fitted elsewhere leaves a column only near its targets, never exactly on them."""
    if sample.stands_for is not None:
        return []
    names = [
        name
        for name, column in sample.columns.items()
        if _is_standardised(column) or (_spans_unit(column) and _spans_unit(earlier.columns.get(name)))
    ]
    return [Finding("refitted_preprocessing", "warning", {"columns": names})] if names else []


def _continuous(column: SideColumn | None) -> Floats | None:
    if not isinstance(column, np.ndarray):
        return None
    values = column[~np.isnan(column)].astype(np.float64)
    return values if len(values) >= 30 and (values != np.rint(values)).any() else None


def _is_standardised(column: SideColumn) -> bool:
    if (values := _continuous(column)) is None:
        return False
    slack = 0.005 / np.sqrt(len(values))  # a two-hundredth of what chance would leave
    return bool(abs(values.mean()) < slack and min(abs(values.std(ddof=n) - 1) for n in (0, 1)) < slack)


def _spans_unit(column: SideColumn | None) -> bool:
    """One row at exactly 0, one at exactly 1, and all others between."""
    if (values := _continuous(column)) is None:
        return False
    at_ends = [np.count_nonzero(np.abs(values - end) < 1e-9) for end in (0, 1)]
    inside = values.min() > -1e-9 and values.max() < 1 + 1e-9
    return bool(inside and at_ends == [1, 1] and count_distinct(values) > 0.9 * len(values))
