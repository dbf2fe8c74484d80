"""The verdicts of `multiclass`, `multilabel` and `rank`, in `compare` and `monitor` too, under each design.

All rows are synthetic. A model's skill varies by entity or by day, or its hard rows are sampled more often.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

import cutline
from benchmarks.harness import Cell

DESIGNS = ("independent", "weights", "entities", "days")
ITEMS = 8  # in each list
ENTITY_ROWS = 10
LABEL_RATES = [0.2, 0.1, 0.05]
CLASS_SHARES = [0.65, 0.3, 0.05]


def units(rng, design, size, days):
    """The roles of `size` rows or queries, and the skill of two models on each, around 1."""
    day, entity = np.sort(rng.integers(0, days, size)), rng.integers(0, size // ENTITY_ROWS, size)
    roles = {"time": np.datetime64("2026-01-05") + day}
    skill = np.ones((2, size))
    if design == "weights":  # half the sample is hard, and only a tenth of the population
        is_hard = rng.random(size) < 0.5
        roles["weight"], skill = np.where(is_hard, 1.0, 9.0), skill * np.where(is_hard, 0.4, 1.1)
    elif design == "entities":
        roles["entity"], skill = entity, rng.uniform(0.2, 1.8, (2, size // ENTITY_ROWS))[:, entity]
    elif design == "days":
        skill = rng.uniform(0.4, 1.6, (2, days))[:, day]
    return roles, skill


@dataclass(frozen=True)
class Problem:
    name: str
    metric: str
    size: int

    @property
    def thresholds(self):
        return {"threshold": 1.5} if self.name == "multilabel" else {}

    def sample(self, rng, design, size=None, days=28, strength=(1.0, 1.0)):
        """The options of the task's command, and the two models' outputs."""
        roles, skill = units(rng, design, size or self.size, days)
        skill = skill * np.array(strength)[:, None]
        if self.name == "multiclass":
            y = rng.choice(3, skill.shape[1], p=CLASS_SHARES)
            logits = rng.standard_normal((2, len(y), 3)) + 2.2 * skill[..., None] * np.eye(3)[y]
            return roles | {"label": y}, "predicted", list(logits.argmax(axis=2))
        if self.name == "multilabel":  # a row's labels share half the variance of their errors
            y = rng.random((skill.shape[1], 3)) < LABEL_RATES
            noise = (rng.standard_normal((2, len(y), 3)) + rng.standard_normal((2, len(y), 1))) / 2**0.5
            return roles | {"label": y}, "score", list(noise + 2.5 * skill[..., None] * y)
        query = np.arange(skill.shape[1]).repeat(ITEMS)
        grade = rng.choice(3, len(query), p=[0.75, 0.17, 0.08])
        scores = rng.standard_normal((2, len(query))) + skill[:, query] * grade
        columns = {role: column[query] for role, column in roles.items()}
        return columns | {"query": query, "relevance": grade}, "score", list(scores)

    def check(self, sample, line=None):
        columns, role, (output, _) = sample
        command = cutline.rank if self.name == "ranking" else getattr(cutline, self.name)
        return command(**columns, **{role: output}, **self.thresholds, require=line and {self.metric: line})

    def compare(self, sample):
        columns, role, outputs = sample
        return cutline.compare(**columns, **{role: outputs}, **self.thresholds, metric=self.metric).outcome


PROBLEMS = (
    Problem("multiclass", "macro_f1", 1500),
    Problem("multilabel", "macro_f1", 1500),
    Problem("ranking", "ndcg@10", 400),
)


@cache
def truth(problem, design):
    sample = problem.sample(np.random.default_rng(0), design, 600 * problem.size, days=20_000)
    columns = {role: column for role, column in sample[0].items() if role not in ("time", "entity")}
    return problem.check((columns, *sample[1:])).metrics[problem.metric].value


def verdict_cells(problem, design, runs):
    rng, true, name = np.random.default_rng(1), truth(problem, design), f"{problem.name}, {design}"

    def share(outcome, wanted):
        return float(np.mean([outcome() == wanted for _ in range(runs)]))

    def verdict(line):
        return problem.check(problem.sample(rng, design), line).verdict

    def winner(lead):
        return problem.compare(problem.sample(rng, design, strength=(1, 1 + lead)))

    yield Cell(f"{name}: green at the line", share(lambda: verdict(true), "green"), at_most=0.065)
    yield Cell(f"{name}: green with 0.08 to spare", share(lambda: verdict(true - 0.08), "green"))
    yield Cell(f"{name}: winner between equals", 1 - share(lambda: winner(0), "too_close"), at_most=0.065)
    yield Cell(f"{name}: a model with twice the skill wins", share(lambda: winner(1), "better"))


def monitor_cells(problem, design, runs):
    """Each week has half as many rows as the saved report."""
    rng, true, name = np.random.default_rng(2), truth(problem, design), f"{problem.name}, {design}"

    def periods(weeks, fall):
        saved = problem.check(problem.sample(rng, design), true)
        columns, role, (steady, fallen) = problem.sample(
            rng, design, weeks * problem.size // 2, 7 * weeks, (1, fall)
        )
        is_late = columns["time"] >= np.datetime64("2026-01-05") + 7 * (weeks - 2)
        return cutline.monitor(saved, **columns, **{role: np.where(is_late, fallen.T, steady.T).T}).periods

    reds = [any(one.verdict == "red" for one in periods(52, 1)) for _ in range(runs)]
    yield Cell(f"{name}: red in a year at the line", float(np.mean(reds)), at_most=0.065)
    caught = [periods(10, 0.5)[-1].verdict == "red" for _ in range(runs)]
    yield Cell(f"{name}: red within two weeks of half the skill", float(np.mean(caught)))


def cells(runs: int) -> Iterator[Cell]:
    for problem in PROBLEMS:
        for design in DESIGNS:
            yield from verdict_cells(problem, design, min(runs, 1000))
            yield from monitor_cells(problem, design, min(runs, 200))
