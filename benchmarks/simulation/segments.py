"""Weak segments, drift and shared rows, on synthetic tables at 1% prevalence."""

from collections.abc import Iterator

import numpy as np

import cutline
from benchmarks.harness import Cell

MISS_RATE, PLANTED_MISS_RATE, FALSE_ALARM_RATE = 0.25, 0.7, 0.02
CHANNEL_SHARES, REGION_SHARES = [0.4, 0.3, 0.3], [0.5, 0.25, 0.25]  # channel 1 in region 0 is 15%


def table(seed, positives, *, planted=False, rows=None, shift=0.0):
    """Errors fall at random, unless `planted`. A score of 0.5 or more is an alert."""
    rng = np.random.default_rng(seed)
    rows = rows or 100 * positives
    label = rng.permutation(rows) < positives
    channel, region = rng.choice(3, rows, p=CHANNEL_SHARES), rng.choice(3, rows, p=REGION_SHARES)
    blind = planted & (channel == 1) & (region == 0)
    wrong = rng.random(rows) < np.where(
        label, np.where(blind, PLANTED_MISS_RATE, MISS_RATE), FALSE_ALARM_RATE
    )
    return {
        "label": label,
        "score": ((label != wrong) + rng.random(rows)) / 2,
        "channel": channel,
        "region": region,
        "merchant": rng.integers(8, size=rows),
        "amount": rng.lognormal(shift, 1, rows),
        "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 10, rows)),
        "visits": rng.poisson(3, rows),
    }


def findings(data, code, **options):
    report = cutline.check(data, label="label", score="score", threshold=0.5, **options)
    return [one for one in report.findings if one.code in code]


def false_segments(runs, positives, rows=None):
    return np.mean(
        [bool(findings(table(run, positives, rows=rows), ["weak_segment"])) for run in range(runs)]
    )


def power(runs, positives, rows=None):
    """How often the first segment names both planted columns."""
    tables = (table(run, positives, planted=True, rows=rows) for run in range(runs))
    found = (findings(one, ["weak_segment"]) for one in tables)
    return np.mean([bool(one) and one[0].evidence["columns"] == ["channel", "region"] for one in found])


def false_segments_with_entities(runs, positives):
    """Each entity has four rows that are all alike."""
    tables = (
        table(run, positives, rows=20 * positives) | {"card": np.arange(20 * positives)}
        for run in range(runs)
    )
    repeated = ({name: column.repeat(4) for name, column in one.items()} for one in tables)
    return np.mean([bool(findings(one, ["weak_segment"], entity="card")) for one in repeated])


def two_files(runs, rows, codes, shift=0.0):
    pairs = (
        (table((run, 0), rows // 10, rows=rows, shift=shift), table((run, 1), rows // 10, rows=rows))
        for run in range(runs)
    )
    return np.mean([bool(findings(data, codes, validation=earlier)) for data, earlier in pairs])


def cells(runs) -> Iterator[Cell]:
    for positives in (30, 85, 300):
        yield Cell(f"False segment, {positives} positives", false_segments(runs, positives), at_most=0.07)
    yield Cell("False segment, 2000 positives", false_segments(runs, 2000, rows=50_000), at_most=0.07)
    yield Cell("False segment, repeated entities", false_segments_with_entities(runs, 150), at_most=0.07)
    yield Cell("Planted segment found, 85 positives", power(runs, 85))
    yield Cell("Planted segment found, 300 positives", power(runs, 300), at_least=0.7)
    for rows in (100, 1000, 10_000):
        drift = two_files(runs, rows, ["drift", "unseen_positive_rate"])
        yield Cell(f"False drift, {rows} rows", drift, at_most=0.05)
    yield Cell(
        "Shift of half a deviation found, 1000 rows", two_files(runs, 1000, ["drift"], 0.5), at_least=0.95
    )
    yield Cell("False gap to validation, 1000 rows", two_files(runs, 1000, ["validation_gap"]), at_most=0.05)
    yield Cell("False blocker, 1000 rows", two_files(runs, 1000, ["shared_rows", "leakage"]), at_most=0.005)
