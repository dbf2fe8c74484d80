"""Whether another threshold would restore the policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutline.analysis.binary.decision import Decision, decide
from cutline.analysis.binary.demands import KNOWN, is_available
from cutline.analysis.binary.result import CheckResult
from cutline.analysis.explanation.profile import Distribution
from cutline.analysis.monitoring.ledger import OUTAGE, Account
from cutline.analysis.monitoring.result import Retuning
from cutline.analysis.monitoring.watch import depends_on_size, held_line
from cutline.analysis.requirements import named_metric
from cutline.core.decimals import shortest_decimal
from cutline.core.metrics import METRICS, find_metric
from cutline.core.policy import Costs, Lines, Policy
from cutline.core.sample import Sample
from cutline.data.live.periods import DAY
from cutline.data.live.rows import Live
from cutline.data.live.views import Excerpt
from cutline.data.source import Origin

_TOLD = ("recall", "precision", "alerts_per_day")


def retune(
    saved: CheckResult, live: Live, accounts: Sequence[Account], *, is_broken: bool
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


def _last_unbroken_run(accounts: Sequence[Account]) -> Sequence[Account]:
    """Days in a hole would count as days without alerts."""
    steps = np.diff(np.array([one.start for one in accounts], "datetime64[D]"))
    holes = np.flatnonzero(steps - np.array([one.days for one in accounts[:-1]], np.int64) * DAY >= OUTAGE)
    return accounts[holes.max(initial=-1) + 1 :]


def _as_held(saved: CheckResult, account: Account, size: float, live: Live) -> Policy:
    """The lines that the live data is held to, as far as it can answer them."""

    def held(table: Mapping[str, Lines]) -> dict[str, Lines]:
        metrics = {
            name: named_metric(name, find_metric, KNOWN) for name in table if not depends_on_size(name)
        }
        return {
            name: Lines(held_line(table[name], saved) * (size if metric.spelling == "money" else 1))
            for name, metric in metrics.items()
            if is_available(metric, account.best_case)
        }

    policy = saved.policy
    return replace(
        policy,
        optimize=next(iter(held({policy.optimize.strip().lower(): Lines(0)})), None)
        if policy.optimize
        else None,
        require=held(policy.require),
        require_each={name: held(policy.require_each[name]) for name in live.rules.roles.by},
        cost=policy.cost if is_available(METRICS["cost"], account.best_case) else Costs(),
    )


def restore_alert_rate(saved: CheckResult, sample: Sample, first: str, last: str) -> Retuning | None:
    """Without labels, all that can be offered is the threshold that flags the same share as before."""
    share = saved.counts.flagged / saved.counts.total
    scores = Distribution(sample.cases.score, sample.weight)
    values = np.unique(scores.values)
    place = int(np.abs(1 - scores.share(values, "left") - share).argmin())
    if not place:
        return None
    threshold = shortest_decimal(float(values[place - 1]), float(values[place]))
    return Retuning(
        "unknown", first, last, threshold, {"flagged_share": sample.share(sample.cases.flagged(threshold))}
    )
