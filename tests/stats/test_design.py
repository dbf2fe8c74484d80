"""The sampling design, against brute force and the textbook's formulas."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cutline
from cutline.stats.arrays import SortedSearch, order_by_code, order_by_key
from cutline.stats.days import Calendar, DailyRows
from cutline.stats.outcomes import outcomes_of
from cutline.stats.rows import Cases

MONDAY = np.datetime64("2026-01-05")
CUT = {"label": "y", "score": "s", "threshold": 1.0}


def dated(days):
    return MONDAY + np.asarray(days).astype("timedelta64[D]")


def table(seed=0, rows=6000, days=28, effect=0.0, entities=150):
    """A fifth are positive. Each entity and each day shifts its rows' scores by `effect`."""
    rng = np.random.default_rng(seed)
    y, day, card = rng.random(rows) < 0.2, rng.integers(days, size=rows), rng.integers(entities, size=rows)
    shifts = rng.normal(size=days)[day] + rng.normal(size=entities)[card]
    s = 2 * y + effect * shifts + rng.normal(size=rows)
    return pl.DataFrame(
        {"y": y, "s": s, "ts": dated(day), "card": card, "w": rng.uniform(1, 3, rows), "all": "a"}
    )


def limits(estimate):
    return estimate.low, estimate.high


@settings(max_examples=120, derandomize=True)
@given(
    st.integers(0, 10_000),
    st.integers(1, 60),
    st.integers(1, 5),
    st.sampled_from([None, "sampling", "counts"]),
    st.sampled_from([None, "price", "column"]),
    st.sampled_from([0.2, 1, 5]),
    st.booleans(),
)
def test_cell_moments_are_those_of_brute_force(seed, rows, steps, weights, costs, spread, is_sorted):
    rng = np.random.default_rng(seed)
    entity, day, score = (rng.integers(size, size=rows) for size in (int(rows * spread) + 1, 3, 2 * steps))
    positive, weight = rng.random(rows) < 0.3, rng.uniform(1, 3, rows) if weights else None
    fp, fn = {None: None, "price": 2.5, "column": rng.uniform(0, 9, rows)}[costs], rng.uniform(0, 9, rows)
    roles = {
        "weight": weight,
        "weights_are_counts": weights == "counts",
        "entity": entity,
        "time": dated(day),
    }
    cases = Cases(positive, score.astype(float), fp, fn, **roles)
    calendar = Calendar.of(DailyRows.of(cases.time, None), cases.time.min(), cases.time.max())
    given, rising = cases[order_by_key(entity)] if is_sorted else cases, np.arange(steps, 2.0 * steps)
    found = given.clusters.cell_moments(outcomes_of(given, rising), calendar)
    for place, threshold in enumerate(rising[::-1]):
        units = np.eye(4)[2 * (score < threshold) + ~positive]
        if costs:
            units = np.hstack((units, units * np.where(positive, fn, fp)[:, None]))
        cells = units * (1 if weight is None else weight[:, None])

        def by(keys, cells=cells):
            return np.array([cells[keys == key].sum(axis=0) for key in range(keys.min(), keys.max() + 1)])

        assert found.sums[place] == pytest.approx(cells.sum(axis=0))
        assert found.squares[place] == pytest.approx(
            (cells * (units if weights == "counts" else cells)).sum(0)
        )
        assert found.days[place] == pytest.approx(by(day).T)
        for products, keys in ((found.entities, entity), (found.entity_days, 3 * entity + day)):
            assert products[place] == pytest.approx(by(keys).T @ by(keys), abs=1e-8)


@given(st.lists(st.integers(0, 6), max_size=40))
def test_codes_are_ordered_as_by_a_stable_sort(codes):
    order, starts = order_by_code(np.array(codes, np.int32), 7)
    assert order.tolist() == np.argsort(codes, kind="stable").tolist()
    assert np.diff(starts).tolist() == [codes.count(code) for code in range(7)]


@pytest.mark.parametrize("count", [2**16, 2**16 + 1])
def test_codes_are_ordered_on_both_sides_of_32_bits(count):
    codes = np.append(np.random.default_rng(0).integers(count, size=2**16 - 1), count - 1)
    order, starts = order_by_code(codes, count)
    assert (order == np.argsort(codes, kind="stable")).all()
    assert (np.diff(starts) == np.bincount(codes)).all()


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_table_search_is_a_binary_search(kind):
    rng = np.random.default_rng(0)
    values = np.concatenate((rng.normal(size=100_000), rng.lognormal(0, 9, 50_000), [0.0, -0.0] * 5)).astype(
        kind
    )
    for rising in (np.unique(values[::7]), values[:1], np.zeros(1, kind)):
        expected = rising.searchsorted(values) + rising.searchsorted(values, side="right")
        assert (SortedSearch(rising)(values) == expected).all()


def test_entities_give_the_korn_graubard_interval():
    rows = table(effect=0.7)
    sums = rows.filter("y").group_by("card").agg(hits=(pl.col("s") >= 1).sum(), size=pl.len())
    hits, size = sums["hits"].to_numpy(), sums["size"].to_numpy()
    recall = hits.sum() / size.sum()
    variance = len(size) / (len(size) - 1) * np.square(hits - recall * size).sum() / size.sum() ** 2
    worth = (
        recall * (1 - recall) / variance * (stats.norm.isf(0.025) / stats.t.isf(0.025, len(size) - 1)) ** 2
    )
    right, wrong = worth * recall, worth * (1 - recall)
    expected = stats.beta.ppf(0.025, right, wrong + 1), stats.beta.ppf(0.975, right + 1, wrong)
    assert limits(cutline.check(rows, **CUT, entity="card").metrics["recall"]) == pytest.approx(
        expected, abs=1e-3
    )


def test_bursty_days_give_about_the_t_interval():
    rng = np.random.default_rng(3)
    alerts = rng.normal(300, 40, 28).astype(int)
    day = np.repeat(np.arange(28), 2 * alerts)
    y = np.arange(len(day)) % 2
    found = cutline.check(label=y, score=2 * y, time=dated(day), threshold=1).metrics["alerts_per_day"]
    low, high = stats.ttest_1samp(alerts, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.1)


@pytest.mark.parametrize(
    "roles",
    [
        {"entity": "card"},
        {"entity": "card", "weight": "w"},
        {"time": "ts"},
        {"time": "ts", "entity": "card", "weight": "w"},
    ],
)
def test_a_quantity_has_one_interval_in_every_table_and_command(roles):
    rows = table(effect=0.6, days=7).with_columns(guess=pl.col("s") >= 1, other=pl.col("s") * 2)
    policy = {
        "require": {"recall": 0.5},
        "require_each": {"all": {"recall": 0.5}},
        "tiers": {"column": "w", "edges": [9]},
    }
    report = cutline.check(rows, **CUT, **roles, policy=policy)
    compared = cutline.compare(rows, label="y", score=["other", "s"], threshold=1, **roles)
    tables = [report.groups["all"][0].metrics, report.tiers[0].metrics, compared.metrics]
    tables.append(cutline.check(rows, label="y", predicted="guess", **roles).metrics)
    if "time" not in roles:
        named = rows.with_columns(
            pl.col("y", "guess").cast(pl.String).replace({"true": "fraud", "false": "ok"})
        )
        tables.append(
            cutline.multiclass(named, label="y", predicted="guess", **roles).classes["fraud"].metrics
        )
    # Where check had no times, all rows fall on one day.
    watched = cutline.monitor(
        report, rows if "time" in roles else rows.with_columns(ts=MONDAY.item()), time="ts"
    )
    for name in ("recall", "precision", "f1"):
        for metrics in (*tables, watched.periods[0].metrics):
            assert limits(metrics[name]) == pytest.approx(limits(report.metrics[name]), abs=1e-7)
    assert limits(watched.periods[0].metrics["roc_auc"]) == pytest.approx(limits(report.metrics["roc_auc"]))
    for standing in (one for one in watched.standings if one.metric == "recall"):
        assert limits(standing.recent) == pytest.approx(limits(report.metrics["recall"]), abs=1e-7)
    whole, group = (one for one in report.requirements if one.metric == "recall")
    assert limits(whole) == pytest.approx(limits(group))


@pytest.mark.parametrize("role", [{"entity": "card"}, {"time": "ts"}])
def test_every_interval_widens_where_errors_go_together_and_not_otherwise(role):
    def growth(effect):
        options = CUT | {"fp_cost": 1, "fn_cost": "w", "top": "20%"}
        rows = table(effect=effect, rows=20_000)
        plain, found = (cutline.check(rows, **options, **roles).metrics for roles in ({}, role))
        return {name: np.ptp(limits(found[name])) / np.ptp(limits(one)) for name, one in plain.items()}

    assert all(1 - 1e-9 <= times < 1.5 for times in growth(0).values())
    assert np.mean(list(growth(0).values())) < 1.1
    assert [name for name, times in growth(1).items() if times < 1.05] == []


def test_a_few_entities_without_errors_prove_little():
    rows = table(entities=10).with_columns(s=pl.col("y") * 2.0)
    recall = cutline.check(rows, **CUT, entity="card").metrics["recall"]
    assert recall.low == pytest.approx(0.025 ** (1 / 10), abs=0.01)


def test_an_unseen_miss_weighs_as_the_unflagged_rows_unless_the_class_alone_was_sampled():
    y = np.repeat([1, 1, 0, 0], [200, 10, 50, 100])
    s = np.repeat([3, 0.5, 2, 0], [200, 10, 50, 100])

    def low(weight):
        return cutline.check(label=y, score=s, weight=weight, threshold=1).metrics["recall"].low

    assert low(np.where(y, 1, 100)) == pytest.approx(stats.binomtest(200, 210).proportion_ci().low)
    assert low(np.where(s > 0, 1, 100)) < 0.4
