"""The expected-loss rule beside empulse's per-row rule, on a synthetic fraud table.

Each cell is a mean over seeds. `python -m benchmarks.simulation.expected_loss` prints the costs themselves.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

import cutline
from benchmarks.harness import Cell, print_header, print_row

ALARM = 25.0
SEPARATION = 2.5
MATCH = 0.995  # of a peer's savings
# What becomes of the true log-odds. Each keeps the ranking.
SCORES = {
    "calibrated": special.expit,
    "trained on balanced classes": lambda z: special.expit(z + special.logit(0.99)),
    "overconfident": lambda z: special.expit(2.5 * z),
    "squashed": lambda z: special.expit(z) ** 0.3 * 0.6,
    "bent": lambda z: special.expit(np.where(z > -3, 0.3 * z - 2.1, z)),
}


def frauds(seed: tuple[int, int], rows: int, scores: str = "calibrated") -> dict[str, np.ndarray]:
    """1% fraud. Frauds are larger, and the model knows it, so a calibrated score is the whole truth."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.01
    signal, size = rng.normal(SEPARATION * fraud), rng.normal(0.8 * fraud)
    log_odds = SEPARATION * (signal - SEPARATION / 2) + 0.8 * (size - 0.4) + special.logit(0.01)
    return {"fraud": fraud, "amount": np.exp(4.2 + 1.3 * size).round(2), "score": SCORES[scores](log_odds)}


def cost(table: dict[str, np.ndarray], flagged: np.ndarray) -> float:
    return float(ALARM * np.sum(flagged & ~table["fraud"]) + table["amount"][table["fraud"] & ~flagged].sum())


def ours(validation: dict[str, np.ndarray], test: dict[str, np.ndarray], rule: str) -> float:
    options = {"label": "fraud", "score": "score", "fp_cost": ALARM, "fn_cost": "amount"}
    return cutline.check(test, validation=validation, rule=rule, **options).metrics["cost"].value


def empulse(validation: dict[str, np.ndarray], test: dict[str, np.ndarray], calibrator: str | None) -> float:
    from empulse.models import CSThresholdClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class GivenScores(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.array([0, 1])
            return self

        def predict_proba(self, X):
            return np.column_stack((1 - X[:, 0], X[:, 0]))

        def predict(self, X):
            return (X[:, 0] >= 0.5).astype(int)

    model = CSThresholdClassifier(GivenScores(), calibrator=calibrator, random_state=0)
    model.fit(validation["score"][:, None], validation["fraud"].astype(int), fp_cost=ALARM, fn_cost=1.0)
    return cost(test, model.predict(test["score"][:, None], fp_cost=ALARM, fn_cost=test["amount"]) == 1)


def mean_costs(scores: str, seeds: int, rows: int = 50_000) -> dict[str, float]:
    def costs(seed: int) -> dict[str, float]:
        validation, test = (frauds((seed, part), rows, scores) for part in (0, 1))
        return {
            "nothing flagged": cost(test, np.zeros(rows, dtype=bool)),
            "one threshold": ours(validation, test, "score"),
            "expected loss": ours(validation, test, "expected-loss"),
            **{
                f"empulse, {how or 'as is'}": empulse(validation, test, how)
                for how in (None, "sigmoid", "isotonic")
            },
        }

    runs = [costs(seed) for seed in range(seeds)]
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def cells(runs: int) -> Iterator[Cell]:
    for scores in SCORES:
        costs = mean_costs(scores, seeds=max(runs // 100, 2))
        saved = {name: costs["nothing flagged"] - spent for name, spent in costs.items()}
        # With true probabilities, empulse's rule as it is cannot be beaten: matching is all there is.
        # Its isotonic option undoes any distortion too, so that is also one to match.
        for peer in (name for name in costs if name.startswith("empulse")):
            least = MATCH if scores == "calibrated" or "isotonic" in peer else 1
            # The plain ratio, but still above 1 where the peer loses money.
            over = 1 + (saved["expected loss"] - saved[peer]) / abs(saved[peer])
            yield Cell(f"{scores}: savings over those of {peer}", over, least)


if __name__ == "__main__":
    table = {scores: mean_costs(scores, seeds=20) for scores in SCORES}
    print_header("Scores", *table["calibrated"])
    for scores, costs in table.items():
        print_row(scores, *(f"{spent:,.0f}" for spent in costs.values()))
