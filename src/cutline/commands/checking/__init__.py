"""The steps of `check` that need a fitted model or changed rows."""
