"""Tests rows against a profile: what has moved, and how much that bears on the errors."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from cutline.diagnose.profile import EmpiricalCdf, buckets_of
from cutline.io.threads import on_all_cores
from cutline.schema.diagnosis import ColumnProfile, Kind, Profile, Shift
from cutline.schema.records import to_plain
from cutline.schema.result import Finding
from cutline.stats.arrays import Bools, Floats, Ints, ratio
from cutline.stats.rows import Levels
from cutline.stats.sample import LONG_CODE, Sample, SideColumn, level_sizes, missing_in
from cutline.stats.two_samples import p_of_ks, p_share_changed, psi

# A change must be this large as well as sure: in a large sample everything is sure.
SMALLEST_DISTANCE = {
    "score": 0.1,
    "numbers": 0.1,
    "tail": 0.1,
    "levels": 0.1,
    "private": 0.1,
    "rank": 0.1,
    "named_rank": 0.1,
    "missing": 0.05,
    "unseen": 0.02,
}
SMALLEST_RATIO = 1.2  # between two rates; a rare one can matter without moving by many points
_MOSTLY_NAMED = 0.95  # of a profile's rows; short of that, which levels it names is partly luck
_PRIOR_ERRORS = 2  # pulls the error rate of a thin bin towards the overall one

MOST_TOLD = 2  # shifts in one finding; the table has the rest
NOTABLE_BEARING = 0.1  # a shift that would move the errors by less than a tenth is only a note

_BROKEN = ("missing", "unseen")  # what the model has hardly met, so that its errors cannot be foreseen
_OF_THE_MODEL = ("score", "alert_rate")


def find_drift(
    profile: Profile,
    sample: Sample,
    alpha: float,
    *,
    labelled: bool = True,
    earlier: Sample | None = None,
    weighs_small: bool = True,
) -> list[Shift]:
    """Every comparison: those that drifted first, by their bearing on the errors.

    By Bonferroni's bound, rows like the profile's show any drift with a chance of at most `alpha`. Error
    rates come from the `earlier` rows behind the profile where they are at hand, and else from `sample`.
    Unless it `weighs_small`, a shift of numbers that is too small to count gets no bearing.
    """
    if not len(sample):
        return []
    pair, roles = _TwoSamples(profile, sample, earlier or sample, weighs_small), sample.roles
    score = roles.get("score") or roles.get("predicted", "")
    shifts = [pair.share("alert_rate", score, profile.alert_rate, sample.flagged)]
    if labelled:
        shifts.append(
            pair.share("positive_rate", roles.get("label", ""), profile.positive_rate, sample.cases.positive)
        )
    if "predicted" not in roles and profile.score.quantiles:
        shifts.append(pair.numbers("score", score, profile.score, sample.cases.score))
    names = [name for name in profile.columns if name in sample.columns]
    for found in on_all_cores(
        lambda name: list(pair.column(name, profile.columns[name])), names, len(sample)
    ):
        shifts += found
    shifts = [replace(one, drifted=one.p * len(shifts) < alpha and is_large(one)) for one in shifts]
    return sorted(shifts, key=lambda one: (not one.drifted, -one.bearing * one.drifted, -one.distance))


def with_score_psi(shifts: list[Shift], value: float) -> list[Shift]:
    """The metric `psi` is of all the rows, and takes the place of the sample's."""
    return [replace(one, psi=value) if one.kind == "score" else one for one in shifts]


def is_large(shift: Shift) -> bool:
    if shift.kind in SMALLEST_DISTANCE:
        return shift.distance >= SMALLEST_DISTANCE[shift.kind]
    low, high = sorted((shift.before, shift.after))
    return high >= SMALLEST_RATIO * low or shift.distance >= SMALLEST_DISTANCE["numbers"]


@dataclass(frozen=True)
class _TwoSamples:
    profile: Profile
    sample: Sample
    error_rates: Sample  # the rows that show how errors depend on a column
    weighs_small: bool

    def column(self, name: str, known: ColumnProfile) -> list[Shift]:
        column, seen, shifts = self.sample.columns[name], self.error_rates.columns[name], []
        missing = missing_in(column)
        if known.missing or missing.any():
            shift = self.share("missing", name, known.missing, missing)
            moved = (shift.after - shift.before) * np.array([-1, 1])
            shifts.append(self._with_bearing(shift, missing_in(seen).astype(np.intp), moved))
        if missing.all() or name in self.sample.counters:
            return shifts
        if known.quantiles and isinstance(column, np.ndarray) and isinstance(seen, np.ndarray):
            shifts.append(self.numbers("numbers", name, known, column, seen))
        elif known.levels and isinstance(column, Levels) and isinstance(seen, Levels):
            shifts += self.levels(name, known, column, seen)
        elif known.shares and isinstance(column, Levels):
            shifts += self.ranks(name, known, column)
        elif known.quantiles and isinstance(column, Levels):  # words where there were numbers
            shifts.append(self.share("unseen", name, 0, _are_words(column)))
        return shifts

    def share(self, kind: Kind, name: str, before: float, rows: Bools) -> Shift:
        after = self.sample.share(rows)
        p = p_share_changed(before, self.profile.effective_rows, after, self.sample.effective_rows)
        return Shift(kind, name, before, after, abs(after - before), float(p))

    def numbers(
        self, kind: Kind, name: str, known: ColumnProfile, column: Floats, seen: Floats | None = None
    ) -> Shift:
        """The Kolmogorov-Smirnov test, on the profile's quantiles."""
        now, at_most = EmpiricalCdf(column, self.sample.weight), np.array(known.at_most)
        with np.errstate(over="ignore"):  # at the column's own precision, so that ties stay ties
            edges = np.array(known.quantiles, column.dtype)
        under, reached, below = now.share(edges, "left"), now.share(edges, "right"), np.array(known.below)
        distance = float(np.abs([reached - at_most, under - below]).max().round(6))
        tenths = np.minimum(at_most.searchsorted(np.arange(1, 10) / 10), len(edges) - 1)
        tied = tenths[(at_most - below)[tenths] > 0.1]  # such a value gets a bin of its own
        deciles = np.union1d(tenths, np.maximum(tied - 1, 0))
        before, after = (np.diff(shares[deciles], prepend=0, append=1) for shares in (at_most, reached))
        p = p_of_ks(distance, *self._rows(known, column))
        medians = float(edges[tenths[4]]), float(now.quantiles(2)[0])
        shown = medians if kind == "score" else (_shortened(medians[0]), _shortened(medians[1]))
        shift = Shift(kind, name, *shown, distance, p, psi(before, after))
        if kind == "numbers" and medians[0] == medians[1]:  # which would tell the reader nothing
            gap = int(np.abs(reached - at_most).argmax())
            shift = Shift(
                "tail",
                name,
                known.at_most[gap],
                float(reached[gap]),
                distance,
                p,
                shift.psi,
                f"{_shortened(edges[gap]):g}",
            )
        if seen is None or not (self.weighs_small or is_large(shift)):
            return shift
        bins = np.isnan(seen) * np.uint8(len(before))
        for edge in edges[deciles]:
            bins += seen > edge
        return self._with_bearing(shift, bins, after - before)

    def levels(self, name: str, known: ColumnProfile, column: Levels, seen: Levels) -> list[Shift]:
        """The total variation distance, and a test of each level's share."""
        names, shares = list(known.levels), list(known.levels.values())
        before = np.array([*shares, max(round(1 - sum(shares), 9), 0)])  # the last holds all other levels
        sizes = np.bincount(_bins(column, names), self.sample.weight, len(before) + 1)[:-1]
        after, (rows_before, rows_after) = sizes / sizes.sum(), self._rows(known, column)
        p = p_share_changed(before, rows_before, after, rows_after)
        tested = p if sum(shares) >= _MOSTLY_NAMED else p[:-1]
        most, bins = int(np.abs(after - before)[:-1].argmax()), _bins(seen, names)
        distance, least_p = float(np.abs(after - before).sum() / 2), min(float(tested.min()) * len(tested), 1)
        ends = float(before[most]), float(after[most])
        shift = Shift("levels", name, *ends, distance, least_p, psi(before, after), names[most])
        shifts = [replace(shift, kind="private", level=None) if name in self.sample.private else shift]
        if known.distinct == len(names) and after[-1]:
            shifts.append(Shift("unseen", name, 0.0, float(after[-1]), float(after[-1]), float(p[-1])))
        return [self._with_bearing(shift, bins, after - before) for shift in shifts]

    def ranks(self, name: str, known: ColumnProfile, column: Levels) -> list[Shift]:
        """Matching levels by rank moves no more rows than matching them by name would."""
        sizes = level_sizes(column, self.sample.weight)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        shares, before, rows = sizes[order] / sizes.sum(), np.array(known.shares), self._rows(known, column)
        after = np.pad(shares, (0, len(before)))[: len(before)]
        p = float(p_share_changed(before, rows[0], after, rows[1]).min()) * known.distinct
        most = int(np.abs(after - before).argmax())
        ends = float(before[most]), float(after[most])
        before, after = (np.append(one, max(1 - one.sum(), 0)) for one in (before, after))
        distance = float(np.abs(after - before).sum() / 2)
        shifts = [Shift("rank", name, *ends, distance, min(p, 1), psi(before, after), rank=most + 1)]
        if name not in self.sample.private and ends[1] and self.sample.is_shared(column.codes == order[most]):
            shifts = [replace(shifts[0], kind="named_rank", level=column.names[order[most]])]
        if known.buckets:
            # A bucket with more levels than it had holds new ones. Taking its rarest gives a lower bound.
            buckets = buckets_of((column.names[code] for code in order), len(known.buckets))
            new = [order[buckets == bucket][count:] for bucket, count in enumerate(known.buckets)]
            if (unseen := np.isin(column.codes, np.concatenate(new))).any():
                share = self.sample.total(unseen) / float(sizes.sum())
                p = float(p_share_changed(0.0, rows[0], share, rows[1]))
                shifts.append(Shift("unseen", name, 0.0, share, share, p))
        return shifts

    def _rows(self, known: ColumnProfile, column: SideColumn) -> tuple[float, float]:
        present = self.sample.share(~missing_in(column))
        return self.profile.effective_rows * (1 - known.missing), self.sample.effective_rows * present

    def _with_bearing(self, shift: Shift, bins: Ints, moved: Floats) -> Shift:
        """Direct standardisation: keeps each bin's error rate, and moves rows between the bins."""
        rows, size = self.error_rates, len(moved) + 1
        cells = 4 * bins + (2 * rows.cases.positive.view(np.uint8) + rows.flagged)
        counts = np.bincount(cells, rows.weight, 4 * size).reshape(size, 4).astype(np.float64)
        errors = counts[:, [2, 1]]
        expected = np.outer(counts.sum(axis=1) / counts.sum(), errors.sum(axis=0))
        relative = (errors + _PRIOR_ERRORS) / (expected + _PRIOR_ERRORS)
        change = ratio(moved @ relative[:-1], errors.any(axis=0))
        misses, false_alarms = np.where(np.isfinite(change), np.maximum(change, -1), np.nan).tolist()
        return replace(shift, misses=misses, false_alarms=false_alarms)


def _shortened(value: float) -> float:
    """Three digits of a long number, which may be an account's."""
    return float(f"{value:.3g}") if abs(value) >= LONG_CODE else float(value)


def _bins(column: Levels, names: list[str]) -> Ints:
    """Each row's place among `names`; one past them for another level, and two past for none."""
    places = {name: place for place, name in enumerate(names)}
    return np.array([*(places.get(name, len(names)) for name in column.names), len(names) + 1])[column.codes]


def _are_words(column: Levels) -> Bools:
    return np.array([*(not name.lstrip("+-.")[:1].isdigit() for name in column.names), False])[column.codes]


def drift_findings(shifts: list[Shift]) -> list[Finding]:
    """One finding for the columns, one for the model's output, and one for the positive rate."""
    drifted, findings = [shift for shift in shifts if shift.drifted], []
    if columns := [shift for shift in drifted if shift.kind not in (*_OF_THE_MODEL, "positive_rate")]:
        harmless = all(one.kind not in _BROKEN and one.bearing < NOTABLE_BEARING for one in columns)
        findings.append(Finding("drift", "info" if harmless else "warning", _evidence(columns)))
    if output := [shift for shift in drifted if shift.kind in _OF_THE_MODEL]:
        findings.append(Finding("drift", "warning", _evidence(output), "score"))
    for shift in drifted:
        if shift.kind == "positive_rate":
            evidence = {"columns": [shift.column], "before": shift.before, "after": shift.after, "p": shift.p}
            findings.append(Finding("unseen_positive_rate", "warning", evidence))
    return findings


def _evidence(shifts: list[Shift]) -> dict[str, Any]:
    columns = list(dict.fromkeys(shift.column for shift in shifts))
    told = [to_plain(asdict(shift)) for shift in shifts[:MOST_TOLD]]
    return {"columns": columns, "count": len(columns), "shifts": told}
