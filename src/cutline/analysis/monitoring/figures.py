"""Each period's metrics, as far as its labels allow, and its estimates from the scores alone."""

import math

from cutline.analysis.binary.demands import KNOWN, is_available
from cutline.analysis.binary.result import CheckResult
from cutline.analysis.monitoring.ledger import Account, Ledger
from cutline.analysis.monitoring.result import Period
from cutline.analysis.monitoring.watch import LABEL_FREE, depends_on_size, maturities_for
from cutline.analysis.requirements import named_metric
from cutline.core.arrays import ratio
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate, estimate
from cutline.core.metrics import Metric, find_metric

SHOWN = ("recall", "precision", "f1", *LABEL_FREE, "cost", "roc_auc", "average_precision")


def periods_of(saved: CheckResult, ledger: Ledger) -> list[Period]:
    """Before drift and verdicts."""
    evidence = next(iter(ledger.accounts.values())).best_case
    names = (name for name in (*SHOWN, *saved.policy.require) if not depends_on_size(name))
    metrics = {
        name: metric
        for name in names
        if is_available(metric := named_metric(name, find_metric, KNOWN), evidence)
        and (metric.needs != "scores" or saved.threshold is not None)
    }
    nothing = dict.fromkeys(metrics, Estimate(math.nan, reason="no_rows"))
    return [
        _period(ledger.accounts[start], end, length, metrics)
        if start in ledger.accounts
        else Period(start, end, length, False, 0, 0, 0, "empty", False, Counts(0, 0, 0, 0), nothing)
        for start, (end, length) in ledger.spans.items()
    ]


def _period(account: Account, end: str, length: int, metrics: dict[str, Metric]) -> Period:
    arrivals, alerts = account.arrivals, account.overall.counts.plain().flagged
    counts = account.at(account.labelled).counts.plain()
    has_both = bool(counts.positives and counts.negatives)
    at, confidence = account.at(account.labelled, ranked=has_both), account.labelled.policy.confidence

    def measured(name: str, metric: Metric) -> Estimate:
        if account.maturity not in maturities_for(name):
            return Estimate(math.nan, reason=account.maturity)
        if (metric.needs == "scores" and not has_both) or (name == "lift" and not counts.positives):
            return Estimate(math.nan, reason="no_negatives" if counts.positives else "no_positives")
        return estimate(metric, account.overall if name in LABEL_FREE else at, confidence)

    estimates = {}
    if (expected := arrivals.expected) is not None:
        wholes = {"recall": expected.sum(), "precision": alerts}
        estimates = {name: Estimate(float(ratio(expected[1], whole))) for name, whole in wholes.items()}
    return Period(
        start=account.start,
        end=end,
        days=account.days,
        partial=account.days < length,
        rows=account.rows,
        labelled=account.rows - int(arrivals.unlabelled.sum()),
        alerts=alerts,
        maturity=account.maturity,
        mature=account.maturity == "mature",
        counts=counts,
        metrics={name: measured(name, metric) for name, metric in metrics.items()},
        estimates=estimates,
    )
