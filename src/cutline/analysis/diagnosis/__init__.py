"""Findings from the labels, scores and costs alone."""
