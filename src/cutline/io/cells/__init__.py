"""From a column's cells to numbers, times and categories."""
