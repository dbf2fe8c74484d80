"""The finding on rows that repeat with their identifier."""

from dataclasses import asdict, replace

from cutline.analysis.gate import AnyResult
from cutline.analysis.result import Finding


def with_repeats_told(result: AnyResult) -> AnyResult:
    """For any result that records its `data`, and perhaps its `validation`."""
    findings = [
        Finding(
            "repeated_rows", "warning", {"columns": [origin.repeats.column], **asdict(origin.repeats)}, case
        )
        for name, case in (("data", None), ("validation", "validation"))
        if (origin := getattr(result, name, None)) and origin.repeats
    ]
    heard = (one for one in findings if one.code not in result.policy.silence)
    return replace(result, findings=[*heard, *result.findings])
