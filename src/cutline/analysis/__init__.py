"""Thresholds, verdicts and findings: typed values in and out, no prose."""
