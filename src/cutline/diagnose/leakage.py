"""Target leakage: columns that nearly give the label away, by their values or by being missing.

For the problem, see Kaufman and others (2012, ACM TKDD). The screen, which tries each column as a model of
its own, and its limits are our own.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from cutline.io.threads import on_all_cores
from cutline.schema.result import Finding, Severity
from cutline.stats.arrays import Bools, Floats, Ints, ratio
from cutline.stats.curve import Curve, curve_of
from cutline.stats.rows import Levels
from cutline.stats.sample import FEW_NUMBERS, SideColumn, count_distinct, missing_in

FEWEST_CASES = 15  # of each class; fewer can be told apart by luck
# One honest column seldom passes the first two. Only a leak makes a model's score reach the last two.
NOTABLE_AUC, SUSPECT_AUC, NEARLY_PERFECT_AUC, PERFECT_AUC = 0.8, 0.95, 0.999, 1 - 1e-12
# Of the scores for a column's picks. Overall, the label explains much of that; within a class, none.
FOLLOWING_AUC, FOLLOWING_WITHIN = 0.975, 0.8
CERTAIN_F1 = {"numbers": 0.98, "levels": 0.9, "missing": 0.9}  # a measurement may well be that good
PURE, PURE_REACH = 0.98, 0.3  # values that only the rare class has, and how much of it has them
MOST_FINDINGS = 3  # so that leaks do not crowd out other findings
_FOLDS = 5  # each rate then rests on four fifths of the rows
# A ROC-AUC is so much higher than on so many random pairs with a chance under 1e-12, by Hoeffding's bound.
_PAIRS, _MARGIN = 4000, 0.06
_SCORE_NAME = re.compile(
    r"score|proba?(?![a-z])|probab|pred|logit|challenger|incumbent|champion|分数|评分|概率|预测",
    re.IGNORECASE,
)

Uses: TypeAlias = Callable[[str], bool]  # whether the model's scores depend on a column


@dataclass(frozen=True)
class _Stump:
    """One column used as if it were a model."""

    column: str
    kind: Literal["numbers", "levels", "missing"]
    curve: Curve
    scores: Callable[[], Floats]  # of each row, which few stumps need


@dataclass(frozen=True)
class _Target:
    """The label, and what all the columns need of it."""

    rare: Bools
    weight: Floats | None

    @cached_property
    def cells(self) -> Ints:
        """Twice each row's fold, plus 1 where it is rare. Each class is dealt out in turn."""
        fold = np.empty(len(self.rare), np.uint8)
        for side in (self.rare, ~self.rare):
            size = np.count_nonzero(side)
            fold[side] = np.tile(np.arange(_FOLDS, dtype=np.uint8), size // _FOLDS + 1)[:size]
        return 2 * fold + self.rare

    @cached_property
    def _pairs(self) -> Ints:
        """Rows of the rare class, above rows of the other, drawn by their weights."""
        rng, drawn = np.random.default_rng(0), []
        for rows in map(np.flatnonzero, (self.rare, ~self.rare)):
            ends = np.cumsum(
                np.ones(len(rows)) if self.weight is None else self.weight[rows], dtype=np.float64
            )
            drawn.append(rows[ends.searchsorted(rng.random(_PAIRS) * ends[-1])])
        return np.array(drawn)

    def may_be_ranked_by(self, column: Floats) -> bool:
        """Whether its ROC-AUC may be notable, in either direction and whatever is missing. Spares a sort."""
        first, second = column.take(self._pairs)
        above, below, tied = map(np.count_nonzero, (first > second, first < second, first == second))
        return bool(min(above, below) + tied / 2 <= (1 - NOTABLE_AUC + _MARGIN) * _PAIRS)


def find_leakage(
    columns: Mapping[str, SideColumn],
    positive: Bools,
    weight: Floats | None = None,
    score: Floats | None = None,
    uses: Uses | None = None,
) -> list[Finding]:
    """The gravest first. A leak blocks where the model `uses` it or, with no model, `score` follows it.

    With neither, the columns are taken to be the model's inputs.
    """
    rare = positive if 2 * np.count_nonzero(positive) <= len(positive) else ~positive
    if np.count_nonzero(rare) < FEWEST_CASES:
        return []
    target = _Target(rare, weight)

    def notable(name: str) -> list[_Stump]:
        return [one for one in _stumps(name, columns[name], target) if _severity(one)]

    findings: list[Finding] = []
    for (name, column), stumps in zip(
        columns.items(), on_all_cores(notable, list(columns), len(rare)), strict=True
    ):
        if not stumps:
            continue
        if score is None or (uses and uses(name)):
            suspects = [_finding(one) for one in stumps]
        elif uses:
            suspects = [_finding(one, "info", "unused") for one in stumps if _severity(one) == "blocker"]
        else:
            suspects = [found for one in stumps for found in _by_score(one, column, rare, score)]
        findings += sorted(suspects, key=gravest_first)[:1]
    findings.sort(key=gravest_first)
    return [one for one in findings if one.case != "strong"][:MOST_FINDINGS] or findings[:1]


def _by_score(stump: _Stump, column: SideColumn, rare: Bools, score: Floats) -> list[Finding]:
    """What can be said of a column that the model may or may not use."""
    is_named = _SCORE_NAME.search(stump.column)
    if stump.kind != "missing" and (
        is_named or (stump.kind == "numbers" and _is_a_score(column, rare, score))
    ):
        # Another model's score is no leak, unless it is perfect, or both it and these scores nearly are.
        lowest = NEARLY_PERFECT_AUC if curve_of(rare, score).roc_auc >= NEARLY_PERFECT_AUC else PERFECT_AUC
        is_suspect = stump.curve.roc_auc >= lowest and _best_rule(stump.curve)[0] >= CERTAIN_F1["numbers"]
        return [_finding(stump, "warning")] * is_suspect
    if _severity(stump) != "blocker" or _follows(score, _picks(stump), rare):
        return [_finding(stump)]
    return [_finding(stump, "warning", "unfollowed")]


def _follows(score: Floats, picked: Bools, rare: Bools) -> bool:
    """Whether the scores go with the rows that a column picks, rather than merely with the label.

    This is a Mann-Whitney test stratified by class, pooled by inverse variance: within a class, only a model
    that uses the column ranks its picks apart. Where column and label disagree on too few rows, it takes a
    nearly perfect ranking.
    """
    overall = curve_of(picked, score).roc_auc
    precision = total = 0.0
    for side in (rare, ~rare):
        inside, size = np.count_nonzero(picked[side]), np.count_nonzero(side)
        if 0 < inside < size:
            own = 12 * inside * (size - inside) / (size + 1)  # one over the variance of a ROC-AUC of ½
            precision, total = precision + own, total + own * curve_of(picked[side], score[side]).roc_auc
    if precision:
        within, error = total / precision, precision**-0.5
        within = within if overall >= 0.5 else 1 - within
        if within >= FOLLOWING_WITHIN and within - 3 * error > 0.5:
            return True
        if within + 2 * error < FOLLOWING_WITHIN and precision >= 12 * FEWEST_CASES:
            return False
    return bool(max(overall, 1 - overall) >= FOLLOWING_AUC)


def _stumps(name: str, column: SideColumn, target: _Target) -> Iterator[_Stump]:
    missing, rare, weight = missing_in(column), target.rare, target.weight
    if missing.any():
        yield _Stump(name, "missing", *_target_encoded(missing.astype(np.intp), target))
    if isinstance(column, Levels):
        yield _Stump(name, "levels", *_target_encoded(column.codes + 1, target))
    elif isinstance(column, np.ndarray) and not missing.all():
        may_be_codes = count_distinct(column[:1000][~missing[:1000]]) <= FEW_NUMBERS  # spares most a sort
        if may_be_codes and len(values := np.unique(column)) <= FEW_NUMBERS:
            yield _Stump(name, "levels", *_target_encoded(values.searchsorted(column), target))
            return
        if not target.may_be_ranked_by(column):
            return
        filled = np.where(missing, np.median(column[~missing]), column) if missing.any() else column
        curve = curve_of(rare, filled, weight)
        if curve.roc_auc <= 1 - NOTABLE_AUC:
            filled = -filled
            curve = curve_of(rare, filled, weight)
        yield _Stump(name, "numbers", curve, lambda: filled)


def _target_encoded(codes: Ints, target: _Target) -> tuple[Curve, Callable[[], Floats]]:
    """Scores each row by its level's rate in the other folds, so that many small levels prove nothing.

    This is target encoding (Micci-Barreca 2001, SIGKDD Explorations), cross-fitted.
    """
    cells = codes.astype(np.intp) * (2 * _FOLDS) + target.cells
    counts = np.bincount(cells, target.weight, (int(codes.max()) + 1) * 2 * _FOLDS).reshape(-1, _FOLDS, 2)
    elsewhere = counts.sum(axis=1, keepdims=True) - counts
    rate = ((elsewhere[..., 1] + counts[..., 1].sum() / counts.sum()) / (elsewhere.sum(axis=2) + 1)).ravel()
    held = np.flatnonzero(counts)
    curve = curve_of(held % 2 == 1, rate[held // 2], counts.ravel()[held].astype(np.float64))
    return curve, lambda: rate[cells // 2]


def _f1(curve: Curve) -> Floats:
    f1: Floats = 2 * curve.tp / (curve.tp + curve.fp + curve.positives)
    return f1


def _picks(stump: _Stump) -> Bools:
    """The rows that the column's best cut picks."""
    picked: Bools = stump.scores() >= stump.curve.thresholds[_f1(stump.curve).argmax()]
    return picked


def _best_rule(curve: Curve) -> tuple[float, float, float]:
    """The F1, recall and precision of the column's best cut."""
    f1 = _f1(curve)
    tp, fp = curve.tp[f1.argmax()], curve.fp[f1.argmax()]
    return float(f1.max()), float(tp / curve.positives), float(tp / (tp + fp))


def _severity(stump: _Stump) -> Severity | None:
    curve = stump.curve
    if _best_rule(curve)[0] >= CERTAIN_F1[stump.kind] and curve.roc_auc >= NOTABLE_AUC:
        return "blocker"
    pure = curve.tp[curve.tp >= PURE * (curve.tp + curve.fp)].max(initial=0)
    telling = stump.kind != "numbers" and pure >= max(PURE_REACH * curve.positives, FEWEST_CASES)
    if telling or curve.roc_auc >= SUSPECT_AUC:
        return "warning"
    return "info" if curve.roc_auc >= NOTABLE_AUC else None


def _is_a_score(column: SideColumn, rare: Bools, score: Floats | None) -> bool:
    """Finely graded, and either a probability or in step with the model's score by Spearman's correlation."""
    if not isinstance(column, np.ndarray):
        return False
    present = ~np.isnan(column)
    values = column[present]
    if present.mean() < 0.9 or count_distinct(values) <= 2 * FEW_NUMBERS or (values == np.rint(values)).all():
        return False
    if values.min() >= 0 and values.max() <= 1:
        return True
    if score is None:
        return False
    one, other = (np.argsort(np.argsort(side[present & ~rare])) * 1.0 for side in (column, score))
    one, other = one - one.mean(), other - other.mean()
    return bool(abs(ratio(one @ other, one @ one)) >= 0.5)


def _finding(stump: _Stump, severity: Severity | None = None, case: str | None = None) -> Finding:
    severity = severity or _severity(stump) or "info"
    _, recall, precision = _best_rule(stump.curve)
    evidence = {
        "columns": [stump.column],
        "through": stump.kind,
        "roc_auc": stump.curve.roc_auc,
        "recall": recall,
        "precision": precision,
    }
    return Finding("leakage", severity, evidence, case or ("strong" if severity == "info" else None))


def gravest_first(finding: Finding) -> tuple[int, float]:
    return get_args(Severity).index(finding.severity), -round(finding.evidence["roc_auc"], 2)
