"""Hand-built pages, from synthetic scores, that use every kind of block."""

import math
from dataclasses import fields, is_dataclass, replace

import numpy as np

from cutline.render import blocks as b

HOSTILE = (
    "</script><img src=x onerror=alert(1)> [bold red]x[/] :smile: \x1b]8;;x\x07\x1b[31m \u202e"
    "*a* _b_ `c` | [d](e) @user #12 $x$ {{7*7}} \"'&amp;\n# end"
)
_NOT_PROSE = {"tone", "scale", "number_format", "style", "axis", "language"}


def reworded(thing, text):
    """The same page with `text` in place of every string that a reader sees."""
    if isinstance(thing, str):
        return text
    if isinstance(thing, list | tuple):
        return type(thing)(reworded(item, text) for item in thing)
    if isinstance(thing, dict):
        return {name: reworded(item, text) for name, item in thing.items()}
    if is_dataclass(thing):
        names = {field.name for field in fields(thing)} - _NOT_PROSE
        return replace(thing, **{name: reworded(getattr(thing, name), text) for name in names})
    return thing


def page_of(*blocks):
    return b.Page("en", "Title", "", blocks)


def count(value):
    return b.Cell(f"{value:,}", value)


def share(value):
    return b.Cell(f"{value:.1%}", value)


def class_matrix(classes):
    counts = np.random.default_rng(0).poisson(3, (classes, classes)) ** 2 + np.eye(classes, dtype=int) * 1200
    names = [f"category {index}" for index in range(classes)]
    cells = [[b.MatrixCell(count(int(n)), n / row.sum()) for n in row] for row in counts]
    return b.Matrix("classes", "Actual / predicted", names, names, cells)


def threshold_section(stops=300):
    rng = np.random.default_rng(0)
    good, bad = (1 / (1 + np.exp(-rng.normal(mean, 1.8, n))) for mean, n in [(-7, 60_000), (-0.5, 400)])
    cuts = 1 / (1 + np.exp(-np.linspace(-9, 3.5, stops)))
    tp, fp = ((scores[:, None] >= cuts).sum(axis=0) for scores in (bad, good))
    recall, precision, start = tp / len(bad), tp / (tp + fp), stops * 55 // 100
    readouts = {
        "tp": ("Caught", [f"{n:,}" for n in tp]),
        "fn": ("Missed", [f"{len(bad) - n:,}" for n in tp]),
        "fp": ("False alarms", [f"{n:,}" for n in fp]),
        "recall": ("Recall", [f"{x:.1%}" for x in recall]),
        "precision": ("Precision", [f"{x:.1%}" for x in precision]),
        "cost": ("Cost", [f"{n:,}" for n in fp * 50 + (len(bad) - tp) * 900]),
    }
    score = b.Axis("Threshold", "logit")
    rate = b.Axis("Share", number_format="percent", limits=(0, 1))
    edges = 1 / (1 + np.exp(-np.linspace(-14, 5, 41)))
    charts = [
        b.Chart(
            "Precision against recall",
            "Each point is one threshold. The shaded corner meets the policy.",
            replace(rate, label="Recall"),
            replace(rate, label="Precision"),
            [
                b.Series("Model", recall, precision, follows_slider=True),
                b.Series("Chance", [0, 1], [0.007, 0.007], "reference"),
            ],
            [b.ReferenceLine("x", 0.7, "Recall 70%", "green"),
             b.ReferenceLine("y", 0.6, "Precision 60%", "green"),
             b.ReferenceLine("x", 0.65, "Recall 65%", "red"),
             b.ReferenceLine("y", 0.5, "Precision 50%", "red")],
            [b.Marker(recall[start], precision[start], "Chosen", True), b.Marker(0.39, 0.96, "0.5")],
            [b.Region((0.7, 1), (0.6, 1), "Meets the policy")],
        ),
        b.Chart(
            "Precision and recall by threshold",
            "A higher threshold raises fewer alerts and misses more.",
            score,
            rate,
            [b.Series(name, cuts, y, follows_slider=True)
             for name, y in [("Recall", recall), ("Precision", precision)]],
            [b.ReferenceLine("x", cuts[start], "Chosen")],
            slider_x=cuts,
        ),
        b.Chart(
            "Cost by threshold",
            "Lower is better.",
            score,
            b.Axis("Cost", "log", "money"),
            [b.Series("Cost", cuts, fp * 50 + (len(bad) - tp) * 900, follows_slider=True)],
            [b.ReferenceLine("y", 360_000, "Flag nothing")],
            slider_x=cuts,
        ),
        b.Chart(
            "Scores by class",
            "The less they overlap, the better.",
            replace(score, label="Score"),
            b.Axis("Share of class", number_format="percent"),
            [b.Series(name, edges, np.histogram(scores, edges)[0] / len(scores), "histogram")
             for name, scores in [("Fraud", bad), ("Genuine", good)]],
            slider_x=cuts,
        ),
    ]  # fmt: skip
    slider = b.Slider("Threshold", [f"{cut:.3g}" for cut in cuts], start, "Back to the chosen one", readouts)
    return b.Section("Try another threshold", [slider, *charts])


def later_charts():
    weeks = b.Axis("Week", names=[f"2026-{1 + week // 4:02}-{1 + week % 4 * 7:02}" for week in range(20)])
    recall = np.random.default_rng(1).normal(0.84, 0.03, 20)
    recall[[7, 9]] = math.nan
    rates = np.geomspace(2e-4, 0.7, 9)
    rounds = np.arange(1, 301)
    return [
        b.Chart(
            "Recall by week", "With its interval.", weeks, b.Axis("Recall", number_format="percent"),
            [b.Series("Recall", range(20), recall, low=recall - 0.06, high=recall + 0.05)],
            [b.ReferenceLine("y", 0.8, "Green line", "green"),
             b.ReferenceLine("y", 0.79, "Red line", "red")],
            regions=[b.Region((17.5, 19.5), (-math.inf, math.inf), "Not mature", "neutral")],
        ),
        b.Chart(
            "Alerts by week", "Counts.", weeks, b.Axis("Alerts", number_format="count"),
            [b.Series("Alerts", range(20), recall * 4000, "bars"),
             b.Series("Cases", range(20), recall * 2500, "bars")],
        ),
        b.Chart(
            "Reliability", "On the diagonal, scores are probabilities.",
            b.Axis("Score", "log", "percent"), b.Axis("Observed", "log", "percent"),
            [b.Series("Bins", rates, rates * 0.8, "dots", [0, *rates[1:] * 0.4], rates * 1.4),
             b.Series("Perfect", [1e-4, 1], [1e-4, 1], "reference")],
        ),
        b.Chart(
            "Loss", "By round.", b.Axis("Trees", number_format="count"), b.Axis("Log loss"),
            [b.Series(f"Model {n}", rounds, 0.02 * n + 0.3 / np.sqrt(rounds)) for n in range(1, 7)],
        ),
    ]  # fmt: skip


def full_page():
    figures = [
        b.Figure("Threshold", "0.1432", "picked on validation data"),
        b.Figure("Caught", "312 of 400", "78.0%, worth 1,204,310"),
        b.Figure("Missed", "88", "worth 210,450"),
        b.Figure("False alarms", "164", "65.5% of alerts are right"),
    ]
    baselines = [
        ["This model", share(0.78), share(0.655), share(0.996), count(218_650)],
        ["Flag nothing", share(0), "undefined", share(0.993), count(1_414_760)],
        ["Flag everything", share(1), share(0.007), share(0.007), count(3_000_000)],
    ]
    gauges = [
        b.Gauge(["Recall", share(0.78), "73.6% to 82.0%", "Too little evidence"],
                0.78, 0.736, 0.82, "yellow", 0.75, 0.65, number_format="percent"),
        b.Gauge(["Precision", share(0.655), "61.1% to 69.8%", "Met"], 0.655, 0.611, 0.698, "green", 0.6),
        b.Gauge(["Alerts per day", count(640), "590 to 700", "Failed"],
                640, 590, 700, "red", 400, 600, False, "count"),
    ]  # fmt: skip
    importances = [
        b.Gauge([name, b.Cell(f"{value:.3f}", value)], value, value - 0.02, value + 0.02)
        for name, value in [("amount", 0.31), ("hour", 0.08), ("noise", -0.004), ("empty", math.nan)]
    ]
    cells = [
        [b.MatrixCell(count(312), 0.78, "caught"), b.MatrixCell(count(88), 0.22, "missed")],
        [b.MatrixCell(count(164), 0.003, "false alarms"), b.MatrixCell(count(59_836), 0.997, "left alone")],
    ]
    advice = [("Likely cause", "The model saw few such cases."), ("Next step", "Read 30 of the misses.")]
    reason = "Recall is 78.0%, above the line of 75%, but about 410 more positives are needed to be sure."
    requirements = b.Gauges("requirements", ["Metric", "Value", "Interval", "Result"], gauges)
    confusion = b.Matrix("confusion", "", ["Fraud", "Genuine"], ["Flagged", "Passed"], cells)
    blocks = [
        b.Banner("yellow", "Yellow", "Not ready to ship without a person's approval", [reason]),
        b.Figures(figures),
        b.TableBlock("baselines", ["Approach", "Recall", "Precision", "Accuracy", "Cost"], baselines, [0]),
        b.Section("Requirements", [requirements]),
        b.Section("Decisions", [confusion]),
        b.Section("Findings", [
            b.Notice("red", "Blocks", "weak_segment", "A blind spot", "It caught 0 of 31 by phone.", advice),
            b.Notice("neutral", "Note", "accuracy_flatters", "Accuracy flatters", "No model gets 99.3%."),
        ]),
        threshold_section(),
        b.Section("More", [
            *later_charts(),
            b.Gauges("importance", ["Column", "Importance"], importances, shared_scale=True),
            class_matrix(20),
        ]),
        b.Section("Method", [b.Facts([("Label", "Chargeback in 60 days")]), b.Text("Seeded.", True)], True),
    ]  # fmt: skip
    return b.Page("en", "Model check", "synthetic.csv · 60,400 rows · 400 positives", blocks)
