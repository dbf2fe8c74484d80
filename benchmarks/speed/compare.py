"""`compare` on synthetic scores, against 1,000 paired resamples of the difference in ROC-AUC alone."""

from collections.abc import Iterator

import numpy as np
import rapidstats
from scipy import stats

import cutline
from benchmarks.harness import Job

ROWS, RESAMPLES, TIMED = 1_000_000, 1000, 10


def jobs() -> Iterator[Job]:
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < 0.01
    old, new = (separation * y + rng.normal(size=ROWS) for separation in (2.0, 2.1))

    def difference(y, old, new):
        return rapidstats.metrics.roc_auc(y, new) - rapidstats.metrics.roc_auc(y, old)

    def with_scipy():
        return stats.bootstrap(
            (y, old, new), difference, paired=True, n_resamples=TIMED, batch=1, method="percentile", rng=0
        )

    def with_rapidstats():
        """Equal seeds draw the same rows for both models, as a paired bootstrap does."""
        return [rapidstats.Bootstrap(TIMED, seed=0).roc_auc(y, score) for score in (old, new)]

    peers = {"SciPy's bootstrap": with_scipy, "rapidstats' bootstrap": with_rapidstats}
    yield Job(
        f"{ROWS:,} rows, 1% positive",
        lambda: cutline.compare(label=y, score=[old, new]),
        peers,
        target=20,
        scaled=dict.fromkeys(peers, RESAMPLES / TIMED),
    )
