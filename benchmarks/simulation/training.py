"""Test cost of `train` beside its peers, over several splits of public tables.

Every contender is judged on the same test rows. The peers fit on all the others, one-hot encoded and scaled.
The costs are assumptions. `python -m benchmarks.simulation.training` prints every result with its time.
"""

import os
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import cutline
from benchmarks.harness import Cell, print_header, print_row

SPLITS = 5
TIE = 1.02  # of the cheapest peer's cost


@dataclass(frozen=True)
class Task:
    file: str
    label: str
    positive: str
    fp_cost: float
    fn_cost: float | str
    drop: list[str] = field(default_factory=list)
    ordered: bool = False

    def table(self, split=0):
        """An ordered table has one split, so further ones end a tenth earlier each."""
        path = Path(os.environ["CUTLINE_REFERENCE_DATA"], self.file)
        table = pd.read_csv(path, sep=";" if self.ordered else ",", na_values=" ").drop(columns=self.drop)
        return table[: round(len(table) * (1 - split / 10))] if self.ordered else table

    def train(self, table, **options):
        costs = {"fp_cost": self.fp_cost, "fn_cost": self.fn_cost}
        return cutline.train(
            table, label=self.label, positive=self.positive, ordered=self.ordered, **costs, **options
        )

    def arrays(self, table, test):
        """Features, labels, and what a miss costs in each row."""
        X = pd.get_dummies(table.drop(columns=self.label)).fillna(0).to_numpy(float)
        miss = table[self.fn_cost] if isinstance(self.fn_cost, str) else np.full(len(X), self.fn_cost)
        y = (table[self.label] == self.positive).to_numpy(int)
        return StandardScaler().fit(X[~test]).transform(X), y, np.asarray(miss, float)


TASKS = {
    "bank": Task("bank_marketing.csv", "y", "yes", 1, 10, ordered=True),
    "bank without duration": Task("bank_marketing.csv", "y", "yes", 1, 10, ["duration"], ordered=True),
    "lending": Task("lending_club.csv", "Class", "bad", 1000, "funded_amnt"),
    "telco": Task("telco_churn.csv", "Churn", "Yes", 100, 500, ["customerID"]),
}


def cost(y, flagged, alarm, miss):
    return float(np.where(y, miss, alarm) @ (np.asarray(flagged) != np.asarray(y)))


def default_xgboost(X, y, alarm, miss, new, _):
    return XGBClassifier().fit(X, y).predict(new)


def tuned_threshold(X, y, alarm, miss, new, _):
    labels = pd.Series(y)  # its index leads each fold to its own rows' costs
    scorer = make_scorer(lambda actual, flagged: -cost(actual, flagged, alarm, miss[actual.index]))
    return TunedThresholdClassifierCV(XGBClassifier(), scoring=scorer).fit(X, labels).predict(new)


def empulse(name, X, y, alarm, miss, new, new_miss):
    from empulse import models

    if name == "CSThresholdClassifier":
        fitted = models.CSThresholdClassifier(XGBClassifier(), random_state=0).fit(X, y)
        return fitted.predict(new, fp_cost=alarm, fn_cost=new_miss)
    return getattr(models, name)().fit(X, y, fp_cost=alarm, fn_cost=miss).predict(new)


PEERS = {
    "XGBoost at 0.5": default_xgboost,
    "TunedThresholdClassifierCV": tuned_threshold,
    **{
        f"empulse {name}": partial(empulse, f"{name}Classifier")
        for name in ("CSBoost", "CSLogit", "CSThreshold")
    },
}


def contest(task, split, peers=PEERS):
    """Each contender's test cost and seconds."""
    table, start = task.table(split), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        report = task.train(table.reset_index(), drop="index", seed=split, out=folder)
        results = {"cutline": (report.metrics["cost"].value, time.perf_counter() - start)}
        test = table.index.isin(pd.read_csv(Path(folder, "test.csv"))["index"])
    X, y, miss = task.arrays(table, test)
    for name, peer in peers.items():
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            flagged = peer(X[~test], y[~test], task.fp_cost, miss[~test], X[test], miss[test])
        results[name] = cost(y[test], flagged, task.fp_cost, miss[test]), time.perf_counter() - start
    return results


def cells(runs):
    for name, task in TASKS.items():
        results = [contest(task, split) for split in range(SPLITS)]
        total = {who: sum(one[who][0] for one in results) for who in results[0]}
        for peer in PEERS:
            yield Cell(f"{name}: cost over that of {peer}", total["cutline"] / total[peer], at_most=TIE)


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        results = [contest(TASKS[name], split) for split in range(SPLITS)]
        print_header(name, *(f"Split {split + 1}" for split in range(SPLITS)), "Mean", "Seconds")
        for who in results[0]:
            costs, seconds = np.array([one[who] for one in results]).T
            print_row(who, *(f"{one:,.0f}" for one in (*costs, costs.mean())), f"{seconds.mean():.1f}")
