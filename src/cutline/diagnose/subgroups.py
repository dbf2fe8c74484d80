"""Subgroup discovery: the conditions, and pairs of them, under which errors are too common to be chance.

For the field, see Atzmueller (2015, WIREs Data Mining and Knowledge Discovery). A condition is plain, such as
`channel is "phone"` or `amount < 120`. The product of the 0/1 matrix of conditions with itself counts every
pair at once, and its diagonal counts the single conditions. Each is scored by Fisher's exact test, and judged
against the whole search.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cutline.schema.diagnosis import Condition
from cutline.stats import special
from cutline.stats.arrays import Bools, Floats, Ints, Values, run_starts
from cutline.stats.rows import Levels
from cutline.stats.sample import FEW_NUMBERS, FEWEST_ROWS, Sample, level_sizes, missing_in

MOST_LEVELS = 100  # of one column, the commonest first; rarer ones seldom hold enough errors to show
HOURS = 6  # in a window, such as a night or a morning; one begins every three hours

PERMUTATIONS = 199  # with the data itself 200, so that a level of 2.5% is a whole rank
ODDS_RATIO = 2  # a segment with less than this against the rest is not worth a reader's time
MOST_CONDITIONS = 400  # that are paired, as the work grows with their square; those with most excess errors
MOST_FOUND = 5  # of each kind of error; a reader acts on few
_PERMUTATIONS_AT_ONCE = 20  # bounds the memory, and lets a hopeless test stop early
_MOST_PRODUCTS = 2e7  # in one shuffle; counts that large lose little to Bonferroni's bound
_WORDS_AT_ONCE = 1 << 17  # of a product, so that they stay in the cache
_TAIL_TERMS = 40  # each is under half the last, given the odds ratio
_ADDS_SOMETHING = math.log(0.001)  # strict, since a pair's second condition was the best of many


class ConditionSpace:
    """Some rows of a sample, which conditions are proposed for and tried on."""

    def __init__(self, sample: Sample, rows: Ints | slice = slice(None)) -> None:
        self.sample = sample = sample[rows]
        time = sample.cases.time
        hours = np.zeros(0, int) if time is None else time.astype("datetime64[h]").astype(np.int64)
        self._hour, self._weekday = hours % 24, (hours // 24 + 3) % 7

    def meeting(self, condition: Condition) -> Bools:
        value, column = condition.value, self.sample.columns.get(condition.column)
        found: Bools
        match condition.kind, column, value:
            case "hours", _, int(first):
                found = ((np.arange(24) - first) % 24 < ((condition.until or 0) - first) % 24)[self._hour]
            case "weekday", _, _:
                found = self._weekday == value
            case "weekend", _, _:
                found = self._weekday >= 5
            case "value", Levels(codes, names), str(name):
                found = codes == names.index(name)
            case "equals" | "below" | "from", np.ndarray() as numbers, float(edge):
                compare = {"equals": np.equal, "below": np.less, "from": np.greater_equal}[condition.kind]
                found = compare(numbers, edge)
            case _:
                found = missing_in(self.sample.columns[condition.column])
        return found

    def conditions(self) -> tuple[list[Condition], NDArray[np.uint8]]:
        """Those that split these rows, and for each a row of packed bits: which rows meet it."""
        size = len(self.sample)
        tried = ((one, self.meeting(one)) for one in chain(self._of_columns(), self._of_time()))
        kept = [
            (one, np.packbits(rows)) for one, rows in tried if FEWEST_ROWS <= np.count_nonzero(rows) < size
        ]
        packed = np.array([rows for _, rows in kept], np.uint8).reshape(len(kept), math.ceil(size / 8))
        return [one for one, _ in kept], packed

    def _of_columns(self) -> Iterator[Condition]:
        for name, column in self.sample.columns.items():
            yield Condition("missing", name)
            if isinstance(column, Levels):
                commonest = np.argsort(-level_sizes(column), kind="stable")[:MOST_LEVELS]
                yield from (Condition("value", name, column.names[code]) for code in commonest)
            elif isinstance(column, np.ndarray):
                yield from _of_numbers(name, np.sort(column[~np.isnan(column)]))

    def _of_time(self) -> Iterator[Condition]:
        if name := self.sample.roles.get("time"):
            yield from (Condition("hours", name, hour, (hour + HOURS) % 24) for hour in range(0, 24, 3))
            yield from (Condition("weekday", name, day) for day in range(7))
            yield Condition("weekend", name)


def _of_numbers(name: str, ordered: Floats) -> Iterator[Condition]:
    distinct = ordered[run_starts(ordered)]
    if len(distinct) <= FEW_NUMBERS:
        yield from (Condition("equals", name, float(str(value))) for value in distinct)
    if len(distinct) <= 2:
        return
    # A quintile at the lowest value moves up to the next, so that a mostly zero column still splits.
    quintiles = np.maximum(ordered[np.arange(1, 5) * len(ordered) // 5], distinct[1])
    spread = float(quintiles[-1]) - float(quintiles[0]) or float(distinct[1]) - float(distinct[0])
    digits = 2 - math.floor(math.log10(min(spread, abs(float(quintiles[0])) or spread)))
    for edge in dict.fromkeys(round(float(quintile), digits) for quintile in quintiles):
        yield from (Condition("below", name, edge), Condition("from", name, edge))


@dataclass(frozen=True)
class Conjunction:
    conditions: tuple[int, ...]  # places among those kept
    log_p: float
    secondary: bool


def stands_out(errors: Values, rows: Values, all_errors: Values, all_rows: Values) -> Values:
    inside = errors * (all_rows - rows - all_errors + errors)
    outside = (rows - errors) * (all_errors - errors)
    return (inside >= ODDS_RATIO * outside) & (inside > 0)


class HypergeometricTail:
    """Fisher's exact test, one-sided: log P(at least so many errors in so many rows), up to `size` rows."""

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


class SubgroupSearch:
    """`packed` has a row for each condition. Conjunction i is `first[i]` and `second[i]` of those `kept`."""

    def __init__(self, packed: NDArray[np.uint8], wrong: Bools, alpha: float) -> None:
        self.wrong, self.alpha, self.tails = wrong, alpha, HypergeometricTail(len(wrong))
        sizes, hits = (np.bitwise_count(one).sum(axis=1) for one in (packed, packed & np.packbits(wrong)))
        excess = (hits - sizes * wrong.mean()) / np.sqrt(sizes)
        self.kept = np.sort(np.argsort(-excess, kind="stable")[:MOST_CONDITIONS])
        self.members = np.unpackbits(packed[self.kept], axis=1, count=len(wrong)).view(np.bool_)
        self.screened = len(packed) > MOST_CONDITIONS
        pairs = _products(self.members).astype(np.int64)
        alone = np.diag(pairs)
        narrower = np.triu(pairs < np.minimum.outer(alone, alone)) | np.eye(len(pairs), dtype=np.bool_)
        self.first, self.second = np.nonzero(narrower & (pairs >= FEWEST_ROWS) & (2 * pairs <= len(wrong)))
        self.sizes = pairs[self.first, self.second]
        self.tried = math.comb(len(packed) + 1, 2) if self.screened else len(self.sizes)
        self.errors = self.count(self.members.compress(wrong, axis=1))
        self.log_p = self.tails(self.errors, self.sizes, int(wrong.sum()), len(wrong), math.log(alpha))
        self.bonferroni = math.log(alpha / max(self.tried, 1))

    def run(self, secondary: Bools, rng: np.random.Generator) -> list[Conjunction]:
        """Finds something in random errors with a chance of `alpha`. What is `secondary` is found last."""
        log_p, left = self.log_p, np.ones(len(self.wrong), np.bool_)
        bar = self._critical_value((log_p[~secondary].min(initial=0), log_p.min()), rng)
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
            errors = errors - self.count(self.members.compress(taken & self.wrong, axis=1))
            sizes = sizes - self.count(self.members.compress(taken, axis=1))
            fresh = self.tails(errors, sizes, int((left & self.wrong).sum()), int(left.sum()), bar)
            candidates &= (fresh < bar) & (2 * errors > self.errors)
        return found

    def count(self, part: Bools) -> Ints:
        """The rows of each conjunction. `part` is laid out as `members`, after any axis of shuffles."""
        counts: Ints = _products(part)[..., self.first, self.second].astype(np.int64)
        return counts

    def _critical_value(self, leaders: tuple[float, float], rng: np.random.Generator) -> float:
        """The log p to get under: by the min-P permutation test, or else by Bonferroni's bound.

        The test is that of Westfall and Young (1993, Resampling-Based Multiple Testing). Shuffles are run
        only while they could let one of the `leaders` in.
        """
        alpha, bonferroni = self.alpha, self.bonferroni
        allowed = int(
            alpha * (PERMUTATIONS + 1) + 1e-9
        )  # the rank among the shuffles that is still significant
        errors, rows = int(self.wrong.sum()), len(self.wrong)
        undecided = [best for best in leaders if bonferroni <= best < math.log(alpha)]
        if not (undecided and allowed) or self.screened or errors * len(self.members) ** 2 > _MOST_PRODUCTS:
            return bonferroni
        minima: list[float] = []
        bar = math.log(alpha)
        while len(minima) < PERMUTATIONS and bar > min(undecided):
            shuffles = min(_PERMUTATIONS_AT_ONCE, PERMUTATIONS - len(minima))
            drawn = np.array([rng.choice(rows, errors, replace=False) for _ in range(shuffles)])
            counts = self.count(self.members.take(drawn, axis=1).swapaxes(0, 1))
            minima += self.tails(counts, self.sizes, errors, rows, bar).min(axis=1).tolist()
            if len(minima) >= allowed:
                bar = min(bar, sorted(minima)[allowed - 1])
        return max(bar, bonferroni) if len(minima) == PERMUTATIONS else bonferroni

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


def _products(members: Bools) -> Ints:
    """How many rows meet each pair of conditions, on the diagonal and above it.

    Counting bits is faster than BLAS, whose threads would also take the cores from ours.
    """
    *shuffles, size, rows = members.shape
    packed = np.zeros((*shuffles, size, 8 * math.ceil(rows / 64)), np.uint8)
    packed[..., : math.ceil(rows / 8)] = np.packbits(members, axis=-1)
    words = np.moveaxis(packed.view(np.uint64), -1, 0).copy()
    products = np.zeros((*shuffles, size, size), np.int32)
    step = _WORDS_AT_ONCE // max(words.size, 1) + 1
    for start in range(0, size, step):
        both = words[..., start : start + step, None] & words[..., None, start:]
        products[..., start : start + step, start:] = np.bitwise_count(both).sum(axis=0, dtype=np.int32)
    return products
