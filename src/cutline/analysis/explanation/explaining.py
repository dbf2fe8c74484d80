"""What the table's other columns, and the validation data, say about where and why the model errs."""

from dataclasses import dataclass, field

from cutline.analysis.binary.decision import Decision
from cutline.analysis.explanation.drift import Shift, find_drift
from cutline.analysis.explanation.leakage import find_leakage
from cutline.analysis.explanation.overlap import (
    overlapping_times,
    refitted_scaling,
    shared_entities,
    shared_rows,
)
from cutline.analysis.explanation.profile import Profile, profile_of
from cutline.analysis.explanation.segments import Segments, find_segments, segment_findings
from cutline.analysis.explanation.transfer import drift_findings, validation_gap
from cutline.analysis.result import Finding
from cutline.core.sample import Sample
from cutline.data.binary.sampling import draw_sample
from cutline.data.source import Source

_AMOUNTS = ("fp_cost", "fn_cost", "tier")  # these may well be known only once the outcome is


@dataclass(frozen=True)
class Explanation:
    segments: Segments = field(default_factory=Segments)
    drift: list[Shift] = field(default_factory=list)  # from the validation data to the main data
    profile: Profile | None = None  # of the main data, for monitoring
    sampled_rows: int | None = None  # how many rows of the main data were used, unless all were
    sampled_validation_rows: int | None = None


def explain(
    source: Source, validation: Source | None, decision: Decision
) -> tuple[Explanation, list[Finding]]:
    alpha = decision.evidence.policy.alpha
    sample = draw_sample(source, decision.threshold)
    segments, shifts, earlier = find_segments(sample, alpha), [], None
    findings = segment_findings(segments)
    if validation and decision.validation:
        earlier = draw_sample(validation, decision.threshold)
        shifts = find_drift(profile_of(earlier, saved=False), sample, alpha, earlier=earlier)
        shared = shared_rows(earlier, sample)
        if not any(finding.case == "same" for finding in shared):
            shared += shared_entities(earlier, sample)
            shared += overlapping_times(decision.validation.survey, decision.evidence.survey)
        leads = [*refitted_scaling(earlier, sample), *drift_findings(shifts), *shared]
        gap = validation_gap(decision, leads)
        findings = [*gap, *leads, *findings] if gap else [*findings, *leads]
    findings = [*_leakage(sample), *findings]
    return Explanation(segments, shifts, profile_of(sample), _sampled(sample), _sampled(earlier)), findings


def _leakage(sample: Sample) -> list[Finding]:
    amounts = {sample.roles.get(role) for role in _AMOUNTS}
    columns = {name: column for name, column in sample.columns.items() if name not in amounts}
    return find_leakage(columns, sample.cases.positive, sample.weight, sample.cases.score)


def _sampled(sample: Sample | None) -> int | None:
    return None if sample is None or sample.stands_for is None else len(sample)
