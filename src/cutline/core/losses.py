"""What stated probabilities lose against the truth."""

import numpy as np

from cutline.core.arrays import Floats

LEAST = float(np.finfo(np.float64).eps)  # so that one impossible outcome costs 36, not infinity


def log_losses(given: Floats) -> Floats:
    """Each row's log loss, from the probability `given` to its true class."""
    losses: Floats = np.maximum(given, LEAST, dtype=np.float64)
    return np.negative(np.log(losses, out=losses), out=losses)
