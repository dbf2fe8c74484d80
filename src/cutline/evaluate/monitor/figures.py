"""Each period's metrics, as far as its labels allow, and its estimates from the scores alone."""

import math

import numpy as np

from cutline.evaluate.monitor.periods import PeriodStatistics, Timeline
from cutline.evaluate.monitor.standings import LABEL_FREE, depends_on_size, maturities_for
from cutline.schema.check import CheckResult, DailyAlerts
from cutline.schema.monitor import Period
from cutline.schema.policy import Policy
from cutline.stats.arrays import ratio
from cutline.stats.counts import Counts
from cutline.stats.distributions import Estimate
from cutline.stats.metrics import Metric, estimate, find_metric
from cutline.stats.points import Points
from cutline.tasks.binary import KNOWN, is_available
from cutline.tasks.design import expect
from cutline.tasks.requirements import named_metric

SHOWN = ("recall", "precision", "f1", *LABEL_FREE, "cost", "roc_auc", "average_precision")


def periods_of(saved: CheckResult, ledger: Timeline) -> list[Period]:
    """Before drift and verdicts."""
    evidence = next(iter(ledger.accounts.values())).best_case
    names = (name for name in (*SHOWN, *saved.policy.require) if not depends_on_size(name))
    metrics = {
        name: metric
        for name in names
        if is_available(metric := named_metric(name, find_metric, KNOWN), evidence)
        and (metric.needs != "scores" or saved.threshold is not None)
    }
    for account in ledger.accounts.values():
        expect(account.overall)
        if (at := _labelled(account)).ranking and account.maturity in maturities_for("roc_auc"):
            expect(at, metrics.values())
        expect(at)
    nothing = dict.fromkeys(metrics, Estimate(math.nan, reason="no_rows"))
    return [
        _period(ledger.accounts[start], end, length, metrics)
        if start in ledger.accounts
        else Period(start, end, length, False, 0, 0, 0, "empty", False, Counts(0, 0, 0, 0), nothing)
        for start, (end, length) in ledger.spans.items()
    ]


def daily_alerts(ledger: Timeline, policy: Policy) -> DailyAlerts | None:
    alerts = np.zeros(len(ledger.calendar))
    for account in ledger.accounts.values():
        if account.overall.design and (days := account.overall.design.cells().days) is not None:
            np.add.at(alerts, ledger.calendar.places(account.calendar.dates), days[0] + days[1])
    return DailyAlerts.of(alerts, ledger.calendar, policy)


def _labelled(account: PeriodStatistics) -> Points:
    return account.at(account.labelled, ranked=account.labelled.has_both_classes)


def _period(account: PeriodStatistics, end: str, length: int, metrics: dict[str, Metric]) -> Period:
    arrivals, alerts = account.arrivals, account.overall.counts.plain().flagged
    at, confidence = _labelled(account), account.labelled.policy.confidence
    counts, has_both = at.counts.plain(), at.ranking is not None

    def measured(name: str, metric: Metric) -> Estimate:
        if account.maturity not in maturities_for(name):
            return Estimate(math.nan, reason=account.maturity)
        if (metric.needs == "scores" and not has_both) or (name == "lift" and not counts.positives):
            return Estimate(math.nan, reason="no_negatives" if counts.positives else "no_positives")
        return estimate(metric, account.overall if name in LABEL_FREE else at, confidence)

    estimates = {}
    if (expected := arrivals.expected) is not None:
        missed, caught = expected
        if account.maturity != "mature":  # errors that the labels already show are no matter of estimate
            missed, caught = max(missed, account.overall.counts.fn), min(caught, account.overall.counts.tp)
        wholes = {"recall": caught + missed, "precision": alerts}
        estimates = {name: Estimate(float(ratio(caught, whole))) for name, whole in wholes.items()}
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
