"""`train` and `predict` on a synthetic table, beside the scikit-learn code that does the core of each."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, cross_val_score, train_test_split
from xgboost import XGBClassifier

import cutline
from benchmarks.harness import Job
from benchmarks.simulation.training import cost

COSTS = {"fp_cost": 1, "fn_cost": 20}
SETTINGS = {"n_estimators": 300, "learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
BY_HAND = """
import sys, pandas, xgboost
model = xgboost.Booster(model_file=sys.argv[1])
rows = pandas.read_csv(sys.argv[2])
rows["score"] = model.inplace_predict(rows.filter(like="x").to_numpy())
rows.assign(flagged=rows["score"] >= 0.05).to_csv(sys.argv[3], index=False)
"""


def table(rows):
    X, y = make_classification(rows, 20, n_informative=6, weights=[0.97], random_state=0)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def by_hand(rows):
    """Compares two models, calibrates the better, tunes its threshold and measures importance."""
    X, new, y, actual = train_test_split(rows.drop(columns="y"), rows["y"], test_size=0.2, random_state=0)
    scorer = make_scorer(lambda y, flagged: -cost(y, flagged, *COSTS.values()))
    models = (LogisticRegression(), XGBClassifier(**SETTINGS))
    best = max(models, key=lambda one: cross_val_score(one, X, y, scoring="average_precision", cv=3).mean())
    calibrated = CalibratedClassifierCV(best, cv=3, ensemble=False)
    tuned = TunedThresholdClassifierCV(calibrated, scoring=scorer, cv=0.25, refit=False).fit(X, y)
    return permutation_importance(tuned, new, actual, scoring="average_precision", random_state=0)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def jobs():
    rows, home = table(20_000), Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, home)
    train = partial(cutline.train, rows, label="y", **COSTS)
    yield Job("train, 20,000 × 20", train, {"scikit-learn and XGBoost": partial(by_hand, rows)})

    train(out=home / "run")
    for size in (1000, 500_000):
        new, scored = home / f"{size}.csv", home / "scored.csv"
        table(size).round(4).to_csv(new, index=False)
        ours = partial(python, "-m", "cutline", "predict", home / "run", new, "-o", scored)
        peer = partial(python, "-c", BY_HAND, home / "run/xgboost.json", new, scored)
        yield Job(f"predict, {size:,} rows, CSV to CSV, whole process", ours, {"pandas and XGBoost": peer})
