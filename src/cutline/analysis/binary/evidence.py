"""Everything that the rows say about every threshold, gathered in two passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from cutline.analysis.binary.approximation import Approximation
from cutline.analysis.binary.design import SampledRows, Sampling, Scope
from cutline.analysis.binary.score_bins import bin_edges
from cutline.core.arrays import Bools, Ints, Values, ratio
from cutline.core.counts import Counts
from cutline.core.decimals import shortest_decimal
from cutline.core.groups import value_groups
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.core.ranking import Ranking
from cutline.core.survey import Survey
from cutline.core.tally import Counting, Tally
from cutline.data.source import Source


@dataclass(frozen=True)
class Evidence:
    survey: Survey
    tally: Tally
    policy: Policy
    scored: bool = True  # false for hard predictions, which have no ranking
    sampling: Sampling | None = None  # unless the rows are independent
    scope: Scope = field(default_factory=Scope)

    @cached_property
    def candidates(self) -> Ints:
        """The cuts at which another positive is caught. No other threshold can be better."""
        return np.flatnonzero(np.diff(self.tally.positive.weight.sums, prepend=0))

    @cached_property
    def ranking(self) -> Ranking:
        tally, steps = self.tally, self.candidates
        tp, fp = tally.positive.weight.sums, tally.negative.weight.sums
        tied = tally.negative.tied
        if not self.survey.cuts.exact:  # rows whose order is unknown count as tied
            tied = np.where(self._between_cuts, np.diff(fp, prepend=0), tied)
        return Ranking(tally.cuts[steps], tp[steps], fp[steps], tied[steps], tp[-1], fp[-1])

    @property
    def approximation(self) -> Approximation | None:
        """`None` where the ranking is exact."""
        if self.survey.cuts.exact:
            return None
        return Approximation.of(self.ranking, self._between_cuts[self.candidates])

    @property
    def _between_cuts(self) -> Bools:
        """Whether any positive scores above each cut and under the one before."""
        positive = self.tally.positive
        return np.diff(positive.weight.sums, prepend=0) > positive.tied

    @cached_property
    def ranking_squares(self) -> Ranking | None:
        positive, negative = self.tally.positive.weight, self.tally.negative.weight
        if positive.largest is None:
            return None
        steps, sums = self.candidates, (negative.squares, negative.sums)
        weight = np.nan_to_num(ratio(*(np.diff(one[steps], prepend=0) for one in sums)))
        tp, fp, tied = positive.squares, negative.squares, self.ranking.tied * weight
        return Ranking(self.ranking.thresholds, tp[steps], fp[steps], tied, tp[-1], fp[-1])

    @property
    def has_both_classes(self) -> bool:
        return bool(self.tally.positive.weight.sums[-1] and self.tally.negative.weight.sums[-1])

    @property
    def has_probabilities(self) -> bool:
        return self.scored and self.survey.in_probability_range

    @cached_property
    def independent_rows(self) -> tuple[float, float]:
        """What the positives and the negatives are worth if an entity's rows are all alike."""
        whole = self.at(-1)
        positives, negatives = np.divide(
            whole.effective_rows, whole.entity_sizes if self.survey.has_entities else 1
        )
        return positives, negatives

    @property
    def entity_size(self) -> float:
        """How many positives share a typical one's entity."""
        return self.at(-1).entity_sizes[0] if self.survey.has_entities else 1.0

    @property
    def middle(self) -> int:
        """The cut that flags most nearly half of the rows."""
        flagged = self.tally.positive.weight.sums + self.tally.negative.weight.sums
        return int(np.abs(flagged[:-1] - flagged[-1] / 2).argmin())

    def index(self, threshold: Values) -> Values:
        """The cut that flags the same rows as a threshold that was tallied, or that `threshold` gave."""
        cuts = self.tally.cuts
        return len(cuts) - 1 - np.searchsorted(cuts[::-1], threshold)

    def threshold(self, index: int) -> float:
        """The shortest decimal that flags the same rows as the cut at `index`."""
        below = max(self.tally.positive.below[index], self.tally.negative.below[index])
        return shortest_decimal(float(below), float(self.tally.cuts[index]))

    def cells_at(self, threshold: float) -> Counts:
        return self.tally.cells(self.index(threshold))[0]

    def at(self, index: Values) -> Points:
        if np.ndim(index):
            return self._points(index)
        if index not in self._single:
            self._single[index] = self._points(index)
        return self._single[index]

    @cached_property
    def _single(self) -> dict[int, Points]:
        """Every figure of a report asks for the same few points."""
        return {}

    def _points(self, index: Values) -> Points:
        tiers, design = self.policy.tiers, None
        if self.sampling:
            cuts, calendar = self.tally.cuts[index], self.survey.calendar
            design = SampledRows(self.sampling, self.scope, calendar, cuts, self.ranking_and_unit)
        return Points(
            *self.tally.cells(index),
            ranking=self.ranking if self.scored else None,
            ranking_squares=self.ranking_squares if self.scored else None,
            days=self.survey.mean_days,
            beta=self.policy.beta,
            tiers=tuple(
                (tiers.weight(tier) if part.rows else 0, part.cells(index)[0])
                for tier, part in sorted(self.tally.tiers.items())
                if tiers
            ),
            cells_at=None if self.tally.positive.weight.largest is None else self.cells_at,
            design=design,
        )

    def groups(self, column: str) -> list[tuple[dict[str, Any], "Evidence"]]:
        """Each value of `column`, described as a scope, with its own evidence. The largest comes first."""
        groups = value_groups(column, self.tally.group_sizes(column))
        return [(scope, self.group(column, members)) for scope, members in groups]

    def group(self, column: str, values: tuple[str | None, ...]) -> "Evidence":
        """The rows with any of these `values`, which may be none."""
        parts = [self.tally.groups[column, value] for value in values if (column, value) in self.tally.groups]
        tally = (
            reduce(add, parts) if parts else replace(self.tally.mapped(np.zeros_like, np.zeros_like), rows=0)
        )
        return replace(self, tally=tally, scope=self.scope._replace(column=column, values=values))

    def tier(self, tier: int) -> "Evidence":
        return replace(self, tally=self.tally.tiers[tier], scope=self.scope._replace(tier=tier))

    def ranking_and_unit(self) -> tuple[Ranking, float]:
        negative = self.tally.negative.weight
        return self.ranking, float(ratio(negative.squares[-1], negative.sums[-1]))


def counting(policy: Policy, *thresholds: Values, groups: Sequence[str] = ()) -> Counting:
    return Counting(
        Counting.cut_points(*thresholds), policy.tiers.edges if policy.tiers else (), tuple(groups)
    )


def gather(
    source: Source,
    policy: Policy,
    thresholds: Sequence[float] = (),
    scored: bool = True,
    survey: Survey | None = None,
) -> Evidence:
    """Tallies at every positive's score, at 0.5, at the charts' bins and at `thresholds`."""
    survey = survey or source.fold(lambda batch: Survey.of(batch.cases))
    cuts = (survey.positive_scores, thresholds, [0.5], *bin_edges(survey).values())
    count = counting(policy, *cuts, groups=list(policy.require_each))
    sampling = None
    if survey.is_clustered:
        sampling = Sampling(
            lambda work: source.fold(lambda batch: work([(None, batch.cases)])), count.tier_edges
        )
    return Evidence(survey, source.fold(lambda batch: count(batch.cases)), policy, scored, sampling)
