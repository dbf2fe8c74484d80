"""Each module has `cells(runs)`, which yields simulated rates with their bands."""
