"""Whether another threshold would restore the policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutline.diagnose.profile import EmpiricalCdf
from cutline.evaluate.decision import decide
from cutline.evaluate.monitor.periods import OUTAGE, PeriodStatistics
from cutline.evaluate.monitor.standings import depends_on_size, held_line
from cutline.io.live import Excerpt, Live
from cutline.schema.check import CheckResult
from cutline.schema.monitor import Retuning
from cutline.schema.policy import Costs, Limits, Policy
from cutline.schema.result import Origin
from cutline.stats.cuts import shortest_decimal
from cutline.stats.metrics import METRICS, find_metric
from cutline.stats.periods import DAY
from cutline.stats.sample import Sample
from cutline.tasks.binary import KNOWN, Decision, is_available
from cutline.tasks.requirements import named_metric

_TOLD = ("recall", "precision", "alerts_per_day")


def retune(
    saved: CheckResult, live: Live, accounts: Sequence[PeriodStatistics], *, is_broken: bool
) -> Retuning | None:
    """Picks a threshold on labelled periods as `check` would, with the same correction for picking."""
    accounts = _last_unbroken_run(accounts)
    counts = [one.at(one.labelled).counts for one in accounts]
    if not (sum(one.positives for one in counts) and sum(one.negatives for one in counts)):
        return None
    size = sum(one.total for one in counts) / saved.counts.total
    policy, ends = _as_held(saved, accounts[0], size, live), (accounts[0].start, accounts[-1].start)
    if not (policy.require or policy.require_each or policy.cost.given):
        return None
    source = Excerpt(live, frozenset(one.start for one in accounts), Origin(""))
    if not is_broken and _reaches_lines(decide(source, policy, threshold=live.rules.threshold)):
        return Retuning("unneeded", *ends)
    if not _reaches_lines(decision := decide(source, policy)):
        return Retuning("none", *ends)
    at = decision.evidence.at(decision.index)
    metrics = {name: float(METRICS[name].value(at)) for name in _TOLD}
    sure = all(one.status == "met" for one in decision.judgements)
    return Retuning("restores" if sure else "likely", *ends, decision.threshold, metrics)


def _reaches_lines(decision: Decision) -> bool:
    return all(one.status in ("met", "too_little_evidence") for one in decision.judgements)


def _last_unbroken_run(accounts: Sequence[PeriodStatistics]) -> Sequence[PeriodStatistics]:
    """Days in a hole would count as days without alerts."""
    steps = np.diff(np.array([one.start for one in accounts], "datetime64[D]"))
    holes = np.flatnonzero(steps - np.array([one.days for one in accounts[:-1]], np.int64) * DAY >= OUTAGE)
    return accounts[holes.max(initial=-1) + 1 :]


def _as_held(saved: CheckResult, account: PeriodStatistics, size: float, live: Live) -> Policy:
    """The lines that the live data is held to, as far as it can answer them."""

    def held(table: Mapping[str, Limits]) -> dict[str, Limits]:
        metrics = {
            name: named_metric(name, find_metric, KNOWN) for name in table if not depends_on_size(name)
        }
        return {
            name: Limits(held_line(table[name], saved) * (size if metric.number_format == "money" else 1))
            for name, metric in metrics.items()
            if is_available(metric, account.best_case)
        }

    policy = saved.policy
    return replace(
        policy,
        optimize=next(iter(held({policy.optimize.strip().lower(): Limits(0)})), None)
        if policy.optimize
        else None,
        require=held(policy.require),
        require_each={name: held(policy.require_each[name]) for name in live.rules.roles.by},
        cost=policy.cost if is_available(METRICS["cost"], account.best_case) else Costs(),
    )


def restore_alert_rate(saved: CheckResult, sample: Sample, first: str, last: str) -> Retuning | None:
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
