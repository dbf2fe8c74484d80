"""Synthetic labels and scores."""

import numpy as np


def scored(rows: int, prevalence: float = 0.01, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < prevalence
    return label, 1 / (1 + np.exp(4 - rng.normal(2.5 * label)))
