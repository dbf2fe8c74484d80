"""Files that are written whole, and that a spreadsheet opens safely."""
