"""What `check` found. Saved, it is the record of the decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cutline.analysis.binary.approximation import Approximation
from cutline.analysis.binary.daily import BetweenDays, DailyAlerts, between_days, daily_alerts
from cutline.analysis.binary.decision import Decision, Part, Selection, all_metrics, group_parts, tier_parts
from cutline.analysis.binary.demands import demands_of
from cutline.analysis.binary.expected_loss import RankedByLoss, Rule, expected_loss
from cutline.analysis.binary.operating import (
    Histogram,
    Nearest,
    Operating,
    Sweep,
    alternatives,
    baselines,
    histogram,
    nearest_points,
    sweep,
)
from cutline.analysis.binary.stress import StressResult
from cutline.analysis.binary.what_if import WhatIf
from cutline.analysis.calibration.measures import Calibration
from cutline.analysis.explanation.explaining import Explanation
from cutline.analysis.importance.result import Importance
from cutline.analysis.result import Result
from cutline.core.arrays import Bools, Floats, Values
from cutline.core.calibrator import Calibrator
from cutline.core.cases import Cases
from cutline.core.counts import Counts
from cutline.core.estimate import Estimate
from cutline.core.metrics import auc_variance
from cutline.data.source import Origin, Source


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    command: str = "check"
    rows: int
    positives: int
    threshold: float | None  # `None` for hard predictions
    counts: Counts
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, float]]
    selection: Selection
    data: Origin
    rule: Rule = "score"  # what the threshold applies to
    calibrator: Calibrator | None = None  # fitted on the validation data, else on the main data
    validation: Origin | None = None
    days: int | None = None
    mean_days: float | None = None  # what daily figures are divided by, to be means over whole weeks
    days_per_date: int = 1  # more where rows are dated by the week or the month
    daily: DailyAlerts | None = None
    between_days: BetweenDays | None = None
    weights_are_counts: bool = False
    roc_auc_standard_error: float = math.nan
    approximation: Approximation | None = None  # of the ranking metrics, with very many positives
    alternatives: dict[str, Operating] = field(default_factory=dict)
    nearest: list[Nearest] = field(default_factory=list)
    tiers: list[Part] = field(default_factory=list)
    groups: dict[str, list[Part]] = field(default_factory=dict)
    explanation: Explanation = field(default_factory=Explanation)
    calibration: Calibration | None = None
    what_if: WhatIf = field(default_factory=WhatIf)
    importance: Importance | None = None
    stress: StressResult | None = None
    sweep: Sweep | None = None
    histogram: Histogram | None = None

    def rank_values(self, score: Floats, fp_cost: Values = None, fn_cost: Values = None) -> Floats:
        """What the threshold applies to. Costs that the policy holds as numbers need not be given."""
        if self.rule == "score" or self.calibrator is None:
            return score
        costs = self.policy.cost
        return expected_loss(
            self.calibrator(score),
            costs.false_positive if fp_cost is None else fp_cost,
            costs.false_negative if fn_cost is None else fn_cost,
        )

    def flagged(self, cases: Cases) -> Bools:
        """The decision, applied to any rows. Hard predictions are read as the scores 0 and 1."""
        ranked = replace(cases, score=self.rank_values(cases.score, cases.fp_cost, cases.fn_cost))
        return ranked.flagged(1 if self.threshold is None else self.threshold)

    def ranked(self, source: Source) -> Source:
        """`source`, with what the threshold applies to in place of its scores."""
        return (
            source if self.rule == "score" or not self.calibrator else RankedByLoss(source, self.calibrator)
        )


def describe(
    source: Source, decision: Decision, top: Sequence[str] = (), by: Sequence[str] = ()
) -> CheckResult:
    """The figures of a decision, before findings and the verdict."""
    evidence, scored = decision.evidence, decision.evidence.scored
    at = evidence.at(decision.index)
    marked = [decision.threshold, *([0.5] if evidence.has_probabilities else [])]
    return CheckResult(
        policy=evidence.policy,
        requirements=list(decision.judgements),
        rows=evidence.survey.rows,
        positives=evidence.survey.positives,
        threshold=decision.threshold if scored else None,
        counts=at.counts.plain(),
        metrics=all_metrics(decision, top if scored else ()),
        baselines=baselines(at),
        selection=decision.selection,
        data=source.origin,
        days=evidence.survey.days,
        mean_days=evidence.survey.mean_days,
        days_per_date=evidence.survey.calendar.days_per_date if evidence.survey.calendar else 1,
        daily=daily_alerts(decision),
        between_days=between_days(decision),
        roc_auc_standard_error=math.sqrt(auc_variance(at)) if scored else math.nan,
        approximation=evidence.approximation,
        alternatives=alternatives(evidence, decision.index) if scored else {},
        nearest=nearest_points(evidence, demands_of(evidence)) if scored else [],
        tiers=tier_parts(decision),
        groups=group_parts(source, decision, by),
        sweep=sweep(evidence, marked) if scored else None,
        histogram=histogram(evidence) if scored else None,
    )
