"""Where and why a model errs: segments, drift, leakage, calibration and label review."""
