"""Everything that the rows say about every threshold, gathered in two passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any

import numpy as np

from cutline.analysis.binary.approximation import Approximation
from cutline.analysis.binary.score_bins import bin_edges
from cutline.core.arrays import Bools, Ints, Values, ratio
from cutline.core.counts import Counts
from cutline.core.decimals import shortest_decimal
from cutline.core.groups import scoped
from cutline.core.points import Points
from cutline.core.policy import Policy
from cutline.core.ranking import Ranking
from cutline.core.survey import Survey
from cutline.core.tally import Counting, Ladder, Tally
from cutline.core.total import Total
from cutline.data.source import Source


@dataclass(frozen=True)
class Evidence:
    survey: Survey
    tally: Tally
    policy: Policy
    scored: bool = True  # false for hard predictions, which have no ranking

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
        if self.survey.has_entities or all(
            side.squares[-1] == side.sums[-1] for side in (positive, negative)
        ):
            return None
        steps, sums = self.candidates, (negative.squares, negative.sums)
        weight = np.nan_to_num(ratio(*(np.diff(one[steps], prepend=0) for one in sums)))
        tp, fp, tied = positive.squares, negative.squares, self.ranking.tied * weight
        return Ranking(self.ranking.thresholds, tp[steps], fp[steps], tied, tp[-1], fp[-1])

    @property
    def has_probabilities(self) -> bool:
        return self.scored and self.survey.in_probability_range

    def index(self, threshold: Values) -> Values:
        """The cut that flags the same rows as a threshold that was tallied, or that `threshold` gave."""
        cuts = self.tally.cuts
        return len(cuts) - 1 - np.searchsorted(cuts[::-1], threshold)

    def threshold(self, index: int) -> float:
        """The shortest decimal that flags the same rows as the cut at `index`."""
        below = max(self.tally.positive.below[index], self.tally.negative.below[index])
        return shortest_decimal(float(below), float(self.tally.cuts[index]))

    def at(self, index: Values) -> Points:
        positive, negative = self.tally.positive, self.tally.negative
        # A tier or group may lack a class; an unseen row of it is taken to weigh as the other class's do.
        unseen = max(positive.weight.largest, negative.weight.largest)
        weights = [
            replace(side.weight, largest=side.weight.largest or unseen) for side in (positive, negative)
        ]
        cells = _cells(weights[0], weights[1], index)
        tiers = self.policy.tiers
        return Points(
            cells=self._one_witness_per_entity(cells) if self.survey.has_entities else cells,
            money=_cells(positive.cost, negative.cost, index) if positive.cost and negative.cost else None,
            ranking=self.ranking if self.scored else None,
            ranking_squares=self.ranking_squares if self.scored else None,
            days=self.survey.days,
            beta=self.policy.beta,
            tiers=tuple(
                (tiers.weight(tier), replace(self, tally=part, scored=False).at(index))
                for tier, part in self.tally.tiers.items()
                if tiers and part.positive.weight.sums[..., -1].any()
            ),
        )

    def groups(self, column: str) -> list[tuple[dict[str, Any], "Evidence"]]:
        """Each value of `column`, described as a scope, with its own evidence. The largest comes first."""
        parts = [(value, part) for (name, value), part in self.tally.groups.items() if name == column]
        groups = scoped(column, parts, lambda part: part.rows, add, lambda part: part.entities)
        return [(scope, replace(self, tally=part)) for scope, part in groups]

    def _one_witness_per_entity(self, cells: Counts) -> Counts:
        """As if an entity's rows all erred together: n rows are worth (Σnᵢ)² / Σnᵢ² independent ones."""
        positive, negative = (
            np.nan_to_num(ratio(side.squares, side.sum), nan=1.0)
            for side in (cells.positives, cells.negatives)
        )
        # False alarms have their own clusters. One average row keeps that defined where there are none.
        row = ratio(cells.negatives.sum, self.survey.rows - self.survey.positives)
        flagged = np.nan_to_num(ratio(cells.fp.squares + negative * row, cells.fp.sum + row), nan=1.0)
        sums = cells.map(lambda cell: cell.sum)
        return Counts(*map(Total.of_equal_terms, sums, (positive, flagged, positive, negative)))


def _cells(positive: Ladder, negative: Ladder, index: Values) -> Counts:
    (tp, fn), (fp, tn) = positive.split(index), negative.split(index)
    return Counts(tp, fp, fn, tn)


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
    return Evidence(survey, source.fold(lambda batch: count(batch.cases)), policy, scored)
