"""From a table of features to a fitted, calibrated and checked model."""
