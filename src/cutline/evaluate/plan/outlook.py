"""What to expect of each requirement: from the user's values alone, or from a saved report."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cutline.errors import InputError
from cutline.evaluate.plan.chance import Forecast, Simulated, is_counted, overall_requirements, points_of
from cutline.evaluate.plan.expected import Population
from cutline.evaluate.plan.pilot import cells_of, forecast_of, from_limits
from cutline.schema.check import CheckResult
from cutline.schema.policy import Limits, Policy
from cutline.schema.result import Judgement, Pilot
from cutline.stats.arrays import ratio
from cutline.stats.counts import Counts, Total
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import ConfidenceDistribution, Estimate
from cutline.stats.metrics import METRICS, Metric, find_metric
from cutline.tasks.requirements import Quantity, Requirement, depends_on_size

UNIT = 100  # the positives at a growth of 1, where no report gives a size
BEATS_CHANCE = Requirement("roc_auc", METRICS["roc_auc"], Limits(0.5, 0.5), implied_by="chance")
FREE_OF_RATE = ("roc_auc", "gini", "ks", "partial_auc")
OF_DATA = ("require_each", "parity", "tiers", "stress", "block")  # sections that only data can speak of


@dataclass(frozen=True)
class Assumptions:
    expected: Mapping[str, float]
    rate: float | None = None
    rows_per_day: float | None = None
    design_effect: float | None = None


@dataclass(frozen=True)
class Expectations:
    forecasts: list[Forecast]
    positives: int  # at a growth of 1, before weights, as are the rows
    rows: float
    population: Population


def from_expectations(policy: Policy, given: Assumptions) -> Expectations:
    for section in (one for one in policy.sections if one in OF_DATA):
        raise InputError("plan.error.section_needs_report", section=section)
    needs, effect = _requirements(policy), given.design_effect or 1.0
    if given.rate is None:
        raise InputError("plan.error.no_rate")
    population = Population(UNIT, UNIT / given.rate - UNIT, given.rows_per_day, policy, fpr=given.rate)
    for name in (*(need.name for need in needs), *given.expected):
        _require_countable(name, population, or_ranked=True)
    counted = {name: value for name, value in given.expected.items() if is_counted(METRICS[name], policy)}
    population = population.showing(counted) if counted else population
    is_settled = population.dimensions(list(counted)) == 2
    forecasts: list[Forecast] = []
    for need in needs:
        if is_counted(need.metric, policy):
            # One value settles only a share of one class or of all rows, whose test needs nothing else.
            is_told = population.dimensions([*counted, need.name]) == population.dimensions(list(counted))
            if not (is_settled or (is_told and need.metric.best_at != "between")):
                wanted = [name for name in ("recall", "precision") if name not in counted]
                wanted = wanted if need.metric.best_at == "between" and not counted else wanted[:1]
                wanted = [need.name] if need.metric.best_at != "between" else wanted
                raise InputError("plan.error.no_expectation", name=need.name, wanted=wanted)
            cells = population.counts.map(Total.of_equal_terms)
            forecasts.append(Simulated(need, cells, population.days, DesignEffect(effect)))
            continue
        alike = ("roc_auc", "gini") if need.name in ("roc_auc", "gini") else (need.name,)
        if told := next((one for one in alike if one in given.expected), None):
            separation = population.separation_for(told, given.expected[told])
            forecasts.append(population.projected(need, separation, effect))
        elif not need.implied_by:
            raise InputError("plan.error.no_expectation", name=need.name, wanted=[need.name])
        elif is_settled:
            forecasts.append(population.projected(need, population.separation, effect))
    return Expectations(forecasts, UNIT, UNIT / given.rate, population)


def _requirements(policy: Policy) -> list[Requirement[Metric]]:
    """Those on all the rows."""
    needs = overall_requirements(policy)
    if not (needs or policy.judged_columns or policy.block):
        raise InputError("plan.error.no_policy")
    return [*needs, BEATS_CHANCE]


def _require_countable(name: str, population: Population, *, or_ranked: bool = False) -> None:
    metric = METRICS[name]
    if metric.needs == "time" and not population.rows_per_day:
        raise InputError("plan.error.no_volume", name=name)
    if depends_on_size(Quantity(name, metric)):
        raise InputError("plan.error.fixed_top", name=name)
    if not (is_counted(metric, population.policy) or (or_ranked and metric.needs == "scores")):
        raise InputError(
            "plan.error.column_costs" if name == "savings" else "plan.error.needs_report", name=name
        )


def from_report(report: CheckResult, policy: Policy, given: Assumptions) -> Expectations:
    """The report's values stand, but for those that `given` changes."""
    for section in OF_DATA:
        if section in {*policy.sections, *report.policy.sections} and (
            getattr(policy, section) != getattr(report.policy, section) or policy.bins != report.policy.bins
        ):
            raise InputError("plan.error.other_section", section=section)
    seen = _Seen(report, policy, given)
    stored = {
        (one.metric, one.higher_is_better, one.implied_by): one
        for one in report.requirements
        if not one.scope
    }
    forecasts = [
        seen.overall(need, stored.get((need.name, need.metric.higher_is_better, need.implied_by)))
        for need in _requirements(policy)
    ]
    forecasts += [seen.as_judged(one) for one in report.requirements if one.scope]
    found = [one for one in forecasts if one]
    for name in (
        given.expected.keys() - seen.counted.keys() - {one.need.name for one in found if not one.need.scope}
    ):
        raise InputError("plan.error.unused", name=name)
    growth = ratio(seen.population.negatives, report.counts.negatives)
    rows = report.counted_positives + (report.counted_rows - report.counted_positives) * float(growth)
    return Expectations(found, report.counted_positives, rows, seen.population)


class _Seen:
    """A report's figures, as forecasts."""

    def __init__(self, report: CheckResult, policy: Policy, given: Assumptions) -> None:
        self.report, self.policy, self.given = report, policy, given
        counts = report.counts
        pilots = (one.pilot for one in report.requirements if one.pilot and one.pilot.sums and not one.scope)
        pilot = None if policy.block else next(pilots, None)
        self.cells = (
            cells_of(pilot)
            if pilot
            else counts.map(
                lambda cell: Total.of_equal_terms(cell, counts.positives / report.counted_positives)
            )
        )
        days = report.mean_days or report.days
        self.population = Population(
            counts.positives,
            counts.positives * (1 / given.rate - 1) if given.rate else counts.negatives,
            given.rows_per_day or (days and counts.total / days),
            policy,
            counts.tp / counts.positives,
            counts.fp / counts.negatives,
        )
        self.counted = {
            name: value
            for name, value in given.expected.items()
            if is_counted(METRICS[name], policy) and not policy.block
        }
        if self.counted:
            self._expect()

    def _expect(self) -> None:
        """One expected value leaves the report's recall as it is or, if it is of recall, the false alarms."""
        population, expected = self.population, dict(self.counted)
        for name in expected:
            _require_countable(name, population)
        for name in ("recall", "fpr"):
            if population.dimensions([*expected, name]) > population.dimensions(list(expected)):
                expected[name] = population.value(name)
        self.population = population.showing(expected)

    def overall(self, need: Requirement[Metric], stored: Judgement | None) -> Forecast | None:
        """`None` for what plays no part."""
        given, policy, report = self.given, self.policy, self.report
        is_changed = bool(self.counted or given.rate or given.rows_per_day)
        if is_counted(need.metric, policy) and not policy.block:
            if stored and stored.pilot and stored.pilot.sums and not is_changed:
                return self.as_judged(replace(stored, green=need.limits.green))
            _require_countable(need.name, self.population)
            pairs = zip(self.population.counts, self.cells, strict=True)
            cells = Counts(*(_resized(cell, count) for count, cell in pairs))
            level = stored and stored.pilot and self._level(stored.pilot.level)
            days = self.population.days
            dates = days / report.days_per_date if days and report.days else None
            return Simulated(need, cells, days, self._effect(need, stored), level or None, dates)
        if need.metric.needs == "costs" and policy.cost.terms != report.policy.cost.terms:
            raise InputError("plan.error.other_section", section="cost")
        if stored:
            return self.as_judged(replace(stored, green=need.limits.green))
        estimate = report.metrics.get(re.sub("^(min|max)_", "", need.name))
        if not (estimate and math.isfinite(estimate.value)):
            if need.implied_by == "chance":  # hard predictions that were checked with no policy
                return None
            raise InputError("plan.error.not_in_report", name=need.name)
        if depends_on_size(need):
            raise InputError("plan.error.fixed_top", name=need.name)
        return replace(self._projected(need, estimate, report.policy.alpha / 2), level=None)

    def as_judged(self, stored: Judgement) -> Forecast | None:
        pilot = stored.pilot
        if not any(one.pilot for one in self.report.requirements) and math.isfinite(stored.value):
            pilot = Pilot(self.report.counted_positives, self.report.policy.alpha)  # early reports have none
        if pilot is None:
            if stored.status == "met":
                return None
            metric = find_metric(stored.metric)
            is_top = metric and depends_on_size(Quantity(stored.metric, metric))
            reason = "fixed_top" if is_top and math.isfinite(stored.value) else "unseen"
            raise InputError(f"plan.error.{reason}", name=stored.metric)
        found, given = forecast_of(stored, pilot), self.given
        is_moved = given.rate or (not stored.scope and stored.metric in given.expected)
        if is_moved or not isinstance(found, Simulated):
            found = self._projected(found.need, Estimate(stored.value, stored.low, stored.high), pilot.level)
        else:
            effect = DesignEffect(given.design_effect) if given.design_effect else found.effect
            found = replace(found, effect=effect)
        if given.rows_per_day and METRICS.get(stored.metric, METRICS["recall"]).needs == "time":
            raise InputError("plan.error.cannot_move", name=stored.metric, option="rows-per-day")
        return replace(found, level=self._level(pilot.level))

    def _projected(self, need: Requirement[Any], seen: Estimate, tail: float) -> Forecast:
        if self.given.rate and need.name.partition("@")[0] not in (*FREE_OF_RATE, "recall"):
            raise InputError("plan.error.cannot_move", name=need.name, option="rate")
        shift = 0 if need.scope else self.given.expected.get(need.name, seen.value) - seen.value
        found = from_limits(need, Estimate(seen.value + shift, seen.low + shift, seen.high + shift), tail)
        if need.implied_by != "chance" or need.scope:
            return found
        # On a handful of positives the limits are wider than the square root says, so the test is run too.
        separation = self.population.separation_for("roc_auc", min(max(found.expected, 0.01), 0.9999))
        few = self.population.projected(
            BEATS_CHANCE, separation, self.population.positives / self.report.counted_positives
        )

        def distribution(growth: float) -> ConfidenceDistribution:
            smaller = [few.distribution(growth)] if growth < 1 else []
            return max([found.distribution(growth), *smaller], key=need.p_missed)

        return replace(found, distribution=distribution)

    def _level(self, level: float) -> float:
        return level * (self.policy.alpha / self.report.policy.alpha)

    def _effect(self, need: Requirement[Metric], stored: Judgement | None) -> DesignEffect:
        """Where the report did not judge the metric, it is read off the width of the interval."""
        if self.given.design_effect:
            return DesignEffect(self.given.design_effect)
        if stored and stored.pilot and stored.pilot.sums:
            return DesignEffect(stored.pilot.design_effect, stored.pilot.freedom or math.inf)
        report = self.report
        seen = report.metrics.get(need.name)
        name = need.name if seen and need.metric.needs is None and math.isfinite(seen.low) else "recall"
        seen, at = report.metrics[name], points_of(self.cells, None, report.policy)
        own = Estimate.within(
            seen.value, METRICS[name].independent(at), report.policy.confidence, METRICS[name].range
        )
        return DesignEffect(round(float(ratio(seen.high - seen.low, own.high - own.low)) ** 2, 3))


def _resized(cell: Total, count: float) -> Total:
    """Of rows that weigh as its own do."""
    return Total(count, count * (cell.squares / cell.sum if cell.sum else cell.largest), cell.largest)
