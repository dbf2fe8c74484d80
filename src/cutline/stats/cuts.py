"""The first pass over scores: their range, and the points at which to cut them."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from typing import Annotated, Literal, TypeAlias

import numpy as np

from cutline.stats import special
from cutline.stats.additive import MergedBy
from cutline.stats.arrays import Floats, mix_bits, pick
from cutline.stats.rows import Cases, RowSummary

MOST_SCORES = 1 << 20  # distinct scores of positives; up to here, every one is a cut point
QUANTILES = 100_000
ENDS = 10_000

# The last is for negated probabilities, and becomes `logit` when a result is mirrored.
ScoreScale: TypeAlias = Literal["linear", "log", "logit", "negated_logit"]

BINS = 40
FEW_ROWS = 50_000  # up to here the first pass keeps every score, which is under half a megabyte
STEPS = 1000  # of the rows' quantiles, so that every share that the gains table uses is among them


@dataclass(frozen=True)
class Cuts:
    """The positives' distinct scores, ascending or, where there are too many, quantiles and both ends.

    The quantiles are the scores with the smallest hashes: a fair sample, whatever the batches were.
    """

    scores: Floats
    exact: bool = True

    @staticmethod
    def of(scores: Floats, exact: bool = True) -> "Cuts":
        scores = np.unique(scores)
        if exact and len(scores) <= MOST_SCORES:
            return Cuts(scores)
        hashes = np.add(scores, 0.0, dtype=np.float64).view(np.uint64)  # adding turns -0.0 into 0.0
        mix_bits(hashes, ((33, 0xFF51AFD7ED558CCD), (33, 0xC4CEB9FE1A85EC53)))
        kept = hashes <= np.partition(hashes, QUANTILES - 1)[QUANTILES - 1]
        kept[:ENDS] = kept[-ENDS:] = True
        return Cuts(scores[kept], exact=False)

    def __add__(self, other: "Cuts") -> "Cuts":
        return Cuts.of(np.concatenate((self.scores, other.scores)), self.exact and other.exact)


def _joined_if_few(first: Floats, second: Floats) -> Floats:
    return np.concatenate((first, second)) if len(first) + len(second) <= FEW_ROWS else first[:0]


@dataclass(frozen=True)
class ScoreSummary(RowSummary):
    positives: int
    cuts: Cuts
    lowest: Annotated[float, MergedBy(min)]
    highest: Annotated[float, MergedBy(max)]
    is_negated: Annotated[bool, MergedBy(max)] = False
    scores: Annotated[Floats | None, MergedBy(_joined_if_few)] = None  # complete only up to `FEW_ROWS` rows

    @staticmethod
    def of(cases: Cases) -> "ScoreSummary":
        scores = pick(cases.score, cases.positive)
        return ScoreSummary.covering(
            cases,
            positives=len(scores),
            cuts=Cuts.of(scores),
            lowest=float(cases.score.min(initial=np.inf)),
            highest=float(cases.score.max(initial=-np.inf)),
            is_negated=cases.is_negated,
            scores=cases.score.copy() if len(cases) <= FEW_ROWS else None,
        )

    @property
    def positive_scores(self) -> Floats:
        return self.cuts.scores

    @property
    def in_probability_range(self) -> bool:
        """Of the scores as they were given."""
        return self.lowest >= self.even_odds - 0.5 and self.highest <= self.even_odds + 0.5

    @property
    def even_odds(self) -> float:
        """The score that was given as 0.5."""
        return -0.5 if self.is_negated else 0.5

    @property
    def tenths(self) -> Floats:
        """The scores that were given as 0.1 to 0.9, where they are probabilities."""
        return np.arange(1, 10 if self.in_probability_range else 1) / (-10 if self.is_negated else 10)

    @property
    def logit_scale(self) -> ScoreScale:
        """On which probabilities are the log-odds of a positive."""
        return "negated_logit" if self.is_negated else "logit"


def mirrored_scale(scale: ScoreScale) -> ScoreScale:
    return "logit" if scale == "negated_logit" else "negated_logit" if scale == "logit" else scale


def bin_edges(summary: ScoreSummary) -> dict[ScoreScale, Floats]:
    """Ascending edges on each scale that suits the scores' range. The counts then decide among them."""
    low, high = summary.lowest, summary.highest
    edges: dict[ScoreScale, Floats] = {"linear": np.linspace(low, high if high > low else low + 1, BINS + 1)}
    if summary.in_probability_range and high > low:
        shift = float(summary.is_negated)  # to the probability of a positive
        low, high = low + shift, high + shift
        ends = special.logit([min(max(low, high * 1e-6), 0.999), min(high, 1 - 1e-4)])
        edges[summary.logit_scale] = special.expit(np.linspace(ends[0], ends[1], BINS + 1)) - shift
    elif high > low >= 0 and not summary.is_negated:
        edges["log"] = np.geomspace(max(low, high * 1e-6), high, BINS + 1)
    return edges


def score_grid(summary: ScoreSummary) -> Floats:
    """Cut points with few rows between neighbours, whatever the rows' order and batches. Our own scheme.

    Few rows give their own quantiles. Sorting many once more would be slow, so their grid rests on what the
    first pass knows anyway: the positives' scores, and steps that are even or that shrink toward the places
    where scores crowd, which are both ends, zero and the positives' median.
    """
    if summary.rows <= FEW_ROWS and summary.scores is not None:
        scores = np.sort(summary.scores)
        distinct: Floats = scores[np.append(True, scores[1:] != scores[:-1])[: len(scores)]]
        if len(distinct) <= STEPS:
            return distinct
        quantiles = scores[len(scores) - np.rint(np.arange(1, STEPS) * len(scores) / STEPS).astype(np.intp)]
        # The score after a tie is a cut too, since it may lie nearer to the quantile.
        tied = quantiles[1:][np.diff(quantiles) == 0]
        return np.append(quantiles, distinct.take(distinct.searchsorted(tied, side="right"), mode="clip"))
    low, high, positives = summary.lowest, summary.highest, summary.positive_scores
    # More rows repay a finer grid. Counting at it then takes a small share of the time at any size.
    even = np.linspace(0, 1, int(np.clip(summary.rows / 400, 400, 4000)))
    shrinking = np.exp(-3 * np.expm1(4 * even))  # from 1 to 1e-70, and most densely above 1e-6
    span, size = high - low, max(-low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        parts = [low + span * even, low + span * shrinking, high - span * shrinking]
        parts += [size * shrinking, -size * shrinking, positives[:: len(positives) // len(even) + 1]]
        if len(positives):
            # Even among the positives and growing to 200 times their spread, whatever outliers there are.
            lower, middle, upper = positives[np.arange(1, 4) * len(positives) // 4].astype(np.float64)
            parts += [middle + sign * (upper - lower) * np.sinh(6 * even) for sign in (-1, 1)]
    grid: Floats = np.concatenate(parts)
    return pick(grid, (grid > low) & (grid <= high))


def shortest_decimal(below: float, cut: float) -> float:
    """The number with the fewest digits in (`below`, `cut`], and of those the nearest to `cut`.

    It flags the same rows as `cut`, also where half- or single-precision scores round it before comparing.
    """
    exact = Decimal(repr(float(cut)))
    with np.errstate(over="ignore"):
        kinds = [kind for kind in (np.float16, np.float32) if _fits(below, kind) and kind(cut) > kind(below)]
        # Half precision is widened when it is read. A number that it rounds up compares alike in both.
        is_half = np.float16 in kinds and float(np.float16(cut)) == cut
        for digits in range(1, 18):
            number = float(exact.quantize(Decimal(1).scaleb(exact.adjusted() + 1 - digits), ROUND_FLOOR))
            is_above = number > below and all(kind(number) > kind(below) for kind in kinds)
            if is_above and not (is_half and float(np.float16(number)) < number):
                return number
    return float(cut)


def _fits(value: float, kind: type[np.floating]) -> bool:
    """Whether it is a number of that precision, widened or written out as text."""
    narrow = kind(value)
    return value in (float(narrow), float(str(narrow)), float(f"{narrow:.9g}"))
