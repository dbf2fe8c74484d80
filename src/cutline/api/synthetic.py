"""Synthetic card payments with a fraud model's scores, for the demo."""

import numpy as np
import polars as pl
from scipy import special

ROWS = 60_000
FRAUD_RATE = 0.008
CHANNELS = {"web": 0.38, "app": 0.30, "store": 0.22, "phone": 0.10}
REGIONS = {"north": 0.30, "south": 0.25, "east": 0.25, "west": 0.20}
MERCHANTS = {"grocery": 0.34, "dining": 0.22, "fashion": 0.18, "electronics": 0.14, "travel": 0.12}


def payments(month: int) -> pl.DataFrame:
    """Thirty days of payments. Fraud by phone in the west looks ordinary to the model: its blind spot."""
    rng = np.random.default_rng((7, month))
    fraud = rng.random(ROWS) < FRAUD_RATE

    def category(shares: dict[str, float], fraud_shares: list[float]) -> np.ndarray:
        names = list(shares)
        return np.where(
            fraud, rng.choice(names, ROWS, p=fraud_shares), rng.choice(names, ROWS, p=[*shares.values()])
        )

    channel = category(CHANNELS, [0.44, 0.24, 0.10, 0.22])
    region = category(REGIONS, [0.26, 0.22, 0.22, 0.30])
    merchant = category(MERCHANTS, [0.14, 0.12, 0.22, 0.30, 0.22])
    visible = fraud & ~((channel == "phone") & (region == "west"))
    separation = 4.0
    signal = rng.normal(separation * visible, 1)
    log_odds = separation * (signal - separation / 2) + special.logit(FRAUD_RATE)

    hours = np.where(
        rng.random(ROWS) < np.where(fraud, 0.5, 0.15), rng.uniform(0, 24, ROWS), rng.normal(15, 4, ROWS)
    )
    seconds = (rng.integers(30, size=ROWS) * 24 + hours % 24) * 3600
    start = np.datetime64("2026-03-01", "ms") + np.timedelta64(30 * month, "D")
    account_age = np.round(rng.gamma(2, np.where(fraud, 260, 420)))
    table = pl.DataFrame(
        {
            "time": start + seconds.astype("timedelta64[s]"),
            "amount": np.round(rng.lognormal(np.where(fraud, 5.6, 4.0), 1.15), 2),
            "channel": channel,
            "region": region,
            "merchant": merchant,
            "account_age_days": np.where(rng.random(ROWS) < 0.03, np.nan, account_age),
            "score": np.round(special.expit(log_odds), 8),
            "is_fraud": fraud.astype(np.int8),
        }
    )
    return table.sort("time").select(
        pl.format("P{}", pl.int_range(pl.len()) + 1_000_000 + month * ROWS).alias("payment_id"),
        *(
            pl.col(name).fill_nan(None).cast(pl.Int32) if name.endswith("days") else name
            for name in table.columns
        ),
    )
