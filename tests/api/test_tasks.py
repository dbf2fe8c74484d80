"""Every task takes every role, and works in every command and engine. All rows are synthetic."""

from dataclasses import astuple, dataclass, field

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, ndcg_score

import cutline
from cutline.evaluate.gate import conclude
from cutline.schema.result import Result
from tests.io.large_samples import assert_same, error_of, streaming, write
from tests.io.spark_samples import partitioned

ITEMS = 6  # in each list
CLASSES = np.array(["cat", "dog", "owl"])


def shared_columns(rng, size, days):
    return {
        "t": np.datetime64("2026-03-02", "us") + np.sort(rng.integers(0, days * 86_400, size)) * 10**6,
        "w": rng.integers(1, 4, size).astype(float),
        "user": rng.integers(0, size // 3, size),
        "g": rng.choice(["web", "shop", "app"], size),
        "one": np.full(size, "all"),
    }


def binary_rows(rng, size, days, skill):
    y = rng.random(size) < 0.1
    scores = {
        name: 1 / (1 + np.exp(3 - rng.standard_normal(size) - strength * skill * y))
        for name, strength in (("old", 1.5), ("new", 2.8))
    }
    return pl.DataFrame({"y": y.astype(int), **scores, **shared_columns(rng, size, days)})


def class_rows(rng, size, days, skill):
    y, columns = rng.choice(3, size, p=[0.6, 0.3, 0.1]), {}
    for name, strength in (("old", 1.2), ("new", 2.2)):
        odds = np.exp(rng.standard_normal((3, size)) + strength * skill * (np.arange(3)[:, None] == y))
        columns |= {f"{name}_{one}": p for one, p in zip(CLASSES, odds / odds.sum(axis=0), strict=True)}
        columns[name] = CLASSES[odds.argmax(axis=0)]
    return pl.DataFrame({"y": CLASSES[y], **columns, **shared_columns(rng, size, days)})


def label_rows(rng, size, days, skill):
    """Labels go together, and so do their scores' errors."""
    y, columns = (
        0.6 * rng.standard_normal(size) + 0.8 * rng.standard_normal((3, size)) > [[0.5], [0.9], [1.2]],
        {},
    )
    for name, strength in (("old", 1.5), ("new", 3.0)):
        noise = 0.6 * rng.standard_normal(size) + 0.8 * rng.standard_normal((3, size))
        scores = 1 / (1 + np.exp(3 - noise - strength * skill * y))
        columns |= {f"{name}_{one}": p for one, p in zip(CLASSES, scores, strict=True)}
    columns |= {f"y_{one}": truths.astype(int) for one, truths in zip(CLASSES, y, strict=True)}
    return pl.DataFrame({**columns, **shared_columns(rng, size, days)})


def list_rows(rng, size, days, skill):
    queries = size // 3
    query = np.arange(queries).repeat(ITEMS)
    y, skill = rng.choice(3, len(query), p=[0.7, 0.2, 0.1]), np.resize(skill, size)[::3][query]
    scores = {
        name: rng.standard_normal(len(y)) + gain * skill * y for name, gain in (("old", 0.5), ("new", 1.5))
    }
    shared = {name: column[query] for name, column in shared_columns(rng, queries, days).items()}
    return pl.DataFrame({"q": query, "item": np.tile(np.arange(ITEMS), queries), "y": y, **scores, **shared})


@dataclass(frozen=True)
class Example:
    command: object
    draw: object
    model: dict
    models: dict
    lines: dict
    lead: str
    columns: dict = field(default_factory=lambda: {"label": "y"})
    cells: int = 8000  # in a streamed batch

    def rows(self, seed=0, size=2400, days=28, skill=1.0):
        return self.draw(np.random.default_rng(seed), size, days, skill)

    def policy(self, column):
        return {"require": self.lines, "require_each": {column: self.lines}}

    def check(self, data, column="g", **options):
        return self.command(
            data, **self.columns, **self.model, policy=self.policy(column), by=column, **options
        )

    def compare(self, data, column="g", **options):
        policy = self.policy(column) | {"margin": {self.lead: 0}}
        return cutline.compare(data, **self.columns, **self.models, policy=policy, by=column, **options)

    def monitor(self, data, column="g", every="week", **options):
        saved = self.check(self.rows(seed=1), column, **options)
        return cutline.monitor(saved, data, time="t", by=column, every=every)


TASKS = {
    "binary": Example(
        cutline.check,
        binary_rows,
        {"score": "new", "threshold": 0.15},
        {"score": ["old", "new"], "threshold": 0.15},
        {"recall": 0.7, "roc_auc": 0.85},
        "roc_auc",
    ),
    "multiclass": Example(
        cutline.multiclass,
        class_rows,
        {"score": "new_*"},
        {"score": ["old_*", "new_*"]},
        {"macro_f1": 0.7, "owl.recall": 0.65, "roc_auc": 0.9, "log_loss": 0.7},
        "macro_f1",
    ),
    "multilabel": Example(
        cutline.multilabel,
        label_rows,
        {"score": "new_*", "threshold": 0.2},
        {"score": ["old_*", "new_*"], "threshold": 0.2},
        {"macro_f1": 0.7, "micro_recall": 0.8, "owl.recall": 0.7, "roc_auc": 0.9, "flagged_share": 0.65},
        "macro_f1",
        {"label": "y_*"},
        cells=20_000,
    ),
    "ranking": Example(
        cutline.rank,
        list_rows,
        {"score": "new", "k": 3},
        {"score": ["old", "new"], "k": 3},
        {"ndcg@3": 0.75, "mrr": 0.75},
        "ndcg@3",
        {"query": "q", "item": "item", "relevance": "y"},
    ),
}
DESIGNS = {
    "plain": {},
    "weight": {"weight": "w"},
    "entity": {"entity": "user"},
    "time": {"time": "t"},
    "all": {"weight": "w", "entity": "user", "time": "t"},
}
tasks = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
designs = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
commands = pytest.mark.parametrize("command", ["check", "compare", "monitor"])


def figures(estimate):
    return pytest.approx(astuple(estimate)[:3], rel=1e-6, abs=1e-9)


def assert_equal_estimates(part, whole):
    assert part.keys() & whole.keys()
    for name in part.keys() & whole.keys():
        assert astuple(part[name])[:3] == figures(whole[name]), name


@tasks
@designs
@commands
def test_one_constant_group_equals_the_whole(task, design, command):
    rows = task.rows()
    report = getattr(task, command)(rows, "one", **design)
    (group,) = report.groups["one"]
    if command == "monitor":
        assert_equal_estimates(group.metrics, task.check(rows, "one", **design | {"time": "t"}).metrics)
        judged = [(one, astuple(one.recent)[:3]) for one in report.standings]
    else:
        assert_equal_estimates(group.metrics, report.metrics)
        judged = [(one, (one.value, one.low, one.high)) for one in report.requirements]
    whole = {one.metric: seen for one, seen in judged if not one.implied_by and not in_group(one)}
    parts = {one.metric: seen for one, seen in judged if in_group(one)}
    assert len(parts) == len(task.lines)
    assert parts == {name: pytest.approx(whole[name], rel=1e-6) for name in parts}
    assert report.verdict == "green"


def in_group(judgement):
    return any("column" in scope for scope in judgement.scope)


@tasks
@designs
def test_one_period_equals_check(task, design):
    rows = task.rows()
    checked, monitored = (
        task.check(rows, **design | {"time": "t"}),
        task.monitor(rows, every="month", **design),
    )
    (period,) = monitored.periods
    # A period's alerts are divided by the days that it covers, and those of `check` by whole days' worth.
    assert_equal_estimates(
        {k: one for k, one in period.metrics.items() if k != "alerts_per_day"}, checked.metrics
    )
    assert_equal_estimates(
        {one.metric: one.recent for one in monitored.standings if not one.scope}, checked.metrics
    )
    for then, now in zip(checked.groups["g"], monitored.groups["g"], strict=True):
        assert (now.scope, now.rows) == (then.scope, then.rows)
        assert_equal_estimates(now.metrics, then.metrics)


@tasks
@designs
@commands
def test_row_order_does_not_matter(task, design, command):
    rows, run = task.rows(), getattr(task, command)
    assert_same(run(rows.sample(fraction=1, shuffle=True, seed=0), **design), run(rows, **design))


@tasks
@pytest.mark.parametrize("design", [DESIGNS["plain"], DESIGNS["all"]], ids=["plain", "all"])
@pytest.mark.parametrize("kind", ["parquet", "csv"])
@commands
def test_a_streamed_file_equals_memory(task, design, kind, command, tmp_path):
    path = write(task.rows().sample(fraction=1, shuffle=True, seed=0), tmp_path, kind)
    expected = getattr(task, command)(path, **design)
    with streaming(cells=task.cells, block=150_000):
        assert_same(getattr(task, command)(path, **design), expected)


@tasks
@commands
@pytest.mark.xdist_group("spark")
@pytest.mark.filterwarnings("ignore:PySpark does not yet")
def test_spark_equals_memory(task, command, spark):
    rows, run = task.rows(), getattr(task, command)
    assert_same(run(partitioned(spark, rows, 1000), **DESIGNS["all"]), run(rows, **DESIGNS["all"]))


@tasks
@commands
def test_every_report_is_saved_and_drawn(task, command):
    report = getattr(task, command)(task.rows(), **DESIGNS["all"])
    assert cutline.show(report.to_dict()).to_dict() == report.to_dict()
    assert all("shop" in report.to_markdown(lang) for lang in ("en", "zh"))


@tasks
def test_copies_of_an_entity_add_no_evidence(task):
    rows = task.rows().with_columns(user=pl.col("q") if "query" in task.columns else pl.int_range(pl.len()))
    copies = pl.concat([rows.with_columns(pl.selectors.matches("^q$") + 10**6 * copy) for copy in range(4)])
    once, copied = (task.check(one, entity="user").metrics[task.lead] for one in (rows, copies))
    assert copied.value == pytest.approx(once.value)
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.1)


@tasks
def test_days_that_differ_widen_the_interval(task):
    rng = np.random.default_rng(0)
    rows = task.rows(size=6000, skill=rng.uniform(0.2, 1.8, 30).repeat(200), days=30)
    plain, by_days = (task.check(rows, **design).metrics[task.lead] for design in ({}, {"time": "t"}))
    assert by_days.high - by_days.low > 1.5 * (plain.high - plain.low)


@tasks
def test_one_failing_group_is_red_in_every_command(task):
    good, poor = task.rows(size=6000), task.rows(seed=2, size=900, skill=0.2)
    poor = poor.with_columns(pl.selectors.matches("^q$") + 10**6, g=pl.lit("phone"))
    rows = pl.concat([good, poor])
    for report in (task.check(rows), task.compare(rows)):
        failing = [one for one in report.requirements if one.status == "ruled_out" and in_group(one)]
        assert (report.verdict, {one.scope[0]["value"] for one in failing}) == ("red", {"phone"})
    monitored = task.monitor(rows)
    broken = {one.scope[0]["value"] for one in monitored.standings if one.state == "broken" and in_group(one)}
    assert (monitored.verdict, broken) == ("red", {"phone"})


@tasks
def test_monitor_turns_red_when_the_model_decays(task):
    rows = task.rows(size=12_000, days=84, skill=np.repeat([1, 0.3], [8000, 4000]))
    verdicts = [period.verdict for period in task.monitor(rows, time="t").periods]
    assert verdicts[:8] == ["green"] * 8
    assert verdicts[9:] == ["red"] * 3


@tasks
def test_periods_without_labels_are_not_judged(task):
    labels = pl.selectors.starts_with("y")
    rows = task.rows(size=6000).with_columns(pl.when(pl.col("t") < pl.datetime(2026, 3, 16)).then(labels))
    report = task.monitor(rows)
    assert [one.maturity for one in report.periods] == ["mature", "mature", "unlabelled", "unlabelled"]
    assert [one.verdict for one in report.periods] == ["green", "green", None, None]
    assert task.monitor(rows.drop(labels)).verdict is None


@tasks
def test_a_worse_challenger_is_never_green(task):
    swapped = task.models | {"score": task.models["score"][::-1]}
    report = cutline.compare(task.rows(), **task.columns, **swapped, margin={task.lead: 0})
    assert (report.outcome, report.verdict) == ("worse", "red")


def test_weighted_ranking_metrics_agree_with_scikit_learn():
    task = TASKS["ranking"]
    rows = task.rows().filter(pl.col("y").max().over("q") > 0)
    y, scores, weights = (rows[name].to_numpy().reshape(-1, ITEMS) for name in ("y", "new", "w"))
    expected = ndcg_score(y, scores, k=3, sample_weight=weights[:, 0])
    assert task.check(rows, weight="w").metrics["ndcg@3"].value == pytest.approx(expected)


def test_a_count_of_queries_equals_as_many_copies():
    task = TASKS["ranking"]
    rows = task.rows()
    copies = pl.concat([rows.filter(pl.col("w") > n).with_columns(pl.col("q") + 10**6 * n) for n in range(3)])
    counted = task.compare(rows, weight="w", weights_are_counts=True)
    assert_equal_estimates(counted.metrics, task.compare(copies).metrics)
    for one, other in zip(counted.differences, task.compare(copies).differences, strict=True):
        assert (one.low, one.high) == pytest.approx((other.low, other.high))


def test_a_difference_in_macro_f1_has_the_bootstrap_error():
    rows, rng = TASKS["multiclass"].rows(), np.random.default_rng(0)
    y, old, new = (np.searchsorted(CLASSES, rows[name].to_numpy()) for name in ("y", "old", "new"))

    def difference(some):
        return f1_score(y[some], new[some], average="macro") - f1_score(y[some], old[some], average="macro")

    report = cutline.compare(rows, label="y", predicted=["old", "new"])
    found = next(one for one in report.differences if one.metric == "macro_f1")
    error = np.std([difference(rng.integers(0, len(y), len(y))) for _ in range(300)])
    assert found.value == pytest.approx(difference(slice(None)))
    assert found.high - found.value == pytest.approx(1.96 * error, rel=0.15)


def test_a_class_is_monitored_at_its_own_threshold():
    task = TASKS["multiclass"]
    options = {"label": "y", "score": "new_*", "positive": "owl", "time": "t"}
    policy = {"require": {"recall": 0.8}, "require_each": {"g": {"recall": 0.6}}}
    saved = cutline.multiclass(task.rows(size=6000), **options, policy=policy)
    live = task.rows(seed=3)
    recall = next(one for one in cutline.monitor(saved, live).standings if len(one.scope) == 1).recent.value
    assert recall == pytest.approx((live.filter(y="owl")["new_owl"] >= saved.threshold).mean())
    assert sum(in_group(one) for one in saved.requirements) == 3


def test_the_truth_serves_streaming_and_monitor(tmp_path):
    rows = TASKS["ranking"].rows()
    truth = rows.filter(pl.col("y") > 0).select("q", "item", "y")
    path = write(rows.filter(pl.col("item") > 0, pl.col("q") > 4).drop("y"), tmp_path, "parquet")
    options = {"query": "q", "item": "item", "relevance": "y", "score": "new", "require": "ndcg@10=0.5"}
    expected = cutline.rank(path, truth=truth, by="g", entity="user", **options)
    assert expected.queries_without_list == truth.filter(pl.col("q") <= 4)["q"].n_unique()
    with streaming(cells=8000):
        assert_same(cutline.rank(path, truth=truth, by="g", entity="user", **options), expected)
    assert "no scored row" in error_of(path, cutline.rank, truth=truth, time="t", **options)
    ran = cutline.rank(path, truth=truth.filter(pl.col("q") > 4), time="t", **options)
    (period,) = cutline.monitor(ran, path, truth=truth, every="month").periods
    assert_equal_estimates(period.metrics, ran.metrics)


@pytest.mark.parametrize(("role", "column"), [("weight", "w"), ("entity", "user")])
def test_the_rows_of_a_query_must_share_their_roles(role, column, tmp_path):
    task = TASKS["ranking"]
    path = write(task.rows().with_columns(pl.col(column) + (pl.int_range(pl.len()) == 9)), tmp_path)
    message = error_of(path, task.check, **{role: column})
    assert "row 11" in message
    with streaming(cells=8000, block=150_000):
        assert error_of(path, task.check, **{role: column}) == message


def test_the_gate_refuses_a_section_that_was_not_judged():
    report = TASKS["binary"].check(TASKS["binary"].rows())
    overall = [one for one in report.requirements if not one.scope]
    with pytest.raises(cutline.InputError, match="require_each"):
        conclude(Result(command="check", policy=report.policy, requirements=overall))
