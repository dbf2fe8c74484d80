"""Any mix of roles on tiny, lopsided data gives ordered intervals, a page, and no numerical warning."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import cutline
from cutline.stats.metrics import METRICS, TWO_SIDED

NAMES = [*METRICS, "precision@5", "recall@20%", "lift@50%", "net_benefit@20%"]
LINES = {
    name: [0.4, 0.6] if name in TWO_SIDED else 0.5 for name in NAMES if name not in ("net_benefit", "psi")
}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    rows=st.sampled_from([4, 30, 120]),
    days=st.sampled_from([1, 3, 9, 40]),
    step=st.sampled_from([1, 7, 31]),
    roles=st.sets(st.sampled_from(["weight", "entity"])),
    threshold=st.sampled_from([None, -9, 0.5, 9]),
    every=st.sampled_from(["day", "week", "month"]),
)
def test_odd_designs(seed, rows, days, step, roles, threshold, every):
    rng = np.random.default_rng(seed)
    y = np.append([True, False], rng.random(rows - 2) < rng.choice([0.05, 0.5, 0.95]))
    table = {
        "y": y,
        "s": (rng.choice([0, 1, 9]) * y + rng.normal(size=rows)).round(rng.choice([0, 3])),
        "time": np.datetime64("2026-01-01") + (step * rng.integers(days, size=rows)).astype("timedelta64[D]"),
        "weight": rng.choice([1, 1, 20], rows),
        "entity": rng.integers(rng.choice([1, 15, 500]), size=rows),
        "amount": rng.choice([0, 1, 1000], rows) * rng.random(rows),
        "channel": np.where(rng.random(rows) < 0.5, y, 2),
    }
    table["rival"] = table["s"] + rng.normal(size=rows)
    table |= {name: special.expit(table[name]) for name in ("s", "rival")}
    policy = {
        "require": LINES,
        "require_each": {"channel": LINES},
        "tiers": {"column": "amount", "edges": [1, 1e6]},
    }
    options = {role: role for role in ("time", *roles)} | {"label": "y", "fp_cost": 1, "fn_cost": "amount"}
    report = cutline.check(table, score="s", threshold=threshold, policy=policy, **options)
    every = "month" if step * days > 60 else every
    watched = cutline.monitor(
        report, table | {"y": np.where(rng.random(rows) < 0.9, y, None).tolist()}, every=every
    )
    estimates = [*report.metrics.values(), *report.requirements, *(one.recent for one in watched.standings)]
    estimates += [one for period in watched.periods for one in period.metrics.values()]
    assert [one for one in estimates if one.low > one.value or one.value > one.high] == []
    assert cutline.show(report.to_dict()).to_markdown() == report.to_markdown()
    assert watched.to_markdown()
    if report.metrics["roc_auc"].value >= 0.5:
        assert cutline.compare(table, score=["s", "rival"], threshold=threshold, **options).differences
