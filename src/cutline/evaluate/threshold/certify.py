"""Which candidate thresholds meet each requirement, with the error rate held in spite of the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cutline.evaluate.gate import alpha_of
from cutline.schema.policy import Policy
from cutline.stats.arrays import Bools, Floats, Ints, Values
from cutline.stats.metrics import OF_FLAGGED, Metric
from cutline.stats.points import Points
from cutline.stats.scan_level import scan_level
from cutline.tasks.binary import BinaryEvidence
from cutline.tasks.measurement import Measurement
from cutline.tasks.parity import MeasuredParity, Parity
from cutline.tasks.requirements import Requirement

HEADROOM = 0.9  # the predictive power that a pick on validation data needs; 90% is a customary power


@dataclass(frozen=True)
class CandidateTests:
    """One requirement at each candidate, highest threshold first."""

    need: Requirement[Metric]
    value: Floats
    p_missed: Floats
    fails: Bools
    level: float
    passes: Bools

    def __getitem__(self, places: Ints) -> "CandidateTests":
        arrays: dict[str, Values] = {
            name: one[places] for name, one in vars(self).items() if isinstance(one, np.ndarray)
        }
        return replace(self, **arrays)

    @property
    def margin(self) -> Floats:
        """The evidence that the line is met, in standard errors."""
        return np.clip(-special.ndtri(self.p_missed), -8, 38)


def tests_at(
    evidence: BinaryEvidence, needs: Sequence[Requirement[Metric]], candidates: Ints
) -> list[CandidateTests]:
    """Recall-like and capacity-like requirements only bound a range, so they need no correction.

    The others get fixed-sequence testing, as in Learn then Test (Angelopoulos and others 2021,
    arXiv:2110.01052): down from the highest threshold that recall allows, where that is as good as they get.
    Where nothing gives them such a start, the level is lowered as for a maximally selected statistic.
    """
    policy, measured = evidence.policy, measure_at(evidence, needs, candidates)
    tested = [plain_tests(need, one, policy) for need, one in zip(needs, measured, strict=True)]
    if policy.evidence == "observed":
        return tested
    floors = [tests.passes for tests in tested if tests.need.metric.best_at == "low"]
    start = int(np.argmax(np.all(floors, axis=0))) if floors else None
    return [
        corrected(tests, evidence, start) if tests.need.metric.best_at == "between" else tests
        for tests in tested
    ]


def measure_at(
    evidence: BinaryEvidence, needs: Sequence[Requirement[Metric]], index: Values
) -> list[Measurement | MeasuredParity]:
    """Each on its own group. Their design is measured in one pass."""
    measured = [evidence.measure_at(need, index) for need in needs]
    for one in measured:
        one.expect()
    return measured


def plain_tests(
    need: Requirement[Metric], measured: Measurement | MeasuredParity, policy: Policy
) -> CandidateTests:
    """With no correction for a search."""
    value, distribution = measured.value, measured.distribution
    p_missed, passes = (
        np.nan_to_num(need.p_missed(distribution), nan=1.0),
        need.reaches(value, need.limits.green),
    )
    if policy.evidence == "confidence":
        passes &= p_missed <= policy.alpha
    return CandidateTests(
        need, value, p_missed, need.fails(value, distribution, alpha_of(policy)), policy.alpha, passes
    )


def corrected(tests: CandidateTests, evidence: BinaryEvidence, start: int | None) -> CandidateTests:
    """For the search. `start` is the first candidate that recall allows, if it is required."""
    need, whole = tests.need, evidence.within(tests.need.group).at(-1)
    if isinstance(need, Parity):  # it may rise and fall anywhere, and may rest on the rows of both classes
        return _scanned(tests, scan_level(0.5, round(sum(whole.effective_rows)), evidence.policy.alpha))
    is_precision = need.name == "precision"
    falls = need.name in OF_FLAGGED
    peak = np.argmax(np.nan_to_num(need.lead(tests.value, 0), nan=-np.inf))
    if start is not None and (falls or peak <= start):
        run = np.zeros_like(tests.passes)
        run[start:] = np.logical_and.accumulate(tests.passes[start:])
        return replace(tests, passes=run)
    floor = _unweighted(need.limits.green, whole) if is_precision else 0.5
    return _scanned(tests, scan_level(floor, round(whole.effective_rows[0]), evidence.policy.alpha))


def _scanned(tests: CandidateTests, level: float) -> CandidateTests:
    return replace(tests, level=level, passes=tests.passes & (tests.p_missed <= level))


def _unweighted(precision: float, whole: Points) -> float:
    """The share of positives among sampled alerts at which the weighted precision is `precision`."""
    positive, negative = np.divide((whole.counts.positives, whole.counts.negatives), whole.effective_rows)
    hits = precision / positive
    return float(hits / (hits + (1 - precision) / negative)) if negative > 0 else precision


def chance_of_passing(tests: CandidateTests, growth: float, policy: Policy) -> Floats:
    """The predictive power on new data `growth` times this size: both samples' noise stands between them."""
    alpha = alpha_of(policy)
    needed = 0 if alpha is None else -special.ndtri(alpha)
    chance: Floats = special.ndtr((tests.margin * np.sqrt(growth) - needed) / np.sqrt(1 + growth))
    return chance
