"""One function per command: read, analyse, return a report."""
