"""`cutline monitor`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Literal, Unpack

import numpy as np

from cutline.api.command import command
from cutline.api.options import ReadingOptions, RoleOptions, SideColumnOptions
from cutline.api.report import Report, open_result
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.monitor.opening import open_live
from cutline.evaluate.monitor.run import evaluate_periods
from cutline.io.arguments import PathLike, Scores, groups_of
from cutline.io.policy import with_side_columns
from cutline.io.roles import Column, Data
from cutline.schema.decision import DecisionResult
from cutline.schema.monitor import MonitorResult
from cutline.stats.periods import DAY


class MonitorOptions(ReadingOptions, RoleOptions, SideColumnOptions, total=False):
    fp_cost: Column
    fn_cost: Column


@command
def monitor(
    report: PathLike | Report[Any] | dict[str, Any],
    data: Data = None,
    *,
    every: Literal["day", "week", "month"] | None = "week",
    label: Column = None,
    score: Scores = None,
    predicted: Column = None,
    query: Column = None,
    item: Column = None,
    relevance: Column = None,
    truth: Data = None,
    by: Sequence[str] | str | None = None,
    as_of: str | date | None = None,
    **options: Unpack[MonitorOptions],
) -> Report[MonitorResult]:
    """Does the shipped decision still hold?

    `report` is a report of `check`, `multiclass` or `rank`, its saved JSON,
    or a run folder of `train`. It supplies the rule, the
    threshold, the policy and the columns that are not named here. Labels may be missing, or come from the
    table `labels`, joined on the column `id`. The policy's label delay counts back from the day `as_of`,
    or from the last row.
    """
    saved, known_until = _decision(report), _end_of(as_of)
    saved = replace(saved, policy=with_side_columns(saved.policy, options))
    columns = {"label": label, "score": score, "predicted": predicted, "by": by}
    columns |= {"query": query, "item": item, "relevance": relevance, "truth": truth}
    live = open_live(saved, data, every or "week", {**options, **columns})
    return Report(with_repeats_told(evaluate_periods(saved, live, known_until, groups_of(by)[0])))


def _decision(report: Any) -> DecisionResult:
    if not isinstance(report, str | os.PathLike | Report | dict):
        raise InputError("monitor.error.report_first", kind=type(report).__name__)
    saved = open_result(report)
    if not isinstance(saved, DecisionResult):
        raise InputError("monitor.error.not_a_check", command=saved.command)
    return saved


def _end_of(day: str | date | None) -> np.datetime64 | None:
    if day is None:
        return None
    try:
        parsed = day if isinstance(day, date) else date.fromisoformat(day)
    except (TypeError, ValueError):
        raise InputError("monitor.error.as_of", value=day) from None
    return np.datetime64(parsed.isoformat()[:10]) + DAY
