"""Finds the conditions, and pairs of them, under which errors are too common to be chance.

The product of the 0/1 matrix of conditions with itself counts every pair at once, and its diagonal counts
the single conditions. Each is scored by its hypergeometric tail, and judged against the whole search.
"""

import math
from dataclasses import dataclass

import numpy as np

from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, Values
from cutline.stats.sample import FEWEST_ROWS

SHUFFLES = 199
ODDS_RATIO = 2  # a segment with less than this against the rest is not worth a reader's time
MOST_CONDITIONS = 400  # that are paired; of more, those with the most excess errors
MOST_FOUND = 5
_SHUFFLES_AT_ONCE = 20
_MOST_PRODUCTS = 2e7  # in one shuffle; counts that large lose little to Bonferroni's bound
_TAIL_TERMS = 40  # each is under half the last, given the odds ratio
_ADDS_SOMETHING = math.log(0.001)


@dataclass(frozen=True)
class Conjunction:
    conditions: tuple[int, ...]  # places among those kept
    log_p: float
    secondary: bool


def stands_out(errors: Values, rows: Values, all_errors: Values, all_rows: Values) -> Values:
    inside = errors * (all_rows - rows - all_errors + errors)
    outside = (rows - errors) * (all_errors - errors)
    return (inside >= ODDS_RATIO * outside) & (inside > 0)


class Tails:
    """The log of P(at least so many errors in so many rows), for tables of up to `size` rows."""

    def __init__(self, size: int) -> None:
        self._log_factorial = special.gammaln(np.arange(size + 1) + 1.0)

    def __call__(self, errors: Ints, rows: Ints, all_errors: int, all_rows: int, under: float) -> Floats:
        """0 where the errors do not stand out, and where the result is sure not to be `under`."""
        log_p = np.zeros(errors.shape)
        at = np.nonzero(stands_out(errors, rows, all_errors, all_rows))
        hit, size = errors[at], rows[at[-1]]
        point = self._choose(all_errors, hit) + self._choose(all_rows - all_errors, size - hit)
        point -= self._choose(all_rows, size)
        near = np.flatnonzero(point <= under)
        more, size = hit[near, None] + np.arange(_TAIL_TERMS), size[near, None]
        steps = (all_errors - more) * (size - more) / ((more + 1) * (all_rows - all_errors - size + more + 1))
        log_p[tuple(axis[near] for axis in at)] = point[near] + np.log1p(steps.cumprod(axis=1).sum(axis=1))
        return log_p

    def _choose(self, among: Values, chosen: Values) -> Values:
        return self._log_factorial[among] - self._log_factorial[chosen] - self._log_factorial[among - chosen]


class Search:
    """`members` has a row for each condition. Conjunction i is `first[i]` and `second[i]` of those `kept`."""

    def __init__(self, members: Bools, wrong: Bools, alpha: float) -> None:
        self.wrong, self.alpha, self.tails = wrong, alpha, Tails(len(wrong))
        sizes = members.sum(axis=1)
        excess = (members[:, wrong].sum(axis=1) - sizes * wrong.mean()) / np.sqrt(sizes)
        self.kept = np.sort(np.argsort(-excess, kind="stable")[:MOST_CONDITIONS])
        self.members, self.screened = members[self.kept], len(members) > MOST_CONDITIONS
        self.matrix = self.members.T.astype(np.float32, order="C")
        pairs = (self.matrix.T @ self.matrix).astype(np.int64)
        alone = np.diag(pairs)
        narrower = np.triu(pairs < np.minimum.outer(alone, alone)) | np.eye(len(pairs), dtype=np.bool_)
        self.first, self.second = np.nonzero(narrower & (pairs >= FEWEST_ROWS) & (2 * pairs <= len(wrong)))
        self.sizes = pairs[self.first, self.second]
        self.tried = math.comb(len(members) + 1, 2) if self.screened else len(self.sizes)
        self.errors = self.count(self.matrix[wrong])
        self.log_p = self.tails(self.errors, self.sizes, int(wrong.sum()), len(wrong), math.log(alpha))
        self.bonferroni = math.log(alpha / max(self.tried, 1))

    def run(self, secondary: Bools, rng: np.random.Generator) -> list[Conjunction]:
        """Finds something in random errors with a chance of `alpha`. What is `secondary` is found last."""
        log_p, left = self.log_p, np.ones(len(self.wrong), np.bool_)
        bar = self._bar((log_p[~secondary].min(initial=0), log_p.min()), rng)
        errors, sizes, fresh, candidates = self.errors, self.sizes, log_p, log_p < bar
        found: list[Conjunction] = []
        # Each find takes its rows away, so that what is only a variant of it no longer stands out.
        while len(found) < MOST_FOUND and candidates.any():
            tier = candidates & (secondary == secondary[candidates].min())
            best = self._simplest(int(np.where(tier, fresh, 0).argmin()), tier, left)
            first, second = int(self.first[best]), int(self.second[best])
            found.append(
                Conjunction(tuple(sorted({first, second})), float(log_p[best]), bool(secondary[best]))
            )
            taken = left & self.members[first] & self.members[second]
            left &= ~taken
            errors = errors - self.count(self.matrix[taken & self.wrong])
            sizes = sizes - self.count(self.matrix[taken])
            fresh = self.tails(errors, sizes, int((left & self.wrong).sum()), int(left.sum()), bar)
            candidates &= (fresh < bar) & (2 * errors > self.errors)
        return found

    def count(self, part: Floats) -> Ints:
        """How many rows of a 0/1 matrix each conjunction holds. Leading axes are shuffles."""
        counts: Ints = (part.swapaxes(-1, -2) @ part)[..., self.first, self.second].astype(np.int64)
        return counts

    def _bar(self, leaders: tuple[float, float], rng: np.random.Generator) -> float:
        """The log p to get under. Shuffles are run only while they could let one of the `leaders` in."""
        alpha, bonferroni = self.alpha, self.bonferroni
        allowed = int(alpha * (SHUFFLES + 1) + 1e-9)  # the rank among the shuffles that is still significant
        errors, rows = int(self.wrong.sum()), len(self.wrong)
        doubtful = [best for best in leaders if bonferroni <= best < math.log(alpha)]
        if not (doubtful and allowed) or self.screened or errors * len(self.members) ** 2 > _MOST_PRODUCTS:
            return bonferroni
        minima: list[float] = []
        bar = math.log(alpha)
        while len(minima) < SHUFFLES and bar > min(doubtful):
            shuffles = min(_SHUFFLES_AT_ONCE, SHUFFLES - len(minima))
            drawn = np.array([rng.choice(rows, errors, replace=False) for _ in range(shuffles)])
            counts = self.count(self.matrix[drawn])
            minima += self.tails(counts, self.sizes, errors, rows, bar).min(axis=1).tolist()
            if len(minima) >= allowed:
                bar = min(bar, sorted(minima)[allowed - 1])
        return max(bar, bonferroni) if len(minima) == SHUFFLES else bonferroni

    def _simplest(self, best: int, among: Bools, left: Bools) -> int:
        """One condition of a pair, where it is `among` these too and the other adds nothing sure."""
        inner = left & self.members[self.first[best]] & self.members[self.second[best]]
        counts = np.array([(inner & self.wrong).sum()]), np.array([inner.sum()])
        singles, gains = among & (self.first == self.second), {}
        for single in np.flatnonzero(singles & np.isin(self.first, (self.first[best], self.second[best]))):
            outer = left & self.members[self.first[single]]
            gains[int(single)] = self.tails(*counts, int((outer & self.wrong).sum()), int(outer.sum()), 0)[0]
        return max(
            (one for one in gains if gains[one] > _ADDS_SOMETHING), key=gains.__getitem__, default=best
        )
