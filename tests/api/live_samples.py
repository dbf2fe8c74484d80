"""Synthetic weeks and a decision on them, for the tests of `monitor`."""

import polars as pl
import pytest

import cutline
from benchmarks.simulation.monitoring import weeks

DECISION = {"label": "y", "score": "p", "time": "ts", "threshold": 0.5}


def live(recalls, seed=0):
    """Weeks from Monday, 5 January 2026, each with 100 positives among 1,000 rows."""
    return pl.DataFrame(weeks(seed, recalls))


def decided(**options):
    return cutline.check(live([0.87] * 8, seed=1), **DECISION, **options)


def unlabelled(rows, where):
    return rows.with_columns(y=pl.when(~where).then("y"))


def states(report):
    return {one.metric: one.state for one in reversed(report.standings) if one.implied_by != "chance"}


def error_of(*arguments, **options):
    with pytest.raises(cutline.InputError) as caught:
        cutline.monitor(*arguments, **options)
    return str(caught.value)
