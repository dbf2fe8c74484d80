"""The noise column ranked first, on synthetic data."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import cutline

ROWS = 5000

# Only `signal` has anything to do with the label: it is the label, with a quarter flipped.
rng = np.random.default_rng(202)
X = pd.DataFrame(
    {"signal": rng.integers(2, size=ROWS), "noise": rng.random(ROWS), "ticket": rng.integers(1000, size=ROWS)}
)
y = X["signal"] ^ (rng.random(ROWS) < 0.25)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
model = RandomForestClassifier(300, random_state=0).fit(X_train, y_train)

built_in = pd.Series(model.feature_importances_, X.columns).sort_values(ascending=False)
print("The forest's own ranking:", ", ".join(f"{name} {share:.0%}" for name, share in built_in.items()))

report = cutline.importance(model, X_test, y_test, metric="accuracy", repeats=20)
print("Shuffling each column on held-out rows ranks them:", ", ".join(report.features))
print(f"\n{report}")
