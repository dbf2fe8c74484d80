"""The steps of `train`: read the table, fit, and judge."""
