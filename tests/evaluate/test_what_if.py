import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutline


def sample(seed, rows=400):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) < rows // 10
    return y, rng.normal(2 * y).round(1), rng.lognormal(4, 1, rows)


def test_another_rate_is_what_repeating_the_negatives_gives():
    y, score, amount = sample(0)
    rows = np.concatenate([np.flatnonzero(y), *[np.flatnonzero(~y)] * 5])
    options = {"threshold": 1, "fp_cost": 3}
    rarer = cutline.check(label=y[rows], score=score[rows], fn_cost=amount[rows], **options).metrics
    asked = cutline.check(label=y, score=score, fn_cost=amount, what_if_rate=y[rows].mean(), **options)
    scenario = asked.what_if.rates[1]
    assert scenario.precision.value == pytest.approx(rarer["precision"].value)
    assert scenario.metrics["recall"] == pytest.approx(rarer["recall"].value)
    assert scenario.metrics["cost"] == pytest.approx(rarer["cost"].value * len(y) / len(rows))
    assert scenario.precision.low < rarer["precision"].low  # supposing more rows adds no evidence


@given(st.integers(0, 1000), st.floats(0.2, 200), st.sampled_from([-0.5, 0.5, 1, 2, 9]))
def test_other_costs_against_brute_force(seed, ratio, threshold):
    y, score, amount = sample(seed)
    found = cutline.check(
        label=y, score=score, threshold=threshold, fp_cost=3, fn_cost=amount, what_if_cost_ratio=ratio
    ).what_if

    def cost(cut, times):
        missed = amount[y & (score < cut)].sum() / amount[y].mean()
        return 3 * (np.sum(~y & (score >= cut)) + times * missed)

    def least(times):
        return min(cost(cut, times) for cut in [*np.unique(score), np.inf])

    now, other = found.costs
    assert now.ratio == pytest.approx(amount[y].mean() / 3)
    assert (other.cost, other.least_cost) == pytest.approx((cost(threshold, ratio), least(ratio)))
    assert cost(np.inf if other.best is None else other.best, ratio) == pytest.approx(least(ratio))
    inside = found.near_best_from is not None and found.near_best_from <= ratio <= (
        found.near_best_to or np.inf
    )
    excess = cost(threshold, ratio) / least(ratio)
    assert inside == (excess <= 1.1) or excess == pytest.approx(1.1)


def test_the_terminal_shows_scenarios_only_when_asked():
    y, score, _ = sample(0)
    unasked = cutline.check(label=y, score=score)
    assert "What if" not in repr(unasked)
    assert "What if" in unasked.to_markdown()
    assert "What if" in repr(cutline.check(label=y, predicted=score > 1, what_if_cost_ratio=[2, 30]))


@pytest.mark.parametrize(
    "options",
    [{"what_if_rate": 2}, {"what_if_rate": 0}, {"what_if_rate": "1%"}, {"what_if_cost_ratio": np.nan}],
)
def test_impossible_scenarios_are_refused(options):
    with pytest.raises(cutline.InputError, match="what_if"):
        cutline.check(label=[0, 1], score=[0.1, 0.9], **options)
