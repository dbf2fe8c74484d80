"""Cost and savings where every alert is paid for, and acting saves only part of a loss.

Each line lies at the truth. Power is as in `requirements`: a test that knew the spread would have 97%.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from benchmarks.harness import Cell
from benchmarks.simulation._worlds import DESIGNS, World
from benchmarks.simulation.requirements import BAND, MARGIN, RECALL, decided, settled, sign

NAMES = ("cost", "savings")
# A loss averages 1. In the second, half of the positives cost more caught than missed.
PRICES = {
    "a cheap offer": {"per_alert": 0.03, "recovered": 0.3},
    "a dear offer": {"per_alert": 0.2, "recovered": 0.3},
    "an offer that does not pay": {"per_alert": 0.45, "recovered": 0.4},
    "flagging all is the baseline": {"per_alert": 0.002, "recovered": 0.6},
    "shares that vary": {"per_alert": 0.1, "recovered": 0.4, "varies": True},
}
CHOSEN = (
    "independent rows",
    "low scores labelled 1 in 20",
    "a day effect",
    "entities, errors together",
    "Pareto amounts, blind to the top",
)


@dataclass(frozen=True)
class PricedWorld(World):
    fp_cost: float = 0.002
    per_alert: float = 0
    recovered: float = 1
    varies: bool = False  # whether both are columns, spread evenly from 0 to twice their means

    def sample(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        table = super().sample(rng)
        fee, share = rng.uniform(0, 2, (2, len(table["label"])))
        return table | {"fee": self.per_alert * fee, "share": self.recovered * share}

    def options(self, table: dict, **policy) -> dict:
        fee, share = ("fee", "share") if self.varies else (self.per_alert, self.recovered)
        cost = {"false_positive": self.fp_cost, "false_negative": "amount"}
        return super().options(
            table, cost=cost | {"per_alert": fee, "recovered": share}, tiers=None, **policy
        )

    @cached_property
    def truth(self) -> dict[str, np.ndarray]:
        found, loss, negatives = dict(World.truth.func(self)), self.positives, self.rows - self.positives
        fees = self.per_alert * self.rows
        cost = found["cost"] + (1 - self.recovered) * (loss - found["money_missed"])
        cost += fees * found["flagged_share"]
        everything = fees + self.fp_cost * negatives + (1 - self.recovered) * loss
        return found | {"cost": cost, "savings": 1 - cost / min(loss, everything)}


def worlds(designs: Sequence[str], prices: Sequence[str]) -> Iterator[tuple[str, PricedWorld]]:
    for design in designs:
        for price in prices:
            yield f"{design}, {price}", PricedWorld(**{"positives": 100} | DESIGNS[design] | PRICES[price])


def _rates(title: str, outcomes: Sequence) -> Iterator[Cell]:
    for name, own in zip(NAMES, zip(*outcomes, strict=True), strict=True):
        for status, words in (("met", "wrongly met"), ("ruled_out", "wrongly ruled out")):
            share = np.mean([one.status == status for one in own])
            yield Cell(f"{title}: {name} {words}", share, at_most=BAND)
        values, worst = np.array([(one.value, one.low if sign(name) > 0 else one.high) for one in own]).T
        power = np.mean(sign(name) * (worst - own[0].green) >= -MARGIN * np.nanstd(values))
        yield Cell(f"{title}: {name} power", power)


def given_threshold(
    runs: int, designs: Sequence[str] = CHOSEN, prices: Sequence[str] = tuple(PRICES)
) -> Iterator[Cell]:
    for title, world in worlds(designs, prices):
        threshold = world.threshold_at("recall", RECALL)

        def trial(rng, world=world, threshold=threshold):
            lines = {name: world.at(threshold, name) for name in NAMES}
            return decided(world, world.sample(rng), threshold, require=lines).judgements[:2]

        yield from settled(runs, trial, partial(_rates, title))


def picked_threshold(runs: int, designs: Sequence[str] = CHOSEN[::2]) -> Iterator[Cell]:
    """With costs alone, a green promises savings above 0. Here no threshold quite saves anything."""
    for design in designs:
        world = PricedWorld(**{"positives": 100} | DESIGNS[design], per_alert=0.3, recovered=0.3)

        def trial(rng, world=world):
            decision = decided(world, world.sample(rng))
            is_met = all(one.status == "met" for one in decision.judgements)
            return is_met and world.at(decision.threshold, "savings") <= 0

        cell = partial(Cell, f"{design}, threshold picked, alerts just fail to pay: green", at_most=BAND)
        yield from settled(runs, trial, lambda wrong, cell=cell: [cell(np.mean(wrong))])


def cells(runs: int) -> Iterator[Cell]:
    yield from given_threshold(runs // 5)
    yield from picked_threshold(runs // 5)
