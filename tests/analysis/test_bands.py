"""Small seeded runs of the simulations in benchmarks/."""

import numpy as np
import pytest

from benchmarks.simulation import intervals, thresholds


@pytest.mark.parametrize(
    "study",
    [
        pytest.param(lambda: thresholds.power(300), id="power"),
        pytest.param(lambda: thresholds.headroom(150, sizes=((300, 300),)), id="headroom"),
        pytest.param(lambda: thresholds.false_savings(150), id="savings"),
    ],
)
def test_bands_hold(study):
    assert [cell for cell in study() if not cell.holds] == []


def test_false_greens_are_rare():
    """Single cells this small are noisy, so they are pooled by policy."""
    cells = list(thresholds.false_greens(60, sizes=(85,)))
    by_policy = np.reshape([cell.value for cell in cells], (4, -1)).mean(axis=0)
    assert by_policy.max() <= cells[0].at_most


def test_false_reds_are_rare():
    cells = list(thresholds.false_reds(200, sizes=(85,)))
    assert np.mean([cell.value for cell in cells]) <= cells[0].at_most


def test_intervals_cover():
    """Pooled by metric over three populations, for the same reason."""
    cells = list(intervals.independent_rows(200, sizes=(85,)))
    values, bands = (
        np.reshape([getattr(cell, name) for cell in cells], (3, -1)) for name in ("value", "at_least")
    )
    assert (values.mean(axis=0) >= bands[0]).all(), cells
