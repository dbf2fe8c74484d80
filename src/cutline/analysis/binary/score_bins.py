"""Bins for showing scores, on a scale that keeps them apart when nearly all are close to 0."""

from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from cutline.core.arrays import Floats
from cutline.core.survey import Survey

Scale: TypeAlias = Literal["linear", "log", "logit"]

BINS = 40


def bin_edges(survey: Survey) -> dict[Scale, Floats]:
    """Ascending edges on each scale that suits the scores' range. The counts then decide among them."""
    low, high = survey.lowest, survey.highest
    edges: dict[Scale, Floats] = {"linear": np.linspace(low, high if high > low else low + 1, BINS + 1)}
    if low >= 0 and high > low:
        floor = max(low, high * 1e-6)
        if survey.in_probability_range:
            ends = special.logit([min(floor, 0.999), min(high, 1 - 1e-4)])
            edges["logit"] = special.expit(np.linspace(ends[0], ends[1], BINS + 1))
        else:
            edges["log"] = np.geomspace(floor, high, BINS + 1)
    return edges
