"""How often each label is wrong, from the random part of a filled review sheet."""

import math
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from cutline.analysis.result import Finding
from cutline.analysis.review.result import LabelErrors, ReviewResult, SheetPart
from cutline.core.arrays import Bools, Floats
from cutline.core.errors import InputError
from cutline.core.estimate import Estimate
from cutline.core.policy import Policy
from cutline.core.spreads import ShareSpread
from cutline.core.total import Total
from cutline.data.headers import describe
from cutline.data.writing.review_sheet import Filled

Blank: TypeAlias = Literal["unchecked", "correct"]

NOISY = 0.01  # an error rate that is worth acting on, once shown


def label_errors(sheet: Filled, policy: Policy, blank: Blank | None = None) -> ReviewResult:
    """Rows that were listed for their score never enter a rate: they are wrong more often than others."""
    classes = {"positive": sheet.parts["random_positive"], "negative": sheet.parts["random_negative"]}
    random = classes["positive"] | classes["negative"]
    if blank == "correct":
        sheet = replace(sheet, confirmed=sheet.confirmed | sheet.blank, blank=np.zeros_like(sheet.blank))
    checked = sheet.confirmed | sheet.corrected
    reached = _reached(sheet, random, blank)
    weight = np.ones(len(random)) if sheet.weight is None else sheet.weight
    rates = {
        side: _rate(
            weight[rows & checked], weight[rows & sheet.corrected], weight[rows & reached & ~checked], policy
        )
        for side, rows in classes.items()
    }
    parts: dict[str, SheetPart] = {
        part: SheetPart(int(rows.sum()), None, int(checked[rows].sum()), int(sheet.corrected[rows].sum()))
        for part, rows in sheet.parts.items()
    }
    findings = [
        Finding("label_errors", "warning", {"label": getattr(sheet.origin, side), **vars(found.rate)}, side)
        for side, found in rates.items()
        if found.rate.low > NOISY
    ]
    if skipped := sum(found.skipped for found in rates.values()):
        findings.append(Finding("skipped_rows", "info", {"skipped": skipped}))
    return ReviewResult(
        data=sheet.origin,
        rows=len(random),
        parts=parts,
        label_errors=rates,
        findings=findings,
        policy=policy,
        weighted=sheet.weight is not None,
    )


def _reached(sheet: Filled, random: Bools, blank: Blank | None) -> Bools:
    """The stretch of the sample that the reviewer went through. Stopping early biases nothing."""
    source, drawn = describe(sheet.origin.name), sheet.items[random]
    answered = sheet.items[random & ~sheet.blank]
    if not len(answered):
        raise InputError("review.error.unfilled" if random.any() else "review.error.no_sample", source=source)
    if blank is None and sheet.blank[random].any() and not sheet.confirmed[random].any():
        raise InputError("review.error.blank", source=source)
    if missing := int(drawn.max() - drawn.min()) + 1 - len(drawn):
        raise InputError("review.error.rows_removed", source=source, count=missing)
    reached: Bools = sheet.items <= answered.max()
    return reached


def _rate(checked: Floats, wrong: Floats, skipped: Floats, policy: Policy) -> LabelErrors:
    """From the weights of each kind of row, at Kish's effective sample size.

    A skipped row may be a hard one, so it counts as right in the lower limit and as wrong in the upper.
    """
    if not len(checked):
        return LabelErrors(0, 0, len(skipped), Estimate(math.nan, reason="nothing_checked"))
    reached = np.concatenate((checked, skipped))
    scale = reached.sum() / (reached @ reached)

    def limits(hits: float) -> tuple[float, float]:
        totals = (Total.of_equal_terms(np.float64(max(n, 0) * scale)) for n in (hits, reached.sum() - hits))
        return ShareSpread(*totals).limits(policy.alpha / 2)

    low, high = limits(wrong.sum())[0], limits(wrong.sum() + skipped.sum())[1]
    rate = Estimate(float(wrong.sum() / checked.sum()), float(low), float(high))
    return LabelErrors(len(checked), len(wrong), len(skipped), rate)
