import polars as pl
import pytest

from tests.training.tables import COSTS, payments, train


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("train")
    payments().write_csv(home / "table.csv")
    policy = {"stress": {"rules": [{"column": "risk", "blank": True}, {"column": "amount", "split": 5}]}}
    return home / "run", train(
        home / "table.csv", time="ts", policy=policy, out=home / "run", lang="en", **COSTS
    )


@pytest.fixture
def tested(run):
    return pl.read_csv(run[0] / "test.csv", schema_overrides={"channel": pl.String})
