"""Columns and rows as other libraries hand them over."""

import sqlite3

import numpy as np
import pytest
import sqlalchemy

import cutline
from tests.io.large_samples import ROLES, error_of, flat, synthetic

ROWS = synthetic(600).to_pandas()
CUT = {"threshold": 0.3}
COUNTS = cutline.check(ROWS, **ROLES, **CUT).counts


@pytest.mark.parametrize("kind", ["str", "string[python]", "string[pyarrow]", "category", "object"])
def test_the_values_of_a_pandas_column(kind):
    labels = ROWS["y"].map({1: "yes", 0: "no"}).astype(kind)
    assert (
        cutline.check(label=labels.values, score=ROWS["p"].astype("Float64").values, **CUT).counts == COUNTS
    )


@pytest.mark.parametrize("values", [ROWS["g"], ROWS["g"].to_numpy(), ROWS["g"].values, ROWS["g"].tolist()])
def test_groups_by_their_values(values):
    def groups(command, by, **options):
        (found,) = command(ROWS, label="y", by=by, **options).to_dict()["groups"].values()
        return {key: one for key, one in flat(found).items() if not key.endswith("/column")}

    for command, options in (
        (cutline.check, {"score": "p", "validation": ROWS[:300]}),
        (cutline.compare, {"score": ["p", "amount"]}),
        (cutline.multiclass, {"predicted": ROWS["p"].round().astype(int)}),
    ):
        assert groups(command, values, **options) == groups(command, "g", **options)


def test_groups_named_like_the_column_that_they_come_from():
    report = cutline.check(ROWS, **ROLES, **CUT, by=[ROWS["amount"] > 50, "g"], fn_cost="amount", fp_cost=1)
    assert {name: len(parts) for name, parts in report.groups.items()} == {"amount": 2, "g": 3}


def test_a_group_that_is_named_twice():
    rows = ROWS.assign(h=ROWS["amount"] > 50)
    assert list(cutline.check(rows, **ROLES, **CUT, by=["g", "h", "g"]).groups) == ["g", "h"]


def test_several_thresholds():
    assert "one number, not 2" in error_of(ROWS, **ROLES, threshold=[0.03, 0.3])
    assert cutline.check(ROWS, **ROLES, threshold=[0.3]).counts == COUNTS
    scores = {"low": ROWS["p"], "high": ROWS["p"]}
    report = cutline.compare(label=ROWS["y"], score=scores, threshold=np.array([0.03, 0.3]))
    assert report.models["high"].counts == COUNTS


def test_the_rows_of_a_query():
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        ROWS[["y", "p"]].to_sql("scores", connection)

        def run(columns):
            return connection.execute(sqlalchemy.text(f"select {columns} from scores"))

        cursor = connection.connection.cursor()
        cursor.row_factory = sqlite3.Row
        for rows in (
            run("*").all(),
            run("*").mappings().all(),
            cursor.execute("select * from scores").fetchall(),
        ):
            assert cutline.check(rows, **ROLES, **CUT).counts == COUNTS
        assert cutline.check(label=run("y").all(), score=run("p").all(), **CUT).counts == COUNTS
