"""`cutline multilabel`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from cutline.api.command import command, typed_signature
from cutline.api.hints import (
    BinsLike,
    ColumnLike,
    ColumnsLike,
    DataLike,
    LimitsLike,
    PathLike,
    PolicyLike,
    SupportsArray,
)
from cutline.api.report import Report
from cutline.diagnose.findings import with_repeats_told
from cutline.errors import InputError
from cutline.evaluate.compare.run import MOST_MODELS
from cutline.evaluate.gate import conclude, refuse_unjudged
from cutline.evaluate.multilabel import compare_labels, evaluate_labels
from cutline.io.arguments import (
    checked_threshold,
    declared_classes,
    listed,
    named_models,
    reading_of,
    roles_of,
)
from cutline.io.dataset import TableDataset
from cutline.io.formats.files import Pipe
from cutline.io.formats.frames import NamedFrame
from cutline.io.multilabel import Columns, columns_of, load_earlier, load_labels, reader_of
from cutline.io.policy import policy_of, with_margins
from cutline.language.numbers import parse_number
from cutline.schema.compare import CompareResult
from cutline.schema.formats import TimeUnit
from cutline.schema.multilabel import MultilabelResult
from cutline.schema.policy import Policy
from cutline.stats.multilabel import LabelCases
from cutline.tasks.multilabel import MultilabelTask

COMPARING = ("metric", "margin", "ignore", "reveal")  # the options that `compare` adds


class MultilabelReport(Report, MultilabelResult):
    """What `multilabel` found."""


@command
def multilabel(
    data: DataLike | None = None,
    score: ColumnsLike | None = None,
    *,
    label: ColumnsLike | None = None,
    classes: Sequence[Any] | SupportsArray | None = None,
    weight: ColumnLike | None = None,
    weights_are_counts: bool = False,
    time: ColumnLike | None = None,
    entity: ColumnLike | None = None,
    by: ColumnsLike | None = None,
    bins: BinsLike | None = None,
    threshold: Sequence[str | float] | Mapping[Any, float] | SupportsArray | float | None = None,
    validation: DataLike | None = None,
    policy: PolicyLike | None = None,
    require: LimitsLike | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_alerts_per_day: float | None = None,
    max_flagged_share: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    per_alert: float | None = None,
    recovered: float | None = None,
    optimize: str | None = None,
    beta: float | None = None,
    confidence: float | None = None,
    evidence: Literal["confidence", "observed"] | None = None,
    approved_by: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    sql: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    time_zone: str | None = None,
    time_unit: TimeUnit | None = None,
    missing: Sequence[str | float] | str | float | None = None,
    drop_missing: bool = False,
    no_header: bool = False,
    spark: str | None = None,
    output: Sequence[PathLike] | PathLike | None = None,
    lang: str | None = None,
) -> MultilabelReport:
    """Where do I cut each label's scores, which labels are weak, and may the whole model ship?

    Call it as ``multilabel(data, label="y_*", score="p_*")``, or with two matrices, data frames or dicts as
    ``multilabel(Y, P)``.

    Parameters
    ----------
    data : path, data frame, dict of columns, list of rows or matrix
        As for `check`. Without `label` it is taken as the labels.
    label : pattern, list of str, dict of arrays, data frame or matrix, optional
        A column of 1 and 0, or yes and no, for each label. A label is named by what ``*`` stands for.
    score : pattern, list of str, dict of arrays, data frame or matrix
        A column for each label, matched by name. The columns of a bare matrix go by position.
    classes : list, optional
        The labels' names, in the order of a matrix's columns.
    threshold : float, dict, list of float or list of str, optional
        One for all labels, one for each in order, or some by name, as in ``{"spam": 0.3}`` or
        ``["spam=0.3"]``. The other labels' are picked.
    validation : path, data frame, dict of columns or tuple, optional
        Rows on which to pick the thresholds, or a pair of labels and scores.
    min_recall : float, optional
        The least share to find of every label.
    min_precision : float, optional
        The least precision of every label.
    max_alerts_per_day : float, optional
        The most rows a day that may have any flag. Needs `time`.
    max_flagged_share : float, optional
        The largest share of rows that may have any flag.
    fp_cost : float, optional
        What a false alarm of any label costs.
    fn_cost : float, optional
        What a miss of any label costs.
    per_alert : float, default 0
        What is paid for every flag of any label, true or false.
    recovered : float, default 1
        The share of the loss that catching a label saves.

    Returns
    -------
    MultilabelReport
        The joint verdict, the means and the review load in `metrics`, and each of the `labels`.

    Examples
    --------
    >>> import cutline
    >>> truths = {"spam": [1, 0, 1, 0], "rude": [1, 1, 0, 0]}
    >>> scores = {"spam": [0.9, 0.2, 0.4, 0.1], "rude": [0.8, 0.7, 0.6, 0.1]}
    >>> cutline.multilabel(truths, scores, threshold=0.5).labels["rude"].counts
    Counts(tp=2, fp=1, fn=0, tn=1)
    """
    options = dict(locals())
    if label is None:
        if isinstance(data, str | os.PathLike | NamedFrame | Pipe) or isinstance(score, str):
            raise InputError("multilabel.error.no_columns", option="label")
        data, label = None, data
    if label is score is not None:
        raise InputError("data.column.two_roles", name="label", one="label", other="score")
    policy = policy_of(options)
    refuse_unjudged(policy, "multilabel", *MultilabelTask.sections)
    task, main, earlier = _opened(options, policy, data, label, {"": columns_of(score, "score")})
    result = evaluate_labels(task, main, _thresholds(threshold, task), earlier)
    return MultilabelReport.of(conclude(with_repeats_told(result), approved_by))


def compare_multilabel(options: Mapping[str, Any]) -> CompareResult:
    """From the options of `compare`. A threshold is for all models, or there is one for each."""
    taken = (*typed_signature(multilabel).parameters, *COMPARING)
    for option, value in options.items():
        if option not in taken and value is not None and value is not False:
            raise InputError("multilabel.error.other_task", option=option.replace("_", "-"))
    policy = with_margins(policy_of(options), options["margin"])
    refuse_unjudged(policy, "compare", *MultilabelTask.sections, "margin")
    models = {name: columns_of(one, "score") for name, one in named_models(options["score"]).items()}
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError("compare.error.models", count=len(models), most=MOST_MODELS)
    given = listed(options["threshold"]) or [None]
    if len(given) not in (1, len(models)):
        raise InputError("compare.error.thresholds", given=len(given), models=len(models))
    task, main, earlier = _opened(options, policy, options["data"], options["label"], models)
    each = zip(models, given * (len(models) // len(given)), strict=True)
    thresholds = {model: _thresholds(one, task) for model, one in each}
    return compare_labels(task, main, thresholds, earlier, options["metric"])


def _opened(
    options: Mapping[str, Any], policy: Policy, data: Any, label: Any, models: Mapping[str, Columns]
) -> tuple[MultilabelTask, TableDataset[LabelCases], TableDataset[LabelCases] | None]:
    """The task, the main rows and any validation rows."""
    roles, reading = roles_of(options, policy, options["by"], label=None), reading_of(options)
    names, earlier = declared_classes(options["classes"]), None
    main = load_labels(data, roles, columns_of(label, "label"), models, reading, names)
    if options["validation"] is not None:
        earlier = load_earlier(options["validation"], main, replace(roles, by=policy.judged_columns), reading)
    return MultilabelTask(policy, reader_of(main).names), main, earlier


def _thresholds(threshold: Any, task: MultilabelTask) -> dict[int, float]:
    """A number without a name is for all the labels that have none of their own."""
    pairs = (
        list(threshold.items()) if isinstance(threshold, Mapping) else list(map(_named, listed(threshold)))
    )
    plain, found = [checked_threshold(one) for name, one in pairs if name is None], {}
    if len(plain) > 1 and not len(plain) == len(pairs) == len(task.names):
        raise InputError("multilabel.error.thresholds", given=len(plain), labels=len(task.names))
    for name, one in pairs:
        if name is not None and (place := task.labels.place(name)) in found:
            raise InputError("record.twice", source="threshold", key=name)
        if name is not None:
            found[place] = checked_threshold(one)
    every = dict(enumerate(plain if len(plain) > 1 else plain * len(task.names))) | found
    return {place: one for place, one in every.items() if one is not None}


def _named(written: Any) -> tuple[str | None, Any]:
    if not isinstance(written, str):
        return None, written
    name, _, number = written.rpartition("=")
    try:
        return name or None, parse_number(number)
    except ValueError:
        raise InputError("multilabel.error.bad_threshold", text=written) from None
