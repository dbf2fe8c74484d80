"""Thresholds that people can read and paste."""

from decimal import ROUND_FLOOR, Decimal

import numpy as np


def shortest_decimal(below: float, cut: float) -> float:
    """The number with the fewest digits in (`below`, `cut`], and of those the nearest to `cut`.

    It flags the same rows as `cut`, also where single-precision scores round it before comparing.
    """
    with np.errstate(over="ignore"):
        single = float(np.float32(below)) == below and abs(cut) < 1e38
    exact = Decimal(repr(float(cut)))
    for digits in range(1, 18):
        number = float(exact.quantize(Decimal(1).scaleb(exact.adjusted() + 1 - digits), ROUND_FLOOR))
        if (float(np.float32(number)) if single else number) > below:
            return number
    return float(cut)
