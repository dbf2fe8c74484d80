"""Where and why the model errs, from the table's other columns and the validation data."""
