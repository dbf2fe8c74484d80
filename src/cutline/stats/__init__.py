"""Counts, metrics, the curve, intervals and tests, on NumPy and `scipy.special` alone."""
