"""`cutline sample`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import polars as pl

from cutline.api.command import command
from cutline.api.hints import ColumnLike, CostLike, DataLike, LimitsLike, PathLike, PolicyLike
from cutline.api.report import CheckReport, Report, is_report_name, open_result
from cutline.api.saved_rule import SavedRule
from cutline.errors import InputError
from cutline.evaluate.gate import binary_policy
from cutline.evaluate.plan.chance import POWER
from cutline.evaluate.plan.options import expected_values, given_numbers
from cutline.evaluate.sample.run import Order, draw
from cutline.io.arguments import checked_threshold, is_one_column, listed, patterns_of, reading_of
from cutline.io.candidates import load_scored
from cutline.io.headers import require_matches, selected
from cutline.io.roles import Reading, Roles
from cutline.io.sample_sheet import LABEL, WEIGHT
from cutline.io.table import Table
from cutline.io.unreported import listing_positives
from cutline.io.writing.label_sheet import write_label_sheet
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.direction import as_evaluated, mirrored, negated
from cutline.schema.rules import Rule
from cutline.schema.sample import SampleResult
from cutline.stats.costs import COSTS

SHEETS = (".csv", ".xlsx", ".parquet")
MOST_ROWS = 1_000_000  # about what a spreadsheet holds


class SampleReport(Report, SampleResult):
    """What `sample` drew, and what the labels can be expected to show."""

    def to_frame(self) -> pl.DataFrame:
        """The rows of the sheet. A saved report does not hold them."""
        if (rows := vars(self).get("_rows")) is None:
            raise InputError("sample.error.no_rows")
        return pl.DataFrame(rows)


@command
def sample(
    data: DataLike | None = None,
    score: ColumnLike | None = None,
    *,
    id: ColumnLike,
    size: int,
    threshold: float | None = None,
    lower_is_positive: bool = False,
    report: PathLike | CheckReport | dict[str, Any] | None = None,
    label: ColumnLike | None = None,
    labels: DataLike | None = None,
    positive: object = None,
    keep: Sequence[str] | str | None = None,
    seed: int = 0,
    expect: Sequence[str] | Mapping[str, float | str] | str | None = None,
    rate: float | str | None = None,
    power: float = POWER,
    policy: PolicyLike | None = None,
    require: LimitsLike | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_flagged_share: float | None = None,
    fp_cost: CostLike | None = None,
    fn_cost: CostLike | None = None,
    per_alert: CostLike | None = None,
    recovered: CostLike | None = None,
    beta: float | None = None,
    confidence: float | None = None,
    evidence: Literal["confidence", "observed"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    sql: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    missing: Sequence[str | float] | str | float | None = None,
    drop_missing: bool = False,
    no_header: bool = False,
    spark: str | None = None,
    output: Sequence[PathLike] | PathLike | None = None,
    lang: str | None = None,
) -> SampleReport:
    """Which rows should be labelled, so that few labels can judge the model?

    It draws a stratified random sample and gives each row its weight. The filled sheet goes into `check`,
    or into `monitor` as its `labels`.

    Parameters
    ----------
    data : path, data frame, dict of columns, list of rows or array-like
        Scored rows. A single array is taken as `score`.
    id : str or array-like
        The column that names each row. The sample depends on these names and on `seed`, not on their order.
    size : int
        The most rows to label. Rows that already have labels come on top.
    threshold : float, optional
        The threshold that the labels are to judge.
    report : path, CheckReport or dict, optional
        Take the score's column, the rule, the threshold and the policy from this report of `check`.
    label : str or array-like, optional
        A column with labels for some rows. Those are not asked for again, and stand only for themselves.
    labels : path, data frame or dict of columns, optional
        A file of such labels, a bare list of the positives' IDs, or the sheet of an earlier round to add to.
    keep : str or list of str, optional
        Further columns, or patterns, for the sheet.
    seed : int, default 0
        Another seed draws other rows.
    expect : dict, str or list of str, optional
        The model's true values to forecast with, as in ``{"recall": 0.88}``.
    rate : float or str, optional
        The share of positives to forecast with, as in ``0.005`` or ``"0.5%"``.
    power : float, default 0.8
        The chance of green to give the size for, from 0.5 to 0.99.
    output : path or list of paths, optional
        The sheet, as ``.csv``, ``.xlsx`` or ``.parquet``, and the report as ``.html``, ``.md`` or ``.json``.

    Returns
    -------
    SampleReport
        The `strata` and, with a policy, the `outlook`. `to_frame` gives the sheet.

    Examples
    --------
    >>> import numpy as np, cutline
    >>> p = np.random.default_rng(0).beta(0.2, 8, 20_000)
    >>> sheet = cutline.sample(p, id=np.arange(len(p)), threshold=0.2, size=500).to_frame()
    >>> sheet.columns, len(sheet), round(sheet["weight"].sum())
    (['id', 'score', 'weight', 'label'], 500, 20000)
    """
    options = dict(locals())
    if score is None and is_one_column(data):
        data, score = None, data
    reports = [path for path in listed(output) if is_report_name(path)]
    sheets = [path for path in listed(output) if path not in reports]
    _check_request(sheets, size, seed)
    numbers = given_numbers(options)
    chance, expected = numbers.pop("power", POWER), expected_values(expect) | numbers
    reading = reading_of(options | {"id": None if labels is None else id})
    label = LABEL if label is None and labels is not None else label
    roles = Roles(label, score, own={"id": id}, is_live=True, lower_is_positive=lower_is_positive)
    classes: dict[str, Any] = {}
    if report is None:
        if score is None or (fixed := checked_threshold(threshold)) is None:
            raise InputError("sample.error.no_decision")
        rule = Rule(negated(fixed, lower_is_positive))
    else:
        saved = _saved(report, options)
        rule, roles, reading = _as_saved(saved, roles, reading)
        classes = {"positive": saved.data.positive, "negative": saved.data.negative}
        options |= {"policy": policy or saved.policy}
        positive = saved.data.positive if positive is None else positive
    asked, wanted = binary_policy(options, "sample", "block"), patterns_of(options, "keep")
    source = load_scored(data, replace(roles, mentioned=wanted), listing_positives(reading, positive))
    require_matches(wanted, source.head.columns, source.head.name)
    shown = _further_columns(source.head, wanted)
    names = _names(source.head, shown)
    order = Order(int(size), int(seed), shown, asked, chance, expected, positive)
    drawn = draw(source, rule, order, flags_low=roles.lower_is_positive)
    rows = pl.DataFrame({name: drawn.sheet.rows[column] for column, name in names.items()})
    for path in sheets:
        write_label_sheet(path, rows, list(classes.values()))
    result = SampleResult(
        data=replace(source.origin, **classes),
        rows=sum(one.rows for one in drawn.strata),
        size=order.size,
        to_label=rows[LABEL].null_count(),
        labelled=rows[LABEL].count(),
        seed=order.seed,
        threshold=rule.threshold,
        block_threshold=None if report is None else as_evaluated(saved).block_threshold,
        rule=rule.name,
        strata=drawn.strata,
        columns=rows.columns,
        sheet=Path(sheets[0]).name if sheets else None,
        outlook=drawn.outlook,
        policy=asked,
    )
    answer = SampleReport.of(mirrored(result, roles.lower_is_positive))
    vars(answer)["_rows"] = rows
    for path in reports:
        answer.save(path)
    return answer


def _check_request(sheets: Sequence[PathLike], size: Any, seed: Any) -> None:
    for path in sheets:
        if Path(path).suffix.lower() not in SHEETS:
            raise InputError("sample.error.output", path=path)
    if not (isinstance(size, Integral) and 1 <= int(size) <= MOST_ROWS):
        raise InputError("sample.error.size", value=size, most=MOST_ROWS)
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**63):
        raise InputError("sample.error.seed", value=seed)


def _saved(report: PathLike | CheckReport | dict[str, Any], given: Mapping[str, Any]) -> CheckResult:
    saved = open_result(report)
    if not isinstance(saved, CheckResult) or saved.threshold is None:
        raise InputError("sample.error.not_a_check")
    if given["threshold"] is not None or (given["lower_is_positive"] and not saved.lower_is_positive):
        option = "lower-is-positive" if given["threshold"] is None else "threshold"
        raise InputError("review.error.two_thresholds", option=option)
    return saved


def _as_saved(saved: CheckResult, roles: Roles, reading: Reading) -> tuple[Rule, Roles, Reading]:
    """The score's column is the report's, unless another is named."""
    inputs: dict[str, Any] = dict(SavedRule.of(saved).inputs)
    inputs["score"] = inputs["score"] if roles.score is None else roles.score
    roles = replace(roles, **inputs, lower_is_positive=saved.lower_is_positive)
    return as_evaluated(saved).decision_rule, roles, reading.like(saved.data.formats)


def _further_columns(head: Table, wanted: Sequence[str]) -> list[str]:
    """Those that were asked for, and the costs that the rule reads."""
    chosen = selected(wanted, head.columns) | {head.roles.get(role) for role in COSTS}
    chosen -= {head.roles.get(role) for role in ("id", "score", "label", "weight")}
    return [name for name in head.columns if name in chosen]


def _names(head: Table, shown: Sequence[str]) -> dict[str, str]:
    """The sheet's name for each column of the drawn rows."""
    names = {role: head.unnamed.get(head.roles[role], head.roles[role]) for role in ("id", "score")}
    for role, name in names.items():
        if normalise(name) in (WEIGHT, LABEL):
            raise InputError("sample.error.reserved", name=name, role=role)
    names |= {"weight": WEIGHT, "label": LABEL}
    for place, name in enumerate(shown):
        while normalise(name) in map(normalise, names.values()):
            name += "_input"
        names[str(place)] = name
    return names
