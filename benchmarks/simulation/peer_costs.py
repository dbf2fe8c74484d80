"""Cost, savings and minimum-risk decisions, against empulse on random cost matrices."""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell
from cutline.schema.rules import ExpectedLossRule
from cutline.stats.costs import CostTerms

ROWS = 2000


def differences(rng: np.random.Generator) -> list[float]:
    """Each cost is a number or a column, and some positives are not worth catching."""
    from empulse.metrics import cost_loss, savings_score

    score = rng.beta(0.5, 3, ROWS)
    label = (rng.random(ROWS) < score).astype(int)
    columns = rng.uniform(0, 3, ROWS), rng.lognormal(4, 1, ROWS), rng.uniform(0, 20, ROWS), rng.random(ROWS)
    terms = CostTerms(*(one if rng.random() < 0.5 else float(one[0]) for one in columns))
    harm, loss, fee, share = terms
    theirs = {"tp_cost": fee + (1 - share) * loss, "fp_cost": fee + harm, "fn_cost": loss}
    found = cutline.check(label, score, threshold=0.3, **terms._asdict()).metrics
    rule, flagged = ExpectedLossRule(), (score >= 0.3).astype(int)
    even = rule.break_even(CostTerms(*(None if np.ndim(one) else one for one in terms)))
    by_rule = (rule.values(score, *terms) >= even).astype(int)
    return [
        found["cost"].value / cost_loss(label, flagged, **theirs) - 1,
        found["savings"].value - savings_score(label, flagged, **theirs),
        # Given probabilities, empulse cuts each row at its own threshold of least risk.
        cost_loss(label, by_rule, **theirs) / cost_loss(label, score, **theirs) - 1,
    ]


def cells(runs: int) -> Iterator[Cell]:
    rng = np.random.default_rng(0)
    largest = np.abs([differences(rng) for _ in range(runs // 20)]).max(axis=0)
    for name, value in zip(("cost", "savings", "cost of the expected-loss rule"), largest, strict=True):
        yield Cell(f"{name}: largest difference, in billionths", 1e9 * value, at_most=1)
