"""Lists of which users see only the top."""
