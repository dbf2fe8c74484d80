"""Opens live data with the task, the rule and the columns of a saved decision."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from cutline.errors import InputError
from cutline.evaluate.monitor.maturity import with_unreported
from cutline.evaluate.monitor.periods import Live
from cutline.io.arguments import (
    Scores,
    groups_of,
    patterns_of,
    reading_of,
    score_columns,
    scores_by_class,
    with_binned,
)
from cutline.io.binary import load
from cutline.io.cells.zones import UTC
from cutline.io.classes import ClassOutput, load_classes
from cutline.io.dataset import TableDataset
from cutline.io.headers import describe, require_matches
from cutline.io.lists import ListColumns, load_queries
from cutline.io.live import ByPeriod
from cutline.io.multilabel import columns_of, load_labels
from cutline.io.opening import LABEL_ROLES, is_name
from cutline.io.policy import bins_of
from cutline.io.roles import Column, Data, Reading, Roles, Unreported
from cutline.io.sample_sheet import forgotten_weights
from cutline.io.table import Table
from cutline.io.unreported import end_of
from cutline.io.updating import from_day
from cutline.language.text import normalise
from cutline.schema.check import CheckResult
from cutline.schema.decision import DecisionResult
from cutline.schema.formats import Formats
from cutline.schema.multiclass import MulticlassResult
from cutline.schema.multilabel import MultilabelResult
from cutline.schema.rank import RankResult
from cutline.stats.costs import COSTS
from cutline.stats.labels import ClassNames, same_label
from cutline.stats.periods import Every
from cutline.tasks.abstaining import AbstainingTask
from cutline.tasks.binary import BinaryTask
from cutline.tasks.block import BlockTask
from cutline.tasks.multiclass import MulticlassTask
from cutline.tasks.multilabel import MultilabelTask
from cutline.tasks.ranking import RankingTask
from cutline.tasks.task import Task

Opened: TypeAlias = tuple[Task[Any, Any], TableDataset[Any]]


def open_live(saved: DecisionResult, data: Data, every: Every, given: Mapping[str, Any]) -> Live[Any, Any]:
    """Columns in `given` must be there, and so must those that the decision needs. The rest may be."""
    given = {name: value for name, value in given.items() if value is not None}
    opener, takes = next(one for kind, one in _OPENERS.items() if isinstance(saved, kind))
    for option in given.keys() & {name for _, own in _OPENERS.values() for name in own} - set(takes):
        raise InputError("monitor.error.other_task", option=option.replace("_", "-"), command=saved.command)
    reading = replace(reading_of(given).like(_formats(saved, given)), usual_encoding=saved.data.encoding)
    roles = _shared_roles(saved, given)
    try:
        task, table = opener(saved, data, roles, reading, given)
    except InputError as error:
        outputs = {
            saved.data.columns.get("score"),
            saved.data.columns.get("predicted"),
            *saved.data.scores.values(),
        }
        if (
            error.key == "data.column.unknown"
            and error.values["name"] in outputs
            and saved.command.startswith("train")
        ):
            raise InputError("monitor.error.unscored", **error.values) from None
        raise
    mentioned = (*roles.mentioned, *saved.policy.ignore, *saved.policy.reveal)
    if column := forgotten_weights(table.head, mentioned):
        if not saved.data.sheet:
            raise InputError("data.sheet.unweighted", source=describe(table.head.name), column=column)
        return open_live(saved, data, every, given | {"weight": column})
    head, profile = table.head, saved.explanation.profile if isinstance(saved, CheckResult) else None
    require_matches(
        roles.mentioned, [*dict.fromkeys([*head.columns, *(profile.columns if profile else ())])], head.name
    )
    lacking = {role: name for role, name in table.roles.optional.items() if role not in head.roles}
    for name in lacking.values():
        _refuse_lookalike(name, head)
    absent = sorted({name for role, name in lacking.items() if role.partition(" ")[0] not in LABEL_ROLES})
    rule = saved.decision_rule if isinstance(saved, CheckResult) else None
    if given.get("unreported") == "negative" and not table.roles.unreported:
        raise InputError("data.unreported.sample")
    unreported = table.roles.unreported if "label" in head.roles else None  # else nothing was reported at all
    lineage = saved.lineage if isinstance(saved, CheckResult) else None
    periods = (from_day(table, lineage.first_day) if lineage else table).map_cases(
        lambda rows: ByPeriod.of(
            task.best_case(with_unreported(task, rule.ranked(rows) if rule else rows, unreported)), every
        )
    )
    return Live(task, table, periods, every, absent)


def _shared_roles(saved: DecisionResult, given: Mapping[str, Any]) -> Roles:
    known, (groups, group_values) = saved.data.columns, groups_of(given.get("by"))
    optional = {role: known[role] for role in ("weight", "entity") if role in known and role not in given}
    if saved.data.sheet:  # live rows then have weights only if they turn out to be a sheet too
        optional.pop("weight", None)
    bins, labels = bins_of(given), saved.policy.labels
    groups = with_binned(groups, bins)
    for name in saved.policy.judged_columns:
        if normalise(name) in map(normalise, bins):
            raise InputError("groups.error.judged_bins", column=name)
    return Roles(
        label=None,
        lower_is_positive=given.get("lower_is_positive", False),
        time=_needed("time", known, given),
        weight=given.get("weight"),
        weights_are_counts=given.get("weights_are_counts")
        or (saved.weights_are_counts and "weight" in optional),
        entity=given.get("entity"),
        by=tuple(dict.fromkeys([*groups, *saved.policy.judged_columns])),
        by_values=group_values,
        bins=bins,
        optional=optional
        | {f"by {name}": name for name in saved.policy.judged_columns if name not in groups},
        is_live=True,
        unreported=Unreported(labels.delay_days, end_of(given.get("as_of")))
        if labels.unreported == "negative"
        else None,
        mentioned=patterns_of(given),
    )


def _needed(role: str, known: Mapping[str, str], given: Mapping[str, Any]) -> Column:
    if role not in given and role not in known:
        raise InputError(
            f"monitor.error.{'no_time' if role == 'time' else 'unnamed'}",
            role=role,
            option=role.replace("_", "-"),
        )
    return given.get(role, known.get(role))


def _with_labels(roles: Roles, saved: DecisionResult, reading: Reading, given: Mapping[str, Any]) -> Roles:
    """The data may have no labels yet, unless the user has named some."""
    usual = saved.data.columns.get("label", "label")
    if "label" in given or reading.labels:
        return replace(roles, label=given.get("label", usual))
    return replace(roles, optional={**roles.optional, "label": usual})


def _open_binary(
    saved: CheckResult, data: Data, roles: Roles, reading: Reading, given: Mapping[str, Any]
) -> Opened:
    rule, policy = saved.decision_rule, saved.policy
    scored, other = ("predicted", "score") if saved.threshold is None else ("score", "predicted")
    if other in given:
        raise InputError(f"monitor.error.not_{other}")
    priced = policy.cost.terms._asdict()
    known = {role: cost for role, cost in priced.items() if isinstance(cost, str)} | saved.data.columns
    for role in COSTS:
        if role in given and role not in known:
            raise InputError("monitor.error.fixed_cost", option=role.replace("_", "-"))
    own = {role: cost for role, cost in priced.items() if role not in known}
    own |= {
        role: _needed(role, known, given)
        for role in COSTS
        if role in known and (role in given or role in rule.roles)
    }
    own[scored] = _one_column(_needed(scored, known, given))
    optional = {role: known[role] for role in (*COSTS, "tier") if role in known and role not in own}
    roles = replace(roles, optional={**roles.optional, **optional}, **own)
    classes, positive = ClassNames(saved.data.positive, saved.data.negative), given.get("positive")
    if positive is not None and not same_label(positive, classes.positive):
        classes = ClassNames(str(positive), "")
    median = [saved.between_days.median] if saved.between_days else []  # where the scores' drift is watched
    task = BinaryTask(
        policy, rule.threshold, saved.threshold is not None, median, charted=False, reference=saved.score_bins
    )
    if rule.block_threshold is not None:
        task = BlockTask(**vars(task), block_threshold=rule.block_threshold)
    return task, load(data, _with_labels(roles, saved, reading, given), reading, known=classes)


def _open_classes(
    saved: MulticlassResult, data: Data, roles: Roles, reading: Reading, given: Mapping[str, Any]
) -> Opened:
    names, known = list(saved.classes), saved.data.columns
    scores = scores_by_class(given["score"], names) if "score" in given else saved.data.scores
    if not scores and (saved.singled_out or saved.abstention or saved.decided_by == "score"):
        _needed("score", {}, given)
    is_predicted = "predicted" in given or "predicted" in known or not scores
    output = ClassOutput(_needed("predicted", known, given) if is_predicted else None, scores)
    commonest = max(names, key=lambda name: saved.classes[name].counts.positives)
    positive, threshold = (
        saved.singled_out.name if saved.singled_out else saved.data.positive or None,
        saved.threshold,
    )
    task = MulticlassTask(
        saved.policy, bool(scores), positive, math.nan if threshold is None else threshold, commonest
    )
    if saved.abstain_below is not None:
        task = AbstainingTask(**vars(task), abstain_below=saved.abstain_below)
    return task, load_classes(data, _with_labels(roles, saved, reading, given), {"": output}, names, reading)


def _open_labels(
    saved: MultilabelResult, data: Data, roles: Roles, reading: Reading, given: Mapping[str, Any]
) -> Opened:
    usual: Any = {name: one.column or name for name, one in saved.labels.items()}
    known: Any = {"score": saved.data.scores} if saved.data.scores else {}
    label = columns_of(given["label"], "label") if "label" in given else usual
    scores = columns_of(_needed("score", known, given), "score")
    thresholds = tuple(math.inf if one.threshold is None else one.threshold for one in saved.labels.values())
    task = MultilabelTask(saved.policy, tuple(saved.labels), thresholds)
    return task, load_labels(data, roles, label, {"": scores}, reading, task.names)


def _open_ranking(
    saved: RankResult, data: Data, roles: Roles, reading: Reading, given: Mapping[str, Any]
) -> Opened:
    """The model that shipped is the one that the verdict was about."""
    *_, model = saved.models
    known = (saved.truth.columns if saved.truth else {}) | saved.data.columns
    if score := saved.data.scores.get(model, None if model in ("model", "challenger") else model):
        known["score"] = score
    truth, relevance = given.get("truth"), given.get("relevance", given.get("label"))
    item = given.get("item") if truth is None else _needed("item", known, given)
    optional = {"item": known["item"]} if item is None and "item" in known else {}
    if relevance is None and (truth is not None or reading.labels):
        relevance = known.get("relevance")
    elif relevance is None:
        optional["relevance"] = known.get("relevance", "relevance")
    columns = ListColumns(
        _needed("query", known, given),
        item,
        relevance,
        {model: _one_column(_needed("score", known, given))},
        truth,
    )
    task, roles = (
        RankingTask(saved.policy, saved.k, saved.metric),
        replace(roles, optional={**roles.optional, **optional}),
    )
    return task, load_queries(data, roles, columns, saved.gain, task.metrics, reading)[0]


# For each kind of saved report: how its live data is opened, and which options are its alone.
_OPENERS: dict[type, tuple[Callable[..., Opened], tuple[str, ...]]] = {
    CheckResult: (_open_binary, ("predicted", "positive", *COSTS)),
    MulticlassResult: (_open_classes, ("predicted",)),
    MultilabelResult: (_open_labels, ()),
    RankResult: (_open_ranking, ("query", "item", "relevance", "truth")),
}


def _one_column(given: Scores) -> Column:
    """The option can be repeated, for the scores of several classes."""
    if len(columns := score_columns(given)) != 1:
        raise InputError("monitor.error.several_scores", count=len(columns))
    return columns[0][1]


def _formats(saved: DecisionResult, columns: Mapping[str, Any]) -> Formats:
    """The checked data's formats, also for a role whose column now has another name."""
    known = saved.data.formats_under({role: str(name) for role, name in columns.items() if is_name(name)})
    # Times in UTC do not say where the business is, so live times that do keep their own zone.
    formats = {
        name: replace(one, time_zone=None) if one.time_zone == UTC else one
        for name, one in known.columns.items()
    }
    return Formats.of(formats, known.missing, known.edges)


def _refuse_lookalike(name: str, table: Table) -> None:
    """`Is Fraud` for `is_fraud` is refused with a hint, rather than taken for data without labels."""
    wanted, *others = (re.sub(r"[\W_]", "", normalise(one)) for one in (name, *table.columns))
    if wanted in others:
        table.resolve(name)
