"""The rule that ranks each case by its expected loss, through the same threshold and gate code as a score."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from cutline.analysis.binary.decision import Decision, Selection, decide, judged
from cutline.analysis.binary.evidence import gather
from cutline.analysis.calibration.fitting import fit_calibrator
from cutline.analysis.threshold.break_even import is_clearly_cheaper
from cutline.core.additive import Summed
from cutline.core.arrays import Floats, Values, ratio
from cutline.core.calibrator import Calibrator
from cutline.core.cases import Cases
from cutline.core.errors import InputError
from cutline.core.policy import Policy
from cutline.data.source import Batch, Origin, Source, Summary

Rule: TypeAlias = Literal["score", "expected-loss"]

TELLING_ZEROS = 0.5  # how much more often a cost may be zero in one class than in the other


def expected_loss(probability: Floats, fp_cost: Values, fn_cost: Values) -> Floats:
    """What flagging a case is expected to save, p·fn − (1 − p)·fp, plus `fp_cost` where that is one number.

    Adding a constant changes no ranking, and keeps the loss positive.
    """
    loss: Floats = probability * (fn_cost + fp_cost)
    return loss - fp_cost if np.ndim(fp_cost) else loss


@dataclass(frozen=True)
class RankedByLoss:
    """A source whose scores are replaced by expected losses."""

    source: Source
    calibrator: Calibrator
    _last: list[Cases] = field(default_factory=list)  # before and after, as one batch is folded many times

    @property
    def origin(self) -> Origin:
        return self.source.origin

    def fold(self, summarise: Callable[[Batch], Summary], *, all_columns: bool = False) -> Summary:
        calibrator, last = self.calibrator, self._last

        def swapped(batch: Batch) -> Summary:
            cases, pair = batch.cases, last[:]  # a copy, since batches may run in several threads
            if not pair or pair[0] is not cases:
                loss = expected_loss(calibrator(cases.score), cases.fp_cost, cases.fn_cost)
                last[:] = pair = [cases, replace(cases, score=loss)]
            return summarise(replace(batch, cases=pair[1]))

        return self.source.fold(swapped, all_columns=all_columns)


@dataclass(frozen=True)
class Ruling:
    """A decision, and the sources as its rule ranks them."""

    source: Source
    validation: Source | None
    decision: Decision
    calibrator: Calibrator | None


def decide_by_rule(
    rule: Rule,
    source: Source,
    policy: Policy,
    *,
    threshold: float | None = None,
    validation: Source | None = None,
    scored: bool = True,
    held_out: bool = False,
) -> Ruling:
    if rule == "score":
        decision = decide(
            source, policy, threshold=threshold, validation=validation, scored=scored, held_out=held_out
        )
        calibrator = fit_calibrator(decision.validation or decision.evidence) if scored else None
        return Ruling(source, validation, decision, calibrator)
    if not scored:
        raise InputError("check.error.rule_needs_scores")
    if validation is None:
        raise InputError("check.error.rule_needs_validation")
    calibrator = fit_calibrator(gather(validation, Policy()))
    return decide_by_loss(
        source, policy, calibrator, threshold=threshold, validation=validation, held_out=held_out
    )


def decide_by_loss(
    source: Source,
    policy: Policy,
    calibrator: Calibrator,
    *,
    threshold: float | None = None,
    validation: Source | None = None,
    held_out: bool = False,
) -> Ruling:
    """Where only cost matters, the break-even point stands unless another threshold is clearly cheaper."""
    costs = [CostColumns.checked(one) for one in (source, validation) if one]
    ranked = RankedByLoss(source, calibrator)
    earlier = RankedByLoss(validation, calibrator) if validation else None
    decision = decide(ranked, policy, threshold=threshold, validation=earlier, held_out=held_out)
    if decision.selection.basis == "optimum" and decision.selection.objective == "cost":
        even = 0.0 if "fp_cost" in costs[0].zeros else float(policy.cost.false_positive or 0)
        survey = (decision.validation or decision.evidence).survey
        both = gather(earlier or ranked, policy, [even, decision.threshold], survey=survey)
        if not is_clearly_cheaper(both, both.index(decision.threshold), both.index(even)):
            selection = Selection(decision.selection.origin, objective="cost")
            main = gather(ranked, policy, [even], survey=decision.evidence.survey) if earlier else both
            decision = judged(main, even, selection, both if earlier else None)
    return Ruling(ranked, earlier, decision, calibrator)


@dataclass(frozen=True)
class CostColumns(Summed):
    """A cost that is known only once the label is would hand the label to the rule."""

    rows: Floats  # negatives and positives
    zeros: dict[str, Floats]  # likewise, for each cost that is a column

    @staticmethod
    def of(batch: Batch) -> "CostColumns":
        cases, table = batch.cases, batch.table
        zeros: dict[str, Floats] = {}
        for role, cost in (("fp_cost", cases.fp_cost), ("fn_cost", cases.fn_cost)):
            if isinstance(cost, np.ndarray):
                zeros[role] = np.bincount(cases.positive[cost == 0], minlength=2).astype(np.float64)
                if zeros[role].any():  # blank costs were read as zeros
                    column = table.roles[role]
                    table.refuse(column, np.isnan(table.numbers(column)), "check.error.rule_blank_cost")
        positives = np.count_nonzero(cases.positive)
        return CostColumns(np.array([len(cases) - positives, positives], dtype=np.float64), zeros)

    @staticmethod
    def checked(source: Source) -> "CostColumns":
        costs = source.fold(CostColumns.of)
        if not costs.zeros:
            raise InputError("check.error.rule_needs_cost_column")
        for role, zeros in costs.zeros.items():
            negatives, positives = ratio(zeros, costs.rows)
            if abs(negatives - positives) > TELLING_ZEROS:
                column = source.origin.columns.get(role, role)
                raise InputError(
                    "check.error.rule_zero_cost", column=column, negatives=negatives, positives=positives
                )
        return costs
