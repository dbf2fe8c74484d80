"""Score distributions whose true metrics are known at every threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

PREVALENCE = 0.01


@dataclass(frozen=True)
class Population:
    """Scores take the values in `scores`, highest first, with these chances in each class."""

    name: str
    scores: np.ndarray
    positive: np.ndarray
    negative: np.ndarray

    @cached_property
    def truth(self) -> dict[str, np.ndarray]:
        """Each metric at each of `scores`, written out apart from cutline's own formulas."""
        recall, raised = np.cumsum(self.positive), np.cumsum(self.negative)
        tp, fp = PREVALENCE * recall, (1 - PREVALENCE) * raised
        fn, tn = PREVALENCE - tp, 1 - PREVALENCE - fp
        precision = tp / np.maximum(tp + fp, 1e-300)
        margins = np.maximum((tp + fp) * (fn + tn) * PREVALENCE * (1 - PREVALENCE), 1e-300)
        whole = {
            "roc_auc": self.negative @ (recall - self.positive / 2),
            "average_precision": self.positive @ precision,
            "ks": np.max(recall - raised),
        }
        return {name: np.full(len(tp), value) for name, value in whole.items()} | {
            "recall": recall,
            "precision": precision,
            "specificity": 1 - raised,
            "flagged_share": tp + fp,
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt(margins),
            "fp": fp,
            "fn": fn,
        }

    def at(self, threshold: float, metric: str) -> float:
        return self.truth[metric][max(np.searchsorted(-self.scores, -threshold, side="right") - 1, 0)]

    def threshold_for(self, recall: float) -> float:
        return self.scores[np.searchsorted(self.truth["recall"], recall)]

    @cached_property
    def _cumulative(self) -> list[np.ndarray]:
        return [np.cumsum(side) / side.sum() for side in (self.negative, self.positive)]

    def scores_at(self, label: bool, shares: np.ndarray) -> np.ndarray:
        """The scores that these shares of a class reach. Uniform shares give a random draw."""
        return self.scores[self._cumulative[label].searchsorted(shares)]

    def sample(self, rng: np.random.Generator, positives: int, keep: float = 1) -> dict[str, np.ndarray]:
        """About `positives` positives, and the share `keep` of the negatives that come with them."""
        rows = round(positives / PREVALENCE)
        found = max(rng.binomial(rows, PREVALENCE), 2)
        sizes = {True: found, False: rng.binomial(rows - found, keep)}
        scores = [self.scores_at(label, np.sort(rng.random(size))) for label, size in sizes.items()]
        return {"label": np.repeat(list(sizes), list(sizes.values())), "score": np.concatenate(scores)}


def binormal(separation: float, name: str = "binormal", scale: float = 1, step: float = 0.0002) -> Population:
    scores = np.arange(14, -8, -step).round(4)
    shares = [special.ndtr(z) for z in ((separation - scores) / scale, -scores)]
    return Population(name, scores, *(np.diff(share, prepend=0) for share in shares))


def with_precision(precision: float, recall: float, name: str = "binormal", **shape: float) -> Population:
    """The binormal population that has this precision at this recall."""
    raised = PREVALENCE * recall * (1 / precision - 1) / (1 - PREVALENCE)
    return binormal(-special.ndtri(raised) + shape.get("scale", 1) * special.ndtri(recall), name, **shape)


def plateau(precision: float, recall: float = 0.9) -> Population:
    """Precision stays level down to `recall`, then falls away: the hardest case for a search."""
    raised = PREVALENCE * recall * (1 / precision - 1) / (1 - PREVALENCE)
    halves = [np.repeat([top, 1 - top], 50_000) / 50_000 for top in (recall, raised)]
    return Population("plateau", np.linspace(1, 0, 100_000).round(6), *halves)


def shapes(precision: float, recall: float) -> list[Population]:
    return [
        with_precision(precision, recall),
        with_precision(precision, recall, "skewed", scale=2),
        with_precision(precision, recall, "tied", step=0.25),
        plateau(precision),
    ]
