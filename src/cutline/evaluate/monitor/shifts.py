"""What has changed since the saved report: drift, and what the scores then promise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cutline.diagnose.drift import drift_findings, find_drift, is_large
from cutline.evaluate.monitor.periods import PeriodStatistics
from cutline.evaluate.monitor.standings import is_settled
from cutline.io.headers import selected
from cutline.io.privacy import ColumnRules
from cutline.io.roles import COSTS
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.diagnosis import Profile, Shift
from cutline.schema.monitor import Period, Standing
from cutline.schema.result import Finding
from cutline.stats.metrics import METRICS, RATES
from cutline.stats.sample import KnownColumn, Sample
from cutline.stats.two_samples import p_of_ks, p_share_changed

OUTPUT = ("alert_rate", "score")


def watched_columns(saved: CheckResult) -> tuple[list[str], ColumnRules]:
    """The saved report's columns. What was private there stays so, however few values the live rows have."""
    known = saved.explanation.profile.columns if saved.explanation.profile else {}
    ignored = selected(saved.policy.ignore, list(known))
    private = (name for name, column in known.items() if column.is_private)
    read_as = {
        normalise(name): KnownColumn(column.kind == "numbers", tuple(column.levels), column.missing > 0)
        for name, column in known.items()
        if column.kind in ("numbers", "levels")
    }
    rules = replace(ColumnRules.of(saved.policy, saved.groups, private), known=read_as)
    return [name for name in known if name not in ignored], rules


def drift_of(
    profile: Profile,
    account: PeriodStatistics,
    sample: Sample,
    witness: Sample | None,
    alpha: float,
    day_effects: Mapping[str, tuple[float, float]],
) -> list[Shift]:
    """The model's output and whatever else drifted. `witness` has labels, to show what bears on errors."""
    labelled = account.maturity == "mature"
    shifts = find_drift(profile, sample, alpha, labelled=labelled, earlier=None if labelled else witness)
    counts, cells = account.overall.counts, account.overall.cells
    rows = float(counts.total**2 / (cells.positives.squares + cells.negatives.squares))
    rows = rows if sample.cases.entity is None else sample.effective_rows

    def retested(shift: Shift) -> Shift:
        """Allowing for days. A sample is too small for a rare event's rate, so that is of all rows."""
        then, now = day_effects[shift.kind]
        if shift.kind == "score":
            p = p_of_ks(shift.distance, profile.effective_rows / then, sample.effective_rows / now)
        else:
            after = float(RATES[shift.kind].value(account.overall))
            p = float(p_share_changed(shift.before, profile.effective_rows / then, after, rows / now))
            shift = replace(shift, after=after, distance=abs(after - shift.before))
        return replace(shift, p=p, drifted=p * len(shifts) < alpha and is_large(shift))

    tested = [retested(one) if one.kind in day_effects else one for one in shifts]
    return [one for one in tested if one.drifted or one.kind in OUTPUT]


def warnings_of(
    period: Period, account: PeriodStatistics, standings: Sequence[Standing], saved: CheckResult, alpha: float
) -> list[Finding]:
    """What a period shows without its labels. A finding of severity `warning` points to harm."""
    findings = _early_misses(account, standings, alpha) or _estimated_harm(period, standings, saved, alpha)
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


def _early_misses(account: PeriodStatistics, standings: Sequence[Standing], alpha: float) -> list[Finding]:
    """Labels that are still settling could yet be withdrawn, so the misses among them only warn."""
    recall, at = METRICS["recall"], account.overall
    return [
        Finding(
            "estimated_harm",
            "warning",
            {"metric": "recall", "value": float(recall.value(at)), "line": one.line},
            "misses",
        )
        for one in standings
        if account.maturity == "waiting" and (one.metric, one.scope) == ("recall", [])
        if recall.distribution(at).p_at_least(one.line) <= alpha
    ]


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
