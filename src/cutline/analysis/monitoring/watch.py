"""Holds each requirement of the saved policy to the live periods."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, TypeAlias, get_args

import numpy as np

from cutline.analysis.binary.demands import KNOWN, is_available
from cutline.analysis.binary.result import CheckResult
from cutline.analysis.monitoring.ledger import Account, Ledger, present
from cutline.analysis.monitoring.pooling import CountPool, MeanPool, recurrence
from cutline.analysis.monitoring.result import Lapse, Maturity, Standing, State
from cutline.analysis.monitoring.sequential import RED_SHARE, Pool, Schedule, alarms, lapses
from cutline.analysis.requirements import Requirement, named_metric, parse_requirements
from cutline.core.estimate import Estimate
from cutline.core.groups import SomeEntities, scoped
from cutline.core.metrics import METRICS, Metric, find_metric
from cutline.core.policy import Lines
from cutline.core.tally import Tally

Group: TypeAlias = tuple[tuple[str, str | None], ...]  # keys of a tally's groups; none for all rows

LABEL_FREE = ("alerts_per_day", "flagged_share")
CHANCE_SHARE = 0.02  # of a stated requirement's error rate: scores that are upside down are hard to miss


def maturities_for(name: str) -> tuple[Maturity, ...]:
    """The periods in which a metric can be told."""
    if name in LABEL_FREE:
        return get_args(Maturity)
    return ("mature", "gaps", "alerts_only") if name == "precision" else ("mature", "gaps")


def is_settled(name: str, maturity: Maturity) -> bool:
    """Whether labels that are still missing could not change it much."""
    return maturity in maturities_for(name) and (maturity != "gaps" or name in (*LABEL_FREE, "precision"))


def depends_on_size(name: str) -> bool:
    """The top 100 of a day are not the top 100 of the data that the line was drawn for."""
    return "@" in name and not name.endswith("%")


def held_line(lines: Lines, saved: CheckResult) -> float:
    return lines.red if saved.approved_by and lines.red is not None else lines.green


@dataclass(frozen=True)
class _Watch:
    need: Requirement
    metric: Metric
    share: float = 1.0
    group: Group = ()


def standings_of(saved: CheckResult, ledger: Ledger, schedule: Schedule) -> list[Standing]:
    """The broken ones come first."""
    watches = list(_watches(saved, ledger))
    alpha = RED_SHARE * saved.policy.alpha / (sum(one.share for one in watches) or 1)
    found = [_standing(one, saved, ledger, schedule, alpha * one.share) for one in watches]
    return sorted(found, key=lambda one: (one.state != "broken", bool(one.scope)))


def _watches(saved: CheckResult, ledger: Ledger) -> Iterator[_Watch]:
    def stated(table: Mapping[str, Lines]) -> list[_Watch]:
        needs = parse_requirements(table, find_metric, KNOWN)
        return [_Watch(need, named_metric(need.name, find_metric, KNOWN)) for need in needs]

    policy = saved.policy
    yield from stated(policy.require)
    for column, table in policy.require_each.items():
        groups = _groups(ledger, column) or {((column, None),): {"kind": "any", "column": column}}
        for one in stated(table):
            for group, scope in groups.items():
                yield _Watch(replace(one.need, scope=[scope]), one.metric, 1 / len(groups), group)
    if policy.cost.given:
        yield _Watch(Requirement("savings", METRICS["savings"], Lines(0), [], "costs"), METRICS["savings"])
    if policy.require or policy.require_each or policy.cost.given:
        auc = METRICS["roc_auc"]
        yield _Watch(Requirement("roc_auc", auc, Lines(0.5), [], "chance"), auc, CHANCE_SHARE)


def _groups(ledger: Ledger, column: str) -> dict[Group, dict[str, Any]]:
    """Each value of a column with its scope. Rare values are pooled, so that a report names no individual."""
    rows: Counter[str | None] = Counter()
    entities: dict[str | None, SomeEntities] = {}
    for account in ledger.accounts.values():
        for (name, value), part in account.best_case.tally.groups.items():
            if name == column:
                rows[value] += part.rows
                if part.entities:
                    entities[value] = entities.get(value, part.entities) + part.entities
    parts: list[tuple[str | None, Group]] = [(value, ((column, value),)) for value in rows]
    groups = scoped(column, parts, lambda keys: rows[keys[0][1]], add, lambda keys: entities.get(keys[0][1]))
    return {keys: scope for scope, keys in groups}


def _standing(
    watch: _Watch, saved: CheckResult, ledger: Ledger, schedule: Schedule, alpha: float
) -> Standing:
    need, metric = watch.need, watch.metric
    line = held_line(need.lines, saved)
    blank = Standing(
        *(need.name, "no_cases", line, "green" if line == need.lines.green else "red"),
        *(metric.higher_is_better, metric.spelling, need.scope, need.implied_by),
    )
    accounts = [one for one in ledger.accounts.values() if one.maturity in maturities_for(need.name)]
    if obstacle := _obstacle(watch, ledger, accounts):
        return replace(blank, state=obstacle)
    watch = replace(watch, need=replace(need, lines=Lines(line, need.lines.red)))
    settled = [one for one in accounts if is_settled(need.name, one.maturity)]
    sure = _follow(blank, watch, _parts(watch, settled), saved, ledger, schedule, alpha)
    if len(settled) == len(accounts):
        return sure
    # Periods with gaps count at their best: so they can raise an alarm, but must not end one.
    hopeful = _follow(blank, watch, _parts(watch, accounts), saved, ledger, schedule, alpha)
    if sure.state != "broken" and hopeful.state == "broken":
        now = hopeful
    else:
        now = replace(hopeful, state="unsettled") if sure.state == "no_cases" != hopeful.state else sure
    return replace(now, red_periods=sorted({*sure.red_periods, *hopeful.red_periods}))


def _obstacle(watch: _Watch, ledger: Ledger, accounts: list[Account]) -> State | None:
    if depends_on_size(watch.need.name):
        return "depends_on_size"
    evidence = next(iter(ledger.accounts.values())).best_case
    if not is_available(watch.metric, evidence) or any(one["kind"] == "any" for one in watch.need.scope):
        return "no_column"
    return None if accounts else "no_labels"


def _parts(watch: _Watch, accounts: list[Account]) -> list[tuple[Account, Tally]]:
    """Each period that has something to say, with the tally of the rows in question."""
    parts = []
    for account in accounts:
        whole = account.best_case.tally
        tallies = (
            [whole.groups[key] for key in watch.group if key in whole.groups] if watch.group else [whole]
        )
        if not tallies:
            continue
        tally = reduce(add, tallies)
        positives, negatives = tally.positive.weight.sums[-1], tally.negative.weight.sums[-1]
        if {"scores": positives and negatives, "tiers": positives}.get(watch.metric.needs or "", True):
            parts.append((account, tally))
    return parts


def _follow(
    blank: Standing,
    watch: _Watch,
    parts: list[tuple[Account, Tally]],
    saved: CheckResult,
    ledger: Ledger,
    schedule: Schedule,
    alpha: float,
) -> Standing:
    if not parts:
        return blank
    pool: Pool
    if watch.metric.needs == "scores":
        pool = MeanPool(watch.metric, parts, recurrence(ledger))
    else:
        sizes = np.array([one.overall.counts.total for one, _ in parts]) / saved.counts.total
        pool = CountPool(watch.metric, parts, recurrence(ledger), sizes)
    starts, states = [one.start for one, _ in parts], list(alarms(watch.need, pool, schedule, alpha))
    alarm = states[-1]
    calm_from = max((look + 1 for look, state in enumerate(states) if state), default=0)
    first = alarm.start if alarm else max(len(parts) - schedule.recent, calm_from)
    value, spread = pool.over(first, len(parts))
    red_periods = [start for start, state in zip(starts, states, strict=True) if state]
    lapsed, red = {}, watch.need.lines.red
    if red is not None:
        held = replace(watch.need, lines=Lines(blank.line))
        found = lapses(held, red, pool, schedule, saved.policy.alpha * watch.share)
        lapsed = {starts[place]: Lapse(starts[place], seen, red) for place, seen in found.items()}
    if not (alarm or math.isfinite(value)):
        return replace(blank, judged=len(parts), red_periods=red_periods)
    return replace(
        blank,
        state="broken" if alarm else "holds",
        recent=Estimate.within(value, spread, saved.policy.confidence, watch.metric.range),
        first=starts[first],
        last=starts[-1],
        pooled=len(parts) - first,
        is_short=not watch.need.reaches(value, blank.line),
        judged=len(parts),
        since=starts[alarm.raised] if alarm else None,
        red_periods=red_periods,
        lapse=next(filter(None, map(lapsed.get, present([one for one, _ in parts]))), None),
        lapsed_periods=list(lapsed),
    )
