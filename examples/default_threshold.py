"""The threshold nobody chose, on synthetic data: `predict` cuts at 0.5, whatever an error costs."""

from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cutline

COSTS = {"fp_cost": 1, "fn_cost": 20}

X, y = make_classification(20_000, n_informative=6, weights=[0.99, 0.01], flip_y=0.01, random_state=20)
X_rest, X_test, y_rest, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
X_train, X_val, y_train, y_val = train_test_split(X_rest, y_rest, stratify=y_rest, random_state=0)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)

test = {"label": y_test, "score": model.predict_proba(X_test)[:, 1]}
validation = {"label": y_val, "score": model.predict_proba(X_val)[:, 1]}

# The threshold is picked on the validation rows, so the test rows judge both fairly.
usual = cutline.check(**test, threshold=0.5, **COSTS)
chosen = cutline.check(**test, validation=validation, **COSTS)

print(f"A false alarm costs {COSTS['fp_cost']} and a miss costs {COSTS['fn_cost']}.")
for name, report in (("The default", usual), ("cutline's pick", chosen)):
    print(
        f"{name}, {report.threshold:.3g}, catches {report.counts.tp} of {report.positives} positives"
        f" with {report.counts.fp} false alarms, at a cost of {report.metrics['cost'].value:,.0f}."
    )
print(f"\n{chosen}")
