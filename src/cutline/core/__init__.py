"""Counts, metrics, the curve, intervals and the policy, on NumPy alone."""
