"""The sequential test, by simulation."""

import numpy as np
import pytest
from scipy import special

from benchmarks.simulation import monitoring
from cutline.evaluate.monitor.sequential import level_per_look


@pytest.mark.parametrize("window", [1, 2, 10])
def test_a_year_of_overlapping_windows_errs_at_most_as_often_as_allowed(window):
    sums = np.random.default_rng(0).normal(size=(40_000, 52 + window)).cumsum(axis=1)
    z = (sums[:, window:] - sums[:, :-window]) / np.sqrt(window)
    assert 0.03 < np.mean(z.min(axis=1) <= special.ndtri(level_per_look(0.05, 52, window))) < 0.053


def test_steady_years_are_quiet():
    assert monitoring.ever(20, ["red", "yellow"], 0.85) <= 0.05


def test_a_fall_is_red_within_two_weeks():
    assert monitoring.red_within(80, 3, 2) >= 0.9


@pytest.mark.parametrize("design", [monitoring.weighted, monitoring.repeated, monitoring.returning])
def test_weights_and_entities_do_not_cry_wolf_at_the_floor(design):
    assert monitoring.ever(8, ["red", "yellow"], 0.8, design=design) == 0
