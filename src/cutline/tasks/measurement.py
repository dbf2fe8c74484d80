"""A quantity on some rows, with its uncertainty. The gate, comparison and monitoring all work on these."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cutline.stats.arrays import Floats, Values, ratio
from cutline.stats.design import DesignEffect, Statistic
from cutline.stats.distributions import ConfidenceDistribution, Estimate, StudentT
from cutline.stats.means import Mean
from cutline.stats.metrics import Metric, estimate
from cutline.stats.moments import Moments
from cutline.stats.paired import Contrast, PairedTest
from cutline.stats.points import Points
from cutline.stats.rows import Rows
from cutline.tasks.design import SampledRows, expect
from cutline.tasks.requirements import Traits


class Measurement(ABC):
    metric: Traits
    is_answerable: bool = True

    @property
    @abstractmethod
    def value(self) -> Values: ...

    @property
    @abstractmethod
    def independent(self) -> ConfidenceDistribution:
        """Its uncertainty, were the rows independent."""

    @property
    @abstractmethod
    def distribution(self) -> ConfidenceDistribution:
        """Its uncertainty under the sampling design."""

    @property
    @abstractmethod
    def moments(self) -> Moments:
        """Of its influence, over entities and days."""

    @property
    @abstractmethod
    def effective_rows(self) -> float:
        """Of the rows that it mostly rests on, by their weights alone."""

    @property
    @abstractmethod
    def daily_shares(self) -> Floats:
        """Each day's share of those rows."""

    @abstractmethod
    def expect(self) -> None:
        """Says that `distribution` will be asked for, so that many take one pass together."""

    @abstractmethod
    def estimate(self, confidence: float) -> Estimate: ...


@dataclass(frozen=True)
class AtPoints(Measurement):
    """A metric of a binary decision, at one threshold or an array of them."""

    metric: Metric
    at: Points
    is_answerable: bool = True  # a group without positives shows nothing of how well its positives are found

    @cached_property
    def value(self) -> Values:
        return self.metric.value(self.at) if self.is_answerable else math.nan

    @property
    def independent(self) -> ConfidenceDistribution:
        return self.metric.independent(self.at)

    @property
    def distribution(self) -> ConfidenceDistribution:
        return self.metric.distribution(self.at)

    @property
    def moments(self) -> Moments:
        return self.metric.moments(self.at)

    @property
    def effective_rows(self) -> float:
        return self.at.effective_rows[0]

    @property
    def daily_shares(self) -> Floats:
        assert self.at.design
        tp, _, fn, *_ = np.asarray(self.at.design.cells().days)
        shares: Floats = (tp + fn) / self.at.counts.positives
        return shares

    def expect(self) -> None:
        expect(self.at, [self.metric] if self.is_answerable else [])

    def estimate(self, confidence: float) -> Estimate:
        if self.metric.needs == "scores" and not self.is_answerable:
            return Estimate(math.nan, reason="no_negatives" if self.at.counts.positives else "no_positives")
        return estimate(self.metric, self.at, confidence)


@dataclass(frozen=True)
class Linearised(Measurement):
    """Any smooth function of sums. Its influence gives the design effect, by Taylor linearisation.

    See Binder (1983, International Statistical Review).
    """

    metric: Traits
    key: str  # tells it from the others on the same rows
    sums: Any
    formula: Callable[[Any], Statistic]
    design: SampledRows | None
    adds_up: bool = True  # whether the sums of separate periods can be added

    @cached_property
    def statistic(self) -> Statistic:
        return self.formula(self.sums)

    @property
    def value(self) -> float:
        return self.statistic.value

    @property
    def independent(self) -> ConfidenceDistribution:
        return self.statistic.distribution()

    @property
    def distribution(self) -> ConfidenceDistribution:
        if self.design is None:
            return self.independent
        effect = DesignEffect.of(self.moments, self.design.calendar, cluster_size=cluster_size(self.counted))
        return effect.widen(self.independent)

    @property
    def moments(self) -> Moments:
        return self._measured["influence"]

    @property
    def counted(self) -> Moments:
        """Of the weights of the rows that count."""
        return self._measured["counted"]

    @property
    def effective_rows(self) -> float:
        return self.statistic.effective_rows

    @property
    def daily_shares(self) -> Floats:
        shares: Floats = ratio(days := np.asarray(self.counted.days), days.sum())
        return shares

    def expect(self) -> None:
        if design := self.design:
            design.sampling.want_moments(
                design.scope, design.calendar, self.key, partial(_counted, self.statistic.influence)
            )

    def estimate(self, confidence: float) -> Estimate:
        if not math.isfinite(self.value):
            return Estimate(math.nan, reason=self.statistic.reason)
        return Estimate.within(self.value, self.distribution, confidence, self.metric.range)

    def against(self, incumbent: "Linearised", contrast: Contrast) -> PairedTest:
        """For independent rows, by the delta method.

        One more row that the models disagree on keeps a handful of disagreements from proving anything.
        """
        value, error = (
            self.value - incumbent.value,
            math.hypot(math.sqrt(contrast.moments.rows), contrast.largest),
        )
        return PairedTest(value, StudentT(value, error, self.effective_rows))

    @property
    def _measured(self) -> dict[str, Moments]:
        assert self.design
        self.expect()
        return self.design.sampling.moments(self.design.scope, self.key)


def cluster_size(counted: Moments) -> Values:
    """How many rows share a typical one's entity."""
    return 1.0 if counted.entities is None else np.fmax(ratio(counted.entities, counted.rows), 1)


def _counted(influence: Callable[[Any], Floats], rows: Rows) -> dict[str, Floats]:
    own = influence(rows)
    counts = ~np.isnan(own)
    return {"influence": np.where(counts, own, 0.0), "counted": counts.astype(np.float64)}


def mean_influence(values: Callable[[Any], Floats], mean: Mean, rows: Rows) -> Floats:
    """On the `mean` of the `values` that each row has."""
    influence: Floats = ratio(values(rows) - mean.value, mean.weight)
    return influence
