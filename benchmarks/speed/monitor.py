"""`monitor` on a year of synthetic payments, beside a script that does the same for each week."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import linear_model, metrics

import cutline
from benchmarks.harness import Job

NUMBERS, CATEGORIES = ("amount", "age"), ("channel", "region")


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.01
    return pd.DataFrame(
        {
            "ts": np.datetime64("2026-01-05", "us") + np.sort(rng.integers(364 * 86_400, size=rows)) * 10**6,
            "y": y.astype(np.int8),
            "p": special.expit(rng.normal(3.5 * y) * 3 - 9),
            "amount": rng.lognormal(4, 1, rows),
            "age": rng.normal(40, 10, rows),
            "channel": pd.Categorical.from_codes(rng.integers(3, size=rows), ["app", "shop", "web"]),
            "region": pd.Categorical.from_codes(rng.integers(4, size=rows), ["e", "n", "s", "w"]),
        }
    )


def script(reference, calibrator, threshold, live):
    """Metrics with intervals, label-free estimates and drift tests. It searches no segments."""
    weeks = []
    for _, week in live.groupby(pd.Grouper(key="ts", freq="W")):
        y, p = week["y"].to_numpy(), week["p"].to_numpy()
        flagged = p >= threshold
        _, fp, fn, tp = metrics.confusion_matrix(y, flagged).ravel()
        chance = calibrator.predict_proba(special.logit(p)[:, None])[:, 1]
        figures = [stats.binomtest(tp, tp + rest, 0.8).proportion_ci() for rest in (fn, fp)]
        figures += [metrics.roc_auc_score(y, p), metrics.average_precision_score(y, p)]
        figures += [chance[flagged].mean(), chance[flagged].sum() / chance.sum()]
        figures += [stats.ks_2samp(reference[name], week[name], method="asymp") for name in ("p", *NUMBERS)]
        for name in CATEGORIES:
            sizes = [table[name].value_counts(sort=False) for table in (reference, week)]
            figures.append(stats.chi2_contingency(sizes))
        weeks.append(figures)
    return weeks


def jobs() -> Iterator[Job]:
    reference = payments(50_000, 0)
    report = cutline.check(reference, label="y", score="p", time="ts", min_recall=0.8)
    calibrator = linear_model.LogisticRegression().fit(
        special.logit(reference[["p"]].to_numpy()), reference["y"]
    )
    for rows in (1_000_000, 10_000_000):
        live = payments(rows, 1)
        peer = partial(script, reference, calibrator, report.threshold, live)
        name = f"monitor, {rows:,} rows in 52 weeks"
        yield Job(name, partial(cutline.monitor, report, live), {"pandas + scikit-learn + SciPy": peer})
