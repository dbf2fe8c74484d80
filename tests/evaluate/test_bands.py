"""Small seeded runs of the simulations in benchmarks/."""

import numpy as np
import pytest

from benchmarks.simulation import compare, intervals, monitoring, practice, rank, requirements, thresholds
from benchmarks.simulation._worlds import DESIGNS, World
from cutline.stats.metrics import METRICS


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


def test_intervals_cover_with_weights_or_entities():
    """Pooled by design over the metrics."""
    cells = list(intervals.dependent_rows(100))
    by_design = np.reshape([cell.value for cell in cells], (-1, len(intervals.BANDS))).mean(axis=1)
    assert by_design.min() >= max(intervals.BANDS.values()), cells


def test_every_metric_has_a_simulated_truth():
    assert set(requirements.NAMES) == World().truth.keys() >= METRICS.keys()


@pytest.mark.parametrize("design", [*requirements.CORE[1:], "rings of four", "autocorrelated days"])
def test_every_metric_holds_on_every_design(design):
    """Pooled over the metrics. Single cells this small are noisy."""
    world = World(**DESIGNS[design], separation=2.6)
    rng, threshold = np.random.default_rng(0), world.threshold_at("recall", requirements.RECALL)
    lines = requirements.lines(world, threshold)
    outcomes = [
        requirements.decided(world, world.sample(rng), threshold, require=lines).judgements for _ in range(80)
    ]
    cells = list(requirements.rates(design, None, outcomes))

    def mean(ending):
        return np.mean([cell.value for cell in cells if cell.name.endswith(ending)])

    assert max(mean("wrongly met"), mean("wrongly ruled out")) <= requirements.BAND
    assert mean("power") >= 0.6


@pytest.mark.parametrize(
    "study",
    [
        pytest.param(lambda: practice.sampled_labels(100), id="sampled labels"),
        pytest.param(lambda: practice.heavy_tails(60), id="heavy tails"),
        pytest.param(lambda: practice.sparse_parts(60), id="sparse groups and tiers"),
        pytest.param(lambda: practice.cheap_thresholds(50), id="cheap thresholds"),
        pytest.param(lambda: practice.calibration(60), id="calibration slope"),
        pytest.param(lambda: rank.margins(100), id="rank margins"),
    ],
)
def test_bands_hold_on_data_as_teams_have_it(study):
    assert [cell for cell in study() if not cell.holds] == []


def test_groups_and_stress_hold():
    world = World(**DESIGNS["a day effect"], separation=2.6)
    rng, threshold = np.random.default_rng(0), world.threshold_at("recall", requirements.RECALL)
    for trial, scope in ((requirements.grouped, "value"), (requirements.stressed, "stress")):
        cells = requirements.rates("", scope, [trial(world, threshold, rng) for _ in range(40)])
        assert (
            np.mean([cell.value for cell in cells if cell.name.endswith("wrongly met")]) <= requirements.BAND
        )


def test_challengers_share_the_error_rate():
    """Judged each at the full level, one of eight would be green in about 30% of samples."""
    assert compare.lucky_greens(60, 8) <= 0.1


@pytest.mark.parametrize(
    ("design", "metric"), [("rings of four", "recall"), ("a day effect", "alerts_per_day")]
)
def test_monitor_does_not_cry_wolf_on_uneven_days(design, metric):
    """Taken as independent, these rows turn red in most half-years."""
    world = monitoring.over(monitoring.DAYS[design], 26)
    line = {metric: world.at(world.threshold_at("recall", 0.85), metric)}
    reds = [
        any(one.red_periods for one in monitoring.year_of(run, world, line).standings) for run in range(12)
    ]
    assert sum(reds) <= 1
