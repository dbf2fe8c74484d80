"""What people write without cutline: the best F1 threshold of a file, with pandas and scikit-learn."""

import sys

import numpy as np
import pandas as pd
from sklearn import metrics

path = sys.argv[1]
table = pd.read_excel(path) if path.endswith(".xlsx") else pd.read_csv(path)
precision, recall, thresholds = metrics.precision_recall_curve(table["y"], table["p"])
threshold = thresholds[np.argmax((2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1])]
print(threshold, metrics.roc_auc_score(table["y"], table["p"]))
print(metrics.classification_report(table["y"], table["p"] >= threshold))
