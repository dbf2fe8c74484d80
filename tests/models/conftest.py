import numpy as np
import pandas as pd
import pytest
from scipy import special
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """On tiny data, threads only wait for each other."""
    import lightgbm  # noqa: F401
    import xgboost  # noqa: F401

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def payments():
    """Makes synthetic payments. Large ones, and those by phone, are likelier fraud."""

    def make(rows=3000, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "amount": rng.lognormal(4, 1, rows).round(2),
                "risk": rng.normal(size=rows),
                "channel": rng.choice(["web", "app", "phone"], rows),
                "noise": rng.normal(size=rows),
            }
        )
        odds = 1.5 * (np.log(X["amount"]) - 4) + 2 * X["risk"] + 1.5 * (X["channel"] == "phone") - 5
        return X, (rng.random(rows) < special.expit(odds)).astype(int)

    return make
