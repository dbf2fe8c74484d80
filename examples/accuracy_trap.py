"""The 98.58% model that catches nothing, on synthetic data."""

from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import cutline

X, y = make_classification(20_000, n_informative=6, weights=[0.99, 0.01], flip_y=0.01, random_state=20)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)

# Trees this shallow never find a leaf where positives are the majority.
model = RandomForestClassifier(30, max_depth=2, random_state=0).fit(X_train, y_train)
accuracy = model.score(X_test, y_test)
print(f"The model's accuracy is {accuracy:.2%}.")

report = cutline.check(label=y_test, predicted=model.predict(X_test), min_recall=0.5)
idle = report.baselines["always_negative"]["accuracy"]
print(f"Flagging nothing scores {idle:.2%}.")
print(f"The model catches {report.counts.tp} of {report.positives} positives.")
print(f"Asked to catch half of them, cutline says {report.verdict}:\n")
print(report)
