"""Findings on what could not be judged, and why."""

from collections.abc import Iterator, Sequence

from cutline.schema.monitor import MonitorResult
from cutline.schema.result import Finding


def notes_on(result: MonitorResult, absent: Sequence[str]) -> Iterator[Finding]:
    """`absent` are columns of the saved report that the live data lacks."""
    yield from _on_labels(result)
    if absent:
        yield Finding("missing_columns", "warning", {"columns": list(absent), "count": len(absent)})
    if empty := [one.start for one in result.periods if one.maturity == "empty"]:
        yield Finding("empty_periods", "warning", {"count": len(empty), "first": empty[0]})
    if result.policy.stress.required:
        yield Finding("stress_not_judged", "info", {})
    if result.reference.verdict in ("yellow", "red") and not result.reference.approved_by:
        yield Finding("unapproved_decision", "info", {}, result.reference.verdict)


def _on_labels(result: MonitorResult) -> Iterator[Finding]:
    if (joined := result.labels) and joined.unknown:
        yield Finding("unknown_ids", "warning", {"count": joined.unknown, "labels": joined.labels})
    if joined and joined.repeated:
        yield Finding("repeated_ids", "info", {"count": joined.repeated})
    if not any(one.labelled for one in result.periods):
        has_column = joined or "label" in result.data.columns
        yield Finding("no_labels", "warning", {}, None if has_column else "no_column")
        return
    untold = [one for one in result.periods if one.maturity not in ("mature", "gaps") and one.counts.fn]
    if untold:
        missed = sum(one.counts.fn for one in untold)
        caught = sum(one.alerts - (one.maturity != "waiting") * one.counts.fp for one in untold)
        facts = {"missed": missed, "recall": caught / (caught + missed), "count": len(untold)}
        yield Finding("known_misses", "info", facts | {"first": untold[0].start})
    for maturity in ("alerts_only", "gaps", "incomplete", "waiting", "unlabelled"):
        if starts := [one.start for one in result.periods if one.maturity == maturity]:
            evidence = {"count": len(starts), "first": starts[0], "as_of": result.as_of}
            yield Finding(
                "immature_periods", "info", evidence | {"days": result.policy.labels.delay_days}, maturity
            )
