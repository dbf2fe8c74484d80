"""`check` gives one report for any order of the same rows."""

from functools import partial

import numpy as np
import polars as pl
import pytest

import cutline
from cutline.diagnose import explaining
from cutline.io.sampling import draw_samples
from tests.io.large_samples import assert_same, streaming, write

ROWS = 12_000


def payments(seed, digits, *, copies=False):
    """With a blind spot, a leak, and customers of whom some are unknown."""
    rng = np.random.default_rng(seed)
    y, channel = rng.random(ROWS) < 0.1, rng.choice(["web", "shop", "phone"], ROWS)
    signal = y * np.where(channel == "phone", 1.0, 2.5)
    frame = pl.DataFrame(
        {
            "y": y,
            "p": np.round(1 / (1 + np.exp(2 - rng.standard_normal(ROWS) - signal)), digits),
            "channel": channel,
            "amount": np.round(rng.lognormal(3 + seed / 2, 1, ROWS)),
            "refund": np.where(y ^ (rng.random(ROWS) < 0.03), "yes", "no"),
            "w": rng.integers(1, 4, ROWS) * 1.0,
            "t": np.datetime64("2026-03-01") + rng.integers(0, 30, ROWS),
            "who": pl.Series(rng.integers(0, ROWS // 2, ROWS)).scatter(np.arange(0, ROWS, 9), None),
        }
    )
    return frame[np.minimum(rng.zipf(1.1, ROWS), ROWS) - 1] if copies else frame


TABLES = {
    "fine scores": (6, False, ["channel", "amount", "refund"], {}),
    "coarse scores": (1, False, ["channel", "amount", "refund"], {}),
    "scores alone": (3, False, [], {}),
    "many copies": (4, True, ["channel", "amount", "refund"], {}),
    "every role": (1, False, ["channel", "w", "t", "who"], {"weight": "w", "time": "t", "entity": "who"}),
}


@pytest.mark.parametrize("limit", [ROWS, 400], ids=["whole", "sampled"])
@pytest.mark.parametrize(("digits", "copies", "columns", "roles"), TABLES.values(), ids=TABLES)
def test_any_order_gives_one_report(digits, copies, columns, roles, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(explaining, "draw_samples", partial(draw_samples, rows_per_cell=limit))
    (tmp_path / "earlier").mkdir()
    main, earlier = (payments(seed, digits, copies=copies).select("y", "p", *columns) for seed in (0, 1))

    def report(arrange):
        validation = write(arrange(earlier), tmp_path / "earlier")
        return cutline.check(
            write(arrange(main), tmp_path), label="y", score="p", validation=validation, **roles
        )

    expected = report(lambda frame: frame)
    assert (expected.to_dict()["explanation"]["sampled_rows"] is None) == (limit == ROWS)
    for arrange in (
        lambda frame: frame.sample(fraction=1, shuffle=True, seed=1),
        lambda frame: frame.sort("p"),
    ):
        assert_same(report(arrange), expected)
        with streaming(cells=20_000, block=30_000):
            assert_same(report(arrange), expected)
