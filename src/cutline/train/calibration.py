"""Platt scaling, for two classes or several. It rises strictly, so it never changes a ranking."""

import numpy as np
from scipy import optimize

from cutline.stats.arrays import Floats, Ints
from cutline.train.predictor import probabilities

SLOPES = (0.02, 1000.0)


def log_loss(margins: Floats, y: Ints, weight: Floats) -> float:
    right = probabilities(margins)[np.arange(len(y)), y]
    return float(np.average(-np.log(np.maximum(right, 1e-300)), weights=weight))


def fit_scaling(margins: Floats, y: Ints, weight: Floats) -> tuple[float, Floats]:
    """The slope and the intercepts under which held-out `margins` fit the real, unbalanced labels."""
    sizes, outputs = np.bincount(y), margins.shape[1]
    # Softened labels keep the slope finite where the classes do not overlap.
    doubt = (1 / (sizes + 2))[y, None]
    targets = np.where(y[:, None] == np.arange(len(sizes)), 1 - doubt, doubt / (len(sizes) - 1))
    targets *= (weight / weight.sum())[:, None]
    shares, middle = targets.sum(axis=1, keepdims=True), margins.mean(axis=0)
    centred = margins - middle

    def loss(terms: Floats) -> tuple[float, Floats]:
        chances = probabilities(terms[0] * centred + terms[1:])
        errors = (chances * shares - targets)[:, -outputs:]
        slopes = np.append((errors * centred).sum(), errors.sum(axis=0))
        return float(-(targets * np.log(np.maximum(chances, 1e-300))).sum()), slopes

    start, bounds = np.append(1.0, np.zeros(outputs)), [SLOPES, *[(-100.0, 100.0)] * outputs]
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    return float(found[0]), found[1:] - found[0] * middle
