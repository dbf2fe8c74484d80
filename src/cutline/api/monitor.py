"""`cutline monitor`."""

import os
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
from cutline.evaluate.monitor.run import watch_over
from cutline.io.arguments import PathLike
from cutline.io.policy import with_side_columns
from cutline.io.roles import Column, Data
from cutline.schema.check import CheckResult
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
    score: Column = None,
    predicted: Column = None,
    as_of: str | date | None = None,
    **options: Unpack[MonitorOptions],
) -> Report[MonitorResult]:
    """Does the shipped decision still hold?

    `report` is a `check` report, its saved JSON, or a run folder of `train`. It supplies the rule, the
    threshold, the policy and the columns that are not named here. Labels may be missing, or come from the
    table `labels`, joined on the column `id`. The policy's label delay counts back from the day `as_of`,
    or from the last row.
    """
    saved, known_until = _decision(report), _end_of(as_of)
    saved = replace(saved, policy=with_side_columns(saved.policy, options))
    columns = {"label": label, "score": score, "predicted": predicted}
    opened = open_live(saved, data, every or "week", {**options, **columns})
    return Report(with_repeats_told(watch_over(saved, opened.live, known_until, opened.absent)))


def _decision(report: Any) -> CheckResult:
    if not isinstance(report, str | os.PathLike | Report | dict):
        raise InputError("monitor.error.report_first", kind=type(report).__name__)
    saved = open_result(report)
    if saved.command in ("multiclass", "train_classes"):
        raise InputError("monitor.error.many_classes")
    if not isinstance(saved, CheckResult):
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
