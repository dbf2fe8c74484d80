"""What has changed since the saved report: drift, and what the scores then promise."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cutline.analysis.binary.result import CheckResult
from cutline.analysis.explanation.drift import Shift, find_drift, is_large
from cutline.analysis.explanation.profile import Profile
from cutline.analysis.explanation.transfer import drift_findings
from cutline.analysis.monitoring.ledger import Account
from cutline.analysis.monitoring.result import Period, Standing
from cutline.analysis.monitoring.watch import is_settled
from cutline.analysis.result import Finding
from cutline.core.labels import fold
from cutline.core.sample import Sample
from cutline.core.side_columns import KnownColumn
from cutline.core.two_samples import p_share_changed
from cutline.data.headers import selected
from cutline.data.privacy import ColumnRules
from cutline.data.roles import COSTS

OUTPUT = ("alert_rate", "score")


def watched_columns(saved: CheckResult) -> tuple[list[str], ColumnRules]:
    """The saved report's columns. What was private there stays so, however few values the live rows have."""
    known = saved.explanation.profile.columns if saved.explanation.profile else {}
    ignored = selected(saved.policy.ignore, list(known))
    private = (name for name, column in known.items() if column.is_private)
    read_as = {
        fold(name): KnownColumn(column.kind == "numbers", tuple(column.levels), column.missing > 0)
        for name, column in known.items()
        if column.kind in ("numbers", "levels")
    }
    rules = replace(ColumnRules.of(saved.policy, saved.groups, private), known=read_as)
    return [name for name in known if name not in ignored], rules


def drift_of(
    profile: Profile, account: Account, sample: Sample, witness: Sample | None, alpha: float
) -> list[Shift]:
    """The model's output and whatever else drifted. `witness` has labels, to show what bears on errors."""
    labelled = account.maturity == "mature"
    shifts = find_drift(profile, sample, alpha, labelled=labelled, earlier=None if labelled else witness)
    counts, cells = account.overall.counts, account.overall.cells
    rows = float(counts.total**2 / (cells.positives.squares + cells.negatives.squares))
    rates = {"alert_rate": counts.flagged / counts.total, "positive_rate": counts.positives / counts.total}

    def on_all_rows(shift: Shift) -> Shift:
        """A sample is too small for a rare event's rate."""
        after = float(rates[shift.kind])
        p = float(p_share_changed(shift.before, profile.effective_rows, after, rows))
        shift = replace(shift, after=after, distance=abs(after - shift.before), p=p)
        return replace(shift, drifted=p * len(shifts) < alpha and is_large(shift))

    exact = sample.stands_for is None or sample.cases.entity is not None
    tested = [one if exact or one.kind not in rates else on_all_rows(one) for one in shifts]
    return [one for one in tested if one.drifted or one.kind in OUTPUT]


def warnings_of(
    period: Period, standings: Sequence[Standing], saved: CheckResult, alpha: float
) -> list[Finding]:
    """What a period shows without its labels. A finding of severity `warning` points to harm."""
    findings = _estimated_harm(period, standings, saved, alpha)
    # Where no label shows how a column bears on the errors, its drift cannot be called harmless.
    unknown = {one.column for one in period.drift if math.isnan(one.misses) and math.isnan(one.false_alarms)}
    # A cost column sets what the errors cost, even where it has no bearing on how many there are.
    costs = {saved.data.columns.get(role) for role in COSTS}
    priced = drift_findings([one for one in period.drift if one.column in costs])
    findings += [replace(one, severity="warning", case="cost") for one in priced]
    for finding in drift_findings([one for one in period.drift if one.column not in costs]):
        if finding.code != "drift":
            findings.append(Finding("positive_rate_moved", "info", finding.evidence))
        elif not period.mature and unknown.intersection(finding.evidence["columns"]):
            findings.append(replace(finding, severity="warning"))
        else:
            findings.append(finding)
    heard = (one for one in findings if one.code not in saved.policy.silence)
    return [replace(one, evidence=one.evidence | {"period": period.start}) for one in heard]


def _estimated_harm(
    period: Period, standings: Sequence[Standing], saved: CheckResult, alpha: float
) -> list[Finding]:
    """Estimates carry the calibrator's errors. So the scores must have moved, and the estimate must miss
    its line by more than the saved report's own margin of error."""
    if not any(one.kind in OUTPUT and one.p * len(OUTPUT) < alpha for one in period.drift):
        return []
    findings = []
    for one in standings:
        if one.scope or one.metric not in period.estimates or is_settled(one.metric, period.maturity):
            continue
        value, before = period.estimates[one.metric].value, saved.metrics[one.metric]
        if value + (before.value - before.low) < one.line:
            evidence = {"metric": one.metric, "value": value, "line": one.line}
            findings.append(Finding("estimated_harm", "warning", evidence))
    return findings
