"""Synthetic data as teams have it: sampled, in days, by entity, with heavy tails. Every truth is exact.

A score is normal with variance 1 in each class. A design shares part of that variance within days or
entities, or samples the rows, and so leaves the population and all its metrics as they are.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, special

MONDAY = np.datetime64("2026-01-05")
SCORES = np.arange(12, -7, -0.001).round(3)
TIER_SHARES, TIER_WEIGHTS = (0.5, 0.9), (1, 2, 3)  # the edges, as quantiles of the amounts
BLIND_FROM = 0.98  # the quantile of the amounts above which a blind model sees nothing
BETA = 2


@dataclass(frozen=True)
class Lognormal:
    sigma: float

    def quantile(self, share):
        return np.exp(self.sigma * special.ndtri(share) - self.sigma**2 / 2)

    def money_below(self, share):
        """Amounts average 1."""
        return special.ndtr(special.ndtri(share) - self.sigma)


@dataclass(frozen=True)
class Pareto:
    shape: float

    def quantile(self, share):
        return (1 - 1 / self.shape) * (1 - np.asarray(share)) ** (-1 / self.shape)

    def money_below(self, share):
        return 1 - (1 - np.asarray(share)) ** (1 - 1 / self.shape)


@dataclass(frozen=True)
class World:
    separation: float = 3.5
    positives: float = 200  # expected
    rate: float = 0.02
    fp_cost: float = 0.1
    amounts: Lognormal | Pareto = Lognormal(1)
    blind: bool = False
    step: float = 0.001  # of the scores
    days: int = 1
    volume: float = 0  # the coefficient of variation of a day's rows
    day_effect: tuple[float, float] = (
        0,
        0,
    )  # the shift of a day's scores, in standard deviations: positives', negatives'
    correlation: float = 0  # of neighbouring days' volumes and shifts
    weekend: float = 1  # a weekend day's rows over a weekday's
    season: float = 0  # the amplitude of the positive rate's swing, every four weeks
    ring: int = 1  # positives that come together, with one score on one day
    entity_rows: float = 0  # on average, in each class; they are spread over the days
    entity_effect: float = 0  # the share of the variance that an entity's rows have in common
    labelled: tuple[
        tuple[float, float], ...
    ] = ()  # from each share of the highest scores down, 1 row in so many
    by_rival: bool = False  # whether that goes by another model's score
    negatives_kept: float = 1
    evading: float = 0  # the share of positives whose scores a stress rule lowers by 1
    drift: float = 0.3  # of the scores since the validation data, which gives a PSI of about 0.08
    miscalibration: tuple[float, float] = (0.9, -0.1)  # the factor and the shift of the stated log-odds

    @property
    def rows(self) -> float:
        return self.positives / self.rate

    def sample(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        days = np.arange(self.days)
        sigma = math.sqrt(math.log1p(self.volume**2))
        volume = self._weekly * np.exp(sigma * self._wander(rng) - sigma**2 / 2) / self._weekly.sum()
        swing = 1 + self.season * np.sin(2 * np.pi * (days / 28 + rng.random()))
        sides = [
            self._side(rng, self.positives * volume * swing, self.day_effect[0], self.ring),
            self._side(
                rng, (self.rows - self.positives) * volume * self.negatives_kept, self.day_effect[1], 1
            ),
        ]
        day, noise, entity = (np.concatenate(column) for column in zip(*sides, strict=True))
        label, share = np.arange(len(day)) < len(sides[0][0]), rng.random(len(day))
        lifted = label & ~(self.blind & (share > BLIND_FROM))
        score = self.separation * lifted + noise - (label & (rng.random(len(day)) < self.evading))
        table = {
            "label": label,
            "score": (np.floor(score / self.step) * self.step).round(3),
            "amount": self.amounts.quantile(share),
            "time": MONDAY + day.astype("timedelta64[D]"),
            "group": rng.integers(2, size=len(day)),
        }
        if self.entity_rows:
            table["entity"] = 2 * entity + label
        weight = np.where(label, 1, 1 / self.negatives_kept)
        if self.labelled:
            seen = self.separation * label + rng.normal(size=len(day)) if self.by_rival else score
            edges = [self.threshold_at("flagged_share", top) for top, _ in self.labelled]
            one_in = np.append(1, [n for _, n in self.labelled])[np.searchsorted(np.negative(edges), -seen)]
            kept = rng.random(len(day)) * one_in < 1
            return {name: column[kept] for name, column in (table | {"weight": weight * one_in}).items()}
        return table if self.negatives_kept == 1 else table | {"weight": weight}

    @property
    def _weekly(self):
        """Each day's rows over those of a mean day of the week."""
        return np.where(np.arange(self.days) % 7 < 5, 1, self.weekend) / (5 + 2 * self.weekend) * 7

    def _wander(self, rng):
        """A stationary autoregression over the days, with variance 1."""
        path = rng.normal(size=self.days)
        for day in range(1, self.days):
            path[day] = self.correlation * path[day - 1] + math.sqrt(1 - self.correlation**2) * path[day]
        return path

    def _side(self, rng, expected, day_effect, ring):
        day = np.repeat(np.arange(self.days), rng.poisson(expected / ring))
        entities = max(round(len(day) / self.entity_rows), 1) if self.entity_rows else 1
        entity, own = rng.integers(entities, size=len(day)), math.sqrt(1 - day_effect**2 - self.entity_effect)
        noise = day_effect * self._wander(rng)[day] + own * rng.normal(size=len(day))
        noise += math.sqrt(self.entity_effect) * rng.normal(size=entities)[entity]
        return [column.repeat(ring) for column in (day, noise, entity)]

    def options(self, table: dict, **policy) -> dict:
        """For `cutline.check`."""
        roles = {role: role for role in ("label", "score", "time", "weight", "entity") if role in table}
        tiers = {
            "column": "amount",
            "edges": self.amounts.quantile(TIER_SHARES).tolist(),
            "weights": TIER_WEIGHTS,
        }
        costs = {"false_positive": self.fp_cost, "false_negative": "amount"}
        quick = {
            "silence": ["expected_loss_saves"],
            "ignore": ["amount", "group"],
        }  # neither bears on a judgement
        return roles | {"policy": {"tiers": tiers, "cost": costs, "beta": BETA, **quick, **policy}}

    @cached_property
    def scores(self) -> np.ndarray:
        return SCORES[np.round(SCORES * 1000) % round(self.step * 1000) == 0]

    @cached_property
    def truth(self) -> dict[str, np.ndarray]:
        """Each metric at each of `scores`, written out apart from cutline's own formulas."""
        edges = np.array([0, *TIER_SHARES, BLIND_FROM, 1])
        shares, money = np.diff(edges), np.diff(self.amounts.money_below(edges))
        means = np.array([self.separation] * 3 + [0 if self.blind else self.separation])[:, None]
        caught = (1 - self.evading) * special.ndtr(means - self.scores) + self.evading * special.ndtr(
            means - 1 - self.scores
        )
        recall, raised, P, N = (
            shares @ caught,
            special.ndtr(-self.scores),
            self.positives,
            self.rows - self.positives,
        )
        tp, fp = P * recall, N * raised
        fn, tn, missed = P - tp, N - fp, P * (money @ (1 - caught))
        tiers = [
            2
            * P
            * (shares[one] @ caught[one])
            / (P * (shares[one] @ caught[one]) + shares[one].sum() * (P + fp))
            for one in (slice(0, 1), slice(1, 2), slice(2, 4))
        ]
        gained, cost = np.diff(recall, prepend=0), missed + self.fp_cost * fp
        found = {
            "recall": recall,
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "fbeta": (1 + BETA**2) * tp / ((1 + BETA**2) * tp + BETA**2 * fn + fp),
            "tiered_f1": np.average(tiers, axis=0, weights=TIER_WEIGHTS),
            "mcc": (tp * tn - fp * fn) / np.sqrt(np.maximum((tp + fp) * (fn + tn) * P * N, 1e-300)),
            "lift": tp / (tp + fp) / self.rate,
            "specificity": 1 - raised,
            "accuracy": (tp + tn) / self.rows,
            "flagged_share": (tp + fp) / self.rows,
            "alerts_per_day": (tp + fp) / self._weekly.sum(),
            "misses_per_month": 30 * fn / self._weekly.sum(),
            "cost": cost,
            "money_missed": missed,
            "savings": 1 - cost / min(P, self.fp_cost * N),
            "roc_auc": np.diff(raised, prepend=0) @ (recall - gained / 2),
            "average_precision": gained @ (tp / (tp + fp)),
            "ks": np.max(recall - raised),
            "npv": tn / (tn + fn),
            "fpr": raised,
            "youden": recall - raised,
            "balanced_accuracy": (recall + 1 - raised) / 2,
            "lr_positive": recall / raised,
            "lr_negative": (1 - recall) / (1 - raised),
            "approval_rate": (tn + fn) / self.rows,
            "bad_rate": fn / (tn + fn),
        }
        found["gini"] = 2 * found["roc_auc"] - 1
        for name, risk in (("net_benefit", self.probability(self.scores)), ("net_benefit@10%", 0.1)):
            found[name] = (tp - fp * risk / np.maximum(1 - risk, 1e-16)) / self.rows
        for name, edge in (("partial_auc", 0.1), ("partial_auc@1%", 0.01)):
            area = np.interp(np.linspace(0, edge, 40_001)[1::2], raised, recall).mean() * edge
            found[name] = (1 + (area - edge**2 / 2) / (edge - edge**2 / 2)) / 2
        found["psi"] = self._psi(tp + fp)
        found |= self._calibration(*(np.diff(side, prepend=0) / self.rows for side in (tp, fp)))
        for size, alerts in (("200", 200), ("1%", 0.01 * self.rows), ("2%", 0.02 * self.rows)):
            hits = np.interp(alerts, tp + fp, tp)
            found |= {
                f"precision@{size}": hits / alerts,
                f"recall@{size}": hits / P,
                f"lift@{size}": hits / alerts / self.rate,
            }
        return {name: np.broadcast_to(value, self.scores.shape) for name, value in found.items()}

    def probability(self, score):
        """What the model states. Unless it is blind, (1, 0) makes that the truth."""
        log_odds = special.logit(self.rate) + self.separation * (score + self.step / 2 - self.separation / 2)
        return special.expit(self.miscalibration[0] * log_odds + self.miscalibration[1])

    def earlier(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Validation data, whose scores were `drift` lower, to the nearest step."""
        table = self.sample(rng)
        return table | {"score": (table["score"] - self.step * round(self.drift / self.step)).round(3)}

    def _psi(self, flagged) -> float:
        """Against `earlier`, on its deciles. Ties can leave fewer."""
        shares, steps = flagged / self.rows, round(self.drift / self.step)
        ends = np.unique(np.abs(shares - np.arange(1, 10)[:, None] / 10).argmin(axis=1))
        before, after = (np.diff(shares[one], prepend=0, append=1) for one in (ends, ends + steps))
        return (after - before) @ np.log(after / before)

    def _calibration(self, positives, negatives) -> dict[str, float]:
        """From the share of all rows that each class has at each of `scores`."""
        stated = self.probability(self.scores).clip(1e-15, 1 - 1e-15)
        rows, place = positives + negatives, special.logit(stated)

        def excess(intercept, slope):
            return positives - rows * special.expit(intercept + slope * place)

        def intercept(slope):
            return optimize.brentq(lambda one: excess(one, slope).sum(), -50, 50)

        return {
            "brier": positives @ (1 - stated) ** 2 + negatives @ stated**2,
            "log_loss": -positives @ np.log(stated) - negatives @ np.log1p(-stated),
            "ece": np.abs(np.bincount((10 * stated).astype(int), excess(0, 1))).sum(),
            "calibration_slope": optimize.brentq(lambda one: excess(intercept(one), one) @ place, 0.1, 5),
            "calibration_intercept": intercept(1),
            "observed_expected": positives.sum() / (rows @ stated),
        }

    def at(self, threshold: float, metric: str) -> float:
        return float(self.truth[metric][max(np.searchsorted(-self.scores, -threshold, side="right") - 1, 0)])

    def threshold_at(self, metric: str, value: float) -> float:
        """For a metric that rises as the threshold falls."""
        return float(self.scores[np.searchsorted(self.truth[metric], value)])

    @cached_property
    def halved(self) -> "World":
        """One of the two groups."""
        return replace(self, positives=self.positives / 2)


MODELS = {"strong": {"separation": 3.5}, "weak": {"separation": 1.8}}
DESIGNS = {
    "independent rows": {},
    "negatives kept 1 in 10": {"negatives_kept": 0.1},
    "low scores labelled 1 in 20": {"labelled": ((0.03, 20),)},
    "low scores labelled 1 in 100": {"labelled": ((0.03, 100),)},
    "labelled in five strata": {"labelled": ((0.01, 2), (0.03, 5), (0.1, 20), (0.4, 50))},
    "even days": {"days": 28},
    "bursty days": {"days": 28, "volume": 0.3},
    "a day effect": {"days": 28, "volume": 0.15, "day_effect": (0.5, 0)},
    "rings of four": {"days": 28, "ring": 4},
    "entities, errors apart": {"entity_rows": 4},
    "entities, errors together": {"entity_rows": 4, "entity_effect": 0.9},
    "lognormal amounts, blind to the top": {"amounts": Lognormal(2), "blind": True, "positives": 60},
    "Pareto amounts, blind to the top": {"amounts": Pareto(1.5), "blind": True, "positives": 60},
    "coarse scores": {"step": 0.5},
    "autocorrelated days": {"days": 56, "volume": 0.2, "day_effect": (0.4, 0.2), "correlation": 0.6},
    "entities that span days": {"days": 28, "day_effect": (0.4, 0.1), "entity_rows": 5, "entity_effect": 0.4},
    "a seasonal base rate": {"days": 42, "season": 0.5},
    "quiet weekends, 17 days": {"days": 17, "weekend": 0.2, "volume": 0.1},
    "six bursty days": {"days": 6, "volume": 0.3, "day_effect": (0.5, 0)},
    "weights with entities": {
        "negatives_kept": 0.2,
        "labelled": ((0.1, 4),),
        "entity_rows": 4,
        "entity_effect": 0.6,
    },
    "twelve large entities": {"entity_rows": 16, "entity_effect": 0.6},
    "labelled by a rival's score": {"labelled": ((0.03, 20),), "by_rival": True},
}
