"""Whether another threshold would restore the policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutline.diagnose.profile import EmpiricalCdf
from cutline.evaluate.block import stored
from cutline.evaluate.decision import decide
from cutline.evaluate.monitor.periods import OUTAGE, PeriodStatistics
from cutline.evaluate.monitor.sequential import SCHEDULES
from cutline.evaluate.monitor.shifts import OUTPUT, Drift
from cutline.evaluate.monitor.standings import LABEL_FREE, depends_on_size, held_line
from cutline.io.live import excerpt
from cutline.schema.check import CheckResult
from cutline.schema.monitor import MonitorResult, Retuning
from cutline.schema.policy import Costs, Limits, Policy
from cutline.stats.cuts import shortest_decimal
from cutline.stats.metrics import METRICS
from cutline.stats.periods import DAY
from cutline.stats.sample import Sample
from cutline.tasks.binary import BinaryEvidence, BinaryTask
from cutline.tasks.operating import Decision

_TOLD = ("recall", "precision", "alerts_per_day")


def retuning_of(result: MonitorResult, drift: Drift) -> Retuning | None:
    """Goes by the latest periods of the present trouble, since those before it say nothing of now."""
    periods = [one for one in result.periods if one.rows]
    broken = [one for one in result.standings if one.since]
    if broken:
        since = max(one.first or "" for one in broken)
    else:
        last = max(place for place, one in enumerate(periods) if one.verdict in ("yellow", "red"))
        calm = [place for place, one in enumerate(periods[:last]) if one.verdict != "yellow"]
        since = periods[max(calm, default=-1) + 1].start
    troubled, most = [one for one in periods if one.start >= since], SCHEDULES[result.every].recent
    needs_labels = any(
        one.metric not in LABEL_FREE and one.implied_by != "chance" for one in result.standings
    )
    labelled = [drift.timeline.periods[one.start] for one in troubled if one.maturity in ("mature", "gaps")]
    if labelled and (needs_labels or labelled[-1].start == troubled[-1].start):
        return _retune(drift, labelled[-most:], is_broken=bool(broken))
    if result.policy.block:  # without labels, nothing says how to move two thresholds
        return None
    starts = [one.start for one in troubled if any(x.drifted and x.kind in OUTPUT for x in one.drift)][-most:]
    return (
        _restore_alert_rate(drift.saved, drift.sample.of(starts), starts[0], starts[-1]) if starts else None
    )


def _retune(
    drift: Drift, periods: Sequence[PeriodStatistics[BinaryEvidence]], *, is_broken: bool
) -> Retuning | None:
    """Picks a threshold on labelled periods as `check` would, with the same correction for picking."""
    saved, live, periods = drift.saved, drift.live, _last_unbroken_run(periods)
    counts = [drift.task.at(one.labelled).counts for one in periods]
    if not (sum(one.positives for one in counts) and sum(one.negatives for one in counts)):
        return None
    size = sum(one.total for one in counts) / saved.counts.total
    policy, ends = _as_held(saved, periods[0], size, live.grouped), (periods[0].start, periods[-1].start)
    if not (policy.block.require if policy.block else policy.has_lines) and not policy.cost.given:
        return None
    source = excerpt(live.dataset, (one.start for one in periods))
    threshold, block = drift.task.threshold, saved.decision_rule.block_threshold
    if not is_broken and _reaches_lines(
        decide(source, policy, reference=saved.score_bins, threshold=threshold, block_threshold=block)
    ):
        return Retuning("unneeded", *ends)
    if not _reaches_lines(decision := decide(source, policy, reference=saved.score_bins)):
        return Retuning("none", *ends)
    task = decision.task
    metrics = {name: float(task.measure(decision.evidence, task.quantity(name)).value) for name in _TOLD}
    sure = all(one.status == "met" for one in decision.judgements)
    return Retuning(
        "restores" if sure else "likely", *ends, decision.threshold, metrics, stored(decision.block_threshold)
    )


def _reaches_lines(decision: Decision) -> bool:
    return all(one.status in ("met", "too_little_evidence") for one in decision.judgements)


def _last_unbroken_run(
    periods: Sequence[PeriodStatistics[BinaryEvidence]],
) -> Sequence[PeriodStatistics[BinaryEvidence]]:
    """Days in a hole would count as days without alerts."""
    steps = np.diff(np.array([one.start for one in periods], "datetime64[D]"))
    holes = np.flatnonzero(steps - np.array([one.days for one in periods[:-1]], np.int64) * DAY >= OUTAGE)
    return periods[holes.max(initial=-1) + 1 :]


def _as_held(
    saved: CheckResult, period: PeriodStatistics[BinaryEvidence], size: float, columns: Sequence[str]
) -> Policy:
    """The lines that the live data is held to, as far as it can answer them."""

    def held(table: Mapping[str, Limits]) -> dict[str, Limits]:
        quantities = map(BinaryTask(saved.policy).quantity, table)
        metrics = {one.name: one.metric for one in quantities if not depends_on_size(one)}
        return {
            fixed.get(name, name): Limits(
                held_line(table[name], saved) * (size if metric.number_format == "money" else 1)
            )
            for name, metric in metrics.items()
            if period.best_case.has(metric)
        }

    policy, fixed = saved.policy, {}
    if "net_benefit" in policy.metrics:  # the risk stays that of the saved threshold
        fixed["net_benefit"] = f"net_benefit@{period.best_case.risk(saved.threshold):.12f}"
    return replace(
        policy,
        optimize=next(iter(held({policy.optimize.strip().lower(): Limits(0)})), None)
        if policy.optimize
        else None,
        require=held(policy.require),
        require_each={name: held(table) for name, table in policy.require_each.items() if name in columns},
        parity={name: held(table) for name, table in policy.parity.items() if name in columns},
        block=policy.block and replace(policy.block, require=held(policy.block.require)),
        cost=policy.cost if period.best_case.has(METRICS["cost"]) else Costs(),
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
