"""Synthetic rows for the tests."""

import numpy as np
from hypothesis import strategies as st

from cutline.io.privacy import ColumnRules
from cutline.io.sampling import ROWS_PER_CELL, draw_samples


@st.composite
def scored_rows(draw, weighted=True):
    """Labels of both classes, scores with or without ties, and perhaps weights."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(2, 80))
    y = rng.permutation(np.append([True, False], rng.random(rows - 2) < draw(st.floats(0.02, 0.9))))
    s = (rng.normal(size=rows) + y).round(draw(st.sampled_from([0, 1, 12])))
    return y, s, rng.uniform(0.1, 5, rows) if weighted and draw(st.booleans()) else None


def binormal_rows(positives=300, negatives=20_000, separation=3.0, seed=0):
    y = np.repeat([True, False], [positives, negatives])
    return {"label": y, "score": np.random.default_rng(seed).normal(separation * y)}


def rows_with_counts(tp, fn, fp, tn=50_000):
    """Rows that give these counts at the threshold 0.5."""
    sizes = [tp, fn, fp, tn]
    return {"label": np.repeat([1, 1, 0, 0], sizes), "score": np.repeat([0.9, 0.1, 0.9, 0.1], sizes)}


def draw_sample(source, threshold, rows_per_cell=ROWS_PER_CELL):
    return draw_samples([source], threshold, ColumnRules(), rows_per_cell)[0]


def risk_rows(rows=3000, seed=0, bend=1.0, shift=0.0):
    """Probabilities that come true, unless their log-odds are multiplied by a `bend`."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(shift - 2.2, 1.5, rows)
    return {"label": rng.random(rows) < 1 / (1 + np.exp(-risk)), "score": 1 / (1 + np.exp(-bend * risk))}
