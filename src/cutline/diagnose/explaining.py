"""What the table's other columns, and the validation data, say about where and why the model errs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import call
from typing import Any

from cutline.diagnose.drift import drift_findings, find_drift, with_score_psi
from cutline.diagnose.leakage import Uses, find_leakage
from cutline.diagnose.profile import profile_of
from cutline.diagnose.segments import find_segments, segment_findings
from cutline.diagnose.validation import (
    overlapping_times,
    refitted_scaling,
    shared_entities,
    shared_rows,
    validation_gap,
)
from cutline.io.dataset import Dataset
from cutline.io.privacy import ColumnRules
from cutline.io.sampling import draw_samples
from cutline.io.threads import on_all_cores
from cutline.io.time_counters import counting_on
from cutline.schema.diagnosis import Explanation, Segments, Shift
from cutline.schema.result import Finding
from cutline.stats.costs import COSTS
from cutline.stats.rows import Cases
from cutline.stats.sample import Sample
from cutline.tasks.operating import Decision

_AMOUNTS = (*COSTS, "tier")  # these may well be known only once the outcome is


def explain(
    source: Dataset[Cases],
    validation: Dataset[Cases] | None,
    decision: Decision,
    rules: ColumnRules | None = None,
    uses: Uses | None = None,
) -> tuple[Explanation, list[Finding]]:
    """`rules` are the policy's unless given. `uses` tells the model's inputs, where the model is at hand."""
    policy = decision.evidence.policy
    sources = [source, validation] if validation and decision.validation else [source]
    sample, *others = draw_samples(sources, decision.threshold, rules or ColumnRules.of(policy))
    if earlier := next(iter(others), None):
        sample = replace(sample, counters=sample.counters.union(counting_on(earlier, sample)))
    # Each of these has stretches on one core, which the others fill.
    steps: list[Callable[[], Any]] = [
        lambda: find_segments(sample, policy.alpha),
        lambda: _drift(earlier, sample, policy.alpha) if earlier else [],
        lambda: _shared(earlier, sample, uses is not None) if earlier else [],
        lambda: profile_of(sample),
    ]
    segments, shifts, shared, profile = on_all_cores(call, steps, len(sample))
    findings = segment_findings(segments)
    if earlier and decision.validation:
        if decision.evidence.reference:
            shifts = with_score_psi(
                shifts, decision.task.measure(decision.evidence, decision.task.quantity("psi")).value
            )
        if not any(finding.case == "same" for finding in shared):
            shared += overlapping_times(decision.validation.summary, decision.evidence.summary)
        leads = [*refitted_scaling(earlier, sample), *drift_findings(shifts), *shared]
        gap = validation_gap(decision, leads)
        findings = [*gap, *leads, *findings] if gap else [*findings, *leads]
    findings = [*_leakage(sample, uses), *findings, *unnamed_values(segments, shifts)]
    return Explanation(segments, shifts, profile, _sampled(sample), _sampled(earlier)), findings


def unnamed_values(segments: Segments, shifts: Iterable[Shift]) -> list[Finding]:
    """Says how to see the private values that segments and drift speak of."""
    columns = [one.column for found in segments.found for one in found.conditions if one.kind == "private"]
    columns += [shift.column for shift in shifts if shift.drifted and shift.kind in ("private", "rank")]
    if not columns:
        return []
    return [Finding("private_values", "info", {"columns": list(dict.fromkeys(columns)), "first": columns[0]})]


def _drift(earlier: Sample, sample: Sample, alpha: float) -> list[Shift]:
    return find_drift(profile_of(earlier, saved=False), sample, alpha, earlier=earlier)


def _shared(earlier: Sample, sample: Sample, has_inputs: bool) -> list[Finding]:
    rows = shared_rows(earlier, sample, has_inputs=has_inputs)
    return rows if any(one.case == "same" for one in rows) else rows + shared_entities(earlier, sample)


def _leakage(sample: Sample, uses: Uses | None) -> list[Finding]:
    amounts = {sample.roles.get(role) for role in _AMOUNTS}
    columns = {
        name: one for name, one in sample.columns.items() if name not in amounts or (uses and uses(name))
    }
    return find_leakage(columns, sample.cases.positive, sample.weight, sample.cases.score, uses)


def _sampled(sample: Sample | None) -> int | None:
    return None if sample is None or sample.stands_for is None else len(sample)
