"""Picks the threshold again on the latest labels, and says whether that would restore the policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cutline.diagnose.calibrator import fit_calibrator
from cutline.diagnose.profile import EmpiricalCdf
from cutline.errors import InputError
from cutline.evaluate.block import stored
from cutline.evaluate.decision import Ruling, decide, decide_by_rule
from cutline.evaluate.monitor.maturity import LABEL_FREE
from cutline.evaluate.monitor.requirements import held_line
from cutline.evaluate.monitor.sequential import SCHEDULES
from cutline.evaluate.monitor.shifts import OUTPUT, Drift
from cutline.evaluate.monitor.window import Window, latest_window, trouble_since
from cutline.io.dataset import Dataset
from cutline.io.live import excerpt
from cutline.io.updating import as_checked, as_if_labelled
from cutline.schema.check import CheckResult
from cutline.schema.monitor import MonitorResult, Retuning
from cutline.schema.policy import Costs, Limits, Policy
from cutline.schema.result import Judgement
from cutline.schema.rules import Rule
from cutline.stats.cuts import shortest_decimal
from cutline.stats.metrics import METRICS
from cutline.stats.rows import Cases
from cutline.stats.sample import Sample
from cutline.tasks.binary import BinaryTask, gather
from cutline.tasks.operating import Decision
from cutline.tasks.requirements import depends_on_size

_TOLD = ("recall", "precision", "alerts_per_day")
_OF_ALERTS = ("alerts_per_day", "flagged_share", "approval_rate")


@dataclass(frozen=True)
class Refit:
    """The old decision and a new one, on the same rows."""

    window: Window
    old: Decision
    new: Ruling
    overruns: list[Judgement]  # lines on alerts that the labelled rows meet, but not all the periods' rows

    @property
    def is_doubtful(self) -> bool:
        return self.window.has_gaps or bool(self.overruns)


def refit(drift: Drift, window: Window) -> Refit:
    """Picks as `check` would on these rows, with the same correction for picking."""
    saved = drift.saved
    policy, source = carried_policy(drift, window), _rows_of(drift, window)
    new = decide_by_rule(
        saved.rule,
        source,
        policy,
        calibrator=fit_calibrator(gather(source, Policy()), saved.calibrator),
        reference=saved.score_bins,
    )
    old = _judged_on(source, saved.decision_rule, policy, saved)
    return Refit(window, old, new, _overruns(drift, window, new))


def _overruns(drift: Drift, window: Window, new: Ruling) -> list[Judgement]:
    """Rows without a label raise alerts too."""
    judged, rule = new.decision.judgements, new.rule
    met = [(one.metric, one.scope) for one in judged if one.metric in _OF_ALERTS and one.status == "met"]
    if not (met and any(one.coverage.unlabelled for one in window.periods)):
        return []
    rows = excerpt(drift.live.dataset.map_cases(as_if_labelled), [one.start for one in window.periods])
    whole = _judged_on(as_checked(rows, ()), rule, new.decision.evidence.policy, drift.saved)
    return [one for one in whole.judgements if (one.metric, one.scope) in met and one.status != "met"]


def _judged_on(rows: Dataset[Cases], rule: Rule, policy: Policy, saved: CheckResult) -> Decision:
    return decide(
        rows.map_cases(rule.ranked),
        policy,
        threshold=rule.threshold,
        block_threshold=rule.block_threshold,
        reference=saved.score_bins,
    )


def _rows_of(drift: Drift, window: Window) -> Dataset[Cases]:
    """With the columns that the saved report knows. Others may hold the old decision, or the outcome."""
    profile = drift.saved.explanation.profile
    rows = excerpt(drift.live.dataset, [one.start for one in window.periods])
    return as_checked(rows, list(profile.columns if profile else ()))


def carried_policy(drift: Drift, window: Window) -> Policy:
    """The saved policy for rows of another size, as far as the live data can answer it."""
    saved, policy, evidence = drift.saved, drift.saved.policy, window.periods[0].best_case
    size = sum(one.labelled.weight for one in window.periods) / saved.weight

    def carried(table: Mapping[str, Limits]) -> dict[str, Limits]:
        lines = {}
        for quantity in map(BinaryTask(policy).quantity, table):
            name, limits = quantity.name, table[quantity.name]
            if depends_on_size(quantity):
                base, _, top = name.partition("@")
                name = f"{base}@{max(round(int(top) * size), 1)}"
            elif name == "net_benefit":  # the risk stays that of the saved threshold
                name = f"net_benefit@{evidence.risk(saved.threshold):.12f}"
            elif quantity.metric.number_format == "money":
                limits = Limits(limits.green * size, None if limits.red is None else limits.red * size)
            if evidence.has(quantity.metric):
                lines[name] = limits
        return lines

    columns, goal = drift.live.grouped, (policy.optimize or "").strip().lower()
    return replace(
        policy,
        optimize=next(iter(carried({goal: Limits(0)})), None) if goal else None,
        require=carried(policy.require),
        require_each={name: carried(one) for name, one in policy.require_each.items() if name in columns},
        parity={name: carried(one) for name, one in policy.parity.items() if name in columns},
        block=policy.block and replace(policy.block, require=carried(policy.block.require)),
        cost=policy.cost if evidence.has(METRICS["cost"]) else Costs(),
    )


def retuning_of(result: MonitorResult, drift: Drift, done: Refit | None = None) -> Retuning | None:
    """The advice on a red or yellow. `done` is a pick that has been made already."""
    if (since := trouble_since(result)) is None or result.threshold is None:
        return None
    if done:
        return _advice(done, result, drift.saved)
    window, troubled = (
        latest_window(result, drift),
        [x for x in result.periods if x.rows and x.start >= since],
    )
    needs_labels = any(
        one.metric not in LABEL_FREE and one.implied_by != "chance" for one in result.standings
    )
    if isinstance(window, Window) and (needs_labels or window.periods[-1].start == troubled[-1].start):
        try:
            return _advice(refit(drift, window), result, drift.saved)
        except InputError:
            return None  # the rule cannot be picked on these rows, and `--update` says why
    if result.policy.block:  # without labels, nothing says how to move two thresholds
        return None
    drifted = [one.start for one in troubled if any(x.drifted and x.kind in OUTPUT for x in one.drift)]
    starts = drifted[-SCHEDULES[result.every].recent :]
    return (
        _restore_alert_rate(drift.saved, drift.sample.of(starts), starts[0], starts[-1]) if starts else None
    )


def _advice(done: Refit, result: MonitorResult, saved: CheckResult) -> Retuning | None:
    decision, ends = done.new.decision, (done.window.periods[0].start, done.window.periods[-1].start)
    policy, task = decision.evidence.policy, decision.task
    if not (policy.block.require if policy.block else policy.has_lines) and not policy.cost.given:
        return None
    if not any(one.since for one in result.standings) and _reaches_lines(done.old, saved):
        return Retuning("unneeded", *ends)
    if not _reaches_lines(decision, saved):
        return Retuning("none", *ends)
    metrics = {name: float(task.measure(decision.evidence, task.quantity(name)).value) for name in _TOLD}
    sure = all(one.status == "met" for one in decision.judgements) and not done.is_doubtful
    return Retuning(
        "restores" if sure else "likely", *ends, decision.threshold, metrics, stored(decision.block_threshold)
    )


def _reaches_lines(decision: Decision, saved: CheckResult) -> bool:
    """Those that the saved decision is held to."""
    return all(
        one.status in ("met", "too_little_evidence")
        or (one.status == "between_lines" and held_line(Limits(one.green, one.red), saved) == one.red)
        for one in decision.judgements
    )


def _restore_alert_rate(saved: CheckResult, sample: Sample, first: str, last: str) -> Retuning | None:
    """Without labels, all that can be offered is the threshold that flags the same share as before."""
    share = saved.counts.flagged / saved.counts.total
    scores = EmpiricalCdf(sample.cases.score, sample.weight)
    values = np.unique(scores.values)
    place = int(np.abs(1 - scores.share(values, "left") - share).argmin())
    if not place:
        return None
    threshold = shortest_decimal(float(values[place - 1]), float(values[place]))
    return Retuning(
        "unknown", first, last, threshold, {"flagged_share": sample.share(sample.cases.flagged(threshold))}
    )
