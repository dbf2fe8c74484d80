"""A short name for a set of labels and scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutline.core.cases import Cases

_BLOCK = 1 << 15  # small enough for every step to run in the cache


@dataclass(frozen=True)
class Fingerprint:
    """The sum of each row's hash, so row order and batches do not matter. It is no cryptographic seal.

    Saved reports hold these: the arithmetic must never change.
    """

    total: int = 0

    @classmethod
    def of(cls, cases: Cases) -> Self:
        total = 0
        for start in range(0, len(cases), _BLOCK):
            # Single precision makes the hash the same after a trip through text or a spreadsheet.
            with np.errstate(over="ignore"):
                score = cases.score[start : start + _BLOCK].astype(np.float32)
            score += 0  # turns -0.0 into 0.0
            bits = score.view(np.uint32)
            bits += cases.positive[start : start + _BLOCK] * np.uint32(0x9E3779B9)
            for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
                bits ^= bits >> shift
                bits *= np.uint32(factor)
            total += int(bits.sum(dtype=np.uint64)) + len(bits)
        return cls(total)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.total + other.total)

    def __str__(self) -> str:
        return f"{self.total * 0x9E3779B97F4A7C15 % 2**64:016x}"
