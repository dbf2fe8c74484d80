"""A judged sample as the pilot study of a larger one, and the advice that a yellow takes from it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cutline.evaluate.plan.chance import Forecast, Projected, Simulated, is_counted, size_needed
from cutline.schema.policy import Limits, Policy
from cutline.schema.result import Judgement, Pilot
from cutline.stats import special
from cutline.stats.counts import Counts, Total
from cutline.stats.design import DesignEffect
from cutline.stats.distributions import Estimate, SplitNormal
from cutline.stats.metrics import METRICS
from cutline.tasks.measurement import AtPoints
from cutline.tasks.requirements import PlainTraits, Quantity, Requirement, depends_on_size


def with_cells(pilot: Pilot, name: str, measured: Any, policy: Policy) -> Pilot | None:
    """Adds what drawing larger samples takes. `None` for a figure that more rows would make another one."""
    if depends_on_size(Quantity(name, measured.metric)):
        return None
    metric = METRICS.get(name)
    if not (isinstance(measured, AtPoints) and measured.metric is metric and is_counted(metric, policy)):
        return pilot
    at, effect = measured.at, measured.metric.design_effect(measured.at)
    return replace(
        pilot,
        sums=[float(cell.sum) for cell in at.cells],
        squares=[float(cell.squares) for cell in at.cells],
        largest=[float(cell.largest) for cell in at.cells],
        days=at.days and float(at.days),
        dates=len(at.design.calendar) if at.design and at.design.calendar else None,
        design_effect=float(effect.factor),
        freedom=float(effect.freedom) if effect.factor > 1 and math.isfinite(effect.freedom) else None,
    )


def cells_of(pilot: Pilot) -> Counts:
    return Counts(*map(Total, pilot.sums, pilot.squares, pilot.largest))


def forecast_of(judgement: Judgement, pilot: Pilot) -> Forecast:
    """That the values seen are the true ones, and that further rows are sampled as these were."""
    traits = PlainTraits(judgement.higher_is_better, number_format=judgement.spelling)
    need: Requirement[Any] = Requirement(
        judgement.metric,
        METRICS[judgement.metric] if pilot.sums else traits,
        Limits(judgement.green, judgement.red),
        judgement.scope,
        judgement.implied_by,
    )
    if pilot.sums:
        effect = DesignEffect(pilot.design_effect, pilot.freedom or math.inf)
        return Simulated(need, cells_of(pilot), pilot.days, effect, pilot.level, pilot.dates)
    return from_limits(need, Estimate(judgement.value, judgement.low, judgement.high), pilot.level)


def from_limits(need: Requirement[Any], seen: Estimate, tail: float) -> Projected:
    """The gate's own limits, each wrong with the chance `tail`, close in as the square root of the size."""
    errors = max(-special.ndtri(tail), 1e-9)
    law = SplitNormal(seen.value, (seen.value - seen.low) / errors, (seen.high - seen.value) / errors)
    return Projected(need, seen.value, lambda growth: law.inflated(1 / growth), tail)


def with_advice(judgements: Sequence[Judgement], policy: Policy) -> list[Judgement]:
    """Where evidence is all that they lack, those that wait for it get one number: how much more it takes."""
    waiting = [one for one in judgements if one.status != "met"]
    pilots = [one.pilot for one in waiting if one.pilot and one.status == "too_little_evidence"]
    more = None
    if waiting and len(pilots) == len(waiting) and pilots[0].size:
        forecasts = [forecast_of(one, one.pilot) for one in judgements if one.pilot]
        size = pilots[0].size
        more = max((size_needed(forecasts, policy, size) or 0) - size, 0) or None
    return [one if one.status == "met" else replace(one, more_positives=more) for one in judgements]


def counted_in(judgement: Judgement, size: int) -> Judgement:
    """With another measure of its sample's size, such as the rows where it had the positives."""
    return replace(judgement, pilot=judgement.pilot and replace(judgement.pilot, size=size))
