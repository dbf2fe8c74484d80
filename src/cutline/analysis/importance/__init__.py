"""What is reported of the columns that a model relies on."""
